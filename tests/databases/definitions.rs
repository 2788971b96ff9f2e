//! Tables, columns, views, types and whole databases come back, with every value as it was.

use mysql::prelude::Queryable;

use crate::servers::{Engine, Server, free_port};
use crate::shop::{Shop, is_installed, on, on_servers};

const POSTGRES_ZOO: &str = r#"
    CREATE EXTENSION citext; CREATE SCHEMA "odd ""schema";
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE TYPE pair AS (a int, b mood);
    CREATE DOMAIN positive AS int NOT NULL DEFAULT 1 CHECK (VALUE > 0); CREATE TYPE floats AS RANGE (subtype = float8);
    CREATE SEQUENCE tickets START 100 INCREMENT 5;
    CREATE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n * 2';
    CREATE AGGREGATE product(int) (sfunc = int4mul, stype = int, initcond = 1);
    CREATE TABLE "odd ""schema"."t; DROP TABLE users; --" (
      "a ""b" bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "new
line" citext UNIQUE, m mood DEFAULT 'sad', p pair, d positive, r floats, f float8, g real, n numeric, b bytea, j json,
      k jsonb, t timestamptz, i interval, a text[], u uuid, x xml, y money, z bit varying, v tsvector, w point,
      ticket int DEFAULT nextval('tickets'), doubled int GENERATED ALWAYS AS (twice(d)) STORED, c text COLLATE "C");
    INSERT INTO "odd ""schema"."t; DROP TABLE users; --" VALUES
      (DEFAULT, E'T\tab\\N\n\\.', 'it''s ok', (1, 'sad'), 5, '[1.5,2)', 0.1::float8 + 0.2, '-0', 'NaN', '\x00ff5c', '{"b": 1,  "a": 2}',
       '[1.10]', '0001-01-01 BC', '-1 year 2 days -00:00:00.000001', '{NULL,"NULL",""}', gen_random_uuid(), 'a<b/>', 1.25, '101', 'a b', '(1e-300,2)'),
      (DEFAULT, '\N', NULL, NULL, 1, 'empty', '-Infinity', 1e-40, 1.000, '', 'null', NULL, 'infinity', NULL, '{}', NULL, NULL, NULL, '', '', NULL);
    CREATE TABLE measures (id serial, at date NOT NULL, user_id int REFERENCES users, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
    CREATE TABLE measures_old PARTITION OF measures FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
    CREATE TABLE measures_new PARTITION OF measures DEFAULT; CREATE INDEX by_day ON measures (at);
    INSERT INTO measures (at, user_id) VALUES ('2019-01-01', 1), ('2021-01-01', 2);
    CREATE UNLOGGED TABLE scratch (n int CHECK (n > 0), m mood) WITH (fillfactor = 50); INSERT INTO scratch VALUES (1, 'sad');
    CREATE TABLE nothing (); INSERT INTO nothing DEFAULT VALUES;
    CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff ON DELETE RESTRICT DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO staff VALUES (1, 2), (2, 1);
    CREATE UNIQUE INDEX lower_name ON users (lower(name)) WHERE bio IS NOT NULL;
    CREATE VIEW bios AS SELECT id, bio FROM users GROUP BY id; CREATE VIEW a_view_of_a_view AS SELECT id FROM bios;
    CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM orders; CREATE INDEX ON kept (count);
    CREATE FUNCTION everyone() RETURNS SETOF users LANGUAGE sql AS 'SELECT * FROM users'; REVOKE ALL ON FUNCTION everyone FROM PUBLIC;
    ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON orders USING (user_id IN (SELECT id FROM users));
    CREATE RULE never AS ON INSERT TO scratch DO INSTEAD NOTHING;
    COMMENT ON TABLE users IS 'it''s them'; COMMENT ON COLUMN users.bio IS 'b'; GRANT SELECT, UPDATE (bio) ON users TO PUBLIC"#;

const MARIADB_ZOO: &str = r"
    CREATE SEQUENCE tickets START WITH 100;
    CREATE TABLE `t``; DROP TABLE users; --` (
      `a ``b` bigint unsigned AUTO_INCREMENT PRIMARY KEY, `x, (y` varchar(20) CHARACTER SET latin1 COMMENT 'it''s, (a) \\ NOT NULL',
      e enum('1', 'a,b'), s set('a', 'b'), f float, g double, n decimal(65, 30), b blob, c binary(3), j json, t timestamp(6) NULL,
      d datetime, h time, y year, z bit(9), w point, u uuid, i inet6, hidden int INVISIBLE DEFAULT 4, doubled double AS (g * 2) VIRTUAL,
      body text, ticket int DEFAULT nextval(tickets), FULLTEXT KEY words (body), CONSTRAINT small CHECK (f < 1e38));
    SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
    INSERT INTO `t``; DROP TABLE users; --` (`a ``b`, `x, (y`, e, s, f, g, n, b, c, j, t, d, h, y, z, w, u, i, hidden, body) VALUES
      (0, 'é', '1', 'a,b', 1.2345678, 0.1e0 + 0.2e0, '0.000000000000000000000000000001', x'00ff5c27', 'a', '{  }', '2021-03-28 01:30:00.000001',
       '0000-00-00', '-838:59:59', 0, b'100000001', point(1, 2), uuid(), '::1', 5, 'T\tab\\N\n''\0'),
      (9007199254740993, '', 'no such', '', 1e-38, 1e300, -1, '', NULL, NULL, NULL, NULL, NULL, 2155, 0, NULL, NULL, NULL, NULL, '\\N');
    SET sql_mode = DEFAULT;
    CREATE TABLE old_style (n int) ENGINE = MyISAM; INSERT INTO old_style VALUES (1), (1);
    CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2; INSERT INTO parts VALUES (1), (2);
    CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC BEGIN RETURN n * 2; END;
    CREATE PROCEDURE tidy() BEGIN DELETE FROM visits; END;
    CREATE VIEW a_view_of_a_view AS SELECT twice(user_id) AS n FROM totals;
    CREATE TRIGGER noting AFTER DELETE ON orders FOR EACH ROW SET @gone = 1";

const MYSQL_ZOO: &str = r#"
    SET collation_connection = utf8mb4_unicode_ci;
    CREATE TABLE `t``; DROP TABLE users; --` (
      id bigint unsigned AUTO_INCREMENT PRIMARY KEY, name varchar(20) COMMENT ' COLLATE utf8mb4_unicode_ci', exact text COLLATE utf8mb4_bin,
      own text COLLATE utf8mb4_unicode_ci, old char(2) CHARACTER SET latin1, e enum('1', 'a,b'), f float, j json, z bit(9),
      w point SRID 4326, made varchar(9) DEFAULT (concat('a', 'b')), hidden int INVISIBLE DEFAULT 4, doubled double AS (f * 2) VIRTUAL,
      t timestamp(6) NULL ON UPDATE current_timestamp(6), KEY ((hidden + 1)), CHECK (name <> 'é')) COLLATE utf8mb4_unicode_ci;
    INSERT INTO `t``; DROP TABLE users; --` (name, exact, old, e, f, j, z, w) VALUES
      ('a', 'é😀', 'é', '1', 1.2345678, '{"a": 1.0, "b": [1e300, "\\u0000"]}', b'100000001', st_srid(point(1, 2), 4326)),
      (NULL, NULL, NULL, NULL, NULL, 'null', NULL, NULL);
    CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
    INSERT INTO parts VALUES (1), (2);
    CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN n * 2;
    CREATE VIEW labels AS SELECT 'label' AS label, twice(user_id) AS n FROM totals;
    SET time_zone = '+02:00';
    CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00:00' DO DELETE FROM visits;
    CREATE TRIGGER noting AFTER DELETE ON orders FOR EACH ROW SET @gone = 1"#;

#[test]
fn dropped_tables_columns_views_and_indexes_come_back_in_their_places() {
    for shop in on_servers() {
        shop.assert_round_trip("DROP VIEW totals; DROP TABLE orders; DROP TABLE users");
        shop.assert_round_trip("ALTER TABLE users DROP COLUMN name");
        shop.assert_round_trip(
            "ALTER TABLE users ADD COLUMN age int DEFAULT 3; CREATE TABLE tags (id {serial})",
        );
        shop.assert_round_trip(
            "ALTER TABLE orders DROP CONSTRAINT buyer; ALTER TABLE visits RENAME TO views",
        );
        shop.assert_round_trip(match shop.engine() {
            Some(Engine::Postgres) => "DROP INDEX by_total",
            _ => "DROP INDEX by_total ON orders",
        });
    }
}

#[test]
fn everything_in_postgres_comes_back_exactly() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    shop.sql(POSTGRES_ZOO);
    shop.assert_round_trip(r#"DROP SCHEMA public, "odd ""schema" CASCADE"#);
    shop.assert_round_trip(r#"TRUNCATE users, staff, scratch, nothing, "odd ""schema"."t; DROP TABLE users; --" RESTART IDENTITY CASCADE"#);
    shop.assert_round_trip("DROP TYPE mood CASCADE");
    shop.assert_round_trip("ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'");
    shop.assert_round_trip("ALTER TABLE users DROP COLUMN bio CASCADE");
    shop.assert_round_trip("CREATE OR REPLACE FUNCTION twice(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n + n'");
    shop.assert_round_trip("DROP TABLE measures_old; UPDATE staff SET boss = 1");
    assert_eq!(shop.ask("SELECT nextval('tickets')"), "110");
}

#[test]
fn everything_in_mariadb_comes_back_exactly() {
    let Some(shop) = on(Engine::MariaDb) else {
        return;
    };
    shop.sql(MARIADB_ZOO);
    let unprinted =
        || shop.ask("SELECT f + 0e0, hidden FROM `t``; DROP TABLE users; --` ORDER BY 1");
    let before = unprinted();
    shop.assert_round_trip("UPDATE `t``; DROP TABLE users; --` SET f = 1, hidden = 1; DELETE FROM old_style LIMIT 1; DELETE FROM users");
    shop.assert_round_trip(
        "DROP VIEW a_view_of_a_view, totals; DROP FUNCTION twice; DROP PROCEDURE tidy;
         DROP TABLE `t``; DROP TABLE users; --`, old_style, parts, orders; DROP SEQUENCE tickets",
    );
    assert_eq!(unprinted(), before);
}

#[test]
fn everything_in_mysql_comes_back_exactly() {
    let Some(shop) = on(Engine::Mysql) else {
        return;
    };
    // One at a time, or MySQL would keep the semicolon as a part of each stored program.
    let mut connection = shop.mysql();
    for statement in MYSQL_ZOO.split(";\n") {
        connection.query_drop(statement).unwrap();
    }
    shop.assert_round_trip(
        "UPDATE `t``; DROP TABLE users; --` SET f = 1, hidden = 1, j = '1'; DELETE FROM orders",
    );
    shop.assert_round_trip("ALTER TABLE `t``; DROP TABLE users; --` DROP COLUMN exact");
    shop.assert_round_trip(
        "DROP VIEW labels, totals; DROP FUNCTION twice; DROP EVENT nightly;
         DROP TABLE `t``; DROP TABLE users; --`, parts, orders",
    );
}

#[test]
fn later_rows_outlive_the_undo_of_a_change_to_their_columns() {
    for shop in on_servers() {
        shop.sql("ALTER TABLE users ADD COLUMN score int NOT NULL DEFAULT 7; UPDATE users SET score = id");
        let id = shop.agent(
            "ALTER TABLE users DROP COLUMN score; ALTER TABLE users RENAME COLUMN bio TO story",
        );
        shop.sql("INSERT INTO users (name, story) VALUES ('di', 'mine')");
        shop.sandbox.doover(&format!("undo {id}"));
        assert_eq!(
            shop.ask("SELECT * FROM users WHERE id IN (2, 4) ORDER BY id"),
            "2 bo NULL 2 4 di mine 7"
        );
        shop.sandbox.doover("redo");
        assert_eq!(shop.ask("SELECT * FROM users WHERE id = 4"), "4 di mine");
    }
}

#[test]
fn what_was_written_into_a_new_table_or_column_is_a_conflict() {
    for shop in on_servers() {
        let id = shop.agent("ALTER TABLE users ADD COLUMN age int; CREATE TABLE tags (name text); DELETE FROM visits");
        shop.sql("UPDATE users SET age = 30 WHERE id = 1; INSERT INTO tags VALUES ('mine')");
        shop.sandbox.exits(3, &format!("undo {id}"));
        shop.sandbox
            .exits(4, &format!("undo {id} --skip-conflicts"));
        assert_eq!(
            shop.ask(
                "SELECT max(age), (SELECT name FROM tags), (SELECT count(*) FROM visits) FROM users"
            ),
            "30 mine 3"
        );
    }
}

#[test]
fn a_required_column_comes_back_as_optional_if_later_rows_have_no_value_for_it() {
    for shop in on_servers() {
        shop.sql("CREATE TABLE pets (id int PRIMARY KEY, kind varchar(9) NOT NULL); INSERT INTO pets VALUES (1, 'cat')");
        let id = shop.agent("ALTER TABLE pets DROP COLUMN kind");
        shop.sql("INSERT INTO pets VALUES (2)");
        assert!(
            shop.sandbox
                .exits(3, &format!("undo {id}"))
                .contains("NOT NULL")
        );
        shop.sandbox.doover(&format!("undo {id} --merge"));
        assert_eq!(shop.ask("SELECT * FROM pets ORDER BY id"), "1 cat 2 NULL");
    }
}

#[test]
fn a_dropped_database_comes_back_and_goes_again() {
    for shop in on_servers() {
        let before = shop.dump();
        let id = shop.agent_does(|| shop.outside(&format!("DROP DATABASE {}", shop.name)));
        shop.sandbox.doover(&format!("undo {id}"));
        shop.assert_dump(&before, "after the undo");
        shop.sandbox.doover("redo");
        shop.outside(&format!("CREATE DATABASE {}", shop.name));
        shop.sandbox.doover(&format!("undo {id}"));
        shop.assert_dump(&before, "in a database that was made by hand");
    }
}

#[test]
fn a_new_server_on_the_same_port_is_filled_although_none_ran_when_the_command_ended() {
    for engine in Engine::ALL
        .into_iter()
        .filter(|engine| is_installed(*engine))
    {
        let port = free_port();
        let first = Server::start(engine, port);
        let shop = Shop::empty(Some(&first)).filled();
        let before = shop.dump();
        let Shop { sandbox, name, .. } = shop;
        let call = sandbox.shell_call("docker compose down -v");
        sandbox.before(&call);
        drop(first);
        sandbox.after(&call, (0, 600_000));
        assert!(sandbox.exits(4, "undo").contains("is not running"));

        let second = Server::start(engine, port);
        // Other volumes may have gone too, so the command is still flagged.
        sandbox.exits(4, "undo");
        let server = Some(&second);
        Shop {
            sandbox,
            server,
            name,
        }
        .assert_dump(&before, "on the new server");
    }
}

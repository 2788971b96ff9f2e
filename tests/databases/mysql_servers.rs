//! What is special to MySQL and MariaDB.

use mysql::prelude::Queryable;

use crate::servers::{Engine, PASSWORD};
use crate::shop::{Shop, on, on_mysql_servers, own_server};
use crate::support::text_of;
use crate::support::waiting::wait_until;

/// Large enough for doover to ask whether it was written before it reads it again.
const LARGE_TABLE: &str = "
    CREATE TABLE large (id int PRIMARY KEY, n int, filling longtext);
    INSERT INTO large SELECT row_number() OVER (), 0, repeat('x', 700000) FROM users a, users b, users c;
    ANALYZE TABLE large";

fn let_the_last_write_settle(shop: &Shop) {
    let query =
        "SELECT coalesce(update_time < now() - INTERVAL 3 SECOND, 1) FROM information_schema.tables
        WHERE table_schema = database() AND table_name = 'large'";
    wait_until("the server's clock moved on", || shop.ask(query) == "1");
}

#[test]
fn no_write_to_a_large_table_is_missed() {
    for server in [Engine::MariaDb, Engine::Mysql]
        .into_iter()
        .filter_map(own_server)
    {
        let shop = Shop::empty(Some(&server)).filled();
        shop.sql(LARGE_TABLE);
        let is_taken_back = |id: i64, wanted: &str| {
            shop.sandbox.doover(&format!("undo {id}"));
            assert_eq!(shop.ask("SELECT sum(n) FROM large"), wanted);
        };
        // One write straight after another.
        shop.agent("UPDATE large SET n = 1 WHERE id = 1");
        is_taken_back(shop.agent("UPDATE large SET n = 2 WHERE id = 1"), "1");

        // A transaction that began with the last write, and commits long after it.
        let mut slow = shop.mysql();
        slow.query_drop("BEGIN; UPDATE large SET n = 10 WHERE id = 2")
            .unwrap();
        shop.sql("UPDATE large SET n = 3 WHERE id = 1");
        let_the_last_write_settle(&shop);
        shop.agent("DELETE FROM visits");
        is_taken_back(shop.agent_does(|| slow.query_drop("COMMIT").unwrap()), "3");
    }
}

#[test]
fn a_large_table_that_was_not_written_is_not_read_again() {
    let Some(server) = own_server(Engine::MariaDb) else {
        return;
    };
    let shop = Shop::empty(Some(&server)).filled();
    shop.sql(LARGE_TABLE);
    let_the_last_write_settle(&shop);
    let bytes_sent = || -> u64 {
        let status = server.as_admin("SHOW GLOBAL STATUS LIKE 'Bytes_sent'");
        status.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    // A connection that is still closing costs the proof, so it may take a few commands.
    let is_spared = |_| {
        let before = bytes_sent();
        shop.agent("INSERT INTO visits VALUES ('/')");
        bytes_sent() - before < 1 << 20
    };
    assert!((0..10).any(is_spared));
}

#[test]
fn values_come_back_that_are_too_long_to_be_spelt_in_one_statement() {
    for shop in on_mysql_servers() {
        shop.sql(
            "CREATE TABLE uploads (id int PRIMARY KEY, picture longblob, words longtext);
             INSERT INTO uploads VALUES (1, 'small', 'small'), (2, repeat(x'00ff27', 3000000), repeat('é\n', 3000000))",
        );
        let digests =
            || shop.ask("SELECT sha2(picture, 256), sha2(words, 256) FROM uploads ORDER BY id");
        let before = digests();
        let id = shop.agent("DELETE FROM uploads");
        shop.sandbox.doover(&format!("undo {id}"));
        assert_eq!(digests(), before);
    }
}

#[test]
fn an_undo_that_would_cost_a_trigger_or_a_value_changes_nothing() {
    let Some(server) = own_server(Engine::Mysql) else {
        return;
    };
    let shop = Shop::empty(Some(&server)).filled();
    let is_refused = |id: i64, reason: &str| {
        let now = shop.dump();
        let output = shop.sandbox.run(&format!("undo {id}"));
        let text = text_of(&output);
        assert!(!output.status.success() && text.contains(reason), "{text}");
        shop.assert_dump(&now, "after the refusal");
    };
    shop.sql("CREATE TRIGGER noting BEFORE INSERT ON visits FOR EACH ROW SET NEW.page = 'fired'");
    // As MySQL is set up by default.
    server.as_admin("SET GLOBAL log_bin_trust_function_creators = 0");
    is_refused(shop.agent("DELETE FROM visits"), "trigger noting");
    is_refused(
        shop.agent("ALTER TABLE visits ADD COLUMN n int"),
        "trigger noting",
    );

    shop.sql("CREATE TABLE uploads AS SELECT repeat('x', 2000000) AS words");
    let id = shop.agent("DELETE FROM uploads");
    server.as_admin("SET GLOBAL max_allowed_packet = 1048576");
    is_refused(id, "max_allowed_packet");
}

#[test]
fn a_table_that_may_not_be_read_costs_only_itself() {
    for shop in on_mysql_servers() {
        let name = &shop.name;
        shop.server.unwrap().as_admin(&format!(
            "CREATE USER {name}_clerk@localhost IDENTIFIED BY '{PASSWORD}';
             GRANT ALL ON {name}.users TO {name}_clerk@localhost;
             GRANT LOCK TABLES ON {name}.* TO {name}_clerk@localhost;
             GRANT INSERT ON {name}.visits TO {name}_clerk@localhost"
        ));
        shop.sandbox
            .sh(&format!("sed -i s/app:/{name}_clerk:/ .env"));
        let id = shop.agent("DELETE FROM users WHERE id = 3");
        assert!(shop.sandbox.said().contains("may not read"));
        shop.sandbox.run(&format!("undo {id}"));
        assert_eq!(shop.names(), "ana bo cy");
    }
}

#[test]
fn a_login_that_the_driver_cannot_make_is_not_taken_for_a_stopped_server() {
    let Some(shop) = on(Engine::Mysql) else {
        return;
    };
    let user = format!("{}_old", shop.name);
    shop.server.unwrap().as_admin(&format!(
        "CREATE USER {user}@localhost IDENTIFIED WITH sha256_password BY '{PASSWORD}'"
    ));
    shop.sandbox.sh(&format!("sed -i s/app:/{user}:/ .env"));
    assert!(shop.sandbox.doover("status").contains("refused"));
}

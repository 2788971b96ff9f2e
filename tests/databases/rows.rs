//! Rows come back, and later ones stay.

use crate::servers::Engine;
use crate::shop::{Shop, on, on_mysql_servers, on_servers};

#[test]
fn deleted_changed_and_added_rows_are_taken_back() {
    for shop in on_servers() {
        shop.assert_round_trip("DELETE FROM users; TRUNCATE visits");
        shop.assert_round_trip(
            "UPDATE users SET name = 'x' WHERE id = 1; UPDATE users SET name = 'ana' WHERE id = 2;
             UPDATE users SET name = 'bo' WHERE id = 1; INSERT INTO visits VALUES ('/')",
        );
    }
}

#[test]
fn rows_written_since_are_kept_and_no_counter_is_left_behind() {
    for shop in on_servers() {
        let id = shop.agent(
            "UPDATE users SET bio = 'x'; TRUNCATE visits; DROP VIEW totals; DROP TABLE orders",
        );
        shop.sql("INSERT INTO users (name) VALUES ('di'); INSERT INTO visits VALUES ('/a')");
        shop.sandbox.doover(&format!("undo {id}"));
        shop.sql("INSERT INTO users (name) VALUES ('ed'); INSERT INTO orders (user_id) VALUES (3)");
        assert_eq!(shop.names(), "ana bo cy di ed");
        assert_eq!(shop.ask("SELECT id FROM orders ORDER BY id"), "1 2 3");
        assert_eq!(
            shop.ask("SELECT page FROM visits ORDER BY page"),
            "/ / /a /a"
        );
        let whole = shop.dump();
        shop.sandbox.run(&format!("undo {id} --skip-conflicts"));
        shop.assert_dump(&whole, "after the same undo again");
    }
}

#[test]
fn a_row_changed_since_is_a_conflict_with_the_usual_choices() {
    for shop in on_servers() {
        let id = shop.agent("UPDATE users SET name = concat('x', id)");
        shop.sql("UPDATE users SET name = 'mine' WHERE id = 2");
        let now = shop.dump();
        let refusal = shop.sandbox.exits(3, &format!("undo {id}"));
        assert!(refusal.contains("1 row changed since"), "{refusal}");
        shop.sandbox.exits(3, &format!("undo {id} --merge"));
        shop.assert_dump(&now, "after a refusal");
        shop.sandbox
            .exits(4, &format!("undo {id} --skip-conflicts"));
        assert_eq!(shop.names(), "ana mine cy");
        shop.sandbox.doover(&format!("undo {id} --force"));
        assert_eq!(shop.names(), "ana bo cy");
        shop.sandbox.doover("redo");
        assert_eq!(shop.names(), "ana mine cy");
    }
}

#[test]
fn changes_to_different_cells_of_a_row_merge() {
    for shop in on_servers() {
        let id = shop.agent("UPDATE users SET name = 'x' WHERE id = 2");
        shop.sql("UPDATE users SET bio = 'mine' WHERE id = 2");
        shop.sandbox.exits(3, &format!("undo {id}"));
        shop.sandbox.doover(&format!("undo {id} --merge"));
        assert_eq!(
            shop.ask("SELECT name, bio FROM users WHERE id = 2"),
            "bo mine"
        );
    }
}

#[test]
fn no_choice_costs_a_later_row_or_breaks_a_key() {
    for shop in on_servers() {
        let id = shop.agent("INSERT INTO users (name) VALUES ('di'), ('ed'); DELETE FROM orders; DELETE FROM users WHERE id = 3");
        shop.sql(
            "INSERT INTO orders (user_id, total) VALUES (4, 7); DELETE FROM users WHERE id = 2;
             INSERT INTO users (name) VALUES ('cy')",
        );
        let refusal = shop.sandbox.exits(3, &format!("undo {id}"));
        assert!(refusal.contains("foreign or unique key"), "{refusal}");
        shop.sandbox.exits(4, &format!("undo {id} --force"));
        assert_eq!(
            shop.ask("SELECT id, name FROM users ORDER BY id"),
            "1 ana 4 di 6 cy"
        );
        assert_eq!(
            shop.ask("SELECT id, user_id FROM orders ORDER BY id"),
            "1 1 3 4"
        );
        shop.sql("INSERT INTO users (id, name) VALUES (2, 'bo'); DELETE FROM users WHERE id = 6");
        shop.sandbox.exits(4, &format!("undo {id} --force"));
        assert_eq!(shop.names(), "ana bo cy di");
        assert_eq!(shop.ask("SELECT id FROM orders ORDER BY id"), "1 2 3");
    }
}

#[test]
fn rows_that_never_had_a_parent_come_back() {
    for shop in on_mysql_servers().chain([Shop::empty(None).filled()]) {
        let unchecked = match shop.engine() {
            Some(_) => "SET foreign_key_checks = 0",
            None => "PRAGMA foreign_keys = OFF",
        };
        shop.sql(&format!(
            "{unchecked}; INSERT INTO orders (user_id) VALUES (77)"
        ));
        let id = shop.agent("DELETE FROM orders");
        shop.sql("INSERT INTO users (name) VALUES ('di')");
        shop.sandbox.doover(&format!("undo {id} --merge"));
        assert_eq!(shop.ask("SELECT user_id FROM orders ORDER BY id"), "1 2 77");
    }
}

#[test]
fn no_trigger_fires_and_each_still_does_afterwards() {
    for shop in on_servers() {
        shop.sql(match shop.engine() {
            Some(Engine::Postgres) => {
                "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO visits VALUES ('new'); RETURN NEW; END $$;
                 CREATE TRIGGER noting BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION note()"
            }
            _ => "CREATE TRIGGER noting BEFORE INSERT ON users FOR EACH ROW BEGIN INSERT INTO visits VALUES ('new'); END",
        });
        shop.assert_round_trip("DELETE FROM users");
        shop.sql("INSERT INTO users (name) VALUES ('di')");
        assert_eq!(
            shop.ask("SELECT count(*) FROM visits WHERE page = 'new'"),
            "1"
        );
    }
}

#[test]
fn the_fingerprint_binds_an_undo_to_the_rows_that_were_shown() {
    for shop in on_servers() {
        let id = shop.agent("UPDATE users SET bio = 'x'");
        let fingerprint = |shop: &Shop| {
            let plan = shop.sandbox.json(&format!("undo {id} --force --dry-run"));
            plan["fingerprint"].as_str().unwrap().to_owned()
        };
        let shown = fingerprint(&shop);
        shop.sql("UPDATE users SET bio = 'mine' WHERE id = 1");
        assert!(
            !shop
                .sandbox
                .run(&format!("undo {id} --force --expect {shown}"))
                .status
                .success()
        );
        assert_eq!(shop.ask("SELECT bio FROM users ORDER BY id"), "mine x x");
        shop.sandbox.doover(&format!(
            "undo {id} --force --expect {}",
            fingerprint(&shop)
        ));
        assert_eq!(shop.ask("SELECT count(*) FROM users WHERE bio = 'x'"), "0");
    }
}

#[test]
fn a_rewind_takes_back_files_and_rows_together() {
    for shop in on_servers() {
        shop.sql("CREATE TABLE migrations (name varchar(20) PRIMARY KEY)");
        let before = shop.dump();
        let first = shop.agent_does(|| {
            shop.sandbox.sh("echo up > 1.sql");
            shop.sql("ALTER TABLE users DROP COLUMN name; INSERT INTO migrations VALUES ('1')");
        });
        shop.sql("INSERT INTO visits VALUES ('between')");
        shop.agent("CREATE TABLE tags (id int); DELETE FROM visits WHERE page = '/'; INSERT INTO migrations VALUES ('2')");
        shop.sandbox.doover(&format!("undo --since {first}"));
        assert!(!shop.sandbox.has("1.sql"));
        assert_eq!(
            shop.ask("SELECT count(*) FROM visits WHERE page = 'between'"),
            "1"
        );
        shop.sql("DELETE FROM visits WHERE page = 'between'");
        shop.assert_dump(&before, "after the rewind");
    }
}

#[test]
fn a_bare_undo_passes_over_a_command_that_only_added_rows() {
    for shop in on_servers() {
        shop.agent("DELETE FROM users WHERE id = 3");
        shop.agent("INSERT INTO users (name) VALUES ('di')");
        shop.sandbox.doover("undo");
        assert_eq!(shop.names(), "ana bo cy di");
    }
}

#[test]
fn table_picks_tables_and_to_writes_sql_that_restores_them() {
    for shop in on_servers() {
        let before = shop.dump();
        let id = shop.agent_does(|| {
            shop.sandbox.sh("echo new > made.txt");
            shop.sql("DROP VIEW totals; DROP TABLE orders; UPDATE users SET bio = 'x'; DELETE FROM visits");
        });
        let unknown = shop.sandbox.exits(1, &format!("undo {id} --table userz"));
        assert!(unknown.contains("orders, users, visits"), "{unknown}");
        shop.sandbox.doover(&format!("undo {id} --table visits"));
        assert_eq!(shop.ask("SELECT count(*) FROM visits"), "3");
        assert_eq!(shop.ask("SELECT bio FROM users"), "x x x");
        assert!(shop.sandbox.has("made.txt"));

        let now = shop.dump();
        shop.sandbox.doover(&format!("undo {id} --to ../out"));
        shop.assert_dump(&now, "after --to");
        let server = shop.server.unwrap();
        let script =
            std::fs::File::open(shop.sandbox.home.join(format!("out/{}.sql", shop.name))).unwrap();
        crate::servers::output_of(
            server
                .tool(server.client_name())
                .arg(&shop.name)
                .stdin(script),
        );
        shop.assert_dump(&before, "after the script");
    }
}

#[test]
fn the_diff_and_the_search_see_rows() {
    for shop in on_servers() {
        let id = shop.agent("UPDATE users SET name = 'zed\u{1b}[2J' WHERE id = 2");
        let diff = shop.sandbox.doover(&format!("diff {id}"));
        assert!(
            diff.contains("1 row changed") && diff.contains("zed") && diff.contains("bo"),
            "{diff}"
        );
        assert!(!diff.contains("ana") && !diff.contains('\u{1b}'), "{diff}");
        assert_eq!(
            shop.sandbox
                .json("log --search zed")
                .as_array()
                .unwrap()
                .len(),
            1
        );
    }
}

#[test]
fn many_rows_are_one_change_and_one_row_of_them_costs_little() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    shop.sql("CREATE TABLE events AS SELECT n AS id, md5(n::text) AS body FROM generate_series(1, 150000) n; ALTER TABLE events ADD PRIMARY KEY (id)");
    let digest =
        || shop.ask("SELECT md5(string_agg(id || body, '' ORDER BY id)) FROM events WHERE id > 0");
    let stored = || -> u64 {
        shop.sandbox
            .stored_files()
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum()
    };
    let before = digest();
    shop.agent("SELECT 1");
    let first = stored();
    let one = shop.agent("UPDATE events SET body = 'x' WHERE id = 75000");
    assert!(stored() - first < first / 2, "{first} grew to {}", stored());
    let all = shop.agent("UPDATE events SET body = upper(body)");
    assert_eq!(
        shop.sandbox.json(&format!("show {all}"))["changes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    shop.sql("INSERT INTO events VALUES (0, 'later')");
    shop.sandbox.doover("gc");
    shop.sandbox.doover(&format!("undo --since {one}"));
    assert_eq!(digest(), before);
    assert_eq!(shop.ask("SELECT body FROM events WHERE id = 0"), "later");
}

#[test]
fn rows_outlive_cleanup_and_a_lost_index_and_go_with_forget() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    shop.sql("UPDATE users SET bio = 'a private matter' WHERE id = 3");
    let before = shop.dump();
    let id = shop.agent("DELETE FROM users");
    shop.sandbox.doover("gc");
    shop.sandbox
        .sh("rm -r $DOOVER_HOME/history.db* $DOOVER_HOME/databases");
    shop.sandbox.doover("gc");
    shop.sandbox.doover(&format!("undo {id}"));
    shop.assert_dump(&before, "after a rebuild");
    let undo = shop.sandbox.last_id();
    assert!(shop.sandbox.store_holds("a private matter"));
    shop.sandbox.doover(&format!("forget {undo}"));
    shop.sandbox.doover(&format!("forget {id}"));
    assert!(!shop.sandbox.store_holds("a private matter"));
}

#[test]
fn rows_do_not_come_back_to_a_stranger_that_has_their_parents_key() {
    for shop in on_servers() {
        let id = shop.agent("DELETE FROM users");
        shop.sql("INSERT INTO users (id, name) VALUES (1, 'di'); INSERT INTO orders (id, user_id) VALUES (9, 1)");
        shop.sandbox
            .exits(4, &format!("undo {id} --skip-conflicts"));
        assert_eq!(shop.names(), "di bo cy");
        assert_eq!(shop.ask("SELECT id FROM orders ORDER BY id"), "2 9");
    }
}

#[test]
fn a_wipe_stays_on_record_when_an_earlier_command_ends_in_the_middle_of_it() {
    for shop in on_servers() {
        let sandbox = &shop.sandbox;
        let before = shop.dump();
        let mut earlier = sandbox.shell_call("./lint");
        earlier["session_id"] = "other".into();
        sandbox.before(&earlier);
        let wipe = shop.agent_does(|| {
            shop.sql("DELETE FROM visits");
            sandbox.after(&earlier, (0, 600_000));
        });
        sandbox.doover(&format!("undo {wipe}"));
        shop.assert_dump(&before, "after the undo");
        sandbox.doover("redo");
        sandbox.doover(&format!("undo {} {wipe}", wipe - 1));
        shop.assert_dump(&before, "after the undo of both");
    }
}

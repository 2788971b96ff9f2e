//! A database that cannot be saved is a gap that is said once, and a restore that is cut short loses nothing.

use mysql::prelude::Queryable;

use crate::servers::{Engine, PASSWORD};
use crate::shop::{Shop, on, on_mysql_servers, on_servers};
use crate::support::has_program;

fn assert_said_once(shop: &Shop, words: &str) {
    for _ in 0..2 {
        shop.agent_does(|| ());
    }
    let said = shop.sandbox.said();
    assert_eq!(said.matches(words).count(), 1, "{said}");
}

#[test]
fn a_wrong_password_is_tried_once() {
    for shop in on_servers() {
        let user = format!("{}_user", shop.name);
        shop.sandbox
            .sh(&format!("sed -i 's/app:{PASSWORD}/{user}:wrong/' .env"));
        if shop.engine() == Some(Engine::Mysql) {
            // It does not always log the refusal of a user whom it does not know.
            let creation = format!("CREATE USER {user}@localhost IDENTIFIED BY '{PASSWORD}'");
            shop.server.unwrap().as_admin(&creation);
        }
        assert_said_once(&shop, "refused");
        shop.sandbox.doover("status");
        let log = shop.server.unwrap().log();
        let is_a_refusal = |line: &&str| {
            line.contains(&user) && (line.contains("FATAL") || line.contains("denied"))
        };
        assert_eq!(log.lines().filter(is_a_refusal).count(), 1, "{log}");
    }
}

#[test]
fn a_lock_is_a_gap() {
    if let Some(shop) = on(Engine::Postgres) {
        let mut holder = shop.postgres();
        holder.batch_execute("BEGIN; LOCK TABLE users").unwrap();
        assert_said_once(&shop, "locked");
    }
    for shop in on_mysql_servers() {
        let mut holder = shop.mysql();
        holder.query_drop("LOCK TABLES users WRITE").unwrap();
        assert_said_once(&shop, "locked");
    }
}

#[test]
fn a_database_over_the_limit_is_a_gap() {
    for mut shop in on_servers() {
        shop.sandbox.set("DOOVER_MAX_DATABASE_BYTES", "1KB");
        assert_said_once(&shop, "DOOVER_MAX_DATABASE_BYTES");
    }
}

#[test]
fn a_table_that_may_not_be_read_costs_only_itself() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    shop.sql("REVOKE SELECT ON visits FROM app");
    assert_said_once(&shop, "may not read");
    let id = shop.agent("DELETE FROM users; DROP TABLE visits");
    assert!(
        shop.sandbox
            .exits(4, &format!("undo {id}"))
            .contains("lost")
    );
    assert_eq!(shop.names(), "ana bo cy");
}

#[test]
fn a_write_that_commits_late_is_not_missed() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    let mut slow = shop.postgres();
    slow.batch_execute("BEGIN; UPDATE users SET name = 'slow' WHERE id = 1")
        .unwrap();
    shop.agent("DELETE FROM visits");
    let id = shop.agent_does(|| slow.batch_execute("COMMIT").unwrap());
    shop.sandbox.doover(&format!("undo {id}"));
    assert_eq!(shop.names(), "ana bo cy");
}

#[test]
fn a_restore_that_the_server_refuses_changes_nothing() {
    for shop in on_servers() {
        let id = shop.agent("DELETE FROM visits; DELETE FROM orders");
        shop.sql("ALTER TABLE orders ADD CONSTRAINT cheap CHECK (total < 10)");
        let now = shop.dump();
        let output = shop.sandbox.run(&format!("undo {id}"));
        assert!(!output.status.success() && crate::support::text_of(&output).contains("cheap"));
        shop.assert_dump(&now, "after the failure");
    }
}

#[test]
fn an_undo_that_is_killed_at_any_statement_is_finished_by_the_next() {
    if !has_program("strace") {
        return;
    }
    for shop in on_servers() {
        if shop.engine() != Some(Engine::Postgres) {
            shop.sql(
                "CREATE TRIGGER noting BEFORE INSERT ON visits FOR EACH ROW SET NEW.page = 'fired'",
            );
        }
        let before = shop.dump();
        let accident = "DROP VIEW totals; DROP TABLE orders; ALTER TABLE users DROP COLUMN name; DELETE FROM visits";
        let mut kills = 0;
        // MySQL takes the same statements as MariaDB, and far longer over each.
        let stride = match shop.engine() {
            Some(Engine::Mysql) => 10,
            _ => 3,
        };
        for nth in (30..).step_by(stride) {
            let id = shop.agent(accident);
            let mut killer = shop.sandbox.command("strace");
            killer.args([
                "-o",
                "/dev/null",
                "-e",
                "trace=sendto",
                "-e",
                &format!("inject=sendto:signal=KILL:when={nth}"),
            ]);
            let ended = killer
                .arg(&shop.sandbox.binary)
                .args(["undo", &id.to_string()])
                .output()
                .unwrap();
            if !ended.status.success() {
                kills += 1;
                shop.sandbox.doover(&format!("undo {id}"));
            }
            shop.assert_dump(&before, &format!("after a kill at message {nth}"));
            if ended.status.success() {
                break;
            }
        }
        assert!(kills >= 5, "only {kills} kills landed");
    }
}

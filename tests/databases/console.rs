//! Tables in the console, in the real binary.

use crate::pty::Pty;
use crate::servers::Engine;
use crate::shop::{Shop, on};

fn open(shop: &Shop) -> Pty {
    let sandbox = &shop.sandbox;
    let program = [sandbox.binary.to_str().unwrap(), "tui"];
    Pty::start(&program, &sandbox.project, &sandbox.env, (150, 40))
}

#[test]
fn tables_are_listed_with_their_counts_and_undone_from_their_rows() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    shop.agent("UPDATE orders SET total = 0 WHERE id = 2; DELETE FROM visits");
    let mut console = open(&shop);
    for text in [
        &format!("database {}", shop.name),
        "~1 row",
        "−3 rows",
        "20.00*",
        "0.00*",
    ] {
        console.wait_for(text);
    }
    console.wait_for("Press u");
    console.send("u");
    console.wait_for("Restores 2 tables");
    console.send("y");
    console.wait_for("Restored 2 tables");
    assert_eq!(shop.ask("SELECT sum(total) FROM orders"), "29.50");
}

#[test]
fn a_sqlite_file_shows_its_rows_and_merges_by_them() {
    let shop = Shop::empty(None).filled();
    shop.agent("DELETE FROM users WHERE id = 3");
    shop.sql("INSERT INTO users (name) VALUES ('di')");
    let mut console = open(&shop);
    console.wait_for("table app.db.users: 1 row deleted");
    console.send("u");
    console.wait_for("merges cleanly");
    console.send("m");
    console.wait_for("Restores 1 table");
    console.send("y");
    console.wait_for("Restored 1 table");
    assert_eq!(shop.names(), "ana bo cy di");
}

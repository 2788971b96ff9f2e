//! The rows of a table are an only copy too.

use crate::shop::{Shop, on_servers};

#[track_caller]
fn assert_nothing_is_announced(shop: &Shop) {
    let said = shop.sandbox.said_in_full();
    assert!(!said.contains("only copy"), "{said}");
}

#[track_caller]
fn assert_announced(shop: &Shop, id: i64, name: &str) {
    let said = shop.sandbox.said_in_full();
    let words = format!("{name}. `doover undo {id}`");
    assert!(
        said.contains("only copy") && said.contains(&words),
        "{said}"
    );
    assert!(is_still_gone(shop));
}

fn is_still_gone(shop: &Shop) -> bool {
    shop.sandbox.doover("status --line").contains("gone")
}

#[test]
fn a_wiped_table_is_announced_unless_the_session_filled_it() {
    for shop in on_servers().chain([Shop::empty(None).filled()]) {
        shop.agent("DELETE FROM orders WHERE total = 20");
        shop.agent("CREATE TABLE scratch (x int); INSERT INTO scratch VALUES (1)");
        shop.agent("UPDATE users SET bio = 'x'");
        shop.agent("DROP TABLE scratch");
        shop.agent("ALTER TABLE visits RENAME TO views");
        assert_nothing_is_announced(&shop);

        let id = shop.agent("DELETE FROM orders");
        assert_announced(&shop, id, shop.server.map_or("app.db", |_| ".orders"));
        shop.sandbox.doover(&format!("undo {id}"));
        assert!(!is_still_gone(&shop));
    }
}

#[test]
fn rows_that_go_through_the_log_of_a_sqlite_file_are_gone_until_a_merge_brings_them_back() {
    let shop = Shop::empty(None).filled();
    let open = shop.sqlite();
    open.execute_batch("PRAGMA journal_mode = WAL; UPDATE users SET bio = 'x'")
        .unwrap();
    let id = shop.agent_does(|| open.execute_batch("DELETE FROM visits").unwrap());
    assert_announced(&shop, id, "app.db");
    shop.sql("INSERT INTO users (name) VALUES ('di')");
    assert!(is_still_gone(&shop));
    shop.sandbox.doover(&format!("undo {id} --merge"));
    assert!(!is_still_gone(&shop));
}

#[test]
fn a_sqlite_file_that_is_made_anew_is_announced_unless_git_has_it() {
    let shop = Shop::empty(None).filled();
    let reset = || {
        shop.sandbox.sh("rm app.db; touch app.db");
        shop.sql("CREATE TABLE users (id int)");
    };
    let id = shop.agent_does(reset);
    assert_announced(&shop, id, "app.db");
    shop.sandbox.doover("undo");
    shop.sandbox.sh("git init -q; git add app.db");
    shop.agent_does(reset);
    assert_nothing_is_announced(&shop);
}

//! A SQLite file, by row.

use crate::shop::Shop;

fn shop() -> Shop<'static> {
    Shop::empty(None).filled()
}

#[test]
fn a_merge_brings_rows_back_among_later_ones() {
    let shop = shop();
    let id = shop.agent("DELETE FROM users; DROP TABLE visits");
    shop.sql("INSERT INTO users (name) VALUES ('di')");
    assert!(
        shop.sandbox
            .exits(3, &format!("undo {id}"))
            .contains("merges cleanly")
    );
    shop.sandbox.doover(&format!("undo {id} --merge"));
    assert_eq!(shop.names(), "ana bo cy di");
    assert_eq!(shop.ask("SELECT count(*) FROM orders, visits"), "6");
    shop.sandbox.doover("redo");
    assert_eq!(shop.names(), "di");
}

#[test]
fn a_program_that_has_the_file_open_sees_the_merged_rows() {
    let shop = shop();
    shop.sql("PRAGMA journal_mode = WAL");
    let id = shop.agent("DELETE FROM users WHERE id > 1");
    let open = shop.sqlite();
    open.execute_batch("INSERT INTO users (name) VALUES ('di')")
        .unwrap();
    shop.sandbox.doover(&format!("undo {id} --merge"));
    let count: i64 = open
        .query_row("SELECT count(*) FROM users", [], |row| row.get(0))
        .unwrap();
    assert_eq!(count, 4);
}

#[test]
fn a_row_changed_since_does_not_merge() {
    let shop = shop();
    let id = shop.agent("UPDATE users SET name = 'x' || id");
    shop.sql("UPDATE users SET name = 'mine' WHERE id = 2");
    shop.sandbox.exits(3, &format!("undo {id} --merge"));
    shop.sandbox
        .exits(4, &format!("undo {id} --merge --skip-conflicts"));
    assert_eq!(shop.names(), "ana mine cy");
}

#[test]
fn values_keep_their_types_and_no_trigger_fires() {
    let shop = shop();
    shop.sql(
        "CREATE TABLE loose (v); INSERT INTO loose VALUES (1), (1.0), ('1'), (x'31'), (NULL), ('\\N'), (0.1 + 0.2), (9e999), (char(9, 10, 0));
         CREATE TRIGGER noting AFTER INSERT ON loose BEGIN INSERT INTO visits VALUES ('new'); END",
    );
    let before = shop.dump();
    let id = shop.agent("DELETE FROM loose");
    shop.sandbox.doover(&format!("undo {id} --table loose"));
    shop.assert_dump(&before, "after the undo");
}

#[test]
fn a_full_text_index_that_changed_on_both_sides_is_not_merged() {
    let shop = shop();
    shop.sql("CREATE VIRTUAL TABLE words USING fts5 (body); INSERT INTO words VALUES ('one')");
    let id = shop.agent("DELETE FROM words");
    shop.sql("INSERT INTO words VALUES ('two')");
    assert!(
        shop.sandbox
            .exits(3, &format!("undo {id} --merge"))
            .contains("does not merge")
    );
    assert_eq!(shop.ask("SELECT body FROM words"), "two");
}

#[test]
fn the_diff_shows_rows() {
    let shop = shop();
    let id = shop.agent("UPDATE users SET name = 'zed' WHERE id = 2");
    let diff = shop.sandbox.doover(&format!("diff {id}"));
    assert!(
        diff.contains("app.db.users") && diff.contains("zed") && diff.contains("bo"),
        "{diff}"
    );
}

#[test]
fn a_reset_that_can_be_restored_is_not_flagged() {
    let shop = shop();
    let id = shop.agent_runs("python3 manage.py flush --noinput", || {
        shop.sql("DELETE FROM users")
    });
    let action = shop.sandbox.json(&format!("show {id}"));
    assert_eq!(action["beyond_undo"], serde_json::json!([]));
    assert_eq!(action["effect"], "unknown");
    assert!(!shop.sandbox.said().contains("cannot reach"));
    shop.sandbox.doover("undo");

    let id = shop.agent_runs("python3 manage.py flush --noinput", || ());
    assert_eq!(
        shop.sandbox.json(&format!("show {id}"))["effect"],
        "irreversible"
    );
    assert!(shop.sandbox.said().contains("cannot reach"));
}

#[test]
fn to_writes_sql_for_a_table() {
    let shop = shop();
    let before = shop.dump();
    let id = shop.agent("DELETE FROM orders; DROP TABLE users");
    shop.sandbox.doover(&format!(
        "undo {id} --table users --table orders --to ../out"
    ));
    let script = shop.sandbox.read("../out/app.db.sql").unwrap();
    shop.sql(&script.replace(".bail on", ""));
    shop.assert_dump(&before, "after the script");
}

#[test]
fn a_change_that_is_only_in_the_log_shows_its_rows_once() {
    let shop = shop();
    shop.sql("PRAGMA journal_mode = WAL");
    let open = shop.sqlite();
    open.execute_batch("UPDATE users SET bio = 'b' WHERE id = 2")
        .unwrap();
    let id = shop.agent_does(|| {
        open.execute_batch("UPDATE users SET name = 'zed' WHERE id = 2")
            .unwrap()
    });
    let diff = shop.sandbox.doover(&format!("diff {id}"));
    assert_eq!(diff.matches("zed*").count(), 1, "{diff}");
}

#[test]
fn a_search_goes_by_rows_although_the_file_keeps_the_bytes_of_deleted_ones() {
    for mode in ["DELETE", "WAL"] {
        let shop = shop();
        shop.sql(&format!("PRAGMA journal_mode = {mode}"));
        let added = shop.agent("INSERT INTO users (name) VALUES ('Ines Moreau')");
        shop.agent("UPDATE users SET name = 'zed' WHERE id = 2");
        let removed = shop.agent("PRAGMA secure_delete = OFF; DELETE FROM users WHERE id > 3");
        let found = shop.sandbox.json("log --search moreau");
        let [newer, older] = found.as_array().unwrap().as_slice() else {
            panic!("{found}");
        };
        for (action, id, went) in [(newer, removed, "removed"), (older, added, "added")] {
            let [one] = action["matches"].as_array().unwrap().as_slice() else {
                panic!("{action}");
            };
            assert!(action["id"] == id && one["change"] == went, "{action}");
            assert!(
                one["text"].as_str().unwrap().starts_with("4 | Ines Moreau"),
                "{one}"
            );
        }
    }
}

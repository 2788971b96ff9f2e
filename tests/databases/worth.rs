//! The rows of a table are an only copy too.

use crate::shop::on_servers;

#[test]
fn a_wiped_table_is_announced_unless_the_session_filled_it() {
    for shop in on_servers() {
        shop.agent("DELETE FROM orders WHERE total = 20");
        shop.agent("CREATE TABLE scratch (x int); INSERT INTO scratch VALUES (1)");
        shop.agent("DROP TABLE scratch");
        shop.agent("ALTER TABLE visits RENAME TO views");
        let said = shop.sandbox.said_in_full();
        assert!(!said.contains("only copy"), "{said}");

        let id = shop.agent("DELETE FROM orders");
        let said = shop.sandbox.said_in_full();
        assert!(
            said.contains("only copy") && said.contains("orders"),
            "{said}"
        );
        shop.sandbox.doover(&format!("undo {id}"));
        assert!(!shop.sandbox.doover("status --line").contains("gone"));
    }
}

//! The manual and the help say what the keys do.

use crate::driver::Driver;
use crate::support::Sandbox;

#[test]
fn the_manual_has_the_table_of_keys() {
    let table = doover::tui::key_manual();
    assert!(
        include_str!("../../docs/console.md").contains(&table),
        "docs/console.md needs this table:\n\n{table}"
    );
}

#[test]
fn the_help_has_every_key_even_in_a_small_terminal() {
    let sandbox = Sandbox::empty();
    let mut console = Driver::on(&sandbox);
    let wide = console.press("?").text();
    console.resize((80, 24));
    let small: String = (0..8)
        .map(|_| console.press("jjjjjjjj").text())
        .collect::<String>()
        + &console.press("g").text();
    for row in doover::tui::key_manual().lines().skip(2) {
        let action = row.trim_end_matches(" |").rsplit("| ").next().unwrap();
        assert!(
            wide.contains(action) && small.contains(action),
            "{action:?} is not in the help:\n{wide}"
        );
    }
}

//! Any size of terminal, any keys, and each theme.

use doover::text::highlight::{Depth, Theme, ThemeName};
use ratatui::style::{Color, Modifier};

use crate::driver::{Driver, ESC, demo, key};

#[test]
fn a_narrow_terminal_shows_one_pane_at_a_time_and_a_tiny_one_a_notice() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console
        .resize((60, 20))
        .sees("rm -rf photos/")
        .lacks("captions.md");
    console
        .press("\r")
        .sees("bowl-01.jpg")
        .lacks("Timeline")
        .press("\r")
        .sees("# Captions")
        .lacks("Files");
    console
        .press("u")
        .sees("Brings back 49 files")
        .sees("y apply")
        .press(ESC);
    console
        .resize((30, 8))
        .sees("Too small")
        .resize((80, 24))
        .sees("Timeline")
        .sees("Files")
        .sees("# Captions");
}

#[test]
fn no_keys_at_any_size_upset_it() {
    let demo = demo();
    // All but the keys that write, so that each round finds the same history.
    let keys: Vec<char> =
        "jjjkkgGhlll\t\t\r\r\x1b\x1b\x1b+JK\x04\x15<>[]{}scw/nNf12H  aaumeOUSrx?é界"
            .chars()
            .collect();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..4 {
        let mut console = Driver::on_demo(&demo);
        for _ in 0..500 {
            match random.u8(..10) {
                0 => console
                    .terminal
                    .backend_mut()
                    .resize(random.u16(..170), random.u16(..50)),
                1 => drop(console.settle()),
                _ => drop(
                    console
                        .console
                        .handle(&key(random.choice(keys.iter().copied()).unwrap())),
                ),
            }
            console.draw().lacks("A bug in doover");
        }
        console
            .resize((80, 24))
            .press(&ESC.repeat(10))
            .press("1")
            .sees("Timeline");
    }
}

#[test]
fn without_colour_nothing_is_coloured_and_the_selection_and_changed_words_still_show() {
    let demo = demo();
    let mut console = Driver::on_demo(&demo);
    console.console.theme =
        Theme::for_terminal(|name| (name == "NO_COLOR").then(|| "1".to_owned()));
    console.go_to("sed -i");
    assert!(
        [" ~3  · built upon", "rate), 2)"]
            .iter()
            .all(|text| console.cell_of(text).modifier.contains(Modifier::REVERSED))
    );
    for keys in ["", "?", "?u", "m", "\x1b2"] {
        let cells = &console.press(keys).terminal.backend().buffer().content;
        assert!(
            cells
                .iter()
                .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)),
            "after {keys:?}"
        );
    }
}

#[test]
fn each_terminal_gets_only_colours_that_it_has() {
    let colour_for = |variables: &[(&str, &str)]| {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(set, _)| *set == name)
                .map(|(_, value)| value.to_string())
        };
        Theme::for_terminal(variable).danger.fg
    };
    assert_eq!(colour_for(&[("TERM", "linux")]), Some(Color::Red));
    assert!(matches!(
        colour_for(&[("TERM", "xterm-256color"), ("DOOVER_THEME", "dark")]),
        Some(Color::Indexed(_))
    ));
    let light = colour_for(&[("COLORTERM", "truecolor"), ("DOOVER_THEME", "light")]);
    assert!(
        matches!(light, Some(Color::Rgb(..)))
            && light != Theme::named(ThemeName::Dark, Depth::Full).danger.fg
    );
}

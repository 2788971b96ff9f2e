//! The command line beside the console: the same highlighting on a terminal, and none of it in a pipe.

use crate::pty::Pty;
use crate::support::Sandbox;

fn on_a_terminal(sandbox: &Sandbox, words: &[&str]) -> Pty {
    let words = [&[sandbox.binary.to_str().unwrap()], words].concat();
    let mut terminal = Pty::start(&words, &sandbox.project, &sandbox.env, (100, 30));
    terminal.wait_for_exit();
    terminal
}

#[track_caller]
fn cell_of(terminal: &Pty, text: &str) -> vt100::Cell {
    let screen = terminal.text();
    let (row, column) = screen
        .lines()
        .zip(0..)
        .find_map(|(line, row)| Some((row, line.find(text)?)))
        .expect(&screen);
    terminal.screen().cell(row, column as u16).unwrap().clone()
}

#[test]
fn diff_and_show_are_highlighted_on_a_terminal_and_plain_in_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.agent("echo 'def assistant(): pass' > src/util.py");
    let diff = on_a_terminal(&sandbox, &["diff", "1"]);
    let [keyword, word, bracket] =
        ["def helper", "helper", "(): pass"].map(|text| cell_of(&diff, text));
    assert_ne!(keyword.fgcolor(), bracket.fgcolor());
    assert!(keyword.bgcolor() == bracket.bgcolor() && word.bgcolor() != bracket.bgcolor());
    let shown: Vec<_> = diff
        .text()
        .trim_end()
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect();
    let piped = sandbox.doover("diff 1");
    assert_eq!(shown, piped.lines().map(str::to_owned).collect::<Vec<_>>());

    let show = on_a_terminal(&sandbox, &["show", "1"]);
    assert_ne!(
        cell_of(&show, "echo").fgcolor(),
        cell_of(&show, "def assistant").fgcolor()
    );
}

#[test]
fn the_console_refuses_a_pipe_and_an_action_that_is_not_there() {
    let sandbox = Sandbox::new();
    assert!(sandbox.exits(1, "tui").contains("needs a terminal"));
    let mut refused = on_a_terminal(&sandbox, &["tui", "99"]);
    assert!(refused.text().contains("there is no action #99") && refused.wait_for_exit() == 1);
}

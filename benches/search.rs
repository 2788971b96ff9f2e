//! How fast a text is found in a week of history, on the command line and in the console.
//!
//! ```text
//! cargo bench --profile profiling --bench search
//! ```
//!
//! Every action is a real command, recorded by the real program, that leaves a new version of a source file.

#[path = "shared/project.rs"]
mod project;
#[path = "../tests/console/pty.rs"]
mod pty;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use project::Project;

const ACTIONS: usize = 5_000;
const FILES: usize = 400;
const LINES_A_FILE: usize = 300;
/// The first match of the recent text is about an afternoon back.
const AN_AFTERNOON: usize = 300;
const RUNS: usize = 7;

struct Week(Project);

impl Week {
    fn record() -> Self {
        let project = Project::new();
        let mut random = fastrand::Rng::with_seed(17);
        for file in 0..FILES {
            let line = |nth| {
                format!(
                    "export const value{nth} = compute(\"name {}\", rate);\n",
                    random.u32(..)
                )
            };
            let text: String = (0..LINES_A_FILE).map(line).collect();
            project.write(&format!("{file}.ts"), &text);
        }
        for nth in 0..ACTIONS {
            let name = match ACTIONS - nth {
                ACTIONS => "prorated_refund".to_owned(),
                AN_AFTERNOON => "gift_wrap".to_owned(),
                _ => format!("step{nth}"),
            };
            let line = format!(
                "echo 'function {name}() {{}}' >> {}.ts",
                random.usize(..FILES)
            );
            project.record(&line);
        }
        // Cleanup compresses what the hooks left as it was.
        project.run(&["gc"]);
        Self(project)
    }

    /// From starting the process until its first match, and until its end.
    fn on_the_command_line(&self, text: &str) -> [Duration; 2] {
        let start = Instant::now();
        let mut child = self
            .0
            .doover(&["log", "--search", text])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(lines.any(|line| line.starts_with("    added")));
        let first = start.elapsed();
        lines.for_each(drop);
        assert!(child.wait().unwrap().success());
        [first, start.elapsed()]
    }

    /// From pasting the text until its first match is on screen, and until the search is over.
    fn in_the_console(&self, text: &str) -> [Duration; 2] {
        let mut console = self.0.open();
        console.wait_for("Timeline");
        console.press("3", "Find text:");
        let start = Instant::now();
        console.press(
            &format!("\x1b[200~{text}\x1b[201~"),
            &format!("function {text}"),
        );
        let first = start.elapsed();
        console.wait_for("1 found");
        [first, start.elapsed()]
    }
}

fn report(name: &str, measure: impl Fn() -> [Duration; 2]) {
    let runs: Vec<_> = (0..RUNS).map(|_| measure()).collect();
    let [first, all] = [0, 1].map(|which| {
        let mut times: Vec<_> = runs.iter().map(|run| run[which]).collect();
        times.sort();
        times[RUNS / 2]
    });
    println!("{name:44} first match {first:7.0?}, whole week {all:7.0?}");
}

fn main() {
    let week = Week::record();
    println!("{ACTIONS} actions that each changed a file of about 16 kB, median of {RUNS}");
    for (age, text) in [
        ("an afternoon back", "gift_wrap"),
        ("in the oldest action", "prorated_refund"),
    ] {
        report(&format!("log --search, {age}"), || {
            week.on_the_command_line(text)
        });
        report(&format!("console, {age}"), || week.in_the_console(text));
    }
}

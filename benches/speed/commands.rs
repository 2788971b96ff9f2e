//! Every subcommand, on a small and a large history.

use crate::Options;
use crate::rig::{Scratch, heading, median, row, settle, show};
use crate::scale::fill_journal;
use crate::tree::{Shape, USUAL};

pub fn run(options: &Options) {
    let lines = [
        "log",
        "log --changed --json",
        "log --path tree",
        "show ID",
        "show ID --json",
        "diff ID",
        "undo ID --dry-run",
        "undo ID --dry-run --json",
        "undo ID",
        "redo",
        "pin ID",
        "unpin ID",
        "status",
        "status --line",
        "explain -- rm -rf tree",
        "run -- true",
        "init",
        "doctor",
        "gc --dry-run",
        "gc",
        "forget ID",
    ];
    let columns = [
        (Shape { files: 20, ..USUAL }, 100),
        (
            Shape {
                files: 50_000,
                mean_bytes: 1_000,
                ..USUAL
            },
            100_000,
        ),
    ]
    .map(|(shape, actions)| {
        let scratch = Scratch::new(options);
        let tool = scratch.tool(&options.binary, "ours");
        shape.build(&scratch.project.join("tree"));
        fill_journal(&scratch, &tool, actions);
        tool.around("rm -rf tree", || scratch.sh("rm -rf tree"));
        lines.map(|line| {
            settle();
            let is_repeatable = !["undo ID", "redo", "gc", "forget ID"].contains(&line);
            median(if is_repeatable { 5 } else { 1 }, || {
                tool.run(&line.replace("ID", &(actions + 1).to_string()))
            })
        })
    });
    heading(&[
        "Command",
        "20 files deleted, 100 actions",
        "50,000 files deleted, 100,000 actions",
    ]);
    for (at, line) in lines.iter().enumerate() {
        row(&[
            format!("`{line}`"),
            show(columns[0][at]),
            show(columns[1][at]),
        ]);
    }
}

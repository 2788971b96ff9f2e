//! Other shapes of tree, every subcommand, and the commands that real agents ran.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::rig::{OPAQUE, Scratch, heading, median, percentile, row, settle, show, size, time};
use crate::rivals::{new_shadow, shadow_git};
use crate::scale::fill_journal;
use crate::tree::{Shape, USUAL};
use crate::{Options, floor};

const COMMIT_ALL: &str = "git add -Af; git -c user.name=speed -c user.email=speed@example.com -c gc.auto=0 commit -qm tree; git gc -q";

pub const TREE_COLUMNS: [&str; 9] = [
    "Tree",
    "First snapshot",
    "Its memory",
    "Opaque, warm",
    "Two stat walks",
    "Shadow git, warm",
    "One file edited",
    "`rm -rf`, hooks",
    "Its undo",
];

pub fn time_tree(options: &Options, name: &str, build: impl FnOnce(&Path)) {
    let scratch = Scratch::new(options);
    let (tree, tool) = (
        scratch.project.join("tree"),
        scratch.tool(&options.binary, "ours"),
    );
    build(&tree);
    // Shadow git would pass over a repository inside the project, so the project itself becomes one like it.
    if tree.join(".git").exists() {
        scratch.sh(&format!("rm -rf tree/.git; {COMMIT_ALL}"));
    }
    settle();
    let (start, mut first) = (Instant::now(), Duration::ZERO);
    tool.around(OPAQUE, || first = start.elapsed());
    let (memory, remark) = (
        tool.peak_bytes.get(),
        if tool.has_gaps() { " (cut short)" } else { "" },
    );
    tool.wait_for_warm_up();
    settle();
    let warm = median(9, || tool.around(OPAQUE, || {}));
    let walks = 2 * median(9, || time(&mut floor::walk(&scratch.project), ""));
    new_shadow(&scratch);
    shadow_git(&scratch);
    settle();
    let shadow = 2 * median(9, || shadow_git(&scratch));
    let edited = median(9, || {
        tool.around(OPAQUE, || scratch.sh("echo more >> tree/edited.txt"))
    });
    tool.peak_bytes.set(0);
    let removal = tool.around("rm -rf tree", || scratch.sh("rm -rf tree"));
    let removal = format!("{}, {}", show(removal), size(tool.peak_bytes.get()));
    settle();
    let undo = tool.run("undo");
    row(&[
        name.to_owned(),
        show(first) + remark,
        size(memory),
        show(warm),
        show(walks),
        show(shadow),
        show(edited),
        removal,
        show(undo),
    ]);
}

pub fn shapes(options: &Options) {
    heading(&TREE_COLUMNS);
    let flat = Shape {
        files: 50_000,
        mean_bytes: 1_000,
        files_per_folder: 50_000,
        folders_per_folder: 1,
    };
    let deep = Shape {
        files: 30_000,
        mean_bytes: 2_000,
        files_per_folder: 2,
        folders_per_folder: 2,
    };
    time_tree(options, "50,000 files in one folder", |tree| {
        flat.build(tree)
    });
    time_tree(options, "30,000 files in 15,000 folders", |tree| {
        deep.build(tree)
    });
    for real in &options.tree {
        let copy = |tree: &Path| {
            _ = time(
                std::process::Command::new("cp")
                    .arg("-pR")
                    .arg(real)
                    .arg(tree),
                "",
            )
        };
        time_tree(options, &real.file_name().unwrap().to_string_lossy(), copy);
    }
}

pub fn commands(options: &Options) {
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

pub fn replay(options: &Options) {
    let Some(corpus) = &options.corpus else {
        return;
    };
    let scratch = Scratch::new(options);
    USUAL.build(&scratch.project);
    scratch.sh(COMMIT_ALL);
    let tool = scratch.tool(&options.binary, "ours");
    settle();
    tool.around(OPAQUE, || {});
    let command_in = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let times: Vec<_> = std::fs::read_to_string(corpus)
        .unwrap()
        .lines()
        .map(|line| tool.around(&command_in(line), || {}))
        .collect();
    heading(&[
        "Commands",
        "Median",
        "90th percentile",
        "99th percentile",
        "Slowest",
    ]);
    row(&[
        vec![times.len().to_string()],
        [50, 90, 99, 100]
            .map(|percent| show(percentile(times.clone(), percent)))
            .to_vec(),
    ]
    .concat());
}

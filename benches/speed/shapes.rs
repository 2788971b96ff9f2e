//! Trees of other shapes than the usual one.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::rig::{
    COMMIT_ALL, OPAQUE, Scratch, each_in_turn, heading, in_turn, median, row, settle, show, size,
    time,
};
use crate::rivals::{new_shadow, shadow_git};
use crate::tree::Shape;
use crate::{Options, floor};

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
    let tree = scratch.project.join("tree");
    let builds = scratch.builds(options);
    let ours = &builds[0];
    build(&tree);
    // Shadow git would pass over a repository inside the project, so the project itself becomes one like it.
    if tree.join(".git").exists() {
        scratch.sh(&format!("rm -rf tree/.git; {COMMIT_ALL}"));
    }
    let first = in_turn(&builds, 3, |tool| {
        tool.reset();
        let (start, mut first) = (Instant::now(), Duration::ZERO);
        tool.around(OPAQUE, || first = start.elapsed());
        tool.wait_for_warm_up();
        first
    });
    let memory = ours.peak_bytes.get();
    let remark = if ours.has_gaps() { " (cut short)" } else { "" };
    settle();
    let warm = in_turn(&builds, 9, |tool| tool.around(OPAQUE, || {}));
    let walks = 2 * median(9, || time(&mut floor::walk(&scratch.project), ""));
    new_shadow(&scratch);
    shadow_git(&scratch);
    settle();
    let shadow = 2 * median(9, || shadow_git(&scratch));
    let edited = in_turn(&builds, 9, |tool| {
        tool.around(OPAQUE, || scratch.sh("echo more >> tree/edited.txt"))
    });
    let [removal, undo] = each_in_turn(&builds, 3, |tool| {
        // The last undo has made every file anew.
        tool.around(OPAQUE, || {});
        tool.wait_for_warm_up();
        settle();
        let removal = tool.around("rm -rf tree", || {
            scratch.sh("rm -rf tree");
            settle();
        });
        settle();
        let undo = tool.run("undo");
        settle();
        [removal, undo]
    });
    row(&[
        name.to_owned(),
        first + remark,
        size(memory),
        warm,
        show(walks),
        show(shadow),
        edited,
        removal,
        undo,
    ]);
}

pub fn run(options: &Options) {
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

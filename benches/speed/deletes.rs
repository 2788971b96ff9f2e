//! Deletes that are too large to copy: the hooks around them, their undo and their redo.

use std::time::Duration;

use crate::Options;
use crate::rig::{Scratch, Tool, heading, row, settle, show, size};

/// How many files there are, and how many bytes each has.
const TREES: [(usize, usize); 4] = [
    (2_400, 3 << 20),
    (100_000, 400),
    (100_000, 100_000),
    (1_000_000, 400),
];
const FILES_A_FOLDER: usize = 500;
/// Without the timeout that `init` sets, a hook gives up on a million files.
const AS_INSTALLED: [&str; 2] = ["--timeout", "330"];

pub fn run(options: &Options) {
    heading(&["Deleted", "Hooks", "Undo", "Redo"]);
    for (files, bytes) in TREES {
        let scratch = Scratch::new(options);
        let tree = scratch.project.join("data");
        let content: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..))
            .take(bytes)
            .collect();
        for nth in 0..files {
            let folder = tree.join((nth / FILES_A_FOLDER).to_string());
            if nth % FILES_A_FOLDER == 0 {
                std::fs::create_dir_all(&folder).unwrap();
            }
            std::fs::write(folder.join(nth.to_string()), &content).unwrap();
        }
        let tool = scratch.tool(&options.binary, "store");
        let hooks = with_memory(&tool, || {
            tool.around_with(&AS_INSTALLED, "rm -rf data", || scratch.sh("rm -rf data"))
        });
        assert!(!tool.has_gaps());
        let undo = with_memory(&tool, || tool.run("undo"));
        let folders = tree
            .read_dir()
            .unwrap()
            .map(|folder| folder.unwrap().path());
        assert_eq!(
            folders
                .map(|folder| folder.read_dir().unwrap().count())
                .sum::<usize>(),
            files
        );
        let redo = with_memory(&tool, || tool.run("redo"));
        row(&[
            format!("{files} files, {}", size((files * bytes) as u64)),
            hooks,
            undo,
            redo,
        ]);
    }
}

fn with_memory(tool: &Tool, work: impl FnOnce() -> Duration) -> String {
    settle();
    tool.peak_bytes.set(0);
    let took = work();
    format!("{}, {}", show(took), size(tool.peak_bytes.get()))
}

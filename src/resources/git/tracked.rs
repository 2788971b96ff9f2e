//! The paths that git may write in a work tree that is too wide to save whole.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Git;
use crate::model::raw_path;
use crate::risk::WorkTree;
use crate::settings::Settings;

const TIME: Duration = Duration::from_secs(3);
const IN_HISTORY: [&str; 9] = [
    "log",
    "--all",
    "--reflog",
    "--max-count=5000",
    "-m",
    "--no-renames",
    "--name-only",
    "--format=",
    "-z",
];

/// What the index holds, and what any commit does that a checkout, a merge or a stash may bring.
pub(crate) fn tracked_paths(tree: &WorkTree, settings: &Settings) -> Result<Vec<PathBuf>> {
    let git = Git::new(settings, &tree.git_folder, TIME);
    let in_index = git.run_in(&tree.root, &["ls-files", "-z"], b"")?;
    // A history that is too long to list must not cost the files that are tracked now.
    let in_history = git.run_in(&tree.root, &IN_HISTORY, b"").unwrap_or_default();
    let lists = [&in_index, &in_history];
    let names: BTreeSet<&[u8]> = lists
        .iter()
        .flat_map(|list| list.split(|byte| *byte == 0))
        .collect();
    let names = names.into_iter().filter(|name| !name.is_empty());
    Ok(names
        .map(|name| tree.root.join(raw_path::from_bytes(name)))
        .collect())
}

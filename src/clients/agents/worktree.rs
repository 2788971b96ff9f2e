//! The tools with which a client removes a git worktree, together with its files and its branch.

use std::path::{Path, PathBuf};

use crate::clients::Work;
use crate::clients::calls::{Reading, ToolUse};

/// `inside` is any folder of the worktree. The call belongs to the main checkout, since that is
/// where the person will be afterwards.
pub(super) fn read_removal(tool: &ToolUse, inside: &Path) -> Option<Reading> {
    if tool.input["action"] != "remove" {
        return None;
    }
    // Read as a program that nothing is known about, which covers the project and its branches.
    let work = Work::shell(tool.name);
    let Some((worktree, checkout)) = inside.ancestors().find_map(linked_worktree) else {
        return Some(Reading::new(work, tool.cwd));
    };
    let removal = shlex::try_join(["git", "worktree", "remove", "--force", worktree.to_str()?]);
    Some(Reading::new(work, &checkout).and(removal.ok().map(Work::shell)))
}

/// The folder and its main checkout, if it is the top of a linked worktree.
fn linked_worktree(folder: &Path) -> Option<(&Path, PathBuf)> {
    let link = crate::clients::install::read_file(&folder.join(".git")).ok()??;
    let private = folder.join(link.strip_prefix("gitdir:")?.trim());
    let shared = private
        .parent()
        .filter(|list| list.ends_with("worktrees"))?;
    let shared = shared.parent()?;
    // A bare repository has no checkout around it.
    let checkout = shared.parent().filter(|_| shared.ends_with(".git"));
    Some((folder, checkout.unwrap_or(shared).to_owned()))
}

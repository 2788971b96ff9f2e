//! The files named by a patch in the format of the `apply_patch` tool.

use std::collections::BTreeSet;
use std::path::Path;

use super::Work;
use super::calls::resolve;
use super::partial_json::CUT;

/// The files that a patch adds, changes, deletes or moves to.
pub(super) fn work(patch: &str, cwd: &Path) -> Option<Work> {
    const HEADERS: [&str; 4] = [
        "*** Add File:",
        "*** Update File:",
        "*** Delete File:",
        "*** Move to:",
    ];
    const MAX_PATH_BYTES: usize = 1 << 20;

    let mut paths = BTreeSet::new();
    let mut bytes = 0;
    for line in patch.lines() {
        if let Some(path) = HEADERS
            .iter()
            .find_map(|header| line.trim_start().strip_prefix(header))
        {
            let path = resolve(cwd, path.trim());
            bytes += path.as_os_str().len();
            if bytes > MAX_PATH_BYTES {
                return None;
            }
            paths.insert(path);
        }
    }
    (!paths.is_empty() && !patch.ends_with(CUT)).then(|| Work::Files {
        paths: paths.into_iter().collect(),
    })
}

/// A command that is `apply_patch` with a literal here-document, and nothing else.
pub(super) fn work_through_shell(command: &str, cwd: &Path) -> Option<Work> {
    let (opening, rest) = command
        .trim()
        .strip_prefix("apply_patch")?
        .split_once('\n')?;
    let (patch, closing) = rest.rsplit_once('\n')?;
    let word = opening.trim().strip_prefix("<<")?.trim_start();
    let tag = word.trim_matches(['\'', '"']);
    let is_literal = tag != word || !patch.contains(['$', '`', '\\']);
    let is_whole = tag == closing
        && tag
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_')
        && !patch.lines().any(|line| line == tag);
    work(patch, cwd).filter(|_| is_literal && is_whole)
}

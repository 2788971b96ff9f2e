//! Merging a repository's `config`, where deleting a branch and any later `git config` would collide line by line.

use std::path::Path;

use bstr::ByteSlice;

pub(crate) fn is_config(path: &Path) -> bool {
    path.ends_with(".git/config")
}

fn sections(config: &[u8]) -> Vec<Vec<u8>> {
    let lines: Vec<&[u8]> = config.lines_with_terminator().collect();
    lines
        .chunk_by(|_, next| !next.starts_with(b"["))
        .map(<[&[u8]]>::concat)
        .collect()
}

/// A three-way merge of lines, or failing that of whole sections.
pub(crate) fn merge_config(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    crate::text::diff::merge_text(base, ours, theirs).or_else(|| {
        let [base, mut merged, theirs] = [base, ours, theirs].map(sections);
        for dropped in base.iter().filter(|section| !theirs.contains(section)) {
            merged.remove(merged.iter().position(|section| section == dropped)?);
        }
        for added in theirs.into_iter().filter(|section| !base.contains(section)) {
            match merged
                .iter()
                .find(|section| section.lines().next() == added.lines().next())
            {
                Some(namesake) if *namesake == added => {}
                None if merged.last().is_none_or(|last| last.ends_with(b"\n")) => {
                    merged.push(added)
                }
                _ => return None,
            }
        }
        Some(merged.concat())
    })
}

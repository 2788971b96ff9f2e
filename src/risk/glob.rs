//! What a pattern matches on the disk as a line will find it.

use super::foreseen::{ForeseenDisk, Kind};
use super::marked::{self, Case, SOME, STAR};
use super::{on_disk, paths};

/// A glob or a search with more matches than this stands for its whole folder.
pub(super) const MAX_MATCHES: usize = 20_000;

impl ForeseenDisk {
    /// What a pattern matches under any of the shells' options: with dot files, in either case, and
    /// with `**` entering folders. Where a folder cannot be listed, the match has an unknown part.
    pub(super) fn glob(&mut self, cwd: &str, pattern: &str) -> Vec<String> {
        self.timed(|disk, is_late| {
            let mut found = vec![String::new()];
            let mut parts = pattern.split_inclusive('/').peekable();
            while let Some(part) = parts.next() {
                let mut next = Vec::new();
                for prefix in &found {
                    if !part.contains(marked::is_wildcard) || !marked::is_known(prefix) {
                        next.push(format!(
                            "{prefix}{}",
                            part.replace(marked::is_wildcard, &SOME.to_string())
                        ));
                        continue;
                    }
                    let before = next.len();
                    if disk
                        .matches(cwd, prefix, part, is_late, &mut next)
                        .is_none()
                    {
                        next.truncate(before);
                        next.push(format!(
                            "{prefix}{SOME}{}",
                            &part[part.trim_end_matches('/').len()..]
                        ));
                    }
                }
                if parts.peek().is_none() && !part.contains(marked::is_wildcard) {
                    next.retain(|path| {
                        !marked::is_known(path) || disk.may_exist(&paths::join(cwd, path))
                    });
                }
                found = next;
            }
            found
        })
    }

    fn matches(
        &self,
        cwd: &str,
        prefix: &str,
        part: &str,
        is_late: &dyn Fn() -> bool,
        found: &mut Vec<String>,
    ) -> Option<()> {
        let pattern = part.trim_end_matches('/');
        let slash = &part[pattern.len()..];
        // zsh's `***` enters links too.
        let follows_links = pattern.chars().eq([STAR; 3]);
        let recurses = follows_links || pattern.chars().eq([STAR; 2]);
        if recurses && !slash.is_empty() {
            found.push(prefix.to_owned());
        }
        let mut waiting = vec![prefix.to_owned()];
        while let Some(folder) = waiting.pop() {
            let mut entries = self.list(&paths::join(cwd, &folder), is_late)?;
            entries.retain(|entry| {
                !marked::is_known(&entry.name)
                    || marked::fits(pattern, &entry.name, Case::Either)
                    || marked::fits(pattern, &entry.name, Case::Exact)
            });
            // The last match may be a destination, so those that need an option go first.
            entries.sort_by_cached_key(|entry| {
                !entry.name.starts_with('.') && marked::fits(pattern, &entry.name, Case::Exact)
            });
            for entry in entries {
                let path = format!("{folder}{}", entry.name);
                if recurses && entry.kind == Kind::Folder
                    || follows_links && entry.kind == Kind::Link
                {
                    waiting.push(format!("{path}/"));
                }
                let is_file = entry.kind == Kind::File
                    || entry.kind == Kind::Link && !on_disk::is_folder(&paths::join(cwd, &path));
                if slash.is_empty() || !is_file {
                    found.push(path + slash);
                }
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        Some(())
    }
}

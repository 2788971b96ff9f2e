//! Asking what a repository holds, to tell whether it could return a file.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::Git;
use crate::disk;
use crate::model::{Body, Node, raw_path};

/// Beyond either limit, a file of the right name and size is taken to be the same, so that the hook stays quick.
const MOST_FILES_COMPARED: usize = 256;
pub(super) const MOST_BYTES_COMPARED: u64 = 8 << 20;
/// More names than this are asked about through the folder that holds them all.
const MOST_PATHSPECS: usize = 64;
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// Somewhere in a repository that files are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Keeper {
    Index,
    Commit(BString),
}

/// A file, by its name in the work tree.
pub(super) type Named<'a> = (&'a Path, &'a Node);

impl Git<'_> {
    /// Those of `names` that are in the index, and perhaps others.
    pub(super) fn tracked(&self, names: &[&Path]) -> Result<HashSet<Vec<u8>>> {
        let listed = self.list(&["ls-files", "-z"].map(OsStr::new), names)?;
        Ok(listed.split_str("\0").map(Vec::from).collect())
    }

    /// For each file, whether one of `keepers` has the same content under its name.
    pub(super) fn keeps(&self, keepers: &[Keeper], files: &[Named]) -> Result<Vec<bool>> {
        let bytes: u64 = files.iter().map(|(_, node)| node.size()).sum();
        if files.is_empty() {
            Ok(Vec::new())
        } else if files.len() <= MOST_FILES_COMPARED && bytes <= MOST_BYTES_COMPARED {
            self.keeps_by_content(keepers, files)
        } else {
            Ok(self.keeps_by_size(keepers, files))
        }
    }

    fn keeps_by_content(&self, keepers: &[Keeper], files: &[Named]) -> Result<Vec<bool>> {
        let mut questions = Vec::new();
        for (name, _) in files {
            for keeper in keepers {
                let place: &[u8] = match keeper {
                    Keeper::Index => b":0",
                    Keeper::Commit(commit) => commit,
                };
                // A line end would split the question. The name without it finds nothing.
                let name = raw_path::bytes(name).replace("\n", "?");
                questions.extend([place, b":", &name, b"\n"].concat());
            }
        }
        let answers = self.run(&["cat-file", "--batch"], &questions)?;
        let mut rest = answers.as_slice();
        let mut is_kept = Vec::new();
        for (_, node) in files {
            let blobs: Vec<_> = keepers
                .iter()
                .filter_map(|_| next_object(&mut rest))
                .collect();
            is_kept.push(blobs.into_iter().any(|blob| checks_out_as(blob, node)));
        }
        Ok(is_kept)
    }

    fn keeps_by_size(&self, keepers: &[Keeper], files: &[Named]) -> Vec<bool> {
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let mut listings = Vec::new();
        for keeper in keepers {
            let Keeper::Commit(commit) = keeper else {
                continue;
            };
            let words = [&b"ls-tree"[..], b"-rlz", b"--full-tree", commit].map(OsStr::from_bytes);
            // A commit that is not there, as before the first, keeps nothing.
            listings.push(self.list(&words, &names).unwrap_or_default());
        }
        let lines = listings.iter().flat_map(|listed| listed.split_str("\0"));
        let kept: HashSet<_> = lines.filter_map(name_and_size).collect();
        let is_kept = |(name, node): &Named| kept.contains(&(raw_path::bytes(name), node.size()));
        files.iter().map(is_kept).collect()
    }

    fn list(&self, words: &[&OsStr], names: &[&Path]) -> Result<Vec<u8>> {
        let mut arguments: Vec<OsString> = vec!["--literal-pathspecs".into()];
        arguments.extend(words.iter().map(Into::into));
        arguments.push("--".into());
        if names.len() <= MOST_PATHSPECS {
            arguments.extend(names.iter().map(Into::into));
        } else {
            let holds_all =
                |above: &&Path| names.iter().all(|name| raw_path::is_within(name, above));
            let mut folders = names[0]
                .ancestors()
                .filter(|above| !above.as_os_str().is_empty());
            arguments.extend(folders.find(holds_all).map(Into::into));
        }
        self.run(&arguments, b"")
    }

    /// The branches with the newest commits.
    pub(super) fn recent_branches(&self) -> Vec<BString> {
        let words = [
            "for-each-ref",
            "--count=8",
            "--sort=-committerdate",
            "--format=%(objectname)",
            "refs/heads",
        ];
        let listed = self.run(&words, b"").unwrap_or_default();
        listed.lines().map(BString::from).collect()
    }

    /// Whether the files that a stash entry changed are now as it has them.
    pub(super) fn is_applied(&self, stash: &[u8], work_tree: &Path) -> bool {
        let parent = [stash, b"^"].concat();
        let words = [
            &b"diff-tree"[..],
            b"-r",
            b"-z",
            b"--name-only",
            b"--diff-filter=d",
            &parent,
            stash,
        ];
        let listed = self
            .run(&words.map(OsStr::from_bytes), b"")
            .unwrap_or_default();
        let names: Vec<_> = listed
            .split_str("\0")
            .filter(|name| !name.is_empty())
            .map(raw_path::from_bytes)
            .collect();
        let nodes: Option<Vec<_>> = names
            .iter()
            .map(|name| file_now(&work_tree.join(name)))
            .collect();
        let Some(nodes) = nodes.filter(|nodes| !nodes.is_empty()) else {
            return false;
        };
        let files: Vec<_> = names.into_iter().zip(&nodes).collect();
        let answers = self.keeps(&[Keeper::Commit(stash.into())], &files);
        answers.is_ok_and(|answers| answers.into_iter().all(|is_kept| is_kept))
    }
}

fn file_now(path: &Path) -> Option<Node> {
    let (folder, name) = disk::open_parent(path).ok()?;
    let (file, mut node) = disk::open_file(folder, name).ok()?;
    if node.size() <= MOST_BYTES_COMPARED {
        node.body = Body::File(disk::hash_file(&file, node.size()).ok()?);
    }
    Some(node)
}

/// Takes one answer of `cat-file --batch` from the front, and gives its object unless that is missing.
fn next_object<'a>(answers: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (header, rest) = answers.split_once_str("\n")?;
    *answers = rest;
    let size: usize = header.rsplit_str(" ").next()?.to_str().ok()?.parse().ok()?;
    *answers = rest.get(size + 1..)?;
    Some(&rest[..size])
}

/// One line of `ls-tree -l`.
fn name_and_size(line: &[u8]) -> Option<(&[u8], u64)> {
    let (facts, name) = line.split_once_str("\t")?;
    let size = facts.rsplit_str(" ").next()?.to_str().ok()?.parse().ok()?;
    Some((name, size))
}

/// Allows for what git does to a blob on its way out: line ends, and Git LFS.
fn checks_out_as(blob: &[u8], node: &Node) -> bool {
    let is_same = |bytes: &[u8]| {
        bytes.len() as u64 == node.size()
            && node
                .content()
                .is_none_or(|hash| hash == disk::hash_bytes(bytes))
    };
    let points_to_it =
        blob.starts_with(LFS_POINTER) && blob.contains_str(format!("\nsize {}\n", node.size()));
    points_to_it || is_same(blob) || is_same(&blob.replace("\n", "\r\n"))
}

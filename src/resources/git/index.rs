//! Reading and writing the index. The value of a name has one line for each stage: mode, object id, stage, flags.

use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::Git;
use crate::model::{Step, Subject, raw_path};
use crate::store::content::Listing;

const SUBMODULE_MODE: &[u8] = b"160000";

/// A flag of an index entry, spelt as the option of `update-index` that sets it.
struct Flag {
    option: &'static str,
    /// The tags by which `ls-files -v` tells it.
    tags: &'static [u8],
}

const FLAGS: [Flag; 2] = [
    Flag {
        option: "--skip-worktree",
        tags: b"Ss",
    },
    Flag {
        option: "--assume-unchanged",
        tags: b"hs",
    },
];

/// One line of a value.
pub(super) struct IndexEntry<'a> {
    mode: &'a [u8],
    id: &'a [u8],
    stage: &'a [u8],
    flags: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    pub(super) fn all_in(value: &'a [u8]) -> impl Iterator<Item = Self> {
        value.lines().filter_map(|line| {
            let mut fields = line.splitn_str(4, " ");
            Some(Self {
                mode: fields.next()?,
                id: fields.next()?,
                stage: fields.next()?,
                flags: fields.next().unwrap_or_default(),
            })
        })
    }

    /// The object that this repository must have for it.
    pub(super) fn object(&self) -> Option<&'a [u8]> {
        (self.mode != SUBMODULE_MODE).then_some(self.id)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.contains_str(flag)
    }
}

impl Git<'_> {
    pub(super) fn index(&self) -> Result<Listing<BString>> {
        let mut listing: Listing<BString> = Vec::new();
        let output = self.run(&["ls-files", "--stage", "-v", "-z"], b"")?;
        for line in output.split_str("\0") {
            let Some((entry, name)) = line.split_once_str("\t") else {
                continue;
            };
            let (tag, entry) = entry.split_once_str(" ").unwrap_or_default();
            let mut entry = BString::from(entry);
            for flag in FLAGS.iter().filter(|flag| flag.tags.contains_str(tag)) {
                entry.extend(format!(" {}", flag.option).bytes());
            }
            match listing.last_mut() {
                Some((last, stages)) if last == name => stages.extend([b"\n", &entry[..]].concat()),
                _ => listing.push((name.into(), entry)),
            }
        }
        Ok(listing)
    }

    pub(super) fn set_index(&self, steps: &[&Step]) -> Result<()> {
        let Some(first) = steps.first() else {
            return Ok(());
        };
        let work_tree = work_tree_of(&first.subject).unwrap_or(self.git_dir);
        let entries: Vec<u8> = steps.iter().flat_map(|step| index_info(step)).collect();
        self.run_in(work_tree, &["update-index", "-z", "--index-info"], &entries)?;
        for Flag { option, .. } in FLAGS {
            let names = names_with(steps, option);
            if !names.is_empty() {
                self.run_in(
                    work_tree,
                    &["update-index", option, "-z", "--stdin"],
                    &names,
                )?;
            }
        }
        Ok(())
    }
}

fn name_of(step: &Step) -> &[u8] {
    match &step.subject {
        Subject::Staged { name, .. } => name,
        _ => b"",
    }
}

fn wanted_entries(step: &Step) -> impl Iterator<Item = IndexEntry<'_>> {
    IndexEntry::all_in(step.target.value().unwrap_or_default())
}

/// `None` if it is gone.
fn work_tree_of(subject: &Subject) -> Option<&Path> {
    let Subject::Staged { name, path, .. } = subject else {
        return None;
    };
    let depth = raw_path::from_bytes(name).iter().count();
    path.ancestors().nth(depth).filter(|top| top.is_dir())
}

/// The records for `update-index --index-info` that lead from what a step found to its target.
fn index_info(step: &Step) -> Vec<u8> {
    let name = name_of(step);
    let mut records = Vec::new();
    if let Some(found) = IndexEntry::all_in(step.now.value().unwrap_or_default()).next() {
        // Mode 0 takes out every stage that is there.
        records.extend([b"0 ", found.id, b"\t", name, b"\0"].concat());
    }
    for entry in wanted_entries(step) {
        let fields = [entry.mode, entry.id, entry.stage].join(&b' ');
        records.extend([&fields[..], b"\t", name, b"\0"].concat());
    }
    records
}

/// The names whose target has this flag, each ended by a zero byte.
fn names_with(steps: &[&Step], flag: &str) -> Vec<u8> {
    steps
        .iter()
        .filter(|step| wanted_entries(step).any(|entry| entry.has(flag)))
        .flat_map(|step| [name_of(step), b"\0"].concat())
        .collect()
}

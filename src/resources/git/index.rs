//! Reading and writing the index. The value of a name has one line for each stage: mode, object id, stage, flags.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use bstr::{BString, ByteSlice};

use super::Git;
use crate::disk;
use crate::model::{Chain, State, Step, Subject, raw_path};
use crate::store::content::Listing;

/// The flag of an entry that `git add -N` made. No option of `update-index` sets it.
const INTENT_TO_ADD: &str = "--intent-to-add";

/// The ids of the empty file and of the empty tree, in SHA-1 and in SHA-256.
const EMPTY: [(&str, &str); 2] = [
    (
        "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
        "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    ),
    (
        "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
    ),
];

const LINK_MODE: &[u8] = b"120000";
const EXECUTABLE_MODE: &[u8] = b"100755";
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
        (self.mode != SUBMODULE_MODE && !self.has(INTENT_TO_ADD)).then_some(self.id)
    }

    /// If this stages the empty file, as an intent to add does too, the id of the empty tree.
    fn empty_tree(&self) -> Option<&'static str> {
        let ids = EMPTY.iter().find(|(file, _)| file.as_bytes() == self.id);
        ids.filter(|_| self.stage == b"0").map(|(_, tree)| *tree)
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
        self.flag_intents_to_add(&mut listing)?;
        Ok(listing)
    }

    /// `ls-files` shows an intent as an empty file. A comparison can be told to leave it out.
    fn flag_intents_to_add(&self, listing: &mut Listing<BString>) -> Result<()> {
        let empty_tree = |value: &[u8]| IndexEntry::all_in(value).next()?.empty_tree();
        if !may_have_flags(self.git_dir) {
            return Ok(());
        }
        let Some(tree) = listing.iter().find_map(|(_, value)| empty_tree(value)) else {
            return Ok(());
        };
        let arguments = [
            "diff-index",
            "--cached",
            "--ita-invisible-in-index",
            "--name-only",
            "-z",
            tree,
            "--",
        ];
        let output = self.run(&arguments, b"")?;
        let really_staged: HashSet<&[u8]> = output.split_str("\0").collect();
        for (name, value) in listing {
            if empty_tree(value).is_some() && !really_staged.contains(name.as_slice()) {
                value.extend(format!(" {INTENT_TO_ADD}").bytes());
            }
        }
        Ok(())
    }

    /// `git add -N` wants a file to look at, which may be gone. So it is shown stand-ins in a scratch work tree.
    fn add_intents(&self, steps: &[&Step]) -> Result<()> {
        let mut intents = Vec::new();
        for step in steps {
            let entries = wanted_entries(step).filter(|entry| entry.has(INTENT_TO_ADD));
            intents.extend(entries.map(|entry| (raw_path::from_bytes(name_of(step)), entry.mode)));
        }
        if intents.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir()?;
        for (name, mode) in intents {
            let is_plain = |part| matches!(part, Component::Normal(_));
            ensure!(name.components().all(is_plain), "the name is not valid");
            make_stand_in(&scratch.path().join(name), mode)?;
        }
        let arguments = [
            "-c",
            "core.fileMode=true",
            "-c",
            "core.symlinks=true",
            "-c",
            "core.sparseCheckout=false",
            "add",
            "--intent-to-add",
            "--force",
            "--ignore-removal",
            ".",
        ];
        self.run_in(scratch.path(), &arguments, b"").map(drop)
    }

    pub(super) fn set_index(&self, steps: &[&Step]) -> Result<()> {
        let Some(first) = steps.first() else {
            return Ok(());
        };
        let work_tree = work_tree_of(&first.subject).unwrap_or(self.git_dir);
        let entries: Vec<u8> = steps.iter().flat_map(|step| index_info(step)).collect();
        self.run_in(work_tree, &["update-index", "-z", "--index-info"], &entries)?;
        self.add_intents(steps)?;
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

/// Saves a run of git on most indexes: version 2 has no room for the flag, unless entries are kept in a second file.
fn may_have_flags(git_dir: &Path) -> bool {
    let mut header = [0; 8];
    let read = File::open(git_dir.join("index")).and_then(|mut it| it.read_exact(&mut header));
    let mut files = disk::entries_in(git_dir);
    let is_shared = |name: &[u8]| name.starts_with(b"sharedindex.");
    read.is_ok() && header != *b"DIRC\0\0\0\x02"
        || files.any(|file| is_shared(file.file_name().as_encoded_bytes()))
}

fn make_stand_in(path: &Path, mode: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(raw_path::parent(path))?;
    if mode == LINK_MODE {
        return symlink("nowhere", path);
    }
    let bits = if mode == EXECUTABLE_MODE {
        0o700
    } else {
        0o600
    };
    File::create_new(path)?.set_permissions(Permissions::from_mode(bits))
}

/// Whether `now` is what a chain's newest change left, but for the flag of an intent to add, which format 1 did not record.
pub(super) fn only_adds_intent(chain: &Chain, now: &State) -> bool {
    let (Some(left), Some(value)) = (chain[0].change.after.value(), now.value()) else {
        return false;
    };
    let without_flag = value.strip_suffix(INTENT_TO_ADD.as_bytes());
    without_flag.map(<[u8]>::trim_ascii) == Some(left)
        && chain.iter().all(|link| link.change.before != *now)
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
    for entry in wanted_entries(step).filter(|entry| !entry.has(INTENT_TO_ADD)) {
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

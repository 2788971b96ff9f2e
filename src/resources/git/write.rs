//! Setting refs, stash entries and index entries, each only if it still is what the plan found.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use bstr::{BString, ByteSlice};

use super::read::{INDEX_FLAGS, STASH_REF, stash_place};
use super::{Git, Repository, SYMBOLIC};
use crate::model::{State, Subject, raw_path};

const REFLOG_MESSAGE: &str = "doover: restore";

#[derive(Clone, Copy)]
pub(crate) struct Update<'a> {
    pub subject: &'a Subject,
    pub found: &'a State,
    pub wanted: &'a State,
}

impl<'a> Update<'a> {
    /// The objects that the wanted state names.
    pub(crate) fn objects(self) -> Vec<&'a [u8]> {
        let Some(value) = self.wanted.value() else {
            return Vec::new();
        };
        match self.subject {
            Subject::Stash { commit, .. } => vec![commit],
            Subject::Staged { .. } => {
                let is_submodule = |line: &&[u8]| line.starts_with(b"160000");
                value
                    .lines()
                    .filter(|line| !is_submodule(line))
                    .filter_map(|line| line.split_str(" ").nth(1))
                    .collect()
            }
            _ if value.starts_with(SYMBOLIC) => Vec::new(),
            _ => vec![value],
        }
    }

    /// The file whose presence says that a git command is changing this subject.
    pub(crate) fn lock_file(self) -> Option<PathBuf> {
        let name = match self.subject {
            Subject::Ref { name, .. } => raw_path::from_bytes(name),
            Subject::Stash { .. } => Path::new(STASH_REF),
            _ => Path::new("index"),
        };
        Some(raw_path::with_suffix(
            &self.subject.git_dir()?.join(name),
            ".lock",
        ))
    }
}

impl Git<'_> {
    /// One result for each update, in order. Removals go first, since `a` and `a/b` cannot both be refs.
    pub(crate) fn apply(&self, updates: &[Update]) -> Vec<Result<()>> {
        let subjects: Vec<_> = updates.iter().map(|update| update.subject).collect();
        let present = match self.states_of(&subjects) {
            Ok(present) => present,
            Err(error) => return updates.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
        };
        let is_as_found = |update: &Update, now: &State| match update.subject {
            Subject::Stash { .. } => now.is_absent() == update.found.is_absent(),
            _ => now == update.found,
        };
        let check = |(update, now)| {
            if is_as_found(update, now) {
                Ok(())
            } else {
                Err(anyhow!("it changed while the restore was under way"))
            }
        };
        let mut results: Vec<_> = updates.iter().zip(&present).map(check).collect();

        let mut order: Vec<usize> = (0..updates.len())
            .filter(|at| results[*at].is_ok())
            .collect();
        order.sort_by_key(|at| {
            updates[*at]
                .wanted
                .value()
                .map(|value| stash_place(value).0)
        });
        let (staged, others): (Vec<usize>, Vec<usize>) = order
            .iter()
            .partition(|at| matches!(updates[**at].subject, Subject::Staged { .. }));
        for at in others {
            results[at] = match updates[at].subject {
                Subject::Ref { name, .. } => self.set_ref(name, updates[at]),
                Subject::Stash { commit, .. } => self.set_stash_entry(commit, updates[at].wanted),
                _ => Ok(()),
            };
        }
        if let Err(error) = self.set_index(staged.iter().map(|at| updates[*at])) {
            staged
                .iter()
                .for_each(|at| results[*at] = Err(anyhow!("{error:#}")));
        }
        results
    }

    fn run_bytes(&self, arguments: &[&[u8]]) -> Result<()> {
        self.run(
            &arguments
                .iter()
                .map(|argument| OsStr::from_bytes(argument))
                .collect::<Vec<_>>(),
            b"",
        )
        .map(drop)
    }

    fn set_ref(&self, name: &[u8], update: Update) -> Result<()> {
        let message = REFLOG_MESSAGE.as_bytes();
        // Given the old value, git makes the check and the write one step.
        let expected = update.found.value().map_or(Some(&b""[..]), |old| {
            (!old.starts_with(SYMBOLIC)).then_some(old)
        });
        let mut arguments: Vec<&[u8]> = match update
            .wanted
            .value()
            .map(|value| (value, value.strip_prefix(SYMBOLIC)))
        {
            Some((_, Some(target))) => {
                return self.run_bytes(&[b"symbolic-ref", b"-m", message, name, target]);
            }
            Some((id, None)) => vec![b"update-ref", b"--no-deref", b"-m", message, name, id],
            None => vec![b"update-ref", b"--no-deref", b"-d", name],
        };
        arguments.extend(expected);
        self.run_bytes(&arguments)
    }

    /// Git can only push onto the stash. So to insert an entry, those above it are pushed again before they are dropped.
    fn set_stash_entry(&self, commit: &BString, wanted: &State) -> Result<()> {
        let has_stash = self
            .run(&["show-ref", "--verify", "--quiet", STASH_REF], b"")
            .is_ok();
        let entries = if has_stash { self.stash()? } else { Vec::new() };
        let drop_entry = |depth: usize| {
            self.run(
                &[
                    "reflog",
                    "delete",
                    "--updateref",
                    "--rewrite",
                    &format!("{STASH_REF}@{{{depth}}}"),
                ],
                b"",
            )
            .map(drop)
        };
        let Some((place, message)) = wanted.value().map(stash_place) else {
            return match entries.iter().rev().position(|(other, _)| other == commit) {
                Some(_) if entries.len() == 1 => {
                    self.run(&["update-ref", "-d", STASH_REF], b"").map(drop)
                }
                Some(depth) => drop_entry(depth),
                None => Ok(()),
            };
        };
        if has_stash && entries.is_empty() {
            // Git logs nothing for a ref that is set to the value it has.
            self.run(&["update-ref", "-d", STASH_REF], b"")?;
        }
        let above = &entries[place.min(entries.len())..];
        for (commit, message) in [(commit, message)].into_iter().chain(
            above
                .iter()
                .map(|(commit, message)| (commit, message.as_slice())),
        ) {
            let message = if message.is_empty() {
                REFLOG_MESSAGE.as_bytes()
            } else {
                message
            };
            self.run_bytes(&[
                b"update-ref",
                b"--create-reflog",
                b"-m",
                message,
                STASH_REF.as_bytes(),
                commit,
            ])?;
        }
        above.iter().try_for_each(|_| drop_entry(above.len() + 1))
    }

    fn set_index<'u>(&self, updates: impl Iterator<Item = Update<'u>>) -> Result<()> {
        let (mut input, mut work_tree, mut flagged) = (Vec::new(), None, [Vec::new(), Vec::new()]);
        for update in updates {
            let Subject::Staged { name, path, .. } = update.subject else {
                continue;
            };
            work_tree = work_tree.or(path
                .ancestors()
                .nth(raw_path::from_bytes(name).iter().count()));
            // Mode 0 takes out every stage that is there.
            let removal = update
                .found
                .value()
                .and_then(|found| found.split_str(" ").nth(1))
                .map(|id| [b"0 ", id].concat());
            for entry in removal
                .as_deref()
                .into_iter()
                .chain(update.wanted.value().unwrap_or_default().lines())
            {
                input.extend(
                    [
                        entry.split_str(" --").next().unwrap_or(entry),
                        b"\t",
                        name,
                        b"\0",
                    ]
                    .concat(),
                );
                for (names, _) in flagged
                    .iter_mut()
                    .zip(INDEX_FLAGS)
                    .filter(|(_, (_, flag))| entry.contains_str(flag))
                {
                    names.extend([name, &b"\0"[..]].concat());
                }
            }
        }
        let Some(work_tree) = work_tree else {
            return Ok(());
        };
        let work_tree = if work_tree.is_dir() {
            work_tree
        } else {
            self.git_dir
        };
        self.run_in(work_tree, &["update-index", "-z", "--index-info"], &input)?;
        let mut flags = INDEX_FLAGS
            .iter()
            .zip(flagged)
            .filter(|(_, names)| !names.is_empty());
        flags.try_for_each(|((_, flag), names)| {
            self.run_in(work_tree, &["update-index", flag, "-z", "--stdin"], &names)
                .map(drop)
        })
    }

    /// The folder that holds this repository's objects.
    pub(crate) fn common_dir(&self) -> Option<PathBuf> {
        Repository::with_git_dir(self.git_dir, self.git_dir.to_owned())
            .map(|repository| repository.common_dir)
    }
}

//! Setting refs and stash entries, each only if it still is what the plan found.

use std::collections::BTreeSet;
use std::fs::TryLockError;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use super::refs::{STASH_REF, StashEntry, file_of, is_same};
use super::{Git, SYMBOLIC};
use crate::disk;
use crate::model::{State, Step, Subject, raw_path};
use crate::resources::Written;
use crate::text::visible_path;

const REFLOG_MESSAGE: &[u8] = b"doover: restore";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// The file whose presence says that a git command is changing this subject.
fn lock_file(subject: &Subject) -> Option<PathBuf> {
    Some(raw_path::with_suffix(&file_of(subject)?, ".lock"))
}

pub(super) fn wait_for_locks(steps: &[&Step]) -> Result<()> {
    let subjects = steps.iter().map(|step| &step.subject);
    let locks: BTreeSet<PathBuf> = subjects.filter_map(lock_file).collect();
    let held = || locks.iter().find(|lock| lock.exists());
    let _ = disk::wait_for_lock(LOCK_PATIENCE, || match held() {
        Some(_) => Err(TryLockError::WouldBlock),
        None => Ok(()),
    });
    if let Some(lock) = held() {
        bail!(
            "git is at work in this repository, so nothing was changed. Try again, or remove {} if no git is running",
            visible_path(lock)
        );
    }
    Ok(())
}

/// Removals go first, since `a` and `a/b` cannot both be refs. Stash entries go from the oldest up.
fn write_order(step: &Step) -> Option<usize> {
    let value = step.target.value()?;
    Some(StashEntry::parse(value).place)
}

impl Git<'_> {
    /// One result for each step, in order.
    pub(super) fn write(&self, steps: &[&Step]) -> Vec<Written> {
        let is_removal = |step: &&Step| step.target.is_absent();
        if self.common_dir().is_none() && steps.iter().all(is_removal) {
            // They went with their repository.
            return vec![Written::AsPlanned; steps.len()];
        }
        let subjects: Vec<_> = steps.iter().map(|step| &step.subject).collect();
        let present = match self.states_of(&subjects) {
            Ok(present) => present,
            Err(error) => return vec![Written::Failed(format!("{error:#}")); steps.len()],
        };
        let changed = Written::Failed("it changed while the restore was under way".to_owned());
        let mut results = vec![changed; steps.len()];
        let mut as_found: Vec<usize> = (0..steps.len())
            .filter(|at| is_same(subjects[*at], &present[*at], &steps[*at].now))
            .collect();
        as_found.sort_by_key(|at| write_order(steps[*at]));

        let mut staged = Vec::new();
        for at in as_found {
            let step = steps[at];
            match &step.subject {
                subject if is_same(subject, &step.now, &step.target) => {
                    results[at] = Written::AsPlanned;
                }
                Subject::Ref { name, .. } => results[at] = self.set_ref(name, step).into(),
                Subject::Stash { commit, .. } => {
                    results[at] = self.set_stash_entry(commit, &step.target).into();
                }
                _ => staged.push(at),
            }
        }
        let staged_steps: Vec<&Step> = staged.iter().map(|at| steps[*at]).collect();
        let written = Written::from(self.set_index(&staged_steps));
        for at in staged {
            results[at] = written.clone();
        }
        results
    }

    fn set_ref(&self, name: &[u8], step: &Step) -> Result<()> {
        let wanted = step.target.value();
        if let Some(target) = wanted.and_then(|value| value.strip_prefix(SYMBOLIC)) {
            return self.run_bytes(&[b"symbolic-ref", b"-m", REFLOG_MESSAGE, name, target]);
        }
        let mut arguments: Vec<&[u8]> = match wanted {
            Some(id) => vec![
                b"update-ref",
                b"--no-deref",
                b"-m",
                REFLOG_MESSAGE,
                name,
                id,
            ],
            None => vec![b"update-ref", b"--no-deref", b"-d", name],
        };
        // Given the old value, git makes the check and the write one step. An empty one means that there is none.
        let found = step.now.value().unwrap_or_default();
        if !found.starts_with(SYMBOLIC) {
            arguments.push(found);
        }
        self.run_bytes(&arguments)
    }

    fn set_stash_entry(&self, commit: &[u8], wanted: &State) -> Result<()> {
        match wanted.value() {
            Some(value) => self.insert_stash_entry(commit, &StashEntry::parse(value)),
            None => self.remove_stash_entry(commit),
        }
    }

    fn has_stash(&self) -> bool {
        let arguments = ["show-ref", "--verify", "--quiet", STASH_REF];
        self.run(&arguments, b"").is_ok()
    }

    fn remove_stash_entry(&self, commit: &[u8]) -> Result<()> {
        let entries = self.stash()?;
        match entries.iter().rev().position(|(other, _)| other == commit) {
            Some(_) if entries.len() == 1 => self.clear_stash(),
            Some(depth) => self.drop_from_stash(depth),
            None => Ok(()),
        }
    }

    /// Git can only push onto the stash. So the entries that belong above it are pushed again, and then dropped below.
    fn insert_stash_entry(&self, commit: &[u8], entry: &StashEntry) -> Result<()> {
        let mut entries = Vec::new();
        if self.has_stash() {
            entries = self.stash()?;
            if entries.is_empty() {
                // Its log has expired, and git logs nothing for a ref that is set to the value it has.
                self.clear_stash()?;
            }
        }
        let above = &entries[entry.place.min(entries.len())..];
        self.push_onto_stash(commit, entry.message)?;
        for (commit, message) in above {
            self.push_onto_stash(commit, message)?;
        }
        for _ in above {
            self.drop_from_stash(above.len() + 1)?;
        }
        Ok(())
    }

    fn push_onto_stash(&self, commit: &[u8], message: &[u8]) -> Result<()> {
        let message = if message.is_empty() {
            REFLOG_MESSAGE
        } else {
            message
        };
        let name = STASH_REF.as_bytes();
        self.run_bytes(&[
            b"update-ref",
            b"--create-reflog",
            b"-m",
            message,
            name,
            commit,
        ])
    }

    fn drop_from_stash(&self, depth: usize) -> Result<()> {
        let entry = format!("{STASH_REF}@{{{depth}}}");
        let arguments = ["reflog", "delete", "--updateref", "--rewrite", &entry];
        self.run(&arguments, b"").map(drop)
    }

    fn clear_stash(&self) -> Result<()> {
        self.run(&["update-ref", "-d", STASH_REF], b"").map(drop)
    }
}

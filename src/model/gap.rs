//! What was not covered, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    OutOfTime,
    /// Time ran out before the folder was even listed.
    Unlisted,
    TooManyFiles,
    TooManyBytes,
    NoRoom,
    OverShare,
    Unreadable,
    TooDeep,
    /// A socket or a device.
    Special,
    BuildFolder,
    Shallow,
    Churning,
    OwnStore,
    /// The saved copy is missing or fails its hash.
    Damaged,
    HookFailed,
    Rewritten,
    Passthrough,
    GitFailed,
    Pruned,
    ReadFailed,
    /// The state before the command is saved all the same.
    ReadFailedAfter,
    /// A placeholder for a file that only a cloud service has.
    InCloud,
    /// A build folder with no file in it.
    EmptyBuildFolder,
    /// It was kept by a hard link, which is gone.
    NotHeld,
    /// It was kept by a hard link, and written to before it was deleted.
    WrittenWhileHeld,
    /// Cleanup gave up the saved copy to make room.
    Evicted,
    /// The part of the log that listed these changes was damaged, and so was the index.
    RecordLost,
    /// The snapshot is from before a wait, and could not be taken again.
    Stale,
    /// The command was to be followed, and some or all of its calls could not be written down.
    Untraced,
    DatabaseStopped,
    DatabaseSilent,
    DatabaseRefused,
    DatabaseLocked,
    DatabaseOutOfTime,
    DatabaseTooLarge,
    DatabaseRemote,
    DatabaseTunnel,
    DatabaseForbidden,
    DatabaseFailed,
    DatabaseUnsaved,
    DatabaseNoRoom,
}

impl GapCause {
    /// Left out on purpose, as nothing worth keeping: no cause for alarm before the command runs.
    pub fn is_expected(self) -> bool {
        matches!(
            self,
            Self::Special
                | Self::BuildFolder
                | Self::EmptyBuildFolder
                | Self::OwnStore
                | Self::InCloud
        )
    }

    /// It is about build output, which can be made again.
    pub fn is_about_a_build(self) -> bool {
        matches!(self, Self::BuildFolder | Self::EmptyBuildFolder)
    }

    /// Paths may have changed that the journal does not even list.
    pub fn hides_changes(self) -> bool {
        matches!(
            self,
            Self::Unlisted
                | Self::HookFailed
                | Self::Rewritten
                | Self::ReadFailed
                | Self::RecordLost
                | Self::Stale
                | Self::Untraced
        ) || self.hides_rows()
    }

    /// A database that would be covered was running, and could not be read.
    pub fn hides_rows(self) -> bool {
        matches!(
            self,
            Self::DatabaseSilent
                | Self::DatabaseRefused
                | Self::DatabaseLocked
                | Self::DatabaseOutOfTime
                | Self::DatabaseTooLarge
                | Self::DatabaseFailed
                | Self::DatabaseNoRoom
        )
    }
}

impl fmt::Display for GapCause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfTime => "the snapshot ran out of time (DOOVER_MAX_SNAPSHOT_MS)",
            Self::Unlisted => "the snapshot ran out of time before it reached this folder (DOOVER_MAX_SNAPSHOT_MS)",
            Self::OverShare => "the project's large files would take over half the store (DOOVER_MAX_STORE_BYTES)",
            Self::TooManyFiles => "the snapshot reached its limit of files (DOOVER_MAX_FILES)",
            Self::TooManyBytes => "the snapshot reached its limit of bytes (DOOVER_MAX_BYTES)",
            Self::NoRoom | Self::DatabaseNoRoom => "the store's disk is too full (DOOVER_MIN_FREE_BYTES)",
            Self::Unreadable => "it could not be read",
            Self::TooDeep => "it is nested too deeply",
            Self::Special => "it is a socket or a device",
            Self::RecordLost => "that part of the history was damaged",
            Self::Stale => "the snapshot could not be taken again, as when the store's disk is full",
            Self::Untraced => "the command's file calls could not all be written down, as when /var/tmp is full",
            Self::Evicted => "its saved copy was given up to keep the store within its limit (DOOVER_MAX_STORE_BYTES)",
            Self::InCloud => "it had not been downloaded from its cloud service",
            Self::WrittenWhileHeld => "it could not be copied in time, and the command wrote to it",
            Self::NotHeld => "doover made no copy: the file was only moved, or it was held and has since been put back or freed",
            Self::BuildFolder | Self::EmptyBuildFolder => "it is a build folder that git ignores",
            Self::Shallow => "from the home folder or /, only the files at the top are saved",
            Self::Churning => "it is very large and keeps changing",
            Self::OwnStore => "it is doover's own store",
            Self::Damaged => "its saved copy is damaged",
            Self::HookFailed => "the hook did not finish saving it",
            Self::Rewritten => "the command that ran is not the one that doover was shown",
            Self::Passthrough => "opaque commands are not covered (DOOVER_UNKNOWN_POLICY)",
            Self::GitFailed => "git could not read the repository's refs and index",
            Self::Pruned => "git has since pruned the objects that it needs",
            Self::DatabaseStopped => "its server is not running",
            Self::DatabaseSilent => "its server did not answer in time",
            Self::DatabaseRefused => "its server refused the login",
            Self::DatabaseLocked => "a table in it is locked",
            Self::DatabaseOutOfTime => "it could not be read in time (DOOVER_MAX_SNAPSHOT_MS), and is being saved in the background",
            Self::DatabaseTooLarge => "it is larger than the limit (DOOVER_MAX_DATABASE_BYTES)",
            Self::DatabaseRemote => "it is not on this machine, and not listed in add_databases",
            Self::DatabaseTunnel => "what listens there is not a database server, so it may be a tunnel; add_databases can list it",
            Self::DatabaseForbidden => "the project's user may not read all of it",
            Self::DatabaseFailed => "reading it failed; `doover doctor` says why",
            Self::DatabaseUnsaved => "doover could not read its rows or its definition",
            Self::ReadFailed => "its read program failed",
            Self::ReadFailedAfter => "its read program failed after the command, so only the state before it is known",
        })
    }
}

/// Everything that one action left uncovered for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub why: GapCause,
    pub count: usize,
    /// The first few, ready to be shown.
    pub names: Vec<String>,
}

impl Gap {
    const NAMES_KEPT: usize = 20;
    const NAMES_SHOWN: usize = 3;
    const NAME_BYTES_SHOWN: usize = 200;

    /// Adds one name to the gap in `gaps` that has this reason.
    pub fn note(gaps: &mut Vec<Self>, why: GapCause, name: impl FnOnce() -> String) {
        let at = gaps
            .iter()
            .position(|gap| gap.why == why)
            .unwrap_or_else(|| {
                gaps.push(Self {
                    why,
                    count: 0,
                    names: Vec::new(),
                });
                gaps.len() - 1
            });
        let gap = &mut gaps[at];
        if gap.names.len() < Self::NAMES_KEPT {
            let name = name();
            if gap.names.contains(&name) {
                return;
            }
            gap.names.push(name);
        }
        gap.count += 1;
    }

    /// Adds what another look at the same places has found. Where names were not kept, they are taken to be the same.
    pub fn merge(gaps: &mut Vec<Self>, again: &Self) {
        let Some(gap) = gaps.iter_mut().find(|gap| gap.why == again.why) else {
            return gaps.push(again.clone());
        };
        let has_all_names = gap.count == gap.names.len();
        for name in &again.names {
            if has_all_names && !gap.names.contains(name) {
                gap.names.push(name.clone());
                gap.count += 1;
            }
        }
        gap.names.truncate(Self::NAMES_KEPT);
        gap.count = gap.count.max(again.count);
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = &self.names[..self.names.len().min(Self::NAMES_SHOWN)];
        for (at, name) in shown.iter().enumerate() {
            let start = name.ceil_char_boundary(name.len().saturating_sub(Self::NAME_BYTES_SHOWN));
            write!(
                f,
                "{}{}{}",
                if at > 0 { ", " } else { "" },
                if start > 0 { "…" } else { "" },
                &name[start..]
            )?;
        }
        if self.count > shown.len() {
            write!(f, " and {} more", self.count - shown.len())?;
        }
        write!(f, ": {}", self.why)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gaps_of(numbers: std::ops::Range<usize>) -> Vec<Gap> {
        let mut gaps = Vec::new();
        numbers.for_each(|number| Gap::note(&mut gaps, GapCause::NoRoom, || number.to_string()));
        gaps
    }

    #[test]
    fn a_second_look_neither_doubles_a_gap_nor_shortens_it() {
        let table = [
            (0..0, 0..90, 90),
            (0..90, 0..90, 90),
            (0..3, 2..5, 5),
            (0..20, 20..25, 25),
            (0..3, 0..90, 90),
        ];
        for (first, second, count) in table {
            let mut gaps = gaps_of(first);
            Gap::merge(&mut gaps, &gaps_of(second)[0]);
            assert_eq!((gaps.len(), gaps[0].count), (1, count));
        }
    }
}

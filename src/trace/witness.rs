//! What a trace can say about who made a change.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::Trace;
use super::format::Zone;
use super::programs::OwnCalls;
use super::records::Touch;
use crate::model::{Change, Doubt, Method, Origin, Stamp, Subject, Watch, raw_path};
use crate::resources::git;

/// A process's last bytes are written a moment after it reports its end.
const LAST_FLUSH: Duration = Duration::from_millis(100);

pub(crate) struct Witness<'a> {
    pub(super) trace: &'a Trace,
    /// On a disk that ignores case, the command may have spelt a path differently.
    spellings: HashSet<Vec<u8>>,
    /// A file that was written shows the change under each of its names.
    shared_files: HashSet<(u64, i64)>,
    /// Folders in which a file may have been replaced unseen, by one that the command made and that is gone.
    folders_of_unseen_renames: HashSet<&'a Path>,
    may_remove_unseen: bool,
    pub watch: Watch,
}

/// What the trace knows of one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Testimony {
    Made,
    /// The command touched it, and it was written again when all that had done so were gone.
    MadeAndEditedSince,
    /// No process that was followed made it.
    NotMade,
    /// It lies where calls are not followed, or is no file.
    Unknown,
}

impl<'a> Witness<'a> {
    /// `changes` are those that the snapshots found.
    pub(crate) fn of<'c>(trace: &'a Trace, mut changes: impl Iterator<Item = &'c Change>) -> Self {
        let statuses = trace.touched.values().flat_map(|touch| &touch.before);
        let shared = statuses.filter(|it| it.status.is_file() && it.status.links > 1);
        let mut witness = Self {
            trace,
            spellings: trace.touched.keys().map(|path| spelling(path)).collect(),
            shared_files: shared
                .map(|it| (it.status.inode, it.status.mtime))
                .collect(),
            folders_of_unseen_renames: HashSet::new(),
            may_remove_unseen: trace.has_connected,
            watch: Watch {
                method: Method::Trace,
                unfollowed: trace.unfollowed(),
                missed_calls: trace.has_missed_calls,
                ..Watch::default()
            },
        };
        if changes.any(|change| witness.testimony(change) == Testimony::NotMade) {
            witness.allow_for_own_calls();
        }
        witness
    }

    fn allow_for_own_calls(&mut self) {
        let trace = self.trace;
        if trace.look_into_programs(&mut self.watch.unfollowed) == OwnCalls::None {
            return;
        }
        self.may_remove_unseen = true;
        for (path, touch) in &trace.touched {
            if touch.before.is_none() && path.symlink_metadata().is_err() {
                self.folders_of_unseen_renames
                    .insert(raw_path::parent(path));
            }
        }
    }

    /// Who made a change, if the trace can tell.
    pub(crate) fn origin_of(&self, change: &Change) -> Option<Origin> {
        match self.testimony(change) {
            Testimony::Made => Some(Origin::Seen),
            Testimony::MadeAndEditedSince => Some(Origin::Uncertain(Doubt::EditedSince)),
            Testimony::Unknown if self.has_not_reached(&change.subject) => {
                Some(Origin::Uncertain(Doubt::Unseen))
            }
            Testimony::Unknown => None,
            Testimony::NotMade if change.named || !self.watch.is_complete() => None,
            Testimony::NotMade if self.may_be_renamed_unseen(change) => None,
            // Putting back what is missing harms no one, and a loss through a server must not go unnoticed.
            Testimony::NotMade if self.may_remove_unseen && is_a_lost_file(change) => {
                Some(Origin::Uncertain(Doubt::Unseen))
            }
            Testimony::NotMade => Some(Origin::Others),
        }
    }

    /// Whether it is in a database, and no process of the command was seen to connect to anything.
    fn has_not_reached(&self, subject: &Subject) -> bool {
        subject.database_item().is_some() && self.watch.is_complete() && !self.trace.has_connected
    }

    fn may_be_renamed_unseen(&self, change: &Change) -> bool {
        let folder = change.subject.file().map(raw_path::parent);
        folder.is_some_and(|folder| self.folders_of_unseen_renames.contains(folder))
    }

    fn testimony(&self, change: &Change) -> Testimony {
        let Some(path) = change.subject.file() else {
            return self.testimony_on_git(&change.subject);
        };
        let is_shared = |stamp: Stamp| self.shared_files.contains(&(stamp.inode, stamp.mtime));
        match self.trace.touched.get(path) {
            Some(touch) if self.is_edited_since(touch, change) => Testimony::MadeAndEditedSince,
            Some(_) => Testimony::Made,
            None if self.has_touched(path) => Testimony::Made,
            None if change.before.node().is_some_and(|it| is_shared(it.stamp)) => Testimony::Made,
            None if self.is_followed(path) => Testimony::NotMade,
            None => Testimony::Unknown,
        }
    }

    fn testimony_on_git(&self, subject: &Subject) -> Testimony {
        let files = git::files_written_for(subject);
        if files.iter().any(|file| self.has_touched(file)) {
            Testimony::Made
        } else if !files.is_empty() && files.iter().all(|file| self.is_followed(file)) {
            Testimony::NotMade
        } else {
            Testimony::Unknown
        }
    }

    fn has_touched(&self, path: &Path) -> bool {
        self.spellings.contains(&spelling(path))
    }

    fn is_followed(&self, path: &Path) -> bool {
        matches!(self.trace.zone_of(path), Zone::Saved | Zone::Followed)
    }

    fn is_edited_since(&self, touch: &Touch, change: &Change) -> bool {
        let Some(now) = change.after.node().filter(|node| node.is_file()) else {
            return false;
        };
        let written_at = now.stamp.mtime.min(now.stamp.ctime);
        let had_ended = |process: &u32| {
            let exit = self.trace.exits.get(process);
            exit.is_some_and(|at| at + (LAST_FLUSH.as_nanos() as i64) < written_at)
        };
        touch.processes.iter().all(had_ended)
    }
}

fn is_a_lost_file(change: &Change) -> bool {
    let is_the_users = |path: &Path| !git::is_inside_git_dir(path);
    change.after.is_absent() && change.subject.file().is_some_and(is_the_users)
}

fn spelling(path: &Path) -> Vec<u8> {
    match path.to_str() {
        Some(text) => text.to_lowercase().into_bytes(),
        None => raw_path::bytes(path).to_owned(),
    }
}

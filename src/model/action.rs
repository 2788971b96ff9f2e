//! One entry of the history.

use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Worth;
use super::{ActionId, Change, ChangeKind, Effect, Gap, Held, Subject, Timestamp, Watch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Shell,
    /// A tool that writes files, such as Edit.
    Edit,
    /// An MCP tool.
    Tool,
    Undo,
    Redo,
    /// Old files written to another place.
    Copy,
}

impl Kind {
    pub fn is_restore(self) -> bool {
        matches!(self, Self::Undo | Self::Redo | Self::Copy)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// No end has been reported: it is running, waits for approval, or was interrupted.
    #[default]
    Open,
    Finished,
    Background,
    Interrupted,
    Denied,
}

impl Ending {
    pub fn is_uncertain(self) -> bool {
        matches!(self, Self::Open | Self::Background | Self::Interrupted)
    }
}

/// Why a part of a command has its effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub effect: Effect,
    /// The rule that says so, if one does.
    pub rule: Option<String>,
    /// One plain sentence for the person. It quotes no argument, since arguments may be secret.
    pub text: String,
}

/// How many subjects an action changed. A folder counts only when no file in it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub deleted: usize,
    pub modified: usize,
    pub created: usize,
    /// Refs, stash entries, index entries and pruned objects.
    pub git: usize,
    /// Resources that a rule of the user describes.
    #[serde(rename = "outside")]
    pub custom: usize,
    /// Tables and other items of databases.
    pub tables: usize,
    /// Of the deleted and modified, those whose old content was not saved.
    pub lost: usize,
    /// Of all of the above, those that took away an only copy.
    pub only_copies: usize,
    /// Changes to logs, caches and build output. They are in no other count.
    pub noise: usize,
}

impl Counts {
    /// `changes` are in the order of their subjects.
    pub fn of(changes: &[Change]) -> Self {
        let mut counts = Self::default();
        let is_noise = |change: &&Change| change.worth == Worth::Noise;
        for change in without_holders(changes.iter().filter(|change| !is_noise(change))) {
            match (&change.subject, change.kind()) {
                (_, ChangeKind::Unchanged) => {}
                (Subject::Path(_), ChangeKind::Deleted) => counts.deleted += 1,
                (Subject::Path(_), ChangeKind::Modified) => counts.modified += 1,
                (Subject::Path(_), ChangeKind::Created) => counts.created += 1,
                (subject, _) if subject.is_part_of_a_repository() => counts.git += 1,
                (Subject::Database(_), _) => counts.tables += 1,
                _ => counts.custom += 1,
            }
            counts.lost += usize::from(change.lost().is_some());
        }
        counts.only_copies = changes
            .iter()
            .filter(|change| change.worth == Worth::OnlyCopy)
            .count();
        counts.noise = without_holders(changes.iter().filter(is_noise)).count();
        counts
    }

    /// All but noise.
    pub fn notable(&self) -> usize {
        self.deleted + self.modified + self.created + self.git + self.custom + self.tables
    }

    pub fn total(&self) -> usize {
        self.notable() + self.noise
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.deleted += more.deleted;
        self.modified += more.modified;
        self.created += more.created;
        self.git += more.git;
        self.custom += more.custom;
        self.tables += more.tables;
        self.lost += more.lost;
        self.only_copies += more.only_copies;
        self.noise += more.noise;
    }
}

/// Leaves out each folder that is followed by a change inside it.
fn without_holders<'c>(
    changes: impl Iterator<Item = &'c Change> + Clone,
) -> impl Iterator<Item = &'c Change> {
    let next_paths = changes
        .clone()
        .skip(1)
        .map(|next| next.subject.file())
        .chain([None]);
    let only_holds = |change: &Change, next: &Path| {
        let is_folder = [&change.before, &change.after]
            .iter()
            .all(|state| state.is_folder() || state.is_absent());
        is_folder && matches!(&change.subject, Subject::Path(path) if next.starts_with(path))
    };
    changes
        .zip(next_paths)
        .filter(move |(change, next)| !next.is_some_and(|next| only_holds(change, next)))
        .map(|(change, _)| change)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Action {
    pub id: ActionId,
    pub kind: Kind,
    pub agent: String,
    pub session: String,
    pub subagent: Option<String>,
    /// The id and first line of the prompt that led to it.
    pub prompt: Option<(i64, String)>,
    pub cwd: PathBuf,
    pub project: PathBuf,
    /// With secrets masked. Control characters are still in it.
    pub command: String,
    pub description: Option<String>,
    pub effect: Effect,
    pub reasons: Vec<Reason>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub duration_ms: Option<i64>,
    pub ending: Ending,
    pub status: Option<i32>,
    pub gaps: Vec<Gap>,
    pub counts: Counts,
    /// It deleted or overwrote something.
    pub destroys: bool,
    pub held: Option<Held>,
    pub watch: Watch,
    pub turns: Turns,
    /// The note, which may be empty, if it is pinned.
    pub pin: Option<String>,
}

/// Where an action lies among those that overlap it. The journal counts a turn each time that an action with changes ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turns {
    /// The last turn before its snapshot.
    pub began: u64,
    /// Its own turn, or zero until it has one.
    pub ended: u64,
}

impl Action {
    pub fn held_bytes(&self) -> u64 {
        self.held.as_ref().map_or(0, |held| held.bytes)
    }

    /// Whether the moment at which it ended is known.
    pub fn has_a_known_end(&self) -> bool {
        !self.ending.is_uncertain() || self.watch.has_true_end
    }

    /// Of two actions that changed one thing, the one for which this is greater has the last word. That is the one that
    /// ended last, and an action with no known end counts from its start.
    pub fn place_in_history(&self) -> impl Ord + use<> {
        let counts_from_its_start = self.turns.ended == 0 || !self.has_a_known_end();
        let turn = if counts_from_its_start {
            self.turns.began
        } else {
            self.turns.ended
        };
        (turn, counts_from_its_start, self.id)
    }

    /// Why undo cannot reach all that this action did.
    pub fn beyond_undo(&self) -> impl Iterator<Item = &Reason> {
        let ran = self.ending != Ending::Denied;
        self.reasons.iter().filter(move |reason| {
            ran && matches!(reason.effect, Effect::Externalizing | Effect::Irreversible)
        })
    }
}

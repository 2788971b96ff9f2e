//! The questions that every kind of resource answers, in the order in which they come up.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Readings;
use super::git::Repository;
use crate::model::{
    Action, Chain, Change, ChangeKind, Choice, Gap, Hash, Link, Node, Seen, State, Step, Subject,
    Verdict, Warning,
};
use crate::risk::Risk;
use crate::store::Store;

/// A kind of thing, other than plain files, that a command can change and undo can write.
pub(crate) trait ResourceKind: Sync {
    /// Whether it answers for this subject.
    fn owns(&self, subject: &Subject) -> bool;

    fn whereabouts(&self) -> Whereabouts;

    // Recording

    /// Whether a command gives it anything to save.
    fn is_at_risk(&self, risk: &Risk) -> bool;

    /// Reads what the command puts at risk. What cannot be read is a gap, not an error.
    fn read_before(
        &self,
        capture: &mut Capture,
        risk: &Risk,
        stage: Stage,
        before: &mut Readings,
    ) -> Result<()>;

    /// Reads again what was read before.
    fn read_after(
        &self,
        capture: &mut Capture,
        before: &Readings,
        after: &mut Readings,
    ) -> Result<()>;

    /// Adds what differs to `found`, which holds the changed files in order. It may rewrite those that are its own.
    fn add_changes(&self, compared: &Compared, found: &mut Vec<Found>) -> Result<()>;

    /// The stored listings that its readings need, so that cleanup keeps them.
    fn listings(&self, _readings: &Readings) -> Vec<Hash> {
        Vec::new()
    }

    /// The content that a state names, so that cleanup keeps it.
    fn content_of_state(&self, _state: &State) -> Vec<Hash> {
        Vec::new()
    }

    fn content_of_readings(&self, _store: &Store, _readings: &Readings) -> Vec<Hash> {
        Vec::new()
    }

    /// Content that only spares it from reading again.
    fn cached_content(&self, _store: &Store) -> Vec<Hash> {
        Vec::new()
    }

    /// Whether the change deleted or overwrote something.
    fn destroys(&self, _store: &Store, _action: &Action, change: &Change) -> bool {
        change.kind() != ChangeKind::Created
    }

    // Planning

    /// What each subject is now, in order.
    fn now(&self, store: &Store, asked: &[&Asked]) -> Vec<Seen>;

    /// Whether two states of a subject come to the same.
    fn is_same(&self, _subject: &Subject, one: &State, other: &State) -> bool {
        one == other
    }

    /// A state that has the later work and not the change, if they do not collide.
    fn merge(&self, _store: &Store, _change: &Change, _now: &State) -> Option<State> {
        None
    }

    /// How to merge a file that is its own bookkeeping, which then happens without being asked for.
    fn merge_of_file(&self, _path: &Path) -> Option<MergeOfBytes> {
        None
    }

    /// Takes the links that it answers for out of `links`, and gives their steps.
    fn plan(&self, judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>>;

    /// Takes the links of the subjects that it owns out of `links`.
    fn take_own(&self, links: &mut Vec<Link>) -> Vec<Link> {
        let own = links.extract_if(.., |link| self.owns(&link.change.subject));
        own.collect()
    }

    /// Applies the rules that tie its steps to others, once every step of the plan is in order and has its verdict.
    fn reconcile(&self, _judge: &dyn Judge, _steps: &mut Vec<Step>) {}

    /// What the person should know before these steps are written.
    fn warnings(&self, _store: &Store, _steps: &[&Step]) -> Vec<Warning> {
        Vec::new()
    }

    // Writing

    /// Runs before anything of a plan is written. An error stops the whole restore.
    fn prepare(&self, _store: &Store, _steps: &[&Step]) -> Result<()> {
        Ok(())
    }

    /// Writes each step's target if the subject still is what the step found. It runs after the files are in place.
    fn write(&self, store: &Store, steps: &[&Step]) -> Vec<Written>;

    // Showing

    /// A name that is safe to print, with paths below `base` made relative to it.
    fn label(&self, subject: &Subject, base: &Path) -> String;

    /// What `--json` calls this sort of subject.
    fn json_name(&self, subject: &Subject) -> &'static str;

    fn shown_as(&self, subject: &Subject) -> ShownAs;

    /// The bytes to show for a state's value.
    fn bytes(&self, _store: &Store, _subject: &Subject, value: &[u8]) -> Vec<u8> {
        value.to_vec()
    }

    /// The files that `--to` writes in place of taking these chains back.
    fn copies(&self, _store: &Store, _chains: &[&Chain]) -> Result<Vec<CopiedFile>> {
        Ok(Vec::new())
    }
}

/// What the planner does for a kind while that makes its steps.
pub(crate) trait Judge {
    fn store(&self) -> &Store<'_>;

    /// What each subject is now.
    fn look(&self, asked: &[Asked]) -> Vec<Seen>;

    /// The step for one chain, given what its subject is now.
    fn step(&self, chain: &Chain, seen: Seen) -> Result<Step>;

    /// Looks at the subject of each chain in `links`, and gives its step.
    fn steps(&self, links: &[Link]) -> Result<Vec<Step>>;

    /// The conflict of a subject that something else is using, with the person's choice.
    fn in_the_way(&self, subject: &Subject) -> Verdict;

    /// The person's choice for a conflict, given whether a merge would be clean.
    fn choice_for(&self, subject: &Subject, merges: bool) -> Option<Choice>;

    /// The plan is only to be looked at.
    fn is_a_glance(&self) -> bool;

    /// The plan finishes a restore that was killed.
    fn is_resuming(&self) -> bool;
}

/// Where a kind's subjects have to be read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    /// The only place that mere browsing may look.
    Files,
    /// A command with no known end can be followed there too.
    ThisMachine,
    Anywhere,
}

/// A three-way merge of the base, ours and theirs. `None` if they collide.
pub(crate) type MergeOfBytes = fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>>;

/// Which kinds may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ask {
    Everything,
    /// Only those on this machine.
    OnlyLocal,
}

impl Ask {
    pub(crate) fn allows(self, kind: &dyn ResourceKind) -> bool {
        self == Self::Everything || kind.whereabouts() != Whereabouts::Anywhere
    }
}

/// When, in a snapshot, a kind is offered to read. Each is offered both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The named files are saved, and the project is not yet. For what the command names.
    BeforeProject,
    AfterProject,
}

/// What a kind has to work with while a snapshot is taken.
pub(crate) struct Capture<'a> {
    pub store: &'a Store<'a>,
    pub deadline: Instant,
    pub gaps: &'a mut Vec<Gap>,
    /// Those that the snapshot has come across since the last stage.
    pub repositories: Vec<Repository>,
    /// Before a command, where its parts run.
    pub sites: Vec<Site>,
    /// After a command, its text with nothing masked and its folder, if the hook was told them.
    pub command: Option<(&'a str, &'a Path)>,
}

/// A folder in which something runs, and the root of the project around it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Site {
    pub root: PathBuf,
    pub folder: PathBuf,
}

impl Capture<'_> {
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The time for one read, which is worth trying even when the snapshot is late.
    pub(crate) fn time_for_a_read(&self) -> Duration {
        self.time_left().max(Duration::from_secs(1))
    }
}

/// The two sides of an action.
pub(crate) struct Compared<'a> {
    pub store: &'a Store<'a>,
    pub before: &'a Readings,
    pub after: &'a Readings,
    /// A path on both sides, changed or not. `None` if the snapshots do not cover it.
    pub file: &'a dyn Fn(&Path) -> Result<Option<Change>>,
}

/// A change, and the latest moment at which it can have happened, in nanoseconds.
pub(crate) struct Found {
    pub change: Change,
    pub no_later_than: i64,
}

impl Found {
    /// The place of a path's change in a list that is in the order of its subjects.
    pub(crate) fn position(found: &[Self], path: &Path) -> Option<usize> {
        let subject = Subject::Path(path.to_owned());
        found
            .binary_search_by(|found| found.change.subject.cmp(&subject))
            .ok()
    }
}

/// A subject to look at, with the states that it is known to have had, newest first.
pub(crate) struct Asked<'a> {
    pub subject: &'a Subject,
    pub known: Vec<&'a State>,
}

impl<'a> Asked<'a> {
    pub(crate) fn of_change(change: &'a Change) -> Self {
        Self {
            subject: &change.subject,
            known: vec![&change.after, &change.before],
        }
    }

    pub(crate) fn of_chain(chain: &'a Chain) -> Self {
        let sides = |link: &'a Link| [&link.change.after, &link.change.before];
        Self {
            subject: &chain[0].change.subject,
            known: chain.iter().flat_map(sides).collect(),
        }
    }
}

/// How the write of one step ended.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    AsPlanned,
    /// Read again afterwards, it was this.
    Became(State),
    /// It was written, but not all of it came back.
    FellShort {
        became: State,
        reason: String,
    },
    Failed(String),
}

impl From<Result<()>> for Written {
    fn from(result: Result<()>) -> Self {
        match result {
            Ok(()) => Self::AsPlanned,
            Err(error) => Self::Failed(format!("{error:#}")),
        }
    }
}

/// How the difference between two states of a subject is best shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShownAs {
    File,
    /// Text or JSON, compared line by line.
    Document,
    /// One short value in place of another.
    Value,
}

pub(crate) struct CopiedFile {
    /// A single name, with no folder in it.
    pub name: String,
    pub file: Node,
    /// Its bytes, unless the store has them.
    pub made: Option<Vec<u8>>,
}

impl CopiedFile {
    pub(crate) fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            made: Some(bytes.clone()),
            ..Self::stored(name, crate::disk::hash_bytes(&bytes), bytes.len() as u64)
        }
    }

    pub(crate) fn stored(name: &str, hash: Hash, size: u64) -> Self {
        Self {
            name: name.replace(['/', ' '], "_"),
            file: Node::new_file(hash, size),
            made: None,
        }
    }
}

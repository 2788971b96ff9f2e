//! What the times of changes say about whose they are. Clocks can be set and hooks can be late, so a time may cast
//! doubt on a change, but never takes it off the record.

use std::time::Duration;

use crate::disk::TICK;
use crate::model::{Change, Doubt, Origin, Timestamp};
use crate::resources::Found;

/// Allows for a client's own delay in reporting an end, and for coarse clocks.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// The command has only just ended.
    Now,
    /// It ended earlier, so others have had time since.
    At(Timestamp),
    Unknown,
}

/// The time between the snapshot and the command's start, as the client's duration gives it. A permission prompt may
/// have waited then, or else the end was reported late.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wait {
    pub snapshot_ready: Timestamp,
    pub reported_end: Timestamp,
    pub duration: Duration,
    pub prompt: Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prompt {
    Waited,
    NotReported,
}

pub(super) struct Timing {
    end: End,
    wait: Option<Wait>,
    /// The time of the last change, by the file system's own clock.
    latest: Option<Timestamp>,
}

fn time_of(found: &Found) -> Option<Timestamp> {
    (found.no_later_than < i64::MAX)
        .then(|| Timestamp::from_millis(found.no_later_than / 1_000_000))
}

impl Timing {
    /// `wait` is `None` if the command's true start was seen, or its duration is not known.
    pub(super) fn of(found: &[Found], end: End, wait: Option<Wait>) -> Self {
        let latest = found.iter().filter_map(time_of).max();
        Self { end, wait, latest }
    }

    pub(super) fn origin_of(&self, found: &Found) -> Origin {
        let time = time_of(found);
        let is_of_rows = found.change.subject.database_item().is_some();
        let may_be_later = match self.end {
            End::Now => false,
            End::At(end) => time.is_none_or(|time| time > end + TICK),
            End::Unknown => true,
        };
        match self.wait.zip(time) {
            _ if may_be_later => Origin::Uncertain(Doubt::EndUnknown),
            Some((wait, time)) if wait.holds(time) => self.origin_in(&wait, &found.change, time),
            // Rows have no time, so any of them may be from a prompt that is known to have waited.
            None if is_of_rows && self.wait.is_some_and(|wait| wait.is_known()) => {
                Origin::Uncertain(Doubt::BeforeTheStart)
            }
            _ => Origin::Inferred,
        }
    }

    /// A late report alone cannot set a change apart. It takes another change, at the reported time, that lies further
    /// from this one than the command ran.
    fn origin_in(&self, wait: &Wait, change: &Change, time: Timestamp) -> Origin {
        let is_too_far_from_the_last = self.latest.is_some_and(|latest| {
            !wait.holds(latest) && latest.since(time) > wait.duration + SLACK
        });
        if change.named && wait.prompt == Prompt::NotReported {
            Origin::Inferred
        } else if is_too_far_from_the_last && !change.named && !change.after.is_absent() {
            Origin::Others
        } else {
            Origin::Uncertain(Doubt::BeforeTheStart)
        }
    }
}

impl Wait {
    fn start(&self) -> Timestamp {
        self.reported_end - self.duration - SLACK
    }

    fn is_known(&self) -> bool {
        self.prompt == Prompt::Waited && self.start() > self.snapshot_ready
    }

    /// A time before the snapshot means a file system with a clock of its own, which proves nothing.
    fn holds(&self, time: Timestamp) -> bool {
        let start = self.start();
        start > self.snapshot_ready && (self.snapshot_ready - SLACK..start).contains(&time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{State, Subject};

    const BEFORE: Origin = Origin::Uncertain(Doubt::BeforeTheStart);
    const AFTER: Origin = Origin::Uncertain(Doubt::EndUnknown);
    const OWN: Origin = Origin::Inferred;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_millis(second * 1000)
    }

    /// `e` is an edit, `d` a deletion, and `n` an edit of a named file.
    fn found(&(kind, second): &(char, i64)) -> Found {
        let old = State::Value("old".into());
        let new = Some(State::Value("new".into())).filter(|_| kind != 'd');
        let change = Change::new(
            Subject::Path("/f".into()),
            old,
            new.unwrap_or(State::Absent),
        );
        Found {
            change: Change {
                named: kind == 'n',
                ..change
            },
            no_later_than: second * 1_000_000_000,
        }
    }

    fn origins(changes: &[(char, i64)], end: End, wait: Option<Wait>) -> Vec<Origin> {
        let found: Vec<_> = changes.iter().map(found).collect();
        let timing = Timing::of(&found, end, wait);
        found.iter().map(|it| timing.origin_of(it)).collect()
    }

    #[test]
    fn a_wait_before_the_reported_start_casts_doubt_and_no_more() {
        use Prompt::{NotReported, Waited};
        // The snapshot is ready at 100, and each command runs for 10 seconds.
        type Row = (
            &'static str,
            i64,
            Prompt,
            &'static [(char, i64)],
            &'static [Origin],
        );
        #[rustfmt::skip]
        let table: [Row; 8] = [
            ("on time", 110, NotReported, &[('e', 100), ('d', 110)], &[OWN, OWN]),
            ("a little late", 113, NotReported, &[('e', 100), ('e', 110)], &[BEFORE, OWN]),
            ("very late", 200, NotReported, &[('e', 100), ('d', 110), ('n', 105)], &[BEFORE, BEFORE, OWN]),
            ("clock set back", 50, NotReported, &[('e', 100), ('e', 45)], &[OWN, OWN]),
            ("a disk's own clock", 200, Waited, &[('e', 20)], &[OWN]),
            ("an edit at a prompt", 200, Waited, &[('e', 120), ('d', 195)], &[Origin::Others, OWN]),
            ("a deletion at a prompt", 200, Waited, &[('d', 120), ('e', 195)], &[BEFORE, OWN]),
            ("a target at a prompt", 200, Waited, &[('n', 120), ('e', 195)], &[BEFORE, OWN]),
        ];
        for (name, end, prompt, changes, wanted) in table {
            let wait = Wait {
                snapshot_ready: at(100),
                reported_end: at(end),
                duration: Duration::from_secs(10),
                prompt,
            };
            assert_eq!(origins(changes, End::Now, Some(wait)), wanted, "{name}");
        }
    }

    #[test]
    fn what_may_have_come_after_the_end_is_uncertain() {
        let changes = [('e', 100), ('e', 120)];
        assert_eq!(origins(&changes, End::At(at(110)), None), [OWN, AFTER]);
        assert_eq!(origins(&changes, End::Unknown, None), [AFTER, AFTER]);
    }
}

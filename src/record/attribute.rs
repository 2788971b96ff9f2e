//! Telling an action's own changes from those of the actions that ran while it was open. It is pure: `neighbours.rs`
//! gathers what it needs, and writes what it decides.
//!
//! ```text
//! our snapshot ── theirs ──▶ x ── ours ──▶ y ── theirs ──▶ now      ours is x → y
//! ```

use std::collections::BTreeMap;

use crate::model::{
    Action, ActionId, Change, ChangeKind, Doubt, Effect, Node, Origin, State, Subject,
};

/// What matters about an action when two have a claim to one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Party {
    pub id: ActionId,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// doover wrote its changes itself.
    Restore,
    /// Analysis read all of the command.
    Understood,
    Opaque,
}

impl Party {
    pub(super) fn of(action: &Action) -> Self {
        let role = if action.kind.is_restore() {
            Role::Restore
        } else if action.effect < Effect::Unknown {
            Role::Understood
        } else {
            Role::Opaque
        };
        Self {
            id: action.id,
            role,
        }
    }
}

/// For each subject, the changes that other actions have on record, in the order in which those ended.
pub(super) type Theirs = BTreeMap<Subject, Vec<(Party, Change)>>;

/// For each action that took in this one's work, the states at which its changes really ended.
pub(super) type Claims = BTreeMap<ActionId, BTreeMap<Subject, State>>;

/// What earlier looks put on record.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    WhileRunning(&'a [Change]),
    /// What is certain among these stays as it is.
    AfterTheEnd(&'a [Change]),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Attributed {
    /// In the order of their subjects.
    pub changes: Vec<Change>,
    pub claims: Claims,
}

/// `found` is the difference between the action's snapshot and now.
pub(super) fn attribute(
    us: Party,
    found: Vec<Change>,
    earlier: Earlier,
    theirs: &Theirs,
) -> Attributed {
    let (Earlier::WhileRunning(recorded) | Earlier::AfterTheEnd(recorded)) = earlier;
    let mut claims = Claims::new();
    let mut own = BTreeMap::new();
    for candidate in candidates(found, recorded) {
        let subject = candidate.change.subject.clone();
        let others = theirs.get(&subject).map_or(&[][..], Vec::as_slice);
        let is_companion = candidate.is_companion();
        let change = unexplained(us, candidate, others, &mut claims);
        if is_companion || change.kind() != ChangeKind::Unchanged {
            own.insert(subject, change);
        }
    }
    if let Earlier::AfterTheEnd(recorded) = earlier {
        let settled = recorded.iter().filter(|change| change.origin.is_certain());
        own.extend(settled.map(|change| (change.subject.clone(), change.clone())));
    }
    Attributed {
        changes: own.into_values().collect(),
        claims,
    }
}

struct Candidate {
    change: Change,
    /// It was on record, and shows no difference any more. A later action may have reversed it, but it did happen.
    is_reversed: bool,
}

impl Candidate {
    /// An unchanged file of a database that did change.
    fn is_companion(&self) -> bool {
        !self.is_reversed && self.change.kind() == ChangeKind::Unchanged
    }

    /// Whether another action's record can explain it. Of two that only may have made a change, the one that ended first
    /// keeps it, unless both are known to have run.
    fn yields_to(&self, their: &Change) -> bool {
        let ours = &self.change;
        let is_a_guess = matches!(
            ours.origin,
            Origin::Others | Origin::Uncertain(Doubt::EndUnknown)
        );
        their.origin.is_certain() || is_a_guess && !ours.named && !self.is_reversed
    }
}

fn candidates(found: Vec<Change>, recorded: &[Change]) -> impl Iterator<Item = Candidate> {
    let mut all = BTreeMap::new();
    for change in recorded
        .iter()
        .filter(|it| it.kind() != ChangeKind::Unchanged)
    {
        let change = Change {
            after: change.before.clone(),
            ..change.clone()
        };
        let is_reversed = true;
        all.insert(
            change.subject.clone(),
            Candidate {
                change,
                is_reversed,
            },
        );
    }
    for change in found {
        let is_reversed = false;
        all.insert(
            change.subject.clone(),
            Candidate {
                change,
                is_reversed,
            },
        );
    }
    all.into_values()
}

/// Follows one subject through the other actions' changes, and gives the first stretch that none of them accounts for.
fn unexplained(
    us: Party,
    mut candidate: Candidate,
    theirs: &[(Party, Change)],
    claims: &mut Claims,
) -> Change {
    let as_we_saved_it = candidate.change.before.clone();
    for (them, their) in since_our_first_touch(&candidate.change, theirs) {
        let contest = contest(us, &candidate.change, *them, their);
        let yields = candidate.yields_to(their);
        let ours = &mut candidate.change;
        match contest {
            Contest::Won => {
                let claimed = claims.entry(them.id).or_default();
                claimed.insert(ours.subject.clone(), ours.before.clone());
            }
            Contest::Shared => {}
            Contest::BothInDoubt => ours.origin = Origin::Uncertain(Doubt::Overlap),
            Contest::None if !yields => {}
            Contest::None if their.before.same_body_and_mode(&ours.before) => {
                ours.before = left_by(their, &ours.after).clone();
            }
            Contest::None if them.id > us.id => {
                ours.after = their.before.clone();
                break;
            }
            // They began before our snapshot, so their `before` is older than ours.
            Contest::None if their.after.same(&ours.after) => ours.before = their.after.clone(),
            Contest::None => {}
        }
    }
    let left = theirs.iter().map(|(_, their)| &their.after);
    prefer_a_copy(&mut candidate.change.before, left.chain([&as_we_saved_it]));
    candidate.change
}

/// Another action's link goes when the file is put back, whereas a copy of that version stays good.
fn prefer_a_copy<'s>(state: &mut State, mut known: impl Iterator<Item = &'s State>) {
    let is_its_copy = |other: &&State| other.content().is_some() && other.same_body_and_mode(state);
    if state.node().is_some_and(Node::is_held)
        && let Some(copy) = known.find(is_its_copy)
    {
        *state = copy.clone();
    }
}

/// What another action left. A file that could not be saved `now` is known by its stamp, less the
/// ctime, which a restore's last rename sets.
fn left_by<'s>(their: &'s Change, now: &'s State) -> &'s State {
    let is_the_same_file = |(left, now): (&Node, &Node)| {
        now.is_file()
            && now.unsaved().is_some()
            && now.mode == left.mode
            && now.stamp.same_bytes(&left.stamp)
    };
    if their
        .after
        .node()
        .zip(now.node())
        .is_some_and(is_the_same_file)
    {
        now
    } else {
        &their.after
    }
}

/// A change that was seen starts from what the command found, which may be what another action left.
fn since_our_first_touch<'t>(
    ours: &Change,
    theirs: &'t [(Party, Change)],
) -> &'t [(Party, Change)] {
    let led_to_ours = |(_, their): &(Party, Change)| their.after.same_body_and_mode(&ours.before);
    let starts_from_ours =
        |(_, their): &(Party, Change)| their.before.same_body_and_mode(&ours.before);
    let is_seen = ours.origin == Origin::Seen && ours.kind() != ChangeKind::Unchanged;
    match theirs.iter().position(led_to_ours) {
        Some(at) if is_seen && !theirs[..=at].iter().any(starts_from_ours) => &theirs[at + 1..],
        _ => theirs,
    }
}

/// How it ends when another action has on record what looks like our change.
enum Contest {
    /// Its record is no guess, or is about something else.
    None,
    Won,
    /// Either may have done it, as when `git reset` ran during a long test. Undoing either brings it back.
    Shared,
    BothInDoubt,
}

fn contest(us: Party, ours: &Change, them: Party, their: &Change) -> Contest {
    let they_overlapped = their.origin == Origin::Uncertain(Doubt::Overlap);
    let they_guessed = !their.named
        && them.role != Role::Restore
        && (their.origin == Origin::Inferred || they_overlapped);
    let we_know = ours.named || ours.origin == Origin::Seen;
    let we_know_better = (us.role, them.role) == (Role::Understood, Role::Opaque);
    // No trace sees who wrote to a database.
    let is_unseen = ours.subject.database_item().is_some();
    let is_the_same = their.after.same(&ours.after);
    let may_be_ours = ours.origin.is_certain() || ours.origin.doubt() == Some(Doubt::Overlap);
    if is_the_same && them.id < us.id && may_be_a_repeat(ours, their) {
        Contest::Shared
    } else if !they_guessed || !may_be_ours {
        Contest::None
    } else if is_the_same && (we_know || we_know_better && ours.subject.file().is_none()) {
        Contest::Won
    } else if they_overlapped && !we_know {
        Contest::BothInDoubt
    } else if is_the_same && (we_know_better || is_unseen) && them.id < us.id {
        Contest::Shared
    } else {
        Contest::None
    }
}

/// Whether we were seen to do again what an older action has on record. That can end long after it made its change,
/// which may have been taken back since. A deletion leaves nothing by which to tell the two apart.
fn may_be_a_repeat(ours: &Change, their: &Change) -> bool {
    let written_at = |change: &Change| change.after.node().map(|node| node.stamp.mtime);
    let is_known = their.origin == Origin::Seen || their.named;
    ours.origin == Origin::Seen
        && is_known
        && (ours.after.is_absent() || written_at(ours) != written_at(their))
}

#[cfg(test)]
mod tests {
    use super::*;

    const US: ActionId = ActionId(5);

    /// `"a>b"`, and then a letter each for: named, seen, overlap, end unknown, by others.
    fn change(text: &str) -> Change {
        let (states, marks) = text.split_once(' ').unwrap_or((text, ""));
        let (before, after) = states.split_once('>').unwrap();
        let state = |name: &str| State::Value(name.into());
        let origin = match marks.trim_start_matches('n') {
            "s" => Origin::Seen,
            "o" => Origin::Uncertain(Doubt::Overlap),
            "u" => Origin::Uncertain(Doubt::EndUnknown),
            "x" => Origin::Others,
            _ => Origin::Inferred,
        };
        Change {
            named: marks.starts_with('n'),
            origin,
            ..Change::new(Subject::Path("/f".into()), state(before), state(after))
        }
    }

    fn changes(text: &str) -> Vec<Change> {
        text.split_terminator(',').map(change).collect()
    }

    fn run(role: Role, found: &str, earlier: Earlier, theirs: &[(i64, Role, &str)]) -> Attributed {
        let with_party = |&(id, role, text): &(i64, Role, &str)| {
            let id = ActionId(id);
            (Party { id, role }, change(text))
        };
        let theirs = theirs.iter().map(with_party).collect();
        let theirs = Theirs::from([(Subject::Path("/f".into()), theirs)]);
        attribute(Party { id: US, role }, changes(found), earlier, &theirs)
    }

    #[test]
    fn what_another_action_accounts_for_is_not_ours() {
        use Role::{Opaque, Restore, Understood};
        type Row = (
            &'static str,
            Role,
            &'static str,
            &'static [(i64, Role, &'static str)],
            &'static str,
        );
        #[rustfmt::skip]
        let table: [Row; 14] = [
            ("alone", Opaque, "a>b", &[], "a>b"),
            ("all theirs", Opaque, "a>b", &[(6, Understood, "a>b n")], ""),
            ("theirs, then ours", Opaque, "a>c", &[(6, Understood, "a>b n")], "b>c"),
            ("ours, then theirs", Opaque, "a>c", &[(6, Understood, "b>c n")], "a>b"),
            ("between two", Opaque, "a>d", &[(6, Understood, "a>b n"), (7, Understood, "c>d n")], "b>c"),
            ("theirs began earlier", Opaque, "b>c", &[(4, Understood, "a>c n")], ""),
            ("a restore is no guess", Understood, "a>b n", &[(6, Restore, "a>b")], ""),
            ("either of the two", Understood, "a>b", &[(4, Opaque, "a>b")], "a>b"),
            ("their doubt explains nothing", Opaque, "a>b", &[(4, Opaque, "a>b u")], "a>b"),
            ("the first of two guesses", Opaque, "a>b u", &[(4, Opaque, "a>b u")], ""),
            ("an overlap shows on both", Opaque, "a>b", &[(4, Opaque, "a>b o")], "a>b o"),
            ("seen after theirs", Opaque, "b>c s", &[(6, Understood, "a>b n")], "b>c s"),
            ("seen, and theirs was too", Opaque, "a>c s", &[(6, Opaque, "b>c s")], "a>b s"),
            ("others', and on their record", Opaque, "a>b x", &[(6, Opaque, "a>b o")], ""),
        ];
        for (name, role, found, theirs, wanted) in table {
            let attributed = run(role, found, Earlier::WhileRunning(&[]), theirs);
            assert_eq!(attributed.changes, changes(wanted), "{name}");
            assert_eq!(attributed.claims, Claims::new(), "{name}");
        }
    }

    #[test]
    fn what_we_named_or_were_seen_to_do_is_claimed_from_a_guess() {
        let left = [(Subject::Path("/f".into()), State::Value("a".into()))];
        for (ours, their) in [("a>b n", "a>b"), ("a>b s", "a>b"), ("a>b s", "a>b o")] {
            let theirs = [(4, Role::Opaque, their)];
            let attributed = run(Role::Opaque, ours, Earlier::WhileRunning(&[]), &theirs);
            assert_eq!(attributed.changes, changes(ours));
            assert_eq!(
                attributed.claims,
                [(ActionId(4), left.clone().into())].into()
            );
        }
    }

    #[test]
    fn a_record_outlasts_its_undo_but_not_its_own_reversal() {
        let recorded = changes("a>b u");
        let earlier = Earlier::WhileRunning(&recorded);
        let undone = run(Role::Opaque, "", earlier, &[(6, Role::Restore, "b>a n")]);
        assert_eq!(undone.changes, recorded);
        assert_eq!(run(Role::Opaque, "", earlier, &[]).changes, []);
    }

    #[test]
    fn what_was_certain_at_the_end_stays() {
        let recorded = changes("a>b");
        let later = run(Role::Opaque, "a>c u", Earlier::AfterTheEnd(&recorded), &[]);
        assert_eq!(later.changes, recorded);
    }
}

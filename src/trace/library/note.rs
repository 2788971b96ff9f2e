//! What happens just before a file call: put on record what is at the path, and keep it if it is about to be lost.

use core::sync::atomic::{AtomicBool, Ordering};

use crate::copy::shelter_the_store;
use crate::format::{Rules, Status, Zone, keeping, kind, rule};
use crate::keep::{self, Danger};
use crate::log::{self, Entered, Log, Slot, admit_a_miss};
use crate::path::{self, Failure, Given, Path};
use crate::sys::{self, CWD, Scratch};

static HAS_NOTED_ANY: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_noted_any() -> bool {
    HAS_NOTED_ANY.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// Makes the path, and fails if it is there.
    Make,
    /// The path has just been made, under a name that only the call knew.
    HasMade,
    /// Makes the path a second name of a file that may be old.
    Link,
    Write,
    Truncate,
    Remove,
    /// Changes the mode, the owner or an attribute.
    Adjust,
    /// Renamed to a path that is followed, where its content can be found.
    Move,
    MoveOutOfSight,
    /// Part of a build folder that is moved as a whole comes to stand here.
    Arrive,
}

impl Intent {
    fn takes_away(self) -> bool {
        matches!(self, Self::Remove | Self::Move | Self::MoveOutOfSight)
    }

    /// Whether a call can succeed, and change something, given what is at the path.
    fn applies_to(self, status: Option<&Status>) -> bool {
        match (self, status) {
            (Self::Make | Self::Link | Self::Arrive, Some(_)) => false,
            (Self::Write | Self::Truncate, Some(status)) => status.is_file(),
            (Self::Adjust, None) => false,
            (_, None) => !self.takes_away(),
            (_, Some(_)) => true,
        }
    }

    fn danger(self, status: &Status, zone: Zone) -> Option<Danger> {
        match self {
            _ if !status.is_file() => None,
            Self::Write => Some(Danger::MayBeWritten),
            Self::Truncate => Some(Danger::Truncated),
            Self::Remove if zone == Zone::Build => Some(Danger::CleanedUp),
            Self::Remove if status.links == 1 => Some(Danger::Unlinked),
            Self::Remove | Self::MoveOutOfSight => Some(Danger::MovesOutOfSight),
            _ => None,
        }
    }
}

/// What to take back if a call that removes a path fails.
#[derive(Clone, Copy, Default)]
#[must_use]
pub(crate) struct Noted {
    slot: Option<Slot>,
    kept: Option<Status>,
}

impl Noted {
    pub(crate) fn unless_failed(self, result: i32) -> i32 {
        if let Some(slot) = self.slot.filter(|_| result != 0)
            && let Some(log) = Log::open()
        {
            log.strike_out(slot);
            if let Some(status) = self.kept {
                keep::drop_link(&status);
            }
        }
        result
    }
}

/// Whether losing the content that was at a path would lose anything.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Safe,
    Unkept,
}

#[inline(never)]
pub(crate) fn before(given: Given, intent: Intent) -> Noted {
    let mut path = Path::new();
    let mut noted = Noted::default();
    if let Some(rules) = log::rules()
        && let Some(status) = located(given, &mut path)
    {
        note(rules, &path, status.as_ref(), intent, &mut noted);
    }
    noted
}

/// For a call that changes the mode of an open file.
#[inline(never)]
pub(crate) fn before_adjusting(descriptor: i32) {
    let mut link = path::Buffer::<40>::new();
    if link.set_to_link_of(descriptor).is_some() {
        let _ = before(Given::here(link.text()).followed(), Intent::Adjust);
    }
}

/// `None` if the path cannot be told, or need not be.
fn located(given: Given, path: &mut Path) -> Option<Option<Status>> {
    match given.locate(path) {
        Ok(status) => return Some(status),
        Err(Failure::Unknown) => admit_a_miss(),
        Err(Failure::NothingAtRisk) => {}
    }
    None
}

fn note(
    rules: Rules,
    path: &Path,
    status: Option<&Status>,
    intent: Intent,
    noted: &mut Noted,
) -> Content {
    let zone = rules.zone_of(path.bytes());
    let is_older = |time: i64| time < rules.number(rule::SINCE);
    let is_wanted = match zone {
        Zone::Saved | Zone::Followed => true,
        Zone::Build if intent == Intent::Arrive => true,
        Zone::Build => intent.takes_away() && status.is_some_and(|status| is_older(status.born)),
        Zone::PassedOver => false,
        Zone::Store => {
            if intent.takes_away() {
                shelter_the_store(rules);
            }
            false
        }
        Zone::Holding => {
            if let Some(kept) = status.filter(|it| it.is_file() && intent.takes_away()) {
                keep::copy_within(rules, path.text(), kept, u64::MAX);
            }
            false
        }
    };
    let is_wanted = is_wanted && intent.applies_to(status);
    let Some(log) = is_wanted.then(Log::open).flatten() else {
        return Content::Safe;
    };
    HAS_NOTED_ANY.store(true, Ordering::Relaxed);
    let slot = Slot::of(path.bytes());
    let content = match (log.look_up(slot), status) {
        (Entered::ByThisProcess, _) if intent != Intent::Link => return Content::Safe,
        (Entered::ByThisProcess | Entered::ByAnother, _) => {
            log.append(kind::AGAIN, 0, path.bytes(), [b"", b""]);
            Content::Safe
        }
        (Entered::No, Some(status)) if intent != Intent::HasMade => {
            let is_saved = zone == Zone::Saved && is_older(status.ctime);
            let danger = intent.danger(status, zone).filter(|_| !is_saved);
            let outcome = danger.map_or(keeping::NOT_NEEDED, |danger| {
                keep::keep(rules, path, status, danger)
            });
            record_present(&log, path, status, outcome);
            noted.slot = Some(slot);
            noted.kept = Some(*status).filter(|_| outcome == keeping::KEPT);
            if status.is_file() && danger.is_none() && !is_saved {
                Content::Unkept
            } else {
                Content::Safe
            }
        }
        (Entered::No, _) => {
            log.append(kind::ABSENT, 0, path.bytes(), [b"", b""]);
            Content::Safe
        }
    };
    if matches!(intent, Intent::Link | Intent::Arrive) {
        log.strike_out(slot);
    } else if content == Content::Safe {
        log.enter(slot);
    }
    content
}

fn record_present(log: &Log, path: &Path, status: &Status, outcome: u8) {
    if status.is_link() {
        return record_link(log, path, status);
    }
    let extra = [log::bytes_of(status), b""];
    log.append(kind::PRESENT, outcome, path.bytes(), extra);
    if sys::list_attributes(path.text(), &mut []) > 0 {
        record_attributes(log, path);
    }
}

#[inline(never)]
fn record_link(log: &Log, path: &Path, status: &Status) {
    let mut target = Path::new();
    target.set_to_target_of(path.text());
    let extra = [log::bytes_of(status), target.bytes()];
    log.append(kind::PRESENT, keeping::NOT_NEEDED, path.bytes(), extra);
}

#[inline(never)]
fn record_attributes(log: &Log, path: &Path) -> Option<()> {
    /// The kernel's limit, for the list as for a value.
    const MOST_BYTES: usize = 64 << 10;
    let mut scratch = Scratch::new(2 * MOST_BYTES)?;
    let (names, value) = scratch.bytes().split_at_mut_checked(MOST_BYTES)?;
    let length = sys::list_attributes(path.text(), names);
    for name in names.get(..length)?.split_inclusive(|byte| *byte == 0) {
        if let Ok(length) = sys::read_attribute(path.text(), name.as_ptr().cast(), value) {
            let extra = [name, value.get(..length)?];
            log.append(kind::ATTRIBUTE, 0, path.bytes(), extra);
        }
    }
    Some(())
}

/// A rename takes each path below `from` away, and makes its twin below `to`.
#[inline(never)]
pub(crate) fn before_rename(from: Given, to: Given, flags: u32) -> Noted {
    const NO_REPLACE: u32 = 1;
    const EXCHANGE: u32 = 2;
    let mut source = Path::new();
    let mut target = Path::new();
    let mut noted = Noted::default();
    if let Some(rules) = log::rules()
        && let Some(Some(moving)) = located(from, &mut source)
        && let Some(replaced) = located(to, &mut target)
    {
        match replaced {
            Some(replaced)
                if (replaced.device, replaced.inode) == (moving.device, moving.inode) => {}
            Some(replaced) if flags & EXCHANGE != 0 => {
                note_tree(rules, &mut source, &moving, &mut target);
                note_tree(rules, &mut target, &replaced, &mut source);
            }
            Some(_) if flags & NO_REPLACE != 0 => {}
            _ if !is_on_the_disk_of(&moving, &mut target) => {}
            _ => {
                note(
                    rules,
                    &target,
                    replaced.as_ref(),
                    Intent::Remove,
                    &mut noted,
                );
                note_tree(rules, &mut source, &moving, &mut target);
            }
        }
    }
    noted
}

/// A rename to another disk fails, and the program then copies and deletes.
fn is_on_the_disk_of(moving: &Status, target: &mut Path) -> bool {
    let mut name = path::Buffer::<256>::new();
    let (parent, last) = path::split(target.bytes());
    let length = parent.len();
    if !moving.is_folder() || name.set(&[last]).is_none() {
        return true;
    }
    target.end_at(length);
    let parent = sys::status_at(CWD, target.text(), 0);
    target.push(name.bytes());
    !parent.is_ok_and(|parent| parent.disk() != moving.disk())
}

fn note_tree(rules: Rules, source: &mut Path, status: &Status, target: &mut Path) {
    let is_unwatched = |path: &[u8]| {
        matches!(rules.zone_of(path), Zone::PassedOver | Zone::Build) && !rules.has_rule_below(path)
    };
    // A build folder itself lies in a place that is watched, and its loss counts.
    let is_a_build_folder = rules.zone_of(source.bytes()) == Zone::Build
        && rules.zone_of(path::split(source.bytes()).0) != Zone::Build;
    if is_unwatched(source.bytes()) && is_unwatched(target.bytes()) && !is_a_build_folder {
        return;
    }
    note_move(rules, source, status, target);
    if !status.is_folder() {
        return;
    }
    let source_length = source.bytes().len();
    let target_length = target.bytes().len();
    let walked = path::walk(source, &mut |path, status| {
        let inside = path.bytes().get(source_length..).unwrap_or_default();
        match target.push(inside) {
            Some(()) => note_move(rules, path, status, target),
            None => admit_a_miss(),
        }
        target.end_at(target_length);
    });
    source.end_at(source_length);
    if walked.is_none() {
        admit_a_miss();
    }
}

fn note_move(rules: Rules, source: &Path, status: &Status, target: &Path) {
    let zones = (rules.zone_of(source.bytes()), rules.zone_of(target.bytes()));
    let stays_a_build = zones == (Zone::Build, Zone::Build);
    // Where the snapshot is trusted, an old file would pass for saved.
    let intent = match zones {
        (_, Zone::Followed) => Intent::Move,
        _ if stays_a_build => Intent::Move,
        _ => Intent::MoveOutOfSight,
    };
    let unused = &mut Noted::default();
    let arrival = match note(rules, source, Some(status), intent, unused) {
        _ if stays_a_build => Intent::Arrive,
        Content::Safe => Intent::Make,
        Content::Unkept => Intent::Link,
    };
    match path::status_of(CWD, target.text()) {
        Ok(None) => {
            note(rules, target, None, arrival, unused);
        }
        _ if arrival == Intent::Link => {
            if let Some(log) = Log::open() {
                log.strike_out(Slot::of(target.bytes()));
            }
        }
        _ => {}
    }
}

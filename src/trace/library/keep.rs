//! Keeping the content of a file that is about to be lost.

use core::sync::atomic::{AtomicU64, Ordering};

use crate::copy::{Limits, copy};
use crate::format::{COPY, HOLDING, KEPT, LINK, Rules, Status, keeping, rule};
use crate::log::file_of_trace;
use crate::path::{Path, ShortPath};
use crate::sys::{self, AT_SYMLINK_NOFOLLOW, CWD, EEXIST, Text};

/// A file that is opened for writing is often only read, as a database is. Past this size a copy on the off chance would
/// slow every such command.
const MOST_BYTES_ON_THE_OFF_CHANCE: u64 = 256 << 20;

/// On another disk, a file up to this size is copied, so that most commands leave no folder of ours there.
const MOST_BYTES_COPIED_FROM_AFAR: u64 = 1 << 20;

/// A link frees no space, and a command that deletes on a disk this full needs that space.
const AS_GOOD_AS_FULL: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Danger {
    MayBeWritten,
    Truncated,
    /// Its last name goes, so a link is as good as a copy.
    Unlinked,
    /// The same for build output, which the command is likely to make again.
    CleanedUp,
    /// It lives on under a name that is not followed. A link would show in its count, which some programs refuse.
    MovesOutOfSight,
}

/// Gives one of [`keeping`].
#[inline(never)]
pub(crate) fn keep(rules: Rules, path: &Path, status: &Status, danger: Danger) -> u8 {
    let copy_up_to = |most_bytes: u64| copy_within(rules, path.text(), status, most_bytes);
    let link = || link_into(Place::Trace, path.text(), status) || hold(rules, path, status);
    let outcome = match danger {
        Danger::MayBeWritten => return copy_up_to(MOST_BYTES_ON_THE_OFF_CHANCE),
        Danger::Truncated => return copy_up_to(u64::MAX),
        Danger::CleanedUp if !leaves_room_to_build(path, status) => return keeping::NO_ROOM,
        Danger::Unlinked | Danger::MovesOutOfSight if is_on_a_full_disk(path) => {
            return copy_up_to(u64::MAX);
        }
        Danger::MovesOutOfSight => copy_up_to(MOST_BYTES_ON_THE_OFF_CHANCE),
        _ if link_into(Place::Trace, path.text(), status) => keeping::KEPT,
        Danger::Unlinked | Danger::CleanedUp => copy_up_to(MOST_BYTES_COPIED_FROM_AFAR),
    };
    if outcome == keeping::KEPT || link() {
        keeping::KEPT
    } else {
        copy_up_to(u64::MAX)
    }
}

fn is_on_a_full_disk(path: &Path) -> bool {
    sys::free_bytes(path.text()) < AS_GOOD_AS_FULL
}

/// A new build needs as much space as the old one would have freed.
fn leaves_room_to_build(path: &Path, status: &Status) -> bool {
    static CLEANED_UP: AtomicU64 = AtomicU64::new(0);
    let bytes = status.blocks.saturating_mul(512);
    let earlier = CLEANED_UP.fetch_add(bytes, Ordering::Relaxed);
    let spare = sys::free_bytes(path.text()).saturating_sub(AS_GOOD_AS_FULL);
    earlier.saturating_add(bytes) < spare
}

pub(crate) fn copy_within(rules: Rules, path: Text, status: &Status, most_bytes: u64) -> u8 {
    let mut kept = ShortPath::new();
    if name_in(Place::Trace, status, COPY, &mut kept).is_none() {
        return keeping::NO_ROOM;
    }
    if sys::exists(kept.text()) {
        return keeping::KEPT;
    }
    let limits = Limits {
        most_bytes: most_bytes.min(rules.number(rule::MOST_COPIED_BYTES) as u64),
        min_free_bytes: rules.number(rule::MIN_FREE_BYTES) as u64,
    };
    copy(path, status.size, kept.text(), &limits)
}

#[derive(Clone, Copy)]
enum Place {
    Trace,
    /// A folder on the file's own disk, by way of a symbolic link in the trace's.
    Holding,
}

fn folder_of(place: Place, status: &Status, path: &mut ShortPath) -> Option<()> {
    match place {
        Place::Trace => file_of_trace(KEPT, path),
        Place::Holding => {
            file_of_trace(HOLDING, path)?;
            let name = status.kept_name();
            let device = name.first_chunk::<16>()?;
            path.push(device)?;
            path.push_number(status.mount as u32)
        }
    }
}

fn name_in(place: Place, status: &Status, ending: &str, path: &mut ShortPath) -> Option<()> {
    folder_of(place, status, path)?;
    path.push_name(&status.kept_name())?;
    path.push(ending.as_bytes())
}

#[inline(never)]
fn link_into(place: Place, path: Text, status: &Status) -> bool {
    let mut kept = ShortPath::new();
    name_in(place, status, LINK, &mut kept).is_some()
        && matches!(sys::link(path, kept.text()), Ok(_) | Err(EEXIST))
}

/// A link cannot leave its disk. The folder for it goes into the highest one there that the user can write, which is one
/// that the user's commands cannot remove.
#[inline(never)]
fn hold(rules: Rules, path: &Path, status: &Status) -> bool {
    let mut pointer = ShortPath::new();
    let mut trace = ShortPath::new();
    let is_elsewhere = folder_of(Place::Trace, status, &mut trace).is_some()
        && sys::status_at(CWD, trace.text(), 0).is_ok_and(|it| it.disk() != status.disk());
    if !is_elsewhere || folder_of(Place::Holding, status, &mut pointer).is_none() {
        return false;
    }
    if !sys::exists(pointer.text()) {
        let mut folder = ShortPath::new();
        let slashes = (path.bytes().iter().enumerate()).filter(|(_, byte)| **byte == b'/');
        let mut places = slashes.filter_map(|(at, _)| path.bytes().get(..=at));
        if places.any(|place| make_holding_folder(rules, place, status, &mut folder).is_some()) {
            sys::make_symbolic_link(folder.text(), pointer.text());
        }
    }
    link_into(Place::Holding, path.text(), status)
}

/// In a work tree it goes where `git status` does not show it.
fn make_holding_folder(
    rules: Rules,
    place: &[u8],
    file: &Status,
    folder: &mut ShortPath,
) -> Option<()> {
    let folder_at = |path: &ShortPath| {
        let status = sys::status_at(CWD, path.text(), AT_SYMLINK_NOFOLLOW).ok()?;
        (status.is_folder() && status.disk() == file.disk()).then_some(status)
    };
    folder.set(&[place, b".git/"])?;
    if folder_at(folder).is_none() {
        folder.set(&[place])?;
        folder_at(folder)?;
    }
    folder.push(rules.texts(rule::HOLDING_NAME).next()?)?;
    sys::make_folder(folder.text());
    (folder_at(folder)?.user == sys::user_id()).then_some(())
}

/// The call failed, so the file stays, and must not have a name more than it had.
#[inline(never)]
pub(crate) fn drop_link(status: &Status) {
    let mut kept = ShortPath::new();
    for place in [Place::Trace, Place::Holding] {
        if name_in(place, status, LINK, &mut kept).is_some() {
            sys::unlink(kept.text());
        }
    }
}

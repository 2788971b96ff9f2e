//! Copying a file, and mirroring the store, from inside a process that must not notice.

use crate::format::{MIRROR, Rules, Status, below, keeping, rule};
use crate::log;
use crate::machine::O_NOFOLLOW;
use crate::path::{self, Path, ShortPath};
use crate::sys::{self, CWD, EEXIST, File, O_CREAT, O_EXCL, O_NONBLOCK, O_WRONLY, Text};

pub(crate) struct Limits {
    pub(crate) most_bytes: u64,
    pub(crate) min_free_bytes: u64,
}

/// Gives one of [`keeping`]. Each caller makes a whole copy before its program goes on, and the first to finish names
/// it, so the copy that counts is older than any write.
#[inline(never)]
pub(crate) fn copy(from: Text, size: u64, to: Text, limits: &Limits) -> u8 {
    let mut partial = ShortPath::new();
    let named = log::file_of_trace("partial-", &mut partial)
        .and_then(|()| partial.push_number(sys::thread_id()));
    let flags = O_WRONLY | O_CREAT | O_EXCL;
    let Some(copy) = named.and_then(|()| File::open(CWD, partial.text(), flags).ok()) else {
        return keeping::NO_ROOM;
    };
    copy.make_private();
    let mut outcome = fill(&copy, sys::free_bytes(partial.text()), from, size, limits);
    if outcome == keeping::KEPT && sys::link(partial.text(), to).is_err_and(|why| why != EEXIST) {
        outcome = keeping::NO_ROOM;
    }
    sys::unlink(partial.text());
    outcome
}

fn fill(copy: &File, free_bytes: u64, from: Text, size: u64, limits: &Limits) -> u8 {
    let Ok(original) = File::open(CWD, from, O_NOFOLLOW | O_NONBLOCK) else {
        return keeping::UNREADABLE;
    };
    let outcome = if copy.clone_of(&original) {
        keeping::KEPT
    } else if size > limits.most_bytes {
        keeping::TOO_LARGE
    } else if free_bytes < size.saturating_add(limits.min_free_bytes)
        || copy.copy_from(&original, size).is_err()
    {
        keeping::NO_ROOM
    } else {
        keeping::KEPT
    };
    // Closing any descriptor of a file drops all the process's locks on it, which can ruin a database.
    if original.is_locked() {
        core::mem::forget(original);
    }
    outcome
}

/// The command has set about the store. Every file of it gets a second name in the shelter, which from then on is the
/// store, and the command deletes the first names as if doover were not there.
#[inline(never)]
pub(crate) fn shelter_the_store(rules: Rules) -> Option<()> {
    let mut shelter = ShortPath::new();
    shelter.set(&[rules.texts(rule::SHELTER).next()?])?;
    if sys::exists(shelter.text()) {
        return Some(());
    }
    let mut mirror = ShortPath::new();
    log::file_of_trace(MIRROR, &mut mirror)?;
    if !sys::exists(mirror.text()) {
        return None;
    }
    let store = rules.texts(rule::STORE).next()?;
    let mut source = Path::new();
    source.set(&[store])?;
    let mut twin = Path::new();
    path::walk(&mut source, &mut |path, status| {
        let inside = below(path.bytes(), store).unwrap_or_default();
        if twin.set(&[mirror.bytes(), inside]).is_some() {
            duplicate(path.text(), status, twin.text());
        }
    });
    sys::rename(mirror.text(), shelter.text());
    Some(())
}

fn duplicate(path: Text, status: &Status, twin: Text) {
    const NO_LIMITS: Limits = Limits {
        most_bytes: u64::MAX,
        min_free_bytes: 0,
    };
    if status.is_folder() {
        sys::make_folder(twin);
    } else if sys::link(path, twin).is_err_and(|why| why != EEXIST) && status.is_file() {
        copy(path, status.size, twin, &NO_LIMITS);
    }
}

//! Whether a file is copied or held, and how long that may take.

use std::fs::File;
use std::io;
use std::time::Instant;

use super::Reach;
use super::place::Tier;
use crate::disk;
use crate::model::{GapCause, Hash, Node};
use crate::store::content::Batch;

/// A file this large is held even if it goes alone.
pub(crate) const HOLD_FROM: u64 = 16 << 20;

/// How much can be copied without anyone noticing the wait.
const QUICK_FILES: usize = 5_000;
const QUICK_BYTES: u64 = 128 << 20;

pub(crate) fn is_quick_to_copy<'n>(files: impl Iterator<Item = &'n Node>) -> bool {
    let mut bytes = 0;
    for (counted, file) in files.enumerate() {
        bytes += file.size();
        if counted == QUICK_FILES || bytes > QUICK_BYTES {
            return false;
        }
    }
    true
}

/// Copies a file into the store if there is time for that, and takes its size from `room`.
pub(crate) fn copy_within(
    batch: &Batch,
    file: &File,
    size: u64,
    deadline: Option<Instant>,
    room: &mut u64,
) -> Result<Hash, GapCause> {
    if deadline.is_some_and(|deadline| Instant::now() > deadline) {
        return Err(GapCause::OutOfTime);
    }
    *room = room.checked_sub(size).ok_or(GapCause::NoRoom)?;
    match batch.save_file(file, size, deadline) {
        Ok(hash) => Ok(hash),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(GapCause::OutOfTime),
        Err(error) if disk::is_full(&error) => Err(GapCause::NoRoom),
        Err(_) => Err(GapCause::Unreadable),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Hold,
    /// Within the limits of the project-wide snapshot.
    Copy,
    /// With the time that a target about to be destroyed may take.
    CopyPatiently,
}

/// What decides how one file is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    pub reach: Reach,
    pub tier: Tier,
    /// It is large, or a part of more than is quick to copy.
    pub is_bulky: bool,
    /// It is open or has other names, so that it may be written although its own name goes.
    pub has_another_way_in: bool,
    pub is_read_only: bool,
}

/// The ways to try, in order.
pub(super) fn ways(case: Case) -> &'static [Way] {
    use Way::{Copy, CopyPatiently, Hold};
    let holds_first = case.is_bulky && !case.has_another_way_in;
    match (case.reach, case.tier) {
        (Reach::Removed | Reach::Replaced, Tier::Build) if holds_first => &[Hold, Copy],
        (Reach::Removed | Reach::Replaced, Tier::Build) => &[Copy, Hold],
        (Reach::Removed, _) if holds_first => &[Hold, CopyPatiently],
        (Reach::Removed, _) => &[CopyPatiently, Hold],
        (Reach::Replaced, _) if case.has_another_way_in => &[CopyPatiently, Hold],
        (Reach::Replaced, _) => &[Copy, Hold, CopyPatiently],
        (Reach::Target, Tier::Working | Tier::GitObjects) => &[CopyPatiently],
        (Reach::WorkTree | Reach::Folder, Tier::GitObjects)
            if case.is_bulky && case.is_read_only =>
        {
            &[Hold, Copy]
        }
        _ => &[Copy],
    }
}

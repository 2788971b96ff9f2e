//! The one write that is not atomic. It is for a file whose inode has to stay: one with other names
//! that no snapshot covered, or one that is itself a mount, as in a dev container.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, Mode, OFlags};

use super::metadata::{self, Mtime};
use super::op::Op;
use super::rename::{is_the_same_entry, raced};
use crate::disk;
use crate::model::{Body, GapCause};

/// Copies the staged file over the one in place. An error means that that one is untouched.
pub(super) fn rewrite(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let (found, target) = op.step.now.node().zip(op.target()).ok_or_else(raced)?;
    let (mut staged, _) = disk::open_file(parent, op.staged_name())?;
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::openat(parent, op.name(), flags, Mode::empty())?);
    if found.is_held() || !is_the_same_entry(parent, op.name(), found) {
        return Err(raced());
    }
    disk::reserve_space(&file, target.size())?;
    let written = io::copy(&mut staged, &mut file)
        .and_then(|length| file.set_len(length))
        .and_then(|()| metadata::apply(op, &file, target, Mtime::Untouched))
        .and_then(|()| disk::flush(&file));
    // The change stays on record, so that the store keeps what the file held before.
    if let Err(error) = written {
        let mut torn = disk::stat_open(&file).unwrap_or_else(|_| found.clone());
        torn.body = Body::Unsaved(GapCause::Damaged);
        let reason =
            format!("it was written only in part ({error}). `doover redo` returns what it held");
        op.note_shortfall(torn, reason);
    }
    let _ = rustix::fs::unlinkat(parent, op.staged_name(), AtFlags::empty());
    Ok(())
}

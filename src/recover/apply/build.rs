//! Making one new entry under its staged name.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, OFlags};

use super::files::FileWork;
use super::metadata::{self, Mtime};
use super::op::{How, Op};
use crate::disk;
use crate::model::{Body, GapCause, Node};
use crate::snapshot::HOLD_FROM;
use crate::store::content::{Damaged, Object};

impl FileWork<'_> {
    /// Makes anything but a folder. After an error, nothing of it is left.
    pub(super) fn build(&self, op: &Op, parent: &OwnedFd) -> io::Result<()> {
        let Some(node) = op.target() else {
            return Ok(());
        };
        let name = op.staged_name();
        let built = match &node.body {
            Body::Link(target) => rustix::fs::symlinkat(target.as_slice(), parent, name)
                .map_err(io::Error::from)
                .and_then(|()| metadata::apply_by_name(op, parent, name, mtime_of(op))),
            Body::Fifo => make_fifo(op, parent)
                .and_then(|()| metadata::apply_by_name(op, parent, name, mtime_of(op))),
            Body::Held(_) => self.build_held(op, node, parent),
            _ => match &op.object {
                Some(object) => self.build_copy(op, node, object, parent),
                None => Err(Damaged.into()),
            },
        };
        if built.is_err() {
            let _ = rustix::fs::unlinkat(parent, name, AtFlags::empty());
        }
        self.progress.advance(1);
        built
    }

    /// The file gets a second name. Its link goes only when that name is in place, so a kill loses nothing.
    fn build_held(&self, op: &Op, node: &Node, parent: &OwnedFd) -> io::Result<()> {
        let not_held = || io::Error::other(GapCause::NotHeld.to_string());
        let Some(link) = self.holdings.intact_link_of(node) else {
            let stand_in = self.plan.stand_ins.of(node).ok_or_else(not_held)?;
            let copy = Node {
                xattrs: stand_in.xattrs()?,
                ..node.clone()
            };
            return stand_in.read(node, |object| self.build_copy(op, &copy, object, parent));
        };
        if self.moves_back(node, &link) && link.link_to(parent, op.staged_name()).is_ok() {
            if (link.now.mode, link.now.owner) != (node.mode, node.owner) {
                metadata::apply_by_name(op, parent, op.staged_name(), Mtime::Untouched)?;
            }
            return Ok(());
        }
        let held = File::open(link.path())?;
        let node = Node {
            xattrs: disk::read_xattrs(&held),
            ..node.clone()
        };
        self.build_copy(op, &node, &link.as_object(), parent)
    }

    fn build_copy(
        &self,
        op: &Op,
        node: &Node,
        object: &Object,
        parent: &OwnedFd,
    ) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        // Attributes can be set only on a file that its owner may write. Most files get their mode here, at no cost.
        let mode = metadata::mode(node.permissions() & 0o777 | 0o600);
        let file = File::from(rustix::fs::openat(parent, op.staged_name(), flags, mode)?);
        let zeros = if node.sparse {
            disk::Zeros::LeftAsHoles
        } else {
            disk::Zeros::Written
        };
        let hash = object.copy_to(&file, zeros)?;
        metadata::apply(op, &file, node, mtime_of(op))?;
        if self.syncs_each_file() {
            disk::write_through(&file)?;
        }
        // The next action may know the file by its stamp alone, because it holds it or has no room for it.
        if node.is_held() || self.is_small() || node.size() >= HOLD_FROM {
            op.note_became(Node {
                body: Body::File(hash),
                stamp: disk::stat_open(&file)?.stamp,
                settled: false,
                ..node.clone()
            });
        }
        Ok(())
    }
}

fn mtime_of(op: &Op) -> Mtime {
    match op.how {
        How::Replace => Mtime::Untouched,
        _ => Mtime::AsRecorded,
    }
}

#[cfg(target_os = "linux")]
fn make_fifo(op: &Op, parent: &OwnedFd) -> io::Result<()> {
    let fifo = rustix::fs::FileType::Fifo;
    Ok(rustix::fs::mknodat(
        parent,
        op.staged_name(),
        fifo,
        metadata::mode(0o600),
        0,
    )?)
}

#[cfg(not(target_os = "linux"))]
fn make_fifo(op: &Op, _parent: &OwnedFd) -> io::Result<()> {
    let path = std::ffi::CString::new(crate::model::raw_path::bytes(&op.staged))?;
    // SAFETY: the path is a valid C string for the length of the call.
    match unsafe { libc::mkfifo(path.as_ptr(), 0o600) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

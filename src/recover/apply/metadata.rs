//! Setting owner, attributes, mode and mtime, in that order: each of the first two can change the mode.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use bstr::BString;
use rustix::fs::{AtFlags, Gid, Mode, Timespec, Timestamps, UTIME_OMIT, Uid};
use rustix::io::Errno;

use super::op::Op;
use crate::disk;
use crate::model::{Node, raw_path};
use crate::text::visible_bytes;

const SET_ID_BITS: u32 = 0o6000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mtime {
    AsRecorded,
    /// A file that replaces another has to look new, or build tools would keep what they made from that one.
    Untouched,
}

pub(super) fn mode(permissions: u32) -> Mode {
    Mode::from_bits_truncate(permissions as _)
}

fn times_of(node: &Node) -> Timestamps {
    const SECOND_NS: i64 = 1_000_000_000;
    Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: Timespec {
            tv_sec: node.stamp.mtime.div_euclid(SECOND_NS),
            tv_nsec: node.stamp.mtime.rem_euclid(SECOND_NS) as _,
        },
    }
}

/// Sets the owner as far as the user may, and gives the permissions that go with the result.
fn own(
    node: &Node,
    present: &Node,
    chown: impl Fn(Option<Uid>, Option<Gid>) -> rustix::io::Result<()>,
) -> u32 {
    let user = Some(Uid::from_raw(node.owner.0));
    let group = Some(Gid::from_raw(node.owner.1));
    if present.owner == node.owner || chown(user, group).is_ok() {
        return node.permissions();
    }
    let _ = chown(None, group);
    // A program that ran as its old owner must not come to run as this user.
    if node.is_file() {
        node.permissions() & !SET_ID_BITS
    } else {
        node.permissions()
    }
}

/// Some file systems keep no modes or times, and on some mounts all may write while only the
/// mount's owner may set them. The bytes are worth having all the same.
fn if_allowed(result: rustix::io::Result<()>) -> io::Result<()> {
    match result {
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM | Errno::ACCESS) => Ok(()),
        result => Ok(result?),
    }
}

/// Sets the attributes of `node`, and notes on the op which of them the file does not have now.
/// True if any was tried.
fn set_attributes(op: &Op, file: &File, node: &Node) -> bool {
    if !disk::write_xattrs(file, &node.xattrs) {
        return false;
    }
    let xattrs = disk::read_xattrs(file);
    let missing = node.xattrs.iter().filter(|pair| !xattrs.contains(pair));
    let is_unwanted = |name: &BString| node.xattrs.iter().all(|(wanted, _)| wanted != name);
    let surplus = xattrs.iter().filter(|(name, _)| is_unwanted(name));
    let wrong: Vec<_> = missing
        .chain(surplus)
        .map(|(name, _)| visible_bytes(name))
        .collect();
    if !wrong.is_empty() {
        let reason = format!(
            "it is back, but {} could not be set as it was",
            wrong.join(", ")
        );
        op.note_shortfall(
            Node {
                xattrs,
                ..node.clone()
            },
            reason,
        );
    }
    true
}

/// Notes on the op if the entry did not take the mode that it was given.
fn check_mode(op: &Op, node: &Node, wanted: u32, present: &Node) {
    if present.permissions() != wanted {
        let reason = format!("it is back, but its mode could not be set to {wanted:o}");
        op.note_shortfall(
            Node {
                mode: present.mode,
                ..node.clone()
            },
            reason,
        );
    }
}

pub(super) fn apply(op: &Op, file: &File, node: &Node, mtime: Mtime) -> io::Result<()> {
    let present = disk::stat_open(file)?;
    let permissions = own(node, &present, |user, group| {
        rustix::fs::fchown(file, user, group)
    });
    if set_attributes(op, file, node) || permissions != present.permissions() {
        if_allowed(rustix::fs::fchmod(file, mode(permissions)))?;
        check_mode(op, node, permissions, &disk::stat_open(file)?);
    }
    match mtime {
        Mtime::AsRecorded => if_allowed(rustix::fs::futimens(file, &times_of(node))),
        Mtime::Untouched => Ok(()),
    }
}

/// For what cannot be opened, or not until its mode is back.
pub(super) fn apply_by_name(
    op: &Op,
    parent: &OwnedFd,
    name: &OsStr,
    mtime: Mtime,
) -> io::Result<()> {
    const NO_FOLLOW: AtFlags = AtFlags::SYMLINK_NOFOLLOW;
    let node = op.target().ok_or(io::ErrorKind::NotFound)?;
    let present = disk::stat_at(parent, name)?
        .filter(|present| present.is_link() == node.is_link())
        .ok_or(io::ErrorKind::NotFound)?;
    let permissions = own(node, &present, |user, group| {
        rustix::fs::chownat(parent, name, user, group, NO_FOLLOW)
    });
    if !node.is_link() {
        let chmod = || rustix::fs::chmodat(parent, name, mode(permissions), AtFlags::empty());
        chmod()?;
        if node.knows_attributes()
            && let Ok(file) = open(parent, name, node)
            && set_attributes(op, &file, node)
        {
            chmod()?;
        }
    }
    match mtime {
        Mtime::AsRecorded => if_allowed(rustix::fs::utimensat(
            parent,
            name,
            &times_of(node),
            NO_FOLLOW,
        )),
        Mtime::Untouched => Ok(()),
    }
}

fn open(parent: &OwnedFd, name: &OsStr, node: &Node) -> io::Result<File> {
    if node.is_folder() {
        disk::open_child(parent, name)
    } else {
        disk::open_file(parent, name).map(|(file, _)| file)
    }
}

fn set_folder_modes(folders: &[(BString, u32)], extra: u32) {
    for (folder, permissions) in folders {
        if let Ok((parent, name)) = disk::open_parent(raw_path::from_bytes(folder))
            && matches!(disk::stat_at(&parent, name), Ok(Some(node)) if node.is_folder())
        {
            let _ = rustix::fs::chmodat(parent, name, mode(permissions | extra), AtFlags::empty());
        }
    }
}

/// A folder that cannot be made writable shows as the failure of each step in it.
pub(super) fn unlock(folders: &[(BString, u32)]) {
    set_folder_modes(folders, 0o700);
}

pub(super) fn relock(folders: &[(BString, u32)]) {
    set_folder_modes(folders, 0);
}

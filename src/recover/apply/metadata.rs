//! Setting owner, attributes, mode and mtime, in that order: each of the first two can change the mode.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use bstr::BString;
use rustix::fs::{AtFlags, Gid, Mode, Timespec, Timestamps, UTIME_OMIT, Uid};

use crate::disk;
use crate::model::{Node, raw_path};

const SET_ID_BITS: u32 = 0o6000;

pub(super) fn mode(permissions: u32) -> Mode {
    Mode::from_bits_truncate(permissions as _)
}

fn times_of(node: &Node) -> Timestamps {
    let last_modification = Timespec {
        tv_sec: node.stamp.mtime.div_euclid(1_000_000_000),
        tv_nsec: node.stamp.mtime.rem_euclid(1_000_000_000) as _,
    };
    Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification,
    }
}

/// Sets the owner as far as the user may, and gives the permissions that go with the result.
fn own(
    node: &Node,
    present: &Node,
    chown: impl Fn(Option<Uid>, Option<Gid>) -> rustix::io::Result<()>,
) -> u32 {
    let (user, group) = (
        Some(Uid::from_raw(node.owner.0)),
        Some(Gid::from_raw(node.owner.1)),
    );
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

pub(super) fn apply(file: &File, node: &Node, with_mtime: bool) -> io::Result<()> {
    let present = disk::stat_open(file)?;
    let permissions = own(node, &present, |user, group| {
        rustix::fs::fchown(file, user, group)
    });
    if disk::write_xattrs(file, &node.xattrs) || permissions != present.permissions() {
        tolerate_plain_file_systems(rustix::fs::fchmod(file, mode(permissions)))?;
    }
    if with_mtime {
        tolerate_plain_file_systems(rustix::fs::futimens(file, &times_of(node)))
    } else {
        Ok(())
    }
}

fn tolerate_plain_file_systems(result: rustix::io::Result<()>) -> io::Result<()> {
    match result {
        Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::NOSYS) => Ok(()),
        result => Ok(result?),
    }
}

/// For what cannot be opened, or not until its mode is back.
pub(super) fn apply_by_name(
    parent: &OwnedFd,
    name: &OsStr,
    node: &Node,
    with_mtime: bool,
) -> io::Result<()> {
    let present = disk::stat_at(parent, name)?
        .filter(|present| present.is_link() == node.is_link())
        .ok_or(io::ErrorKind::NotFound)?;
    let permissions = own(node, &present, |user, group| {
        rustix::fs::chownat(parent, name, user, group, AtFlags::SYMLINK_NOFOLLOW)
    });
    if !node.is_link() {
        let chmod = || rustix::fs::chmodat(parent, name, mode(permissions), AtFlags::empty());
        chmod()?;
        let opened = if node.is_folder() {
            disk::open_child(parent, name)
        } else {
            disk::open_file(parent, name).map(|(file, _)| file)
        };
        if let Some(file) = opened.ok().filter(|_| node.unsaved().is_none()) {
            disk::write_xattrs(&file, &node.xattrs);
            chmod()?;
        }
    }
    if with_mtime {
        rustix::fs::utimensat(parent, name, &times_of(node), AtFlags::SYMLINK_NOFOLLOW)?;
    }
    Ok(())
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

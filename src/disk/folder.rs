//! Reaching folders by handle, at any depth, and never through a link.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use bstr::BString;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;

const AS_FOLDER: OFlags = OFlags::DIRECTORY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

/// Enough to name entries relative to a folder, even one that may be searched but not listed.
#[cfg(target_os = "linux")]
const TO_SEARCH: OFlags = AS_FOLDER.union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const TO_SEARCH: OFlags = AS_FOLDER;

/// A handle for `*at` calls. A link anywhere in `path` gives [`io::ErrorKind::NotADirectory`].
pub fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    let opened = match open_folder_at_once(path) {
        // An old kernel, or a sandbox that does not know the call.
        Err(Errno::NOSYS | Errno::PERM | Errno::INVAL) => open_folder_by_steps(path),
        opened => opened,
    };
    opened.map_err(|error| match error {
        Errno::LOOP => io::ErrorKind::NotADirectory.into(),
        error => error.into(),
    })
}

#[cfg(target_os = "linux")]
fn open_folder_at_once(path: &Path) -> rustix::io::Result<OwnedFd> {
    const LONGEST_CALL: usize = 4_000;
    let open = |from: std::os::fd::BorrowedFd, part: &[u8]| {
        rustix::fs::openat2(
            from,
            part,
            TO_SEARCH,
            Mode::empty(),
            rustix::fs::ResolveFlags::NO_SYMLINKS,
        )
    };
    let mut rest = crate::model::raw_path::bytes(path);
    let mut reached: Option<OwnedFd> = None;
    while rest.len() > LONGEST_CALL {
        let cut = memchr::memrchr(b'/', &rest[..LONGEST_CALL]).ok_or(Errno::NAMETOOLONG)?;
        reached = Some(open(
            reached.as_ref().map_or(CWD, AsFd::as_fd),
            &rest[..cut],
        )?);
        rest = &rest[cut + 1..];
    }
    open(reached.as_ref().map_or(CWD, AsFd::as_fd), rest)
}

#[cfg(not(target_os = "linux"))]
fn open_folder_at_once(_path: &Path) -> rustix::io::Result<OwnedFd> {
    Err(Errno::NOSYS)
}

fn open_folder_by_steps(path: &Path) -> rustix::io::Result<OwnedFd> {
    let root = rustix::fs::openat(CWD, "/", TO_SEARCH, Mode::empty())?;
    path.iter().skip(1).try_fold(root, |folder, name| {
        rustix::fs::openat(folder, name, TO_SEARCH, Mode::empty())
    })
}

/// The folder that holds `path`, and the name of `path` in it.
pub fn open_parent(path: &Path) -> io::Result<(OwnedFd, &OsStr)> {
    let name = path.file_name().unwrap_or(OsStr::new("."));
    Ok((open_folder(path.parent().unwrap_or(path))?, name))
}

/// Opens a folder so that it can be listed and its attributes read.
pub fn open_child(parent: impl AsFd, name: &OsStr) -> io::Result<File> {
    Ok(rustix::fs::openat(parent, name, AS_FOLDER, Mode::empty())?.into())
}

/// Opens a folder only for `*at` calls. That is quicker, and no watcher hears of it.
pub fn open_child_to_search(parent: impl AsFd, name: &OsStr) -> io::Result<File> {
    Ok(rustix::fs::openat(parent, name, TO_SEARCH, Mode::empty())?.into())
}

pub fn open_to_list(folder: &Path) -> io::Result<File> {
    open_parent(folder).and_then(|(parent, name)| open_child(parent, name))
}

/// The names in a newly opened folder, sorted, without those that doover itself put there.
pub fn list_names(folder: &File) -> io::Result<Vec<BString>> {
    let own = [super::TEMP_PREFIX, super::HOLDING_PREFIX];
    list_where(folder, |name| {
        !own.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
    })
}

pub fn list_where(folder: &File, is_wanted: impl Fn(&[u8]) -> bool) -> io::Result<Vec<BString>> {
    let mut names = Vec::new();
    for entry in rustix::fs::Dir::new(folder.try_clone()?)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." && is_wanted(name) {
            names.push(BString::from(name));
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// What can be read of a folder, which is nothing if it is missing.
pub fn entries_in(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Whether there is nothing but folders below this newly opened one. The search ends at the first file.
pub fn holds_no_file(folder: &File) -> bool {
    const DEEPEST: usize = 16;
    holds_only_folders(folder, DEEPEST)
}

fn holds_only_folders(folder: &File, depth_left: usize) -> bool {
    let Ok(mut entries) = rustix::fs::Dir::read_from(folder) else {
        return false;
    };
    let is_bare_folder = |name: &[u8]| {
        let child = open_child(folder, std::os::unix::ffi::OsStrExt::from_bytes(name));
        depth_left > 0 && child.is_ok_and(|child| holds_only_folders(&child, depth_left - 1))
    };
    entries.all(
        |entry| match entry.as_ref().map(|entry| entry.file_name().to_bytes()) {
            Ok(b"." | b"..") => true,
            Ok(name) => is_bare_folder(name),
            Err(_) => false,
        },
    )
}

/// Whether this file system is known to stamp a folder each time a name in it comes or goes.
#[cfg(target_os = "linux")]
pub fn tracks_changes(folder: &File) -> bool {
    const EXT_XFS_BTRFS_TMPFS_F2FS_ZFS_OVERLAY: [u32; 7] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x0102_1994,
        0xF2F5_2010,
        0x2FC1_2FC1,
        0x794C_7630,
    ];
    rustix::fs::fstatfs(folder)
        .is_ok_and(|volume| EXT_XFS_BTRFS_TMPFS_F2FS_ZFS_OVERLAY.contains(&(volume.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn tracks_changes(folder: &File) -> bool {
    rustix::fs::fstatfs(folder).is_ok_and(|volume| {
        volume
            .f_fstypename
            .starts_with(&b"apfs\0".map(|byte| byte as _))
    })
}

/// `path` with every link and `..` resolved as far as it exists, and the rest taken as written.
pub fn resolve(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut pending: Vec<PathBuf> = path
        .components()
        .rev()
        .map(|part| PathBuf::from(&part))
        .collect();
    let mut resolved = PathBuf::from("/");
    let mut links = 0;
    while let Some(part) = pending.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => {
                resolved.push(part);
                if links < MAX_LINKS
                    && let Ok(target) = resolved.read_link()
                {
                    links += 1;
                    resolved.pop();
                    pending.extend(target.components().rev().map(|part| PathBuf::from(&part)));
                }
            }
        }
    }
    resolved
}

/// Like [`resolve`], but a link at the very end stays a link.
pub fn resolve_parents(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => resolve(path),
    }
}

//! Looking at one entry of a folder, without ever following a link or blocking on a FIFO.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bstr::BString;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use xattr::FileExt;

use crate::model::{Body, GapCause, Node, Stamp};

/// Longer than the step of the clock that stamps files, on every kernel in use.
pub const TICK: Duration = Duration::from_millis(20);
const SECOND_NS: i64 = 1_000_000_000;

pub fn now_ns() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos() as i64)
}

/// Whether a write after the time `now` is sure to leave another stamp.
pub fn is_settled(stamp: &Stamp, now: i64) -> bool {
    let counts_in_seconds = stamp.ctime % SECOND_NS == 0;
    let tick = if counts_in_seconds {
        2 * SECOND_NS
    } else {
        TICK.as_nanos() as i64
    };
    stamp.ctime.saturating_add(tick) < now
}

/// What `stat` alone tells. A body that has to be read starts out as a gap, and stays one if time runs out.
#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ between platforms"
)]
pub fn node_of(stat: &Stat) -> Node {
    let nanoseconds =
        |seconds: i64, fraction: i64| seconds.saturating_mul(SECOND_NS).saturating_add(fraction);
    let kind = FileType::from_raw_mode(stat.st_mode);
    let is_file = kind == FileType::RegularFile;
    Node {
        body: match kind {
            _ if is_placeholder(stat) => Body::Unsaved(GapCause::InCloud),
            FileType::RegularFile | FileType::Symlink => Body::Unsaved(GapCause::OutOfTime),
            FileType::Directory => Body::Unsaved(GapCause::Unlisted),
            FileType::Fifo => Body::Fifo,
            _ => Body::Unsaved(GapCause::Special),
        },
        mode: stat.st_mode as u32,
        owner: (stat.st_uid, stat.st_gid),
        stamp: Stamp {
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mtime: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        },
        settled: false,
        other_names: if is_file {
            (stat.st_nlink as u32).saturating_sub(1)
        } else {
            0
        },
        sparse: is_file && (stat.st_blocks as u64).saturating_mul(512) < stat.st_size as u64,
        xattrs: Vec::new(),
    }
}

/// Whether the entry only stands for one in iCloud or its like, which reading it would download.
#[cfg(target_os = "macos")]
fn is_placeholder(stat: &Stat) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    stat.st_flags & SF_DATALESS != 0
}

#[cfg(not(target_os = "macos"))]
fn is_placeholder(_stat: &Stat) -> bool {
    false
}

/// `None` if there is no such entry.
pub fn stat_at(folder: impl AsFd, name: &OsStr) -> io::Result<Option<Node>> {
    match rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(stat) => Ok(Some(node_of(&stat))),
        Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The entry at a path, for a caller to whom one that cannot be seen is as good as absent.
pub fn look(path: &Path) -> Option<Node> {
    stat_at(rustix::fs::CWD, path.as_os_str()).ok()?
}

/// The outermost part of a path that is known to be absent.
pub fn topmost_missing(path: &Path) -> Option<&Path> {
    let is_missing =
        |above: &&Path| matches!(stat_at(rustix::fs::CWD, above.as_os_str()), Ok(None));
    path.ancestors().take_while(is_missing).last()
}

pub fn stat_open(file: &File) -> io::Result<Node> {
    Ok(node_of(&rustix::fs::fstat(file)?))
}

/// Opens a regular file for reading, and describes the very file that was opened.
pub fn open_file(folder: impl AsFd, name: &OsStr) -> io::Result<(File, Node)> {
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
    let now = now_ns();
    let mut node = stat_open(&file)?;
    if !node.is_file() {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    if node.unsaved() == Some(GapCause::InCloud) {
        return Err(io::Error::other(GapCause::InCloud.to_string()));
    }
    node.settled = is_settled(&node.stamp, now);
    node.xattrs = read_xattrs(&file);
    Ok((file, node))
}

pub fn read_link(folder: impl AsFd, name: &OsStr) -> Body {
    match rustix::fs::readlinkat(folder, name, Vec::new()) {
        Ok(target) => Body::Link(target.into_bytes().into()),
        Err(_) => Body::Unsaved(GapCause::Unreadable),
    }
}

/// Attributes that the system assigns by itself. They are neither compared nor restored.
pub fn is_systems_own(name: &[u8]) -> bool {
    let is_label = name.starts_with(b"security.") && name != b"security.capability";
    is_label
        || [
            &b"com.apple.provenance"[..],
            b"com.apple.lastuseddate#PS",
            b"com.apple.macl",
        ]
        .contains(&name)
}

pub fn read_xattrs(file: &File) -> Vec<(BString, BString)> {
    let names = file
        .list_xattr()
        .into_iter()
        .flatten()
        .filter(|name| !is_systems_own(name.as_bytes()));
    let read = |name: std::ffi::OsString| {
        let value = file.get_xattr(&name).ok()??;
        Some((name.into_vec().into(), value.into()))
    };
    let mut xattrs: Vec<_> = names.filter_map(read).collect();
    xattrs.sort();
    xattrs
}

/// Makes the file's attributes `wanted`, as far as the user and the file system may. True if they were not.
pub fn write_xattrs(file: &File, wanted: &[(BString, BString)]) -> bool {
    let present = read_xattrs(file);
    for (name, _) in present.iter().filter(|pair| !wanted.contains(pair)) {
        let _ = file.remove_xattr(OsStr::from_bytes(name));
    }
    for (name, value) in wanted.iter().filter(|pair| !present.contains(pair)) {
        let _ = file.set_xattr(OsStr::from_bytes(name), value);
    }
    present != wanted
}

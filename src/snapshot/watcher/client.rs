//! Asking a project's watcher, and knowing where a watcher would not hear of every change.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use socket2::{Domain, SockAddr, Socket, Type};

use super::address::Address;
use super::protocol::{self, Answer, Clock, Identity, Pace, Question};
use crate::model::raw_path;

pub(super) const OVERLAY: u32 = 0x794C_7630;

/// The file systems on which the watcher has been run. None is changed behind the kernel's back.
const EXT_XFS_BTRFS_TMPFS_OVERLAY: [u32; 5] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, OVERLAY];

pub(crate) struct Connection {
    stream: UnixStream,
    pace: Pace,
}

impl Connection {
    /// Fails at once if no watcher is running.
    pub(crate) fn open(address: &Address, pace: Pace) -> io::Result<Self> {
        let folder = File::open(&address.folder)?;
        let patience = match pace {
            Pace::Hurried => Duration::from_millis(100),
            Pace::Background => Duration::from_secs(30),
        };
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        // This also bounds the wait for a watcher that has stopped taking connections.
        socket.set_write_timeout(Some(patience))?;
        socket.set_read_timeout(Some(patience))?;
        socket.connect(&SockAddr::unix(address.socket(&folder))?)?;
        let stream = OwnedFd::from(socket).into();
        Ok(Self { stream, pace })
    }

    /// `entered` are the folders with one of the `build_names` that the scan does not pass over.
    pub(crate) fn ask(
        self,
        root: &Path,
        since: Option<Clock>,
        build_names: &[String],
        entered: Vec<BString>,
    ) -> io::Result<Answer> {
        let question = Question {
            program: Identity::of_this_program()?,
            root: Identity::of(root)?,
            since,
            pace: self.pace,
            build_names: build_names.to_vec(),
            entered,
        };
        protocol::send(&self.stream, &question)?;
        protocol::receive(&self.stream)
    }
}

/// Whether all that this process sees below `root` is on one local disk that reports its changes.
pub(crate) fn can_watch(root: &Path) -> bool {
    let has_no_mount = |table: Vec<u8>| !has_mount_below(&table, root);
    cfg!(target_os = "linux")
        && file_system_of(root).is_some_and(|kind| EXT_XFS_BTRFS_TMPFS_OVERLAY.contains(&kind))
        && std::fs::read("/proc/self/mountinfo").is_ok_and(has_no_mount)
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the field's type differs between platforms"
)]
pub(super) fn file_system_of(path: &Path) -> Option<u32> {
    Some(rustix::fs::statfs(path).ok()?.f_type as u32)
}

fn has_mount_below(table: &[u8], root: &Path) -> bool {
    const MOUNT_POINT: usize = 4;
    let mut prefix = Vec::new();
    for byte in raw_path::bytes(root) {
        match byte {
            b' ' | b'\t' | b'\n' | b'\\' => prefix.extend(format!("\\{byte:03o}").bytes()),
            _ => prefix.push(*byte),
        }
    }
    prefix.push(b'/');
    table
        .lines()
        .filter_map(|line| line.split_str(" ").nth(MOUNT_POINT))
        .any(|point| point.starts_with(&prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mount_strictly_below_the_root_counts() {
        let table = b"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:5 / /my\\040work/app/data rw - tmpfs tmpfs rw\n";
        assert!(has_mount_below(table, Path::new("/my work/app")));
        assert!(!has_mount_below(table, Path::new("/my work/app/data")));
        assert!(!has_mount_below(table, Path::new("/my work/ap")));
    }
}

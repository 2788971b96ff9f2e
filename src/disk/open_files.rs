//! Which files other processes have open.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// `None` where it is looked up only when someone asks.
    name: Option<String>,
}

impl Process {
    pub fn name(&self) -> String {
        let look_up = || std::fs::read_to_string(format!("/proc/{}/comm", self.pid)).ok();
        let name = self.name.clone().or_else(look_up).unwrap_or_default();
        name.trim_end().to_owned()
    }
}

/// One look at all the processes that this user may see.
pub struct OpenFiles {
    /// `None` if the system did not answer in time.
    by_path: Option<HashMap<PathBuf, Vec<Process>>>,
}

impl OpenFiles {
    pub fn now() -> Self {
        let by_path = list().map(|open| {
            let mut by_path: HashMap<PathBuf, Vec<Process>> = HashMap::new();
            for (path, process) in open {
                let processes = by_path.entry(path).or_default();
                if !processes.contains(&process) {
                    processes.push(process);
                }
            }
            by_path
        });
        Self { by_path }
    }

    /// The processes that have this path open, or a deleted file that once had it.
    pub fn users_of(&self, path: &Path) -> &[Process] {
        let found = self.by_path.as_ref().and_then(|open| open.get(path));
        found.map_or(&[], Vec::as_slice)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.by_path
            .iter()
            .flatten()
            .map(|(path, _)| path.as_path())
    }

    /// True as well if that could not be found out.
    pub fn may_include(&self, path: &Path) -> bool {
        self.by_path.is_none() || !self.users_of(path).is_empty()
    }
}

/// Whether any process can write to the file as it has it open or mapped, even one of another user or in a container.
/// The kernel refuses a lease for reading in just that case. `None` if it does not say, as of another user's file.
#[cfg(target_os = "linux")]
pub fn has_a_writer(folder: impl AsFd, name: &OsStr) -> Option<bool> {
    const F_SETSIG: libc::c_int = 10;
    let (file, _) = super::open_file(folder, name).ok()?;
    if !super::tracks_changes(&file) {
        return None;
    }
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
    // SAFETY: the descriptor is open, and neither call takes a pointer. The lease ends when it is closed.
    let is_leased = unsafe {
        // A writer who comes just now raises a signal, and this one does not end the process.
        libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if is_leased {
        return Some(false);
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

#[cfg(not(target_os = "linux"))]
pub fn has_a_writer(_folder: impl AsFd, _name: &OsStr) -> Option<bool> {
    None
}

#[cfg(target_os = "linux")]
fn list() -> Option<Vec<(PathBuf, Process)>> {
    use crate::model::raw_path;

    let mut open = Vec::new();
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        let pid = entry.file_name().to_str().and_then(|pid| pid.parse().ok());
        let Some(pid) = pid.filter(|pid| *pid != std::process::id()) else {
            continue;
        };
        let Ok(descriptors) = std::fs::read_dir(entry.path().join("fd")) else {
            continue;
        };
        let process = Process { pid, name: None };
        for target in descriptors.flatten().flat_map(|fd| fd.path().read_link()) {
            let target = raw_path::bytes(&target);
            let path = raw_path::from_bytes(target.strip_suffix(b" (deleted)").unwrap_or(target));
            if path.is_absolute() {
                open.push((path.to_owned(), process.clone()));
            }
        }
    }
    Some(open)
}

#[cfg(not(target_os = "linux"))]
fn list() -> Option<Vec<(PathBuf, Process)>> {
    use std::time::Duration;

    let mut lsof = std::process::Command::new("lsof");
    let user = rustix::process::geteuid().as_raw().to_string();
    lsof.args(["-nP", "-Fpcn", "-u", &user]);
    let output = super::output_within(&mut lsof, b"", Duration::from_secs(3), 64 << 20).ok()?;
    let mut open = Vec::new();
    let mut process = Process { pid: 0, name: None };
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        match line.split_at_checked(1) {
            Some(("p", pid)) => process.pid = pid.parse().unwrap_or(0),
            Some(("c", name)) => process.name = Some(name.to_owned()),
            Some(("n", path)) if process.pid != std::process::id() => {
                open.push((PathBuf::from(path), process.clone()));
            }
            _ => {}
        }
    }
    Some(open)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn a_writer_is_told_from_a_reader() {
        let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
        let folder = File::open(scratch.path()).unwrap();
        let path = scratch.path().join("file");
        let node = rustix::fs::FileType::RegularFile;
        rustix::fs::mknodat(&folder, "file", node, 0o600.into(), 0).unwrap();

        let _reader = File::open(&path).unwrap();
        assert_eq!(has_a_writer(&folder, "file".as_ref()), Some(false));
        let _writer = File::options().write(true).open(&path).unwrap();
        assert_eq!(has_a_writer(&folder, "file".as_ref()), Some(true));
    }
}

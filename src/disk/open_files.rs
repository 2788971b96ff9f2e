//! Which files other processes have open.

use std::collections::HashMap;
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

//! The folder in which one command's shell, its processes and the hooks meet. It lies beside the shelter, so that a
//! command that deletes the home does not take it along.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::Pid;

use super::format::{FOR_THE_SHELL, HOLDING, KEPT, LOG, MIRROR, PRELOADED, RECORDS_AT, WHOLE};
use super::{LIBRARY, rules};
use crate::disk;
use crate::model::{Action, Stamp, Timestamp, raw_path};
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::store::{Store, shelter};

// These three are symbolic links, which appear in one step and need no room on a full disk.
/// Holds the process id of the command's shell, from the moment that the command starts.
const STARTED: &str = "started";
/// Holds the time at which that shell was found to be gone.
const ENDED: &str = "ended";
/// Is there if the command waited before its start, and the snapshot could not be taken again.
const STALE: &str = "stale";

pub(crate) struct Run {
    pub(super) folder: PathBuf,
    name: String,
}

/// Holds the runs and the sessions of one store.
pub(super) fn folder_of_runs(settings: &Settings) -> PathBuf {
    raw_path::with_suffix(&settings.shelter(), ".runs")
}

/// Anyone can make a folder of that name, and what is in it gets loaded into the user's programs.
pub(super) fn is_trusted(settings: &Settings) -> bool {
    settings.shelter().parent().is_some_and(disk::is_private)
}

pub(super) fn create_folder_of_runs(settings: &Settings) -> Result<()> {
    let folder = folder_of_runs(settings);
    disk::create_private_folder(&folder)?;
    ensure!(
        is_trusted(settings),
        "{} is not in a private folder of this user",
        folder.display()
    );
    Ok(())
}

impl Run {
    /// The time only tells this action from one with its id in a store that was deleted.
    fn named_for(settings: &Settings, action: &Action) -> Self {
        let name = format!("{}-{}", action.id, action.started_at.as_millis());
        Self::named(settings, name)
    }

    fn named(settings: &Settings, name: String) -> Self {
        let folder = folder_of_runs(settings).join(&name);
        Self { folder, name }
    }

    pub(crate) fn create(settings: &Settings, action: &Action) -> Result<Self> {
        create_folder_of_runs(settings)?;
        let run = Self::named_for(settings, action);
        disk::create_private_folder(&run.folder)?;
        Ok(run)
    }

    pub(crate) fn of(settings: &Settings, action: &Action) -> Option<Self> {
        Self::named_for(settings, action).if_there(settings)
    }

    pub(crate) fn find(settings: &Settings, name: &str) -> Option<Self> {
        Self::named(settings, name.to_owned()).if_there(settings)
    }

    fn if_there(self, settings: &Settings) -> Option<Self> {
        (self.folder.is_dir() && is_trusted(settings)).then_some(self)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Lays out all that the library needs. For a second snapshot only the rules change, which takes no new room.
    pub(crate) fn prepare_trace(
        &self,
        settings: &Settings,
        call: &str,
        action: &Action,
        snapshot: &Snapshot,
        since: Timestamp,
    ) -> Result<()> {
        let rules = rules::for_command(settings, action, snapshot, since, &self.holding_name());
        let prepared = match File::options().write(true).open(self.folder.join(LOG)) {
            Ok(log) => log.write_all_at(&rules, 0).map_err(Into::into),
            Err(_) => self.lay_out_trace(settings, call, &rules),
        };
        prepared.inspect_err(|_| self.turn_off())
    }

    /// The log comes last, since that is what turns the library on.
    fn lay_out_trace(&self, settings: &Settings, call: &str, rules: &[u8]) -> Result<()> {
        let volume = rustix::fs::statvfs(&self.folder)?;
        ensure!(
            volume.f_flag.bits() & NO_EXECUTE == 0,
            "programs cannot be loaded from {}",
            self.folder.display()
        );
        self.write_library()?;
        File::create(self.folder.join(WHOLE))?;
        let mirror = self.folder.join(MIRROR);
        disk::create_private_folder(&mirror)?;
        shelter::write_papers(settings, &mirror, call)?;

        disk::create_private_folder(&self.folder.join(KEPT))?;
        let partial = self.folder.join("rules");
        let mut log = disk::private_file().truncate(true).open(&partial)?;
        log.write_all(rules)?;
        log.set_len(RECORDS_AT)?;
        Ok(fs::rename(partial, self.folder.join(LOG))?)
    }

    fn write_library(&self) -> io::Result<()> {
        let preloaded = self.preloaded_library();
        let mut options = disk::private_file();
        let mut file = options.mode(0o700).create_new(true).open(&preloaded)?;
        file.write_all(LIBRARY)?;
        fs::hard_link(preloaded, self.folder.join(FOR_THE_SHELL))
    }

    /// The trace's own, and then those that the library made on other disks.
    pub(super) fn keeping_folders(&self) -> Vec<PathBuf> {
        let pointers = names_in(&self.folder).into_iter();
        let elsewhere = pointers
            .filter(|name| name.starts_with(HOLDING))
            .filter_map(|name| self.folder.join(name).read_link().ok());
        [self.folder.join(KEPT)]
            .into_iter()
            .chain(elsewhere)
            .collect()
    }

    fn holding_name(&self) -> String {
        format!("{}{}", disk::HOLDING_PREFIX, self.name)
    }

    pub(crate) fn has_trace(&self) -> bool {
        self.folder.join(LOG).exists()
    }

    pub(crate) fn preloaded_library(&self) -> PathBuf {
        self.folder.join(PRELOADED)
    }

    pub(crate) fn mark_started(&self, shell: u32) -> io::Result<()> {
        self.put_number(STARTED, shell.into())
    }

    pub(crate) fn mark_stale(&self) -> io::Result<()> {
        if self.is_stale() {
            return Ok(());
        }
        self.put_number(STALE, 1)
    }

    /// Whether the snapshot lacks what was changed while the command waited to start.
    pub(crate) fn is_stale(&self) -> bool {
        self.number_in(STALE).is_some()
    }

    fn put_number(&self, name: &str, number: i64) -> io::Result<()> {
        std::os::unix::fs::symlink(number.to_string(), self.folder.join(name))
    }

    fn number_in(&self, name: &str) -> Option<i64> {
        let text = self.folder.join(name).read_link().ok()?;
        text.to_str()?.parse().ok()
    }

    /// `None` until the command starts, and again once its action is final.
    fn shell(&self) -> Option<Pid> {
        Pid::from_raw(self.number_in(STARTED)?.try_into().ok()?)
    }

    /// They differ whenever the command's shell or its trace has had more to say.
    pub(crate) fn stamps(&self) -> Vec<Stamp> {
        let nodes = disk::entries_in(&self.folder).filter_map(|entry| disk::look(&entry.path()));
        nodes.map(|node| node.stamp).collect()
    }

    pub(crate) fn has_started(&self) -> bool {
        self.shell().is_some()
    }

    pub(crate) fn mark_ended(&self) -> Timestamp {
        let now = Timestamp::now();
        let _ = self.put_number(ENDED, now.as_millis());
        now
    }

    /// When the command's shell ended, if it has.
    pub(crate) fn ended_at(&self) -> Option<Timestamp> {
        if let Some(millis) = self.number_in(ENDED) {
            return Some(Timestamp::from_millis(millis));
        }
        let is_gone = rustix::process::test_kill_process(self.shell()?).is_err();
        is_gone.then(|| self.mark_ended())
    }

    /// Waits for the shell to end. False if the action became final first.
    pub(crate) fn wait_for_the_end(&self) -> bool {
        const PAUSE: Duration = Duration::from_millis(50);
        while self.has_started() {
            if self.ended_at().is_some() {
                return true;
            }
            std::thread::sleep(PAUSE);
        }
        false
    }

    /// Whether a process that the command started still runs with the library, as a server does.
    pub(crate) fn has_survivors(&self) -> bool {
        let Some(shell) = self.shell().map(Pid::as_raw_pid) else {
            return false;
        };
        let has_library = |process: &i32| {
            let mapped = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
            memchr::memmem::find(&mapped, raw_path::bytes(&self.folder)).is_some()
        };
        // Ids grow until they wrap around, and reading every process's maps would take long.
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let newest = load
            .split_whitespace()
            .last()
            .and_then(|id| id.parse().ok());
        let has_wrapped = newest.is_none_or(|newest: i32| newest < shell);
        let is_younger = |process: &i32| *process > shell || has_wrapped;
        let entries = disk::entries_in(Path::new("/proc"));
        let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        processes.filter(is_younger).any(|it| has_library(&it))
    }

    /// Keeps two looks at the action apart, since the last one removes what both read.
    pub(crate) fn lock(&self, patience: Duration) -> io::Result<Option<File>> {
        let folder = match File::open(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        disk::wait_for_lock(patience, || folder.try_lock())?;
        Ok(Some(folder))
    }

    /// A process that outlives this finds no log, and so hands the library on no more.
    fn turn_off(&self) {
        for file in [LOG, PRELOADED, FOR_THE_SHELL] {
            let _ = fs::remove_file(self.folder.join(file));
        }
    }

    pub(crate) fn remove(self) {
        self.turn_off();
        let holding_name = self.holding_name();
        for folder in self.keeping_folders() {
            if folder.ends_with(&holding_name) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Linux's flag for a file system from which nothing may be run.
const NO_EXECUTE: u64 = 8;

/// Removes the runs of actions that are final or gone, and the sessions that never said that they ended.
pub(crate) fn sweep(store: &Store) -> Result<()> {
    let settings = store.settings();
    // Listed first: a run is made only after its action is on record as open.
    let entries = names_in(&folder_of_runs(settings));
    let open = store.journal().unsettled()?;
    let is_wanted =
        |name: &String| (open.iter()).any(|action| Run::named_for(settings, action).name == *name);
    for name in entries.into_iter().filter(|_| is_trusted(settings)) {
        if name.starts_with(super::session::PREFIX) {
            super::session::remove_if_stale(&folder_of_runs(settings).join(name));
        } else if !is_wanted(&name) {
            Run::named(settings, name).remove();
        }
    }
    Ok(())
}

/// For a scratch store that is about to be deleted.
pub(crate) fn remove_all(settings: &Settings) {
    if is_trusted(settings) {
        let _ = fs::remove_dir_all(folder_of_runs(settings));
    }
}

pub(super) fn names_in(folder: &Path) -> Vec<String> {
    disk::entries_in(folder)
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

//! Small files through which one hook tells a later one something, without either opening the database.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::disk;

pub(in crate::store) const FOLDER: &str = "signals";
/// More would only crowd the agent's context.
const MOST_NOTICES: usize = 4;

/// A short, fixed-length name for any texts, safe as a file name.
pub fn digest(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..20].to_owned()
}

pub struct Markers {
    folder: PathBuf,
    session: String,
}

impl Markers {
    pub fn of(store: &Path, session: &str) -> Self {
        Self {
            folder: store.join(FOLDER),
            session: digest(&[session]),
        }
    }

    fn path(&self, kind: &str, key: &str) -> PathBuf {
        self.folder.join(format!("{}.{kind}.{key}", self.session))
    }

    fn create(&self, path: &Path, options: &std::fs::OpenOptions) -> io::Result<std::fs::File> {
        match options.open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                disk::create_private_folder(&self.folder).and_then(|()| options.open(path))
            }
            opened => opened,
        }
    }

    /// Notes that the end of a call has work to do.
    pub fn mark_open(&self, call: &str) -> io::Result<()> {
        self.create(&self.path("open", call), &disk::private_file())
            .map(drop)
    }

    pub fn is_open(&self, call: &str) -> bool {
        self.path("open", call).exists()
    }

    /// Notes that an open call has run, in case its end cannot be recorded. False if it is not open.
    pub fn mark_ran(&self, call: &str) -> bool {
        std::fs::File::options()
            .write(true)
            .open(self.path("open", call))
            .map(|marker| marker.set_len(1))
            .is_ok()
    }

    pub fn has_run(&self, call: &str) -> bool {
        self.path("open", call)
            .metadata()
            .is_ok_and(|marker| marker.len() > 0)
    }

    pub fn mark_closed(&self, call: &str) {
        let _ = std::fs::remove_file(self.path("open", call));
        let _ = std::fs::remove_file(self.path("covers", call));
        let _ = std::fs::remove_file(self.path("restoring", call));
    }

    /// Notes what has been saved for an open call.
    pub fn mark_covered(&self, call: &str, parts: &[String]) -> io::Result<()> {
        disk::write_private(&self.path("covers", call), &parts.join("\n"))
    }

    pub fn open_calls(&self) -> Vec<String> {
        let prefix = format!("{}.open.", self.session);
        let names =
            disk::entries_in(&self.folder).filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter_map(|name| Some(name.strip_prefix(&prefix)?.to_owned()))
            .collect()
    }

    /// True only the first time that this session meets `cause`, or if that cannot be known.
    pub fn is_news(&self, cause: &[&str]) -> bool {
        let created = self.create(
            &self.path("said", &digest(cause)),
            disk::private_file().create_new(true),
        );
        !created.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    /// Notes that a call is about to run `doover undo` or `redo`. It lasts until the call is closed.
    pub fn mark_restoring(&self, call: &str, text: &str) -> io::Result<()> {
        self.create(
            &self.path("restoring", call),
            disk::private_file().truncate(true),
        )?
        .write_all(text.as_bytes())
    }

    /// Notes that a permission prompt waits for this command.
    pub fn mark_asked(&self, command: &str) -> io::Result<()> {
        self.create(&self.path("asked", command), &disk::private_file())
            .map(drop)
    }

    pub fn is_asked(&self, command: &str) -> bool {
        self.path("asked", command).exists()
    }

    pub fn forget_asked(&self, command: &str) {
        let _ = std::fs::remove_file(self.path("asked", command));
    }

    fn leave(&self, kind: &str, text: &str) -> io::Result<()> {
        self.create(&self.path(kind, ""), disk::private_file().append(true))?
            .write_all(format!("{text}\n").as_bytes())
    }

    /// Of hooks that run together, only one gets it.
    fn take(&self, kind: &str) -> Option<String> {
        let taken = self.path("taken", &std::process::id().to_string());
        std::fs::rename(self.path(kind, ""), &taken).ok()?;
        let text = std::fs::read_to_string(&taken);
        let _ = std::fs::remove_file(taken);
        text.ok()
    }

    pub fn leave_for_person(&self, message: &str) -> io::Result<()> {
        self.leave("person.notice", message)
    }

    pub fn take_for_person(&self) -> Option<String> {
        Some(self.take("person.notice")?.trim_end().to_owned())
    }

    pub fn leave_for_agent(&self, notice: &str) -> io::Result<()> {
        self.leave("notice", notice)
    }

    pub fn take_for_agent(&self) -> Option<String> {
        let notices = self.take("notice")?;
        let lines: Vec<&str> = notices.lines().collect();
        Some(
            match lines.split_at(lines.len().saturating_sub(MOST_NOTICES)) {
                ([], newest) => newest.join("\n"),
                (older, newest) => format!(
                    "doover restored files {} times before this, so any file may have changed.\n{}",
                    older.len(),
                    newest.join("\n")
                ),
            },
        )
    }
}

/// What each call that is about to restore something has noted, in any session.
pub fn restoring(store: &Path) -> Vec<String> {
    let entries = disk::entries_in(&store.join(FOLDER));
    entries
        .filter(|entry| entry.file_name().to_string_lossy().contains(".restoring."))
        .filter_map(|entry| std::fs::read_to_string(entry.path()).ok())
        .collect()
}

/// What has been saved for a call, and how long ago.
pub struct Cover {
    pub parts: HashSet<String>,
    pub age: Duration,
}

/// The covers of the calls that are open in any session.
pub fn covers_of_open_calls(store: &Path) -> Vec<Cover> {
    let folder = store.join(FOLDER);
    let read = |entry: std::fs::DirEntry| {
        let name = entry.file_name();
        let (session, call) = name.to_str()?.split_once(".covers.")?;
        folder
            .join(format!("{session}.open.{call}"))
            .metadata()
            .ok()?;
        let parts = std::fs::read_to_string(entry.path()).ok()?;
        Some(Cover {
            parts: parts.lines().map(str::to_owned).collect(),
            age: disk::age_of(&entry.path()).unwrap_or(Duration::MAX),
        })
    };
    disk::entries_in(&folder).filter_map(read).collect()
}

/// Removes every marker older than `age`.
pub fn expire(store: &Path, age: Duration) {
    remove_where(store, |entry| {
        disk::age_of(&entry.path()).is_some_and(|own| own > age)
    });
}

/// Removes the notices that wait for agents, which name files.
pub fn withdraw_notices(store: &Path) {
    remove_where(store, |entry| {
        entry.file_name().as_encoded_bytes().ends_with(b".notice.")
    });
}

fn remove_where(store: &Path, condition: impl Fn(&std::fs::DirEntry) -> bool) {
    for entry in disk::entries_in(&store.join(FOLDER)).filter(condition) {
        let _ = std::fs::remove_file(entry.path());
    }
}

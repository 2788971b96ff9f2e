//! What a scan and a watcher say to each other: one question and one answer on a connection.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A moment in what one watcher has seen without a break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Clock {
    /// Random, and chosen anew after each break.
    pub run: u64,
    pub tick: u64,
}

/// How much of a folder may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Extent {
    /// Its own entries.
    Folder,
    /// Anything below it.
    Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Pace {
    /// Someone waits, and would rather walk than wait for the watcher.
    Hurried,
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let found = path.metadata()?;
        Ok(Self {
            device: found.dev(),
            inode: found.ino(),
        })
    }

    pub(super) fn of_this_program() -> io::Result<Self> {
        Self::of(Path::new("/proc/self/exe"))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    /// It comes first, so that a watcher of any version can tell that it has been replaced.
    pub program: Identity,
    pub root: Identity,
    pub since: Option<Clock>,
    pub pace: Pace,
    /// Nothing below a folder with one of these names is watched, unless it is among `entered`.
    pub build_names: Vec<String>,
    pub entered: Vec<BString>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub clock: Clock,
    /// `None` if the watcher cannot tell what has changed since the clock of the question.
    pub changed: Option<Vec<(BString, Extent)>>,
}

pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&postcard::to_stdvec(message).map_err(io::Error::other)?)?;
    stream.shutdown(Shutdown::Write)
}

/// A message that was cut short does not decode.
pub(super) fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

//! What is known of the places that a command puts at risk, on one side of it.

use std::path::PathBuf;
use std::time::Duration;

use bstr::BString;

use super::{Database, Hash, Node, Resource, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Snapshot {
    pub roots: Vec<Root>,
    pub readings: Readings,
    /// When the command became free to start.
    pub ready_at: Timestamp,
    /// Part of the command may run on after it returns.
    pub detaches: bool,
    /// Analysis found that the command runs git in a way that can change a repository.
    pub runs_git: bool,
    /// The machine's uptime when it was taken, unless an older doover took it.
    pub uptime: Option<Duration>,
}

impl Snapshot {
    /// Whether nothing is there yet, as before a command that makes a new file.
    pub(crate) fn is_empty(&self) -> bool {
        self.roots.iter().all(|root| root.node.is_none()) && self.readings == Readings::default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Root {
    pub path: PathBuf,
    pub reach: Reach,
    /// `None` if nothing is there.
    pub node: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// A target that is not entered, if it is a folder.
    Entry,
    /// A target that can only be unlinked, so that its files may be held by links.
    Removed,
    /// A target that is to be unlinked, in a line that might write to it first.
    Replaced,
    Target,
    /// A git work tree, less its ignored build folders.
    WorkTree,
    /// A project that is not a repository, or a git folder.
    Folder,
    Shallow,
    Likely,
}

/// What the kinds of resource read on one side of a command. Each has a field of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Readings {
    pub repositories: Vec<Reading>,
    pub custom: Vec<(Resource, BString)>,
    /// The resources whose read failed after the command. It is never stored.
    pub unread: Vec<Resource>,
    pub databases: Vec<DatabaseReading>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DatabaseReading {
    pub database: Database,
    /// The content that says what it held. Before a command, `None` if another reading is of the same database. After
    /// one, `None` if it could not be read.
    pub image: Option<Hash>,
}

/// The refs and the index of one repository.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    pub repository: Repository,
    pub refs: Answer,
    pub index: Answer,
}

/// What git said of its refs, or of its index.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Answer {
    pub listing: Hash,
    /// Folders that are named like build folders but hold tracked files.
    pub build_folders: Vec<BString>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repository {
    /// For a bare repository, the git folder.
    pub work_tree: PathBuf,
    /// Holds HEAD and the index.
    pub git_dir: PathBuf,
    /// Holds the refs and objects. It differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

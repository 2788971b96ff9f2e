//! What analysis hands to capture.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::{Effect, Reason, Resource};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Risk {
    pub effect: Effect,
    pub targets: Vec<Target>,
    /// Folders in which something opaque runs. The project around each is saved.
    pub projects: Vec<PathBuf>,
    /// Folders in which git may change HEAD, refs, the stash, the index or its own files.
    pub repositories: Vec<PathBuf>,
    /// Work trees that git may rewrite, and that are too wide to be a project. What they track is saved.
    pub wide_work_trees: Vec<WorkTree>,
    pub resources: Vec<Resource>,
    /// The calls that may reach a database. They can hold passwords, and are never stored.
    pub database_calls: Vec<DatabaseCall>,
    pub reasons: Vec<Reason>,
    /// Part of the line may go on running after the shell returns.
    pub detaches: bool,
    /// The line calls `doover run`, and does no harm outside it.
    pub runs_doover_run: bool,
    /// Faults in those of the user's rule files that bear on the command.
    pub rule_faults: Vec<super::RuleFault>,
}

impl Risk {
    /// Some part of the line runs code that was not followed.
    pub fn is_opaque(&self) -> bool {
        self.effect >= Effect::Unknown && !self.projects.is_empty()
    }

    /// The line does nothing but run `doover undo` or `redo`, which journal themselves.
    pub fn records_itself(&self) -> bool {
        self.effect == Effect::Safe && self.restores()
    }

    /// Some part of the line runs `doover undo` or `redo`.
    pub fn restores(&self) -> bool {
        let mut rules = self.reasons.iter().map(|reason| reason.rule.as_deref());
        rules.any(|rule| rule == Some("doover.recording"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkTree {
    pub root: PathBuf,
    pub git_folder: PathBuf,
}

/// A word that is `None` is not known until the line runs.
#[derive(Clone, Debug, PartialEq)]
pub struct DatabaseCall {
    pub program: String,
    pub arguments: Vec<Option<String>>,
    /// Those that the line itself exports.
    pub variables: Vec<(String, Option<String>)>,
    /// The start of what a client is given on standard input and in files.
    pub input: String,
    pub folder: Option<PathBuf>,
    pub harm: DatabaseHarm,
    /// It runs on another machine or in a container.
    pub is_remote: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DatabaseHarm {
    /// No rule says that it does any.
    Unknown,
    /// With the text of the reason, which no longer holds once the database is saved.
    ToData(String),
    /// It can take a server's files away, and other things with them.
    ToStorage,
}

impl DatabaseCall {
    pub fn known_variables(&self) -> BTreeMap<String, String> {
        let variables = self.variables.iter().cloned();
        let known = variables.filter_map(|(name, value)| Some((name, value?)));
        known.collect()
    }
}

/// A path that the command may create, change or remove. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// Absolute. Capture resolves `..` and links among its parents, as the kernel would.
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It, or any of what is below it, may be removed or replaced by a rename, and something new may
    /// come to stand there. No file that is there now is written to. A link is not followed.
    Unlink,
    /// Anything may happen to it and all below it, and to what it links to.
    Write,
    /// Only the entry itself is at risk (`mkdir`, `touch`, `chmod`): a folder is not entered.
    Entry,
    /// A guess at what an opaque program touches. Saved last, and only if it is small.
    Likely,
}

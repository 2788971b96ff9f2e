//! Following a file back through what this session's shell commands did to it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, ActionId, Doubt, Kind, Node, State, Subject};
use crate::record::renames;
use crate::store::Store;
use crate::store::journal::{Filter, Recorded};

/// Of a file's earlier versions, git is asked about this many.
const MOST_VERSIONS: usize = 16;
/// So many changes are read in the time that it takes to ask for one.
const CHANGES_A_QUERY: usize = 4;

pub(super) enum Source {
    /// A shell command of this session made the file, and only such commands have changed it since.
    MadeInSession,
    /// The versions from which they made it, newest first. There are none if they have not touched it.
    Reworked(Vec<(PathBuf, Node)>),
}

pub(super) struct Sources<'a> {
    store: &'a Store<'a>,
    session: &'a str,
    /// All paths that the session's commands wrote, if reading those is quicker than a query for each file.
    written: Option<HashSet<OsString>>,
    /// Whether each action that was asked about is a shell command of the session.
    is_own: HashMap<ActionId, bool>,
    /// For each command that was asked about, the old path of each file that it moved.
    moves: HashMap<ActionId, HashMap<PathBuf, PathBuf>>,
}

impl<'a> Sources<'a> {
    /// `files` is how many it will be asked about.
    pub(super) fn new(store: &'a Store<'a>, action: &'a Action, files: usize) -> Result<Self> {
        Ok(Self {
            store,
            session: &action.session,
            written: written_before(store, action, files * CHANGES_A_QUERY)?,
            is_own: HashMap::new(),
            moves: HashMap::new(),
        })
    }

    /// Where the content came from that `action` found at `path`.
    pub(super) fn of(&mut self, action: ActionId, path: &Path, node: &Node) -> Result<Source> {
        let mut versions: Vec<(PathBuf, Node)> = Vec::new();
        let mut until = action.previous();
        loop {
            let (path, node) = versions
                .last()
                .map_or((path, node), |(path, node)| (path, node));
            let Some(last) = self.last_change(path, until)? else {
                break;
            };
            let left_it_so = last
                .change
                .after
                .node()
                .is_some_and(|left| left.same_body(node));
            // Beside a server that the agent started, either may have made a change. Neither is the person.
            let is_a_commands = matches!(last.change.origin.doubt(), None | Some(Doubt::Overlap));
            if !left_it_so || !is_a_commands || !self.is_own_command(last.action)? {
                break;
            }
            until = last.action.previous();
            versions.push(
                match (last.change.before, self.moved_from(last.action, path)?) {
                    (State::Node(found), _) if found.is_file() => (path.to_owned(), found),
                    (_, Some(old_path)) => (old_path, node.clone()),
                    _ => return Ok(Source::MadeInSession),
                },
            );
        }
        // The first is the likeliest to be in git, unless one of the last few was committed.
        if versions.len() > MOST_VERSIONS {
            versions.drain(MOST_VERSIONS - 1..versions.len() - 1);
        }
        Ok(Source::Reworked(versions))
    }

    /// May give `None` for a change that no command of the session made.
    fn last_change(&self, path: &Path, until: ActionId) -> Result<Option<Recorded>> {
        match &self.written {
            Some(written) if !written.contains(path.as_os_str()) => Ok(None),
            _ => (self.store.journal()).change_until(&Subject::Path(path.to_owned()), until),
        }
    }

    fn is_own_command(&mut self, id: ActionId) -> Result<bool> {
        Ok(match self.is_own.entry(id) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let action = self.store.journal().action(id)?;
                *unknown.insert(action.kind == Kind::Shell && action.session == self.session)
            }
        })
    }

    fn moved_from(&mut self, command: ActionId, path: &Path) -> Result<Option<PathBuf>> {
        let moves = match self.moves.entry(command) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let moves = renames(self.store, &self.store.journal().action(command)?)?;
                unknown.insert(moves.into_iter().map(|(old, new)| (new, old)).collect())
            }
        };
        Ok(moves.get(path).cloned())
    }
}

/// The paths that the session's shell commands wrote before `action`. `None` if they made more than `most` changes.
fn written_before(
    store: &Store,
    action: &Action,
    most: usize,
) -> Result<Option<HashSet<OsString>>> {
    let journal = store.journal();
    let mut commands = journal.actions(&Filter {
        session: Some(action.session.clone()),
        kind: Some(Kind::Shell),
        changed: true,
        before: Some(action.id),
        limit: Some(most + 1),
        ..Filter::default()
    })?;
    let are_too_many = commands.len() > most;
    commands.retain(|command| command.counts.total() > command.counts.deleted);
    let changes: usize = commands.iter().map(|command| command.counts.total()).sum();
    if are_too_many || changes > most {
        return Ok(None);
    }
    let mut written = HashSet::new();
    for command in commands {
        let changes = journal.changes(command.id)?;
        written.extend(
            changes
                .iter()
                .filter_map(|it| it.subject.file())
                .map(Into::into),
        );
    }
    Ok(Some(written))
}

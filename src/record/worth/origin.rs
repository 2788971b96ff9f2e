//! Following a file back through what this session's shell commands did to it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, ActionId, Doubt, Kind, Node, State, Subject};
use crate::record::renames;
use crate::store::Store;
use crate::store::journal::{Filter, Recorded};

/// Of a file's earlier versions, git is asked about this many.
const MOST_VERSIONS: usize = 16;

pub(super) enum Source {
    /// A shell command of this session made the file, and only such commands have changed it since.
    MadeInSession,
    /// The versions from which they made it, newest first. There are none if they have not touched it.
    Reworked(Vec<(PathBuf, Node)>),
}

pub(super) struct Sources<'a> {
    store: &'a Store<'a>,
    session: &'a str,
    /// Without them there is nothing to follow, which spares a query for each file.
    has_earlier_commands: bool,
    /// No path between these two, in the order of bytes, has a change on record. So a deleted tree takes few queries.
    unchanged: Option<(PathBuf, Option<PathBuf>)>,
    /// Whether each action that was asked about is a shell command of the session.
    is_own: HashMap<ActionId, bool>,
    /// For each command that was asked about, the old path of each file that it moved.
    moves: HashMap<ActionId, HashMap<PathBuf, PathBuf>>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(store: &'a Store<'a>, action: &'a Action) -> Result<Self> {
        let earlier = store.journal().actions(&Filter {
            session: Some(action.session.clone()),
            kind: Some(Kind::Shell),
            changed: true,
            before: Some(action.id),
            limit: Some(1),
            ..Filter::default()
        })?;
        Ok(Self {
            store,
            session: &action.session,
            has_earlier_commands: !earlier.is_empty(),
            unchanged: None,
            is_own: HashMap::new(),
            moves: HashMap::new(),
        })
    }

    /// Where the content came from that `action` found at `path`.
    pub(super) fn of(&mut self, action: ActionId, path: &Path, node: &Node) -> Result<Source> {
        let mut versions: Vec<(PathBuf, Node)> = Vec::new();
        let mut until = action.previous();
        while self.has_earlier_commands {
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

    fn last_change(&mut self, path: &Path, until: ActionId) -> Result<Option<Recorded>> {
        if let Some((after, before)) = &self.unchanged
            && after.as_os_str() < path.as_os_str()
            && (before.as_ref()).is_none_or(|before| path.as_os_str() < before.as_os_str())
        {
            return Ok(None);
        }
        let journal = self.store.journal();
        let last = journal.change_until(&Subject::Path(path.to_owned()), until)?;
        if last.is_none() {
            self.unchanged = Some((path.to_owned(), journal.next_changed_path(path)?));
        }
        Ok(last)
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

//! Following a file back through what this session's shell commands did to it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Action, ActionId, Kind, Node, State, Subject};
use crate::record::renames;
use crate::store::Store;
use crate::store::journal::Filter;

pub(super) enum Source {
    /// A shell command of this session made the file, and only such commands have changed it since.
    MadeInSession,
    /// The file, as the session's shell commands first found it.
    Found(PathBuf, Node),
    /// They have not touched it.
    Untouched,
}

pub(super) struct Sources<'a> {
    store: &'a Store<'a>,
    /// The session's earlier shell commands that changed something where the files are.
    commands: HashMap<ActionId, Action>,
    /// For each of them that was asked about, the old path of each file that it moved.
    moves: HashMap<ActionId, HashMap<PathBuf, PathBuf>>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(store: &'a Store<'a>, action: &Action) -> Result<Self> {
        let commands = store.journal().actions(&Filter {
            session: Some(action.session.clone()),
            kind: Some(Kind::Shell),
            changed: true,
            before: Some(action.id),
            ..Filter::default()
        })?;
        Ok(Self {
            store,
            commands: commands
                .into_iter()
                .map(|command| (command.id, command))
                .collect(),
            moves: HashMap::new(),
        })
    }

    /// Where the content came from that `action` found at `path`.
    pub(super) fn of(&mut self, action: ActionId, path: &Path, node: &Node) -> Result<Source> {
        if self.commands.is_empty() {
            return Ok(Source::Untouched);
        }
        let journal = self.store.journal();
        let mut source = Source::Untouched;
        let mut until = action.previous();
        loop {
            let (path, node) = match &source {
                Source::Found(path, node) => (path.as_path(), node),
                _ => (path, node),
            };
            let Some(last) = journal.change_until(&Subject::Path(path.to_owned()), until)? else {
                return Ok(source);
            };
            let left_it_so = last
                .change
                .after
                .node()
                .is_some_and(|left| left.same_body(node));
            if !left_it_so
                || !last.change.origin.is_certain()
                || !self.commands.contains_key(&last.action)
            {
                return Ok(source);
            }
            until = last.action.previous();
            source = match (last.change.before, self.moved_from(last.action, path)?) {
                (State::Node(found), _) if found.is_file() => Source::Found(path.to_owned(), found),
                (_, Some(old_path)) => Source::Found(old_path, node.clone()),
                _ => return Ok(Source::MadeInSession),
            };
        }
    }

    fn moved_from(&mut self, command: ActionId, path: &Path) -> Result<Option<PathBuf>> {
        let moves = match self.moves.entry(command) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let moves = renames(self.store, &self.commands[&command])?;
                unknown.insert(moves.into_iter().map(|(old, new)| (new, old)).collect())
            }
        };
        Ok(moves.get(path).cloned())
    }
}

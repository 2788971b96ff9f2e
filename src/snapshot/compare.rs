//! The difference of two snapshots. Folders with equal hashes are never opened.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Reach, Root, Snapshot};
use crate::model::{Body, Change, Hash, Node, State, Subject, Why, sqlite_family};
use crate::store::Store;
use crate::{git, outside};

/// A change, and the latest moment at which it can have happened, in nanoseconds.
pub struct Found {
    pub change: Change,
    pub no_later_than: i64,
}

type Changes = BTreeMap<PathBuf, Found>;

struct Pair {
    path: PathBuf,
    old: Option<Node>,
    new: Option<Node>,
    /// When a parent came or went. What is in a renamed folder keeps its own ctime.
    moved_at: i64,
    parent_ctime: i64,
}

impl Snapshot {
    /// In the order of their subjects.
    pub fn changes(&self, later: &Self, store: Store) -> Result<Vec<Found>> {
        let mut paths = Changes::new();
        for (old, new) in self.roots.iter().zip(&later.roots) {
            compare_root(old, new, store, &mut paths)?;
        }
        self.keep_databases_together(later, store, &mut paths)?;

        let mut found = Vec::new();
        let mut understood = Vec::new();
        for old in &self.repositories {
            if let Some(new) = later.repositories.iter().find(|new| new.repository == old.repository) {
                understood.push(&old.repository);
                found.extend(
                    old.changes(new, store)?
                        .into_iter()
                        .map(|change| Found { no_later_than: git::changed_no_later_than(&change.subject), change }),
                );
            }
        }
        let came_or_went = |path: &Path| {
            paths.get(path).is_some_and(|found| found.change.before.is_folder() != found.change.after.is_folder())
        };
        let fates: Vec<_> =
            paths.iter().map(|(path, found)| git::fate_of(path, &found.change, &understood, came_or_went)).collect();
        for ((path, mut one), fate) in paths.into_iter().zip(fates) {
            match fate {
                git::Fate::Path => {}
                git::Fate::Pruned => one.change.subject = Subject::Pruned(path),
                git::Fate::GitsOwn => continue,
            }
            found.push(one);
        }
        for ((resource, old), (_, new)) in
            self.resources.iter().filter_map(|old| Some((old, later.resources.iter().find(|new| new.0 == old.0)?)))
        {
            if !outside::same_state(old, new) {
                let change = Change::new(
                    Subject::Outside(resource.clone()),
                    State::Value(old.clone()),
                    State::Value(new.clone()),
                );
                found.push(Found { change: Change { named: true, ..change }, no_later_than: i64::MAX });
            }
        }
        found.sort_by(|one, other| one.change.subject.cmp(&other.change.subject));
        found.dedup_by(|one, other| one.change.subject == other.change.subject);
        Ok(found)
    }

    /// A database and its side files make sense only as a set, so all are recorded if one changed.
    fn keep_databases_together(&self, later: &Self, store: Store, paths: &mut Changes) -> Result<()> {
        let may_be_member = |path: &Path, change: &Change| {
            let has_database_size = |state: &State| {
                state.node().is_some_and(|node| node.is_file() && node.size() > 0 && node.size() % 512 == 0)
            };
            has_database_size(&change.before)
                || has_database_size(&change.after)
                || [b"-wal", b"-shm", b"rnal"].iter().any(|end| path.as_os_str().as_bytes().ends_with(*end))
        };
        let families: BTreeSet<_> = paths
            .iter()
            .filter(|(path, found)| may_be_member(path, &found.change))
            .map(|(path, _)| sqlite_family(path))
            .collect();
        for family in families {
            let database = match paths.get(&family[0]) {
                Some(found) if found.change.before.node().is_none_or(|node| node.size() == 0) => {
                    Some(found.change.after.clone())
                }
                Some(found) => Some(found.change.before.clone()),
                None => self.state_of(&family[0], store)?,
            };
            let object =
                database.as_ref().and_then(State::node).map(|node| store.object_of(node)).transpose()?.flatten();
            if !object.is_some_and(|object| super::scope::is_sqlite_header(&object.peek(16))) {
                continue;
            }
            // Merely reading a database makes its shared memory file and an empty log.
            let is_scratch = |path: &PathBuf, change: &Change| {
                *path == family[2]
                    || *path == family[1]
                        && [&change.before, &change.after]
                            .iter()
                            .all(|state| state.node().is_none_or(|node| node.size() == 0))
            };
            let real =
                family.iter().filter_map(|member| paths.get(member).filter(|found| !is_scratch(member, &found.change)));
            let Some(no_later_than) = real.map(|found| found.no_later_than).max() else {
                family.iter().for_each(|member| drop(paths.remove(member)));
                continue;
            };
            for member in family {
                if let Some(found) = paths.get_mut(&member) {
                    found.no_later_than = no_later_than;
                } else if let (Some(before), Some(after)) =
                    (self.state_of(&member, store)?, later.state_of(&member, store)?)
                {
                    paths.insert(
                        member.clone(),
                        Found { change: Change::new(Subject::Path(member), before, after), no_later_than },
                    );
                }
            }
        }
        Ok(())
    }

    /// `None` if the snapshot does not know.
    fn state_of(&self, path: &Path, store: Store) -> Result<Option<State>> {
        'roots: for root in &self.roots {
            let Ok(below) = path.strip_prefix(&root.path) else { continue };
            let mut node = root.node.clone();
            for name in below {
                node = match node.map(|node| node.body) {
                    Some(Body::Folder(hash)) if root.reach != Reach::Entry => store
                        .listing::<Node>(&hash)?
                        .into_iter()
                        .find(|(other, _)| other == name.as_bytes())
                        .map(|(_, node)| node),
                    Some(Body::Folder(_) | Body::Unsaved(_)) => continue 'roots,
                    _ => None,
                };
            }
            return Ok(Some(node.into()));
        }
        Ok(None)
    }
}

fn compare_root(old: &Root, new: &Root, store: Store, changes: &mut Changes) -> Result<()> {
    let top = Pair {
        path: old.path.clone(),
        old: old.node.clone(),
        new: new.node.clone(),
        moved_at: 0,
        parent_ctime: i64::MAX,
    };
    let mut pending = vec![top];
    while let Some(pair) = pending.pop() {
        let ctime = pair
            .new
            .as_ref()
            .map_or(pair.parent_ctime, |new| if new.stamp.ctime == 0 { i64::MAX } else { new.stamp.ctime });
        let no_later_than = ctime.max(pair.moved_at);
        if let (true, Some(before), Some(after)) =
            (old.reach != Reach::Entry, contents(pair.old.as_ref()), contents(pair.new.as_ref()))
        {
            let stayed = matches!((&pair.old, &pair.new), (Some(old), Some(new)) if old.stamp.inode == new.stamp.inode && old.is_folder() == new.is_folder());
            let moved_at = if stayed { pair.moved_at } else { no_later_than };
            for (name, old, new) in store.differences::<Node>(before, after)? {
                pending.push(Pair {
                    path: pair.path.join(OsStr::from_bytes(&name)),
                    old,
                    new,
                    moved_at,
                    parent_ctime: ctime,
                });
            }
        }
        let Some((before, after)) = difference(pair.old, pair.new) else { continue };
        // Roots overlap, and the one that saved the path knows best.
        if changes
            .get(&pair.path)
            .is_none_or(|known| known.change.before.unsaved().is_some() && before.unsaved().is_none())
        {
            let change =
                Change { named: old.reach.is_named(), ..Change::new(Subject::Path(pair.path.clone()), before, after) };
            changes.insert(pair.path, Found { change, no_later_than });
        }
    }
    Ok(())
}

/// The listing of what is below a path: `Some(None)` if nothing can be, `None` if that is unknown.
fn contents(node: Option<&Node>) -> Option<Option<&Hash>> {
    match node {
        Some(Node { body: Body::Folder(hash), .. }) => Some(Some(hash)),
        Some(node) if node.is_folder() => None,
        _ => Some(None),
    }
}

/// The two states, if they differ in a way that is worth recording.
fn difference(old: Option<Node>, mut new: Option<Node>) -> Option<(State, State)> {
    let unsaved = |node: &Option<Node>| node.as_ref().and_then(Node::unsaved);
    if let (Some(old), Some(new)) = (&old, &mut new)
        && (old.unsaved().is_some() || new.unsaved().is_some())
    {
        // Attributes are read along with the body, so one side does not know them.
        new.xattrs.clone_from(&old.xattrs);
        if old.content().is_some() && old.same_body(new) {
            new.body = old.body.clone();
        }
    }
    let is_noise = match (unsaved(&old), unsaved(&new)) {
        // The command could only unlink it, and did not.
        _ if old
            .as_ref()
            .zip(new.as_ref())
            .is_some_and(|(old, new)| matches!(old.body, Body::Held(_)) && old.stamp.inode == new.stamp.inode) =>
        {
            true
        }
        (Some(Why::OwnStore), _) | (_, Some(Why::OwnStore)) => true,
        (Some(Why::Special), _) => new.is_none() || unsaved(&new).is_some(),
        (_, Some(why)) => old.is_none() && why.is_expected(),
        _ => false,
    };
    let (before, after) = (State::from(old), State::from(new));
    (!is_noise && !before.same(&after)).then_some((before, after))
}

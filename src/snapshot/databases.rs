//! A SQLite database and its side files make sense only as a set, so all are saved and recorded if one is.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::CWD;

use super::compare::tidy;
use super::{Found, Reach, Snapshot};
use crate::disk;
use crate::model::{
    Body, Change, Node, SQLITE_HEADER, State, Subject, sqlite_database_of, sqlite_family,
};
use crate::store::content::Contents;

/// What can be told without reading: a database is a whole number of pages.
fn may_be_member(path: &Path, node: &Node) -> bool {
    let is_side_file = sqlite_database_of(path).is_some();
    node.is_file() && (is_side_file || node.size() > 0 && node.size().is_multiple_of(512))
}

/// The files of the database on disk that `path` belongs to.
pub(super) fn family_on_disk(path: &Path, node: &Node) -> Option<[PathBuf; 4]> {
    let family = may_be_member(path, node).then(|| sqlite_family(path))?;
    let mut header = [0; SQLITE_HEADER.len()];
    disk::open_file(CWD, family[0].as_os_str())
        .and_then(|(mut file, _)| file.read_exact(&mut header))
        .ok()?;
    (&header == SQLITE_HEADER).then_some(family)
}

impl Change {
    /// The files of the database that this leaves on disk, if it is a part of one.
    pub(crate) fn database_left(&self) -> Option<[PathBuf; 4]> {
        family_on_disk(self.subject.file()?, self.after.node()?)
    }
}

impl Snapshot {
    pub(super) fn keep_databases_together(
        &self,
        later: &Self,
        contents: Contents,
        found: &mut Vec<Found>,
    ) -> Result<()> {
        let family_of = |Found { change, .. }: &Found| {
            let path = change.subject.file()?;
            [&change.before, &change.after]
                .into_iter()
                .filter_map(State::node)
                .any(|node| may_be_member(path, node))
                .then(|| sqlite_family(path))
        };
        let (mut companions, mut idle) = (Vec::new(), BTreeSet::new());
        for family in found.iter().filter_map(family_of).collect::<BTreeSet<_>>() {
            let places = family
                .each_ref()
                .map(|member| Found::position(found, member));
            if !self.is_database(&family[0], places[0].map(|at| &found[at].change), contents)? {
                continue;
            }
            // Merely reading a database makes its shared memory file and an empty log.
            let is_empty = |at: &usize| {
                [&found[*at].change.before, &found[*at].change.after]
                    .iter()
                    .all(|state| state.node().is_none_or(|node| node.size() == 0))
            };
            let [database, log, _shared_memory, journal] = places;
            let real = [database, log.filter(|at| !is_empty(at)), journal]
                .into_iter()
                .flatten();
            let Some(no_later_than) = real.map(|at| found[at].no_later_than).max() else {
                idle.extend(family.map(Subject::Path));
                continue;
            };
            for (member, place) in family.into_iter().zip(places) {
                if let Some(at) = place {
                    found[at].no_later_than = no_later_than;
                } else if let (Some(before), Some(after)) = (
                    self.state_of(&member, contents)?,
                    later.state_of(&member, contents)?,
                ) {
                    companions.push(Found {
                        change: Change::new(Subject::Path(member), before, after),
                        no_later_than,
                    });
                }
            }
        }
        found.retain(|found| !idle.contains(&found.change.subject));
        if !companions.is_empty() {
            found.append(&mut companions);
            tidy(found);
        }
        Ok(())
    }

    fn is_database(
        &self,
        path: &Path,
        change: Option<&Change>,
        contents: Contents,
    ) -> Result<bool> {
        let state = match change {
            Some(change) if change.before.node().is_none_or(|node| node.size() == 0) => {
                Some(change.after.clone())
            }
            Some(change) => Some(change.before.clone()),
            None => self.state_of(path, contents)?,
        };
        match state.as_ref().and_then(State::node) {
            Some(node) => contents.is_sqlite(node),
            None => Ok(false),
        }
    }

    /// `None` if the snapshot does not know.
    pub(super) fn state_of(&self, path: &Path, contents: Contents) -> Result<Option<State>> {
        'roots: for root in &self.roots {
            let Ok(below) = path.strip_prefix(&root.path) else {
                continue;
            };
            let mut node = root.node.clone();
            for name in below {
                node = match node.map(|node| node.body) {
                    Some(Body::Folder(hash)) if root.reach != Reach::Entry => contents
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

//! Which of an action's changes a request asks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Request, What};
use crate::model::{ActionId, Change, Subject, sqlite_family};

pub(super) enum Wanted<'r> {
    Everything,
    Part {
        /// Each with all that is below it.
        paths: BTreeSet<PathBuf>,
        /// The folders above those paths.
        parents: BTreeSet<&'r Path>,
        subjects: BTreeSet<&'r Subject>,
    },
}

impl<'r> Wanted<'r> {
    /// `changes` are all of the action's, in the order of their subjects.
    pub(super) fn of(request: &'r Request, action: ActionId, changes: &[Change]) -> Self {
        if !request.is_partial() {
            return Self::Everything;
        }
        let mut named: Vec<&PathBuf> = request.paths.iter().collect();
        if let What::Picked(picks) = &request.what {
            let of_action = picks.iter().filter(|(id, _)| *id == action);
            named.extend(of_action.map(|(_, path)| path));
        }
        let is_recorded = |path: &PathBuf| {
            let subject = Subject::Path(path.clone());
            changes
                .binary_search_by(|change| change.subject.cmp(&subject))
                .is_ok()
        };
        let databases = named
            .iter()
            .map(|path| sqlite_family(path))
            .filter(|family| family.iter().all(is_recorded));
        Self::Part {
            paths: named
                .iter()
                .copied()
                .cloned()
                .chain(databases.flatten())
                .collect(),
            parents: named
                .iter()
                .flat_map(|path| path.ancestors().skip(1))
                .collect(),
            subjects: request.subjects.iter().collect(),
        }
    }

    pub(super) fn takes(&self, change: &Change) -> bool {
        if matches!(change.subject, Subject::Pruned(_)) && change.before.is_absent() {
            return false;
        }
        let Self::Part {
            paths,
            parents,
            subjects,
        } = self
        else {
            return true;
        };
        if subjects.contains(&change.subject) {
            return true;
        }
        let Some(path) = change.subject.path() else {
            return false;
        };
        // A deleted parent comes back as it was, not with default permissions.
        let is_needed_parent =
            change.before.is_folder() && !change.after.is_folder() && parents.contains(path);
        is_needed_parent || path.ancestors().any(|above| paths.contains(above))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Node, State};

    const ACTION: ActionId = ActionId(1);
    const DELETED: [&str; 9] = [
        "/p/app.db",
        "/p/app.db-journal",
        "/p/app.db-shm",
        "/p/app.db-wal",
        "/p/docs/",
        "/p/docs/a",
        "/p/docs/b",
        "/p/docs2",
        "/p/lone-wal",
    ];

    fn deletion(path: &str) -> Change {
        let node = if path.ends_with('/') {
            Node::new_folder()
        } else {
            Node::new_file(blake3::hash(b""), 0)
        };
        let subject = Subject::Path(path.trim_end_matches('/').into());
        Change::new(subject, State::Node(node), State::Absent)
    }

    fn taken(request: &Request) -> Vec<&'static str> {
        let changes = DELETED.map(deletion);
        let wanted = Wanted::of(request, ACTION, &changes);
        DELETED
            .into_iter()
            .filter(|path| wanted.takes(&deletion(path)))
            .collect()
    }

    #[test]
    fn a_path_takes_what_it_holds_and_what_it_needs() {
        let table: [(&[&str], &[&str]); 6] = [
            (&[], &DELETED),
            (&["/p/docs"], &["/p/docs/", "/p/docs/a", "/p/docs/b"]),
            (&["/p/docs/a"], &["/p/docs/", "/p/docs/a"]),
            (&["/p/app.db"], &DELETED[..4]),
            (&["/p/lone-wal", "/p/docs2"], &["/p/docs2", "/p/lone-wal"]),
            (&["/p/doc"], &[]),
        ];
        for (paths, wanted) in table {
            let mut request = Request::new(What::Actions(vec![ACTION]));
            request.paths = paths.iter().map(PathBuf::from).collect();
            assert_eq!(taken(&request), wanted, "{paths:?}");
        }
    }

    #[test]
    fn a_pick_holds_for_its_own_action_only() {
        let picks = vec![(ACTION, "/p/docs2".into()), (ActionId(2), "/p/docs".into())];
        assert_eq!(taken(&Request::new(What::Picked(picks))), ["/p/docs2"]);
    }
}

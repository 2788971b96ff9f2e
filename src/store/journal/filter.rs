//! Which actions a query is about.

use std::path::{Path, PathBuf};

use rusqlite::types::Value;

use crate::model::{ActionId, Kind, raw_path};
use crate::store::index::columns::kind_column;

/// Which actions to list. All the conditions that are set must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Ran in this project or in one inside it, or changed something in it from elsewhere.
    pub project: Option<PathBuf>,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub kind: Option<Kind>,
    /// Changed this path, or something below it.
    pub path: Option<PathBuf>,
    /// The command, the description or a changed path holds this text, in any ASCII case.
    pub text: Option<String>,
    pub changed: bool,
    pub destroys: bool,
    /// Took away an only copy.
    pub only_copies: bool,
    /// Keeps deleted files by hard links.
    pub holds: bool,
    pub pinned: bool,
    pub with_gaps: bool,
    pub oldest: Option<ActionId>,
    /// For paging: only actions before this one.
    pub before: Option<ActionId>,
    pub limit: Option<usize>,
}

impl Filter {
    pub(super) fn conditions(&self) -> (String, Vec<Value>) {
        let (mut sql, mut values) = ("1".to_owned(), Vec::new());
        let mut require = |condition: &str, bound: &[Value]| {
            sql += &format!(" AND ({condition})");
            values.extend_from_slice(bound);
        };
        let at_or_below = |path: &Path| {
            let (from, to) = raw_path::range_below(path);
            [raw_path::bytes(path).to_vec(), from, to].map(Value::from)
        };
        if let Some(project) = &self.project {
            // The plus keeps SQLite on the order of ids, where it can stop at the limit.
            let ran_there = "+project = ? OR +project >= ? AND +project < ?";
            let reached_in = "+changed AND EXISTS (SELECT 1 FROM changes WHERE action = a.id AND (+path = ? OR +path >= ? AND +path < ?))";
            require(
                &format!("{ran_there} OR {reached_in}"),
                &[at_or_below(project), at_or_below(project)].concat(),
            );
        }
        if let Some(path) = &self.path {
            // A commit changes the index entry of a file, and not the file. An undo of a path may mean that entry too.
            let of_files = if self.destroys {
                ""
            } else {
                " AND subject IS NULL"
            };
            // With `OR`, SQLite would leave the index for each change.
            let at = format!("SELECT action FROM changes WHERE path = ?{of_files}");
            let below =
                format!("SELECT action FROM changes WHERE path >= ? AND path < ?{of_files}");
            require(
                &format!("a.id IN ({at} UNION ALL {below})"),
                &at_or_below(path),
            );
        }
        if let Some(text) = &self.text {
            let in_paths = "changed AND EXISTS (SELECT 1 FROM changes WHERE action = a.id AND instr(lower(CAST(path AS TEXT)), ?))";
            let wanted = [(); 2].map(|()| Value::from(text.to_ascii_lowercase()));
            require(&format!("instr(words, ?) OR {in_paths}"), &wanted);
        }
        let kind = self.kind.map(|kind| kind_column(kind).to_owned());
        let compared = [
            ("a.session = ?", self.session.clone().map(Value::from)),
            ("agent = ?", self.agent.clone().map(Value::from)),
            ("kind = ?", kind.map(Value::from)),
            ("a.id >= ?", self.oldest.map(Value::from)),
            ("a.id < ?", self.before.map(Value::from)),
        ];
        for (condition, value) in compared {
            value
                .into_iter()
                .for_each(|value| require(condition, &[value]));
        }
        let flags = [
            (self.changed, "+changed"),
            (self.destroys, "destroys"),
            (self.only_copies, "only_copies"),
            (self.holds, "holds"),
            (self.pinned, "pin IS NOT NULL"),
            (self.with_gaps, "has_gaps"),
        ];
        flags
            .into_iter()
            .filter(|(wanted, _)| *wanted)
            .for_each(|(_, condition)| require(condition, &[]));
        (sql, values)
    }
}

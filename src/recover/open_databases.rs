//! A SQLite database is not swapped under a process that has it open. That process would go on with
//! the old file, and write its own view back over the restored one when it stops.

use std::path::Path;

use crate::disk::OpenFiles;
use crate::model::{Blocked, Step, Subject, Verdict, raw_path, sqlite_family};
use crate::text::visible;

/// `steps` are in the order of their subjects.
pub(super) fn block_open_databases(steps: &mut [Step]) {
    let place_of = |path: &Path| {
        let subject = Subject::Path(path.to_owned());
        steps
            .binary_search_by(|step| step.subject.cmp(&subject))
            .ok()
    };
    let is_log = |path: &&Path| raw_path::bytes(path).ends_with(b"-wal");
    let logs = steps
        .iter()
        .filter_map(|step| step.subject.file())
        .filter(is_log);
    let would_swap = |at: &usize| {
        let step = &steps[*at];
        step.is_undecided() || step.writes() && !step.only_adjusts()
    };
    let databases: Vec<Vec<usize>> = logs
        .filter_map(|log| {
            sqlite_family(log)
                .iter()
                .map(|member| place_of(member))
                .collect()
        })
        .filter(|members: &Vec<usize>| members.iter().any(would_swap))
        .collect();
    if databases.is_empty() {
        return;
    }
    let open = OpenFiles::now();
    for members in databases {
        let Some(user) = open.users_of(steps[members[0]].path()).first() else {
            continue;
        };
        let reason = format!(
            "{} (process {}) has this database open. Stop it, and run the same command again; or add --merge, which writes through SQLite",
            visible(&user.name()),
            user.pid
        );
        for at in members {
            if steps[at].verdict != Verdict::Done {
                steps[at].verdict = Verdict::Blocked(Blocked::Unreachable(reason.clone()));
            }
        }
    }
}

//! Which databases are covered, for `doctor` and `status`.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::capture::{Candidate, candidates, is_left_out};
use super::engine::Obstacle;
use super::visit::Purpose;
use crate::model::GapCause;
use crate::resources::Site;
use crate::store::Store;
use crate::text::{count, visible};

const CHECK_TIME: Duration = Duration::from_secs(3);

/// One database that was found. All of it is safe to print.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Coverage {
    pub database: String,
    pub found_in: String,
    pub covered: bool,
    /// How large it is, or why it is left alone.
    pub detail: String,
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let verdict = if self.covered {
            "covered"
        } else {
            "left alone"
        };
        write!(
            f,
            "{} (from {}) is {verdict}: {}",
            self.database, self.found_in, self.detail
        )
    }
}

/// Connects to each that may be entered, but reads no rows.
pub(crate) fn coverage(store: &Store, site: Site) -> Vec<Coverage> {
    let describe = |candidate: Candidate| {
        let checked = check(store, &candidate);
        Coverage {
            database: visible(&candidate.database.to_string()).into_owned(),
            found_in: visible(&candidate.logins[0].source).into_owned(),
            covered: checked.is_ok(),
            detail: checked.unwrap_or_else(|error| visible(&format!("{error:#}")).into_owned()),
        }
    };
    let found = candidates(store.settings(), &[site], &[]);
    found.into_iter().map(describe).collect()
}

fn check(store: &Store, candidate: &Candidate) -> anyhow::Result<String> {
    let settings = store.settings();
    anyhow::ensure!(
        settings.databases.is_on,
        "databases are turned off (DOOVER_DATABASES)"
    );
    anyhow::ensure!(
        !is_left_out(settings, &candidate.database),
        "it is left out by skip_databases"
    );
    let mut visit = candidate.visit(store, Purpose::Record(Instant::now() + CHECK_TIME))?;
    let Some(session) = visit.session.as_mut() else {
        return Ok("it does not exist yet".to_owned());
    };
    let mut tables = session.list(None)?;
    tables.retain(|one| one.item.table.is_some());
    let bytes = tables.iter().map(|one| one.bytes).sum();
    if (settings.databases.max_bytes).is_some_and(|limit| bytes > limit) {
        return Err(Obstacle(GapCause::DatabaseTooLarge).into());
    }
    let size = format!(
        "{}, {}",
        count(tables.len(), "table"),
        bytesize::ByteSize(bytes)
    );
    Ok(match tables.iter().filter(|one| !one.is_readable).count() {
        0 => size,
        count => format!("{size}; its user may not read {count} of them"),
    })
}

//! Telling that a server, or one large table of it, has not been written, without reading any rows.
//!
//! A table's `update_time` is no proof by itself. It counts whole seconds. MariaDB sets it to when a transaction began,
//! so one that was open all along can leave it as it was. And the server forgets it when it restarts, or drops the table
//! from its cache. A table gets a mark only where none of that can hide a write.

use anyhow::{Context, Result};

use super::Mysql;
use crate::resources::sql::engine::Moment;

const SERVER: &str =
    "SELECT unix_timestamp(), version(), concat_ws(' ', @@hostname, @@datadir, @@port, database())";

const STATUS: &str = "SHOW GLOBAL STATUS
    WHERE variable_name IN ('Uptime', 'Threads_connected', 'Innodb_lsn_current', 'Innodb_redo_log_current_lsn')
    OR variable_name RLIKE '^Com_(create|drop|alter|rename|truncate|insert|update|delete|replace|load)'";

/// What the server was doing just before a view of it was taken. Times are in seconds since 1970.
#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    started: u64,
    /// No write from now on can give a table a time before this.
    settled_before: u64,
}

/// The sum of the status variables whose names start so.
fn total(status: &[Vec<String>], start: &str) -> u64 {
    let named = status.iter().filter(|row| row[0].starts_with(start));
    named.filter_map(|row| row[1].parse::<u64>().ok()).sum()
}

/// InnoDB's log position moves with every commit. The counts of statements stand in for it for all else.
pub(super) fn ask_moment(session: &mut Mysql) -> Result<(Moment, Activity)> {
    let facts = session.table(SERVER)?.concat();
    let [now, version, identity] = <[String; 3]>::try_from(facts)
        .ok()
        .context("the server did not say what time it is")?;
    let now: u64 = now.parse()?;
    let status = session.table(STATUS)?;
    let may_write_old_times =
        version.contains("MariaDB") && total(&status, "Threads_connected") != 1;
    let activity = Activity {
        started: now.saturating_sub(total(&status, "Uptime")),
        settled_before: if may_write_old_times { 0 } else { now - 1 },
    };
    let position = total(&status, "Innodb");
    let statements = total(&status, "Com_");
    let mark = format!("{position} {statements} {} {identity}", activity.started);
    let moment = Moment {
        mark: (position > 0).then_some(mark),
        identity,
    };
    Ok((moment, activity))
}

/// A table that the server had dropped from its cache was opened again to be listed, so this is asked afterwards.
pub(super) fn ask_openings(session: &mut Mysql) -> Result<u64> {
    let status = session.table("SHOW GLOBAL STATUS LIKE 'Opened_tables'")?;
    Ok(total(&status, "Opened_tables"))
}

impl Activity {
    /// `written` is the table's `update_time`, or zero if it has none.
    pub(super) fn mark_of_table(self, written: u64, openings: u64) -> Option<String> {
        let is_settled = written == 0 || written < self.settled_before;
        is_settled.then(|| format!("{written} {openings} {}", self.started))
    }
}

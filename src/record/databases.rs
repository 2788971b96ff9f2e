//! A command that harms a database is beyond undo only for as long as that database is not known to be saved.

use anyhow::Result;

use super::conclude::{Concluded, Open};
use super::look::Look;
use super::{Chore, Recorder, risk_of_command};
use crate::model::{Action, Effect, GapCause, Readings, Reason};
use crate::resources::sql;
use crate::risk::{DatabaseHarm, Risk};
use crate::store::Store;

/// Whether saving a database may yet make this reason untrue, so that it should not be announced at once.
pub(super) fn is_about_data(reason: &Reason, risk: &Risk) -> bool {
    let harm = DatabaseHarm::ToData(reason.text.clone());
    risk.database_calls.iter().any(|call| call.harm == harm)
}

impl Recorder<'_> {
    /// Once the snapshot is in. If no server was found, the database may be a SQLite file, which only the end will show.
    pub(super) fn settle_flags_early(
        &mut self,
        store: &Store,
        action: &mut Action,
        risk: &Risk,
        readings: &Readings,
    ) {
        sql::lift_flags(action, &risk.database_calls, store, readings, &[]);
        if sql::has_met_a_server(action, readings) {
            self.announce_harm_to_data(action, risk);
        }
    }

    /// Takes the last look at an action, and then sees to what only that can show.
    pub(super) fn conclude_with_databases(
        &mut self,
        store: &Store,
        open: &mut Open,
    ) -> Result<Concluded> {
        let is_flagged = open.action.beyond_undo().next().is_some();
        let before = if is_flagged { open.snapshot()? } else { None };
        let concluded = open.conclude(Look::Last, &mut Vec::new())?;
        let action = &mut open.action;
        if let Some(before) = before {
            let command = open.command.as_ref().unwrap_or(&action.command);
            let risk = risk_of_command(self.settings, command, &action.cwd);
            self.settle_flags(store, action, &risk, &before.readings)?;
        }
        if (action.gaps.iter()).any(|gap| gap.why == GapCause::DatabaseOutOfTime) {
            self.chores.push(Chore::Warm(action.cwd.clone()));
        }
        Ok(concluded)
    }

    fn settle_flags(
        &mut self,
        store: &Store,
        action: &mut Action,
        risk: &Risk,
        readings: &Readings,
    ) -> Result<()> {
        if !action
            .beyond_undo()
            .any(|reason| is_about_data(reason, risk))
        {
            return Ok(());
        }
        let was_announced = sql::has_met_a_server(action, readings);
        let changes = store.journal().changes(action.id)?;
        sql::lift_flags(action, &risk.database_calls, store, readings, &changes);
        if !was_announced {
            self.announce_harm_to_data(action, risk);
        }
        store.journal().update(action)
    }

    fn announce_harm_to_data(&mut self, action: &Action, risk: &Risk) {
        for reason in &action.reasons {
            if reason.effect == Effect::Irreversible && is_about_data(reason, risk) {
                self.announce_harm(&action.id.to_string(), reason);
            }
        }
    }
}

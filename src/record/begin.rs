//! Before a call runs: journal it, and save what it puts at risk.

use anyhow::{Context, Result, anyhow};

use super::databases::is_about_data;
use super::gaps::{reason_to_ask, uncovered};
use super::shell::Begun;
use super::{Chore, Recorder};
use crate::clients::Call;
use crate::model::{Action, Effect, GapCause, Reason};
use crate::risk::Risk;
use crate::snapshot::{self, Shortfall, Snapshot, Taken};
use crate::store::journal::inbox::Note;
use crate::store::{self, Store, shelter};
use crate::text::visible;

const NOT_COVERED: &str = "this command is not covered";

impl Recorder<'_> {
    pub(crate) fn begin(&mut self, call: &Call) -> Result<()> {
        // The store has to exist before globs are expanded, or one that will match it would seem not to.
        store::prepare_folder(&self.settings.store_dir()).context(NOT_COVERED)?;
        let risk = self.risk_of(call);
        let key = self.key_of(&call.id);
        if risk.restores() {
            // Without it, the undo is taken for the person's.
            let _ = self.expect_a_restore(&key);
        }
        if risk.records_itself() {
            return Ok(());
        }
        let action = self.describe(call, &risk);
        self.announce_findings(&key, &risk);
        if snapshot::is_needed(&risk) {
            self.begin_with_a_snapshot(&key, call, action, &risk)?;
        } else {
            self.post_start(&key, action)?;
            // It matters whether something beyond undo ran or was denied.
            if risk.effect > Effect::Safe {
                self.markers().mark_open(&key)?;
            }
        }
        self.take_over_run(&risk, &key);
        Ok(())
    }

    fn post_start(&mut self, key: &str, action: Action) -> Result<()> {
        self.post(&Note::Began {
            call: key.to_owned(),
            action: Box::new(action),
        })
    }

    fn begin_with_a_snapshot(
        &mut self,
        key: &str,
        call: &Call,
        mut action: Action,
        risk: &Risk,
    ) -> Result<()> {
        // Until the snapshot is in, the action says that it is missing. So a hook that is killed leaves a true record.
        action.gaps = uncovered(risk, GapCause::HookFailed);
        self.shelter_if_threatened(risk, key);
        let taken = self.capture(key, call, &action, risk);
        let may_ask = self.settings.ask_on_gap && self.person_can_answer;
        if may_ask && risk.effect >= Effect::Destructive {
            self.reply.ask = reason_to_ask(&taken, risk);
        }
        self.announce_gaps_of(&taken.context(NOT_COVERED)?, &action.project);
        Ok(())
    }

    fn capture(&mut self, key: &str, call: &Call, action: &Action, risk: &Risk) -> Result<Taken> {
        match self.post_start(key, action.clone()) {
            // A command that is not on record would let an undo take back an older one in its place.
            Err(full) if store::is_full(&full) => {
                store::spare_room_for_a_note(&self.settings.store_dir()).map_err(|_| full)?;
                // Its last hook may well find no room to say so.
                let destroys = action.effect >= Effect::Destructive;
                self.post_start(
                    key,
                    Action {
                        destroys,
                        ..action.clone()
                    },
                )?;
            }
            posted => posted?,
        }
        self.markers().mark_open(key)?;
        self.with_store(|recorder, store| {
            let journal = store.journal();
            let id = journal.begin(key, action)?;
            // A hook that is installed twice must not replace the first snapshot.
            if let Some(snapshot) = journal.open_snapshot(id)? {
                return Ok(Taken {
                    snapshot,
                    gaps: journal.action(id)?.gaps,
                    named_gap: false,
                    shortfall: Shortfall::default(),
                    bytes_read: 0,
                    to_warm_up: Vec::new(),
                });
            }
            let action = Action {
                id,
                ..action.clone()
            };
            recorder.take_snapshot(store, key, call, action, risk)
        })
    }

    fn take_snapshot(
        &mut self,
        store: &Store,
        key: &str,
        call: &Call,
        mut action: Action,
        risk: &Risk,
    ) -> Result<Taken> {
        store.keep_reserve();
        let taken = Snapshot::take(store, risk, &action.cwd, self.settings.snapshot_time)?;
        action.gaps.clone_from(&taken.gaps);
        self.settle_flags_early(store, &mut action, risk, &taken.snapshot.readings);
        let journal = store.journal();
        store.write(|| {
            journal.set_open_snapshot(action.id, &taken.snapshot)?;
            journal.update(&action)
        })?;
        let begun = Begun {
            key,
            action: &action,
            risk,
            snapshot: &taken.snapshot,
            since: action.started_at,
        };
        self.expect_shell(call, &begun);
        let cold_projects = taken.to_warm_up.iter().cloned();
        self.chores.extend(cold_projects.map(Chore::WarmFiles));
        self.schedule_cleanup(store, taken.bytes_read)?;
        Ok(taken)
    }

    /// Says what analysis alone shows.
    fn announce_findings(&mut self, key: &str, risk: &Risk) {
        for reason in &risk.reasons {
            if reason.effect == Effect::Irreversible && !is_about_data(reason, risk) {
                self.announce_harm(key, reason);
            }
        }
        for fault in &risk.rule_faults {
            let fault = visible(&fault.to_string()).into_owned();
            self.say_once(
                &[&fault],
                &format!("a rule of yours is not in force: {fault}"),
            );
        }
    }

    /// Once for each command, which `key` tells from all others, even if the hook is installed twice.
    pub(super) fn announce_harm(&mut self, key: &str, reason: &Reason) {
        self.say_once(
            &[key, &reason.text],
            &format!("undo cannot reach all of this. {}", reason.text),
        );
    }

    fn shelter_if_threatened(&mut self, risk: &Risk, key: &str) {
        let settings = self.settings;
        if !snapshot::threatens(risk, &settings.home) {
            return;
        }
        let shelter = settings.shelter();
        let moved = if snapshot::threatens(risk, &shelter) {
            Err(anyhow!("it reaches /var/tmp too"))
        } else {
            shelter::evacuate(settings, key, settings.snapshot_time)
        };
        let danger = "this command can delete doover's own store";
        match moved {
            Ok(()) => self.say(&format!(
                "{danger}, so the store waits in {}. To get your files back, run: {} undo",
                shelter.display(),
                shelter::spare_binary(settings).display()
            )),
            Err(error) => self.complain(&format!(
                "{danger}, which could not be moved away: {error:#}"
            )),
        }
    }
}

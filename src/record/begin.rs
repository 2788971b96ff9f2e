//! Before a call runs: journal it, and save what it puts at risk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Recorder;
use super::databases::is_about_data;
use super::shell::Begun;
use crate::clients::{Call, Work};
use crate::disk;
use crate::model::{Action, Effect, Gap, GapCause, Kind, Reason, Subject, Timestamp};
use crate::resources::sql;
use crate::risk::{self, Access, Risk};
use crate::settings::Settings;
use crate::snapshot::{self, Shortfall, Snapshot, Taken};
use crate::store::journal::inbox::Note;
use crate::store::{self, Store, shelter};
use crate::text::{secrets, shorten, visible, visible_path};

const COMMAND_BYTES: usize = 32 << 10;
const DESCRIPTION_COLUMNS: usize = 300;
const ARGUMENT_COLUMNS: usize = 60;

pub(super) fn with_situation<T>(
    settings: &Settings,
    cwd: &Path,
    analyse: impl FnOnce(&risk::Situation) -> T,
) -> T {
    analyse(&risk::Situation {
        cwd,
        env: &settings.env,
        user_rules: &settings.user_rules(),
        glob_time: settings.glob_time,
    })
}

pub(crate) fn risk_of_command(settings: &Settings, command: &str, cwd: &Path) -> Risk {
    with_situation(settings, cwd, |situation| {
        risk::of_command(command, situation)
    })
}

/// Fills the cache for the project around `cwd`, so that the first command finds little left to do.
pub(crate) fn warm(settings: &Settings, cwd: &Path, start_watcher: impl Fn(&Path)) -> Result<()> {
    shelter::keep_a_spare_of_a_binary_in_the_home(settings);
    let files = snapshot::warm(settings, cwd, start_watcher);
    // That can take long, and a store that was deleted meanwhile stays deleted.
    if settings.store_dir().is_dir() {
        sql::warm(&Store::open(settings)?, snapshot::site_of(cwd, settings))?;
    }
    files
}

impl Recorder<'_> {
    pub(super) fn describe(&self, call: &Call, risk: &Risk) -> Action {
        let cwd = disk::resolve(&self.cwd);
        let project = snapshot::project_of(&cwd, self.settings);
        Action {
            kind: match call.work {
                Work::Shell { .. } => Kind::Shell,
                Work::Files { .. } => Kind::Edit,
                Work::Tool { .. } => Kind::Tool,
            },
            agent: self.agent.to_owned(),
            session: self.session.to_owned(),
            subagent: self.subagent.map(str::to_owned),
            command: command_of(call, &project),
            description: call
                .description
                .as_deref()
                .map(|text| shorten(&secrets::mask(text), DESCRIPTION_COLUMNS).into_owned()),
            effect: risk.effect,
            reasons: risk
                .reasons
                .iter()
                .filter(|reason| {
                    reason.effect >= Effect::Externalizing && reason.effect != Effect::Destructive
                })
                .cloned()
                .collect(),
            started_at: Timestamp::now(),
            cwd,
            project,
            ..Action::default()
        }
    }

    pub(crate) fn begin(&mut self, call: &Call) -> Result<()> {
        // The store has to exist before globs are expanded, or one that will match it would seem not to.
        store::prepare_folder(&self.settings.store_dir()).context("this command is not covered")?;
        let (risk, key) = (self.risk_of(call), self.key_of(&call.id));
        if risk.restores() {
            // Without it, the undo is taken for the person's.
            let _ = self.expect_a_restore(&key);
        }
        if risk.records_itself() {
            return Ok(());
        }
        let mut action = self.describe(call, &risk);
        for reason in &risk.reasons {
            if reason.effect == Effect::Irreversible && !is_about_data(reason, &risk) {
                self.announce_harm(&key, reason);
            }
        }
        for fault in risk
            .rule_faults
            .iter()
            .map(|fault| visible(&fault.to_string()).into_owned())
        {
            self.say_once(
                &[&fault],
                &format!("a rule of yours is not in force: {fault}"),
            );
        }
        if !snapshot::is_needed(&risk) {
            self.post(&Note::Began {
                call: key.clone(),
                action: Box::new(action),
            })?;
            self.take_over_run(&risk, &key);
            // It matters whether something beyond undo ran or was denied.
            return if risk.effect > Effect::Safe {
                Ok(self.markers().mark_open(&key)?)
            } else {
                Ok(())
            };
        }
        // Until the snapshot is in, the action says that it is missing. So a hook that is killed leaves a true record.
        action.gaps = uncovered(&risk, GapCause::HookFailed);
        self.shelter_if_threatened(&risk, &key);
        let taken = self.capture(&key, call, &action, &risk);
        if self.settings.ask_on_gap && self.person_can_answer && risk.effect >= Effect::Destructive
        {
            self.reply.ask = reason_to_ask(&taken, &risk);
        }
        let taken = taken.context("this command is not covered")?;
        self.take_over_run(&risk, &key);
        for gap in &taken.gaps {
            self.announce_gap(&action.project, gap, taken.named_gap);
        }
        Ok(())
    }

    fn capture(&mut self, key: &str, call: &Call, action: &Action, risk: &Risk) -> Result<Taken> {
        if !risk.projects.is_empty() {
            disk::start_workers();
        }
        let note = Note::Began {
            call: key.to_owned(),
            action: Box::new(action.clone()),
        };
        self.post(&note)?;
        self.markers().mark_open(key)?;
        self.with_store(|recorder, store| {
            let journal = store.journal();
            let id = store.write(|| journal.begin(key, action))?;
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
            store.keep_reserve();
            let taken = Snapshot::take(store, risk, &action.cwd, store.settings().snapshot_time)?;
            let mut action = Action {
                id,
                gaps: taken.gaps.clone(),
                ..action.clone()
            };
            recorder.settle_flags_early(store, &mut action, risk, &taken.snapshot.readings);
            store.write_durably(|| {
                journal.set_open_snapshot(id, &taken.snapshot)?;
                journal.update(&action)
            })?;
            let begun = Begun {
                key,
                action: &action,
                risk,
                snapshot: &taken.snapshot,
                since: action.started_at,
            };
            recorder.expect_shell(call, &begun);
            recorder.chores.extend(
                taken
                    .to_warm_up
                    .iter()
                    .cloned()
                    .map(super::Chore::WarmFiles),
            );
            recorder.schedule_cleanup(store, taken.bytes_read)?;
            Ok(taken)
        })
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
        if snapshot::threatens(risk, &settings.home) {
            let (shelter, spare) = (settings.shelter(), shelter::spare_binary(settings));
            let moved = match snapshot::threatens(risk, &shelter) {
                true => Err(anyhow::anyhow!("it reaches /var/tmp too")),
                false => shelter::evacuate(settings, key, settings.snapshot_time),
            };
            match moved {
                Ok(()) => self.say(&format!(
                    "this command can delete doover's own store, so the store waits in {}. To get your files back, run: {} undo",
                    shelter.display(),
                    spare.display()
                )),
                Err(error) => self.complain(&format!("this command can delete doover's own store, which could not be moved away: {error:#}")),
            }
        }
    }

    /// A gap in the project-wide snapshot is one cause for as long as it lasts. Each named target is a cause of its own.
    pub(super) fn announce_gap(&mut self, project: &Path, gap: &Gap, is_named: bool) {
        let place = if is_named {
            gap.names.join("\0")
        } else {
            project.to_string_lossy().into_owned()
        };
        self.say_once(
            &[&format!("{:?}", gap.why), &place],
            &format!("not saved, so undo cannot bring it back: {gap}"),
        );
    }
}

/// Why the person should decide about a destructive command, if so.
fn reason_to_ask(taken: &Result<Taken>, risk: &Risk) -> Option<String> {
    let taken = match taken {
        Ok(taken) => taken,
        Err(_) if risk.effect != Effect::Destructive => return None,
        Err(error) => {
            return Some(format!(
                "doover could not save what this command puts at risk: {error:#}"
            ));
        }
    };
    let Shortfall { gaps, bytes } = &taken.shortfall;
    let is_unread = |gap: &&Gap| gap.why == GapCause::ReadFailed;
    let gap = gaps.first().or(taken.gaps.iter().find(is_unread))?;
    let amount = match bytes {
        0 => "a part".to_owned(),
        bytes => bytesize::ByteSize(*bytes).to_string(),
    };
    Some(format!(
        "doover could not save {amount} of what this command may destroy, so undo could not bring it back. {gap}"
    ))
}

/// A gap that names all that is at risk.
pub(super) fn uncovered(risk: &Risk, why: GapCause) -> Vec<Gap> {
    let targets = risk
        .targets
        .iter()
        .filter(|target| target.access != Access::Likely)
        .map(|target| &target.path);
    let paths = targets
        .chain(&risk.projects)
        .chain(&risk.repositories)
        .map(|path: &PathBuf| visible_path(path).into_owned());
    let resources = risk
        .resources
        .iter()
        .map(|resource| Subject::Custom(resource.clone()).label(Path::new("/")));
    let mut gaps = Vec::new();
    paths
        .chain(resources)
        .for_each(|name| Gap::note(&mut gaps, why, || name));
    gaps
}

/// What the journal shows for a call. It is masked before it is cut, so that no half of a secret is left.
pub(super) fn command_of(call: &Call, project: &Path) -> String {
    let mut command = match &call.work {
        Work::Shell { command } => {
            secrets::mask(&command[..command.floor_char_boundary(4 * COMMAND_BYTES)]).into_owned()
        }
        Work::Files { paths } => {
            let names: Vec<_> = paths
                .iter()
                .map(|path| Subject::Path(disk::resolve_parents(path)).label(project))
                .collect();
            format!("{} {}", call.tool, names.join(" "))
        }
        Work::Tool { arguments } => {
            let field = |(name, value): (&String, &serde_json::Value)| {
                let pair = secrets::mask(&format!(
                    "{}: {value}",
                    serde_json::Value::from(name.as_str())
                ))
                .into_owned();
                shorten(&pair, ARGUMENT_COLUMNS).into_owned()
            };
            let fields: Vec<_> = arguments
                .as_object()
                .into_iter()
                .flatten()
                .take(12)
                .map(field)
                .collect();
            format!("{} {{{}}}", call.tool, fields.join(", "))
        }
    };
    if command.len() > COMMAND_BYTES {
        command.truncate(command.floor_char_boundary(COMMAND_BYTES));
        command.push('…');
    }
    command
}

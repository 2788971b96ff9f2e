//! A call as the journal shows it, with its secrets masked.

use std::path::Path;

use serde_json::Value;

use super::Recorder;
use crate::clients::{Call, Work};
use crate::model::{Action, Effect, Kind, Subject, Timestamp};
use crate::risk::Risk;
use crate::text::{secrets, shorten};
use crate::{disk, snapshot};

const COMMAND_BYTES: usize = 32 << 10;
const DESCRIPTION_COLUMNS: usize = 300;
const ARGUMENT_COLUMNS: usize = 60;
const MOST_ARGUMENTS: usize = 12;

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
        Work::Tool { arguments } => format!("{} {{{}}}", call.tool, arguments_in_short(arguments)),
    };
    if command.len() > COMMAND_BYTES {
        command.truncate(command.floor_char_boundary(COMMAND_BYTES));
        command.push('…');
    }
    command
}

fn arguments_in_short(arguments: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        let pair = format!("{}: {value}", Value::from(name.as_str()));
        shorten(&secrets::mask(&pair), ARGUMENT_COLUMNS).into_owned()
    };
    let fields = arguments.as_object().into_iter().flatten();
    let fields: Vec<_> = fields.take(MOST_ARGUMENTS).map(field).collect();
    fields.join(", ")
}

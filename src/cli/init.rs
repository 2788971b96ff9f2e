//! `init`: the hooks into agents' settings, or out of them.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::comparison::{Comparison, Reader};
use super::output::{self, BOLD, Out, YELLOW};
use super::{Context, Exit, arguments, json};
use crate::clients::{self, Agent, Places, Scope, SettingsEdit};
use crate::model::{State, Subject};
use crate::recover::Content;
use crate::text::{visible, visible_path};
use crate::upkeep;

pub(super) fn init(context: &Context, arguments: &arguments::Init, out: &mut Out) -> Result<Exit> {
    let init = Init {
        context,
        arguments,
        places: upkeep::places(&context.settings, &context.cwd),
    };
    let mut outcomes = Vec::new();
    if arguments.all {
        // One agent's broken file is no reason to leave the others unprotected.
        for agent in init.installed_agents()? {
            outcomes.push((agent, init.edit(agent)));
        }
    } else {
        let agent = arguments.agent.parse()?;
        outcomes.push((agent, Ok(init.edit(agent)?)));
    }
    if !arguments.dry_run && !arguments.remove {
        context.store()?.keep_reserve();
    }
    if context.json {
        init.print_json(&outcomes, out)?;
    } else {
        init.print(&outcomes, out)?;
    }
    let has_failed = outcomes.iter().any(|(_, edit)| edit.is_err());
    Ok(if has_failed { Exit::Error } else { Exit::Done })
}

type Outcome = (Agent, Result<SettingsEdit>);

struct Init<'a> {
    context: &'a Context,
    arguments: &'a arguments::Init,
    places: Places,
}

impl Init<'_> {
    fn installed_agents(&self) -> Result<Vec<Agent>> {
        let mut agents = Agent::ALL.to_vec();
        agents.retain(|&agent| clients::is_present(agent, &self.places));
        if agents.is_empty() {
            let names = Agent::names().join(", ");
            bail!("no agent was found on this machine; name one with --agent ({names})");
        }
        Ok(agents)
    }

    /// Plans the edit, and makes it unless this is a dry run.
    fn edit(&self, agent: Agent) -> Result<SettingsEdit> {
        let scope = if self.arguments.project {
            Scope::Project
        } else {
            Scope::User
        };
        let edit = if self.arguments.remove {
            clients::plan_removal(agent, scope, &self.places)?
        } else {
            let launcher = upkeep::launcher(&self.context.settings, &self.places)?;
            clients::plan_install(agent, scope, &self.places, &launcher)?
        };
        if !self.arguments.dry_run {
            edit.write()?;
        }
        Ok(edit)
    }

    fn print_json(&self, outcomes: &[Outcome], out: &mut Out) -> Result<()> {
        let report = |(agent, edit): &Outcome| match edit {
            Ok(edit) => json!({
                "agent": agent.name(),
                "path": json::path(&edit.path),
                "changes": edit.changes(),
                "applied": edit.changes() && !self.arguments.dry_run,
                "notes": edit.notes,
            }),
            Err(error) => json!({ "agent": agent.name(), "error": format!("{error:#}") }),
        };
        let reports: Vec<Value> = outcomes.iter().map(report).collect();
        if self.arguments.all {
            out.json(&reports)
        } else {
            out.json(&reports[0])
        }
    }

    fn print(&self, outcomes: &[Outcome], out: &mut Out) -> Result<()> {
        let mut has_changes = false;
        for (agent, edit) in outcomes {
            match edit {
                Ok(edit) => {
                    has_changes |= edit.changes();
                    self.print_edit(edit, out)?;
                }
                Err(error) => output::warn(&format!("{}: {error:#}", agent.title())),
            }
        }
        if !has_changes || self.arguments.dry_run {
            return Ok(());
        }
        if self.arguments.remove {
            let store = visible_path(&self.context.settings.home);
            return out.line(format_args!("The history stays in {store}."));
        }
        out.line(format_args!(
            "{} checks them. After an accident, run {}.",
            out.paint(BOLD, "`doover doctor`"),
            out.paint(BOLD, "`doover`")
        ))
    }

    fn print_edit(&self, edit: &SettingsEdit, out: &mut Out) -> Result<()> {
        let file = visible_path(&edit.path);
        let removes = self.arguments.remove;
        let sentence = if !edit.changes() && removes {
            format!("{file} has no hooks of doover's.")
        } else if !edit.changes() {
            format!("{file} already has doover's hooks.")
        } else if self.arguments.dry_run {
            self.print_difference(edit, out)?;
            format!("\nDry run: {file} was not changed.")
        } else if removes {
            format!("Took doover's hooks out of {file}.")
        } else {
            format!("Added doover's hooks to {file}.")
        };
        out.line(format_args!("{sentence}"))?;
        edit.notes
            .iter()
            .try_for_each(|note| out.styled_line(YELLOW, visible(note)))
    }

    fn print_difference(&self, edit: &SettingsEdit, out: &mut Out) -> Result<()> {
        let content = |text: &String| Content::Bytes(text.clone().into());
        let old = edit.before.as_ref().map_or(Content::None, content);
        Comparison {
            rows: Vec::new(),
            subject: &Subject::Path(edit.path.clone()),
            project: &self.places.project,
            old: (&State::Absent, old),
            new: (&State::Absent, content(&edit.after)),
        }
        .print(Reader::Person, out)?;
        Ok(())
    }
}

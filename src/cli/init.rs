//! `init`: the hooks into an agent's settings, or out of them.

use anyhow::Result;
use serde_json::json;

use super::diff::Comparison;
use super::output::{BOLD, Out, YELLOW};
use super::{Context, Exit, arguments, json};
use crate::clients::{self, Agent, Scope};
use crate::model::{State, Subject};
use crate::recover::Content;
use crate::text::{visible, visible_path};
use crate::upkeep;

pub(super) fn init(context: &Context, arguments: &arguments::Init, out: &mut Out) -> Result<Exit> {
    let (agent, places): (Agent, _) = (
        arguments.agent.parse()?,
        upkeep::places(&context.settings, &context.cwd),
    );
    let scope = if arguments.project {
        Scope::Project
    } else {
        Scope::User
    };
    let edit = match arguments.remove {
        true => clients::plan_removal(agent, scope, &places)?,
        false => clients::plan_install(
            agent,
            scope,
            &places,
            &std::env::current_exe()?,
            context.settings.client_timeout(),
        )?,
    };
    let writes = edit.changes() && !arguments.dry_run;
    if writes {
        edit.write()?;
    }
    if !arguments.dry_run && !arguments.remove {
        context.store()?.keep_reserve();
    }
    if context.json {
        let report = json!({ "agent": agent.name(), "path": json::path(&edit.path), "changes": edit.changes(), "applied": writes, "notes": edit.notes });
        return out.json(&report).map(|()| Exit::Done);
    }
    let file = visible_path(&edit.path);
    match (edit.changes(), arguments.remove) {
        (false, true) => out.line(format_args!("{file} has no hooks of doover's."))?,
        (false, false) => out.line(format_args!("{file} already has doover's hooks."))?,
        _ if arguments.dry_run => {
            let [old, new] = [edit.before.as_ref(), Some(&edit.after)]
                .map(|text| text.map_or(Content::None, |text| Content::Bytes(text.clone().into())));
            let subject = &Subject::Path(edit.path.clone());
            Comparison {
                subject,
                project: &places.project,
                old: (&State::Absent, old),
                new: (&State::Absent, new),
            }
            .print(true, out)?;
            out.line(format_args!("\nDry run: {file} was not changed."))?;
        }
        (true, true) => out.line(format_args!(
            "Took doover's hooks out of {file}. The history stays in {}.",
            visible_path(&context.settings.home)
        ))?,
        (true, false) => {
            out.line(format_args!("Added doover's hooks to {file}."))?;
            out.line(format_args!(
                "{} checks them. After an accident, run {}.",
                out.paint(BOLD, "`doover doctor`"),
                out.paint(BOLD, "`doover`")
            ))?;
        }
    }
    edit.notes
        .iter()
        .try_for_each(|note| out.styled_line(YELLOW, visible(note)))?;
    Ok(Exit::Done)
}

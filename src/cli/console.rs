//! `tui` and `demo`.

use std::io::IsTerminal;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;

use super::output::{BOLD, DIM, Out};
use super::{Context, Exit, arguments, log};
use crate::cli::demo::Demo;

use crate::text::{When, visible_path};
use crate::tui::{self, Launch};

pub(super) fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub(super) fn open(context: &Context, action: Option<When>) -> Result<Exit> {
    ensure!(
        has_terminal() && !context.json,
        "the console needs a terminal; without one, use `doover log` and `doover undo`"
    );
    let action = match action {
        Some(when) => {
            let store = context.store()?;
            Some(store.journal().action(context.action_at(&store, when)?)?.id)
        }
        None => None,
    };
    tui::run(Launch {
        settings: context.settings.clone(),
        cwd: context.cwd.clone(),
        action,
    })
    .map(|()| Exit::Done)
}

pub(super) fn demo(context: &Context, arguments: &arguments::Demo, out: &mut Out) -> Result<Exit> {
    let program = std::env::current_exe().context("cannot find doover's own program")?;
    let mut demo = super::output::with_progress("Staging an incident", |_| {
        Demo::stage(&program, &context.settings.env)
    })?;
    if arguments.keep {
        demo.keep();
    }
    let staged = &Context {
        stand_in: None,
        settings: demo.settings.clone(),
        cwd: demo.project.clone(),
        json: context.json,
    };
    if has_terminal() && !context.json {
        open(staged, None)?;
    } else {
        if !context.json {
            out.styled_line(
                BOLD,
                "An agent was asked to free up space in a small shop's project, and deleted its photos.",
            )?;
            out.line("This is its history. On a terminal, `doover demo` opens the recovery console on it.\n")?;
        }
        log::log(staged, &arguments::Log::parse_from(["log", "-n", "0"]), out)?;
    }
    let (project, store) = (
        visible_path(&demo.project),
        visible_path(&demo.settings.home),
    );
    let [project, store] =
        [&project, &store].map(|path| shlex::try_quote(path).unwrap_or_default());
    let kept =
        format!("The demo is kept. To go on with it: cd {project} && DOOVER_HOME={store} doover");
    if arguments.keep && context.json {
        super::output::warn(&kept);
    } else if arguments.keep {
        out.line(kept)?;
    } else if !context.json {
        out.styled_line(
            DIM,
            "The demo's folder is removed. `doover init` protects your own work.",
        )?;
    }
    Ok(Exit::Done)
}

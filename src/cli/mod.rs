//! The command line: arguments in, text or JSON out. No SQL and no recovery logic.

mod arguments;
mod cat;
mod cleanup;
mod comparison;
mod console;
pub mod demo;
mod diff;
mod doctor;
mod explain;
mod hook;
mod init;
mod inside;
mod json;
mod log;
mod output;
mod report;
mod restore;
mod rows;
mod run;
mod show;
mod status;
mod status_line;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::model::ActionId;
use crate::recover::{self, What};
use crate::settings::Settings;
use crate::store::{self, StandIn, Store, shelter};
use crate::text::When;
use crate::{disk, record};

pub use arguments::Cli;

use arguments::Command;
use output::Out;

/// The exit statuses. Usage errors are clap's 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Error = 1,
    Refused = 3,
    Partly = 4,
}

/// What every command needs.
struct Context {
    settings: Settings,
    cwd: PathBuf,
    json: bool,
    /// What is read in place of a store that cannot be written.
    stand_in: Option<StandIn>,
}

impl Context {
    fn new(cli: &Cli) -> Result<Self> {
        let settings = Settings::from_process()?;
        // The folder that the person is in may be the very one that was deleted.
        let cwd = std::env::current_dir().unwrap_or_else(|_| {
            settings
                .env
                .get("PWD")
                .map_or(settings.user_home.clone(), PathBuf::from)
        });
        if let Err(error) = shelter::come_home(&settings, shelter::Occasion::PersonAsks) {
            output::warn(&format!(
                "the store stays in {} for now: {error:#}",
                settings.shelter().display()
            ));
        }
        Ok(Self {
            settings,
            cwd,
            json: cli.json,
            stand_in: None,
        })
    }

    fn store(&self) -> Result<Store<'_>> {
        let store = Store::open_to_recover(&self.settings)?;
        if let Some(rebuilt) = store.rebuilt() {
            output::warn(&rebuilt.to_string());
        }
        Ok(store)
    }

    /// The history, with the changes of unfinished actions brought up to date.
    fn settled_store(&self) -> Result<Store<'_>> {
        let store = self.store()?;
        self.settle(&store, record::settle)?;
        Ok(store)
    }

    /// Settling may have content to save, which a stand-in cannot take.
    fn settle(&self, store: &Store, settle: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
        match self.stand_in {
            Some(_) => Ok(()),
            None => settle(store),
        }
    }

    /// A path as the journal spells it.
    fn locate(&self, given: &Path) -> PathBuf {
        disk::resolve_parents(&self.cwd.join(given))
    }

    fn action_at(&self, store: &Store, when: When) -> Result<ActionId> {
        recover::action_at(store, when, &self.cwd)
    }

    /// `None` if no option names several actions.
    fn stretch(&self, store: &Store, given: &arguments::Stretch) -> Result<Option<What>> {
        if let Some(member) = given.prompt {
            return Ok(Some(What::Prompt(self.action_at(store, member)?)));
        }
        Ok(match given.since {
            Some(When::Action(id)) => Some(What::Since(id)),
            Some(When::Time(since)) => Some(What::Recent {
                project: recover::project_here(store, &self.cwd)?,
                since,
            }),
            None => given.session.clone().map(What::Session),
        })
    }
}

pub fn main() -> ExitCode {
    store::stop_counting_memory();
    // A hook runs around every command, and must exit 0 even on a usage error. So it goes first, without clap.
    let mut words = std::env::args_os().skip(1);
    let first = words.next().unwrap_or_default();
    if first == run::BECOME
        && let Some(program) = words.next()
    {
        return run::become_program(&program, &words.collect::<Vec<_>>()).into();
    }
    if first == "hook" {
        let words: Vec<String> = words
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        if !words.iter().any(|word| word == "--help" || word == "-h") {
            return hook::main(&words);
        }
    }
    let cli = Cli::parse();
    let json = cli.json;
    let outcome = match cli.command {
        // The command that it runs must not run twice.
        Some(Command::Run(_)) => dispatch(cli),
        _ => store::again_if_ruined(|| dispatch(Cli::parse())),
    };
    match outcome {
        Ok(status) => ExitCode::from(status),
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = output::fail(&error);
            if json {
                let _ = Out::new().json(&serde_json::json!({ "error": message }));
            }
            ExitCode::from(Exit::Error as u8)
        }
    }
}

fn dispatch(cli: Cli) -> Result<u8> {
    let mut context = Context::new(&cli)?;
    let command = match cli.command {
        Some(command) => command,
        None if console::has_terminal() && !cli.json => Command::Tui { id: None },
        None => Command::Log(arguments::Log::parse_from(["log"])),
    };
    if !matches!(
        command,
        Command::Doctor(_) | Command::Gc(_) | Command::Demo(_)
    ) {
        context
            .settings
            .faults
            .iter()
            .for_each(|fault| output::warn(&format!("{fault}; the default is used")));
    }
    let only_reads = matches!(
        command,
        Command::Log(_) | Command::Show { .. } | Command::Diff(_) | Command::Cat(_)
    );
    if only_reads && store::is_confined(&context.settings) {
        context.stand_in = Some(StandIn::install(&mut context.settings)?);
    }
    let context = &context;
    let out = &mut Out::new();
    let exit = match command {
        Command::Run(arguments) => return run::run(context, &arguments),
        Command::Tui { id } => console::open(context, id),
        Command::Demo(arguments) => console::demo(context, &arguments, out),
        Command::Init(arguments) => init::init(context, &arguments, out),
        Command::Log(arguments) => log::log(context, &arguments, out),
        Command::Show { id } => show::show(context, id, out),
        Command::Pin { id, note } => {
            show::pin(context, id, Some(note.as_deref().unwrap_or_default()), out)
        }
        Command::Unpin { id } => show::pin(context, id, None, out),
        Command::Diff(arguments) => diff::diff(context, &arguments, out),
        Command::Cat(arguments) => cat::cat(context, &arguments, out),
        Command::Undo(arguments) => restore::undo(context, &arguments, out),
        Command::Redo(arguments) => restore::redo(context, &arguments, out),
        Command::Explain { command } => explain::explain(context, &command, out),
        Command::Doctor(arguments) => doctor::doctor(context, &arguments, out),
        Command::Status { line: true } => status_line::status_line(context, out),
        Command::Status { line: false } => status::status(context, out),
        Command::Gc(arguments) => cleanup::gc(context, &arguments, out),
        Command::Forget { id } => cleanup::forget(context, id, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "doover", &mut script);
            out.raw(&script).map(|()| Exit::Done)
        }
        Command::Man { dir } => arguments::man(dir.as_deref(), out).map(|()| Exit::Done),
        Command::Licenses => out
            .raw(crate::text::highlight::grammar_licenses().as_bytes())
            .map(|()| Exit::Done),
        Command::Hook { .. } => Ok(Exit::Done),
    }?;
    // Whoever closed the pipe has read enough, but the status still says what happened.
    out.finish().or_else(|error| {
        if output::is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })?;
    Ok(exit as u8)
}

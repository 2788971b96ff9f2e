//! The one definition of the command line. Help, completions, the man page and the manual's reference come from it.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, Parser, Subcommand};

use super::output::Out;
use crate::clients::Agent;
use crate::model::ActionId;
use crate::text::When;

/// Undo for what coding agents do in a shell.
///
/// With no command, doover opens the recovery console, or prints the log if there is no terminal.
#[derive(Parser)]
#[command(
    name = "doover",
    version,
    max_term_width = 100,
    after_help = "Examples:
  doover init    Protect Claude Code
  doover         See what happened, and take it back
  doover undo    Take back the last command that deleted or overwrote something

A time can stand for an action's number: 20m, 14:30, yesterday or 2027-01-02T14:30:00Z

Exit status: 0 done, 1 error or nothing to undo, 2 usage, 3 conflict (nothing written), 4 done in part"
)]
pub struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Open the recovery console
    #[command(after_help = "Example:\n  doover tui 37")]
    Tui {
        /// The action to open on
        id: Option<When>,
    },
    /// Stage an incident in a temporary folder, and open the console on it
    #[command(after_help = "Example:\n  doover demo")]
    Demo(Demo),
    /// Add doover's hooks to an agent's settings, or take them out
    #[command(
        after_help = "Examples:\n  doover init\n  doover init --all\n  doover init --agent codex --dry-run"
    )]
    Init(Init),
    /// Check the hooks with a real delete and undo, and check settings and store
    #[command(after_help = "Example:\n  doover doctor --verify")]
    Doctor(Doctor),
    /// List actions under their prompts, newest first
    #[command(
        after_help = "Examples:\n  doover log --path src/app.py\n  doover log --search prorated_refund --since yesterday"
    )]
    Log(Log),
    /// Show one action in full
    #[command(after_help = "Example:\n  doover show 37")]
    Show {
        /// The action
        id: When,
    },
    /// Show what an action, a prompt or a session changed
    ///
    /// One action, or all since one, is compared from before it to now. A prompt or a session is shown as its net
    /// change, from before its first action to after its last.
    #[command(
        after_help = "Examples:\n  doover diff 37 src\n  doover diff 37 --after > change.patch\n  doover diff --prompt 37"
    )]
    Diff(Diff),
    /// Print a file as it was before an action
    #[command(after_help = "Examples:\n  doover cat 37 src/app.py\n  doover cat 14:30 .env")]
    Cat(Cat),
    /// Take actions back, unless that would cost later work
    ///
    /// With no action named, it takes the newest shell command of this project that deleted or overwrote something and is
    /// still in force. Repeating it walks back. Whatever it replaces is saved first, and `redo` returns it.
    #[command(
        after_help = "Examples:\n  doover undo\n  doover undo 37 --path docs/faq.md\n  doover undo --since 20m --merge --dry-run\n  doover undo --prompt 37\n  doover undo 37 --path src/app.py --lines 30-42"
    )]
    Undo(Undo),
    /// Take an undo back
    #[command(after_help = "Example:\n  doover redo")]
    Redo(Redo),
    /// Keep an action and its content through any cleanup
    #[command(after_help = "Example:\n  doover pin 37 --note 'the old photos'")]
    Pin {
        /// The action
        id: When,
        /// Why it is kept
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Let a pinned action expire again
    #[command(after_help = "Example:\n  doover unpin 37")]
    Unpin {
        /// The action
        id: When,
    },
    /// Erase an action now, with the content that only it holds
    #[command(after_help = "Example:\n  doover forget 37")]
    Forget {
        /// The action
        #[arg(value_parser = action_id)]
        id: ActionId,
    },
    /// Show the store's size and headroom, and recent gaps
    #[command(after_help = "Examples:\n  doover status\n  doover status --line")]
    Status {
        /// One short line about this project, for a prompt or an agent's status line
        #[arg(long)]
        line: bool,
    },
    /// Erase old history and give its space back
    #[command(after_help = "Example:\n  doover gc --keep-days 2 --dry-run")]
    Gc(Gc),
    /// Say what would be saved for a command, and why, without running it
    #[command(after_help = "Example:\n  doover explain -- 'find . -name \"*.log\" -delete'")]
    Explain {
        /// A shell line in one argument, or a program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Run a command and record it, for any agent or person
    #[command(
        after_help = "Examples:\n  doover run -- ./migrate.sh --all\n  doover run -c 'rm -rf build/*'"
    )]
    Run(Run),
    /// Print a completion script
    #[command(after_help = "Example:\n  doover completions zsh > ~/.zfunc/_doover")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(
        after_help = "Examples:\n  doover man | man -l -\n  doover man --dir ~/.local/share/man/man1"
    )]
    Man {
        /// Write a page for each command into this folder instead
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Print the licences of the syntax grammars that are built in
    #[command(after_help = "Example:\n  doover licenses | less")]
    Licenses,
    /// For clients: read one JSON event from standard input. Always exits 0
    #[command(after_help = "Example:\n  doover hook pre < event.json")]
    Hook {
        /// When the client calls it
        #[arg(value_parser = ["pre", "post", "event"])]
        phase: String,
        /// The client, where its payload does not tell
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// After how long the client stops the hook
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<u32>,
    },
}

#[derive(Args)]
pub(super) struct Demo {
    /// Leave the temporary folder in place afterwards
    #[arg(long)]
    pub keep: bool,
}

#[derive(Args)]
pub(super) struct Doctor {
    /// Also rehash everything in the store
    #[arg(long)]
    pub verify: bool,
}

#[derive(Args)]
pub(super) struct Gc {
    /// Keep this many days instead of DOOVER_KEEP_DAYS; 0 keeps any age
    #[arg(long, value_name = "N")]
    pub keep_days: Option<u64>,
    /// Only say what would go
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub(super) struct Init {
    /// Use this project's settings instead of the user's
    #[arg(long)]
    pub project: bool,
    /// The agent to protect
    #[arg(long, value_name = "NAME", default_value = Agent::default().name(), value_parser = Agent::names())]
    pub agent: String,
    /// Every agent that is installed on this machine
    #[arg(long, conflicts_with = "agent")]
    pub all: bool,
    /// Only show how the settings file would change
    #[arg(long)]
    pub dry_run: bool,
    /// Take the hooks out
    #[arg(long)]
    pub remove: bool,
}

#[derive(Parser)]
pub(super) struct Log {
    /// How many to list; 0 lists all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    pub limit: usize,
    /// Only those that changed this file or folder, which need not exist any more
    #[arg(long, value_name = "P")]
    pub path: Option<PathBuf>,
    /// Only those of this session; the start of its id is enough
    #[arg(long, value_name = "S")]
    pub session: Option<String>,
    /// Only those that changed something
    #[arg(long)]
    pub changed: bool,
    /// Only those from this action or time on
    #[arg(long, value_name = "WHEN")]
    pub since: Option<When>,
    /// Only those that added or removed this text in a file or row; without capitals, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub search: Option<String>,
    /// Search logs, caches and build output too
    #[arg(long, requires = "search")]
    pub noise: bool,
}

/// The ways to name several actions at once.
#[derive(Args)]
#[group(id = "stretch", multiple = false)]
pub(super) struct Stretch {
    /// This action and all later ones of its project, or all of this project since a time
    #[arg(long, value_name = "WHEN")]
    pub since: Option<When>,
    /// All actions of this session
    #[arg(long, value_name = "S")]
    pub session: Option<String>,
    /// All actions of the prompt that led to this one
    #[arg(long, value_name = "ID")]
    pub prompt: Option<When>,
}

#[derive(Args)]
pub(super) struct Diff {
    /// The action, unless an option names several
    #[arg(value_name = "ID", required_unless_present = "stretch")]
    pub first: Option<PathBuf>,
    /// Only these files or folders
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub stretch: Stretch,
    /// Compare with just after the action instead of now
    #[arg(long)]
    pub after: bool,
    /// Include logs, caches and build output
    #[arg(long)]
    pub noise: bool,
}

#[derive(Args)]
pub(super) struct Cat {
    /// The action
    pub id: When,
    /// The file, which need not exist any more
    pub path: PathBuf,
    /// As it was just after the action
    #[arg(long)]
    pub after: bool,
}

#[derive(Args)]
pub(super) struct Undo {
    /// The actions, taken back as one
    #[arg(value_name = "ID", conflicts_with = "stretch")]
    pub ids: Vec<When>,
    #[command(flatten)]
    pub stretch: Stretch,
    /// Only this file or folder; may be repeated
    #[arg(long, value_name = "P")]
    pub path: Vec<PathBuf>,
    /// Only this table of a database; may be repeated
    #[arg(long, value_name = "NAME")]
    pub table: Vec<String>,
    /// Only the hunks that touch these lines of the file as it is now; may be repeated
    #[arg(long, value_name = "A[-B]", value_parser = line_range, requires = "path", conflicts_with = "to")]
    pub lines: Vec<Range<usize>>,
    /// Write the old files, and SQL that restores the tables, into this folder instead, overwriting nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["force", "merge"])]
    pub to: Option<PathBuf>,
    #[command(flatten)]
    pub how: How,
}

#[derive(Args)]
pub(super) struct Redo {
    /// An undo, or the action that it took back [default: the newest undo of this project]
    pub id: Option<When>,
    #[command(flatten)]
    pub how: How,
}

#[derive(Args)]
pub(super) struct How {
    /// Show the plan, its diffs and its fingerprint, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Keep later edits to other lines or fields, where a three-way merge is clean
    #[arg(long)]
    pub merge: bool,
    /// Leave conflicts as they are, and do the rest
    #[arg(long, conflicts_with = "force")]
    pub skip_conflicts: bool,
    /// Overwrite conflicts; what is replaced is saved first
    #[arg(long)]
    pub force: bool,
    /// Apply exactly the plan with this fingerprint, or nothing
    #[arg(long, value_name = "FINGERPRINT")]
    pub expect: Option<String>,
}

#[derive(Args)]
pub(super) struct Run {
    /// A shell line to run with bash
    #[arg(
        short = 'c',
        value_name = "LINE",
        conflicts_with = "program",
        required_unless_present = "program"
    )]
    pub line: Option<String>,
    /// The name to show on the timeline
    #[arg(long, value_name = "NAME", default_value = "run")]
    pub agent: String,
    /// A program and its arguments
    #[arg(trailing_var_arg = true)]
    pub program: Vec<OsString>,
}

fn action_id(text: &str) -> Result<ActionId, &'static str> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| "what is erased has to be named by its number in `doover log`")
}

/// People count lines from 1 and include the last. The range counts from 0.
fn line_range(text: &str) -> Result<Range<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse::<usize>(), last.trim().parse()) {
        (Ok(first), Ok(last)) if 1 <= first && first <= last => Ok(first - 1..last),
        _ => Err(
            "give one line such as 31, or a first and a last such as 31-40; the first line is 1",
        ),
    }
}

pub(super) fn man(dir: Option<&Path>, out: &mut Out) -> anyhow::Result<()> {
    match dir {
        Some(dir) => Ok(std::fs::create_dir_all(dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), dir))?),
        None => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page)?;
            out.raw(&page)
        }
    }
}

/// Ends the program as clap does for an argument that it cannot read.
pub(super) fn refuse(message: impl std::fmt::Display) -> ! {
    Cli::command()
        .error(clap::error::ErrorKind::ValueValidation, message)
        .exit()
}

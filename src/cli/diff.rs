//! `diff`, and the printing of diffs and commands for the other subcommands.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use bytesize::ByteSize;
use serde_json::json;

use super::output::{BOLD, CYAN, GREEN, Out, RED};
use super::{Context, Exit, arguments, json};
use crate::diff::{self, Side};
use crate::model::{State, Subject, raw_path};
use crate::recover::{self, Content};
use crate::text::{visible, visible_bytes};

const PLAIN_FILE: u32 = 0o100_644;

/// One subject in two states.
pub(super) struct Comparison<'a> {
    pub subject: &'a Subject,
    pub project: &'a Path,
    pub old: (&'a State, Content),
    pub new: (&'a State, Content),
}

impl Comparison<'_> {
    /// For a file, a patch that `git apply` takes. For anything else, comment lines that it passes over.
    pub fn patch(&self) -> Vec<u8> {
        let label = self.subject.label(self.project);
        let obstacle = [&self.old.1, &self.new.1].into_iter().find_map(|content| match content {
            Content::TooLarge(size) => Some(format!("too large to compare ({})", ByteSize(*size))),
            Content::Unavailable(why) => Some(format!("not saved: {why}")),
            _ => None,
        });
        if let Some(obstacle) = obstacle {
            return format!("# {label}: {obstacle}\n").into_bytes();
        }
        let [old, new] = [&self.old, &self.new].map(|(state, content)| {
            Some(Side { mode: state.node().map_or(PLAIN_FILE, |node| node.mode), bytes: content.bytes()? })
        });
        match self.subject {
            _ if old.is_none() && new.is_none() => Vec::new(),
            Subject::Path(path) => {
                let name = path.strip_prefix(self.project).or(path.strip_prefix("/")).unwrap_or(path);
                diff::patch(raw_path::bytes(name), old, new)
            }
            Subject::Outside(_) => diff::patch(label.replace(' ', "/").as_bytes(), old, new),
            Subject::Pruned(_) => Vec::new(),
            _ => {
                let [old, new] = [old, new].map(|side| side.map_or("none".into(), |side| visible_bytes(side.bytes)));
                format!("# {label}: {old} -> {new}\n").into_bytes()
            }
        }
    }

    /// A patch for a pipe goes out byte for byte. With `for_reading`, or on a terminal, controls are made visible.
    pub fn print(&self, for_reading: bool, out: &mut Out) -> Result<()> {
        let patch = self.patch();
        if !for_reading && !out.is_terminal {
            return out.raw(&patch);
        }
        for line in patch.lines() {
            let style = match line.first() {
                Some(b'+') => GREEN,
                Some(b'-') => RED,
                Some(b'@') => CYAN,
                Some(b' ' | b'\\') => anstyle::Style::new(),
                _ => BOLD,
            };
            out.styled_line(style, visible_bytes(&line.replace("\t", "    ")))?;
        }
        Ok(())
    }
}

pub(super) fn print_command(command: &str, out: &mut Out) -> Result<()> {
    command.lines().try_for_each(|line| out.styled_line(BOLD, visible(line)))
}

pub(super) fn diff(context: &Context, arguments: &arguments::Diff, out: &mut Out) -> Result<Exit> {
    let history = context.settled_history()?;
    let action = history.journal().action(arguments.id)?;
    let wanted: Vec<_> = arguments.paths.iter().map(|path| context.locate(path)).collect();
    let mut changes = history.journal().changes(action.id)?;
    changes.retain(|change| match change.subject.path() {
        path if wanted.is_empty() => !path.is_some_and(crate::git::is_inside_git_dir),
        path => path.is_some_and(|path| wanted.iter().any(|wanted| path.starts_with(wanted))),
    });
    anyhow::ensure!(
        wanted.is_empty() || !changes.is_empty(),
        "#{} changed none of those paths; `doover show {0}` lists what it did change",
        action.id
    );
    let now = if arguments.after { Vec::new() } else { recover::states_now(&context.settings, &changes) };
    let mut diffs = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        // An outside resource is not asked just for a diff, so it is shown as the action left it.
        let new = now.get(at).and_then(Option::as_ref).unwrap_or(&change.after);
        if change.before.alike(new) {
            continue;
        }
        let [old, new] = [&change.before, new].map(|state| (state, recover::content(&history, &change.subject, state)));
        let comparison = Comparison { subject: &change.subject, project: &action.project, old, new };
        if context.json {
            diffs.push(json::with(
                json::subject(&change.subject, &action.project),
                json!({ "diff": comparison.patch().to_str_lossy() }),
            ));
        } else {
            comparison.print(false, out)?;
        }
    }
    if context.json {
        out.json(&diffs)?;
    }
    Ok(Exit::Done)
}

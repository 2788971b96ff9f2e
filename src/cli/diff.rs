//! `diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde_json::json;

use super::comparison::{Comparison, Reader};
use super::output::{self, Out};
use super::{Context, Exit, arguments, json, rows};
use crate::model::{Change, State, Subject, Worth};
use crate::recover::browse::{self, Moment};
use crate::recover::{self, Net, What};
use crate::resources::git::is_inside_git_dir;
use crate::store::Store;
use crate::text::{When, count};

pub(super) fn diff(context: &Context, arguments: &arguments::Diff, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let (what, paths) = actions_and_paths(context, &store, arguments)?;
    let ends_now = !arguments.after && !matches!(what, What::Session(_) | What::Prompt(_));
    let mut net = Net::of(&store, what)?;
    net.changes.retain(|net| is_shown(&net.change, &paths));
    // The commit says more than all that it did to the index.
    if paths.is_empty() && net.changes.iter().any(|net| moves_a_branch(&net.change)) {
        net.changes
            .retain(|net| !matches!(net.change.subject, Subject::Staged { .. }));
    }
    let mut folded = 0;
    if !arguments.noise && !context.json && paths.is_empty() {
        folded = net
            .changes
            .extract_if(.., |net| net.change.worth == Worth::Noise)
            .count();
    }
    ensure!(
        paths.is_empty() || !net.changes.is_empty(),
        "this changed none of those paths; `doover log --path P` lists what changed one"
    );
    let project = net
        .actions
        .first()
        .map_or(&context.cwd, |first| &first.project);
    let mut now = Vec::new();
    if ends_now {
        let changes: Vec<_> = net.changes.iter().map(|net| net.change.clone()).collect();
        now = recover::states_now(&store, &changes);
    }
    let mut diffs = Vec::new();
    for (at, one) in net.changes.iter().enumerate() {
        let Change {
            subject,
            before,
            after,
            ..
        } = &one.change;
        // An outside resource is not asked just for a diff, so it is shown as the action left it.
        // A branch is too, since the commit that the action made is what matters, not the newest.
        let new = match subject {
            Subject::Ref { .. } => after,
            _ => now.get(at).and_then(Option::as_ref).unwrap_or(after),
        };
        if before.same_body_and_mode(new) {
            continue;
        }
        let old_content = if ends_now {
            recover::shown_content(&store, subject, before)
        } else {
            one.old_content(&store)
        };
        let states = |subject: &Subject| {
            let found = net
                .changes
                .binary_search_by(|one| one.change.subject.cmp(subject));
            let Ok(at) = found else {
                return as_left(&store, &net, subject);
            };
            let change = &net.changes[at].change;
            let new = now
                .get(at)
                .and_then(Option::as_ref)
                .unwrap_or(&change.after);
            Some([change.before.clone(), new.clone()])
        };
        let comparison = Comparison {
            rows: rows::of(&store, subject, &states),
            subject,
            project,
            old: (before, old_content),
            new: (new, recover::shown_content(&store, subject, new)),
        };
        if context.json {
            let patch = json!({ "diff": comparison.patch().to_str_lossy() });
            diffs.push(json::with(json::subject(subject, project), patch));
        } else {
            comparison.print(Reader::Program, out)?;
        }
    }
    if context.json {
        out.json(&diffs)?;
    } else if folded > 0 {
        out.line(format_args!(
            "# {} to logs, caches or build output; --noise shows them",
            count(folded, "more change")
        ))?;
    } else if net.changes.is_empty() && out.is_terminal {
        output::warn("no change is on record for this");
    }
    Ok(Exit::Done)
}

/// The first word names the action, unless an option has named several. Then it is a path like the others.
fn actions_and_paths(
    context: &Context,
    store: &Store,
    arguments: &arguments::Diff,
) -> Result<(What, Vec<PathBuf>)> {
    let mut words = arguments.first.iter().chain(&arguments.paths);
    let what = match context.stretch(store, &arguments.stretch)? {
        Some(stretch) => stretch,
        None => {
            let word = words
                .next()
                .map(|word| word.to_string_lossy())
                .unwrap_or_default();
            let when = word
                .parse::<When>()
                .unwrap_or_else(|error| arguments::refuse(error));
            What::Actions(vec![context.action_at(store, when)?])
        }
    };
    Ok((what, words.map(|path| context.locate(path)).collect()))
}

/// The two sides of a file that is not shown itself, as when only the log of a SQLite database changed.
fn as_left(store: &Store, net: &Net, subject: &Subject) -> Option<[State; 2]> {
    let state_at = |moment| browse::state_at(store, subject, moment).ok().flatten();
    let before = state_at(Moment::Before(net.actions.first()?.id))?;
    Some([before, state_at(Moment::After(net.actions.last()?.id))?])
}

fn is_shown(change: &Change, wanted: &[PathBuf]) -> bool {
    let path = change.subject.path();
    let is_wanted = |path: &Path| wanted.iter().any(|wanted| path.starts_with(wanted));
    if wanted.is_empty() {
        !path.is_some_and(is_inside_git_dir)
    } else {
        path.is_some_and(is_wanted)
    }
}

fn moves_a_branch(change: &Change) -> bool {
    matches!(&change.subject, Subject::Ref { name, .. } if name == "HEAD" || name.starts_with(b"refs/heads/"))
}

//! `diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::comparison::{Comparison, Reader};
use super::output::{self, Out};
use super::{Context, Exit, arguments, json, rows};
use crate::model::{Change, State, Subject, Worth};
use crate::recover::browse::{self, Moment};
use crate::recover::{self, Content, ContentReader, Net, NetChange, What};
use crate::resources::git::is_inside_git_dir;
use crate::store::Store;
use crate::text::{When, count};

pub(super) fn diff(context: &Context, arguments: &arguments::Diff, out: &mut Out) -> Result<Exit> {
    let store = context.settled_store()?;
    let (what, paths) = actions_and_paths(context, &store, arguments)?;
    let ends_now = !arguments.after && !matches!(what, What::Session(_) | What::Prompt(_));
    let mut net = Net::of(&store, what)?;
    keep_shown(&mut net.changes, &paths);
    let mut folded = 0;
    if !arguments.noise && !context.json && paths.is_empty() {
        let is_noise = |net: &mut NetChange| net.change.worth == Worth::Noise;
        folded = net.changes.extract_if(.., is_noise).count();
    }
    ensure!(
        paths.is_empty() || !net.changes.is_empty(),
        "this changed none of those paths; `doover log --path P` lists what changed one"
    );
    let changes = net.changes.iter().map(|net| &net.change);
    let sides = Sides {
        store: &store,
        net: &net,
        project: net
            .actions
            .first()
            .map_or(&context.cwd, |first| &first.project),
        now: ends_now.then(|| recover::states_now(&store, changes)),
    };
    if context.json {
        let mut diffs = Vec::new();
        sides.compare(|comparison| {
            diffs.push(json::diff(&comparison));
            Ok(())
        })?;
        return out.json(&diffs).map(|()| Exit::Done);
    }
    sides.compare(|comparison| comparison.print(Reader::Program, out))?;
    if folded > 0 {
        out.line(format_args!(
            "# {} to logs, caches or build output; --noise shows them",
            count(folded, "more change")
        ))?;
    } else if net.changes.is_empty() && out.is_terminal {
        output::warn("no change is on record for this");
    }
    Ok(Exit::Done)
}

/// The old and the new state of each subject.
struct Sides<'a> {
    store: &'a Store<'a>,
    net: &'a Net,
    project: &'a Path,
    /// For each change. `None` if the diff ends where the actions did.
    now: Option<Vec<Option<State>>>,
}

impl Sides<'_> {
    fn at(&self, at: usize) -> [&State; 2] {
        let change = &self.net.changes[at].change;
        // An outside resource is not asked just for a diff, so it is shown as the action left it.
        // A branch is too, since the commit that the action made is what matters, not the newest.
        let now = match (&change.subject, &self.now) {
            (Subject::Ref { .. }, _) | (_, None) => None,
            (_, Some(now)) => now[at].as_ref(),
        };
        [&change.before, now.unwrap_or(&change.after)]
    }

    fn of(&self, subject: &Subject) -> Option<[State; 2]> {
        let changes = &self.net.changes;
        match changes.binary_search_by(|one| one.change.subject.cmp(subject)) {
            Ok(at) => Some(self.at(at).map(State::clone)),
            Err(_) => as_left(self.store, self.net, subject),
        }
    }

    fn compare<'s>(&'s self, mut visit: impl FnMut(Comparison<'s>) -> Result<()>) -> Result<()> {
        let differs = |at: &usize| {
            let [old, new] = self.at(*at);
            !old.same_body_and_mode(new)
        };
        let differing: Vec<_> = (0..self.net.changes.len()).filter(differs).collect();
        let mut reader = ContentReader::new(self.store);
        for run in differing.chunks(ContentReader::RUN) {
            reader.read_ahead(run.iter().flat_map(|at| self.at(*at)));
            for at in run {
                visit(self.comparison(*at, &mut reader))?;
            }
        }
        Ok(())
    }

    fn comparison(&self, at: usize, reader: &mut ContentReader) -> Comparison<'_> {
        let one = &self.net.changes[at];
        let subject = &one.change.subject;
        let [old, new] = self.at(at);
        let merged = match self.now {
            Some(_) => None,
            None => one.without_own_lines(self.store),
        };
        let old_content = merged.map_or_else(|| reader.shown_content(subject, old), Content::Bytes);
        Comparison {
            rows: rows::of(self.store, subject, &|subject| self.of(subject)),
            subject,
            project: self.project,
            old: (old, old_content),
            new: (new, reader.shown_content(subject, new)),
        }
    }
}

fn keep_shown(changes: &mut Vec<NetChange>, paths: &[PathBuf]) {
    changes.retain(|net| is_shown(&net.change, paths));
    // The commit says more than all that it did to the index.
    if paths.is_empty() && changes.iter().any(|net| moves_a_branch(&net.change)) {
        changes.retain(|net| !matches!(net.change.subject, Subject::Staged { .. }));
    }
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

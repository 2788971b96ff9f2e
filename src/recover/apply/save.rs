//! Saving what a restore is about to displace. A copy that the store has already counts only if it passes its hash.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::disk::{self, OpenFiles};
use crate::model::{Body, Hash, Node, State, Step, raw_path};
use crate::recover::Plan;
use crate::snapshot::is_quick_to_copy;
use crate::store::Store;
use crate::store::content::{Batch, Holder, Holdings, Object, held_key};
use crate::text::visible_path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saved {
    AsFound,
    /// A file is no longer what the plan found.
    Stale,
}

struct Displaced<'p> {
    path: &'p Path,
    found: &'p mut Node,
    stored: Option<Object>,
}

struct Saver<'s> {
    batch: &'s Batch,
    holdings: &'s Holdings,
    /// The folders that the plan removes.
    doomed: Vec<PathBuf>,
    /// Held files that the plan wants back. One that was moved is among the displaced.
    wanted: HashSet<Hash>,
    is_bulk: bool,
    open_files: OnceLock<OpenFiles>,
}

pub(super) fn displaced(store: &Store, plan: &mut Plan) -> Result<Saved> {
    let batch = store.contents().batch().rewriting();
    for bytes in plan.writes().filter_map(|step| step.made.as_ref()) {
        batch.save_bytes(bytes)?;
    }
    if plan.steps.iter().any(Step::displaces_file)
        && save_files(store, plan, &batch)? == Saved::Stale
    {
        return Ok(Saved::Stale);
    }
    batch.commit(store, || Ok(Saved::AsFound))
}

fn save_files(store: &Store, plan: &mut Plan, batch: &Batch) -> Result<Saved> {
    const LONGEST_RUN: usize = 64;
    let leaving = plan
        .writes()
        .filter(|step| step.now.is_folder() && !step.target.is_folder());
    let mut doomed: Vec<_> = leaving.map(|step| step.path().to_owned()).collect();
    doomed.dedup_by(|inner, outer| inner.starts_with(outer));
    let targets = plan.writes().filter_map(|step| step.target.node());
    let wanted = targets.filter_map(Node::held_as).collect();

    let mut files = store.read(|| find_displaced(store, plan))?;
    let unstored = files.iter().filter(|file| file.stored.is_none());
    let saver = Saver {
        batch,
        holdings: store.holdings(),
        doomed,
        wanted,
        is_bulk: !is_quick_to_copy(unstored.map(|file| &*file.found)),
        open_files: OnceLock::new(),
    };
    let is_few = files.len() < 4;
    let siblings = files.chunk_by_mut(|one, next| raw_path::are_siblings(one.path, next.path));
    let runs = siblings.flat_map(|run| run.chunks_mut(LONGEST_RUN));
    let saved: Result<Vec<Saved>> = if is_few {
        runs.map(|run| saver.save_run(run)).collect()
    } else {
        disk::on_workers(|| runs.par_bridge().map(|run| saver.save_run(run)).collect())
    };
    saver.holdings.sync()?;
    Ok(if saved?.contains(&Saved::Stale) {
        Saved::Stale
    } else {
        Saved::AsFound
    })
}

fn find_displaced<'p>(store: &Store, plan: &'p mut Plan) -> Result<Vec<Displaced<'p>>> {
    let mut files = Vec::new();
    for step in plan.steps.iter_mut().filter(|step| step.displaces_file()) {
        if let (Some(path), State::Node(found)) = (step.subject.file(), &mut step.now) {
            let stored = match found.content() {
                Some(hash) => store.contents().object(&hash)?,
                None => None,
            };
            files.push(Displaced {
                path,
                found,
                stored,
            });
        }
    }
    Ok(files)
}

impl Saver<'_> {
    fn save_run(&self, run: &mut [Displaced]) -> Result<Saved> {
        let folder = raw_path::parent(run[0].path);
        let needs_holder = run.iter().any(|file| self.would_hold(file));
        let holder = needs_holder
            .then(|| self.holdings.holder_for(folder, &self.doomed))
            .flatten();
        // A folder that cannot be opened is reported with the file that needs it.
        let handle = disk::open_folder(folder).ok();
        for file in run {
            let saved = match self.save(file, holder.as_deref().zip(handle.as_ref())) {
                Err(error) if is_change(&error) => Saved::Stale,
                saved => saved.with_context(|| {
                    format!(
                        "cannot save {}, so nothing was changed",
                        visible_path(file.path)
                    )
                })?,
            };
            if saved == Saved::Stale {
                return Ok(saved);
            }
        }
        Ok(Saved::AsFound)
    }

    fn is_wanted(&self, file: &Displaced) -> bool {
        !self.wanted.is_empty() && self.wanted.contains(&held_key(&file.found.stamp))
    }

    fn would_hold(&self, file: &Displaced) -> bool {
        file.found.is_held() || self.is_bulk && file.stored.is_none() || self.is_wanted(file)
    }

    fn save(&self, file: &mut Displaced, holder: Option<(&Holder, &OwnedFd)>) -> io::Result<Saved> {
        if let Some((holder, folder)) = holder.filter(|_| self.would_hold(file))
            && let Some(held) = self.hold(file, folder, holder)
        {
            *file.found = held;
            return Ok(Saved::AsFound);
        }
        if file
            .stored
            .as_ref()
            .is_some_and(|object| object.verify().is_ok())
        {
            return Ok(Saved::AsFound);
        }
        let (folder, name) = disk::open_parent(file.path)?;
        let (opened, mut node) = disk::open_file(folder, name)?;
        node.body = Body::File(self.batch.save_file(&opened, node.size(), None)?);
        let is_as_found = node.same_body_and_mode(file.found);
        *file.found = node;
        Ok(if is_as_found {
            Saved::AsFound
        } else {
            Saved::Stale
        })
    }

    /// A file that can be written under another name, or through a descriptor, is copied instead.
    fn hold(&self, file: &Displaced, folder: &OwnedFd, holder: &Holder) -> Option<Node> {
        let held = self.holdings.held_already(file.found);
        let is_linked = held.as_ref().unwrap_or(file.found).is_linked();
        let is_open = self
            .open_files
            .get_or_init(OpenFiles::now)
            .may_include(file.path);
        if (is_linked || is_open) && !self.is_wanted(file) {
            return None;
        }
        holder.hold(folder, file.path.file_name()?, file.found)
    }
}

/// The file went away or shrank since the plan looked at it.
fn is_change(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof
    )
}

/// Says how much to free, and where, if that is why `error` came about.
pub(super) fn explain_if_full(store: &Store, plan: &Plan, error: anyhow::Error) -> anyhow::Error {
    const JOURNAL_BYTES_PER_STEP: u64 = 1024;
    if !crate::store::is_full(&error) {
        return error;
    }
    let displacing = plan.steps.iter().filter(|step| step.displaces_file());
    let to_copy = displacing
        .filter_map(|step| step.now.node())
        .filter(|node| !node.is_held());
    let journal_bytes = JOURNAL_BYTES_PER_STEP * plan.steps.len() as u64 + (1 << 20);
    anyhow::anyhow!(
        "the disk that holds {} is full, and a restore first saves what it replaces. Nothing was changed. Free {} there and try again",
        visible_path(store.dir()),
        bytesize::ByteSize(to_copy.map(Node::size).sum::<u64>() + journal_bytes)
    )
}

//! Saving what a restore is about to displace. A copy that the store has already counts only if it passes its hash.

use std::io;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::disk;
use crate::model::{Body, Node, State};
use crate::recover::{Plan, Step};
use crate::store::content::{Batch, Object};
use crate::store::{self, Store};
use crate::text::visible_path;

/// False if a file is no longer what the plan found.
pub(super) fn displaced(store: &Store, plan: &mut Plan) -> Result<bool> {
    let batch = store.contents().batch().rewriting();
    let mut work = Vec::new();
    store.read(|| {
        for step in plan.steps.iter_mut().filter(|step| step.writes()) {
            if let Some(bytes) = &step.made {
                batch.save_bytes(bytes)?;
            }
            if step.displaces_file() {
                let stored = step
                    .now
                    .content()
                    .map(|hash| store.contents().object(&hash))
                    .transpose()?
                    .flatten();
                work.push((step, stored));
            }
        }
        Ok(())
    })?;
    let save_one = |(step, stored): (&mut Step, Option<Object>)| {
        save(step, stored, &batch).with_context(|| {
            format!(
                "cannot save {}, so nothing was changed",
                step.subject.label("/".as_ref())
            )
        })
    };
    let saved: Result<Vec<bool>> = if work.len() < 4 {
        work.into_iter().map(save_one).collect()
    } else {
        disk::on_workers(|| work.into_par_iter().map(save_one).collect())
    };
    if saved?.contains(&false) {
        Ok(false)
    } else {
        batch.commit(store, || Ok(true))
    }
}

fn save(step: &mut Step, stored: Option<Object>, batch: &Batch) -> io::Result<bool> {
    let (Some(path), State::Node(found)) = (step.subject.file(), &mut step.now) else {
        return Ok(true);
    };
    if stored.is_some_and(|object| object.verify().is_ok()) {
        return Ok(true);
    }
    let (file, mut node) =
        match disk::open_parent(path).and_then(|(folder, name)| disk::open_file(folder, name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            opened => opened?,
        };
    node.body = match batch.save_file(&file, node.stamp.size, None) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
        saved => Body::File(saved?),
    };
    let is_as_found = node.same_body_and_mode(found);
    *found = node;
    Ok(is_as_found)
}

/// Says how much to free, and where, if that is why `error` came about.
pub(super) fn explain_if_full(store: &Store, plan: &Plan, error: anyhow::Error) -> anyhow::Error {
    const JOURNAL_BYTES_PER_STEP: u64 = 1024;
    if !store::is_full(&error) {
        return error;
    }
    let to_save: u64 = plan
        .steps
        .iter()
        .filter(|step| step.displaces_file())
        .filter_map(|step| step.now.node())
        .map(Node::size)
        .sum();
    let needed = to_save + JOURNAL_BYTES_PER_STEP * plan.steps.len() as u64 + (1 << 20);
    anyhow::anyhow!(
        "the disk that holds {} is full, and a restore first saves what it replaces. Nothing was changed. Free {} there and try again",
        visible_path(store.dir()),
        bytesize::ByteSize(needed)
    )
}

//! Saving what a command names, which comes first and gets the most time and care.

use std::path::PathBuf;

use anyhow::Result;

use super::scan::Scanner;
use super::{Reach, Root, Shortfall};
use crate::model::{Body, Effect, Hash, Node};
use crate::risk::Risk;
use crate::store::Store;
use crate::store::content::Contents;

impl Scanner<'_> {
    pub(super) fn save_targets(&mut self, targets: &mut Vec<Root>, risk: &Risk) -> Result<()> {
        let store = self.store;
        self.doomed = doomed_among(targets);
        if risk.effect >= Effect::Destructive {
            allow_time_for(targets, store);
            self.patient_budget
                .start_clock(store.settings().time_for_targets());
            store.holdings().move_out_of(&self.doomed);
        }
        let earlier_gaps = self.gaps.len();
        self.scan(targets)?;
        let damaged = store.read(|| damaged_copies(store.contents(), targets))?;
        if damaged.is_empty() {
            return Ok(());
        }
        for hash in &damaged {
            store.contents().discard(hash)?;
        }
        self.gaps.truncate(earlier_gaps);
        self.shortfall = Shortfall::default();
        self.scan(targets)
    }
}

pub(super) fn doomed_among(roots: &[Root]) -> Vec<PathBuf> {
    let doomed = roots
        .iter()
        .filter(|root| root.reach.is_named() && root.reach != Reach::Entry);
    doomed.map(|root| root.path.clone()).collect()
}

/// A hook's usual deadline is too short for a large target.
pub(super) fn allow_time_for(roots: &[Root], store: &Store) {
    if let Some(deadline) = store.settings().deadline
        && roots.iter().any(|root| root.reach.is_named())
    {
        deadline.extend_while_working();
    }
}

/// A copy from an earlier snapshot is about to become the only one, so as much as is cheap gets checked.
fn damaged_copies(contents: Contents, targets: &[Root]) -> Result<Vec<Hash>> {
    const CHECKED_BYTES: u64 = 4 << 20;
    /// What finding an object costs, in bytes that could be hashed instead.
    const LOOKUP_BYTES: u64 = 16 << 10;
    let mut left = CHECKED_BYTES;
    let mut damaged = Vec::new();
    let saved = targets.iter().filter(|root| root.reach != Reach::Entry);
    let mut pending: Vec<Node> = saved.filter_map(|root| root.node.clone()).collect();
    while let Some(node) = pending.pop().filter(|_| left >= LOOKUP_BYTES) {
        let Some(rest) = left.checked_sub(LOOKUP_BYTES + node.size()) else {
            continue;
        };
        left = rest;
        match node.body {
            Body::File(hash) if !is_sound(contents, &hash)? => damaged.push(hash),
            Body::Folder(hash) => {
                let entries = contents.listing::<Node>(&hash)?;
                pending.extend(entries.into_iter().map(|(_, node)| node));
            }
            _ => {}
        }
    }
    Ok(damaged)
}

fn is_sound(contents: Contents, hash: &Hash) -> Result<bool> {
    Ok(contents
        .object(hash)?
        .is_some_and(|object| object.verify().is_ok()))
}

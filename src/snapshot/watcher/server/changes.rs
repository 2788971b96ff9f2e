//! When each folder last changed, on the watcher's own clock.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::rc::Rc;

use bstr::BString;

use crate::model::raw_path;
use crate::snapshot::watcher::{Clock, Extent};

/// With more changed folders than this, a walk is as quick.
const MOST_FOLDERS: usize = 20_000;
/// Until there are this many, changes that were asked about are kept for scans that run side by side.
const FEW_FOLDERS: usize = 2_000;

#[derive(Default)]
struct Ticks {
    folder: u64,
    tree: u64,
}

pub(super) struct Changes {
    now: Clock,
    /// What changed up to this tick is forgotten.
    forgotten: u64,
    by_folder: HashMap<Rc<Path>, Ticks>,
}

impl Changes {
    pub(super) fn new() -> Self {
        Self {
            now: Clock {
                run: RandomState::new().hash_one(crate::disk::now_ns()),
                tick: 0,
            },
            forgotten: 0,
            by_folder: HashMap::new(),
        }
    }

    pub(super) fn now(&self) -> Clock {
        self.now
    }

    pub(super) fn note(&mut self, folder: Rc<Path>, extent: Extent) {
        self.now.tick += 1;
        let ticks = self.by_folder.entry(folder).or_default();
        ticks.folder = self.now.tick;
        if extent == Extent::Tree {
            ticks.tree = self.now.tick;
        }
        if self.by_folder.len() > MOST_FOLDERS {
            self.forget_until(self.now.tick);
        }
    }

    /// `None` if that is not known.
    pub(super) fn since(&mut self, then: Clock) -> Option<Vec<(BString, Extent)>> {
        if then.run != self.now.run || !(self.forgotten..=self.now.tick).contains(&then.tick) {
            return None;
        }
        if self.by_folder.len() > FEW_FOLDERS {
            self.forget_until(then.tick);
        }
        let mut changed = Vec::new();
        for (folder, ticks) in &self.by_folder {
            if ticks.tree > then.tick {
                changed.push((raw_path::bytes(folder).into(), Extent::Tree));
            } else if ticks.folder > then.tick {
                changed.push((raw_path::bytes(folder).into(), Extent::Folder));
            }
        }
        Some(changed)
    }

    fn forget_until(&mut self, tick: u64) {
        self.by_folder.retain(|_, ticks| ticks.folder > tick);
        self.by_folder.shrink_to_fit();
        self.forgotten = tick;
    }
}

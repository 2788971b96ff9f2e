//! How far a restore has got, and how it ended.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::model::{ActionId, Subject};
use crate::recover::Plan;

/// For another thread to show.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

impl Progress {
    pub(crate) fn start(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(crate) fn advance(&self, count: usize) {
        self.done.fetch_add(count, Relaxed);
    }
}

#[derive(Debug)]
pub(crate) struct Outcome {
    /// The plan that was carried out, or the one that holds now if none was.
    pub plan: Plan,
    pub ended: Ended,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ended {
    /// `action` is the restore's own entry in the journal, if there was anything to write.
    Applied {
        action: Option<ActionId>,
        failures: Vec<Failure>,
    },
    /// A conflict has no choice. Nothing was written.
    Refused,
    /// The disk is no longer as the confirmed plan found it. Nothing was written.
    Stale,
}

impl Ended {
    pub(super) fn with(self, plan: Plan) -> Outcome {
        Outcome { plan, ended: self }
    }
}

/// A subject that did not come back, or not in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub subject: Subject,
    pub reason: String,
}

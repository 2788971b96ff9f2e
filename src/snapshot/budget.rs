//! How much one snapshot may read, and for how long.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::model::GapCause;
use crate::settings::Limits;

/// An amount that threads draw on.
pub(super) struct Allowance(AtomicU64);

impl Allowance {
    pub(super) fn of(limit: Option<u64>) -> Self {
        Self(AtomicU64::new(limit.unwrap_or(u64::MAX)))
    }

    pub(super) fn take(&self, amount: u64, otherwise: GapCause) -> Result<(), GapCause> {
        let taken = self
            .0
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(amount));
        taken.map(drop).map_err(|_| otherwise)
    }
}

pub(super) struct Budget {
    pub deadline: Option<Instant>,
    pub files: Allowance,
    pub bytes: Allowance,
}

impl Budget {
    pub(super) fn new(limits: Limits, time: Option<Duration>) -> Self {
        let mut budget = Self {
            deadline: None,
            files: Allowance::of(limits.files),
            bytes: Allowance::of(limits.bytes),
        };
        budget.start_clock(time);
        budget
    }

    pub(super) fn start_clock(&mut self, time: Option<Duration>) {
        /// The rest is for putting what was read on disk.
        const SHARE_FOR_READING: f32 = 0.85;
        self.deadline = time.map(|time| Instant::now() + time.mul_f32(SHARE_FOR_READING));
    }

    pub(super) fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        Some(self.deadline?.saturating_duration_since(Instant::now()))
    }
}

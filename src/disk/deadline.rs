//! The alarm that ends a hook which hangs, and the time that one which works may still take.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The deadline of a hook that has large work to do.
static EXTENDED: OnceLock<Deadline> = OnceLock::new();
/// The processor time that the process had used at the last alarm, in milliseconds.
static WORK_SO_FAR: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    /// However well it is getting on, the process must be gone by then.
    last_moment: Instant,
    /// How long it may go on without any progress.
    patience: Duration,
}

impl Deadline {
    /// Sets the process's alarm, which raises `SIGALRM`.
    pub fn start(patience: Duration, limit: Duration) -> Self {
        let deadline = Self {
            last_moment: Instant::now() + limit,
            patience,
        };
        deadline.set_alarm();
        deadline
    }

    pub fn time_left(&self) -> Duration {
        self.last_moment.saturating_duration_since(Instant::now())
    }

    /// Lets the process go on past its alarm for as long as it makes progress, up to the last moment.
    pub fn extend_while_working(&self) {
        EXTENDED.get_or_init(|| *self);
    }

    fn set_alarm(&self) {
        // An alarm in no seconds is no alarm.
        let seconds = self.patience.min(self.time_left()).as_secs().max(1);
        // SAFETY: it takes a plain number.
        unsafe { libc::alarm(seconds as u32) };
    }
}

/// For the alarm's handler: sets the alarm again if the process may go on. A process that waits for
/// a dead disk uses no processor time, and one that copies or links does.
pub fn put_off_alarm() -> bool {
    const LEAST_WORK_MS: u64 = 20;
    let Some(deadline) = EXTENDED.get() else {
        return false;
    };
    let used = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    let work = used.tv_sec as u64 * 1_000 + used.tv_nsec as u64 / 1_000_000;
    let is_working = work >= WORK_SO_FAR.swap(work, Relaxed) + LEAST_WORK_MS;
    let may_go_on = is_working && deadline.time_left() >= Duration::from_secs(1);
    if may_go_on {
        deadline.set_alarm();
    }
    may_go_on
}

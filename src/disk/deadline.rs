//! The alarm that ends a hook which hangs, and the time that one which works may still take.

use std::time::{Duration, Instant};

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
        deadline.note_progress();
        deadline
    }

    pub fn time_left(&self) -> Duration {
        self.last_moment.saturating_duration_since(Instant::now())
    }

    /// Puts the alarm off, but never past the last moment.
    pub fn note_progress(&self) {
        // An alarm in no seconds is no alarm.
        let seconds = self
            .patience
            .min(self.time_left())
            .as_secs_f64()
            .ceil()
            .max(1.0);
        // SAFETY: it takes a plain number.
        unsafe { libc::alarm(seconds as u32) };
    }
}

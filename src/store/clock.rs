//! The store's own clock, by which history ages. The wall clock can be set, so it is believed only so far.
//!
//! Time counts in full while the machine's uptime bears it out. Of the time that only the wall clock claims, as after
//! the machine was off or the clock was set forward, less than a day counts.

use std::time::Duration;

use crate::model::Timestamp;

/// Under a day, so that one jump of the wall clock cannot end even the shortest retention.
const MOST_ON_TRUST: Duration = Duration::from_hours(23);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Clock {
    /// The store's time. It means something only beside other readings of this clock.
    pub now: Timestamp,
    pub wall: Timestamp,
    /// A wall clock that goes back and forth must not be credited each time.
    pub highest_wall: Timestamp,
    pub uptime: Timestamp,
}

fn uptime() -> Timestamp {
    Timestamp::default() + crate::disk::uptime()
}

impl Clock {
    /// A clock that read `now` when the wall clock read `wall`.
    pub(super) fn set_to(now: Timestamp, wall: Timestamp) -> Self {
        Self {
            now,
            wall,
            highest_wall: wall,
            uptime: uptime(),
        }
    }

    pub(super) fn advanced(self) -> Self {
        self.advanced_to(Timestamp::now(), uptime())
    }

    fn advanced_to(self, wall: Timestamp, uptime: Timestamp) -> Self {
        let has_restarted = uptime < self.uptime;
        let by_uptime = uptime.since(if has_restarted {
            Timestamp::default()
        } else {
            self.uptime
        });
        let borne_out = by_uptime.min(wall.since(self.wall));
        let trusted = wall.since(self.highest_wall).min(by_uptime + MOST_ON_TRUST);
        Self {
            now: self.now + borne_out.max(trusted),
            wall,
            highest_wall: self.highest_wall.max(wall),
            uptime,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hours that count, after readings of the wall clock and the uptime, in hours, that follow (1000, 10).
    fn hours_after(readings: &[(i64, i64)]) -> i64 {
        let at = |hours: i64| Timestamp::from_millis(hours * 3_600_000);
        let start = Clock {
            uptime: at(10),
            ..Clock::set_to(at(0), at(1000))
        };
        let advance =
            |clock: Clock, (wall, uptime): &(i64, i64)| clock.advanced_to(at(*wall), at(*uptime));
        readings.iter().fold(start, advance).now.as_millis() / 3_600_000
    }

    #[test]
    fn time_counts_as_far_as_it_can_be_believed() {
        assert_eq!(hours_after(&[(1500, 510)]), 500, "the machine was on");
        assert_eq!(hours_after(&[(1016, 2)]), 16, "it was off for the night");
        assert_eq!(hours_after(&[(9000, 10)]), 23, "the clock was set forward");
        assert_eq!(hours_after(&[(100, 10), (105, 15)]), 5, "it was set back");
        let flapping = [(9000, 10), (1000, 10), (9000, 10), (1000, 10), (1002, 12)];
        assert_eq!(hours_after(&flapping), 25);
        assert_eq!(
            hours_after(&[(1001, 5000)]),
            1,
            "another host shares the store"
        );
    }
}

//! Times as people read and type them, in their own time zone.

use std::str::FromStr;

use chrono::{DateTime, Days, Local, NaiveDate, NaiveTime, TimeZone};

use crate::model::{ActionId, Timestamp};

/// How much of a time is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// `14:30`, with the date unless it is today's.
    Minutes,
    /// `14:30:05`, with the date unless it is today's.
    Seconds,
    /// `Jan 02 14:30`, which always has the same width.
    DayAndMinutes,
    /// `2027-01-02 14:30:05`.
    Full,
}

impl Clock {
    pub fn show(self, at: Timestamp) -> String {
        let Some(time) = Local.timestamp_millis_opt(at.as_millis()).single() else {
            return String::new();
        };
        let is_today = time.date_naive() == Local::now().date_naive();
        let format = match self {
            Self::Minutes if is_today => "%H:%M",
            Self::Minutes => "%b %-d %H:%M",
            Self::Seconds if is_today => "%H:%M:%S",
            Self::Seconds => "%b %-d %H:%M:%S",
            Self::DayAndMinutes => "%b %d %H:%M",
            Self::Full => "%Y-%m-%d %H:%M:%S",
        };
        time.format(format).to_string()
    }
}

/// A place in the history, as a person names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Action(ActionId),
    Time(Timestamp),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "give an action's number from `doover log`, or a time such as 20m, 14:30, yesterday or \
     2027-01-02T14:30:00Z; for a file, use --path"
)]
pub struct NotAWhen;

impl FromStr for When {
    type Err = NotAWhen;

    fn from_str(text: &str) -> Result<Self, NotAWhen> {
        Self::parse(text, &Local::now()).ok_or(NotAWhen)
    }
}

impl When {
    /// `now` also tells the time zone.
    fn parse<Zone: TimeZone>(text: &str, now: &DateTime<Zone>) -> Option<Self> {
        let text = text.trim();
        if let Ok(id) = text.trim_start_matches('#').parse() {
            return Some(Self::Action(id));
        }
        let at = |millis| Self::Time(Timestamp::from_millis(millis));
        if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            return Some(at(time.timestamp_millis()));
        }
        if let Ok(age) = humantime::parse_duration(text.trim_end_matches(" ago")) {
            return Some(Self::Time(
                Timestamp::from_millis(now.timestamp_millis()) - age,
            ));
        }
        on_the_calendar(text, now).map(|time| at(time.timestamp_millis()))
    }
}

/// A day, a time of day, or both. A time alone is the last one that has passed.
fn on_the_calendar<Zone: TimeZone>(text: &str, now: &DateTime<Zone>) -> Option<DateTime<Zone>> {
    let text = text.to_ascii_lowercase();
    let today = now.date_naive();
    let yesterday = today.checked_sub_days(Days::new(1))?;
    let (day, rest) = if let Some(time) = time_of_day(&text) {
        let day = if time > now.time() { yesterday } else { today };
        (day, text.as_str())
    } else if let Some(rest) = text.strip_prefix("today") {
        (today, rest)
    } else if let Some(rest) = text.strip_prefix("yesterday") {
        (yesterday, rest)
    } else {
        NaiveDate::parse_and_remainder(&text, "%Y-%m-%d").ok()?
    };
    let time = match rest.trim_start_matches([' ', 't']) {
        "" => NaiveTime::MIN,
        rest => time_of_day(rest)?,
    };
    let wanted = day.and_time(time);
    let zone = now.timezone();
    // The hour that summer time skips stands for the one after it.
    let after_the_skip = || {
        zone.from_local_datetime(&(wanted + chrono::TimeDelta::hours(1)))
            .earliest()
    };
    zone.from_local_datetime(&wanted)
        .earliest()
        .or_else(after_the_skip)
}

fn time_of_day(text: &str) -> Option<NaiveTime> {
    ["%H:%M:%S", "%H:%M"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_from_str(text, format).ok())
}

/// How long held files stay, given the time at which they go.
pub fn held_until(until: Option<Timestamp>) -> String {
    match until {
        Some(until) => format!("until about {}", Clock::DayAndMinutes.show(until)),
        None => "for as long as the action is kept".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Option<When> {
        When::parse(
            text,
            &DateTime::parse_from_rfc3339("2027-01-02T15:00:00+02:00").unwrap(),
        )
    }

    #[test]
    fn times_are_read_in_the_local_zone() {
        let table = [
            ("20m", "2027-01-02T14:40:00"),
            ("1h30m", "2027-01-02T13:30:00"),
            ("2 days ago", "2026-12-31T15:00:00"),
            ("14:30", "2027-01-02T14:30:00"),
            ("9:05:07", "2027-01-02T09:05:07"),
            ("16:00", "2027-01-01T16:00:00"),
            ("today", "2027-01-02T00:00:00"),
            ("Yesterday", "2027-01-01T00:00:00"),
            ("yesterday 14:30", "2027-01-01T14:30:00"),
            ("2026-12-24", "2026-12-24T00:00:00"),
            ("2026-12-24T18:00", "2026-12-24T18:00:00"),
            ("2026-12-24T16:00:00Z", "2026-12-24T18:00:00"),
        ];
        for (text, local) in table {
            let wanted = DateTime::parse_from_rfc3339(&format!("{local}+02:00")).unwrap();
            let wanted = Timestamp::from_millis(wanted.timestamp_millis());
            assert_eq!(parsed(text), Some(When::Time(wanted)), "{text}");
        }
    }

    #[test]
    fn a_bare_number_is_an_action_and_other_words_are_refused() {
        assert_eq!(parsed("20"), Some(When::Action(ActionId(20))));
        assert_eq!(parsed("#7"), Some(When::Action(ActionId(7))));
        for text in ["", "src/app.py", "25:00", "yesterdays", "2027-13-01", "m"] {
            assert_eq!(parsed(text), None, "{text}");
        }
    }
}

//! A session's id, short enough to show.

use crate::model::Action;

/// Enough to tell sessions apart, and for `--session` to take.
const LETTERS: usize = 8;

impl Action {
    /// Only a long random id is cut, since the start of a short one may be shared.
    pub fn short_session(&self) -> &str {
        match self.session.split_at_checked(LETTERS) {
            Some((start, rest)) if rest.len() > 2 * LETTERS => start,
            _ => &self.session,
        }
    }
}

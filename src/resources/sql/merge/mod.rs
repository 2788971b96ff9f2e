//! Taking a change back from a database that has moved on since.
//!
//! It is a three-way merge, as for text. The **base** is what the action left, **ours** is what is there now, and
//! **theirs** is what was there before. What only the action changed goes back, what only changed later stays, and
//! what both changed is a clash.

mod definition;
mod integrity;
mod keys;
mod needs;
mod plan;
mod rows;

pub(super) use integrity::excuse_orphans;
pub(super) use plan::{Decision, Reversal, decide};

/// What a clash becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Resolve {
    KeepOurs,
    /// Cell by cell where that is clean, and otherwise ours.
    Merge,
    TakeTheirs,
}

/// What to do about a row or a part that is not there now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Missing {
    /// If the action left it, someone has removed it since.
    WasRemovedLater,
    /// Nobody knows who removed it, as after a restore that was killed, so it comes back.
    ComesBack,
}

/// What stands in the way of simply going back.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Clashes {
    /// Rows that both the action and someone later changed.
    pub rows: u64,
    /// Of those, the rows in which they changed the same cell, or that one of them deleted.
    pub unmergeable_rows: u64,
    /// The hashes of the keys, in lower case, that other rows have taken since the action deleted theirs, and keep.
    pub taken_keys: Vec<u64>,
    /// Rows that stay as they are whatever is chosen, since to write them would break a key.
    pub held_rows: u64,
    /// A clash of the item as a whole, in words.
    pub whole: Option<String>,
    /// Columns that can only be had without their NOT NULL, since some rows have no value for them.
    pub loosened: Vec<String>,
    /// Parts that stay away, since what they refer to is not there.
    pub left_out: Vec<String>,
    /// Why the whole item stays as it is whatever is chosen.
    pub held: Option<String>,
}

impl Clashes {
    pub(super) fn any(&self) -> bool {
        *self != Self::default()
    }

    pub(super) fn merge_cleanly(&self) -> bool {
        self.unmergeable_rows == 0 && self.whole.is_none() && !self.hold_back()
    }

    pub(super) fn hold_back(&self) -> bool {
        self.held_rows > 0 || self.held.is_some()
    }

    /// One phrase for each kind of clash.
    pub(super) fn describe(&self) -> String {
        let rows = super::rows_in_words;
        let mut phrases: Vec<String> = self.whole.iter().chain(&self.held).cloned().collect();
        if self.rows > 0 {
            phrases.push(format!("{} changed since", rows(self.rows)));
        }
        if self.held_rows > 0 {
            phrases.push(format!(
                "{} cannot go back without breaking a foreign or unique key",
                rows(self.held_rows)
            ));
        }
        for column in &self.loosened {
            phrases.push(format!(
                "some rows have no value for {column}, so it would lose its NOT NULL"
            ));
        }
        for part in &self.left_out {
            phrases.push(format!(
                "{part} would be left out, since what it needs is gone"
            ));
        }
        phrases.join("; ")
    }
}

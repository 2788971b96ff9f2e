//! What the console knows and where the person is in it. Each part also says how it is read, on a worker.

mod cursor;
mod dialog;
mod diff;
mod file_flags;
mod files;
mod found;
mod leaves;
mod lists;
mod overview;
mod picture;
mod preview;
mod review;
mod rows;
mod tally;
mod timeline;
mod tree;

use std::path::Path;

use crate::model::raw_path;

pub(super) use cursor::{Cursor, Motion};
pub(super) use dialog::{
    Dialog, Field, FilterMenu, Notice, Overlaps, Prompt, Purpose, Report, Tone,
};
pub(super) use diff::{Compare, DiffPane, PAINT_PAGE};
pub(super) use file_flags::FileFlag;
pub(super) use files::{Files, Marking};
pub(super) use found::Found;
pub(super) use lists::{Lost, LostPage, Versions};
pub(super) use overview::{Overview, homely};
pub(super) use picture::Picture;
pub(super) use preview::{Preview, Wish};
pub(super) use review::{Review, Sheet};
pub(super) use tally::{Deed, Tally};
pub(super) use timeline::{Group, Timeline, TimelineRow};
pub(super) use tree::{Entry, EntryKind, Source, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Screen {
    Timeline,
    Lost,
    /// Matches of a search inside content.
    Found,
    History,
    Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pane {
    /// The screen's own list: actions, lost files, versions or steps.
    List,
    /// The action in full, or the summary of a plan.
    Detail,
    Files,
    Diff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub screen: Screen,
    pub focus: Pane,
}

impl Screen {
    pub(super) fn panes(self) -> &'static [Pane] {
        match self {
            Self::Timeline => &[Pane::List, Pane::Files, Pane::Diff, Pane::Detail],
            _ => &[Pane::List, Pane::Diff, Pane::Detail],
        }
    }
}

/// Whether `text` holds `sought`, in any ASCII case.
pub(super) fn holds(text: &[u8], sought: &str) -> bool {
    sought.is_empty()
        || text
            .windows(sought.len())
            .any(|part| part.eq_ignore_ascii_case(sought.as_bytes()))
}

/// Like [`holds`], for the part of a path that is inside its project.
pub(super) fn path_holds(path: &Path, project: &Path, sought: &str) -> bool {
    holds(
        raw_path::bytes(path.strip_prefix(project).unwrap_or(path)),
        sought,
    )
}

/// The first place that matches, going round from `from` in one direction.
pub(super) fn find_round(
    len: usize,
    from: usize,
    direction: isize,
    matches: impl Fn(usize) -> bool,
) -> Option<usize> {
    let nth =
        |nth: usize| (from as isize + direction * nth as isize).rem_euclid(len as isize) as usize;
    (0..len).map(nth).find(|at| matches(*at))
}

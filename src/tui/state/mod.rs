//! What the console knows and where the person is in it. Each part also says how it is read, on a worker.

mod cursor;
mod dialog;
mod diff;
mod files;
mod lists;
mod overview;
mod preview;
mod review;
mod timeline;
mod tree;

pub use cursor::{Cursor, Motion};
pub use dialog::{Dialog, Field, FilterMenu, Notice, Prompt, Purpose, Report, Tone};
pub use diff::{Compare, DiffPane, PAINT_PAGE};
pub use files::Files;
pub use lists::{Lost, LostPage, Versions};
pub use overview::{Overview, homely};
pub use preview::{Preview, Wish};
pub use review::{Review, Sheet, Tally};
pub use timeline::{Timeline, TimelineRow};
pub use tree::{Entry, EntryKind, FileFlag, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Timeline,
    Lost,
    History,
    Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    /// The screen's own list: actions, lost files, versions or steps.
    List,
    /// The action in full, or the summary of a plan.
    Detail,
    Files,
    Diff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub screen: Screen,
    pub focus: Pane,
}

impl Screen {
    pub fn panes(self) -> &'static [Pane] {
        match self {
            Self::Timeline => &[Pane::List, Pane::Files, Pane::Diff, Pane::Detail],
            _ => &[Pane::List, Pane::Diff, Pane::Detail],
        }
    }
}

/// Whether `text` holds `sought`, in any ASCII case.
pub fn holds(text: &[u8], sought: &str) -> bool {
    sought.is_empty()
        || text
            .windows(sought.len())
            .any(|part| part.eq_ignore_ascii_case(sought.as_bytes()))
}

/// The first place that matches, going round from `from` in one direction.
pub fn find_round(
    len: usize,
    from: usize,
    direction: isize,
    matches: impl Fn(usize) -> bool,
) -> Option<usize> {
    let nth =
        |nth: usize| (from as isize + direction * nth as isize).rem_euclid(len as isize) as usize;
    (0..len).map(nth).find(|at| matches(*at))
}

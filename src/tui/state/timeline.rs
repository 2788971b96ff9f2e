//! The timeline: a window of actions that follows the cursor, grouped by prompt, with idle commands folded.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::{Cursor, Motion};
use crate::model::{Action, ActionId, Ending, Noise};
use crate::recover::What;
use crate::recover::browse::{Query, Standing, Window, has_unknown_end, notable_gaps};
use crate::store::journal::Towards;

/// How many actions are loaded on each side of the anchor. It grows where folds leave too few rows.
const REACH: Range<usize> = 150..4_800;
/// With fewer rows than this beyond the screen, the window moves.
const SPARE_ROWS: usize = 10;
const RECENT: usize = 40;
/// A list of this many rows can afford a blank one between prompts.
const ROOMY_FROM: u16 = 24;

/// What several actions have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Session,
    Prompt,
}

impl Group {
    fn holds_both(self, one: &Action, other: &Action) -> bool {
        one.session == other.session && (self == Self::Session || one.prompt == other.prompt)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TimelineRow {
    Space,
    /// Heads the actions from this place in the window on.
    Heading(Group, usize),
    Action(usize),
    Fold(Range<usize>),
}

impl TimelineRow {
    fn actions(&self) -> Range<usize> {
        match self {
            Self::Action(at) => *at..at + 1,
            Self::Fold(range) => range.clone(),
            _ => 0..0,
        }
    }

    /// The actions that it stands for, or the first below it.
    fn nearest(&self) -> Range<usize> {
        match self {
            Self::Heading(_, at) => *at..at + 1,
            _ => self.actions(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub query: Query,
    /// What was typed for the oldest action in the filter.
    pub since: String,
    pub noise: Noise,
    pub anchor: ActionId,
    pub reach: usize,
    pub is_loaded: bool,
    pub window: Window,
    pub rows: Vec<TimelineRow>,
    pub cursor: Cursor,
    pub marks: BTreeSet<ActionId>,
    /// Each with the look at the disk that it comes from.
    pub standings: HashMap<ActionId, (u64, Standing)>,
    /// The newest actions that did something, which the header sums up.
    pub recent: Vec<Action>,
    /// The action to select when the next window arrives.
    goal: Option<ActionId>,
    unfolded: BTreeSet<ActionId>,
    is_roomy: bool,
}

fn is_idle(action: &Action, noise: Noise) -> bool {
    let changes = match noise {
        Noise::Folded => action.counts.notable(),
        Noise::Shown => action.counts.total(),
    };
    changes == 0
        && notable_gaps(action).next().is_none()
        && action.pin.is_none()
        && action.ending != Ending::Denied
        && action.beyond_undo().next().is_none()
        && !has_unknown_end(action)
}

impl Timeline {
    pub(crate) fn row(&self) -> Option<&TimelineRow> {
        self.rows.get(self.cursor.at)
    }

    pub(crate) fn selected(&self) -> Option<&Action> {
        match self.row()? {
            TimelineRow::Action(at) => self.window.actions.get(*at),
            _ => None,
        }
    }

    /// The selected prompt or session, with its newest action.
    pub(crate) fn group(&self) -> Option<(Group, &Action)> {
        match self.row()? {
            TimelineRow::Heading(group, at) if self.is_selectable(self.cursor.at) => {
                Some((*group, &self.window.actions[*at]))
            }
            _ => None,
        }
    }

    /// What would take back all that is selected.
    pub(crate) fn what(&self) -> Option<What> {
        Some(match self.group() {
            Some((Group::Session, newest)) => What::Session(newest.session.clone()),
            Some((Group::Prompt, newest)) => What::Prompt(newest.id),
            None => What::Actions(vec![self.selected()?.id]),
        })
    }

    /// Whether what is selected has any changes to show.
    pub(crate) fn has_changes(&self) -> bool {
        let changed = |action: &Action| action.counts.total() > 0;
        match self.group() {
            // A session may go on beyond the actions that are loaded.
            Some((Group::Session, _)) => true,
            Some((group, newest)) => self
                .window
                .actions
                .iter()
                .any(|action| group.holds_both(action, newest) && changed(action)),
            None => self.selected().is_some_and(changed),
        }
    }

    /// The selected action, or the newest of the selected fold or group.
    pub(crate) fn position(&self) -> Option<ActionId> {
        Some(self.window.actions[self.row()?.nearest().next()?].id)
    }

    pub(crate) fn standing(&self, action: ActionId) -> Option<&Standing> {
        self.standings.get(&action).map(|(_, standing)| standing)
    }

    pub(crate) fn on_screen(&self) -> impl Iterator<Item = &Action> {
        let rows = &self.rows[self.cursor.on_screen(self.rows.len())];
        rows.iter()
            .filter(|row| matches!(row, TimelineRow::Action(_)))
            .map(|row| &self.window.actions[row.actions().start])
    }

    /// Selects this action even if it is folded away.
    pub(crate) fn reveal(&mut self, action: ActionId) {
        self.unfolded.insert(action);
        self.jump_to(action);
    }

    /// Selects this action, or the nearest, once the window around it is loaded.
    fn jump_to(&mut self, action: ActionId) {
        if self.window.actions.iter().any(|loaded| loaded.id == action) {
            self.goal = None;
            self.lay_out(Some(action), None);
        } else {
            self.anchor = action;
            self.reach = REACH.start;
            self.goal = Some(action);
        }
    }

    pub(crate) fn set_query(&mut self, query: Query) {
        self.query = query;
        self.anchor = self.position().unwrap_or(ActionId::MAX);
        self.reach = REACH.start;
        self.recent.clear();
    }

    pub(crate) fn set_window(&mut self, window: Window) {
        let group = self
            .group()
            .filter(|_| self.goal.is_none())
            .map(|(group, _)| group);
        let selected = self.goal.take().or(self.position());
        self.window = window;
        self.is_loaded = true;
        let actions = &self.window.actions;
        let recent = &mut self.recent;
        if !self.window.has_newer {
            *recent = actions
                .iter()
                .filter(|action| !is_idle(action, self.noise))
                .take(RECENT)
                .cloned()
                .collect();
        }
        let loaded = actions.last().map_or(ActionId::NONE, |oldest| oldest.id)
            ..=actions.first().map_or(ActionId::NONE, |newest| newest.id);
        self.standings
            .retain(|id, _| loaded.contains(id) || recent.iter().any(|action| action.id == *id));
        self.lay_out(
            selected.or(actions
                .iter()
                .find(|action| !is_idle(action, self.noise))
                .map(|action| action.id)),
            group,
        );
    }

    pub(crate) fn remove(&mut self, erased: ActionId) {
        let selected = self.position();
        self.window.actions.retain(|action| action.id != erased);
        self.recent.retain(|action| action.id != erased);
        self.marks.remove(&erased);
        self.lay_out(selected, None);
    }

    pub(crate) fn set_noise(&mut self, noise: Noise) {
        self.noise = noise;
        self.lay_out(self.position(), self.group().map(|(group, _)| group));
    }

    pub(crate) fn set_height(&mut self, rows: u16) {
        let is_roomy = rows >= ROOMY_FROM;
        if std::mem::replace(&mut self.is_roomy, is_roomy) != is_roomy {
            self.lay_out(self.position(), self.group().map(|(group, _)| group));
        }
    }

    fn make_rows(&self) -> Vec<TimelineRow> {
        let mut rows = Vec::new();
        let mut sessions = HashSet::new();
        let mut at = 0;
        for prompt in self
            .window
            .actions
            .chunk_by(|one, next| Group::Prompt.holds_both(one, next))
        {
            if self.is_roomy && at > 0 {
                rows.push(TimelineRow::Space);
            }
            let session = &prompt[0].session;
            if !session.is_empty() && sessions.insert(session) {
                rows.push(TimelineRow::Heading(Group::Session, at));
            }
            rows.push(TimelineRow::Heading(Group::Prompt, at));
            for run in
                prompt.chunk_by(|one, next| is_idle(one, self.noise) && is_idle(next, self.noise))
            {
                let range = at..at + run.len();
                at = range.end;
                if run.len() > 1 && !run.iter().any(|action| self.unfolded.contains(&action.id)) {
                    rows.push(TimelineRow::Fold(range));
                } else {
                    rows.extend(range.map(TimelineRow::Action));
                }
            }
        }
        rows
    }

    /// Selects this action or the nearest; with `group`, the heading above it instead.
    fn lay_out(&mut self, selected: Option<ActionId>, group: Option<Group>) {
        self.rows = self.make_rows();
        let actions = &self.window.actions;
        let wanted =
            actions.partition_point(|action| selected.is_some_and(|selected| action.id > selected));
        let own_row = self
            .rows
            .iter()
            .position(|row| row.actions().contains(&wanted));
        let is_its_heading = |row: &TimelineRow| match row {
            TimelineRow::Heading(kind, at) => {
                Some(*kind) == group && kind.holds_both(&actions[*at], &actions[wanted])
            }
            _ => false,
        };
        let heading = own_row.and_then(|row| self.rows[..row].iter().rposition(is_its_heading));
        let row = heading
            .or(own_row)
            .unwrap_or(self.rows.len().saturating_sub(1));
        // At the very top, new actions come into sight. Anywhere else, nothing on screen moves.
        if self.cursor.top > 0 {
            self.cursor.top = row.saturating_sub(self.cursor.at.saturating_sub(self.cursor.top));
        }
        self.cursor.at = row;
    }

    pub(crate) fn go(&mut self, motion: Motion) {
        let before = self.cursor.at;
        self.cursor.go(motion, self.rows.len());
        let is_down = motion.rows(1) > 0;
        self.select_near(
            self.cursor.at,
            if is_down {
                Towards::Older
            } else {
                Towards::Newer
            },
        );
        let (edge, has_more) = if is_down {
            (self.window.actions.last(), self.window.has_older)
        } else {
            (self.window.actions.first(), self.window.has_newer)
        };
        let beyond = match motion {
            Motion::First => Some(ActionId::MAX),
            Motion::Last => Some(ActionId::NONE),
            _ => edge
                .filter(|_| self.cursor.at == before)
                .map(|edge| edge.id.offset(if is_down { -1 } else { 1 })),
        };
        if let Some(action) = beyond
            && has_more
        {
            self.jump_to(action);
        }
    }

    /// A blank row cannot be selected, nor a heading with no prompt, so this goes on past them.
    pub(crate) fn select_near(&mut self, row: usize, towards: Towards) {
        let above = (0..=row)
            .rev()
            .find(|row| self.is_selectable(*row))
            .filter(|_| towards == Towards::Newer);
        let below = (row..self.rows.len()).find(|row| self.is_selectable(*row));
        self.cursor.at = above.or(below).unwrap_or(self.cursor.at);
    }

    fn is_selectable(&self, row: usize) -> bool {
        match self.rows.get(row) {
            None | Some(TimelineRow::Space) => false,
            Some(TimelineRow::Heading(Group::Prompt, at)) => {
                self.window.actions[*at].prompt.is_some()
            }
            Some(_) => true,
        }
    }

    /// Moves or widens the window if the screen is close to an edge of it.
    pub(crate) fn follow_cursor(&mut self) {
        let spare = self.cursor.height + SPARE_ROWS;
        let is_short = self.window.has_newer && self.cursor.at < spare
            || self.window.has_older && self.cursor.at + spare > self.rows.len();
        let Some(here) = self.position().filter(|_| is_short && self.goal.is_none()) else {
            return;
        };
        let selected = &self.window.actions[self.rows[self.cursor.at].nearest()];
        if (selected[selected.len() - 1].id..=here).contains(&self.anchor) {
            self.reach = (self.reach * 2).min(REACH.end);
        } else {
            self.anchor = here;
        }
    }

    /// Unfolds a fold, or folds the idle commands around this one. Gives whether there was any.
    pub(crate) fn toggle_fold(&mut self) -> bool {
        let Some(at) = self.row().and_then(|row| row.actions().next()) else {
            return false;
        };
        let actions = &self.window.actions;
        let rows = self.rows.len();
        if self.selected().is_none() {
            self.unfolded.insert(actions[at].id);
        } else if is_idle(&actions[at], self.noise) {
            let newer = actions[..at]
                .iter()
                .rev()
                .take_while(|action| is_idle(action, self.noise));
            for action in newer.chain(
                actions[at..]
                    .iter()
                    .take_while(|action| is_idle(action, self.noise)),
            ) {
                self.unfolded.remove(&action.id);
            }
        }
        self.lay_out(self.position(), None);
        rows != self.rows.len()
    }
}

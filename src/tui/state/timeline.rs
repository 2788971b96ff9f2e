//! The timeline: a window of actions that follows the cursor, grouped by prompt, with idle commands folded.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::{Cursor, Motion};
use crate::model::{Action, ActionId, Ending};
use crate::recover::browse::{Query, Standing, Window, has_unknown_end};

/// How many actions are loaded on each side of the anchor. It grows where folds leave too few rows.
const REACH: Range<usize> = 150..4_800;
/// With fewer rows than this beyond the screen, the window moves.
const SPARE_ROWS: usize = 10;
const RECENT: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TimelineRow {
    Space,
    /// Heads the actions from this place in the window on.
    Prompt(usize),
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
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub query: Query,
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

fn is_idle(action: &Action) -> bool {
    action.counts.total() == 0
        && action.gaps.is_empty()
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

    /// The selected action, or the newest of the selected fold.
    pub(crate) fn position(&self) -> Option<ActionId> {
        Some(self.window.actions[self.row()?.actions().next()?].id)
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
            self.lay_out(Some(action));
        } else {
            (self.anchor, self.reach, self.goal) = (action, REACH.start, Some(action));
        }
    }

    pub(crate) fn set_query(&mut self, query: Query) {
        (self.query, self.anchor, self.reach) =
            (query, self.position().unwrap_or(ActionId::MAX), REACH.start);
        self.recent.clear();
    }

    pub(crate) fn set_window(&mut self, window: Window) {
        let selected = self.goal.take().or(self.position());
        (self.window, self.is_loaded) = (window, true);
        let (actions, recent) = (&self.window.actions, &mut self.recent);
        if !self.window.has_newer {
            *recent = actions
                .iter()
                .filter(|action| !is_idle(action))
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
                .find(|action| !is_idle(action))
                .map(|action| action.id)),
        );
    }

    /// A tall list can afford a blank row between prompts.
    pub(crate) fn set_roomy(&mut self, is_roomy: bool) {
        if std::mem::replace(&mut self.is_roomy, is_roomy) != is_roomy {
            self.lay_out(self.position());
        }
    }

    fn lay_out(&mut self, selected: Option<ActionId>) {
        let (actions, mut at) = (&self.window.actions, 0);
        self.rows.clear();
        for group in actions
            .chunk_by(|one, next| (&one.session, &one.prompt) == (&next.session, &next.prompt))
        {
            self.rows
                .extend((self.is_roomy && at > 0).then_some(TimelineRow::Space));
            self.rows.push(TimelineRow::Prompt(at));
            for run in group.chunk_by(|one, next| is_idle(one) && is_idle(next)) {
                let range = at..at + run.len();
                at = range.end;
                if run.len() > 1 && !run.iter().any(|action| self.unfolded.contains(&action.id)) {
                    self.rows.push(TimelineRow::Fold(range));
                } else {
                    self.rows.extend(range.map(TimelineRow::Action));
                }
            }
        }
        let wanted =
            actions.partition_point(|action| selected.is_some_and(|selected| action.id > selected));
        let row = self
            .rows
            .iter()
            .position(|row| row.actions().contains(&wanted));
        let row = row.unwrap_or(self.rows.len().saturating_sub(1));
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
        self.select_near(self.cursor.at, is_down);
        let (edge, has_more) = match is_down {
            true => (self.window.actions.last(), self.window.has_older),
            false => (self.window.actions.first(), self.window.has_newer),
        };
        let beyond = match motion {
            Motion::First => Some(ActionId::MAX),
            Motion::Last => Some(ActionId::NONE),
            _ => edge
                .filter(|_| self.cursor.at == before)
                .map(|edge| edge.id.offset(if is_down { -1 } else { 1 })),
        };
        beyond
            .filter(|_| has_more)
            .into_iter()
            .for_each(|action| self.jump_to(action));
    }

    /// Headings cannot be selected, so this goes on past them.
    pub(crate) fn select_near(&mut self, row: usize, is_down: bool) {
        let is_selectable = |row: &usize| {
            self.rows
                .get(*row)
                .is_some_and(|row| !row.actions().is_empty())
        };
        let above = (0..=row).rev().find(is_selectable).filter(|_| !is_down);
        self.cursor.at = above
            .or((row..self.rows.len()).find(is_selectable))
            .unwrap_or(self.cursor.at);
    }

    /// Moves or widens the window if the screen is close to an edge of it.
    pub(crate) fn follow_cursor(&mut self) {
        let spare = self.cursor.height + SPARE_ROWS;
        let is_short = self.window.has_newer && self.cursor.at < spare
            || self.window.has_older && self.cursor.at + spare > self.rows.len();
        let Some(here) = self.position().filter(|_| is_short && self.goal.is_none()) else {
            return;
        };
        let selected = &self.window.actions[self.rows[self.cursor.at].actions()];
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
        let (actions, rows) = (&self.window.actions, self.rows.len());
        if self.selected().is_none() {
            self.unfolded.insert(actions[at].id);
        } else if is_idle(&actions[at]) {
            let newer = actions[..at]
                .iter()
                .rev()
                .take_while(|action| is_idle(action));
            for action in newer.chain(actions[at..].iter().take_while(|action| is_idle(action))) {
                self.unfolded.remove(&action.id);
            }
        }
        self.lay_out(self.position());
        rows != self.rows.len()
    }
}

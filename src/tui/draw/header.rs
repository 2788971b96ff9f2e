//! The header: where the console is, and what there is to worry about.

use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::parts::{join, shorten_start, span, width_of};
use crate::model::{Action, Effect, Noise};
use crate::text::highlight::Theme;
use crate::text::{count, only_copies, size};
use crate::tui::Console;
use crate::tui::state::homely;

const SHORTEST_PLACE: usize = 12;

impl Console {
    pub(super) fn draw_header(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let area = Rect {
            width: area.width - 1,
            ..area
        };
        let place = match &self.timeline.query.filter.project {
            Some(project) => homely(project, &self.settings),
            None if self.timeline.is_loaded => "all projects".to_owned(),
            None => String::new(),
        };
        let badge = span(" doover ", theme.badge);
        let room = usize::from(area.width).saturating_sub(badge.width() + 3);
        let mut facts = self.headlines(theme);
        let joined = |facts: &[Span<'static>]| {
            join(
                facts.iter().map(|fact| vec![fact.clone()]),
                span(" · ", theme.faint),
            )
        };
        while facts.len() > 1
            && width_of(&joined(&facts)) + place.width().min(SHORTEST_PLACE) > room
        {
            facts.pop();
        }
        let right = joined(&facts);
        let place = shorten_start(&place, room.saturating_sub(width_of(&right)));
        canvas.row(
            area,
            0,
            vec![badge, span(format!(" {place}"), theme.strong)],
            right,
        );
    }

    /// The most important first.
    fn headlines(&self, theme: &Theme) -> Vec<Span<'static>> {
        let Some(overview) = &self.overview else {
            return Vec::new();
        };
        let alarm = theme.danger.patch(theme.strong);
        let gone: usize = overview.losses.iter().map(|loss| loss.count).sum();
        let is_irreversible = |action: &&Action| {
            action
                .beyond_undo()
                .any(|reason| reason.effect == Effect::Irreversible)
        };
        let irreversible = self.timeline.recent.iter().filter(is_irreversible).count();
        let limit = self
            .settings
            .max_store_bytes
            .map(|limit| format!(" of {}", size(limit)))
            .unwrap_or_default();
        let held: u64 = overview.holds.iter().map(|hold| hold.bytes).sum();
        let facts = [
            overview
                .hook_trouble
                .as_ref()
                .map(|(words, _)| span(format!("! {words}"), alarm)),
            (gone > 0).then(|| span(format!("{} gone", only_copies(gone)), alarm)),
            (irreversible > 0).then(|| span(format!("{irreversible} irreversible"), theme.danger)),
            (overview.deleted > 0).then(|| {
                span(
                    format!("{} deleted", count(overview.deleted, "file")),
                    theme.muted,
                )
            }),
            (held > 0).then(|| span(format!("{} held", size(held)), theme.warning)),
            (self.timeline.noise == Noise::Shown).then(|| span("noise shown", theme.muted)),
            Some(span(
                format!("store {}{limit}", size(overview.used_bytes)),
                theme.faint,
            )),
        ];
        facts.into_iter().flatten().collect()
    }
}

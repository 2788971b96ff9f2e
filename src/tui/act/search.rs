//! Searching the pane that has the focus.

use crate::model::ActionId;
use crate::store::journal::Towards;
use crate::text::visible;
use crate::tui::Console;
use crate::tui::state::{Found, Pane, Purpose, Screen, Tone, find_round, holds, path_holds};
use crate::tui::work::Lane;

impl Console {
    /// As the person types. Lost files are narrowed down; anywhere else the selection goes to the nearest match.
    pub(super) fn search(&mut self, sought: &str) {
        self.workers.cancel(Lane::Search);
        if self.place.screen == Screen::Lost && self.place.focus != Pane::Diff {
            return self.lost.search(sought);
        }
        self.sought = sought.to_owned();
        if !sought.is_empty() {
            self.find(1, 0);
        }
    }

    /// A match at the selection itself comes last.
    pub(super) fn find_next(&mut self, direction: isize) {
        self.find(direction, direction);
    }

    /// Starts `step` rows from the selection.
    fn find(&mut self, direction: isize, step: isize) {
        match (self.place.focus, self.place.screen) {
            (Pane::Diff, _) => self.find_line(direction, step),
            (Pane::Files, _) => self.find_file(direction, step),
            (_, Screen::Timeline) => self.find_action(direction, step),
            (_, Screen::Found) => self.miss(),
            _ => self.find_row(direction, step),
        }
    }

    pub(super) fn is_on_matches(&self) -> bool {
        self.place.screen == Screen::Found && self.place.focus != Pane::Diff
    }

    /// Shows the last search inside content, and asks for a new one unless that is news.
    pub(super) fn open_found(&mut self) {
        let asks = self.place.screen == Screen::Found || self.found.matches.is_empty();
        self.switch_to(Screen::Found);
        self.sought.clear();
        if asks {
            self.prompt(Purpose::Content, "");
        }
    }

    /// As the person types. It keeps to the timeline's filter.
    pub(super) fn search_content(&mut self, text: &str) {
        self.workers.cancel(Lane::Found);
        self.found = Found::start(
            text,
            self.timeline.query.filter.clone(),
            self.timeline.noise,
        );
    }

    fn miss(&mut self) {
        self.say(
            Tone::Hint,
            format!("Nothing here matches “{}”.", visible(&self.sought)),
        );
    }

    fn find_action(&mut self, direction: isize, step: isize) {
        let mut query = self.timeline.query.clone();
        query.filter.text = Some(self.sought.clone());
        let here = self
            .timeline
            .position()
            .unwrap_or_default()
            .offset((direction - step) as i64);
        let (towards, far_end) = if direction > 0 {
            (Towards::Older, ActionId::MAX)
        } else {
            (Towards::Newer, ActionId::NONE)
        };
        self.workers.ask(
            Lane::Search,
            move |job| {
                let store = job.store()?;
                let next = |from| {
                    query
                        .beside(&store, from, towards, 1, job.is_wanted)
                        .map(|mut found| found.pop())
                };
                next(here)?.map_or_else(|| next(far_end), |found| Ok(Some(found)))
            },
            |console, found| match found {
                Some(action) if console.timeline.position() == Some(action.id) => {
                    console.select_sought_file()
                }
                Some(action) => console.timeline.reveal(action.id),
                None => console.miss(),
            },
        );
    }

    fn select_sought_file(&mut self) {
        let notice = self.notice.take();
        self.find_file(1, 0);
        self.notice = notice;
    }

    fn find_file(&mut self, direction: isize, step: isize) {
        let Some(files) = &mut self.files else { return };
        let entries = &files.tree.entries;
        let project = &files.tree.project;
        let matches = |at: usize| match entries[at].path().filter(|_| self.sought.contains('/')) {
            Some(path) => path_holds(path, project, &self.sought),
            None => holds(entries[at].name.as_bytes(), &self.sought),
        };
        match find_from(
            entries.len(),
            files.at().unwrap_or(0),
            direction,
            step,
            matches,
        ) {
            Some(entry) => files.select(entry),
            None => self.miss(),
        }
    }

    fn find_row(&mut self, direction: isize, step: isize) {
        let Some((from, len)) = self
            .list_of(Pane::List)
            .map(|(cursor, len)| (cursor.at, len))
        else {
            return;
        };
        let text_of = |row: usize| match (
            self.review
                .as_ref()
                .and_then(|review| review.sheet.as_ref()),
            &self.versions,
        ) {
            (Some(sheet), _) => sheet
                .step(row)
                .map(|step| step.subject.label(&sheet.plan.project)),
            (_, Some(versions)) => Some(versions.list[row].action.command.clone()),
            _ => Some(self.lost.files()[row].path.to_string_lossy().into_owned()),
        };
        let matches = |row| text_of(row).is_some_and(|text| holds(text.as_bytes(), &self.sought));
        match find_from(len, from, direction, step, matches).zip(self.list_of(Pane::List)) {
            Some((row, (cursor, _))) => cursor.at = row,
            None => self.miss(),
        }
    }

    fn find_line(&mut self, direction: isize, step: isize) {
        let Some(text) = self
            .diff
            .preview
            .as_ref()
            .and_then(|preview| preview.text.clone())
        else {
            return self.miss();
        };
        let from = self.diff.found.unwrap_or(self.diff.first_line());
        let serial = self.diff.serial;
        let sought = self.sought.to_ascii_lowercase();
        self.workers.ask(
            Lane::Search,
            move |_| {
                let finder = memchr::memmem::Finder::new(&sought);
                let byte_in = |line| finder.find(&text.text(line).to_ascii_lowercase());
                let line = find_from(text.lines.len(), from, direction, step, |line| {
                    byte_in(line).is_some()
                });
                Ok(line.and_then(|line| Some((line, byte_in(line)?))))
            },
            move |console, found| match found {
                _ if console.diff.serial != serial => {}
                Some((line, byte)) => console.diff.reveal(line, byte),
                None => console.miss(),
            },
        );
    }
}

fn find_from(
    len: usize,
    at: usize,
    direction: isize,
    step: isize,
    matches: impl Fn(usize) -> bool,
) -> Option<usize> {
    find_round(
        len,
        (at + len).saturating_add_signed(step),
        direction,
        matches,
    )
}

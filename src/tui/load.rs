//! Asking the workers for whatever the state lacks. It runs after every change, and a lane ignores a need that it has
//! met already, so nothing else has to remember what to reload.

use std::time::{Duration, Instant};

use super::Console;
use super::state::{
    Compare, EntryKind, Files, LostPage, Overview, PAINT_PAGE, Pane, Preview, Screen, Tone, Tree,
    Wish, holds,
};
use super::work::Lane;
use crate::model::{Action, ActionId, Subject, raw_path};
use crate::recover::browse::{self, Moment, Standing};
use crate::store::journal::Filter;
use crate::text::highlight;
use crate::{record, recover};

/// Flags are handed over this often, so that quick ones do not wait for slow ones.
const STANDINGS_BATCH: Duration = Duration::from_millis(20);
/// While a larger action is read, the files of the one before would be in sight long enough to mislead.
const MOST_READ_UNNOTICED: usize = 2_000;
/// An action with no known end is looked at this often, or less if looking takes over a fiftieth of the time.
const SETTLE_EVERY: Duration = Duration::from_secs(3);
const SETTLE_SHARE: u32 = 50;

impl Console {
    /// Finds where to open, by the journal alone, so that the first frame waits for no look at the disk.
    pub(super) fn open(&mut self, wanted: Option<ActionId>) {
        let cwd = self.cwd.clone();
        self.workers.ask(
            Lane::Opening,
            move |job| {
                let store = job.store()?;
                let here = recover::project_here(&store, &cwd)?;
                let named = wanted.map(|id| store.journal().action(id)).transpose()?;
                let in_here = Filter { project: here.clone(), limit: Some(1), ..Filter::default() };
                let project = match &named {
                    Some(action) if !here.as_ref().is_some_and(|here| action.project.starts_with(here)) => {
                        Some(action.project.clone())
                    }
                    None if store.journal().actions(&in_here)?.is_empty() => None,
                    _ => here,
                };
                let first = if named.is_some() { named } else { browse::likely_undo(&store, project.as_deref())? };
                Ok((project, first.map(|action| action.id), store.set_aside.clone()))
            },
            move |console, (project, first, ruins)| {
                console.project = project.clone();
                console
                    .timeline
                    .set_query(browse::Query { filter: Filter { project, ..Filter::default() }, ..Default::default() });
                first.into_iter().for_each(|action| console.timeline.reveal(action));
                (console.is_touched, console.settle_at) =
                    (console.is_touched || wanted.is_some(), Some(Instant::now()));
                if let Some(ruins) = ruins.as_deref().map(crate::text::visible_path) {
                    console.say(
                        Tone::Bad,
                        format!("The journal was damaged, so it was moved to {ruins} and a new one begun."),
                    );
                }
            },
        );
    }

    /// Brings unfinished actions up to date. The first time, it also moves the selection to what undo would take.
    pub(super) fn settle(&mut self) {
        let opens_on = (!self.is_touched).then(|| self.project.clone());
        self.workers.ask(
            Lane::Settle,
            move |job| {
                let (store, start) = (job.store()?, Instant::now());
                let before = store.journal().unsettled()?;
                record::settle(&store)?;
                let (after, pause) = (
                    store.journal().unsettled()?,
                    SETTLE_EVERY.max(start.elapsed() * SETTLE_SHARE),
                );
                let next = opens_on
                    .map(|project| browse::next_undo(&store, project.as_deref()))
                    .transpose()?;
                Ok((
                    before != after,
                    (!after.is_empty()).then_some(pause),
                    next.flatten(),
                ))
            },
            |console, (has_news, pause, next)| {
                console.settle_at = pause.map(|pause| Instant::now() + pause);
                next.filter(|_| !console.is_touched)
                    .into_iter()
                    .for_each(|action| console.timeline.reveal(action));
                console.is_touched = true;
                if has_news {
                    console.look_again();
                }
            },
        );
    }

    pub(super) fn load(&mut self) {
        if self.timeline.reach == 0 || self.is_writing() {
            return;
        }
        self.load_timeline();
        // All else waits for the first frame.
        if !self.timeline.is_loaded || self.areas.is_empty() {
            return;
        }
        if self
            .settle_at
            .take_if(|due| *due <= Instant::now())
            .is_some()
        {
            self.settle();
        }
        match self.place.screen {
            Screen::Timeline => self.load_files(),
            Screen::Lost => self.load_lost(),
            Screen::History => self.load_versions(),
            Screen::Plan => {}
        }
        self.load_preview();
        self.load_paint();
        self.load_standings();
        self.load_overview();
    }

    fn load_timeline(&mut self) {
        if !self.workers.is_busy(Lane::Timeline) {
            self.timeline.follow_cursor();
        }
        let timeline = &self.timeline;
        self.workers.need(
            Lane::Timeline,
            (
                timeline.query.clone(),
                timeline.anchor,
                timeline.reach,
                self.look,
            ),
            |job, (query, anchor, reach, _)| {
                query.window(&job.store()?, anchor, reach, job.is_wanted)
            },
            |console, window| {
                let is_live = window.actions.iter().any(browse::has_unknown_end);
                console.timeline.set_window(window);
                if console.settle_at.is_none() && !console.workers.is_busy(Lane::Settle) && is_live
                {
                    console.settle_at = Some(Instant::now() + SETTLE_EVERY);
                }
            },
        );
    }

    fn load_overview(&mut self) {
        if self.workers.is_busy(Lane::Overview) {
            return;
        }
        self.workers.need(
            Lane::Overview,
            (
                self.cwd.clone(),
                self.timeline.query.filter.project.clone(),
                self.look,
            ),
            |job, (cwd, project, _)| {
                Overview::read(&job.store()?, &cwd, project.as_deref(), job.is_wanted)
            },
            |console, overview| console.overview = Some(overview),
        );
    }

    fn load_standings(&mut self) {
        if self.workers.is_busy(Lane::Standings) {
            return;
        }
        let is_due = |action: &&Action| {
            action.counts.total() > 0
                && self
                    .timeline
                    .standings
                    .get(&action.id)
                    .is_none_or(|(look, _)| *look < self.look)
        };
        let in_sight = self
            .action()
            .into_iter()
            .chain(self.timeline.on_screen())
            .chain(&self.timeline.recent);
        let mut listed = std::collections::HashSet::new();
        let mut due: Vec<Action> = in_sight
            .filter(is_due)
            .filter(|action| listed.insert(action.id))
            .cloned()
            .collect();
        due.sort_by_key(|action| action.counts.total() > MOST_READ_UNNOTICED);
        if due.is_empty() {
            return;
        }
        let look = self.look;
        self.workers.need(
            Lane::Standings,
            (due, look),
            move |job, (due, _)| {
                let (store, start, mut found) = (job.store()?, Instant::now(), Vec::new());
                for action in due {
                    let is_slow = start.elapsed() > STANDINGS_BATCH
                        || action.counts.total() > MOST_READ_UNNOTICED;
                    if is_slow && !found.is_empty() {
                        break;
                    }
                    found.push((
                        action.id,
                        (look, Standing::of(&store, &action, job.is_wanted)?),
                    ));
                }
                Ok(found)
            },
            |console, found| console.timeline.standings.extend(found),
        );
    }

    fn load_files(&mut self) {
        let Some(action) = self
            .timeline
            .selected()
            .filter(|action| action.counts.total() > 0)
        else {
            self.files = None;
            [Lane::Files, Lane::Flags]
                .into_iter()
                .for_each(|lane| self.workers.cancel(lane));
            if self.place.focus != Pane::Detail {
                self.place.focus = Pane::List;
            }
            return;
        };
        if action.counts.total() > MOST_READ_UNNOTICED && self.current_files().is_none() {
            self.files = None;
        }
        // Only an action that is not over can come to have other changes.
        self.workers.need(
            Lane::Files,
            (
                action.clone(),
                action.ending.is_uncertain().then_some(self.look),
            ),
            |job, (action, _)| Tree::read(&job.store()?, action, job.is_wanted).map(Files::new),
            Self::show_files,
        );
        let Some(tree) = self.current_files().map(|files| files.tree.clone()) else {
            return;
        };
        let read = tree.clone();
        self.workers.need(
            Lane::Flags,
            (
                std::sync::Arc::as_ptr(&tree) as usize,
                tree.action.id,
                self.look,
            ),
            move |job, _| read.flags(&job.store()?, job.is_wanted),
            move |console, flags| {
                let same_tree = console
                    .files
                    .as_mut()
                    .filter(|files| std::sync::Arc::ptr_eq(&files.tree, &tree));
                same_tree
                    .into_iter()
                    .for_each(|files| files.flags.clone_from(&flags));
            },
        );
    }

    fn show_files(&mut self, mut files: Files) {
        let (tree, filter) = (files.tree.clone(), &self.timeline.query.filter);
        let is_sought = |path: &std::path::Path| match &filter.path {
            Some(wanted) => path.starts_with(wanted),
            None => holds(
                raw_path::bytes(path.strip_prefix(&tree.action.project).unwrap_or(path)),
                &self.sought,
            ),
        };
        let sought = tree.entries.iter().position(|entry| {
            matches!(entry.kind, EntryKind::Changed(_) | EntryKind::Renamed)
                && entry.path().is_some_and(is_sought)
        });
        match self
            .files
            .as_ref()
            .filter(|earlier| earlier.tree.action.id == tree.action.id)
        {
            Some(earlier) => files.carry_over(earlier),
            None => sought.into_iter().for_each(|entry| files.select(entry)),
        }
        self.workers.cancel(Lane::Flags);
        self.files = Some(files);
    }

    fn load_lost(&mut self) {
        self.lost.follow_cursor();
        self.workers.need(
            Lane::List,
            (
                self.timeline.query.filter.project.clone(),
                self.lost.sought.clone(),
                self.lost.limit,
                self.look,
            ),
            |job, (project, sought, limit, _)| {
                LostPage::read(
                    &job.store()?,
                    project.as_deref(),
                    &sought,
                    limit,
                    job.is_wanted,
                )
            },
            |console, page| console.lost.set_page(page),
        );
    }

    fn load_versions(&mut self) {
        let Some(versions) = &self.versions else {
            return;
        };
        self.workers.need(
            Lane::List,
            (versions.path.clone(), self.look),
            |job, (path, _)| browse::versions(&job.store()?, &path),
            |console, list| {
                console
                    .versions
                    .as_mut()
                    .map_or((), |versions| versions.set_list(list))
            },
        );
    }

    fn load_preview(&mut self) {
        let Some(wish) = self.wish() else {
            self.workers.cancel(Lane::Preview);
            return self.diff.show(None);
        };
        let earlier = self.diff.preview.clone();
        self.workers.need(
            Lane::Preview,
            (wish, self.look),
            |job, (wish, _)| Preview::read(&job.store()?, wish, earlier),
            |console, preview| console.diff.show(Some(preview)),
        );
    }

    fn wish(&self) -> Option<Wish> {
        let of_path = |path: &std::path::Path,
                       project: &std::path::Path,
                       [old, new]: [Moment; 2],
                       caption| {
            let subject = Subject::Path(path.to_owned());
            Wish::Recorded {
                old: (subject.clone(), old),
                new: (subject, new),
                project: project.to_owned(),
                caption,
            }
        };
        match self.place.screen {
            Screen::Timeline => self.wish_of_files(),
            Screen::Lost => {
                let (file, action) = self.lost.selected()?;
                Some(of_path(
                    &file.path,
                    &action.project,
                    [Moment::Before(action.id), Moment::Now],
                    "before → now",
                ))
            }
            Screen::History => {
                let versions = self.versions.as_ref()?;
                let version = versions.selected()?;
                let older = versions
                    .list
                    .get(versions.cursor.at + 1)
                    .map(browse::Version::moment);
                let (moments, caption) =
                    match older.or(version.after.then_some(Moment::Before(version.action.id))) {
                        Some(older) if versions.shows_steps => {
                            ([older, version.moment()], "the one before → this version")
                        }
                        _ => ([version.moment(), Moment::Now], "this version → now"),
                    };
                Some(of_path(&versions.path, &versions.project, moments, caption))
            }
            Screen::Plan => {
                let review = self.review.as_ref()?;
                let sheet = review.sheet.as_ref()?;
                Some(Wish::Step(
                    sheet.plan.clone(),
                    *sheet.rows.get(review.cursor.at)?,
                ))
            }
        }
    }

    fn wish_of_files(&self) -> Option<Wish> {
        let files = self.files.as_ref()?;
        let (entry, action) = (files.leaf()?, &files.tree.action);
        if matches!(entry.kind, EntryKind::Bundle(_)) {
            return Some(Wish::Words(
                entry.name.clone(),
                "Git's own files. They are not listed, but they are taken back with the rest.",
            ));
        }
        let subject = entry.subject.clone()?;
        let before = (
            entry.companions.first().unwrap_or(&subject).clone(),
            Moment::Before(action.id),
        );
        let (after, now) = (
            (subject.clone(), Moment::After(action.id)),
            (subject, Moment::Now),
        );
        let (old, new, caption) = match self.diff.compare {
            Compare::BeforeAfter => (before, after, "before → after"),
            Compare::AfterNow => (after, now, "after → now"),
            Compare::BeforeNow => (before, now, "before → now"),
        };
        Some(Wish::Recorded {
            old,
            new,
            project: action.project.clone(),
            caption,
        })
    }

    fn load_paint(&mut self) {
        if let Some(action) = self
            .action()
            .filter(|action| action.kind == crate::model::Kind::Shell)
        {
            let (id, command) = (action.id, action.command.clone());
            self.workers.need(
                Lane::Command,
                id,
                move |_, _| Ok(highlight::paint_command(&command)),
                move |console, paints| console.command_paint = Some((id, paints)),
            );
        }
        let text = self
            .diff
            .preview
            .as_ref()
            .and_then(|preview| preview.text.clone());
        let Some((text, page)) = text.zip(self.diff.page_to_paint()) else {
            return self.workers.cancel(Lane::Paint);
        };
        let serial = self.diff.serial;
        self.workers.need(
            Lane::Paint,
            (serial, page),
            move |job, _| {
                Ok(text.paint(
                    page * PAINT_PAGE..text.lines.len().min((page + 1) * PAINT_PAGE),
                    job.is_wanted,
                ))
            },
            move |console, paints| {
                if let Some(paints) = paints.filter(|_| console.diff.serial == serial) {
                    console.diff.add_paint(page, paints);
                }
            },
        );
    }
}

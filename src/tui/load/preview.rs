//! Loading what the diff pane shows, and its colours.

use std::path::Path;

use crate::model::{Action, Kind, Subject};
use crate::recover::Side;
use crate::recover::browse::{self, Moment};
use crate::recover::search::Went;
use crate::text::diff::LineKind;
use crate::text::highlight;
use crate::tui::Console;
use crate::tui::state::{EntryKind, PAINT_PAGE, Preview, Screen, Source, Versions, Wish};
use crate::tui::work::Lane;

impl Console {
    pub(super) fn load_preview(&mut self) {
        let Some(wish) = self.wish() else {
            self.workers.cancel(Lane::Preview);
            return self.diff.show(None);
        };
        let earlier = self.diff.preview.clone();
        self.workers.need(
            Lane::Preview,
            (wish, self.look),
            |job, (wish, _)| Preview::read(&job.store()?, wish, earlier),
            Self::show_preview,
        );
    }

    fn wish(&self) -> Option<Wish> {
        match self.place.screen {
            Screen::Timeline => self.wish_of_files(),
            Screen::Lost => {
                let (file, action) = self.lost.selected()?;
                Some(wish_of_path(
                    &file.path,
                    &action.project,
                    [Moment::Before(action.id), Moment::Now],
                    "before → now",
                ))
            }
            Screen::History => wish_of_version(self.versions.as_ref()?),
            Screen::Found => {
                let (action, found) = self.found.selected()?;
                Some(self.wish_of_change(action, found.subject.clone(), found.subject.clone()))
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
        let entry = files.leaf()?;
        if matches!(entry.kind, EntryKind::Bundle(_)) {
            return Some(Wish::Words(
                entry.name.clone(),
                "Git's own files. They are not listed, but they are taken back with the rest.",
            ));
        }
        let new = entry.subject.clone()?;
        let old = entry.companions.first().unwrap_or(&new).clone();
        Some(match &files.tree.source {
            Source::Action(action) => self.wish_of_change(action, old, new),
            Source::Net(net) => Wish::Net {
                net: net.clone(),
                old,
                new,
                project: files.tree.project.clone(),
                compare: self.diff.compare,
            },
        })
    }

    /// `old` is the name that the subject had before the action.
    fn wish_of_change(&self, action: &Action, old: Subject, new: Subject) -> Wish {
        let compare = self.diff.compare;
        let [old, new] = compare.sides(
            (old, Moment::Before(action.id)),
            (new.clone(), Moment::After(action.id)),
            (new, Moment::Now),
        );
        Wish::Recorded {
            old,
            new,
            project: action.project.clone(),
            caption: compare.caption(),
        }
    }

    /// A match of a search inside content opens at its line.
    fn show_preview(&mut self, preview: Preview) {
        let serial = self.diff.serial;
        self.diff.show(Some(preview));
        if self.place.screen == Screen::Found
            && self.diff.serial != serial
            && let Some((_, found)) = self.found.selected()
        {
            let kind = match found.went {
                Went::Added => LineKind::Added,
                Went::Removed => LineKind::Removed,
            };
            self.diff.reveal_change(kind, found.line, &self.found.text);
        }
    }

    pub(super) fn load_paint(&mut self) {
        if let Some(action) = self.action().filter(|action| action.kind == Kind::Shell) {
            let id = action.id;
            let command = action.command.clone();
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

fn wish_of_version(versions: &Versions) -> Option<Wish> {
    let version = versions.selected()?;
    let listed = versions.list.get(versions.cursor.at + 1);
    let as_found = (version.side == Side::After).then_some(Moment::Before(version.action.id));
    let (moments, caption) = match listed.map(browse::Version::moment).or(as_found) {
        Some(older) if versions.shows_steps => {
            ([older, version.moment()], "the one before → this version")
        }
        _ => ([version.moment(), Moment::Now], "this version → now"),
    };
    Some(wish_of_path(
        &versions.path,
        &versions.project,
        moments,
        caption,
    ))
}

fn wish_of_path(
    path: &Path,
    project: &Path,
    [old, new]: [Moment; 2],
    caption: &'static str,
) -> Wish {
    let subject = Subject::Path(path.to_owned());
    Wish::Recorded {
        old: (subject.clone(), old),
        new: (subject, new),
        project: project.to_owned(),
        caption,
    }
}

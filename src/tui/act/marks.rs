//! Marking what is to be taken back. Actions are never marked together with files or hunks, so that `u` has one meaning.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::ChangeKind;
use crate::tui::Console;
use crate::tui::state::{Compare, EntryKind, Files, Marking, Pane, Screen};

fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

impl Console {
    /// Files and hunks together.
    pub(in crate::tui) fn marked_files(&self) -> usize {
        self.current_files().map_or(0, Files::all_marked)
    }

    /// The file in the diff, if its hunks can be taken back one by one.
    pub(in crate::tui) fn file_with_hunks(&self) -> Option<&Path> {
        let entry = self.current_files()?.leaf()?;
        let preview = self.diff.preview.as_ref()?;
        let is_its_own_change = self.place.screen == Screen::Timeline
            && preview.caption == Compare::BeforeAfter.caption()
            && preview.title
                == entry
                    .subject
                    .as_ref()?
                    .label(&self.files.as_ref()?.tree.project);
        let is_edit = entry.kind == EntryKind::Changed(ChangeKind::Modified)
            && !self.diff.text()?.is_one_sided();
        entry.path().filter(|_| is_its_own_change && is_edit)
    }

    pub(super) fn mark(&mut self) {
        match (self.place.screen, self.place.focus) {
            (Screen::Lost, _) => {
                if let Some((file, _)) = self.lost.selected() {
                    let pick = (file.action, file.path.clone());
                    toggle(&mut self.lost.marks, pick);
                }
            }
            (_, Pane::List | Pane::Detail) => {
                self.files.iter_mut().for_each(Files::clear_marks);
                if let Some(action) = self.timeline.position() {
                    toggle(&mut self.timeline.marks, action);
                }
            }
            (_, focus) => {
                self.timeline.marks.clear();
                let path = self
                    .file_with_hunks()
                    .filter(|_| focus == Pane::Diff)
                    .map(Path::to_owned);
                let Some(files) = &mut self.files else { return };
                match path.zip(self.diff.text()) {
                    Some((path, text)) => {
                        files.toggle_hunk(&path, text.new_lines_of(self.diff.hunk))
                    }
                    None => files.toggle_marks(Marking::Selected),
                }
            }
        }
    }

    pub(super) fn mark_all(&mut self) {
        if self.place.screen == Screen::Lost {
            return self.lost.with_whole_list(|lost| lost.toggle_all_marks());
        }
        self.timeline.marks.clear();
        self.files
            .iter_mut()
            .for_each(|files| files.toggle_marks(Marking::All));
    }

    pub(super) fn clear_marks(&mut self) {
        self.timeline.marks.clear();
        self.lost.marks.clear();
        self.files.iter_mut().for_each(Files::clear_marks);
    }
}

//! Loading the tree of what is selected in the timeline, and the flags of its files.

use std::path::Path;
use std::sync::Arc;

use super::is_large;

use crate::tui::Console;
use crate::tui::state::{EntryKind, Files, Pane, Tree, path_holds};
use crate::tui::work::Lane;

impl Console {
    pub(super) fn load_files(&mut self) {
        if !self.timeline.has_changes() {
            self.files = None;
            self.workers.cancel(Lane::Files);
            self.workers.cancel(Lane::Flags);
            if self.place.focus != Pane::Detail {
                self.place.focus = Pane::List;
            }
            return;
        }
        let is_quick = self
            .timeline
            .selected()
            .is_some_and(|action| !is_large(action));
        if !is_quick && self.current_files().is_none() {
            self.files = None;
        }
        self.load_tree();
        self.load_flags();
    }

    fn load_tree(&mut self) {
        if let Some(action) = self.timeline.selected() {
            // Only an action that is not over can come to have other changes.
            self.workers.need(
                Lane::Files,
                (
                    action.clone(),
                    action.ending.is_uncertain().then_some(self.look),
                ),
                |job, (action, _)| {
                    Tree::of_action(&job.store()?, action, job.is_wanted).map(Files::new)
                },
                Self::show_files,
            );
        } else if let Some(((_, newest), what)) = self.timeline.group().zip(self.timeline.what()) {
            self.workers.need(
                Lane::Files,
                (what, newest.project.clone(), self.look),
                |job, (what, project, _)| {
                    Tree::of_group(&job.store()?, what, project).map(Files::new)
                },
                Self::show_files,
            );
        }
    }

    fn load_flags(&mut self) {
        let Some(tree) = self.current_files().map(|files| files.tree.clone()) else {
            return;
        };
        let read = tree.clone();
        self.workers.need(
            Lane::Flags,
            (Arc::as_ptr(&tree) as usize, tree.what.clone(), self.look),
            move |job, _| read.flags(&job.store()?, job.is_wanted),
            move |console, flags| {
                if let Some(files) = console
                    .files
                    .as_mut()
                    .filter(|files| Arc::ptr_eq(&files.tree, &tree))
                {
                    files.flags = flags;
                }
            },
        );
    }

    fn show_files(&mut self, mut files: Files) {
        let tree = files.tree.clone();
        let filter = &self.timeline.query.filter;
        let is_sought = |path: &Path| match &filter.path {
            Some(wanted) => path.starts_with(wanted),
            None if self.sought.is_empty() => false,
            None => path_holds(path, &tree.project, &self.sought),
        };
        let sought = tree.entries.iter().position(|entry| {
            matches!(entry.kind, EntryKind::Changed(_) | EntryKind::Renamed)
                && entry.path().is_some_and(is_sought)
        });
        match self
            .files
            .as_ref()
            .filter(|earlier| earlier.tree.what == tree.what)
        {
            Some(earlier) => files.carry_over(earlier),
            None => {
                files.set_noise(self.timeline.noise);
                if let Some(entry) = sought {
                    files.select(entry);
                }
            }
        }
        self.workers.cancel(Lane::Flags);
        self.files = Some(files);
    }
}

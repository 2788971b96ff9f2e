//! The lists of lost files and of one file's versions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Cursor, Place, path_holds};
use crate::model::{Action, ActionId, Noise};
use crate::recover::browse::{self, IsWanted, LostFile, Version};
use crate::store::Store;

const FIRST_PAGE: usize = 500;

#[derive(Default)]
pub(crate) struct LostPage {
    pub files: Vec<LostFile>,
    pub actions: BTreeMap<ActionId, Action>,
    pub has_more: bool,
}

impl LostPage {
    /// The first `limit` whose path within its project holds `sought`.
    pub(crate) fn read(
        store: &Store,
        project: Option<&Path>,
        sought: &str,
        limit: usize,
        noise: Noise,
        is_wanted: IsWanted,
    ) -> Result<Self> {
        let mut page = Self::default();
        browse::each_lost_file(store, project, noise, |action, file| {
            if path_holds(&file.path, &action.project, sought) {
                page.has_more = page.files.len() == limit;
                page.actions
                    .entry(action.id)
                    .or_insert_with(|| action.clone());
                page.files.extend((!page.has_more).then_some(file));
            }
            if page.has_more || !is_wanted() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(page)
    }
}

pub(crate) struct Lost {
    pub page: Option<LostPage>,
    pub sought: String,
    pub limit: usize,
    pub cursor: Cursor,
    pub marks: BTreeSet<(ActionId, PathBuf)>,
    /// What to do once the whole list is there.
    pub when_whole: Option<fn(&mut Self)>,
}

impl Default for Lost {
    fn default() -> Self {
        Self {
            page: None,
            sought: String::new(),
            limit: FIRST_PAGE,
            cursor: Cursor::default(),
            marks: BTreeSet::new(),
            when_whole: None,
        }
    }
}

impl Lost {
    pub(crate) fn files(&self) -> &[LostFile] {
        self.page.as_ref().map_or(&[], |page| &page.files)
    }

    pub(crate) fn selected(&self) -> Option<(&LostFile, &Action)> {
        let file = self.files().get(self.cursor.at)?;
        Some((file, self.page.as_ref()?.actions.get(&file.action)?))
    }

    pub(crate) fn has_more(&self) -> bool {
        self.page.as_ref().is_none_or(|page| page.has_more)
    }

    pub(crate) fn search(&mut self, sought: &str) {
        self.sought = sought.to_owned();
        self.limit = FIRST_PAGE;
        self.cursor.at = 0;
    }

    pub(crate) fn set_page(&mut self, page: LostPage) {
        let selected = self
            .files()
            .get(self.cursor.at)
            .filter(|_| self.cursor.at > 0);
        let same =
            selected.and_then(|selected| page.files.iter().position(|file| file == selected));
        self.cursor.at = same
            .unwrap_or(self.cursor.at)
            .min(page.files.len().saturating_sub(1));
        self.page = Some(page);
        if let Some(then) = self.when_whole.take() {
            self.with_whole_list(then);
        }
    }

    pub(crate) fn follow_cursor(&mut self) {
        if self.has_more()
            && self.files().len() == self.limit
            && self.cursor.at + FIRST_PAGE / 2 > self.limit
        {
            self.limit *= 4;
        }
    }

    pub(crate) fn with_whole_list(&mut self, then: fn(&mut Self)) {
        if self.has_more() {
            self.limit = usize::MAX;
            self.when_whole = Some(then);
        } else {
            then(self)
        }
    }

    pub(crate) fn toggle_all_marks(&mut self) {
        let listed: BTreeSet<_> = self
            .files()
            .iter()
            .map(|file| (file.action, file.path.clone()))
            .collect();
        self.marks = if listed.is_subset(&self.marks) {
            &self.marks - &listed
        } else {
            &self.marks | &listed
        };
    }
}

pub(crate) struct Versions {
    pub path: PathBuf,
    pub project: PathBuf,
    /// Newest first.
    pub list: Vec<Version>,
    pub cursor: Cursor,
    /// Each is compared with the one before it, instead of with now.
    pub shows_steps: bool,
    pub came_from: Place,
}

impl Versions {
    pub(crate) fn selected(&self) -> Option<&Version> {
        self.list.get(self.cursor.at)
    }

    /// Opens on the newest version that there would be a point in restoring.
    pub(crate) fn set_list(&mut self, list: Vec<Version>) {
        let selected = self.selected().map(Version::moment);
        let is_it = |version: &Version| match selected {
            Some(moment) => version.moment() == moment,
            None => !version.is_current && !version.state.is_absent(),
        };
        self.cursor.at = list.iter().position(is_it).unwrap_or(0);
        self.list = list;
    }
}

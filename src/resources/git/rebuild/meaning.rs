//! Putting the rebuilds of a git folder in the same terms as all other changes to it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;

use super::super::Repository;
use super::super::config::{Format, RefStorage};
use super::super::layout::owner_of_worktree;
use super::super::refs::is_same;
use super::history::{Files, History, Side};
use super::values::Values;
use crate::model::{ActionId, ChangeKind, Link, Subject, sort_links};
use crate::store::Store;

pub(super) struct Meaning<'a> {
    store: &'a Store<'a>,
    history: &'a History,
    /// The history that has the `config` which holds for this git folder.
    owner: &'a History,
    pub repository: Repository,
}

impl<'a> Meaning<'a> {
    /// `all` are in the order of their git folders.
    pub(super) fn new(store: &'a Store, history: &'a History, all: &'a [History]) -> Self {
        let owner = owner_of_worktree(&history.git_dir).and_then(|owner| {
            let at = all.binary_search_by(|other| other.git_dir.as_path().cmp(owner));
            all.get(at.ok()?)
        });
        Self {
            store,
            history,
            owner: owner.unwrap_or(history),
            repository: Repository::of_git_dir(&history.git_dir),
        }
    }

    pub(super) fn on_disk(&self) -> Result<Values> {
        Values::on_disk(self.store, &self.repository)
    }

    /// `files` are from before the first rebuild.
    pub(super) fn of_restored(&self, files: &Files) -> Result<Values> {
        let format = self.format_of_restored(files);
        Values::saved(self.store, &self.repository, files, format)
    }

    pub(super) fn format_of_restored(&self, files: &Files) -> Format {
        self.format_at(files, self.history.first_rebuild(), Side::Before)
    }

    /// All that the actions did to refs, stash and index, in the order of the subjects.
    /// The first rebuild starts from `restored`, which also takes back what earlier actions did to single state files.
    pub(super) fn of_all_actions(&self, restored: &Values) -> Result<Vec<Link>> {
        let mut links = self.history.values.clone();
        links.extend(self.of_rebuild(self.history.first_rebuild(), restored)?);
        for &rebuild in &self.history.rebuilds[1..] {
            links.extend(self.of_rebuild(rebuild, &self.at(rebuild, Side::Before)?)?);
        }
        // A restore sets refs after it has put the files in place, so those links stay ahead of its rebuild.
        links.sort_by_key(|link| Reverse(link.action));
        sort_links(&mut links);
        Ok(links)
    }

    fn of_rebuild(&self, rebuild: ActionId, before: &Values) -> Result<Vec<Link>> {
        let is_change =
            |link: &&Link| link.action == rebuild && link.change.kind() != ChangeKind::Unchanged;
        // What is known of who changed the files holds for what they mean.
        let Some(of_a_file) = self.history.state_files.iter().find(is_change) else {
            return Ok(Vec::new());
        };
        let after = self.at(rebuild, Side::After)?;
        let subjects: BTreeSet<&Subject> = before.subjects().chain(after.subjects()).collect();
        let mut links = Vec::new();
        for subject in subjects {
            if !is_same(subject, before.get(subject), after.get(subject)) {
                let mut link = of_a_file.clone();
                link.change.subject = subject.clone();
                link.change.before = before.get(subject).clone();
                link.change.after = after.get(subject).clone();
                links.push(link);
            }
        }
        Ok(links)
    }

    fn at(&self, rebuild: ActionId, side: Side) -> Result<Values> {
        let files = self.history.state_files_at(rebuild, side);
        let format = self.format_at(&files, rebuild, side);
        Values::saved(self.store, &self.repository, &files, format)
    }

    fn format_at(&self, files: &Files, rebuild: ActionId, side: Side) -> Format {
        let common_dir = &self.repository.common_dir;
        let config = self
            .owner
            .plain_file_at(&common_dir.join("config"), rebuild, side);
        let saved = config.and_then(|config| Format::saved_in(self.store, config));
        let has_reftable = files.contains_key(&self.history.git_dir.join("reftable"));
        Format {
            hash: saved.unwrap_or_else(|| Format::on_disk(common_dir)).hash,
            refs: if has_reftable {
                RefStorage::Reftable
            } else {
                RefStorage::Files
            },
        }
    }
}

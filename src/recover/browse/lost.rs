//! The only copies that agents took away and that are still gone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::IsWanted;
use crate::model::{Action, ActionId, Change, Worth};
use crate::recover::states_now;
use crate::resources::sql;
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::FileNames;

/// For this long, a loss is what a person most likely wants to hear of.
pub(crate) const LOSS_IS_NEWS: Duration = Duration::from_secs(12 * 3_600);

/// A quick answer checks about this many only copies of an action.
const SAMPLE_SIZE: usize = 256;

/// The only copies that one action took away, and that are still gone.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub action: Action,
    pub count: usize,
    /// A few of them, ready to be shown.
    pub names: String,
}

/// How many only copies are still gone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gone {
    pub count: usize,
    /// An action had too many to check them all.
    pub is_estimate: bool,
}

impl Loss {
    pub(crate) fn of(store: &Store, action: &Action, is_wanted: IsWanted) -> Result<Option<Self>> {
        if action.counts.only_copies == 0 {
            return Ok(None);
        }
        let home = &store.settings().user_home;
        let mut names = FileNames::default();
        let mut check = LossCheck::of(store, action.id)?;
        let pages = store.journal().change_pages(action.id);
        for page in pages.take_while(|_| is_wanted()) {
            let page = page?;
            let gone: Vec<_> = store.read(|| check.still_gone(&page).collect())?;
            for change in gone {
                names.push(change.subject.short_label(&action.project, home));
            }
        }
        Ok((names.count() > 0).then(|| Self {
            action: action.clone(),
            count: names.count(),
            names: names.to_string(),
        }))
    }

    /// Stops at the first file that is still gone. Of very many, it checks a sample.
    pub(crate) fn exists(store: &Store, action: &Action) -> Result<bool> {
        if action.counts.only_copies == 0 {
            return Ok(false);
        }
        let sample = sample_of_only_copies(store, action)?;
        let mut check = LossCheck::of(store, action.id)?;
        let first = check.still_gone(&sample).next();
        Ok(first.transpose()?.is_some())
    }
}

impl Gone {
    /// Quick enough for a prompt, since it judges very many files by a sample.
    fn of(store: &Store, action: &Action) -> Result<Self> {
        let recorded = action.counts.only_copies;
        let sample = sample_of_only_copies(store, action)?;
        let mut check = LossCheck::of(store, action.id)?;
        let gone = check.still_gone(&sample).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            count: (recorded * gone.len()).div_ceil(sample.len().max(1)),
            is_estimate: sample.len() < recorded && !gone.is_empty(),
        })
    }
}

/// All of them if they are few. Otherwise about [`SAMPLE_SIZE`], spread over the action.
fn sample_of_only_copies(store: &Store, action: &Action) -> Result<Vec<Change>> {
    let journal = store.journal();
    let stride = action.counts.only_copies.div_ceil(SAMPLE_SIZE);
    if stride > 1 {
        // With an odd stride, files that come in pairs are sampled on both sides.
        let sample = journal.spread_of_only_copies(action.id, stride | 1)?;
        if sample.len() >= SAMPLE_SIZE / 8 {
            return Ok(sample);
        }
    }
    journal.first_only_copies(action.id, SAMPLE_SIZE)
}

/// Of the actions that pass `filter`, newest first.
pub(crate) fn losses(store: &Store, filter: Filter, is_wanted: IsWanted) -> Result<Vec<Loss>> {
    let actions = store.journal().actions(&Filter {
        only_copies: true,
        ..filter
    })?;
    actions
        .iter()
        .filter_map(|action| Loss::of(store, action, is_wanted).transpose())
        .collect()
}

/// What the actions of the last hours took away in a project, and the newest of those whose loss still stands.
pub(crate) fn recently_gone(
    store: &Store,
    project: Option<PathBuf>,
) -> Result<(Gone, Option<ActionId>)> {
    let losing = Filter {
        project,
        only_copies: true,
        ..Filter::default()
    };
    let mut all = Gone::default();
    let mut newest = None;
    // The search ends at the first loss that is no longer news.
    store.journal().newest(&losing, |action| {
        if action.started_at.age() > LOSS_IS_NEWS {
            return Ok(true);
        }
        let gone = Gone::of(store, action)?;
        all.count += gone.count;
        all.is_estimate |= gone.is_estimate;
        if gone.count > 0 {
            newest.get_or_insert(action.id);
        }
        Ok(false)
    })?;
    Ok((all, newest))
}

/// Tells which of one action's only copies are still gone.
pub(super) struct LossCheck<'s> {
    store: &'s Store<'s>,
    action: ActionId,
    restores: Vec<ActionId>,
    /// The topmost folder that was last found missing. What was in it needs no look.
    missing_folder: Option<PathBuf>,
}

impl<'s> LossCheck<'s> {
    pub(super) fn of(store: &'s Store<'s>, action: ActionId) -> Result<Self> {
        let restores = store.journal().standing_restores(action)?;
        Ok(Self {
            store,
            action,
            restores: restores.into_iter().map(|(restore, _)| restore).collect(),
            missing_folder: None,
        })
    }

    fn still_gone<'c>(
        &mut self,
        changes: &'c [Change],
    ) -> impl Iterator<Item = Result<&'c Change>> {
        let only_copies = changes
            .iter()
            .filter(|change| change.worth == Worth::OnlyCopy);
        only_copies.filter_map(|change| {
            let is_gone = self.is_gone(change);
            is_gone.map(|is_gone| is_gone.then_some(change)).transpose()
        })
    }

    /// Another file under the same name, such as the empty database that a server makes, is not the one that was lost.
    pub(super) fn is_gone(&mut self, change: &Change) -> Result<bool> {
        let journal = self.store.journal();
        let path = change.subject.file();
        if let Some(path) = path
            && change.after.is_absent()
            && self.is_missing(path)
        {
            return Ok(!journal.is_deleted_again(path, self.action)?);
        }
        for later in journal.changes_of(&change.subject, self.action)? {
            let is_put_back = later.change.after.same_body_and_mode(&change.before);
            if self.restores.contains(&later.action)
                || is_put_back && !journal.is_reverted(later.action)?
            {
                return Ok(false);
            }
        }
        for restore in &self.restores {
            if sql::is_merged_back(self.store, change, *restore)? {
                return Ok(false);
            }
        }
        let now = states_now(self.store, [change]).pop().flatten();
        Ok(
            now.is_none_or(|now| match now.node().zip(change.before.node()) {
                Some((now, before)) => !now.same_body(before),
                None => now.is_absent() || path.is_some(),
            }),
        )
    }

    pub(super) fn is_missing(&mut self, path: &Path) -> bool {
        let known = self.missing_folder.as_deref();
        if known.is_some_and(|folder| path.starts_with(folder)) {
            return true;
        }
        let topmost = path.ancestors().take_while(|above| !is_there(above)).last();
        self.missing_folder = topmost.map(Path::to_owned);
        topmost.is_some()
    }
}

pub(super) fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

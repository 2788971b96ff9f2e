//! Adding what a trace knows to what the snapshots found: changes where they did not look, and truer states from
//! before where they did.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Witness;
use super::contents::{Saver, node_of};
use super::format::Zone;
use super::records::Touch;
use crate::disk::{self, Spellings};
use crate::model::{Change, ChangeKind, GapCause, Origin, State, Subject};
use crate::resources::Found;
use crate::snapshot::{Reach, Root};
use crate::store::Store;

#[derive(Default)]
pub(crate) struct Additions {
    /// What someone else did to a path between the snapshot and the command's first touch of it.
    pub by_others: Vec<Change>,
    /// The unchanged files of databases that did change. Both snapshots should know them.
    pub companions: Vec<Root>,
    pub bytes_read: u64,
}

/// A touched path about which the snapshots do not know enough.
struct Lead<'t> {
    path: PathBuf,
    touch: &'t Touch,
    /// Its place among what the snapshots found.
    found_at: Option<usize>,
    now: State,
}

/// Each build folder from which something was removed, and whether that has left it with no file.
type BuildFolders<'t> = HashMap<&'t Path, bool>;

impl Witness<'_> {
    /// `found` holds the changed files in order, and is no longer in order afterwards. `earlier` is what an earlier look
    /// put on record, whose content need not be saved again.
    pub(crate) fn add_changes(
        &self,
        store: &Store,
        found: &mut Vec<Found>,
        earlier: &[Change],
    ) -> Result<Additions> {
        let mut build_folders = BuildFolders::new();
        let mut leads = self.leads(found, &mut build_folders);
        let mut additions = Additions::default();
        if leads.is_empty() {
            return Ok(additions);
        }
        let mut saver = Saver::new(store, self.trace, earlier, leads.iter().map(|it| it.touch));
        let befores: Vec<State> = (leads.iter())
            .map(|lead| saver.state_before(&lead.path, lead.touch))
            .collect();
        saver.hurry();
        for lead in leads.iter_mut().filter(|lead| lead.found_at.is_none()) {
            saver.read_content(&lead.path, &mut lead.now);
        }
        let first_new = found.len();
        for (lead, before) in leads.into_iter().zip(befores) {
            match lead.found_at {
                Some(at) => additions.correct(&mut found[at].change, before),
                None => found.extend(found_outside(lead, before)),
            }
        }
        additions.companions = companions_of(&found[first_new..], &mut saver);
        // The snapshot has only a gap for a build folder that was emptied, and now its files are on record.
        let is_filled_in = |change: &Change| {
            let is_emptied = change
                .subject
                .file()
                .and_then(|path| build_folders.get(path))
                == Some(&true);
            is_emptied && change.before.unsaved().is_some() && self.watch.is_complete()
        };
        found.retain(|Found { change, .. }| {
            change.kind() != ChangeKind::Unchanged && !is_filled_in(change)
        });
        additions.bytes_read = saver.commit()?;
        Ok(additions)
    }

    fn leads<'t>(&'t self, found: &[Found], build_folders: &mut BuildFolders<'t>) -> Vec<Lead<'t>> {
        let spellings = Spellings::default();
        let mut leads = Vec::new();
        for (path, touch) in &self.trace.touched {
            let found_at = Found::position(found, path);
            let is_a_lead = match found_at {
                Some(at) => self.knows_better(touch, &found[at].change.before),
                None => self.is_beyond_the_snapshot(path, touch, build_folders),
            };
            if !is_a_lead {
                continue;
            }
            // On a disk that ignores case, the command may have spelt it another way, or renamed it to that.
            let on_disk =
                Some(spellings.on_disk(path)).filter(|it| !self.trace.touched.contains_key(it));
            let path = on_disk.unwrap_or_else(|| path.clone());
            let now = look_at(&path, &spellings);
            if let Some(now) = now.filter(|now| found_at.is_some() || !is_as_it_was(touch, now)) {
                leads.push(Lead {
                    path,
                    touch,
                    found_at,
                    now,
                });
            }
        }
        leads
    }

    /// Unless all calls were seen, what differs from the snapshot may be the command's own unseen work.
    fn knows_better(&self, touch: &Touch, in_snapshot: &State) -> bool {
        let traced = touch.before.as_ref().map(node_of);
        let is_the_same = match (in_snapshot.node(), &traced) {
            (Some(saved), Some(traced)) => {
                saved.mode == traced.mode
                    && (saved.is_folder() || saved.stamp.same_bytes(&traced.stamp))
            }
            (saved, traced) => saved.is_none() && traced.is_none(),
        };
        match in_snapshot.unsaved() {
            Some(_) => traced.is_some_and(|it| !it.is_folder() || self.watch.is_complete()),
            None => !is_the_same && self.watch.is_complete(),
        }
    }

    fn is_beyond_the_snapshot<'p>(
        &self,
        path: &'p Path,
        touch: &Touch,
        build_folders: &mut BuildFolders<'p>,
    ) -> bool {
        match self.trace.zone_of(path) {
            // Someone else made it since the snapshot, and the command took it away again.
            Zone::Saved => {
                let is_young = |ctime: i64| ctime >= self.trace.since();
                let before = touch.before.as_ref();
                self.watch.is_complete() && before.is_some_and(|it| is_young(it.status.ctime))
            }
            // It was moved here with its whole build folder.
            Zone::Build if touch.before.is_none() => true,
            // Every build removes some of its old files. Only the loss of a whole folder counts.
            Zone::Build => {
                let is_in_it = |above: &&Path| self.trace.zone_of(above) == Zone::Build;
                let top = path.ancestors().take_while(is_in_it).last().unwrap_or(path);
                *build_folders
                    .entry(top)
                    .or_insert_with(|| is_gone_or_emptied(top))
            }
            _ => true,
        }
    }
}

impl Additions {
    fn correct(&mut self, change: &mut Change, before: State) {
        if before.unsaved().is_some() {
            return;
        }
        let in_snapshot = std::mem::replace(&mut change.before, before);
        if in_snapshot.unsaved().is_none() && !in_snapshot.same(&change.before) {
            self.by_others.push(Change {
                origin: Origin::Others,
                ..Change::new(change.subject.clone(), in_snapshot, change.before.clone())
            });
        }
    }
}

/// The call failed or wrote nothing, or the command removed what it had made.
fn is_as_it_was(touch: &Touch, now: &State) -> bool {
    let before = touch.before.as_ref().map(|present| node_of(present).stamp);
    before == now.node().map(|node| node.stamp)
}

fn found_outside(lead: Lead, before: State) -> Option<Found> {
    let is_special = |state: &State| state.unsaved() == Some(GapCause::Special);
    let is_wanted = !is_special(&before) && !is_special(&lead.now) && !before.same(&lead.now);
    is_wanted.then(|| Found {
        change: Change::new(Subject::Path(lead.path), before, lead.now),
        no_later_than: i64::MAX,
    })
}

/// What is at a path, without the content of a file. `None` if that cannot be told.
fn look_at(path: &Path, spellings: &Spellings) -> Option<State> {
    Some(Root::entry_at(path.to_owned(), spellings).ok()?.node.into())
}

fn is_gone_or_emptied(folder: &Path) -> bool {
    let opened = disk::open_to_list(folder);
    opened.ok().is_none_or(|it| disk::holds_no_file(&it))
}

fn companions_of(changed: &[Found], saver: &mut Saver) -> Vec<Root> {
    let members: BTreeSet<PathBuf> = changed
        .iter()
        .filter_map(|found| found.change.database_left())
        .flatten()
        .collect();
    let mut companions = Vec::new();
    for path in members {
        if Found::position(changed, &path).is_none()
            && let Some(mut state) = look_at(&path, &Spellings::default())
        {
            saver.read_content(&path, &mut state);
            companions.push(Root {
                node: state.node().cloned(),
                reach: Reach::Entry,
                path,
            });
        }
    }
    companions
}

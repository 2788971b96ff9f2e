//! The difference of two snapshots. Folders with equal hashes are never opened.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::place::{Place, root_place};
use super::{Folded, Reach, Root, Snapshot};
use crate::model::{Body, Change, GapCause, Hash, Node, State, Subject, raw_path};
use crate::resources::{Compared, Found, KINDS};
use crate::store::Store;

struct Pair {
    path: PathBuf,
    /// Its own if it was a folder.
    place: Place,
    old: Option<Node>,
    new: Option<Node>,
    /// When a parent came or went. What is in a renamed folder keeps its own ctime.
    moved_at: i64,
    parent_ctime: i64,
}

impl Pair {
    /// When the path last changed. For one that is gone, that is when its folder did.
    fn ctime(&self) -> i64 {
        match self.new.as_ref().map(|new| new.stamp.ctime) {
            None => self.parent_ctime,
            Some(0) => i64::MAX,
            Some(ctime) => ctime,
        }
    }

    /// Whether it is still the same entry, so that what is below it was not moved here.
    fn has_stayed(&self) -> bool {
        let sides = self.old.as_ref().zip(self.new.as_ref());
        sides.is_some_and(|(old, new)| {
            old.stamp.inode == new.stamp.inode && old.is_folder() == new.is_folder()
        })
    }
}

/// Puts changes in the order of their subjects. Where roots overlap, the one that saved the path and names it knows best.
pub(super) fn tidy(found: &mut Vec<Found>) {
    let rank = |found: &Found| (found.change.before.unsaved().is_some(), !found.change.named);
    if found.is_sorted_by(|one, next| one.change.subject < next.change.subject) {
        return;
    }
    // This sort merges what is in order already, as the changes below each root are.
    found.sort_by(|one, other| {
        one.change
            .subject
            .cmp(&other.change.subject)
            .then_with(|| rank(one).cmp(&rank(other)))
    });
    found.dedup_by(|one, other| one.change.subject.cmp(&other.change.subject).is_eq());
}

impl Snapshot {
    /// The files and folders that differ, in order. With `folded`, most of a huge delete goes there instead.
    pub(crate) fn changed_files(
        &self,
        later: &Self,
        store: &Store,
        mut folded: Option<&mut Folded>,
    ) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for (old, new) in self.roots.iter().zip(&later.roots) {
            let folded = folded
                .as_deref_mut()
                .filter(|_| old.reach == Reach::Removed);
            compare_root(old, new, store, &mut found, folded)?;
        }
        tidy(&mut found);
        Ok(found)
    }

    /// The same snapshot, with some more places.
    pub(crate) fn with_roots(&self, more: &[Root]) -> Self {
        let mut wider = self.clone();
        wider.roots.extend_from_slice(more);
        wider
    }

    /// Turns changed files into all the changes, in the order of their subjects.
    pub(crate) fn complete_changes(
        &self,
        later: &Self,
        store: &Store,
        found: &mut Vec<Found>,
    ) -> Result<()> {
        let contents = store.contents();
        tidy(found);
        self.keep_databases_together(later, contents, found)?;

        let file = |path: &Path| {
            let sides = self
                .state_of(path, contents)?
                .zip(later.state_of(path, contents)?);
            Ok(sides.map(|(old, new)| Change::new(Subject::Path(path.to_owned()), old, new)))
        };
        let compared = Compared {
            file: &file,
            store,
            before: &self.readings,
            after: &later.readings,
        };
        for kind in KINDS {
            kind.add_changes(&compared, found)?;
        }
        tidy(found);
        Ok(())
    }
}

fn compare_root(
    old: &Root,
    new: &Root,
    store: &Store,
    found: &mut Vec<Found>,
    mut folded: Option<&mut Folded>,
) -> Result<()> {
    let top = Pair {
        path: old.path.clone(),
        place: root_place(&old.path, old.reach, store.settings()),
        old: old.node.clone(),
        new: new.node.clone(),
        moved_at: 0,
        parent_ctime: i64::MAX,
    };
    let mut pending = vec![top];
    while let Some(pair) = pending.pop() {
        let ctime = pair.ctime();
        let no_later_than = ctime.max(pair.moved_at);
        if old.reach != Reach::Entry
            && let Some(before) = listing_below(pair.old.as_ref())
            && let Some(after) = listing_below(pair.new.as_ref())
        {
            let moved_at = if pair.has_stayed() {
                pair.moved_at
            } else {
                no_later_than
            };
            let differences: Vec<_> = match (&mut folded, before, &pair.new) {
                (Some(folded), Some(listing), None) => {
                    let kept = folded
                        .fold(store, &pair.path, pair.place.tier, listing)?
                        .into_iter();
                    kept.map(|(name, node)| (name, Some(node), None)).collect()
                }
                _ => store.contents().differences::<Node>(before, after)?,
            };
            for (name, old, new) in differences.into_iter().rev() {
                let place = match &old {
                    Some(old) if old.is_folder() => pair.place.below(&name, store.settings()),
                    _ => pair.place,
                };
                pending.push(Pair {
                    place,
                    path: raw_path::join(&pair.path, &name),
                    old,
                    new,
                    moved_at,
                    parent_ctime: ctime,
                });
            }
        }
        let Some((before, after)) = difference(pair.old, pair.new, old.reach) else {
            continue;
        };
        let change = Change {
            named: old.reach.is_named(),
            ..Change::new(Subject::Path(pair.path), before, after)
        };
        found.push(Found {
            change,
            no_later_than,
        });
    }
    Ok(())
}

/// The listing of what is below a path: `Some(None)` if nothing can be, `None` if that is unknown.
fn listing_below(node: Option<&Node>) -> Option<Option<&Hash>> {
    match node {
        Some(Node {
            body: Body::Folder(hash),
            ..
        }) => Some(Some(hash)),
        Some(node) if node.is_folder() => None,
        _ => Some(None),
    }
}

/// Whether a held file is still in its place, with nothing done to it that the command can have done.
fn has_survived(old: &Node, new: &Node, reach: Reach) -> bool {
    let is_same_file = old.is_held() && old.stamp.inode == new.stamp.inode;
    is_same_file && (reach != Reach::Replaced || old.same_body_and_mode(new))
}

/// The two states, if they differ in a way that is worth recording.
fn difference(old: Option<Node>, mut new: Option<Node>, reach: Reach) -> Option<(State, State)> {
    let unsaved = |node: &Option<Node>| node.as_ref().and_then(Node::unsaved);
    if old
        .as_ref()
        .zip(new.as_ref())
        .is_some_and(|(old, new)| has_survived(old, new, reach))
    {
        return None;
    }
    if let (Some(old), Some(new)) = (&old, &mut new)
        && !(old.knows_attributes() && new.knows_attributes())
    {
        // Attributes are read along with the body, so one side does not know them.
        if !old.is_held() {
            new.xattrs.clone_from(&old.xattrs);
        }
        if old.content().is_some() && old.same_body(new) {
            new.body = old.body.clone();
        }
    }
    let is_noise = match (unsaved(&old), unsaved(&new)) {
        (Some(GapCause::OwnStore), _) | (_, Some(GapCause::OwnStore)) => true,
        (Some(GapCause::EmptyBuildFolder), _) => new.as_ref().is_none_or(Node::is_folder),
        (Some(GapCause::Special), _) => new.is_none() || unsaved(&new).is_some(),
        (_, Some(why)) => old.is_none() && why.is_expected(),
        _ => false,
    };
    let (before, after) = (State::from(old), State::from(new));
    (!is_noise && !before.same(&after)).then_some((before, after))
}

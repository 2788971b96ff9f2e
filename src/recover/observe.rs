//! What each subject is now. Nothing is stored, and a file is read only if no recorded stamp vouches for it.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rayon::prelude::*;

use super::Blocked;
use crate::disk::{self, Spellings};
use crate::model::{Body, Change, GapCause, Node, Seen, State, raw_path};
use crate::resources::{Ask, Asked, KINDS};
use crate::store::Store;

/// A larger file whose size matches no record is known by its stamp alone, until it has to be saved.
const ALWAYS_HASHED: u64 = 64 << 20;

/// The state now of each change's subject, or `None` where it cannot be read without calling out.
pub(crate) fn states_now<'c>(
    store: &Store,
    changes: impl IntoIterator<Item = &'c Change>,
) -> Vec<Option<State>> {
    let asked: Vec<_> = changes.into_iter().map(Asked::of_change).collect();
    let seen = observe(store, &asked, Ask::OnlyLocal);
    seen.into_iter().map(Result::ok).collect()
}

pub(super) fn observe(store: &Store, asked: &[Asked], ask: Ask) -> Vec<Seen> {
    let mut seen = look_at_files(asked);
    for kind in KINDS.iter().filter(|kind| ask.allows(**kind)) {
        let (places, own): (Vec<usize>, Vec<&Asked>) = asked
            .iter()
            .enumerate()
            .filter(|(_, asked)| kind.owns(asked.subject))
            .unzip();
        if !own.is_empty() {
            for (at, now) in places.into_iter().zip(kind.now(store, &own)) {
                seen[at] = now;
            }
        }
    }
    seen
}

/// A subject that is not a file is given as unreadable.
fn look_at_files(asked: &[Asked]) -> Vec<Seen> {
    const LONGEST_RUN: usize = 128;
    const FEWEST_FOR_WORKERS: usize = 16;
    let same_folder = |one: &Asked, next: &Asked| match (one.subject.file(), next.subject.file()) {
        (Some(one), Some(next)) => raw_path::are_siblings(one, next),
        _ => false,
    };
    let runs: Vec<&[Asked]> = asked
        .chunk_by(same_folder)
        .flat_map(|run| run.chunks(LONGEST_RUN))
        .collect();
    let spellings = Spellings::default();
    // All of a deleted tree is known from one look at its top.
    let first = asked.first().and_then(|asked| asked.subject.file());
    let missing = first.and_then(disk::topmost_missing);
    let look = |run| look_at_siblings(run, missing, &spellings);
    if asked.len() < FEWEST_FOR_WORKERS {
        runs.into_iter().flat_map(look).collect()
    } else {
        disk::on_workers(|| runs.into_par_iter().flat_map_iter(look).collect())
    }
}

fn look_at_siblings(run: &[Asked], missing: Option<&Path>, spellings: &Spellings) -> Vec<Seen> {
    let Some(first) = run[0].subject.file() else {
        return vec![Err(Blocked::Unreadable); run.len()];
    };
    let folder = raw_path::parent(first);
    if missing.is_some_and(|missing| raw_path::is_within(folder, missing)) {
        return vec![Ok(State::Absent); run.len()];
    }
    let folder = disk::open_folder(folder);
    let look = |asked: &Asked| {
        let path = asked.subject.file().unwrap_or(first);
        look_in(&folder, path, &asked.known, spellings)
    };
    run.iter().map(look).collect()
}

pub(super) fn look_at(path: &Path) -> Seen {
    look_at_with(path, &Spellings::default())
}

pub(super) fn look_at_with(path: &Path, spellings: &Spellings) -> Seen {
    let folder = disk::open_folder(path.parent().unwrap_or(path));
    look_in(&folder, path, &[], spellings)
}

fn look_in(
    folder: &io::Result<OwnedFd>,
    path: &Path,
    known: &[&State],
    spellings: &Spellings,
) -> Seen {
    use io::ErrorKind::{NotADirectory, NotFound};
    let folder = match folder {
        Ok(folder) => folder,
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(State::Absent),
        Err(_) => return Err(Blocked::Unreadable),
    };
    let name = path.file_name().unwrap_or(OsStr::new("."));
    let found = disk::stat_at(folder, name).map_err(|_| Blocked::Unreadable)?;
    let Some(mut node) = found.filter(|_| spellings.is_exact(path)) else {
        return Ok(State::Absent);
    };
    let known: Vec<&Node> = known.iter().filter_map(|state| state.node()).collect();
    if node.is_folder() {
        describe_folder(folder, name, &mut node, &known);
    } else if node.is_link() {
        node.body = disk::read_link(folder, name);
    } else if node.is_file() {
        node = describe_file(folder, name, node, &known);
    }
    Ok(State::Node(node))
}

fn describe_folder(parent: &OwnedFd, name: &OsStr, node: &mut Node, known: &[&Node]) {
    const EMPTIED: Body = Body::Unsaved(GapCause::EmptyBuildFolder);
    node.body = Node::new_folder().body;
    if let Ok(folder) = disk::open_child(parent, name) {
        node.xattrs = disk::read_xattrs(&folder);
        if known.iter().any(|known| known.body == EMPTIED) && disk::holds_no_file(&folder) {
            node.body = EMPTIED;
        }
    }
}

fn describe_file(folder: &OwnedFd, name: &OsStr, seen: Node, known: &[&Node]) -> Node {
    let copies = || known.iter().filter(|known| known.content().is_some());
    if let Some(vouching) = copies().find(|known| known.vouches_for(&seen)) {
        return (*vouching).clone();
    }
    let has_same_bytes = |known: &&&Node| known.stamp.same_bytes(&seen.stamp);
    // A file that was held has no hash on record to compare with.
    if let Some(held) = known
        .iter()
        .filter(|known| known.is_held())
        .find(has_same_bytes)
        && copies().next().is_none()
    {
        return Node {
            body: held.body.clone(),
            ..seen
        };
    }
    let has_same_size = |known: &&Node| known.size() == seen.size() && known.unsaved().is_none();
    let is_worth_hashing = seen.size() <= ALWAYS_HASHED || known.iter().any(has_same_size);
    let read = disk::open_file(folder, name).and_then(|(file, mut node)| {
        if is_worth_hashing {
            node.body = Body::File(disk::hash_file(&file, node.stamp.size)?);
        }
        Ok(node)
    });
    // Its mode was taken away, and with that the means to check. The rest of its stamp has to do.
    read.unwrap_or_else(|_| {
        let unchanged = copies().find(has_same_bytes);
        Node {
            body: unchanged.map_or(Body::Unsaved(GapCause::Unreadable), |known| {
                known.body.clone()
            }),
            xattrs: unchanged
                .map(|known| known.xattrs.clone())
                .unwrap_or_default(),
            settled: true,
            ..seen.clone()
        }
    })
}

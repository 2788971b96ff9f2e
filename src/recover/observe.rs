//! What each subject is now. Nothing is stored, and a file is read only if no recorded stamp vouches for it.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rayon::prelude::*;

use super::Blocked;
use crate::disk;
use crate::model::{Body, Change, GapCause, Node, Seen, State, raw_path};
use crate::resources::{Ask, Asked, KINDS};
use crate::store::Store;

/// A larger file whose size matches no record is known by its stamp alone, until it has to be saved.
const ALWAYS_HASHED: u64 = 64 << 20;

/// The state now of each change's subject, or `None` where it cannot be read without calling out.
pub(crate) fn states_now(store: &Store, changes: &[Change]) -> Vec<Option<State>> {
    let asked: Vec<_> = changes.iter().map(Asked::of_change).collect();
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
    if asked.len() < FEWEST_FOR_WORKERS {
        runs.into_iter().flat_map(look_at_siblings).collect()
    } else {
        disk::on_workers(|| {
            runs.into_par_iter()
                .flat_map_iter(look_at_siblings)
                .collect()
        })
    }
}

fn look_at_siblings(run: &[Asked]) -> Vec<Seen> {
    let Some(first) = run[0].subject.file() else {
        return vec![Err(Blocked::Unreadable); run.len()];
    };
    let folder = disk::open_folder(raw_path::parent(first));
    let look = |asked: &Asked| {
        let name = asked.subject.file().and_then(Path::file_name);
        look_in(&folder, name.unwrap_or(OsStr::new(".")), &asked.known)
    };
    run.iter().map(look).collect()
}

pub(super) fn look_at(path: &Path) -> Seen {
    look_in(
        &disk::open_folder(path.parent().unwrap_or(path)),
        path.file_name().unwrap_or(OsStr::new(".")),
        &[],
    )
}

fn look_in(folder: &io::Result<OwnedFd>, name: &OsStr, known: &[&State]) -> Seen {
    let folder = match folder {
        Ok(folder) => folder,
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(State::Absent);
        }
        Err(_) => return Err(Blocked::Unreadable),
    };
    let Some(mut node) = disk::stat_at(folder, name).map_err(|_| Blocked::Unreadable)? else {
        return Ok(State::Absent);
    };
    let known = || known.iter().filter_map(|state| state.node());
    if node.is_folder() {
        node.body = Node::new_folder().body;
        node.xattrs = disk::open_child(folder, name)
            .map(|folder| disk::read_xattrs(&folder))
            .unwrap_or_default();
    } else if node.is_link() {
        node.body = disk::read_link(folder, name);
    } else if let Some(vouching) =
        known().find(|known| known.vouches_for(&node) && known.content().is_some())
    {
        node = vouching.clone();
    } else if node.is_file() {
        let can_match_by_hash =
            known().any(|known| known.size() == node.size() && known.unsaved().is_none());
        node = read_file(
            folder,
            name,
            node.size() <= ALWAYS_HASHED || can_match_by_hash,
        )
        .unwrap_or_else(|_| {
            // Its mode was taken away, and with that the means to check. The rest of its stamp has to do.
            let unchanged = known()
                .find(|known| known.content().is_some() && known.stamp.same_bytes(&node.stamp));
            let (body, xattrs) = unchanged
                .map_or((Body::Unsaved(GapCause::Unreadable), Vec::new()), |known| {
                    (known.body.clone(), known.xattrs.clone())
                });
            Node {
                body,
                xattrs,
                settled: true,
                ..node
            }
        });
    }
    Ok(State::Node(node))
}

fn read_file(folder: &OwnedFd, name: &OsStr, hash: bool) -> io::Result<Node> {
    let (file, mut node) = disk::open_file(folder, name)?;
    if hash {
        node.body = Body::File(disk::hash_file(&file, node.stamp.size)?);
    }
    Ok(node)
}

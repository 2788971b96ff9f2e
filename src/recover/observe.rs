//! What each subject is now. Nothing is stored, and a file is read only if no recorded stamp vouches for it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rayon::prelude::*;

use super::Blocked;
use crate::disk;
use crate::model::{Body, Change, GapCause, Node, State, Subject, raw_path};
use crate::resources::custom;
use crate::resources::git::Git;
use crate::settings::Settings;

/// A larger file whose size matches no record is known by its stamp alone, until it has to be saved.
const ALWAYS_HASHED: u64 = 64 << 20;

pub(super) type Seen = Result<State, Blocked>;

/// The state now of each change's subject, or `None` where it cannot be read. Outside resources are not asked.
pub(crate) fn states_now(settings: &Settings, changes: &[Change]) -> Vec<Option<State>> {
    let asked: Vec<_> = changes
        .iter()
        .map(|change| (&change.subject, vec![&change.after, &change.before]))
        .collect();
    observe(settings, &asked, false)
        .into_iter()
        .map(Result::ok)
        .collect()
}

/// Each subject comes with the states that it is known to have had.
pub(super) fn observe(
    settings: &Settings,
    asked: &[(&Subject, Vec<&State>)],
    call_out: bool,
) -> Vec<Seen> {
    let same_folder = |one: &(&Subject, _), next: &(&Subject, _)| {
        one.0
            .file()
            .zip(next.0.file())
            .is_some_and(|(one, next)| raw_path::are_siblings(one, next))
    };
    let runs: Vec<_> = asked
        .chunk_by(same_folder)
        .flat_map(|run| run.chunks(128))
        .collect();
    let look_at_run = |run: &&[(&Subject, Vec<&State>)]| {
        let folder = run[0]
            .0
            .file()
            .map(|path| disk::open_folder(raw_path::parent(path)));
        let look = |(subject, known): &(&Subject, Vec<&State>)| match (&folder, subject.file()) {
            (Some(folder), Some(path)) => {
                look_in(folder, path.file_name().unwrap_or(OsStr::new(".")), known)
            }
            _ => Err(Blocked::Unreadable),
        };
        run.iter().map(look).collect::<Vec<_>>()
    };
    let mut seen: Vec<Seen> = match runs.as_slice() {
        runs if asked.len() < 16 => runs.iter().flat_map(look_at_run).collect(),
        runs => disk::on_workers(|| runs.par_iter().flat_map_iter(look_at_run).collect()),
    };

    let mut by_git_dir: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for (at, (subject, _)) in asked.iter().enumerate() {
        match (subject, subject.git_dir()) {
            (Subject::Custom(resource), _) if call_out => {
                seen[at] = custom::read(settings, resource, custom::TIME_LIMIT)
                    .map(|bytes| State::Value(bytes.into()))
                    .map_err(unreachable);
            }
            (_, Some(git_dir)) => by_git_dir.entry(git_dir).or_default().push(at),
            _ => {}
        }
    }
    for (git_dir, places) in by_git_dir {
        let subjects: Vec<_> = places.iter().map(|at| asked[*at].0).collect();
        let states = match git_dir.is_dir() {
            true => Git::new(settings, git_dir, Git::UNHURRIED)
                .states_of(&subjects)
                .map_err(unreachable),
            false => Err(Blocked::Unreachable("the repository is gone".to_owned())),
        };
        for (nth, at) in places.into_iter().enumerate() {
            seen[at] = states
                .as_ref()
                .map(|states| states[nth].clone())
                .map_err(Blocked::clone);
        }
    }
    seen
}

fn unreachable(error: anyhow::Error) -> Blocked {
    Blocked::Unreachable(format!("{error:#}"))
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

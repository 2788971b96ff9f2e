//! Finding the changes that took away content which nothing else can return.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::origin::{Source, Sources};
use crate::model::{Action, Change, Ending, Kind, Node, raw_path, sqlite_database_of};
use crate::record::renames::identities;
use crate::resources::git::Keepers;
use crate::resources::sql;
use crate::store::Store;

/// Of a file that was overwritten, this much is searched for anything of the old content.
const COMPARED_BYTES: usize = 64 << 10;

const TEMPORARY_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/folders"];

/// A file that the action took away.
struct Gone<'c> {
    /// Its place among the changes.
    at: usize,
    path: &'c Path,
    node: &'c Node,
}

/// Gives their places among `changes`. Those at the places in `expendable` are passed over.
pub(super) fn find(
    store: &Store,
    action: &Action,
    changes: &[Change],
    expendable: &HashSet<usize>,
) -> Result<Vec<usize>> {
    let mut keepers = Keepers::new(store, changes);
    let mut gone = Vec::new();
    let mut rewritten = Vec::new();
    let mut found = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        if expendable.contains(&at) || may_be_the_persons(action, change) {
            continue;
        }
        if keepers.discards_a_stash(change, &action.command)
            || deletes_a_repository(store, action, change)?
        {
            found.push(at);
        }
        if (change.subject.file()).is_some_and(|path| is_temporary(store, action, path)) {
            continue;
        }
        let file = content_before(change).map(|(path, node)| Gone { at, path, node });
        if sql::wipes_a_table(store, action, change, changes)? {
            // Git may have a SQLite file, but no table of a server and no log.
            found.extend(file.is_none().then_some(at));
            gone.extend(file);
            continue;
        }
        let Some(file @ Gone { path, node, .. }) = file else {
            continue;
        };
        match change.after.node().filter(|new| new.is_file()) {
            None => gone.push(file),
            Some(new) if action.kind != Kind::Shell || new.same_body(node) => {}
            Some(new) if change.named && is_wiped(store, node, new) => gone.push(file),
            Some(new) if keepers.may_have_written(path, new) => rewritten.push((file, new)),
            Some(_) => {}
        }
    }
    let new_files: Vec<_> = rewritten
        .iter()
        .map(|(file, new)| (file.path, *new))
        .collect();
    let were_checked_out = keepers.had_already(&new_files, &action.command);
    gone.extend(
        rewritten
            .into_iter()
            .zip(were_checked_out)
            .filter_map(|((file, _), was)| was.then_some(file)),
    );
    if !gone.is_empty() {
        let left = changes.iter().filter_map(|change| change.after.node());
        let survivors: HashSet<_> = left.flat_map(identities).collect();
        gone.retain(|file| !identities(file.node).any(|identity| survivors.contains(&identity)));
        found.extend(beyond_return(store, action, &mut keepers, gone)?);
    }
    Ok(found)
}

/// What happens beside a server that runs all afternoon is mostly not the server's doing.
fn may_be_the_persons(action: &Action, change: &Change) -> bool {
    !change.origin.is_certain()
        && !change.named
        && matches!(action.ending, Ending::Background | Ending::Open)
}

fn content_before(change: &Change) -> Option<(&Path, &Node)> {
    let path = change
        .subject
        .file()
        .filter(|_| !change.subject.is_git_file())?;
    let node = change
        .before
        .node()
        .filter(|node| node.is_file() && node.size() > 0)?;
    // These come and go whenever a database is opened and closed.
    let is_side_file = sqlite_database_of(path).is_some();
    (!is_side_file && !raw_path::has_name(path, ".git")).then_some((path, node))
}

/// Nobody keeps the only copy of anything in the system's temporary folder, unless they work there.
fn is_temporary(store: &Store, action: &Action, path: &Path) -> bool {
    let settings = store.settings();
    if raw_path::is_within(path, &action.project) || raw_path::is_within(path, &settings.user_home)
    {
        return false;
    }
    let own_choice = settings
        .env
        .get("TMPDIR")
        .map(String::as_str)
        .filter(|folder| folder.len() > 1);
    let mut folders = TEMPORARY_FOLDERS.into_iter().chain(own_choice);
    folders.any(|folder| path.starts_with(folder))
}

/// A clone that this session made is as easily made again.
fn deletes_a_repository(store: &Store, action: &Action, change: &Change) -> Result<bool> {
    let is_git_folder = change
        .subject
        .file()
        .is_some_and(|path| raw_path::has_name(path, ".git"));
    if !is_git_folder || !change.before.is_folder() || !change.after.is_absent() {
        return Ok(false);
    }
    let journal = store.journal();
    Ok(
        match journal.change_until(&change.subject, action.id.previous())? {
            Some(made) => journal.action(made.action)?.session != action.session,
            None => true,
        },
    )
}

/// Emptied, or overwritten with a text that has no word of the old one. An edit keeps some.
fn is_wiped(store: &Store, old: &Node, new: &Node) -> bool {
    let start_of = |node: &Node| {
        let start = store.contents().start_of(node, COMPARED_BYTES).ok()??;
        Some(start.to_ascii_lowercase()).filter(|start| !start.contains(&0))
    };
    // An editor or `sed -i` puts a new file in place. A redirect or `cp` writes into the old one, and `mv` brings an
    // older one.
    let is_edited_copy =
        new.stamp.inode != old.stamp.inode && new.stamp.mtime + 1_000_000_000 > new.stamp.ctime;
    if new.size() == 0 || is_edited_copy {
        return new.size() == 0;
    }
    start_of(old).zip(start_of(new)).is_some_and(|(old, new)| {
        let old_words = words(&old);
        !old_words.is_empty() && old_words.is_disjoint(&words(&new))
    })
}

fn words(text: &[u8]) -> HashSet<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.split(|byte| !is_letter(byte))
        .filter(|word| !word.is_empty())
        .collect()
}

/// The places of those that git does not have, and that the session did not make from nothing or from what git has.
fn beyond_return(
    store: &Store,
    action: &Action,
    keepers: &mut Keepers,
    gone: Vec<Gone>,
) -> Result<Vec<usize>> {
    let mut sources = Sources::new(store, action, gone.len())?;
    let mut suspects = Vec::with_capacity(gone.len());
    // The journal comes first, since asking git takes a process.
    store.read(|| {
        for file in gone {
            if let Source::Reworked(versions) = sources.of(action.id, file.path, file.node)? {
                suspects.push((file, versions));
            }
        }
        Ok(())
    })?;
    let as_they_went = suspects.iter().map(|(file, _)| (file.path, file.node));
    let mut is_kept = keepers
        .can_return(&as_they_went.collect::<Vec<_>>())
        .into_iter();
    suspects.retain(|_| is_kept.next() != Some(true));

    let mut owners = Vec::new();
    let mut earlier = Vec::new();
    for (file, versions) in &suspects {
        owners.extend(versions.iter().map(|_| file.at));
        earlier.extend(versions.iter().map(|(path, node)| (path.as_path(), node)));
    }
    let made_from_gits: HashSet<usize> = std::iter::zip(owners, keepers.can_return(&earlier))
        .filter_map(|(at, is_kept)| is_kept.then_some(at))
        .collect();
    let places = suspects.iter().map(|(file, _)| file.at);
    Ok(places.filter(|at| !made_from_gits.contains(at)).collect())
}

//! Making the index again from the packs and the log, when it is damaged or gone.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::clock::Clock;
use super::content::{Contents, HELD, Holdings, PACKS, pack};
use super::index::{self, DAMAGE_MARK, Index};
use super::journal::Journal;
use super::log::{self, Log};
use super::records::Entry;
use super::{RUINS_PREFIX, diagnostics, lock_store};
use crate::disk;
use crate::model::Timestamp;
use crate::settings::Settings;
use crate::text::visible_path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Rebuilt {
    Whole,
    /// The log was damaged too. All that the store held is kept in this folder, which cleanup never enters.
    InPart(PathBuf),
}

impl std::fmt::Display for Rebuilt {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Whole => {
                f.write_str("the store's index was damaged and has been rebuilt. Nothing was lost")
            }
            Self::InPart(ruins) => write!(
                f,
                "the store's index and its log were both damaged, so some history may be missing. All saved content was set aside in {}",
                visible_path(ruins)
            ),
        }
    }
}

/// Gives `None` if the index turns out to be sound, as when another process has done this already.
pub(super) fn rebuild(settings: &Settings) -> Result<Option<Rebuilt>> {
    let (dir, _lock) = lock_store(settings, File::try_lock)?;
    let is_marked = || dir.join(DAMAGE_MARK).exists();
    match super::open_index(&dir) {
        Ok(_) if !is_marked() => return Ok(None),
        Err(error) if !index::is_ruined(&error) => return Err(error),
        _ => {}
    }
    let log = Log::open(&dir, File::lock)?;
    let rebuilt = if is_whole(log.as_ref())? && !is_of_older_format(&dir) {
        Rebuilt::Whole
    } else {
        Rebuilt::InPart(set_aside(&dir)?)
    };
    // The old index goes first, which makes room for the new one on a full disk.
    index::remove_files(&dir)?;
    Index::create(&dir, |index| fill(index, log.as_ref()))?;
    drop(log);
    if rebuilt != Rebuilt::Whole {
        let index = Index::open(&dir)?;
        index.write(|| Journal::new(&index).mend_torn_actions())?;
        index.rewrite_log()?;
    }
    let _ = std::fs::remove_file(dir.join(DAMAGE_MARK));
    diagnostics::note(settings, "index", &rebuilt);
    Ok(Some(rebuilt))
}

fn is_whole(log: Option<&Log>) -> Result<bool> {
    let Some((log, header)) = log.and_then(|log| Some((log, log.header?))) else {
        return Ok(false);
    };
    let mut is_partial = false;
    let replayed = log.replay(log::HEADER_BYTES, |entry| {
        is_partial |= matches!(entry, Entry::Partial);
        Ok(())
    })?;
    Ok(!replayed.met_damage && !is_partial && replayed.end >= header.starts_with)
}

/// Such a database is no index: the log does not have what it holds.
fn is_of_older_format(store: &Path) -> bool {
    let format = Index::open(store).and_then(|index| index.format());
    format.is_ok_and(|format| format < index::FORMAT)
}

fn fill(index: &Index, log: Option<&Log>) -> Result<()> {
    index.prepare_for_bulk()?;
    for pack in pack::all(index.dir())? {
        Contents::new(index).take_in_pack(pack)?;
    }
    let Some(log) = log else {
        return Ok(());
    };
    let mut applied = log.end();
    let replayed = log.replay(log::HEADER_BYTES, |entry| match entry {
        Entry::Pack { .. } => Ok(()),
        _ => index.apply(entry),
    })?;
    applied.offset = replayed.end;
    let latest = index.value("SELECT coalesce(max(heard_at), 0) FROM actions", [])?;
    index.set_state(
        applied,
        Clock::set_to(latest.unwrap_or_default(), Timestamp::now()),
    )
}

/// Gives every file of the store a second name. Content whose actions are lost would look unneeded to cleanup.
fn set_aside(store: &Path) -> io::Result<PathBuf> {
    let name = format!("{RUINS_PREFIX}{}", Timestamp::now().as_millis());
    let ruins = store.join(&name);
    link_files(&store.join(PACKS), &ruins.join(PACKS))?;
    link_files(&store.join(HELD), &ruins.join(HELD))?;
    // A link cannot leave its disk, so the ruins only point to what is held on others.
    let holders = Holdings::open(store).all();
    let elsewhere = holders
        .iter()
        .map(|holder| holder.path())
        .filter(|folder| !folder.starts_with(store));
    for (number, folder) in (1..).zip(elsewhere) {
        link_files(folder, &folder.join(&name))?;
        std::os::unix::fs::symlink(folder.join(&name), ruins.join(format!("{HELD}-{number}")))?;
    }
    for file in super::journal_files(store).filter(|file| file.is_file()) {
        link_into(&file, &ruins)?;
    }
    Ok(ruins)
}

fn link_files(from: &Path, to: &Path) -> io::Result<()> {
    disk::create_private_folder(to)?;
    let mut files = disk::entries_in(from)
        .map(|entry| entry.path())
        .filter(|path| path.is_file());
    files.try_for_each(|file| link_into(&file, to))
}

/// Some file systems have no hard links.
fn link_into(file: &Path, folder: &Path) -> io::Result<()> {
    let link = folder.join(file.file_name().unwrap_or_default());
    std::fs::hard_link(file, &link).or_else(|_| std::fs::copy(file, &link).map(drop))
}

//! Moving the store out of the way of a command that would delete it, and home again afterwards.
//!
//! The shelter appears and disappears by one rename, and while it exists it is the store. A note stays at home: once
//! that is gone, the command has done its worst.

mod copy;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bstr::BString;

use crate::disk;
use crate::model::raw_path;
use crate::settings::{CONFIG_FILE, Settings, USER_RULES};
use crate::store::{Caches, is_ruined, lock_store, open_index, prepare_folder, volume};
use copy::{Copied, copy_store, copy_tree, is_the_other_doovers};

const NOTE: &str = "MOVED.txt";
/// In the shelter: the call that it is sheltering from.
const THREAT: &str = "threat";
/// In the shelter: the folders above the store's home, with their modes.
const PARENTS: &str = "parents";
const LONGEST_STAY: Duration = Duration::from_secs(24 * 3600);

/// Where a copy of the program waits, in case the command deletes that too.
pub fn spare_binary(settings: &Settings) -> PathBuf {
    settings.shelter().with_file_name("doover")
}

pub fn evacuate(settings: &Settings, call: &str, time: Option<Duration>) -> Result<()> {
    let (shelter, deadline) = (settings.shelter(), time.map(|time| Instant::now() + time));
    let yard = shelter.parent().context("the shelter has no parent")?;
    let _ = disk::create_private_folder(yard);
    ensure!(
        disk::is_private(yard),
        "{} is not a private folder of this user",
        yard.display()
    );

    let (store, _lock) = lock_store(settings, fs::File::try_lock)?;
    write_papers(settings, &store, call)?;
    if store != shelter && fs::rename(&store, &shelter).is_err() {
        let staging = raw_path::with_suffix(&shelter, ".partial");
        let _ = fs::remove_dir_all(&staging);
        if copy_store(&store, &staging, deadline)? == Copied::InPart {
            // The caches vouch for content that did not make it. An index that is rebuilt has none.
            match open_index(&staging).and_then(|index| Caches::new(&index).clear()) {
                Err(error) if is_ruined(&error) => {}
                cleared => cleared?,
            }
        }
        fs::rename(staging, &shelter)?;
    }
    prepare_folder(&settings.home)?;
    let note = format!(
        "A command threatened this folder, so doover moved its store to\n{}\nIt comes back by itself.\n",
        shelter.display()
    );
    disk::write_private(&settings.home.join(NOTE), &note)?;
    copy_binary(settings, yard)
}

/// What a sheltered store needs in order to come home: the call that threatens it, and the folders above its home.
pub(crate) fn write_papers(settings: &Settings, store: &Path, call: &str) -> Result<()> {
    disk::write_private(&store.join(THREAT), call)?;
    let mode_of = |parent: &Path| {
        Some((
            BString::from(raw_path::bytes(parent)),
            parent.metadata().ok()?.mode(),
        ))
    };
    let parents: Vec<_> = settings
        .home
        .ancestors()
        .skip(1)
        .filter_map(mode_of)
        .collect();
    disk::write_private(&store.join(PARENTS), &serde_json::to_string(&parents)?)?;
    Ok(())
}

fn copy_binary(settings: &Settings, yard: &Path) -> Result<()> {
    let spare = tempfile::Builder::new().tempfile_in(yard)?.into_temp_path();
    fs::copy(std::env::current_exe()?, &spare)?;
    Ok(spare.persist(spare_binary(settings))?)
}

/// A program may delete the home with no warning that analysis could see, and then there is no time to make one.
pub(crate) fn keep_a_spare_of_a_binary_in_the_home(settings: &Settings) {
    let spare = spare_binary(settings);
    if let Ok(binary) = std::env::current_exe()
        && binary.starts_with(&settings.user_home)
        && is_newer(&binary, &spare)
        && let Some(yard) = spare.parent().filter(|yard| disk::is_private(yard))
    {
        let _ = copy_binary(settings, yard);
    }
}

pub fn remove_old_spare(settings: &Settings, age: Duration) {
    let spare = spare_binary(settings);
    let is_old = disk::age_of(&spare).is_some_and(|own| own > age);
    if is_old && spare.parent().is_some_and(disk::is_private) {
        let _ = fs::remove_file(spare);
    }
}

/// What gives reason to think that the threat has passed.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    AnyEvent,
    CallEnded(&'a str),
    /// The store's own folder being gone counts only then, since the command may have more to delete.
    PersonAsks,
}

fn has_passed(settings: &Settings, occasion: Occasion) -> bool {
    let threat = settings.shelter().join(THREAT);
    if !threat.exists() || disk::age_of(&threat).is_some_and(|stay| stay > LONGEST_STAY) {
        return true;
    }
    match occasion {
        Occasion::AnyEvent => false,
        Occasion::CallEnded(call) => fs::read_to_string(threat).is_ok_and(|named| named == call),
        Occasion::PersonAsks => !settings.home.join(NOTE).exists(),
    }
}

/// Moves a sheltered store home if the threat has passed.
pub fn come_home(settings: &Settings, occasion: Occasion) -> Result<()> {
    let (shelter, home) = (settings.shelter(), &settings.home);
    if settings.store_dir() != shelter || !has_passed(settings, occasion) {
        return Ok(());
    }
    let (store, _lock) = lock_store(settings, fs::File::try_lock)?;
    if store != shelter {
        return Ok(());
    }
    remake_parents(&shelter)?;
    prepare_folder(home)?;
    // Settings that were written at home meanwhile are the newer ones.
    for name in [CONFIG_FILE, USER_RULES]
        .into_iter()
        .filter(|name| is_newer(&home.join(name), &shelter.join(THREAT)))
    {
        copy_tree(&home.join(name), &shelter.join(name), None)?;
    }
    let _ = fs::remove_file(home.join(NOTE));
    let _ = fs::remove_file(shelter.join(THREAT));
    if fs::rename(&shelter, home).is_err() {
        copy_store(&shelter, home, None)?;
        volume::keep_out_of_backups(home);
        return_the_other_doovers(&shelter, home)?;
        let leaving = raw_path::with_suffix(&shelter, ".partial");
        let _ = fs::remove_dir_all(&leaving);
        fs::rename(&shelter, &leaving)?;
        fs::remove_dir_all(leaving)?;
    }
    Ok(())
}

/// What the other doover keeps is in the shelter only if it came by a rename, so it can go back by one.
fn return_the_other_doovers(shelter: &Path, home: &Path) -> Result<()> {
    for entry in shelter.read_dir()? {
        let name = entry?.file_name();
        if is_the_other_doovers(&name) {
            let mut place = home.join(&name);
            while place.symlink_metadata().is_ok() {
                place = raw_path::with_suffix(&place, ".older");
            }
            fs::rename(shelter.join(&name), place)?;
        }
    }
    Ok(())
}

/// Undo has to find the folders above the store as they were, or it would take their new modes for later work.
fn remake_parents(shelter: &Path) -> Result<()> {
    let recorded = fs::read(shelter.join(PARENTS)).unwrap_or_default();
    for (parent, mode) in serde_json::from_slice::<Vec<(BString, u32)>>(&recorded)
        .unwrap_or_default()
        .iter()
        .rev()
    {
        let parent = raw_path::from_bytes(parent);
        if !parent.exists() {
            fs::create_dir(parent)?;
            fs::set_permissions(parent, fs::Permissions::from_mode(*mode))?;
        }
    }
    let _ = fs::remove_file(shelter.join(PARENTS));
    Ok(())
}

fn is_newer(path: &Path, than: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    modified(path) > modified(than)
}

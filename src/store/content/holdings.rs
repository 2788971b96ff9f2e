//! The folders in which files are held.
//!
//! A hard link cannot leave its mount. So beside the store's own `held/` there is a private folder
//! on each other mount on which something is held, and a symbolic link to it in `holdings/`.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use super::HELD;
use crate::disk::{self, Mount};
use crate::model::raw_path;

pub(in crate::store) const REGISTER: &str = "holdings";
/// For when the user may write no folder above the files.
const LAST_RESORT: &str = "/var/tmp";

/// Keeps a folder that is in a work tree, or comes to be in one, out of `git add`.
const IGNORE_FILE: &str = ".gitignore";

/// One holding folder, open.
pub struct Holder {
    path: PathBuf,
    pub(super) handle: File,
    mount: Mount,
    pub(super) has_new_links: AtomicBool,
}

impl Holder {
    fn open(path: PathBuf) -> Option<Arc<Self>> {
        if !disk::is_private(&path) {
            return None;
        }
        let handle = File::open(&path).ok()?;
        Some(Arc::new(Self {
            mount: disk::mount_of(&path).ok()?,
            path,
            handle,
            has_new_links: AtomicBool::new(false),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn remove_if_empty(&self) -> bool {
        if self.keys().next().is_some() {
            return false;
        }
        let _ = std::fs::remove_file(self.path.join(IGNORE_FILE));
        std::fs::remove_dir(&self.path).is_ok()
    }
}

pub struct Holdings {
    store: PathBuf,
    /// What a folder on another mount is called. Each store has a name of its own.
    name: String,
    open: RwLock<Vec<Arc<Holder>>>,
}

fn short_digest(path: &Path) -> String {
    blake3::hash(raw_path::bytes(path)).to_hex()[..16].to_owned()
}

impl Holdings {
    pub(in crate::store) fn open(store: &Path) -> Self {
        let holdings = Self {
            store: store.to_owned(),
            name: format!("{}{}", disk::HOLDING_PREFIX, short_digest(store)),
            open: RwLock::default(),
        };
        holdings.refresh();
        holdings
    }

    /// Takes in the folders that other processes have made or removed. One whose disk is not mounted
    /// just now is left out, and stays in the register.
    pub fn refresh(&self) {
        let register = self.store.join(REGISTER).read_dir().into_iter().flatten();
        let elsewhere = register.flat_map(|entry| entry?.path().read_link());
        let folders = [self.store.join(HELD)].into_iter().chain(elsewhere);
        *self.to_change() = folders.filter_map(Holder::open).collect();
    }

    fn to_change(&self) -> RwLockWriteGuard<'_, Vec<Arc<Holder>>> {
        self.open.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The store's own holding folder.
    pub fn own(&self) -> Option<Arc<Holder>> {
        self.holder_for(&self.store, &[])
    }

    pub fn all(&self) -> Vec<Arc<Holder>> {
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        open.clone()
    }

    pub(super) fn find<T>(&self, look: impl Fn(&Arc<Holder>) -> Option<T>) -> Option<T> {
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        open.iter().find_map(look)
    }

    /// Where files of `folder` can be held, out of the way of a command that deletes `doomed`.
    pub fn holder_for(&self, folder: &Path, doomed: &[PathBuf]) -> Option<Arc<Holder>> {
        let mount = disk::mount_of(folder).ok()?;
        let is_safe = |place: &Path| !doomed.iter().any(|doomed| place.starts_with(doomed));
        let serves = |holder: &&Arc<Holder>| holder.mount == mount && is_safe(&holder.path);
        let mut open = self.to_change();
        open.retain(|holder| {
            holder
                .handle
                .metadata()
                .is_ok_and(|folder| folder.nlink() > 0)
        });
        if let Some(holder) = open.iter().find(serves) {
            return Some(Arc::clone(holder));
        }
        let is_on_mount = |place: &Path| disk::mount_of(place).is_ok_and(|found| found == mount);
        let holder = if is_on_mount(&self.store) {
            let own = Some(self.store.join(HELD)).filter(|own| is_safe(own))?;
            disk::create_private_folder(&own).ok()?;
            Holder::open(own)?
        } else {
            let mut above: Vec<&Path> = folder
                .ancestors()
                .take_while(|at| is_on_mount(at))
                .collect();
            above.reverse();
            above.extend(Some(Path::new(LAST_RESORT)).filter(|at| is_on_mount(at)));
            let mut folders = above.into_iter().flat_map(|place| self.folders_in(place));
            folders.find_map(|folder| is_safe(&folder).then(|| self.create(folder))?)?
        };
        open.push(Arc::clone(&holder));
        Some(holder)
    }

    /// Moves the links out of each folder on another mount that a command is about to delete.
    pub fn move_out_of(&self, doomed: &[PathBuf]) {
        let is_threatened = |holder: &Arc<Holder>| {
            holder.path.ends_with(&self.name) && doomed.iter().any(|it| holder.path.starts_with(it))
        };
        for old in self.all().into_iter().filter(is_threatened) {
            if let Some(new) = self.holder_for(raw_path::parent(&old.path), doomed) {
                old.move_links_to(&new);
            }
        }
    }

    /// In a work tree it goes where `git status` does not show it, and `git clean` leaves it.
    /// Beside `.git` comes second, for when that is being deleted.
    fn folders_in(&self, place: &Path) -> impl Iterator<Item = PathBuf> {
        let git_dir = place.join(".git");
        let is_git_dir = git_dir.symlink_metadata().is_ok_and(|found| found.is_dir());
        let hidden = is_git_dir.then(|| git_dir.join(&self.name));
        hidden.into_iter().chain([place.join(&self.name)])
    }

    fn create(&self, folder: PathBuf) -> Option<Arc<Holder>> {
        disk::create_private_folder(&folder).ok()?;
        let holder = Holder::open(folder)?;
        // A full disk has no room for it, and can still hold files.
        let _ = std::fs::write(holder.path.join(IGNORE_FILE), "*\n");
        let register = self.store.join(REGISTER);
        disk::create_private_folder(&register).ok()?;
        match std::os::unix::fs::symlink(&holder.path, self.entry_for(&holder)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return None,
            _ => File::open(register)
                .and_then(|register| disk::flush(&register))
                .ok()?,
        }
        Some(holder)
    }

    fn entry_for(&self, holder: &Holder) -> PathBuf {
        self.store.join(REGISTER).join(short_digest(&holder.path))
    }

    /// Makes the new links durable.
    pub fn sync(&self) -> io::Result<()> {
        let holders = self.all();
        let mut changed = holders
            .iter()
            .filter(|one| one.has_new_links.swap(false, Relaxed));
        changed.try_for_each(|holder| disk::flush(&holder.handle))
    }

    /// Removes each folder that holds nothing any more, since a folder that was large never shrinks.
    pub fn remove_empty(&self) {
        let mut open = self.to_change();
        for gone in open.extract_if(.., |holder| holder.remove_if_empty()) {
            let _ = std::fs::remove_file(self.entry_for(&gone));
        }
    }
}

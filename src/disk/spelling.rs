//! Names as their folders spell them.
//!
//! A Mac's disk finds `Readme.md` when it is asked for `README.md`, and likewise for the forms of an
//! accented letter. The journal tells paths apart by their bytes, so it counts a path as present only
//! if each name in it is spelt as its folder lists it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::BString;

/// What one look at the disk has learnt. It goes stale as soon as names change.
#[derive(Default)]
pub struct Spellings {
    folders: Mutex<HashMap<PathBuf, Folder>>,
}

#[derive(Clone)]
struct Folder {
    on_disk: Arc<Path>,
    /// Its names, sorted, once one has been met that a lookup cannot vouch for.
    names: Option<Arc<[BString]>>,
    /// A lookup in it has been seen to tell upper case from lower.
    minds_case: bool,
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    let found = path.symlink_metadata().ok()?;
    Some((found.dev(), found.ino()))
}

fn with_case_swapped(name: &[u8]) -> OsString {
    const CASE_BIT: u8 = 0x20;
    let swap = |byte: &u8| match byte {
        letter if letter.is_ascii_alphabetic() => letter ^ CASE_BIT,
        other => *other,
    };
    OsString::from_vec(name.iter().map(swap).collect())
}

impl Spellings {
    /// `path`, which has no link among its parents, with each name that exists spelt as on disk.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let folder = self.folder(parent);
        let respelt = self.other_spelling(parent, folder.clone(), name);
        folder.on_disk.join(respelt.as_deref().unwrap_or(name))
    }

    /// False if `path`, or a folder above it, is found only under another spelling.
    pub fn is_exact(&self, path: &Path) -> bool {
        self.on_disk(path).as_os_str() == path.as_os_str()
    }

    fn known(&self) -> std::sync::MutexGuard<'_, HashMap<PathBuf, Folder>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn folder(&self, path: &Path) -> Folder {
        if let Some(known) = self.known().get(path) {
            return known.clone();
        }
        // From the top down, so that the depth of a path never becomes the depth of the stack.
        let is_unknown = |above: &&Path| !self.known().contains_key(*above);
        let unknown: Vec<&Path> = path.ancestors().take_while(is_unknown).collect();
        for above in unknown.into_iter().rev() {
            let folder = Folder {
                on_disk: self.on_disk(above).into(),
                names: None,
                minds_case: false,
            };
            self.known().insert(above.to_owned(), folder);
        }
        self.known()[path].clone()
    }

    /// The entry that a lookup of `name` finds, if the folder spells it in another way.
    fn other_spelling(&self, parent: &Path, mut folder: Folder, name: &OsStr) -> Option<OsString> {
        let bytes = name.as_bytes();
        let has_no_letter = !bytes.iter().any(u8::is_ascii_alphabetic);
        if bytes.is_ascii() && (folder.minds_case || has_no_letter) {
            return None;
        }
        let found = identity(&parent.join(name))?;
        let is_found = |other: &OsStr| identity(&parent.join(other)) == Some(found);
        if bytes.is_ascii()
            && folder.names.is_none()
            && identity(&parent.join(with_case_swapped(bytes))).is_none()
        {
            folder.minds_case = true;
            self.known().insert(parent.to_owned(), folder);
            return None;
        }
        let names = self.names(parent, folder)?;
        if names.binary_search_by(|own| own[..].cmp(bytes)).is_ok() {
            return None;
        }
        let in_another_case = names.iter().find(|own| own.eq_ignore_ascii_case(bytes));
        let mut accented = names.iter().filter(|own| !own.is_ascii());
        let own =
            in_another_case.or_else(|| accented.find(|own| is_found(OsStr::from_bytes(own))))?;
        Some(OsString::from_vec(own.to_vec()))
    }

    fn names(&self, path: &Path, mut folder: Folder) -> Option<Arc<[BString]>> {
        if folder.names.is_none() {
            let listed = super::list_where(&super::open_to_list(path).ok()?, |_| true).ok()?;
            folder.names = Some(listed.into());
            self.known().insert(path.to_owned(), folder.clone());
        }
        folder.names
    }
}

//! A pack: objects one after another, then a table of them, its length, and a mark. So it can be read without the index.
//!
//! A pack has a temporary name until all of it is on disk. A pack of format 1 has its table in a file beside it.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::model::raw_path;
use crate::store::records::{self, PackTable};

pub const PACKS: &str = "packs";

const END_MARK: [u8; 8] = *b"dooverpk";
const FOOT_BYTES: u64 = 16;

pub(crate) type PackId = i64;

pub(super) fn new_id() -> PackId {
    (std::hash::RandomState::new().hash_one(disk::now_ns()) >> 1) as PackId
}

pub(in crate::store) fn path(store: &Path, pack: PackId) -> PathBuf {
    let mut path = OsString::with_capacity(store.as_os_str().len() + 32);
    path.push(store);
    write!(path, "/{PACKS}/{pack:016x}").expect("a string takes any write");
    path.into()
}

pub(super) fn unfinished_path(store: &Path, pack: PackId) -> PathBuf {
    store
        .join(PACKS)
        .join(format!("{}{pack:016x}", disk::TEMP_PREFIX))
}

pub(in crate::store) fn table_path(store: &Path, pack: PackId) -> PathBuf {
    raw_path::with_suffix(&path(store, pack), ".table")
}

/// The finished packs, oldest first.
pub(in crate::store) fn all(store: &Path) -> io::Result<Vec<PackId>> {
    let entries = match store.join(PACKS).read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed?,
    };
    let mut packs = Vec::new();
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name();
        let id = name
            .to_str()
            .and_then(|name| PackId::from_str_radix(name, 16).ok());
        if let (Some(id), Ok(found)) = (id, entry.metadata()) {
            packs.push((found.modified()?, id));
        }
    }
    packs.sort_unstable();
    Ok(packs.into_iter().map(|(_, id)| id).collect())
}

/// Ends a pack whose objects take `length` bytes.
pub(in crate::store) fn write_table(file: &File, length: u64, table: &PackTable) -> io::Result<()> {
    let mut bytes = records::seal(table);
    bytes.extend((bytes.len() as u64).to_le_bytes());
    bytes.extend(END_MARK);
    file.write_all_at(&bytes, length)
}

/// `None` if the pack is missing, or its table is.
pub(in crate::store) fn read_table(store: &Path, pack: PackId) -> io::Result<Option<PackTable>> {
    for path in [table_path(store, pack), path(store, pack)] {
        match File::open(path) {
            Ok(file) => return table_at_end_of(&file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

fn table_at_end_of(file: &File) -> io::Result<Option<PackTable>> {
    let Some(foot_start) = file.metadata()?.len().checked_sub(FOOT_BYTES) else {
        return Ok(None);
    };
    let mut foot = [[0; 8]; 2];
    file.read_exact_at(foot.as_flattened_mut(), foot_start)?;
    let length = u64::from_le_bytes(foot[0]);
    if foot[1] != END_MARK || length > foot_start {
        return Ok(None);
    }
    let mut sealed = vec![0; length as usize];
    file.read_exact_at(&mut sealed, foot_start - length)?;
    Ok(records::unseal(&sealed).and_then(records::decode))
}

pub(super) fn remove(store: &Path, pack: PackId) -> io::Result<()> {
    std::fs::remove_file(path(store, pack))?;
    let _ = std::fs::remove_file(table_path(store, pack));
    Ok(())
}

//! A large file as a pack of its own, which is the quickest way to save one.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Instant;

use super::pack;
use crate::disk::{self, CHUNK, Zeros};
use crate::store::records::{Form, PackTable, Packed};
use crate::store::volume;

pub(in crate::store) fn in_time(deadline: Option<Instant>) -> io::Result<()> {
    match deadline {
        Some(deadline) if Instant::now() > deadline => Err(io::ErrorKind::TimedOut.into()),
        _ => Ok(()),
    }
}

/// Writes a pack of one file. Its hash is that of the bytes that reached `to`, whatever happens to `file` meanwhile.
pub(super) fn copy_large(
    file: &File,
    size: u64,
    to: &Path,
    deadline: Option<Instant>,
) -> io::Result<Packed> {
    let is_cloned =
        !volume::is_locked(file) && reflink_copy::reflink_file_to_path(file, to).is_ok();
    if is_cloned {
        std::fs::set_permissions(to, std::fs::Permissions::from_mode(0o600))?;
    }
    let copy = disk::private_file().open(to)?;
    let hash = if is_cloned {
        let hash = disk::hash_in_chunks(&copy, size, |_, _| in_time(deadline))?;
        copy.set_len(size).map(|()| hash)?
    } else {
        copy.set_len(size)?;
        disk::hash_in_chunks(file, size, |offset, bytes| {
            in_time(deadline)?;
            disk::write_at(&copy, offset, bytes, Zeros::LeftAsHoles)?;
            if offset % (16 * CHUNK) == 0 {
                disk::start_writeback(&copy);
            }
            Ok(())
        })?
    };
    let object = Packed {
        hash: (&hash).into(),
        offset: 0,
        size,
        form: if is_cloned { Form::Cloned } else { Form::Fresh },
        stored: size.min(copy.metadata()?.blocks() * 512),
    };
    pack::write_table(
        &copy,
        size,
        &PackTable {
            objects: vec![object],
        },
    )?;
    disk::start_writeback(&copy);
    Ok(object)
}

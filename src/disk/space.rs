//! Mounts, and the space on them.

use std::fs::File;
use std::io;
use std::path::Path;

/// A hard link or a rename cannot lead from one to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mount {
    device: u64,
    /// Tells bind mounts of one device apart, where the system says.
    id: u64,
}

pub fn mount_of(path: &Path) -> io::Result<Mount> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
        if let Ok(found) = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID) {
            return Ok(Mount {
                device: makedev(found.stx_dev_major, found.stx_dev_minor),
                id: found.stx_mnt_id,
            });
        }
    }
    let device = std::os::unix::fs::MetadataExt::dev(&path.metadata()?);
    Ok(Mount { device, id: 0 })
}

pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let volume = rustix::fs::statvfs(path)?;
    Ok(volume.f_bavail.saturating_mul(volume.f_frsize))
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// Makes sure, as far as the system can, that the file has room to grow to `size`. Its bytes stay as they are.
pub fn reserve_space(file: &File, size: u64) -> io::Result<()> {
    let before = file.metadata()?;
    let volume = rustix::fs::fstatvfs(file)?;
    let taken = std::os::unix::fs::MetadataExt::blocks(&before) * 512;
    // Some file systems say that they have no size at all.
    if volume.f_blocks > 0
        && size.saturating_sub(taken) > volume.f_bavail.saturating_mul(volume.f_frsize)
    {
        return Err(rustix::io::Errno::NOSPC.into());
    }
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, size)
        && is_full(&error.into())
    {
        return Err(error.into());
    }
    Ok(())
}

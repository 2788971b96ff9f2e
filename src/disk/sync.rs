//! Getting what was written onto the disk.
//!
//! On macOS a plain `fsync` only hands the data to the drive, and emptying the drive's own cache is
//! slow. One such flush covers every `fsync` before it, so many files take many calls of
//! [`write_through`] and one of [`flush`].

use std::fs::File;
use std::io;

/// Whether [`sync_volume`] can stand in for syncing each file. Elsewhere `sync` is no barrier.
pub const CAN_SYNC_VOLUME: bool = cfg!(target_os = "linux");

/// Has the disk start on what was written, so that the sync at the end has little left to do.
pub fn start_writeback(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call takes no pointers.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

/// Sends a file to the drive. It is durable after the next [`flush`] on that drive.
pub fn write_through(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fsync(file)?)
}

/// Makes durable this file or folder, and all that was written through before it.
pub fn flush(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes durable all that was written to the file system that holds `file`. Where
/// [`CAN_SYNC_VOLUME`] is false, that is only what was written through.
pub fn sync_volume(file: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::syncfs(file)?);
    #[cfg(not(target_os = "linux"))]
    flush(file)
}

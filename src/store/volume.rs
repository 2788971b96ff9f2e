//! What the store has to know of the file system that it is on, and to tell it.

use std::fs::File;
use std::path::Path;

/// Whether another host, or another kernel, may have this folder open too.
#[cfg(target_os = "linux")]
pub(super) fn may_be_shared_by_hosts(folder: &Path) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: [u32; 3] = [0x517B, 0xFF53_4D42, 0xFE53_4D42];
    const FUSE: u32 = 0x6573_5546;
    const NINE_P: u32 = 0x0102_1997;
    const CEPH: u32 = 0x00C3_6400;
    const AFS: [u32; 2] = [0x5346_414F, 0x6B41_4653];
    const LUSTRE: u32 = 0x0BD0_0BD0;
    const GPFS: u32 = 0x4750_4653;
    let kinds = [&[NFS, FUSE, NINE_P, CEPH, LUSTRE, GPFS][..], &SMB, &AFS].concat();
    rustix::fs::statfs(folder).is_ok_and(|volume| kinds.contains(&(volume.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn may_be_shared_by_hosts(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|volume| volume.f_flags & libc::MNT_LOCAL as u32 == 0)
}

/// Whether the file has a flag such as `uchg`. A clone would inherit it, and could be neither finished nor deleted.
#[cfg(target_os = "macos")]
pub(super) fn is_locked(file: &File) -> bool {
    const LOCKS: u32 = libc::UF_IMMUTABLE | libc::UF_APPEND | libc::SF_IMMUTABLE | libc::SF_APPEND;
    rustix::fs::fstat(file).map_or(true, |stat| stat.st_flags & LOCKS != 0)
}

#[cfg(not(target_os = "macos"))]
pub(super) fn is_locked(_file: &File) -> bool {
    false
}

/// Keeps a folder, with its plain copies of secrets, out of Time Machine.
pub(super) fn keep_out_of_backups(folder: &Path) {
    const ATTRIBUTE: &str = "com.apple.metadata:com_apple_backup_excludeItem";
    /// A binary property list that holds the one string `com.apple.backupd`.
    const VALUE: &[u8] = b"bplist00\x5f\x10\x11com.apple.backupd\x08\0\0\0\0\0\0\x01\x01\
        \0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x1c";
    if cfg!(target_os = "macos") {
        let _ = xattr::set(folder, ATTRIBUTE, VALUE);
    }
}

//! The system calls that the library makes for itself.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;

use crate::format::Status;
use crate::machine::{self, number};

pub(crate) type Text = *const c_char;

pub(crate) const CWD: i32 = -100;
pub(crate) const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
pub(crate) const AT_EMPTY_PATH: i32 = 0x1000;
pub(crate) const O_WRONLY: i32 = 1;
pub(crate) const O_RDWR: i32 = 2;
pub(crate) const O_CREAT: i32 = 0o100;
pub(crate) const O_EXCL: i32 = 0o200;
pub(crate) const O_TRUNC: i32 = 0o1000;
pub(crate) const O_NONBLOCK: i32 = 0o4000;
pub(crate) const O_PATH: i32 = 0o10_000_000;
const O_CLOEXEC: i32 = 0o2_000_000;

pub(crate) const ENOENT: i32 = 2;
const EINTR: i32 = 4;
pub(crate) const EACCES: i32 = 13;
pub(crate) const EEXIST: i32 = 17;
pub(crate) const ENOSYS: i32 = 38;

/// A call's result, or its error number.
pub(crate) type Outcome<T> = Result<T, i32>;

macro_rules! call {
    ($number:ident $(, $argument:expr)*) => {{
        let arguments: &[usize] = &[$($argument as usize),*];
        // SAFETY: each caller in this file passes what the call expects, and the kernel checks the pointers.
        unsafe { call_with(number::$number, arguments) }
    }};
}

unsafe fn call_with(number: usize, given: &[usize]) -> Outcome<usize> {
    let arguments = core::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
    loop {
        // SAFETY: as for this function.
        match unsafe { machine::system_call(number, arguments) } {
            error if error == -EINTR as isize => {}
            error @ -4095..0 => return Err(-error as i32),
            result => return Ok(result as usize),
        }
    }
}

/// # Safety
/// `text` ends in a zero, and outlives the result.
pub(crate) unsafe fn bytes_of<'a>(text: Text) -> &'a [u8] {
    // SAFETY: as for this function.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

pub(crate) struct File(pub(crate) i32);

impl File {
    pub(crate) fn open(folder: i32, path: Text, flags: i32) -> Outcome<Self> {
        call!(OPENAT, folder, path, flags | O_CLOEXEC, 0o600).map(|file| Self(file as i32))
    }

    /// Fails if there is a symbolic link anywhere on the way, and on a kernel that is too old to tell.
    pub(crate) fn open_folder_without_links(path: Text) -> Outcome<Self> {
        const RESOLVE_NO_SYMLINKS: u64 = 4;
        let flags = O_PATH | machine::O_DIRECTORY | O_CLOEXEC;
        let how = [flags as u64, 0, RESOLVE_NO_SYMLINKS];
        call!(OPENAT2, CWD, path, how.as_ptr(), size_of_val(&how)).map(|file| Self(file as i32))
    }

    /// Gives the part of `buffer` that was filled.
    pub(crate) fn read_at<'b>(&self, offset: u64, buffer: &'b mut [MaybeUninit<u8>]) -> &'b [u8] {
        // SAFETY: the buffer is ours, and the kernel fills as much of it as it says.
        unsafe {
            let read = self.read_into(offset, buffer.as_mut_ptr().cast(), buffer.len());
            core::slice::from_raw_parts(buffer.as_ptr().cast(), read)
        }
    }

    /// # Safety
    /// `length` bytes at `buffer` may be overwritten.
    pub(crate) unsafe fn read_into(&self, offset: u64, buffer: *mut u8, length: usize) -> usize {
        call!(PREAD, self.0, buffer, length, offset).unwrap_or(0)
    }

    pub(crate) fn write_at(&self, offset: u64, bytes: &[u8]) {
        let _ = call!(PWRITE, self.0, bytes.as_ptr(), bytes.len(), offset);
    }

    /// Adds all the parts at the end in one step. False if they did not all get there.
    pub(crate) fn append(&self, parts: [&[u8]; 4]) -> bool {
        const RWF_APPEND: usize = 0x10;
        let vectors = parts.map(|part| [part.as_ptr() as usize, part.len()]);
        let length = parts.iter().map(|part| part.len()).sum();
        call!(PWRITEV2, self.0, vectors.as_ptr(), 4, 0, 0, RWF_APPEND) == Ok(length)
    }

    pub(crate) fn read_entries<'b>(&self, buffer: &'b mut [MaybeUninit<u8>]) -> Outcome<&'b [u8]> {
        let read = call!(GETDENTS, self.0, buffer.as_mut_ptr(), buffer.len())?;
        // SAFETY: the kernel filled that much.
        Ok(unsafe { core::slice::from_raw_parts(buffer.as_ptr().cast(), read) })
    }

    /// Whatever the program's umask is.
    pub(crate) fn make_private(&self) {
        let _ = call!(FCHMOD, self.0, 0o600);
    }

    pub(crate) fn clone_of(&self, original: &Self) -> bool {
        const FICLONE: usize = 0x4004_9409;
        call!(IOCTL, self.0, FICLONE, original.0).is_ok()
    }

    pub(crate) fn copy_from(&self, original: &Self, mut left: u64) -> Outcome<()> {
        while left > 0 {
            match call!(SENDFILE, self.0, original.0, 0, left.min(1 << 30))? {
                0 => break,
                sent => left = left.saturating_sub(sent as u64),
            }
        }
        Ok(())
    }

    /// Whether any process, this one included, holds a record lock on the file.
    pub(crate) fn is_locked(&self) -> bool {
        const F_OFD_GETLK: usize = 36;
        const F_WRLCK: u64 = 1;
        const F_UNLCK: u64 = 2;
        let mut lock = [F_WRLCK, 0, 0, 0];
        call!(FCNTL, self.0, F_OFD_GETLK, lock.as_mut_ptr()).is_ok() && lock[0] & 0xffff != F_UNLCK
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours. Linux closes it even when interrupted, so this is not tried again.
        unsafe { machine::system_call(number::CLOSE, [self.0 as usize, 0, 0, 0, 0, 0]) };
    }
}

#[repr(C)]
struct Statx {
    mask: u32,
    unused: [u32; 3],
    links: u32,
    user: u32,
    group: u32,
    mode: u16,
    inode: u64,
    size: u64,
    blocks: u64,
    attributes_mask: u64,
    /// Of access, birth, change and modification: seconds and nanoseconds.
    times: [[i64; 2]; 4],
    special_device: u64,
    device: u64,
    mount: u64,
    spare: [u64; 13],
}

pub(crate) fn status_at(folder: i32, path: Text, flags: i32) -> Outcome<Status> {
    const BASIC: u32 = 0x7ff;
    const BIRTH: u32 = 0x800;
    const MOUNT: u32 = 0x1000;
    let mut raw = MaybeUninit::<Statx>::uninit();
    call!(
        STATX,
        folder,
        path,
        flags,
        BASIC | BIRTH | MOUNT,
        raw.as_mut_ptr()
    )?;
    // SAFETY: the call succeeded, so the kernel wrote all of it.
    let raw = unsafe { raw.assume_init_ref() };
    let [_, born, ctime, mtime] = raw.times.map(nanoseconds);
    Ok(Status {
        device: raw.device,
        mount: if raw.mask & MOUNT == 0 { 0 } else { raw.mount },
        inode: raw.inode,
        size: raw.size,
        blocks: raw.blocks,
        born: if raw.mask & BIRTH == 0 { 0 } else { born },
        mtime,
        ctime,
        mode: raw.mode.into(),
        links: raw.links,
        user: raw.user,
        group: raw.group,
    })
}

fn nanoseconds([seconds, fraction]: [i64; 2]) -> i64 {
    seconds
        .saturating_mul(1_000_000_000)
        .saturating_add(fraction & 0xffff_ffff)
}

pub(crate) fn now() -> i64 {
    let mut time = [0_i64; 2];
    let _ = call!(CLOCK_GETTIME, 0, time.as_mut_ptr());
    nanoseconds(time)
}

pub(crate) fn process_id() -> u32 {
    call!(GETPID).unwrap_or(0) as u32
}

pub(crate) fn thread_id() -> u32 {
    call!(GETTID).unwrap_or(0) as u32
}

pub(crate) fn user_id() -> u32 {
    call!(GETEUID).unwrap_or(0) as u32
}

/// Under such a limit, a write of ours could end the program with a signal.
pub(crate) fn has_file_size_limit() -> bool {
    const RLIMIT_FSIZE: usize = 1;
    let mut limits = [0_u64; 2];
    let _ = call!(PRLIMIT, 0, RLIMIT_FSIZE, 0, limits.as_mut_ptr());
    limits[0] != u64::MAX
}

pub(crate) fn working_folder(buffer: &mut [MaybeUninit<u8>]) -> Outcome<usize> {
    call!(GETCWD, buffer.as_mut_ptr(), buffer.len()).map(|length| length.saturating_sub(1))
}

pub(crate) fn read_link(path: Text, buffer: &mut [MaybeUninit<u8>]) -> Outcome<usize> {
    call!(READLINKAT, CWD, path, buffer.as_mut_ptr(), buffer.len())
}

pub(crate) fn free_bytes(path: Text) -> u64 {
    let mut volume = [0_u64; 15];
    let _ = call!(STATFS, path, volume.as_mut_ptr());
    let [_, block_size, _, _, available, ..] = volume;
    available.saturating_mul(block_size)
}

pub(crate) fn exists(path: Text) -> bool {
    call!(FACCESSAT, CWD, path, 0).is_ok()
}

pub(crate) fn may_execute(path: Text) -> bool {
    call!(FACCESSAT, CWD, path, 1).is_ok()
}

pub(crate) fn link(from: Text, to: Text) -> Outcome<usize> {
    call!(LINKAT, CWD, from, CWD, to, 0)
}

pub(crate) fn make_symbolic_link(target: Text, path: Text) {
    let _ = call!(SYMLINKAT, target, CWD, path);
}

pub(crate) fn unlink(path: Text) {
    let _ = call!(UNLINKAT, CWD, path, 0);
}

pub(crate) fn rename(from: Text, to: Text) {
    let _ = call!(RENAMEAT, CWD, from, CWD, to);
}

pub(crate) fn make_folder(path: Text) {
    let _ = call!(MKDIRAT, CWD, path, 0o700);
}

/// With an empty buffer, gives the length that the list takes.
pub(crate) fn list_attributes(path: Text, buffer: &mut [u8]) -> usize {
    call!(LLISTXATTR, path, buffer.as_mut_ptr(), buffer.len()).unwrap_or(0)
}

pub(crate) fn read_attribute(path: Text, name: Text, buffer: &mut [u8]) -> Outcome<usize> {
    call!(LGETXATTR, path, name, buffer.as_mut_ptr(), buffer.len())
}

pub(crate) enum Protection {
    ReadOnly = 1,
    Writable = 3,
}

/// # Safety
/// The program must not need another protection for these pages.
pub(crate) unsafe fn protect(start: usize, length: usize, how: Protection) -> Outcome<usize> {
    call!(MPROTECT, start, length, how)
}

/// Zeroed memory for what is too large for the stack.
pub(crate) struct Scratch {
    start: *mut u8,
    length: usize,
}

impl Scratch {
    pub(crate) fn new(length: usize) -> Option<Self> {
        const PRIVATE_AND_ANONYMOUS: usize = 0x22;
        let protection = Protection::Writable;
        let start = call!(
            MMAP,
            0,
            length,
            protection,
            PRIVATE_AND_ANONYMOUS,
            -1_isize,
            0
        )
        .ok()?;
        Some(Self {
            start: start as *mut u8,
            length,
        })
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is ours, and that long.
        unsafe { core::slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = call!(MUNMAP, self.start, self.length);
    }
}

//! The functions of the C library that change files.

use core::ffi::c_void;

use crate::loader::{in_front_of, next};
use crate::machine::{O_DIRECTORY, O_NOFOLLOW};
use crate::note::{Intent, before, before_adjusting, before_rename};
use crate::path::Given;
use crate::sys::{
    self, AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, CWD, O_CREAT, O_EXCL, O_PATH, O_RDWR, O_TRUNC,
    O_WRONLY, Text,
};

type Pointer = *mut c_void;

fn announce(given: Given, intent: Intent) {
    let _ = before(given, intent);
}

pub(crate) fn before_open(folder: i32, path: Text, flags: i32) {
    let may_change = flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0;
    if !may_change || flags & (O_PATH | O_DIRECTORY) != 0 {
        return;
    }
    let given = Given::at(folder, path);
    let intent = match flags {
        _ if flags & O_CREAT != 0 && flags & O_EXCL != 0 => return announce(given, Intent::Make),
        _ if flags & O_TRUNC != 0 => Intent::Truncate,
        _ if flags & (O_WRONLY | O_RDWR) != 0 => Intent::Write,
        _ => Intent::Make,
    };
    if flags & O_NOFOLLOW == 0 {
        announce(given.followed(), intent);
    } else {
        announce(given, intent);
    }
}

fn before_fopen(path: Text, mode: Text) {
    // SAFETY: the real function reads it too.
    let flags = match unsafe { sys::bytes_of(mode) } {
        [b'w', ..] => O_TRUNC,
        [b'a', ..] | [_, b'+', ..] | [_, _, b'+', ..] => O_RDWR,
        _ => 0,
    };
    before_open(CWD, path, flags);
}

fn before_adjusting_at(folder: i32, path: Text, flags: i32) {
    // SAFETY: it is read only where the caller says that it may be empty.
    if flags & AT_EMPTY_PATH != 0 && (path.is_null() || unsafe { *path } == 0) {
        before_adjusting(folder);
    } else if flags & AT_SYMLINK_NOFOLLOW == 0 {
        announce(Given::at(folder, path).followed(), Intent::Adjust);
    } else {
        announce(Given::at(folder, path), Intent::Adjust);
    }
}

in_front_of! {
    [open, open64, __open, __open64](path: Text, flags: i32, mode: u32) -> i32 {
        before_open(CWD, path, flags)
    }
    [__open_2, __open64_2](path: Text, flags: i32) -> i32 {
        before_open(CWD, path, flags)
    }
    [openat, openat64](folder: i32, path: Text, flags: i32, mode: u32) -> i32 {
        before_open(folder, path, flags)
    }
    [__openat_2, __openat64_2](folder: i32, path: Text, flags: i32) -> i32 {
        before_open(folder, path, flags)
    }
    [creat, creat64](path: Text, mode: u32) -> i32 {
        before_open(CWD, path, O_TRUNC)
    }
    [fopen, fopen64](path: Text, mode: Text) -> Pointer {
        before_fopen(path, mode)
    }
    [freopen, freopen64](path: Text, mode: Text, stream: Pointer) -> Pointer {
        before_fopen(path, mode)
    }
    [posix_spawn_file_actions_addopen](actions: Pointer, to: i32, path: Text, flags: i32, mode: u32) -> i32 {
        before_open(CWD, path, flags)
    }
    [truncate, truncate64](path: Text, length: i64) -> i32 {
        before_open(CWD, path, O_TRUNC)
    }

    [mkdir, mkfifo](path: Text, mode: u32) -> i32 {
        announce(Given::here(path), Intent::Make)
    }
    [mkdirat, mkfifoat](folder: i32, path: Text, mode: u32) -> i32 {
        announce(Given::at(folder, path), Intent::Make)
    }
    [mknod](path: Text, mode: u32, device: u64) -> i32 {
        announce(Given::here(path), Intent::Make)
    }
    [mknodat](folder: i32, path: Text, mode: u32, device: u64) -> i32 {
        announce(Given::at(folder, path), Intent::Make)
    }
    [symlink](target: Text, path: Text) -> i32 {
        announce(Given::here(path), Intent::Make)
    }
    [symlinkat](target: Text, folder: i32, path: Text) -> i32 {
        announce(Given::at(folder, path), Intent::Make)
    }
    [link](original: Text, path: Text) -> i32 {
        announce(Given::here(path), Intent::Link)
    }
    [linkat](original_folder: i32, original: Text, folder: i32, path: Text, flags: i32) -> i32 {
        announce(Given::at(folder, path), Intent::Link)
    }

    [chmod](path: Text, mode: u32) -> i32 {
        before_adjusting_at(CWD, path, 0)
    }
    [lchmod](path: Text, mode: u32) -> i32 {
        before_adjusting_at(CWD, path, AT_SYMLINK_NOFOLLOW)
    }
    [fchmod](file: i32, mode: u32) -> i32 {
        before_adjusting(file)
    }
    [fchmodat](folder: i32, path: Text, mode: u32, flags: i32) -> i32 {
        before_adjusting_at(folder, path, flags)
    }
    [chown](path: Text, user: u32, group: u32) -> i32 {
        before_adjusting_at(CWD, path, 0)
    }
    [lchown](path: Text, user: u32, group: u32) -> i32 {
        before_adjusting_at(CWD, path, AT_SYMLINK_NOFOLLOW)
    }
    [fchown](file: i32, user: u32, group: u32) -> i32 {
        before_adjusting(file)
    }
    [fchownat](folder: i32, path: Text, user: u32, group: u32, flags: i32) -> i32 {
        before_adjusting_at(folder, path, flags)
    }
    [setxattr](path: Text, name: Text, value: Pointer, size: usize, flags: i32) -> i32 {
        before_adjusting_at(CWD, path, 0)
    }
    [lsetxattr](path: Text, name: Text, value: Pointer, size: usize, flags: i32) -> i32 {
        before_adjusting_at(CWD, path, AT_SYMLINK_NOFOLLOW)
    }
    [fsetxattr](file: i32, name: Text, value: Pointer, size: usize, flags: i32) -> i32 {
        before_adjusting(file)
    }
    [removexattr](path: Text, name: Text) -> i32 {
        before_adjusting_at(CWD, path, 0)
    }
    [lremovexattr](path: Text, name: Text) -> i32 {
        before_adjusting_at(CWD, path, AT_SYMLINK_NOFOLLOW)
    }
    [fremovexattr](file: i32, name: Text) -> i32 {
        before_adjusting(file)
    }
}

/// Defines functions whose `$noted` is taken back if the real one fails.
macro_rules! removing {
    ($($function:ident($($name:ident: $type:ty),*) $noted:block)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function($($name: $type),*) -> i32 {
            let noted = $noted;
            noted.unless_failed(next!($function($($name: $type),*) -> i32))
        }
    )+};
}

removing! {
    unlink(path: Text) { before(Given::here(path), Intent::Remove) }
    rmdir(path: Text) { before(Given::here(path), Intent::Remove) }
    remove(path: Text) { before(Given::here(path), Intent::Remove) }
    unlinkat(folder: i32, path: Text, flags: i32) { before(Given::at(folder, path), Intent::Remove) }
    rename(from: Text, to: Text) { before_rename(Given::here(from), Given::here(to), 0) }
    renameat(from_folder: i32, from: Text, to_folder: i32, to: Text) {
        before_rename(Given::at(from_folder, from), Given::at(to_folder, to), 0)
    }
    renameat2(from_folder: i32, from: Text, to_folder: i32, to: Text, flags: u32) {
        before_rename(Given::at(from_folder, from), Given::at(to_folder, to), flags)
    }
}

/// Defines functions that choose a name, write it into their first argument, and give `$failure` if they fail.
macro_rules! naming {
    ($($function:ident($($name:ident: $type:ty),*) -> $result:ty, $failure:expr;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(template: Text, $($name: $type),*) -> $result {
            let result = next!($function(template: Text $(, $name: $type)*) -> $result);
            if result != $failure {
                announce(Given::here(template), Intent::HasMade);
            }
            result
        }
    )+};
}

naming! {
    mkstemp() -> i32, -1;
    mkstemp64() -> i32, -1;
    mkostemp(flags: i32) -> i32, -1;
    mkostemp64(flags: i32) -> i32, -1;
    mkstemps(suffix: i32) -> i32, -1;
    mkstemps64(suffix: i32) -> i32, -1;
    mkostemps(suffix: i32, flags: i32) -> i32, -1;
    mkostemps64(suffix: i32, flags: i32) -> i32, -1;
    mkdtemp() -> usize, 0;
}

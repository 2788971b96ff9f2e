//! Calls after which a process cannot be followed, and calls that hand its work to someone else.
//!
//! Under a filter of system calls, ours could get the program killed. In another root or as another user, paths no
//! longer mean what they mean to the hook. So the library says that it withdraws, and does nothing more in that process.

use core::ffi::c_void;

use crate::calls::before_open;
use crate::format::{kind, obstacle};
use crate::loader::{in_front_of, next};
use crate::log::{self, Entered, Log, Slot};
use crate::machine::number;
use crate::note::{Intent, Noted, before, before_rename};
use crate::path::{Given, Path};
use crate::sys::{self, O_CREAT, O_RDWR, O_WRONLY, Text};

/// Puts on record that this program does things that are not seen.
#[inline(never)]
pub(crate) fn name_this_program(why: u8) {
    let mut program = Path::new();
    if let Some(log) = Log::open() {
        program.set_to_target_of(c"/proc/self/exe".as_ptr());
        crate::program::record(&log, kind::LEFT_ALONE, why, program.bytes());
    }
}

fn withdraw(why: u8) {
    name_this_program(why);
    log::withdraw();
}

fn before_becoming(user: u32) {
    const UNCHANGED: u32 = u32::MAX;
    if !log::has_withdrawn() && user != UNCHANGED && user != sys::user_id() {
        withdraw(obstacle::OTHER_USER);
    }
}

in_front_of! {
    [chroot](path: Text) -> i32 {
        withdraw(obstacle::CONFINED)
    }
    [pivot_root](new: Text, old: Text) -> i32 {
        withdraw(obstacle::CONFINED)
    }
    [setns](file: i32, kind: i32) -> i32 {
        withdraw(obstacle::CONFINED)
    }
    [mount](source: Text, target: Text, kind: Text, flags: usize, data: usize) -> i32 {
        withdraw(obstacle::CONFINED)
    }
    [unshare](flags: i32) -> i32 {
        const NEW_MOUNTS_OR_USERS: i32 = 0x1002_0000;
        if flags & NEW_MOUNTS_OR_USERS != 0 {
            withdraw(obstacle::CONFINED);
        }
    }
    [prctl](option: i32, first: usize, second: usize, third: usize, fourth: usize) -> i32 {
        const PR_SET_SECCOMP: i32 = 22;
        if option == PR_SET_SECCOMP {
            withdraw(obstacle::CONFINED);
        }
    }
    [setuid, seteuid](user: u32) -> i32 {
        before_becoming(user)
    }
    [setreuid](real: u32, effective: u32) -> i32 {
        before_becoming(effective)
    }
    [setresuid](real: u32, effective: u32, saved: u32) -> i32 {
        before_becoming(effective)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: usize,
    first: usize,
    second: usize,
    third: usize,
    fourth: usize,
    fifth: usize,
    sixth: usize,
) -> isize {
    let noted = before_call(number, [first, second, third, fourth, fifth]);
    let result = next!(syscall(
        number: usize, first: usize, second: usize, third: usize, fourth: usize, fifth: usize, sixth: usize
    ) -> isize);
    noted.unless_failed(result as i32);
    result
}

fn before_call(number: usize, [first, second, third, fourth, fifth]: [usize; 5]) -> Noted {
    let given = |folder: usize, path: usize| Given::at(folder as i32, path as Text);
    match number {
        number::RENAMEAT => return before_rename(given(first, second), given(third, fourth), 0),
        number::RENAMEAT2 => {
            return before_rename(given(first, second), given(third, fourth), fifth as u32);
        }
        number::UNLINKAT => return before(given(first, second), Intent::Remove),
        number::OPEN => before_open(sys::CWD, first as Text, second as i32),
        number::OPENAT2 if !opens_to_write(third as *const i32) => {}
        number::OPENAT => before_open(first as i32, second as Text, third as i32),
        number::SECCOMP
        | number::LANDLOCK_RESTRICT_SELF
        | number::PIVOT_ROOT
        | number::MOVE_MOUNT => withdraw(obstacle::CONFINED),
        number::IO_URING_SETUP if is_a_ring_for_files(second as *const [u32; 3]) => {
            name_this_program(obstacle::OWN_CALLS);
        }
        number::EXECVE | number::EXECVEAT | number::OPENAT2 => {
            name_this_program(obstacle::OWN_CALLS);
        }
        _ if number::OLD_FILE_CALLS.contains(&number) => name_this_program(obstacle::OWN_CALLS),
        _ => {}
    }
    Noted::default()
}

/// The flags come first in what `openat2` is given.
fn opens_to_write(flags: *const i32) -> bool {
    // SAFETY: the call's own argument.
    unsafe { flags.as_ref() }.is_some_and(|flags| flags & (O_WRONLY | O_RDWR | O_CREAT) != 0)
}

/// libuv always makes a ring to batch its polling. The one that some versions use for files has a kernel thread.
fn is_a_ring_for_files(parameters: *const [u32; 3]) -> bool {
    const HAS_ITS_OWN_THREAD: u32 = 2;
    // SAFETY: the call's own parameters.
    unsafe { parameters.as_ref() }.is_some_and(|[_, _, flags]| flags & HAS_ITS_OWN_THREAD != 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn connect(socket: i32, address: *const c_void, length: u32) -> i32 {
    let result = next!(connect(socket: i32, address: *const c_void, length: u32) -> i32);
    // SAFETY: the program gave this many bytes.
    let is_local = !address.is_null()
        && is_on_this_machine(unsafe {
            core::slice::from_raw_parts(address.cast(), length.min(24) as usize)
        });
    if is_local && let Some(log) = Log::open() {
        let slot = Slot::of(b"connected");
        if log.look_up(slot) == Entered::No {
            log.append(kind::CONNECTED, 0, b"", [b"", b""]);
            log.enter(slot);
        }
    }
    result
}

/// A unix socket, or a loopback address of IPv4 or IPv6. Each starts with its family.
fn is_on_this_machine(address: &[u8]) -> bool {
    match address {
        [1, 0, ..] | [2, 0, _, _, 127 | 0, ..] => true,
        [10, 0, _, _, _, _, _, _, host @ ..] => host.starts_with(&[0; 10]),
        _ => false,
    }
}

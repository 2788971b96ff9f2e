//! The library's entry in `LD_PRELOAD`. It is there only from the start of a program until the loader has read it, so
//! each program finds the environment that it was given.

use core::mem::MaybeUninit;

use crate::format::PRELOADED;
use crate::loader;
use crate::log;
use crate::path::{Buffer, ShortPath};
use crate::sys::{self, Text};

/// A list of texts that ends in a null pointer.
pub(crate) type List = *const Text;

const PRELOAD: &[u8] = b"LD_PRELOAD=";

unsafe extern "C" {
    static mut environ: *mut Text;
}

pub(crate) fn current() -> List {
    // SAFETY: the C library reads it in the same way.
    unsafe { environ }
}

/// # Safety
/// `list` is null or a proper list, and outlives the result.
pub(crate) unsafe fn entries<'a>(list: List) -> &'a [Text] {
    if list.is_null() {
        return &[];
    }
    // SAFETY: as for this function.
    unsafe {
        let count = (0..).take_while(|at| !(*list.add(*at)).is_null()).count();
        core::slice::from_raw_parts(list, count)
    }
}

/// What follows `start` in an entry. It reads no further than it has to, since entries can be long.
pub(crate) fn value_after<'a>(entry: Text, start: &[u8]) -> Option<&'a [u8]> {
    // SAFETY: an entry ends in a zero, which differs from every byte of `start`.
    unsafe {
        let has_start = (start.iter().enumerate()).all(|(at, byte)| *entry.add(at) as u8 == *byte);
        has_start.then(|| sys::bytes_of(entry.add(start.len())))
    }
}

/// The loader heeds the last.
fn preload_entry(entries: &[Text]) -> Option<(usize, &[u8])> {
    (entries.iter().enumerate().rev())
        .find_map(|(at, entry)| Some((at, value_after(*entry, PRELOAD)?)))
}

pub(crate) fn hide_library() -> Option<()> {
    // SAFETY: no other thread runs yet, and the entry is on the stack that the kernel set up.
    unsafe {
        let all = entries(current());
        let (at, value) = preload_entry(all)?;
        match value.strip_suffix(loader::own_path())? {
            // Those before it move up. Some runtimes look for the kernel's data just past the list's end.
            [] => {
                environ.copy_to(environ.add(1), at);
                environ = environ.add(1);
            }
            [users @ .., b':'] => (*environ.add(at))
                .add(PRELOAD.len() + users.len())
                .cast_mut()
                .write(0),
            _ => {}
        }
    }
    Some(())
}

/// Sets `path` to the library as it is preloaded, if that is still there. The loader complains of one that is not.
pub(crate) fn library(path: &mut ShortPath) -> Option<()> {
    log::file_of_trace(PRELOADED, path)?;
    sys::exists(path.text()).then_some(())
}

/// Calls `start` with `given` and the library. `None` if that cannot be done, or would show.
///
/// All of it is on the stack: after `vfork`, other memory would be left behind in the parent.
#[inline(never)]
pub(crate) fn with_library(given: &[Text], start: &dyn Fn(List) -> i32) -> Option<i32> {
    let has_a_talking_loader = given.iter().any(|entry| {
        value_after(*entry, b"LD_TRACE_LOADED_OBJECTS=").is_some()
            || value_after(*entry, b"LD_DEBUG=").is_some()
    });
    let mut own = ShortPath::new();
    library(&mut own).filter(|()| !has_a_talking_loader)?;
    let mut entry = Buffer::<1536>::new();
    let users = preload_entry(given);
    match users {
        Some((_, users)) => entry.set(&[PRELOAD, users, b":", own.bytes()])?,
        None => entry.set(&[PRELOAD, own.bytes()])?,
    }
    let replaced = users.map(|(at, _)| at);
    match given.len() {
        ..254 => with_room::<256>(given, entry.text(), replaced, start),
        _ => with_room::<4096>(given, entry.text(), replaced, start),
    }
}

#[inline(never)]
fn with_room<const ROOM: usize>(
    given: &[Text],
    entry: Text,
    replaced: Option<usize>,
    start: &dyn Fn(List) -> i32,
) -> Option<i32> {
    let mut list = [const { MaybeUninit::<Text>::uninit() }; ROOM];
    let first = usize::from(replaced.is_none());
    let places = list.get_mut(first..first + given.len() + 1)?;
    let end = [core::ptr::null()];
    for (place, entry) in places.iter_mut().zip(given.iter().chain(&end)) {
        place.write(*entry);
    }
    list.get_mut(replaced.unwrap_or(0))?.write(entry);
    Some(start(list.as_ptr().cast()))
}

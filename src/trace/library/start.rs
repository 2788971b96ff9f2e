//! The functions of the C library that start programs. Each hands the library on to a program that can take it.

use core::ffi::c_void;

use crate::confinement::name_this_program;
use crate::environment::{self, List, value_after};
use crate::format::obstacle;
use crate::loader::{in_front_of, next};
use crate::log;
use crate::machine::takes_a_list;
use crate::path::{Buffer, Path, ShortPath};
use crate::program::{Verdict, examine, leave_alone};
use crate::sys::{self, CWD, Scratch, Text};

type Pointer = *mut c_void;

#[derive(Clone, Copy)]
enum Lookup {
    AsGiven,
    InPath,
}

/// Calls `start` with the environment that the program is to have.
fn launch(program: Text, lookup: Lookup, given: List, start: &dyn Fn(List) -> i32) -> i32 {
    let verdict = match lookup {
        _ if log::has_withdrawn() => Verdict::LeaveAlone,
        Lookup::AsGiven => examine(program),
        Lookup::InPath => examine_in_path(program),
    };
    if verdict == Verdict::Follow {
        // SAFETY: the list that the program gave for this call.
        let entries = unsafe { environment::entries(given) };
        if let Some(result) = environment::with_library(entries, start) {
            return result;
        }
        leave_alone(program, obstacle::UNKNOWN);
    }
    let result = start(given);
    // A spawn can change folders first, and so find a program that we did not.
    if verdict == Verdict::NotThere && result == 0 {
        leave_alone(program, obstacle::UNKNOWN);
    }
    result
}

/// Examines the program that the C library's search will find.
#[inline(never)]
fn examine_in_path(program: Text) -> Verdict {
    // SAFETY: the real function reads both too.
    let (name, entries) = unsafe {
        (
            sys::bytes_of(program),
            environment::entries(environment::current()),
        )
    };
    if name.contains(&b'/') {
        return examine(program);
    }
    let folders = entries
        .iter()
        .find_map(|entry| value_after(*entry, b"PATH="));
    let mut path = Path::new();
    for folder in folders
        .unwrap_or(b"/bin:/usr/bin")
        .split(|byte| *byte == b':')
    {
        let folder = if folder.is_empty() { b"." } else { folder };
        if path.set(&[folder, b"/", name]).is_some()
            && sys::may_execute(path.text())
            && sys::status_at(CWD, path.text(), 0).is_ok_and(|status| status.is_file())
        {
            return examine(path.text());
        }
    }
    Verdict::NotThere
}

fn exec(path: Text, words: List, environment: List) -> i32 {
    launch(
        path,
        Lookup::AsGiven,
        environment,
        &|environment| next!(execve(path: Text, words: List, environment: List) -> i32),
    )
}

fn exec_in_path(name: Text, words: List, environment: List) -> i32 {
    launch(
        name,
        Lookup::InPath,
        environment,
        &|environment| next!(execvpe(name: Text, words: List, environment: List) -> i32),
    )
}

#[unsafe(no_mangle)]
extern "C" fn execve(path: Text, words: List, environment: List) -> i32 {
    exec(path, words, environment)
}

#[unsafe(no_mangle)]
extern "C" fn execv(path: Text, words: List) -> i32 {
    exec(path, words, environment::current())
}

#[unsafe(no_mangle)]
extern "C" fn execvpe(name: Text, words: List, environment: List) -> i32 {
    exec_in_path(name, words, environment)
}

#[unsafe(no_mangle)]
extern "C" fn execvp(name: Text, words: List) -> i32 {
    exec_in_path(name, words, environment::current())
}

/// The environment follows the null pointer that ends the words.
extern "C" fn exec_with_environment_after(path: Text, words: List) -> i32 {
    // SAFETY: that is how `execle` is called.
    let environment = unsafe { *words.add(environment::entries(words).len() + 1) };
    exec(path, words, environment.cast())
}

takes_a_list!(execl => execv);
takes_a_list!(execlp => execvp);
takes_a_list!(execle => exec_with_environment_after);

#[unsafe(no_mangle)]
extern "C" fn fexecve(file: i32, words: List, environment: List) -> i32 {
    let mut link = Buffer::<40>::new();
    link.set_to_link_of(file);
    launch(
        link.text(),
        Lookup::AsGiven,
        environment,
        &|environment| next!(fexecve(file: i32, words: List, environment: List) -> i32),
    )
}

in_front_of! {
    [execveat](folder: i32, path: Text, words: List, environment: List, flags: i32) -> i32 {
        name_this_program(obstacle::OWN_CALLS)
    }
}

macro_rules! spawning {
    ($($function:ident: $lookup:expr;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $function(
            id: Pointer, program: Text, actions: Pointer, options: Pointer, words: List, environment: List,
        ) -> i32 {
            launch(program, $lookup, environment, &|environment| {
                next!($function(
                    id: Pointer, program: Text, actions: Pointer, options: Pointer, words: List, environment: List
                ) -> i32)
            })
        }
    )+};
}

spawning! {
    posix_spawn: Lookup::AsGiven;
    posix_spawnp: Lookup::InPath;
}

#[unsafe(no_mangle)]
extern "C" fn system(given: Text) -> i32 {
    let mut wrapped = through_a_followed_shell(given);
    let line = wrapped.as_mut().map_or(given, text_of);
    next!(system(line: Text) -> i32)
}

#[unsafe(no_mangle)]
extern "C" fn popen(given: Text, mode: Text) -> Pointer {
    let mut wrapped = through_a_followed_shell(given);
    let line = wrapped.as_mut().map_or(given, text_of);
    next!(popen(line: Text, mode: Text) -> Pointer)
}

fn text_of(scratch: &mut Scratch) -> Text {
    scratch.bytes().as_ptr().cast()
}

/// `system` and `popen` start their shell out of our sight. This line has that shell replace itself with one that has the
/// library, and the same process id, name and script.
#[inline(never)]
fn through_a_followed_shell(line: Text) -> Option<Scratch> {
    /// The kernel's limit for one argument.
    const MOST_BYTES: usize = 128 << 10;
    const SHELL: Text = c"/bin/sh".as_ptr();
    let mut library = ShortPath::new();
    if line.is_null() || log::has_withdrawn() || examine(SHELL) != Verdict::Follow {
        return None;
    }
    environment::library(&mut library)?;
    let mut scratch = Scratch::new(MOST_BYTES)?;
    // SAFETY: the real function reads it too.
    let written = write_wrapper(unsafe { sys::bytes_of(line) }, &library, scratch.bytes());
    if written.is_none() {
        leave_alone(SHELL, obstacle::UNKNOWN);
    }
    written.map(|()| scratch)
}

fn write_wrapper(line: &[u8], library: &ShortPath, buffer: &mut [u8]) -> Option<()> {
    let mut places = buffer.iter_mut();
    let mut put = |bytes: &[u8]| {
        bytes
            .iter()
            .try_for_each(|byte| places.next().map(|place| *place = *byte))
    };
    put(b"export LD_PRELOAD=\"${LD_PRELOAD+$LD_PRELOAD:}")?;
    put(library.bytes())?;
    put(b"\"; exec /bin/sh -c -- '")?;
    for byte in line {
        match byte {
            b'\'' => put(b"'\\''")?,
            _ => put(&[*byte])?,
        }
    }
    put(b"' sh\0")
}

//! The library that follows a command's file calls from inside its processes. `build.rs` compiles it, and the binary
//! embeds it.
//!
//! It runs in other people's programs, so it must not be noticed. It allocates nothing, takes no lock, has no
//! thread-local state and keeps no descriptor open. Its own work is done with plain system calls, which leave `errno`
//! alone and are safe after `vfork` and in a signal handler. Whatever fails, the program's call goes ahead.
//!
//! It takes itself out of each process's environment, and puts itself into that of each program that it can follow.

#![no_std]
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod calls;
mod confinement;
mod copy;
mod environment;
#[path = "../format.rs"]
mod format;
mod keep;
mod loader;
mod log;
mod machine;
mod note;
mod path;
mod program;
mod start;
mod sys;

use format::{FOR_THE_SHELL, kind};
use log::Log;

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

extern "C" fn on_load() {
    if !loader::is_loaded_as(FOR_THE_SHELL) {
        environment::hide_library();
    } else if loader::redirect_the_programs_calls().is_some()
        && let Some(log) = Log::open()
    {
        log.append(kind::ATTACHED, 0, b"", [b"", b""]);
    }
}

/// The time tells a later edit by someone else from this process's own writing.
extern "C" fn on_exit() {
    if note::has_noted_any()
        && let Some(log) = Log::open()
    {
        log.append(kind::EXITED, 0, b"", [&sys::now().to_ne_bytes(), b""]);
    }
}

/// Never called: nothing here indexes, unwraps or formats.
#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    machine::trap()
}

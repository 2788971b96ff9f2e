//! Which of a command's programs did things that the trace did not see.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Trace;
use super::format::obstacle;
use crate::model::{Obstacle, Unfollowed};
use crate::text::visible_path;

/// They are left alone, but write nothing. doover puts its own changes on record.
const HARMLESS: [&str; 4] = ["doover", "ldconfig", "ld-linux-x86-64.so.2", "rg"];

/// They hand their work to a process that was running already.
const CLIENTS: [&str; 16] = [
    "curl",
    "wget",
    "xh",
    "nc",
    "ncat",
    "socat",
    "ssh",
    "tmux",
    "screen",
    "systemctl",
    "systemd-run",
    "emacsclient",
    "watchman",
    "mvnd",
    "sbtn",
    "bazel",
];

const MOST_NAMED: usize = 20;

/// Which file calls a program's own code makes. Some programs in Zig and Rust load the C library, and still go past it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OwnCalls {
    #[default]
    None,
    /// It opens files in plain sight, as the programs do that only move their temporary files this way.
    RemovesOrRenames,
    Opens,
}

impl Trace {
    /// Those that the library left alone, and those that talked to a server.
    pub(super) fn unfollowed(&self) -> Vec<Unfollowed> {
        let mut all = Vec::new();
        for (path, why) in &self.left_alone {
            add(&mut all, path, obstacle_of(*why));
        }
        for path in &self.programs {
            if self.has_connected && CLIENTS.contains(&name_of(path).as_str()) {
                add(&mut all, path, Obstacle::AsksAServer);
            }
        }
        all
    }

    /// Reads the code of each program that was followed, which is worth it only if something changed unseen. Adds to
    /// `unfollowed` those that can have changed anything.
    pub(super) fn look_into_programs(&self, unfollowed: &mut Vec<Unfollowed>) -> OwnCalls {
        let mut most = OwnCalls::None;
        for path in &self.programs {
            let calls = own_calls_of(path).unwrap_or_default();
            if calls == OwnCalls::Opens {
                add(unfollowed, path, Obstacle::OwnCalls);
            }
            most = most.max(calls);
        }
        most
    }
}

fn add(all: &mut Vec<Unfollowed>, path: &Path, why: Obstacle) {
    let program = name_of(path);
    let is_known = all.iter().any(|known| known.program == program);
    if !is_known && !HARMLESS.contains(&program.as_str()) && all.len() < MOST_NAMED {
        all.push(Unfollowed { program, why });
    }
}

fn name_of(program: &Path) -> String {
    let name = program.file_name().map_or(program, Path::new);
    visible_path(name).into_owned()
}

fn obstacle_of(code: u8) -> Obstacle {
    match code {
        obstacle::STATIC => Obstacle::Static,
        obstacle::OWN_CALLS => Obstacle::OwnCalls,
        obstacle::OTHER_LOADER => Obstacle::OtherLoader,
        obstacle::OTHER_USER => Obstacle::OtherUser,
        obstacle::CONFINED => Obstacle::Confined,
        obstacle::SENSITIVE => Obstacle::Sensitive,
        _ => Obstacle::Unknown,
    }
}

fn own_calls_of(program: &Path) -> io::Result<OwnCalls> {
    const PIECE: u64 = 1 << 20;
    let mut file = File::open(program)?;
    let mut code = Vec::new();
    let mut most = OwnCalls::None;
    while file.by_ref().take(PIECE).read_to_end(&mut code)? > 0 {
        most = most.max(own_calls_in(&code));
        code.drain(..code.len().saturating_sub(REACH));
    }
    Ok(most)
}

/// How many bytes before a `syscall` instruction its number may be loaded.
const REACH: usize = 32;

/// Looks for x86-64's `syscall`, just after a `mov eax` with the number of a file call.
fn own_calls_in(code: &[u8]) -> OwnCalls {
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    let places = memchr::memmem::find_iter(code, &SYSCALL);
    let loads = places.flat_map(|at| code[at.saturating_sub(REACH)..at].array_windows());
    loads.map(call_loaded_by).max().unwrap_or_default()
}

fn call_loaded_by(&[operation, number @ ..]: &[u8; 5]) -> OwnCalls {
    const MOV_EAX: u8 = 0xb8;
    const OPENAT: u32 = 257;
    const REMOVING_OR_RENAMING: [u32; 6] = [82, 84, 87, 263, 264, 316];
    match u32::from_le_bytes(number) {
        _ if operation != MOV_EAX => OwnCalls::None,
        OPENAT => OwnCalls::Opens,
        number if REMOVING_OR_RENAMING.contains(&number) => OwnCalls::RemovesOrRenames,
        _ => OwnCalls::None,
    }
}

//! Telling whether a program that is about to start can be given the library.

use core::mem::MaybeUninit;

use crate::format::{kind, obstacle};
use crate::loader::{DT_NEEDED, DT_STRTAB};
use crate::log::{Entered, Log, Slot, bytes_of};
use crate::machine::{ELF_MACHINE, LOADER};
use crate::path::{Buffer, Path, split};
use crate::sys::{self, CWD, EACCES, File, O_NONBLOCK, Text};

/// Programs that look into the processes that they start, or rebuild the world around them. They would notice.
const SENSITIVE: &[u8] = b"gdb gdbserver lldb lldb-server rr strace ltrace valgrind valgrind.bin perf heaptrack \
    bwrap firejail flatpak proot fakechroot nsjail wine wine64 \
    chrome chromium chromium-browser chrome-headless-shell headless_shell firefox firefox-bin firefox-esr doover";

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_INTERP: u32 = 3;
const PT_NOTE: u32 = 4;
pub(crate) const PT_RELRO: u32 = 0x6474_e552;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Segment {
    pub(crate) kind: u32,
    flags: u32,
    offset: u64,
    pub(crate) address: u64,
    physical_address: u64,
    file_bytes: u64,
    pub(crate) memory_bytes: u64,
    alignment: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Follow,
    LeaveAlone,
    /// There is no such program, so the call will fail.
    NotThere,
}

/// Looks at a program, or at the one that runs it if it is a script, and puts it on record.
#[inline(never)]
pub(crate) fn examine(path: Text) -> Verdict {
    const MOST_INTERPRETERS: usize = 5;
    let mut interpreter = Buffer::<256>::new();
    let mut path = path;
    for _ in 0..MOST_INTERPRETERS {
        let status = sys::status_at(CWD, path, 0);
        let Some(status) = status
            .ok()
            .filter(|it| it.is_file() && it.mode & 0o111 != 0)
        else {
            return Verdict::NotThere;
        };
        // SAFETY: the kernel has just read it to its end.
        if is_sensitive(split(unsafe { sys::bytes_of(path) }).1) {
            return leave_alone(path, obstacle::SENSITIVE);
        }
        // A program that is on record as followed, and has not changed since, need not be read again.
        let slot = Slot::of(bytes_of(&status));
        match slot.is_entered() {
            Some(true) => return Verdict::Follow,
            Some(false) => {}
            None => return Verdict::LeaveAlone,
        }
        let file = match File::open(CWD, path, O_NONBLOCK) {
            Ok(file) => file,
            Err(EACCES) => return leave_alone(path, obstacle::UNKNOWN),
            Err(_) => return Verdict::NotThere,
        };
        let mut buffer = [const { MaybeUninit::uninit() }; 2048];
        let image = Image {
            file: &file,
            start: file.read_at(0, &mut buffer),
        };
        let found = match image.start {
            [b'#', b'!', line @ ..] => {
                interpreter.set(&[first_word(line)]);
                path = interpreter.text();
                continue;
            }
            _ if status.mode & 0o6000 != 0 => Some(obstacle::OTHER_USER),
            [0x7f, b'E', b'L', b'F', ..] => image.obstacle(),
            [b'M', b'Z', ..] => Some(obstacle::OTHER_LOADER),
            // The shell will run it.
            _ => None,
        };
        return match found {
            Some(why) => leave_alone(path, why),
            None => follow(&file, slot),
        };
    }
    Verdict::NotThere
}

fn is_sensitive(name: &[u8]) -> bool {
    SENSITIVE
        .split(|byte| *byte == b' ')
        .any(|known| known == name)
}

fn first_word(line: &[u8]) -> &[u8] {
    let mut words = line.split(|byte| b" \t\n".contains(byte));
    words.find(|word| !word.is_empty()).unwrap_or_default()
}

#[inline(never)]
fn follow(file: &File, slot: Slot) -> Verdict {
    let Some(log) = Log::open() else {
        return Verdict::LeaveAlone;
    };
    let mut path = Path::new();
    path.set_to_path_of(file.0);
    log.append(kind::STARTED, 0, path.bytes(), [b"", b""]);
    log.enter(slot);
    Verdict::Follow
}

/// `path` has been read by the kernel.
pub(crate) fn leave_alone(path: Text, why: u8) -> Verdict {
    if let Some(log) = Log::open() {
        // SAFETY: as for this function.
        record(&log, kind::LEFT_ALONE, why, unsafe { sys::bytes_of(path) });
    }
    Verdict::LeaveAlone
}

/// Once for each name.
pub(crate) fn record(log: &Log, kind: u8, detail: u8, program: &[u8]) {
    let slot = Slot::of(split(program).1);
    if log.look_up(slot) == Entered::No {
        log.append(kind, detail, program, [b"", b""]);
        log.enter(slot);
    }
}

/// An ELF file, with its first bytes.
struct Image<'a> {
    file: &'a File,
    start: &'a [u8],
}

impl Image<'_> {
    fn obstacle(&self) -> Option<u8> {
        const CLASS_64: u8 = 2;
        if self.number(4) != Some(CLASS_64) || self.number(18) != Some(ELF_MACHINE) {
            return Some(obstacle::OTHER_LOADER);
        }
        let of_kind = |kind| self.segments().filter(move |segment| segment.kind == kind);
        if of_kind(PT_NOTE).any(|notes| self.is_from_go(&notes)) {
            return Some(obstacle::OWN_CALLS);
        }
        let Some(loader) = of_kind(PT_INTERP).next() else {
            return Some(obstacle::STATIC);
        };
        let mut buffer = [const { MaybeUninit::uninit() }; 256];
        if !self.bytes_of(&loader, &mut buffer).ends_with(LOADER) {
            return Some(obstacle::OTHER_LOADER);
        }
        let wants_to_be_first = of_kind(PT_DYNAMIC).any(|it| self.needs_asan(&it) == Some(true));
        wants_to_be_first.then_some(obstacle::SENSITIVE)
    }

    /// For types in which any bytes are a value.
    fn number<T: Copy>(&self, offset: usize) -> Option<T> {
        read(self.start, offset)
    }

    fn segments(&self) -> impl Iterator<Item = Segment> {
        let first = self.number::<usize>(32).unwrap_or(0);
        let count = self.number::<u16>(56).unwrap_or(0);
        (0..usize::from(count))
            .map_while(move |at| self.number(first.checked_add(at * size_of::<Segment>())?))
    }

    /// As much of a segment as `buffer` holds.
    fn bytes_of<'b>(&'b self, segment: &Segment, buffer: &'b mut [MaybeUninit<u8>]) -> &'b [u8] {
        let length = buffer.len().min(segment.file_bytes as usize);
        let at_hand = (self.start.get(segment.offset as usize..)).and_then(|it| it.get(..length));
        at_hand.unwrap_or_else(|| {
            let room = buffer.get_mut(..length).unwrap_or_default();
            self.file.read_at(segment.offset, room)
        })
    }

    /// Go makes its system calls itself, and hands its environment on unseen.
    fn is_from_go(&self, notes: &Segment) -> bool {
        const BUILD_ID_BY_GO: &[u8] = b"\x04\0\0\0Go\0\0";
        let mut buffer = [const { MaybeUninit::uninit() }; 256];
        let (words, _) = self.bytes_of(notes, &mut buffer).as_chunks::<4>();
        (words.iter().zip(words.iter().skip(1)))
            .any(|(kind, name)| [*kind, *name].as_flattened() == BUILD_ID_BY_GO)
    }

    /// AddressSanitizer's library refuses to start unless it is the first that is loaded.
    fn needs_asan(&self, dynamic: &Segment) -> Option<bool> {
        let mut buffer = [const { MaybeUninit::uninit() }; 1024];
        let entries = self.bytes_of(dynamic, &mut buffer);
        let value_of = |tag: usize| {
            let mut all = (0..).map_while(|at| read::<[usize; 2]>(entries, at * 16));
            all.find(|entry| entry[0] == tag)
                .map(|entry| entry[1] as u64)
        };
        let address = value_of(DT_STRTAB)?.checked_add(value_of(DT_NEEDED)?)?;
        let holder = self.segments().find(|segment| {
            segment.kind == PT_LOAD && address.wrapping_sub(segment.address) < segment.file_bytes
        })?;
        let mut buffer = [const { MaybeUninit::uninit() }; 12];
        let offset = (address - holder.address).checked_add(holder.offset)?;
        let name = self.file.read_at(offset, &mut buffer);
        let runtimes: [&[u8]; 3] = [b"libasan.", b"libhwasan.", b"libclang_rt."];
        Some(runtimes.iter().any(|runtime| name.starts_with(runtime)))
    }
}

fn read<T: Copy>(bytes: &[u8], offset: usize) -> Option<T> {
    let bytes = bytes.get(offset..)?.get(..size_of::<T>())?;
    // SAFETY: the bytes are there, and this file reads only numbers.
    Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

//! The trace's log: its rules, its table of paths that are on record, and its records.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, Ordering};

use crate::format::{Head, LOG, MARK, RULES_BYTES, Rules, SLOTS, WHOLE};
use crate::loader;
use crate::path::{ShortPath, split};
use crate::sys::{self, CWD, ENOENT, File, O_RDWR};

/// The process has confined itself, so that no call of ours is safe in it any more.
static HAS_WITHDRAWN: AtomicBool = AtomicBool::new(false);

struct RulesCache {
    bytes: UnsafeCell<[u8; RULES_BYTES]>,
    is_filled: AtomicBool,
}

// SAFETY: only the kernel writes to it, and threads that race have it write the same bytes.
unsafe impl Sync for RulesCache {}

static RULES: RulesCache = RulesCache {
    bytes: UnsafeCell::new([0; RULES_BYTES]),
    is_filled: AtomicBool::new(false),
};

pub(crate) fn withdraw() {
    HAS_WITHDRAWN.store(true, Ordering::Relaxed);
}

pub(crate) fn has_withdrawn() -> bool {
    HAS_WITHDRAWN.load(Ordering::Relaxed)
}

/// Sets `path` to a file in the trace's folder, which is the one that the library was loaded from.
pub(crate) fn file_of_trace(name: &str, path: &mut ShortPath) -> Option<()> {
    path.set(&[split(loader::own_path()).0, name.as_bytes()])
}

/// Lets the hook know that the log does not tell all.
#[inline(never)]
pub(crate) fn admit_a_miss() {
    let mut whole = ShortPath::new();
    if file_of_trace(WHOLE, &mut whole).is_some() {
        sys::unlink(whole.text());
    }
}

/// `None` once the trace is over.
pub(crate) fn rules() -> Option<Rules<'static>> {
    if has_withdrawn() {
        return None;
    }
    if !RULES.is_filled.load(Ordering::Acquire) {
        read_rules(&open_log()?);
        RULES.is_filled.store(true, Ordering::Release);
    }
    // SAFETY: it is filled, and stays as it is.
    Some(Rules(unsafe { &*RULES.bytes.get() }))
}

/// Most rules fit in one page, and each page that is touched costs a fault.
fn read_rules(log: &File) {
    const STEP: usize = 2048;
    let cache = RULES.bytes.get().cast::<u8>();
    for at in (0..RULES_BYTES).step_by(STEP) {
        // SAFETY: within the cache.
        let last_two = unsafe {
            log.read_into(at as u64, cache.add(at), STEP);
            cache.add(at + STEP - 2).cast::<[u8; 2]>().read()
        };
        if last_two == [0, 0] {
            return;
        }
    }
}

/// A path's place in the table. An entry says that what is at the path now needs no keeping: the command made it, or it
/// is saved. Entries push each other out, which only costs a second record.
#[derive(Clone, Copy)]
pub(crate) struct Slot(u64);

const PROCESS_BITS: u32 = 22;

impl Slot {
    pub(crate) fn of(key: &[u8]) -> Self {
        let mix = |hash: u64, byte: &u8| {
            (hash.rotate_left(23) ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = key.iter().fold(1, mix);
        Self(hash ^ hash >> 32)
    }

    fn offset(self) -> u64 {
        RULES_BYTES as u64 + self.0 % SLOTS * 8
    }

    fn entry_in(self, log: &File) -> u64 {
        let mut buffer = [MaybeUninit::uninit(); 8];
        let entry = log.read_at(self.offset(), &mut buffer).first_chunk();
        entry.map_or(0, |bytes| u64::from_ne_bytes(*bytes))
    }

    /// Whether any process has entered it. `None` once the trace is over.
    pub(crate) fn is_entered(self) -> Option<bool> {
        Some((self.entry_in(&open_log()?) ^ self.0) >> PROCESS_BITS == 0)
    }

    fn entry_for(self, process: u32) -> u64 {
        self.0 >> PROCESS_BITS << PROCESS_BITS | u64::from(process)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entered {
    ByThisProcess,
    ByAnother,
    No,
}

/// `None` once the trace is over.
#[inline(never)]
fn open_log() -> Option<File> {
    if has_withdrawn() {
        return None;
    }
    let mut path = ShortPath::new();
    file_of_trace(LOG, &mut path)?;
    let opened = File::open(CWD, path.text(), O_RDWR);
    if opened.as_ref().is_err_and(|why| *why != ENOENT) {
        admit_a_miss();
    }
    opened.ok()
}

/// The log, open in a process that can safely write.
pub(crate) struct Log {
    file: File,
    process: u32,
}

impl Log {
    pub(crate) fn open() -> Option<Self> {
        let file = open_log()?;
        if sys::has_file_size_limit() {
            admit_a_miss();
            return None;
        }
        let process = sys::process_id();
        Some(Self { file, process })
    }

    pub(crate) fn append(&self, kind: u8, detail: u8, path: &[u8], extra: [&[u8]; 2]) {
        let head = Head {
            mark: MARK,
            kind,
            detail,
            path_bytes: path.len() as u16,
            extra_bytes: (extra[0].len() + extra[1].len()) as u32,
            process: self.process,
        };
        if !self
            .file
            .append([bytes_of(&head), path, extra[0], extra[1]])
        {
            admit_a_miss();
        }
    }

    pub(crate) fn look_up(&self, slot: Slot) -> Entered {
        match slot.entry_in(&self.file) ^ slot.entry_for(self.process) {
            0 => Entered::ByThisProcess,
            difference if difference >> PROCESS_BITS == 0 => Entered::ByAnother,
            _ => Entered::No,
        }
    }

    pub(crate) fn enter(&self, slot: Slot) {
        let entry = slot.entry_for(self.process);
        self.file.write_at(slot.offset(), &entry.to_ne_bytes());
    }

    pub(crate) fn strike_out(&self, slot: Slot) {
        self.file.write_at(slot.offset(), &[0; 8]);
    }
}

/// For the records' types, which have no padding.
pub(crate) fn bytes_of<T: Copy>(value: &T) -> &[u8] {
    // SAFETY: every byte of such a value is set.
    unsafe { core::slice::from_raw_parts(core::ptr::from_ref(value).cast(), size_of::<T>()) }
}

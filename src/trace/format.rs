//! The folder that a trace is written to, as both the library and the hook see it. The library is built from this file
//! too, so it uses nothing but `core`.
//!
//! The log is one file in three parts: the rules, which the hook writes; a table of the paths that are on record; and
//! the records, each appended with one call.

#![allow(dead_code, reason = "the library and the hook each use their half")]

pub(crate) const LOG: &str = "log";
/// Removed by a process that could not write a record. Removing works on a full disk, and takes no descriptor.
pub(crate) const WHOLE: &str = "whole";
/// The library, under the name by which it is preloaded. Its path tells it which trace it serves.
pub(crate) const PRELOADED: &str = "trace.so";
/// The library, under the name by which a shell that is already running loads it.
pub(crate) const FOR_THE_SHELL: &str = "shell.so";
/// Becomes the shelter if the command sets about the store.
pub(crate) const MIRROR: &str = "mirror";
/// The folder of kept files.
pub(crate) const KEPT: &str = "kept";
/// Starts the name of each symbolic link to one more such folder, on another disk.
pub(crate) const HOLDING: &str = "holding-";
/// What the name of a kept file ends in. A copy is preferred, since a link shows later writes.
pub(crate) const COPY: &str = ".copy";
pub(crate) const LINK: &str = ".link";

pub(crate) const RULES_BYTES: usize = 16 << 10;
pub(crate) const SLOTS: u64 = 1 << 16;
pub(crate) const RECORDS_AT: u64 = RULES_BYTES as u64 + SLOTS * 8;

/// The first byte of a rule. The length of its text follows in two bytes, and then the text. A zero ends the rules.
pub(crate) mod rule {
    /// A project that the snapshot holds in full, but for its build folders.
    pub(crate) const SAVED_PROJECT: u8 = b'S';
    pub(crate) const PROJECT: u8 = b'P';
    pub(crate) const FOLLOWED: u8 = b'F';
    pub(crate) const PASSED_OVER: u8 = b'O';
    pub(crate) const STORE: u8 = b'D';
    /// A name that makes a build folder within a project.
    pub(crate) const BUILD_NAME: u8 = b'b';
    /// A name that makes a build folder anywhere.
    pub(crate) const CACHE_NAME: u8 = b'c';
    /// What a folder for links on another disk is called.
    pub(crate) const HOLDING_NAME: u8 = b'k';
    pub(crate) const SHELTER: u8 = b'h';
    /// When the snapshot began, in nanoseconds.
    pub(crate) const SINCE: u8 = b't';
    pub(crate) const MOST_COPIED_BYTES: u8 = b'm';
    pub(crate) const MIN_FREE_BYTES: u8 = b'r';
}

/// How the calls on a path are treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// What has not changed since the snapshot needs only its record.
    Saved,
    Followed,
    /// Only the removal of what was there before the command is recorded.
    Build,
    PassedOver,
    Store,
    /// This trace's own folder on another disk.
    Holding,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a>(pub(crate) &'a [u8]);

impl<'a> Rules<'a> {
    fn all(self) -> impl Iterator<Item = (u8, &'a [u8])> {
        let mut left = self.0;
        core::iter::from_fn(move || {
            let (&[kind, low, high], body) = left.split_first_chunk()?;
            let (text, rest) = body.split_at_checked(u16::from_le_bytes([low, high]).into())?;
            left = rest;
            (kind != 0).then_some((kind, text))
        })
    }

    pub(crate) fn texts(self, wanted: u8) -> impl Iterator<Item = &'a [u8]> {
        self.all()
            .filter_map(move |(kind, text)| (kind == wanted).then_some(text))
    }

    pub(crate) fn number(self, wanted: u8) -> i64 {
        let digits = self.texts(wanted).next().unwrap_or_default();
        digits.iter().fold(0, |number: i64, digit| {
            number
                .saturating_mul(10)
                .saturating_add(i64::from(digit & 15))
        })
    }

    fn places(self) -> impl Iterator<Item = (u8, &'a [u8])> {
        self.all().filter(|(kind, _)| kind.is_ascii_uppercase())
    }

    /// Whether the folder holds a place that has a rule of its own, as `/tmp` may hold a project.
    pub(crate) fn has_rule_below(self, folder: &[u8]) -> bool {
        self.places()
            .any(|(_, place)| below(place, folder).is_some())
    }

    fn is_in_holding_folder(self, path: &[u8]) -> bool {
        let holding = self.texts(rule::HOLDING_NAME).next();
        let mut names = path.split(|byte| *byte == b'/');
        names.any(|name| Some(name) == holding)
    }

    /// The rule for the innermost folder decides, and of two for one folder the later.
    pub(crate) fn zone_of(self, path: &[u8]) -> Zone {
        let mut nearest = (rule::FOLLOWED, path);
        for (kind, folder) in self.places() {
            if let Some(rest) = below(path, folder).filter(|rest| rest.len() <= nearest.1.len()) {
                nearest = (kind, rest);
            }
        }
        let (kind, rest) = nearest;
        let is_in_project = matches!(kind, rule::PROJECT | rule::SAVED_PROJECT);
        let is_build_rule = |(kind, name): (u8, &[u8])| {
            (kind == rule::CACHE_NAME || kind == rule::BUILD_NAME && is_in_project)
                && build_folder_names(rest).any(|part| part == name)
        };
        match kind {
            _ if self.is_in_holding_folder(path) => Zone::Holding,
            rule::PASSED_OVER => Zone::PassedOver,
            rule::STORE => Zone::Store,
            _ if self.all().any(is_build_rule) => Zone::Build,
            rule::SAVED_PROJECT => Zone::Saved,
            _ => Zone::Followed,
        }
    }
}

/// A branch may be called `build`, and is no build folder for that.
fn build_folder_names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/')
        .take_while(|name| *name != b".git")
}

/// What follows `folder` in `path`, if that is the folder or lies in it.
pub(crate) fn below<'p>(path: &'p [u8], folder: &[u8]) -> Option<&'p [u8]> {
    path.strip_prefix(folder)
        .filter(|rest| rest.first().is_none_or(|byte| *byte == b'/'))
}

/// The start of a record. Its path follows, and then its extra bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Head {
    /// Always [`MARK`], by which a reader finds the next record after one that a full disk cut short.
    pub(crate) mark: [u8; 4],
    pub(crate) kind: u8,
    pub(crate) detail: u8,
    pub(crate) path_bytes: u16,
    pub(crate) extra_bytes: u32,
    pub(crate) process: u32,
}

pub(crate) const MARK: [u8; 4] = [0xff, 0, 0xd0, 0xfe];

pub(crate) mod kind {
    /// The path is about to be made.
    pub(crate) const ABSENT: u8 = 1;
    /// The path is about to change. The extra bytes are its [`super::Status`] and, for a link, its target. The detail
    /// is one of [`super::keeping`].
    pub(crate) const PRESENT: u8 = 2;
    /// One more process is about to change a path that is on record.
    pub(crate) const AGAIN: u8 = 3;
    /// An extended attribute of the path: its name, a zero, and its value.
    pub(crate) const ATTRIBUTE: u8 = 4;
    /// A process that wrote records has ended. The extra bytes are the time.
    pub(crate) const EXITED: u8 = 5;
    /// The path is a program that is followed.
    pub(crate) const STARTED: u8 = 6;
    /// The path is a program that is not. The detail is one of [`super::obstacle`].
    pub(crate) const LEFT_ALONE: u8 = 7;
    /// A process connected to a server on this machine.
    pub(crate) const CONNECTED: u8 = 8;
    /// The command's own shell is followed.
    pub(crate) const ATTACHED: u8 = 9;
}

/// What became of the content of a file.
pub(crate) mod keeping {
    /// It is no file, it stays as it is, or the snapshot has it.
    pub(crate) const NOT_NEEDED: u8 = 0;
    pub(crate) const KEPT: u8 = 1;
    pub(crate) const NO_ROOM: u8 = 2;
    pub(crate) const TOO_LARGE: u8 = 3;
    pub(crate) const UNREADABLE: u8 = 4;
}

pub(crate) mod obstacle {
    pub(crate) const STATIC: u8 = 1;
    pub(crate) const OWN_CALLS: u8 = 2;
    pub(crate) const OTHER_LOADER: u8 = 3;
    pub(crate) const OTHER_USER: u8 = 4;
    pub(crate) const CONFINED: u8 = 5;
    pub(crate) const SENSITIVE: u8 = 6;
    pub(crate) const UNKNOWN: u8 = 7;
}

/// What `stat` says. Times are nanoseconds since 1970, and `born` is 0 where the file system does not know it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Status {
    pub(crate) device: u64,
    /// Tells bind mounts of one device apart. It is 0 where the kernel does not say.
    pub(crate) mount: u64,
    pub(crate) inode: u64,
    pub(crate) size: u64,
    pub(crate) blocks: u64,
    pub(crate) born: i64,
    pub(crate) mtime: i64,
    pub(crate) ctime: i64,
    pub(crate) mode: u32,
    pub(crate) links: u32,
    pub(crate) user: u32,
    pub(crate) group: u32,
}

impl Status {
    const TYPE_BITS: u32 = 0o170_000;

    pub(crate) fn is_file(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o100_000
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o040_000
    }

    pub(crate) fn is_link(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o120_000
    }

    pub(crate) fn is_fifo(&self) -> bool {
        self.mode & Self::TYPE_BITS == 0o010_000
    }

    /// A link or a rename cannot lead from one to another.
    pub(crate) fn disk(&self) -> (u64, u64) {
        (self.device, self.mount)
    }

    /// The name under which the file is kept, whatever it has been renamed to.
    pub(crate) fn kept_name(&self) -> [u8; 48] {
        let mut name = [0; 48];
        let numbers = [self.device, self.inode, self.born as u64];
        for (digits, number) in name.chunks_mut(16).zip(numbers) {
            for (at, digit) in digits.iter_mut().rev().enumerate() {
                *digit = b"0123456789abcdef"[(number >> (4 * at)) as usize & 15];
            }
        }
        name
    }
}

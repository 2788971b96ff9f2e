//! Paths on the stack, and finding which path a call means.

use core::mem::MaybeUninit;

use crate::format::Status;
use crate::machine::O_DIRECTORY;
use crate::sys::{self, AT_SYMLINK_NOFOLLOW, CWD, ENOENT, File, O_PATH, Text};

/// Always ends in a zero, which its length leaves out.
pub(crate) struct Buffer<const SIZE: usize> {
    bytes: [MaybeUninit<u8>; SIZE],
    length: usize,
}

pub(crate) type Path = Buffer<4096>;
/// For the paths that doover chooses itself.
pub(crate) type ShortPath = Buffer<512>;

impl<const SIZE: usize> Buffer<SIZE> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            bytes: [const { MaybeUninit::uninit() }; SIZE],
            length: 0,
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: that many bytes have been written.
        unsafe { core::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.length) }
    }

    pub(crate) fn text(&self) -> Text {
        if self.length == 0 {
            c"".as_ptr()
        } else {
            self.bytes.as_ptr().cast()
        }
    }

    /// `length` is at most what has been written.
    pub(crate) fn end_at(&mut self, length: usize) -> Option<()> {
        self.bytes.get_mut(length)?.write(0);
        self.length = length;
        Some(())
    }

    pub(crate) fn push(&mut self, more: &[u8]) -> Option<()> {
        let end = self.length + more.len();
        let room = self.bytes.get_mut(self.length..end + 1)?;
        for (place, byte) in room.iter_mut().zip(more) {
            place.write(*byte);
        }
        self.end_at(end)
    }

    pub(crate) fn set(&mut self, parts: &[&[u8]]) -> Option<()> {
        self.end_at(0)?;
        parts.iter().try_for_each(|part| self.push(part))
    }

    pub(crate) fn push_name(&mut self, name: &[u8]) -> Option<()> {
        if self.bytes() != b"/" {
            self.push(b"/")?;
        }
        self.push(name)
    }

    pub(crate) fn push_number(&mut self, number: u32) -> Option<()> {
        if number >= 10 {
            self.push_number(number / 10)?;
        }
        self.push(&[b'0' + (number % 10) as u8])
    }

    pub(crate) fn set_to_target_of(&mut self, link: Text) -> Option<()> {
        let length = sys::read_link(link, &mut self.bytes).ok()?;
        self.end_at(length)
    }

    pub(crate) fn set_to_link_of(&mut self, descriptor: i32) -> Option<()> {
        self.set(&[b"/proc/thread-self/fd/"])?;
        self.push_number(u32::try_from(descriptor).ok()?)
    }

    /// The absolute path, with no link in it, of what a descriptor stands for.
    pub(crate) fn set_to_path_of(&mut self, descriptor: i32) -> Option<()> {
        if descriptor == CWD {
            let length = sys::working_folder(&mut self.bytes).ok()?;
            self.end_at(length)?;
        } else {
            let mut link = Buffer::<40>::new();
            link.set_to_link_of(descriptor)?;
            self.set_to_target_of(link.text())?;
        }
        self.bytes().starts_with(b"/").then_some(())
    }
}

/// What comes before the last name, with its slash, and that name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    let after_slash = path.iter().rposition(|byte| *byte == b'/');
    path.split_at_checked(after_slash.map_or(0, |at| at + 1))
        .unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Follow,
    DoNotFollow,
}

/// A path as a call gives it.
#[derive(Clone, Copy)]
pub(crate) struct Given {
    pub(crate) folder: i32,
    pub(crate) path: Text,
    pub(crate) links: Links,
}

pub(crate) enum Failure {
    /// The program's call will fail in the same way, or is not about a file.
    NothingAtRisk,
    Unknown,
}

impl Given {
    pub(crate) fn at(folder: i32, path: Text) -> Self {
        Self {
            folder,
            path,
            links: Links::DoNotFollow,
        }
    }

    pub(crate) fn here(path: Text) -> Self {
        Self::at(CWD, path)
    }

    pub(crate) fn followed(self) -> Self {
        Self {
            links: Links::Follow,
            ..self
        }
    }

    /// Writes the absolute path, with no link among its parents, to `into`. Gives what is there, if anything is.
    pub(crate) fn locate(self, into: &mut Path) -> Result<Option<Status>, Failure> {
        // The kernel goes first, so that a bad pointer is the program's error and not our crash.
        let status = status_of(self.folder, self.path)?;
        // SAFETY: the kernel has just read it to its end.
        let given = unsafe { sys::bytes_of(self.path) };
        if given.starts_with(b"/dev/") && !given.starts_with(b"/dev/fd/") {
            return Err(Failure::NothingAtRisk);
        }
        resolve(self.folder, given, into)?;
        match status {
            Some(link) if link.is_link() && self.links == Links::Follow => follow(into),
            _ => Ok(status),
        }
    }
}

pub(crate) fn status_of(folder: i32, path: Text) -> Result<Option<Status>, Failure> {
    const EPERM: i32 = 1;
    match sys::status_at(folder, path, AT_SYMLINK_NOFOLLOW) {
        Ok(status) => Ok(Some(status)),
        Err(ENOENT) => Ok(None),
        Err(EPERM | sys::ENOSYS) => Err(Failure::Unknown),
        Err(_) => Err(Failure::NothingAtRisk),
    }
}

fn resolve(folder: i32, mut given: &[u8], into: &mut Path) -> Result<(), Failure> {
    while let [rest @ .., b'/'] = given {
        given = rest;
    }
    let (parent, name) = match split(given) {
        (_, b"") => return Err(Failure::NothingAtRisk),
        (_, b"." | b"..") => (given, None),
        (parent, name) => (parent, Some(name)),
    };
    if parent.is_empty() || parent == b"./" {
        into.set_to_path_of(folder).ok_or(Failure::Unknown)?;
    } else if resolve_plain_folder(folder, parent, into).is_none() {
        into.set(&[parent]).ok_or(Failure::Unknown)?;
        match File::open(folder, into.text(), O_PATH | O_DIRECTORY) {
            Ok(parent) => into.set_to_path_of(parent.0).ok_or(Failure::Unknown)?,
            Err(ENOENT) => return Err(Failure::NothingAtRisk),
            Err(_) => return Err(Failure::Unknown),
        }
    }
    name.map_or(Some(()), |name| into.push_name(name))
        .ok_or(Failure::Unknown)
}

/// Most folders are named with no link and no dots. Their path is as it is given, which is far quicker than asking `/proc`.
fn resolve_plain_folder(from: i32, given: &[u8], into: &mut Path) -> Option<()> {
    let given = given.strip_suffix(b"/")?;
    let below_root = given.strip_prefix(b"/");
    let names = below_root.or(given.strip_prefix(b"./")).unwrap_or(given);
    let is_odd = |name: &[u8]| matches!(name, b"" | b"." | b"..");
    if names.split(|byte| *byte == b'/').any(is_odd) {
        return None;
    }
    match (below_root, from) {
        (Some(_), _) => into.set(&[b"/"])?,
        (None, CWD) => into.set_to_path_of(CWD)?,
        (None, _) => return None,
    }
    into.push_name(names)?;
    let opened = File::open_folder_without_links(into.text());
    opened.ok().map(drop)
}

/// Goes from link to link, to a path that need not exist.
#[inline(never)]
fn follow(path: &mut Path) -> Result<Option<Status>, Failure> {
    const MOST_LINKS: usize = 40;
    let mut target = Path::new();
    for _ in 0..MOST_LINKS {
        target
            .set_to_target_of(path.text())
            .and_then(|()| path.end_at(split(path.bytes()).0.len()))
            .ok_or(Failure::Unknown)?;
        let parent =
            File::open(CWD, path.text(), O_PATH | O_DIRECTORY).map_err(|_| Failure::Unknown)?;
        resolve(parent.0, target.bytes(), path)?;
        match status_of(CWD, path.text())? {
            Some(link) if link.is_link() => {}
            status => return Ok(status),
        }
    }
    Err(Failure::NothingAtRisk)
}

/// Visits all that is below the folder `path`, each folder before what is in it. `None` if some was left out.
pub(crate) fn walk(path: &mut Path, visit: &mut dyn FnMut(&Path, &Status)) -> Option<()> {
    const MOST_LEVELS: usize = 64;
    walk_levels(path, visit, MOST_LEVELS)
}

fn walk_levels(
    path: &mut Path,
    visit: &mut dyn FnMut(&Path, &Status),
    levels: usize,
) -> Option<()> {
    const NAME_AT: usize = 19;
    let levels_below = levels.checked_sub(1)?;
    let folder = File::open(CWD, path.text(), O_DIRECTORY).ok()?;
    let length = path.bytes().len();
    let mut buffer = [const { MaybeUninit::uninit() }; 384];
    let mut whole = Some(());
    loop {
        let mut entries = folder.read_entries(&mut buffer).ok()?;
        if entries.is_empty() {
            return whole;
        }
        while let Some(&[.., low, high, _]) = entries.first_chunk::<NAME_AT>() {
            let (entry, rest) = entries.split_at_checked(u16::from_ne_bytes([low, high]).into())?;
            let name = entry.get(NAME_AT..)?.split(|byte| *byte == 0).next()?;
            entries = rest;
            if name == b"." || name == b".." {
                continue;
            }
            path.push_name(name)?;
            if let Ok(Some(status)) = status_of(CWD, path.text()) {
                visit(path, &status);
                if status.is_folder() {
                    whole = walk_levels(path, visit, levels_below).and(whole);
                }
            }
            path.end_at(length)?;
        }
    }
}

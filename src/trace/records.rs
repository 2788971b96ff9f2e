//! Reading a trace's log: what was at each path before the command first touched it, and which programs ran.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bstr::BString;

use super::Run;
use super::format::{
    Head, LOG, MARK, RECORDS_AT, RULES_BYTES, Rules, Status, WHOLE, Zone, keeping, kind, rule,
};
use crate::model::{GapCause, raw_path};

/// What was at a path.
pub(super) struct Present {
    pub status: Status,
    pub link_target: BString,
    pub xattrs: Vec<(BString, BString)>,
}

pub(super) struct Touch {
    /// From the path's first record. `None` if nothing was there.
    pub before: Option<Present>,
    pub processes: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Trace {
    rules: Vec<u8>,
    pub(super) keeping_folders: Vec<PathBuf>,
    pub(super) touched: BTreeMap<PathBuf, Touch>,
    /// Why the content of a file, by its kept name, could not be kept.
    pub(super) unkept: HashMap<[u8; 48], GapCause>,
    /// When each process that changed something ended, in nanoseconds.
    pub(super) exits: HashMap<u32, i64>,
    pub(super) programs: Vec<PathBuf>,
    /// Each with one of [`super::format::obstacle`].
    pub(super) left_alone: Vec<(PathBuf, u8)>,
    pub(super) has_connected: bool,
    pub(super) has_missed_calls: bool,
    has_begun: bool,
}

impl Trace {
    /// `None` if the command has no trace, or the library never got into it.
    pub(crate) fn of(run: &Run) -> io::Result<Option<Self>> {
        let mut log = match File::open(run.folder.join(LOG)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => BufReader::new(opened?),
        };
        let mut trace = Self {
            rules: vec![0; RULES_BYTES],
            keeping_folders: run.keeping_folders(),
            has_missed_calls: !run.folder.join(WHOLE).exists(),
            ..Self::default()
        };
        log.read_exact(&mut trace.rules)?;
        log.seek(SeekFrom::Start(RECORDS_AT))?;
        let mut records = Vec::new();
        log.read_to_end(&mut records)?;
        trace.take_all(&records);
        Ok((trace.has_begun || trace.has_missed_calls).then_some(trace))
    }

    fn take_all(&mut self, mut records: &[u8]) {
        while let Some(start) = memchr::memmem::find(records, &MARK) {
            records = &records[start..];
            records = match split_record(records) {
                Some((record, rest)) => {
                    self.take(&record);
                    rest
                }
                None => &records[MARK.len()..],
            };
        }
    }

    fn take(&mut self, record: &Record) {
        let Record { head, path, extra } = *record;
        self.has_begun = true;
        match head.kind {
            kind::ABSENT => self.touch(path, head.process, None),
            kind::PRESENT => {
                if let Some(present) = present_in(extra) {
                    let name = present.status.kept_name();
                    self.unkept
                        .extend(gap_of(head.detail).map(|why| (name, why)));
                    self.touch(path, head.process, Some(present));
                }
            }
            kind::AGAIN => {
                if let Some(touch) = self.touched.get_mut(path) {
                    touch.processes.push(head.process);
                }
            }
            kind::ATTRIBUTE => self.add_attribute(path, extra),
            kind::EXITED => self.exits.extend(plain(extra).map(|at| (head.process, at))),
            kind::STARTED => self.programs.push(path.to_owned()),
            kind::LEFT_ALONE => self.left_alone.push((path.to_owned(), head.detail)),
            kind::CONNECTED => self.has_connected = true,
            _ => {}
        }
    }

    fn touch(&mut self, path: &Path, process: u32, before: Option<Present>) {
        let touch = self.touched.entry(path.to_owned()).or_insert(Touch {
            before,
            processes: Vec::new(),
        });
        touch.processes.push(process);
    }

    /// Only those that follow the path's first record say what it had before.
    fn add_attribute(&mut self, path: &Path, extra: &[u8]) {
        let first = (self.touched.get_mut(path)).filter(|touch| touch.processes.len() == 1);
        if let Some(present) = first.and_then(|touch| touch.before.as_mut())
            && let Some(end) = memchr::memchr(0, extra)
            && !crate::disk::is_systems_own(&extra[..end])
        {
            let attribute = (extra[..end].into(), extra[end + 1..].into());
            present.xattrs.push(attribute);
            present.xattrs.sort();
        }
    }

    pub(super) fn zone_of(&self, path: &Path) -> Zone {
        Rules(&self.rules).zone_of(raw_path::bytes(path))
    }

    /// What is stamped earlier than this, in nanoseconds, is as the snapshot found it.
    pub(super) fn since(&self) -> i64 {
        Rules(&self.rules).number(rule::SINCE)
    }
}

#[derive(Clone, Copy)]
struct Record<'a> {
    head: Head,
    path: &'a Path,
    extra: &'a [u8],
}

/// `None` for a record that a full disk cut short: it does not end where the next begins.
fn split_record(bytes: &[u8]) -> Option<(Record<'_>, &[u8])> {
    let head: Head = plain(bytes)?;
    let body = &bytes[size_of::<Head>()..];
    let (path, rest) = body.split_at_checked(head.path_bytes.into())?;
    let (extra, rest) = rest.split_at_checked(head.extra_bytes as usize)?;
    let path = raw_path::from_bytes(path);
    let is_whole = MARK.starts_with(&rest[..rest.len().min(MARK.len())]);
    is_whole.then_some((Record { head, path, extra }, rest))
}

fn present_in(extra: &[u8]) -> Option<Present> {
    Some(Present {
        status: plain(extra)?,
        link_target: extra[size_of::<Status>()..].into(),
        xattrs: Vec::new(),
    })
}

fn gap_of(outcome: u8) -> Option<GapCause> {
    match outcome {
        keeping::NO_ROOM => Some(GapCause::NoRoom),
        keeping::TOO_LARGE => Some(GapCause::TooManyBytes),
        keeping::UNREADABLE => Some(GapCause::Unreadable),
        _ => None,
    }
}

/// A type of the log, in which any bytes are a value.
trait Plain: Copy {}
impl Plain for Head {}
impl Plain for Status {}
impl Plain for i64 {}

fn plain<T: Plain>(bytes: &[u8]) -> Option<T> {
    let bytes = bytes.get(..size_of::<T>())?;
    // SAFETY: there are enough bytes, and any will do.
    Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

#[cfg(test)]
mod tests {
    use super::{MARK, Trace, kind};

    fn absent(path: &str) -> Vec<u8> {
        let length = (path.len() as u16).to_ne_bytes();
        [
            &MARK[..],
            &[kind::ABSENT, 0],
            &length,
            &[0; 8],
            path.as_bytes(),
        ]
        .concat()
    }

    #[test]
    fn a_record_that_was_cut_short_costs_only_itself() {
        let torn = absent("/a/long/path");
        for kept in MARK.len()..torn.len() {
            let mut trace = Trace::default();
            trace.take_all(&[&absent("/one"), &torn[..kept], &absent("/two")].concat());
            let paths: Vec<_> = trace.touched.keys().collect();
            assert_eq!(paths, ["/one", "/two"], "cut at {kept}");
        }
    }
}

//! A small log of what went wrong where no one was watching, which `doover doctor` reads.

use std::io::{self, Write};
use std::path::Path;

use crate::disk;
use crate::model::Timestamp;
use crate::settings::Settings;
use crate::text::{secrets, shorten, visible};

const FILE: &str = "diagnostics.log";
/// When the file is this long it takes the place of this one, so that the two never hold more than twice as much.
const OLDER_FILE: &str = "diagnostics.old";
const MOST_BYTES: u64 = 32 << 10;
const LINE_COLUMNS: usize = 500;

pub(crate) struct Diagnostic {
    pub at: Timestamp,
    pub topic: String,
    pub text: String,
}

/// Adds a line, with its secrets masked. A failure to do so has nowhere left to go.
pub(crate) fn note(settings: &Settings, topic: &str, text: impl std::fmt::Display) {
    let masked = secrets::mask(&text.to_string()).into_owned();
    let text = visible(&masked).replace(['\n', '\t'], " ");
    let at = Timestamp::now().as_millis();
    let line = format!("{at}\t{topic}\t{}\n", shorten(&text, LINE_COLUMNS));
    let _ = append(&settings.store_dir(), &line);
}

fn append(store: &Path, line: &str) -> io::Result<()> {
    let path = store.join(FILE);
    if path.metadata().is_ok_and(|file| file.len() >= MOST_BYTES) {
        std::fs::rename(&path, store.join(OLDER_FILE))?;
    }
    disk::private_file()
        .append(true)
        .open(path)?
        .write_all(line.as_bytes())
}

/// Oldest first.
pub(crate) fn read(store: &Path) -> Vec<Diagnostic> {
    let text_of = |file: &str| std::fs::read(store.join(file)).unwrap_or_default();
    let text = [text_of(OLDER_FILE), text_of(FILE)].concat();
    String::from_utf8_lossy(&text)
        .lines()
        .filter_map(parse)
        .collect()
}

fn parse(line: &str) -> Option<Diagnostic> {
    let mut fields = line.splitn(3, '\t');
    Some(Diagnostic {
        at: Timestamp::from_millis(fields.next()?.parse().ok()?),
        topic: fields.next()?.to_owned(),
        text: fields.next()?.to_owned(),
    })
}

/// Its lines may name what has been forgotten.
pub(crate) fn clear(store: &Path) {
    for file in [FILE, OLDER_FILE] {
        let _ = std::fs::remove_file(store.join(file));
    }
}

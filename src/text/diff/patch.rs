//! One file's change as a patch in git's format.

use super::{hunks, is_text};

const CONTEXT: usize = 3;
const FILE_TYPE: u32 = 0o170_000;
const SYMLINK: u32 = 0o120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side<'a> {
    /// With its file type bits.
    pub mode: u32,
    /// The content, or a symlink's target.
    pub bytes: &'a [u8],
}

impl Side<'_> {
    /// Git knows three modes: a link, an executable and a plain file.
    fn git_mode(self) -> u32 {
        match self.mode {
            mode if mode & FILE_TYPE == SYMLINK => SYMLINK,
            mode if mode & 0o100 != 0 => 0o100_755,
            _ => 0o100_644,
        }
    }
}

/// The patch from `old` to `new` for a file or symlink at the relative `path`.
/// It is empty where git would see no change, as from mode 644 to 600.
pub fn patch(path: &[u8], old: Option<Side>, new: Option<Side>) -> Vec<u8> {
    let modes = match (old.map(Side::git_mode), new.map(Side::git_mode)) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(from), Some(to)) if (from ^ to) & FILE_TYPE != 0 => {
            return [patch(path, old, None), patch(path, None, new)].concat();
        }
        (Some(from), Some(to)) if from != to => format!("old mode {from:o}\nnew mode {to:o}\n"),
        _ => String::new(),
    };
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| side.bytes));
    if modes.is_empty() && before == after {
        return Vec::new();
    }
    let a = name("a/", path);
    let b = name("b/", path);
    let mut out = format!("diff --git {a} {b}\n{modes}").into_bytes();
    if before == after {
        return out;
    }
    let from = old.map_or("/dev/null", |_| &a);
    let to = new.map_or("/dev/null", |_| &b);
    if is_text(before) && is_text(after) {
        // The tab tells `patch` where a name with spaces ends.
        let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
        out.extend(format!("--- {from}{}\n+++ {to}{}\n", end(from), end(to)).bytes());
        write_hunks(&mut out, before, after);
    } else {
        out.extend(format!("Binary files {from} and {to} differ\n").bytes());
    }
    out
}

fn write_hunks(out: &mut Vec<u8>, old: &[u8], new: &[u8]) {
    for hunk in hunks(old, new, CONTEXT) {
        out.extend(hunk.header().bytes());
        out.push(b'\n');
        for line in &hunk.lines {
            out.extend(line.kind.sign().bytes());
            out.extend_from_slice(line.text(old, new));
            if !out.ends_with(b"\n") {
                out.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// Printable ASCII, in C quotes if any byte needed an escape.
fn name(prefix: &str, path: &[u8]) -> String {
    let mut name = String::from(prefix);
    for &byte in path {
        match byte {
            b'"' | b'\\' | b'\t' | b'\n' | b'\r' => name.extend(char::from(byte).escape_default()),
            b' '..=b'~' => name.push(char::from(byte)),
            _ => name.push_str(&format!("\\{byte:03o}")),
        }
    }
    if name.contains('\\') {
        format!("\"{name}\"")
    } else {
        name
    }
}

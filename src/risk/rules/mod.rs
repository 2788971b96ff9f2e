//! What is known about programs: the shipped rules, compiled by the build script, and the user's.

mod format;
pub(super) mod matching;
pub(super) mod options;
pub(super) mod user;

pub(super) use format::{DatabaseUse, Key, Paths, Reader, Rule, RuleAccess, Runs, Scope};

// COUNT, NAMES, and INDEX: for each name in order, its start and end, and where its rule starts.
include!(concat!(env!("OUT_DIR"), "/rules.rs"));
static ENCODED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin"));

/// How many rules are built in, their cases included.
pub fn shipped_rule_count() -> usize {
    COUNT
}

/// The shipped rule for a call. `python3.12` and `mkfs.ext4` fall to `python` and `mkfs`.
pub(super) fn shipped(program: &str, arguments: &[String]) -> Option<Rule> {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let family = match unversioned {
        "python" | "pypy" | "pip" | "perl" | "ruby" | "php" | "lua" => unversioned,
        _ if program.starts_with("mkfs.") => "mkfs",
        _ if program.contains(' ') => return None,
        _ => program,
    };
    arguments
        .first()
        .and_then(|subcommand| decode(&format!("{family} {subcommand}")))
        .or_else(|| decode(family))
}

fn decode(name: &str) -> Option<Rule> {
    let found = INDEX
        .binary_search_by(|&[start, end, _]| NAMES[start..end].cmp(name))
        .ok()?;
    postcard::from_bytes(&ENCODED[INDEX[found][2]..]).ok()
}

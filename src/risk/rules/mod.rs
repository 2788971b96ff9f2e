//! What is known about programs: the shipped rules, compiled by the build script, and the user's.

mod format;
pub mod options;
pub mod user;

use super::Effect;
pub use format::{Key, Paths, Reach, Reader, Rule, Runs, Scope};

// COUNT, NAMES, and INDEX: for each name in order, its start and end, and where its rule starts.
include!(concat!(env!("OUT_DIR"), "/rules.rs"));
static ENCODED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin"));

/// How many rules are built in, their cases included.
pub fn shipped_rule_count() -> usize {
    COUNT
}

/// The shipped rule for a program. `python3.12` and `mkfs.ext4` fall to `python` and `mkfs`.
pub fn shipped(program: &str) -> Option<Rule> {
    let find = |name: &str| {
        let found = INDEX.binary_search_by(|&[start, end, _]| NAMES[start..end].cmp(name));
        postcard::from_bytes(&ENCODED[INDEX[found.ok()?][2]..]).ok()
    };
    let family = |name: &&str| program.starts_with(name);
    find(program).or_else(|| {
        let versioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let known = ["python", "pypy", "pip", "perl", "ruby", "php", "lua"].contains(&versioned);
        find(known.then_some(versioned).or(["mkfs."].into_iter().find(family))?.trim_end_matches('.'))
    })
}

//! What is known about programs: the shipped rules, compiled by the build script, and the user's.

mod format;
pub(super) mod matching;
pub(super) mod options;
pub(super) mod user;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

pub(super) use format::{DatabaseUse, Key, Paths, Reader, Rule, RuleAccess, Runs, Scope};

// COUNT, NAMES, and INDEX: for each name in order, its start and end, and where its rule starts.
include!(concat!(env!("OUT_DIR"), "/rules.rs"));
static ENCODED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin"));

/// How many rules are built in, their cases included.
pub fn shipped_rule_count() -> usize {
    COUNT
}

/// The shipped rules that a line has needed so far. A loop asks for the same ones many times.
#[derive(Default)]
pub(super) struct ShippedRules {
    by_start: BTreeMap<usize, Rc<Rule>>,
}

impl ShippedRules {
    /// The rule for a call, with only the cases of its subcommand where it is stored so too.
    pub(super) fn for_call(&mut self, program: &str, arguments: &[String]) -> Option<Rc<Rule>> {
        let family = family_of(program)?;
        let narrowed = arguments
            .first()
            .and_then(|subcommand| start_of(&format!("{family} {subcommand}")));
        let start = narrowed.or_else(|| start_of(family))?;
        let rule = match self.by_start.entry(start) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Rc::new(postcard::from_bytes(&ENCODED[start..]).ok()?))
            }
        };
        Some(Rc::clone(rule))
    }
}

pub(super) fn is_shipped_for(program: &str) -> bool {
    family_of(program).and_then(start_of).is_some()
}

/// `python3.12` and `mkfs.ext4` fall to `python` and `mkfs`.
fn family_of(program: &str) -> Option<&str> {
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match unversioned {
        "python" | "pypy" | "pip" | "perl" | "ruby" | "php" | "lua" => Some(unversioned),
        _ if program.starts_with("mkfs.") => Some("mkfs"),
        _ if program.contains(' ') => None,
        _ => Some(program),
    }
}

fn start_of(name: &str) -> Option<usize> {
    let found = INDEX
        .binary_search_by(|&[start, end, _]| NAMES[start..end].cmp(name))
        .ok()?;
    Some(INDEX[found][2])
}

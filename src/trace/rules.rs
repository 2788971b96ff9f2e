//! Telling the library which places to follow, which to pass over, and where to keep things.

use std::path::Path;

use super::format::{RULES_BYTES, Rules, Zone, rule};
use crate::disk;
use crate::model::{Action, Timestamp, raw_path};
use crate::settings::Settings;
use crate::snapshot::{Reach, Snapshot};

/// The kernel's, temporary, or rebuilt by the system.
const SYSTEM_PLACES: [&str; 9] = [
    "/dev",
    "/proc",
    "/sys",
    "/run",
    "/tmp",
    "/var/tmp",
    "/var/cache",
    "/var/log",
    "/var/lock",
];
const REMOVABLE_DISKS: &str = "/run/media";

/// What tools keep in the home and fill again by themselves.
const CACHES_IN_THE_HOME: [&str; 23] = [
    ".cache",
    ".npm",
    ".node-gyp",
    ".yarn/berry",
    ".bun/install/cache",
    ".local/share/pnpm/store",
    ".local/state/pnpm",
    ".config/configstore",
    ".cargo/registry",
    ".cargo/git",
    ".cargo/.global-cache",
    ".cargo/.global-cache-journal",
    ".cargo/.package-cache",
    ".cargo/.package-cache-mutate",
    ".rustup/tmp",
    ".rustup/downloads",
    "go/pkg",
    ".m2/repository",
    ".ivy2/cache",
    ".nuget/packages",
    ".ccache",
    ".wget-hsts",
    ".lesshst",
];

/// Each may name one more place of the kind.
const VARIABLES: [&str; 6] = [
    "TMPDIR",
    "CLAUDE_CODE_TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "CARGO_TARGET_DIR",
    "npm_config_cache",
];

#[derive(Default)]
struct Written(Vec<u8>);

impl Written {
    /// What does not fit is left out, so the rules come in the order of their importance.
    fn add(&mut self, kind: u8, text: &[u8]) {
        const HEAD_AND_END: usize = 6;
        if !text.is_empty() && self.0.len() + text.len() + HEAD_AND_END < RULES_BYTES {
            self.0.push(kind);
            self.0.extend((text.len() as u16).to_le_bytes());
            self.0.extend(text);
        }
    }

    fn place(&mut self, kind: u8, path: &Path) {
        self.add(kind, raw_path::bytes(path));
    }

    fn number(&mut self, kind: u8, number: u64) {
        self.add(kind, number.to_string().as_bytes());
    }

    fn passes_over(&self, path: &Path) -> bool {
        Rules(&self.0).zone_of(raw_path::bytes(path)) == Zone::PassedOver
    }
}

pub(super) fn for_command(
    settings: &Settings,
    action: &Action,
    snapshot: &Snapshot,
    since: Timestamp,
    holding_name: &str,
) -> Vec<u8> {
    let mut rules = Written::default();
    // The clock that stamps files runs a little behind.
    let since = (since - disk::TICK).as_millis().unsigned_abs();
    rules.number(rule::SINCE, since * 1_000_000);
    rules.number(
        rule::MOST_COPIED_BYTES,
        settings.limits.bytes.unwrap_or(u64::MAX),
    );
    rules.number(rule::MIN_FREE_BYTES, settings.min_free_bytes);
    rules.place(rule::SHELTER, &settings.shelter());
    rules.add(rule::HOLDING_NAME, holding_name.as_bytes());
    add_places_to_pass_over(&mut rules, settings);
    add_the_snapshots_places(&mut rules, action, snapshot);
    for name in &settings.skip_dirs {
        // A person may well have a folder of their own called `build`, but none called `node_modules`.
        let is_a_plain_word = name.chars().all(char::is_alphabetic);
        let kind = if is_a_plain_word {
            rule::BUILD_NAME
        } else {
            rule::CACHE_NAME
        };
        rules.add(kind, name.as_bytes());
    }
    rules.0.push(0);
    rules.0
}

fn add_places_to_pass_over(rules: &mut Written, settings: &Settings) {
    rules.place(rule::STORE, &settings.home);
    for place in SYSTEM_PLACES {
        rules.place(rule::PASSED_OVER, Path::new(place));
    }
    rules.place(rule::FOLLOWED, Path::new(REMOVABLE_DISKS));
    let named = VARIABLES.iter().filter_map(|name| settings.env.get(*name));
    for place in named.map(Path::new).filter(|place| place.is_absolute()) {
        rules.place(rule::PASSED_OVER, &disk::resolve(place));
    }
    rules.place(rule::FOLLOWED, &settings.user_home);
    for cache in CACHES_IN_THE_HOME {
        rules.place(rule::PASSED_OVER, &settings.user_home.join(cache));
    }
}

/// Whatever the snapshot watches is followed too, wherever it lies, so that its changes can be told from others'.
fn add_the_snapshots_places(rules: &mut Written, action: &Action, snapshot: &Snapshot) {
    let project = if action.gaps.is_empty() {
        rule::SAVED_PROJECT
    } else {
        rule::PROJECT
    };
    let (projects, others): (Vec<_>, Vec<_>) =
        (snapshot.roots.iter()).partition(|root| root.reach.is_project());
    for root in projects {
        rules.place(project, &root.path);
    }
    for root in others {
        if root.reach != Reach::Shallow && rules.passes_over(&root.path) {
            rules.place(rule::FOLLOWED, &root.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Rules, Written, Zone};

    #[test]
    fn the_innermost_rule_decides() {
        let mut written = Written::default();
        let all = "D/tmp/h/.doover O/tmp F/tmp/h O/tmp/h/.cache S/tmp/h/p bbuild cnode_modules \0end F/tmp/x";
        for rule in all.split(' ').map(str::as_bytes) {
            written.add(rule[0], &rule[1..]);
        }
        let rules = Rules(&written.0);
        for (path, zone) in [
            ("/etc/hosts", Zone::Followed),
            ("/tmp/x", Zone::PassedOver),
            ("/tmpfile", Zone::Followed),
            ("/tmp/h", Zone::Followed),
            ("/tmp/h/.cache/a", Zone::PassedOver),
            ("/tmp/h/.doover/inbox", Zone::Store),
            ("/tmp/h/.doover2", Zone::Followed),
            ("/tmp/h/build/plan.txt", Zone::Followed),
            ("/tmp/h/x/node_modules/a", Zone::Build),
            ("/tmp/h/p/src/a", Zone::Saved),
            ("/tmp/h/p/build", Zone::Build),
            ("/tmp/h/p/builder", Zone::Saved),
            ("/tmp/h/p/.git/refs/heads/build", Zone::Saved),
        ] {
            assert_eq!(rules.zone_of(path.as_bytes()), zone, "{path}");
        }
    }
}

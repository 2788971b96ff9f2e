//! The warm-up: saving a project in the background, so that a command finds little left to do.
//!
//! It works in rounds, and closes the store between them. So no hook waits long for one of its
//! transactions, and no cleanup for its lock. In a large project it then starts the watcher.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::scan::{Moment, Scanner};
use super::watched::Hints;
use super::watcher::{self, Address, Connection, Pace};
use super::{Snapshot, project_of};
use crate::disk;
use crate::model::{Effect, Gap, GapCause};
use crate::risk::Risk;
use crate::settings::Settings;
use crate::store::Store;

/// From this many entries, a walk is slow.
pub(super) const LARGE_PROJECT: u64 = 20_000;

const TIME_FOR_A_ROUND: Duration = Duration::from_secs(60);
const MOST_ROUNDS: usize = 100;
const PAUSE: Duration = Duration::from_millis(10);
const PATIENCE_WITH_WATCHER: Duration = Duration::from_secs(5);

/// A file beside the watcher's that says when a warm-up was last at work. One that succeeds removes it.
const MARK: &str = "warming";
const RETRY_AFTER: Duration = Duration::from_mins(10);

/// What one round found.
#[derive(Default)]
struct Round {
    entries: u64,
    /// How many files and folders are left for the next.
    left: usize,
    bytes_read: u64,
    /// The project, if it is large.
    large: Option<PathBuf>,
}

/// Saves all of the project around `cwd`. `start_watcher` starts a process that calls [`super::watch`].
pub(crate) fn warm(settings: &Settings, cwd: &Path, start_watcher: impl Fn(&Path)) -> Result<()> {
    // Databases have a warm-up of their own, which gives way to commands.
    let mut files_only = settings.clone();
    files_only.databases.is_on = false;
    let settings = &files_only;
    let last = save_all(settings, cwd)?;
    let Some(project) = last.large.filter(|project| watcher::can_watch(project)) else {
        return Ok(());
    };
    let address = Address::of(&settings.store_dir(), &project);
    if !is_running(&address) {
        start_watcher(&project);
        wait_until_running(&address);
        // The first round tells the watcher which build folders matter, and the second finds them watched.
        for _ in 0..2 {
            if is_running(&address) {
                round(settings, cwd, u64::MAX)?;
            }
        }
    }
    if last.left == 0 && is_running(&address) {
        let _ = std::fs::remove_file(address.file(MARK));
    }
    Ok(())
}

fn save_all(settings: &Settings, cwd: &Path) -> Result<Round> {
    let mut last = Round::default();
    let mut bytes_read = 0;
    for _ in 0..MOST_ROUNDS {
        // Each round walks what is saved already, so rounds grow with that.
        let this = round(settings, cwd, (last.entries / 8).max(LARGE_PROJECT))?;
        if let Some(project) = &this.large {
            mark(&Address::of(&settings.store_dir(), project));
        }
        bytes_read += this.bytes_read;
        let has_advanced = this.entries > last.entries || this.left < last.left;
        let is_over_limit = settings.limits.bytes.is_some_and(|most| bytes_read >= most);
        last = this;
        if last.left == 0 || !has_advanced || is_over_limit {
            break;
        }
        std::thread::sleep(PAUSE);
        if !settings.store_dir().is_dir() {
            return Ok(Round::default());
        }
    }
    Ok(last)
}

fn round(settings: &Settings, cwd: &Path, most_new_entries: u64) -> Result<Round> {
    let risk = Risk {
        effect: Effect::Unknown,
        projects: vec![cwd.to_owned()],
        ..Risk::default()
    };
    let store = Store::open(settings)?;
    let mut scanner = Scanner::new(&store, Moment::Before, Some(TIME_FOR_A_ROUND));
    scanner.pace = Pace::Background;
    scanner.hints = Hints::Ignore;
    scanner.most_new_entries = most_new_entries;
    let taken = Snapshot::take_with(&mut scanner, &risk, cwd, Some(TIME_FOR_A_ROUND))?;
    let mut roots = taken.snapshot.roots.into_iter();
    let project = roots.find(|root| root.reach.is_project());
    Ok(Round {
        entries: scanner.entries_walked,
        left: count_left_for_later(&taken.gaps),
        bytes_read: taken.bytes_read,
        large: project
            .filter(|_| scanner.entries_walked >= LARGE_PROJECT)
            .map(|root| root.path),
    })
}

/// How much of these gaps another snapshot would take in.
pub(super) fn count_left_for_later(gaps: &[Gap]) -> usize {
    use GapCause::{OutOfTime, TooManyFiles, Unlisted};
    let is_passing = |gap: &&Gap| matches!(gap.why, OutOfTime | TooManyFiles | Unlisted);
    gaps.iter().filter(is_passing).map(|gap| gap.count).sum()
}

fn is_running(address: &Address) -> bool {
    Connection::open(address, Pace::Hurried).is_ok()
}

fn wait_until_running(address: &Address) {
    let start = Instant::now();
    while !is_running(address) && start.elapsed() < PATIENCE_WITH_WATCHER {
        std::thread::sleep(PAUSE);
    }
}

/// Whether the caller should start a warm-up of this root: it is a project, and none is at work or has just failed.
pub(super) fn claim_warm_up(store: &Store, root: &Path) -> bool {
    let address = Address::of(store.dir(), root);
    let is_recent = disk::age_of(&address.file(MARK)).is_some_and(|age| age < RETRY_AFTER);
    !is_recent && project_of(root, store.settings()) == root && mark(&address)
}

fn mark(address: &Address) -> bool {
    let write = |()| disk::write_private(&address.file(MARK), "\n");
    address.prepare().and_then(write).is_ok()
}

//! A project with two stores: one whose scans follow a watcher, and one whose scans walk.
//!
//! The watcher is driven by hand and reads nothing between scans, so its queue overflows exactly
//! when a test wants it to.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::model::{Body, GapCause, Hash, Node, Reach, Root, raw_path};
use crate::settings::Settings;
use crate::snapshot::scan::{Moment, Scanner};
use crate::snapshot::watcher::server::Watcher;
use crate::snapshot::watcher::{Address, Connection, Pace, can_watch};
use crate::store::Store;

/// Limits of watches: one that leaves room to watch each file, and one that does so only for folders.
pub(super) const PLENTY: usize = 100_000;
pub(super) const FOR_FOLDERS_ONLY: usize = 800;

pub(super) struct Rig {
    pub project: PathBuf,
    pub outside: PathBuf,
    pub settings: Settings,
    pub tracked: Vec<PathBuf>,
    pub watcher: Option<Watcher>,
    of_walker: Settings,
    limit: usize,
    _scratch: tempfile::TempDir,
}

struct Seen {
    nodes: BTreeMap<PathBuf, Node>,
    work_trees: Vec<PathBuf>,
    links: Vec<PathBuf>,
    entries_walked: u64,
    is_settled: bool,
}

pub(super) fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl Rig {
    /// `None` where the scratch folder is on a disk that is not watched.
    pub(super) fn new(limit: usize) -> Option<Self> {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        if !can_watch(&home) {
            assert!(std::env::var_os("DOOVER_TEST_ALL").is_none());
            let _ = writeln!(
                std::io::stderr(),
                "skipped a test that needs a disk that can be watched"
            );
            return None;
        }
        let mut rig = Self {
            project: home.join("project"),
            outside: home.join("outside"),
            settings: settings_for(&home, "store"),
            tracked: Vec::new(),
            watcher: None,
            of_walker: settings_for(&home, "walker"),
            limit,
            _scratch: scratch,
        };
        for number in 0..240 {
            let path = format!("d{}/d{}/f{}", number % 5, number % 8, number / 40);
            rig.write(&path, "first");
        }
        for name in ["HEAD", "objects/none", "refs/none", "info/exclude"] {
            rig.write(&format!(".git/{name}"), "");
        }
        rig.write(".gitignore", "target\n");
        rig.write("d1/target/d1/f1", "built");
        rig.write("d2/dist/d1/f1", "not ignored");
        write(&rig.outside.join("f0"), "outside");
        Store::open(&rig.settings).unwrap();
        rig.restart_watcher();
        Some(rig)
    }

    pub(super) fn path(&self, inside: &str) -> PathBuf {
        self.project.join(inside)
    }

    pub(super) fn write(&self, inside: &str, text: &str) {
        write(&self.path(inside), text);
    }

    pub(super) fn restart_watcher(&mut self) {
        self.watcher = None;
        self.watcher = Watcher::start(&self.settings.home, &self.project, self.limit).unwrap();
    }

    /// Makes more events than the kernel queues.
    pub(super) fn overflow(&self) {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
        for _ in 0..limit.trim().parse::<usize>().unwrap().div_ceil(2) + 1 {
            fs::File::open(&self.project).unwrap();
        }
    }

    /// Scans until no stamp is so fresh that it is looked at again anyway, which would hide a lost event.
    pub(super) fn settle(&mut self) {
        assert!((0..10_000).any(|_| self.scan_with_watcher().is_settled));
        self.scan_with_watcher();
    }

    /// Checks that both scans find the same. True if the one with the watcher looked at under half as much.
    #[track_caller]
    pub(super) fn compare(&mut self, story: &str) -> bool {
        let hinted = self.scan_with_watcher();
        let walked = scan(&self.of_walker, &self.project, &self.tracked);
        for path in hinted.nodes.keys().chain(walked.nodes.keys()) {
            let sides = [&hinted, &walked].map(|seen| seen.nodes.get(path));
            assert_eq!(sides[0], sides[1], "{path:?} after {story}");
        }
        assert_eq!(hinted.work_trees, walked.work_trees, "after {story}");
        assert_eq!(hinted.links, walked.links, "after {story}");
        2 * hinted.entries_walked < walked.entries_walked
    }

    fn scan_with_watcher(&mut self) -> Seen {
        let address = Address::of(&self.settings.home, &self.project);
        let is_done = AtomicBool::new(false);
        let scan_and_wake = || {
            let scan = || scan(&self.settings, &self.project, &self.tracked);
            let seen = catch_unwind(AssertUnwindSafe(scan));
            is_done.store(true, SeqCst);
            let _ = Connection::open(&address, Pace::Background);
            seen
        };
        let seen = std::thread::scope(|threads| {
            let scanning = threads.spawn(scan_and_wake);
            while let Some(watcher) = self.watcher.as_mut().filter(|_| !is_done.load(SeqCst)) {
                if watcher.answer_one().is_err() {
                    self.watcher = None;
                }
            }
            scanning.join().unwrap()
        });
        seen.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn settings_for(home: &Path, store: &str) -> Settings {
    let env = [
        ("HOME", home.to_str().unwrap()),
        ("DOOVER_HOME", store),
        ("DOOVER_MIN_FREE_BYTES", "0"),
    ];
    Settings::resolve(env.map(|(name, value)| (name.into(), value.into())).into()).unwrap()
}

fn scan(settings: &Settings, project: &Path, tracked: &[PathBuf]) -> Seen {
    let store = Store::open(settings).unwrap();
    let mut scanner = Scanner::new(&store, Moment::Before, None);
    scanner.pace = Pace::Background;
    scanner.tracked_build_folders = tracked.to_vec();
    let mut roots = vec![Root {
        path: project.to_owned(),
        reach: Reach::WorkTree,
        node: None,
    }];
    scanner.scan(&mut roots).unwrap();
    scanner.work_trees.sort();
    scanner.links.sort();
    let mut seen = Seen {
        nodes: BTreeMap::new(),
        work_trees: scanner.work_trees,
        links: scanner.links,
        entries_walked: scanner.entries_walked,
        is_settled: true,
    };
    seen.add(&store, project.to_owned(), roots.remove(0).node.unwrap());
    seen
}

impl Seen {
    /// Leaves out of each node what depends on when it was looked at.
    fn add(&mut self, store: &Store, path: PathBuf, mut node: Node) {
        match node.body {
            Body::Folder(hash) => {
                for (name, below) in store.contents().listing::<Node>(&hash).unwrap() {
                    self.add(store, path.join(raw_path::from_bytes(&name)), below);
                }
                node.body = Body::Folder(Hash::from_bytes([0; 32]));
            }
            Body::Unsaved(GapCause::EmptyBuildFolder) => {
                node.body = Body::Unsaved(GapCause::BuildFolder);
                node.settled = true;
            }
            Body::File(hash) => assert!(store.contents().object(&hash).unwrap().is_some()),
            _ => {}
        }
        self.is_settled &= std::mem::take(&mut node.settled);
        self.nodes.insert(path, node);
    }
}

//! A scratch home, and the means to time processes in it.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::Options;

/// Opaque to doover and to the peer. It is journaled, not run.
pub const OPAQUE: &str = "./deploy.sh --all";

pub const COMMIT_ALL: &str = "git add -Af; git -c user.name=speed -c user.email=speed@example.com -c gc.auto=0 commit -qm tree; git gc -q";

pub struct Scratch {
    folder: tempfile::TempDir,
    pub project: PathBuf,
}

/// One of the two programs, with a store of its own.
pub struct Tool<'a> {
    scratch: &'a Scratch,
    binary: &'a Path,
    pub store: PathBuf,
    calls: Cell<usize>,
    /// The most memory that any of its processes took since this was last reset.
    pub peak_bytes: Cell<u64>,
}

impl Scratch {
    pub fn new(options: &Options) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("speed-")
            .tempdir_in(options.dir.clone().unwrap_or_else(std::env::temp_dir))
            .unwrap();
        let project = folder.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&project).unwrap();
        let scratch = Self { folder, project };
        scratch.sh("git init -q");
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project.with_file_name(name)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .current_dir(&self.project);
        command
    }

    pub fn sh(&self, script: &str) {
        time(self.command("sh").args(["-ec", script]), "");
    }

    /// This build, and the earlier one if it was given.
    pub fn builds<'a>(&'a self, options: &'a Options) -> Vec<Tool<'a>> {
        let earlier = (options.earlier.iter()).map(|binary| self.tool(binary, "earlier"));
        let ours = self.tool(&options.binary, "ours");
        [ours].into_iter().chain(earlier).collect()
    }

    pub fn tool<'a>(&'a self, binary: &'a Path, store: &str) -> Tool<'a> {
        Tool {
            scratch: self,
            binary,
            store: self.path(store),
            calls: Cell::new(0),
            peak_bytes: Cell::new(0),
        }
    }
}

impl Tool<'_> {
    pub fn run_on(&self, arguments: &[&str], input: &str) -> Duration {
        let mut command = self.scratch.command(self.binary);
        // A cleanup in the background would be charged to whatever is timed next.
        command
            .args(arguments)
            .env("DOOVER_HOME", &self.store)
            .env("DOOVER_GC_EVERY", "0");
        let (took, peak_bytes) = measure(&mut command, input);
        self.peak_bytes.set(self.peak_bytes.get().max(peak_bytes));
        took
    }

    pub fn run(&self, line: &str) -> Duration {
        self.run_on(&line.split(' ').collect::<Vec<_>>(), "")
    }

    /// The time of the two hooks. `between` stands in for the command, and is not timed.
    pub fn around(&self, command: &str, between: impl FnOnce()) -> Duration {
        self.around_with(&[], command, between)
    }

    /// `options` go to both hooks.
    pub fn around_with(&self, options: &[&str], command: &str, between: impl FnOnce()) -> Duration {
        self.calls.set(self.calls.get() + 1);
        let event = |name: &str| {
            let event = json!({
                "session_id": "speed", "transcript_path": "/dev/null", "cwd": self.scratch.project, "hook_event_name": name,
                "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": format!("call-{}", self.calls.get()),
                "tool_response": { "stdout": "", "stderr": "", "interrupted": false }, "duration_ms": 600_000,
            });
            event.to_string()
        };
        let hook = |phase, input: &str| self.run_on(&[&["hook", phase], options].concat(), input);
        let before = hook("pre", &event("PreToolUse"));
        between();
        before + hook("post", &event("PostToolUse"))
    }

    /// The first file of this kind that a watcher or a warm-up keeps in the store.
    pub fn watchers_file(&self, extension: &str) -> Option<PathBuf> {
        let files = self.store.join("watchers").read_dir().ok()?.flatten();
        let mut paths = files.map(|file| file.path());
        paths.find(|path| path.extension() == Some(extension.as_ref()))
    }

    /// In a large project, the first hook starts a warm-up, which would be charged to whatever is timed next.
    pub fn wait_for_warm_up(&self) {
        const PATIENCE: Duration = Duration::from_secs(120);
        let start = Instant::now();
        while self.watchers_file("warming").is_some() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn reset(&self) {
        let _ = std::fs::remove_dir_all(&self.store);
        self.peak_bytes.set(0);
        settle();
    }

    pub fn store_bytes(&self) -> u64 {
        fn size(path: &Path) -> u64 {
            use std::os::unix::fs::MetadataExt;
            let found = path.symlink_metadata().unwrap();
            let below = path
                .read_dir()
                .into_iter()
                .flatten()
                .map(|entry| size(&entry.unwrap().path()));
            below.sum::<u64>()
                + if found.is_file() && found.nlink() == 1 {
                    found.len()
                } else {
                    0
                }
        }
        size(&self.store)
    }

    /// Whether the newest action was covered whole.
    pub fn has_gaps(&self) -> bool {
        let output = self
            .scratch
            .command(self.binary)
            .env("DOOVER_HOME", &self.store)
            .args(["log", "-n", "1", "--json"])
            .output()
            .unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()[0]["gaps"] != json!([])
    }
}

/// Lets the disk and the clock catch up, so that one measurement does not pay for the one before.
pub fn settle() {
    rustix::fs::sync();
    std::thread::sleep(Duration::from_millis(50));
}

pub fn time(command: &mut Command, input: &str) -> Duration {
    measure(command, input).0
}

#[allow(
    clippy::zombie_processes,
    reason = "wait4 reaps it, and tells its memory too"
)]
fn measure(command: &mut Command, input: &str) -> (Duration, u64) {
    let start = Instant::now();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    // SAFETY: all zeros is a valid `rusage`, and both pointers are valid for the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        (status, usage)
    };
    let took = start.elapsed();
    assert_eq!(status, 0, "{command:?} failed");
    (
        took,
        usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 },
    )
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[(times.len() * percent / 100).min(times.len() - 1)]
}

pub fn median(rounds: usize, mut one: impl FnMut() -> Duration) -> Duration {
    percentile((0..rounds).map(|_| one()).collect(), 50)
}

/// The median of each build, when each round times them all once.
pub fn in_turn(builds: &[Tool], rounds: usize, mut work: impl FnMut(&Tool) -> Duration) -> String {
    let [cell] = each_in_turn(builds, rounds, |tool| [work(tool)]);
    cell
}

/// The same for work that gives several times.
pub fn each_in_turn<const TIMES: usize>(
    builds: &[Tool],
    rounds: usize,
    mut work: impl FnMut(&Tool) -> [Duration; TIMES],
) -> [String; TIMES] {
    let mut results = vec![Vec::new(); builds.len()];
    for _ in 0..rounds {
        for (own, tool) in results.iter_mut().zip(builds) {
            own.push(work(tool));
        }
    }
    std::array::from_fn(|nth| {
        let median = |own: &Vec<[Duration; TIMES]>| {
            show(percentile(own.iter().map(|times| times[nth]).collect(), 50))
        };
        side_by_side(results.iter().map(median))
    })
}

/// The figure of this build, with that of the earlier one in brackets.
pub fn side_by_side(mut figures: impl Iterator<Item = String>) -> String {
    let ours = figures.next().unwrap();
    figures.fold(ours, |cell, earlier| format!("{cell} ({earlier})"))
}

pub fn show(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        ms if ms < 20.0 => format!("{ms:.1} ms"),
        ms if ms < 1000.0 => format!("{ms:.0} ms"),
        ms => format!("{:.2} s", ms / 1e3),
    }
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

pub fn heading(columns: &[&str]) {
    println!(
        "\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

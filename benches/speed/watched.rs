//! An opaque command that edits one file of a very large project, beside shadow git.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::Options;
use crate::rig::{OPAQUE, Scratch, Tool, heading, percentile, row, settle, show, size, time};
use crate::tree::{Shape, USUAL};

const ROUNDS: usize = 11;
const IDLE: Duration = Duration::from_secs(2);

/// A shadow repository, as checkpoints are made.
struct Shadow<'a> {
    scratch: &'a Scratch,
    program: &'a Path,
    name: &'static str,
}

impl Shadow<'_> {
    fn git(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.scratch.command(self.program);
        command
            .env("GIT_DIR", self.scratch.path(self.name))
            .env("GIT_WORK_TREE", &self.scratch.project)
            .args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Duration {
        time(&mut self.git(arguments), "")
    }

    fn checkpoint(&self) -> Duration {
        self.run(&["add", "-A"]) + self.run(&["write-tree"])
    }

    fn around(&self, between: impl FnOnce()) -> Duration {
        let before = self.checkpoint();
        between();
        before + self.checkpoint()
    }

    /// False if this git has no monitor for this system.
    fn start_monitor(&self) -> bool {
        self.run(&["config", "core.fsmonitor", "true"]);
        self.run(&["config", "feature.manyFiles", "true"]);
        let started = self.git(&["fsmonitor--daemon", "start"]).output();
        started.is_ok_and(|output| output.status.success())
    }
}

pub fn run(options: &Options) {
    heading(&[
        "Files",
        "Warm-up",
        "Hooks, one file edited",
        "Shadow git",
        "Shadow git with fsmonitor",
        "The watcher's memory",
        "Its processor time in 2 s of rest",
    ]);
    options.files.iter().for_each(|files| race(options, *files));
}

fn race(options: &Options, files: usize) {
    let scratch = Scratch::new(options);
    let shape = Shape {
        files,
        mean_bytes: 100,
        ..USUAL
    };
    shape.build(&scratch.project);
    settle();
    let tool = scratch.tool(&options.binary, "ours");
    let start = Instant::now();
    tool.run_on(&["hook", "--warm", scratch.project.to_str().unwrap()], "");
    let warm_up = start.elapsed();

    let [plain, monitored] = ["shadow", "monitored"].map(|name| Shadow {
        scratch: &scratch,
        program: &options.git,
        name,
    });
    plain.run(&["init", "-q"]);
    plain.checkpoint();
    scratch.sh("cp -al ../shadow ../monitored");
    let monitored = monitored.start_monitor().then_some(monitored);
    settle();

    let mut random = fastrand::Rng::with_seed(7);
    let mut edit = || {
        let file = shape.file(&scratch.project, random.usize(..files));
        std::fs::write(file, random.u64(..).to_string()).unwrap();
    };
    let mut times: [Vec<Duration>; 3] = Default::default();
    for _ in 0..ROUNDS {
        times[0].push(tool.around(OPAQUE, &mut edit));
        assert!(!tool.has_gaps(), "the project is not covered");
        times[1].push(plain.around(&mut edit));
        times[2].extend(monitored.iter().map(|git| git.around(&mut edit)));
    }
    monitored.inspect(|git| _ = git.run(&["fsmonitor--daemon", "stop"]));

    let medians = times.map(|times| (!times.is_empty()).then(|| percentile(times, 50)));
    let ours = medians[0].unwrap();
    let rival = |median: Option<Duration>| match median {
        Some(time) => format!("{} ({:.0}x)", show(time), time.div_duration_f64(ours)),
        None => "does not run here".to_owned(),
    };
    let [memory, rest] = watcher_at_rest(&tool).unwrap_or(["no watcher".to_owned(), String::new()]);
    row(&[
        files.to_string(),
        show(warm_up),
        show(ours),
        rival(medians[1]),
        rival(medians[2]),
        memory,
        rest,
    ]);
}

/// Its peak memory, and the processor time that it takes while nothing happens.
fn watcher_at_rest(tool: &Tool) -> Option<[String; 2]> {
    let lock = std::fs::read_to_string(tool.watchers_file("lock")?).ok()?;
    let process = Path::new("/proc").join(lock.split(' ').next()?);
    let number_after = |file: &str, label: &str| -> Option<u64> {
        let text = std::fs::read_to_string(process.join(file)).ok()?;
        text.split_once(label)?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    settle();
    let before = number_after("schedstat", "")?;
    std::thread::sleep(IDLE);
    let used = Duration::from_nanos(number_after("schedstat", "")? - before);
    Some([size(number_after("status", "VmHWM:")? * 1024), show(used)])
}

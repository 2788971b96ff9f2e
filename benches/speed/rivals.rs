//! doover beside the peer, a shadow git repository and the floor, in the usual tree.

use std::path::PathBuf;
use std::time::Duration;

use crate::rig::{OPAQUE, Scratch, Tool, heading, percentile, row, settle, show, size, time};
use crate::tree::{Shape, USUAL, large_file};
use crate::{Options, floor};

type Contender<'a> = Option<&'a dyn Fn() -> Duration>;

struct Race<'a> {
    ours: Tool<'a>,
    peer: Option<Tool<'a>>,
    earlier: Option<Tool<'a>>,
}

/// The times of one contender in one row.
struct Lane<'a> {
    run: Contender<'a>,
    times: Vec<Duration>,
}

impl Lane<'_> {
    /// A contender that takes seconds drops out after three rounds.
    fn run_once(&mut self) {
        let has_had_enough = self
            .times
            .get(2)
            .is_some_and(|time| *time > Duration::from_secs(2));
        if let Some(run) = self.run.filter(|_| !has_had_enough) {
            self.times.push(run());
        }
    }

    fn median(self) -> Option<Duration> {
        self.run.map(|_| percentile(self.times, 50))
    }
}

impl<'a> Race<'a> {
    fn in_project(scratch: &'a Scratch, options: &'a Options) -> Self {
        let tool = |binary: &'a Option<PathBuf>, store| Some(scratch.tool(binary.as_ref()?, store));
        Self {
            ours: scratch.tool(&options.binary, "ours"),
            peer: tool(&options.peer, "peer"),
            earlier: tool(&options.earlier, "earlier"),
        }
    }

    fn heading(&self) {
        let mut columns = vec!["Work", "doover", "Peer", "Shadow git", "Floor"];
        columns.extend(self.earlier.as_ref().map(|_| "Earlier"));
        heading(&columns);
    }

    /// Each round times every contender once, so that a change in the machine's mood hits them all.
    fn row(
        &self,
        name: &str,
        rounds: usize,
        work: &dyn Fn(&Tool) -> Duration,
        shadow: Contender,
        floor: Contender,
    ) {
        let ours = || work(&self.ours);
        let peer = self.peer.as_ref().map(|peer| move || work(peer));
        let earlier = self.earlier.as_ref().map(|earlier| move || work(earlier));
        let contenders: [Contender; 5] = [
            Some(&ours),
            peer.as_ref().map(|peer| peer as _),
            shadow,
            floor,
            earlier.as_ref().map(|earlier| earlier as _),
        ];
        let mut lanes = contenders.map(|run| Lane {
            run,
            times: Vec::new(),
        });
        for _ in 0..rounds {
            lanes.iter_mut().for_each(Lane::run_once);
        }
        let [ours, peer, shadow, floor, earlier] = lanes.map(Lane::median);
        let ours = ours.unwrap();
        let beside_ours = |time: Duration, digits: usize| {
            format!("{} ({:.digits$}x)", show(time), time.div_duration_f64(ours))
        };
        let rival =
            |time: Option<Duration>| time.map(|time| beside_ours(time, 1)).unwrap_or_default();
        let mut cells = vec![
            name.to_owned(),
            show(ours),
            rival(peer),
            rival(shadow),
            floor.map(show).unwrap_or_default(),
        ];
        cells.extend(earlier.map(|time| beside_ours(time, 2)));
        row(&cells);
    }
}

pub fn shadow_git(scratch: &Scratch) -> Duration {
    let git = |arguments: &[&str]| {
        time(
            scratch
                .command("git")
                .env("GIT_DIR", scratch.path("shadow"))
                .env("GIT_WORK_TREE", &scratch.project)
                .args(arguments),
            "",
        )
    };
    git(&["add", "-Af"]) + git(&["write-tree"])
}

pub fn new_shadow(scratch: &Scratch) {
    scratch.sh("rm -rf ../shadow; git init -q --bare ../shadow");
    settle();
}

fn small_project(options: &Options) {
    let scratch = Scratch::new(options);
    Shape {
        files: 200,
        ..USUAL
    }
    .build(&scratch.project);
    new_shadow(&scratch);
    Race::in_project(&scratch, options).row(
        "Opaque command in a project of 200 files",
        101,
        &|tool| tool.around(OPAQUE, || {}),
        Some(&|| shadow_git(&scratch) + shadow_git(&scratch)),
        Some(&|| time(&mut floor::walk(&scratch.project), "") * 2),
    );
}

pub fn run(options: &Options) {
    let scratch = Scratch::new(options);
    let tree = scratch.project.join("tree");
    USUAL.build(&tree);
    let race = Race::in_project(&scratch, options);
    let Race {
        ours,
        peer,
        earlier,
    } = &race;
    let twice = |once: &dyn Fn() -> Duration| once() + once();
    race.heading();
    settle();

    let nothing = || twice(&|| time(&mut scratch.command("/usr/bin/true"), ""));
    race.row(
        "Read-only command, pre and post",
        201,
        &|tool| tool.around("git log --oneline | head -5", || {}),
        None,
        Some(&nothing),
    );

    let first = |tool: &Tool| {
        tool.reset();
        let mut before = Duration::ZERO;
        let start = std::time::Instant::now();
        tool.around(OPAQUE, || before = start.elapsed());
        before
    };
    let first_shadow = || {
        new_shadow(&scratch);
        shadow_git(&scratch)
    };
    let copy = || {
        scratch.sh("rm -f ../pack");
        settle();
        time(&mut floor::copy(&tree, &scratch.path("pack")), "")
    };
    race.row(
        "First snapshot",
        7,
        &first,
        Some(&first_shadow),
        Some(&copy),
    );
    let first_peak = ours.peak_bytes.take();

    let (shadow, walk) = (
        || twice(&|| shadow_git(&scratch)),
        || twice(&|| time(&mut floor::walk(&scratch.project), "")),
    );
    race.row(
        "Opaque command, warm, pre and post",
        41,
        &|tool| tool.around(OPAQUE, || {}),
        Some(&shadow),
        Some(&walk),
    );
    let warm_peak = ours.peak_bytes.take();

    let growth = |tool: &Tool, commands: u64| {
        let stored = || {
            tool.run("gc");
            tool.store_bytes()
        };
        let before = stored();
        (0..commands).for_each(|_| _ = tool.around(OPAQUE, || {}));
        size(stored().saturating_sub(before) / commands)
    };
    let mut growth_row = vec![
        "Disk for each command that changes nothing".to_owned(),
        growth(ours, 200),
        peer.as_ref()
            .map(|peer| growth(peer, 2))
            .unwrap_or_default(),
        String::new(),
        String::new(),
    ];
    growth_row.extend(earlier.as_ref().map(|earlier| growth(earlier, 200)));

    let undo_after = |tool: &Tool, command: &str, accident: &dyn Fn()| {
        tool.around(command, accident);
        settle();
        let took = tool.run("undo");
        assert!(
            USUAL.file(&tree, 4_321).exists(),
            "the undo restored nothing"
        );
        settle();
        took
    };
    let plain_copy = || {
        scratch.sh("rm -rf ../copy");
        settle();
        time(
            scratch
                .command("sh")
                .args(["-c", "cp -R tree ../copy && sync"]),
            "",
        )
    };
    let lose_one = || std::fs::remove_file(USUAL.file(&tree, 4_321)).unwrap();
    race.row(
        "Undo one file after an opaque command",
        41,
        &|tool| undo_after(tool, OPAQUE, &lose_one),
        None,
        None,
    );
    race.row(
        "Undo `rm -rf` of the tree",
        7,
        &|tool| {
            undo_after(tool, "rm -rf tree", &|| {
                std::fs::remove_dir_all(&tree).unwrap()
            })
        },
        None,
        Some(&plain_copy),
    );

    let remove_small = |tool: &Tool| {
        scratch.sh("date +%N > notes.txt");
        settle();
        tool.around("rm notes.txt", || scratch.sh("rm notes.txt"))
    };
    race.row(
        "`rm` of a small file that git does not have, pre and post",
        41,
        &remove_small,
        None,
        None,
    );

    let remove_large = |tool: &Tool| {
        large_file(&scratch.project.join("large.bin"), 1024);
        tool.reset();
        tool.around("ls", || {});
        tool.around("rm large.bin", || scratch.sh("rm large.bin"))
    };
    race.row(
        "`rm` of a 1 GiB file, pre and post",
        15,
        &remove_large,
        None,
        None,
    );
    small_project(options);
    row(&growth_row);
    println!(
        "\nThe hook's peak memory: {} in the first snapshot, {} warm.",
        size(first_peak),
        size(warm_peak)
    );
}

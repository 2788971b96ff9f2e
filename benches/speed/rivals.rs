//! doover beside the peer, a shadow git repository and the floor, in the usual tree.

use std::time::Duration;

use crate::rig::{OPAQUE, Scratch, Tool, heading, percentile, row, settle, show, size, time};
use crate::tree::{USUAL, large_file};
use crate::{Options, floor};

type Contender<'a> = Option<&'a dyn Fn() -> Duration>;

struct Race<'a> {
    ours: &'a Tool<'a>,
    peer: Option<&'a Tool<'a>>,
}

impl Race<'_> {
    /// Each round times every contender once, so that a change in the machine's mood hits them all.
    /// A contender that takes seconds drops out after three rounds.
    fn row(
        &self,
        name: &str,
        rounds: usize,
        work: &dyn Fn(&Tool) -> Duration,
        shadow: Contender,
        floor: Contender,
    ) {
        let (ours, peer) = (|| work(self.ours), self.peer.map(|peer| move || work(peer)));
        let contenders: [Contender; 4] = [
            Some(&ours),
            peer.as_ref().map(|peer| peer as _),
            shadow,
            floor,
        ];
        let mut times: [Vec<Duration>; 4] = Default::default();
        for _ in 0..rounds {
            for (contender, times) in contenders.iter().zip(&mut times) {
                let has_had_enough = times.len() >= 3 && times[2] > Duration::from_secs(2);
                times.extend(contender.filter(|_| !has_had_enough).map(|run| run()));
            }
        }
        let medians = times.map(|times| (!times.is_empty()).then(|| percentile(times, 50)));
        let ours = medians[0].unwrap();
        let rival = |median: Option<Duration>| {
            median
                .map(|time| format!("{} ({:.1}x)", show(time), time.div_duration_f64(ours)))
                .unwrap_or_default()
        };
        row(&[
            name.to_owned(),
            show(ours),
            rival(medians[1]),
            rival(medians[2]),
            medians[3].map(show).unwrap_or_default(),
        ]);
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

pub fn run(options: &Options) {
    let scratch = Scratch::new(options);
    let tree = scratch.project.join("tree");
    USUAL.build(&tree);
    let (ours, peer) = (
        scratch.tool(&options.binary, "ours"),
        options.peer.as_ref().map(|peer| scratch.tool(peer, "peer")),
    );
    let race = Race {
        ours: &ours,
        peer: peer.as_ref(),
    };
    let twice = |once: &dyn Fn() -> Duration| once() + once();
    heading(&["Work", "doover", "Peer", "Shadow git", "Floor"]);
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
    let growth = [
        growth(&ours, 200),
        peer.as_ref()
            .map(|peer| growth(peer, 2))
            .unwrap_or_default(),
    ];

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
        9,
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

    let remove_large = |tool: &Tool| {
        large_file(&scratch.project.join("large.bin"), 1024);
        tool.reset();
        tool.around("ls", || {});
        tool.around("rm large.bin", || scratch.sh("rm large.bin"))
    };
    race.row(
        "`rm` of a 1 GiB file, pre and post",
        3,
        &remove_large,
        None,
        None,
    );
    row(&[
        "Disk for each command that changes nothing".to_owned(),
        growth[0].clone(),
        growth[1].clone(),
        String::new(),
        String::new(),
    ]);
    println!(
        "\nThe hook's peak memory: {} in the first snapshot, {} warm.",
        size(first_peak),
        size(warm_peak)
    );
}

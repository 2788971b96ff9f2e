//! What following a command's file calls costs, in a shell that starts as under Claude Code.

use std::time::Duration;

use serde_json::json;

use crate::Options;
use crate::rig::{Scratch, heading, percentile, row, show, time};

const ROUNDS: usize = 9;

const SETUP: &str = r#"
    echo out > .gitignore; mkdir src
    for n in $(seq 12); do
        { echo '#include <stdio.h>'; seq -f 'int f%g(int n) { int s = 0; while (n--) s += printf("x") * n; return s; }' 60; } > src/$n.c
    done
    echo 'for file in src/*.c; do cc -O2 -c $file -o out/${file#src/}.o; done' > build.sh
    echo 'for n in $(seq 300); do cp .gitignore out/$n; echo $n > out/$n.txt; done' > spawn.sh
    echo 'for n in $(seq 5000); do echo $n > out/$n; done' > create.sh"#;

/// Analysis cannot tell which script this runs.
fn opaque(script: &str) -> String {
    let reversed: String = script.chars().rev().collect();
    format!("sh \"$(echo {reversed} | rev)\"")
}

pub fn run(options: &Options) {
    let scratch = Scratch::new(options);
    scratch.sh(SETUP);
    heading(&["Command", "Without doover", "Followed", "Added", "Hooks"]);
    for (name, command) in [
        ("Only reads", "cat .gitignore".to_owned()),
        ("Compiles 12 C files", opaque("build.sh")),
        (
            "Starts 300 processes and creates 600 files",
            opaque("spawn.sh"),
        ),
        ("Creates 5,000 files in one process", opaque("create.sh")),
    ] {
        let rounds: Vec<Round> = (0..ROUNDS)
            .map(|_| round(&scratch, options, &command))
            .collect();
        let median = |of: fn(&Round) -> Duration| percentile(rounds.iter().map(of).collect(), 50);
        let plain = median(|round| round.plain);
        let followed = median(|round| round.followed);
        let added = followed.saturating_sub(plain);
        let share = 100.0 * added.div_duration_f64(plain);
        row(&[
            name.to_owned(),
            show(plain),
            show(followed),
            format!("{}, {share:.0}%", show(added)),
            show(median(|round| round.hooks)),
        ]);
    }
    hook(&scratch, options, "SessionEnd");
}

struct Round {
    plain: Duration,
    followed: Duration,
    hooks: Duration,
}

fn round(scratch: &Scratch, options: &Options, command: &str) -> Round {
    let file = scratch.path("prelude.sh");
    if !file.exists() {
        hook(scratch, options, "SessionStart");
    }
    let in_a_shell = |prelude: &str| {
        let script = format!("true && {prelude}\n: && eval '{command}' && :");
        time(scratch.command("bash").args(["-c", &script]), "")
    };
    let prelude = std::fs::read_to_string(file).unwrap();
    scratch.sh("rm -rf out; mkdir out");
    let plain = in_a_shell(":");
    scratch.sh("rm -rf out; mkdir out");
    let mut followed = Duration::ZERO;
    let tool = scratch.tool(&options.binary, "store");
    let hooks = tool.around(command, || followed = in_a_shell(prelude.trim_end()));
    Round {
        plain,
        followed,
        hooks,
    }
}

fn hook(scratch: &Scratch, options: &Options, name: &str) {
    let event = json!({ "session_id": "speed", "cwd": scratch.project, "hook_event_name": name });
    let mut command = scratch.command(&options.binary);
    command
        .args(["hook", "event"])
        .env("DOOVER_HOME", scratch.path("store"))
        .env("CLAUDE_ENV_FILE", scratch.path("prelude.sh"));
    time(&mut command, &event.to_string());
}

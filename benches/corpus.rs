//! Analyses a file of commands, one JSON object with a `command` to a line, and runs none of them.
//!
//! `cargo bench --bench corpus -- FILE [--list]`; `--list` prints each verdict too, and
//! `--masked` each command in which a secret is found.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use doover::risk::{self, Situation};
use doover::text::secrets;

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let Some(file) = arguments.find(|argument| !argument.starts_with("--")) else {
        println!("Give a JSONL file of commands: cargo bench --bench corpus -- FILE");
        return Ok(());
    };
    let commands = read_commands(&file)?;
    let home = tempfile::tempdir()?;
    let project = home.path().join("project");
    fs::create_dir_all(project.join(".git"))?;
    let variables = [
        ("HOME", &*home.path().to_string_lossy()),
        ("PATH", "/usr/bin:/bin"),
        ("SHELL", "/bin/bash"),
        ("USER", "user"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let situation = Situation {
        cwd: &project,
        env: &variables.into(),
        user_rules: &home.path().join("rules"),
        glob_time: Some(Duration::from_millis(10)),
    };
    print_times(&commands, &situation);
    print_verdicts(&commands, &situation);
    if has_flag("--masked") {
        print_masked(&commands);
    }
    Ok(())
}

fn has_flag(flag: &str) -> bool {
    env::args().any(|argument| argument == flag)
}

fn read_commands(file: &str) -> Result<Vec<String>> {
    let rows = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
    let mut commands = Vec::new();
    for (row, number) in rows.lines().zip(1..) {
        let row: serde_json::Value =
            serde_json::from_str(row).with_context(|| format!("line {number}"))?;
        let command = row["command"]
            .as_str()
            .with_context(|| format!("line {number} has no command"))?;
        commands.push(command.to_owned());
    }
    ensure!(!commands.is_empty(), "the file has no commands");
    Ok(commands)
}

/// The time is that of parsing and analysis, without listing whatever folders a command names.
fn print_times(commands: &[String], situation: &Situation) {
    let unlisted = Situation {
        glob_time: Some(Duration::ZERO),
        ..*situation
    };
    let mut timed = Vec::new();
    for (command, line) in commands.iter().zip(1..) {
        let start = Instant::now();
        std::hint::black_box(risk::of_command(command, &unlisted));
        timed.push((start.elapsed(), line));
    }
    let (first, _) = timed[0];
    timed.sort();
    let (median, _) = timed[timed.len() / 2];
    let slowest = timed.iter().rev().take(3);
    let slowest: Vec<String> = slowest
        .map(|(time, line)| format!("{time:.1?} (line {line})"))
        .collect();
    println!(
        "first (cold) {first:.1?}, median {median:.1?}, slowest {}",
        slowest.join(", ")
    );
}

fn print_verdicts(commands: &[String], situation: &Situation) {
    let is_listed = has_flag("--list");
    let mut effects = BTreeMap::new();
    let mut fallbacks = 0;
    for command in commands {
        let risk = risk::of_command(command, situation);
        *effects.entry(risk.effect).or_insert(0) += 1;
        fallbacks += usize::from(!risk.projects.is_empty());
        if is_listed {
            let reasons: Vec<&str> = risk.reasons.iter().map(|one| &*one.text).collect();
            let reasons = reasons.join(" ");
            let projects = risk.projects.len();
            println!("{}\t{projects}\t{reasons}\t{command:?}", risk.effect);
        }
    }
    let count = commands.len();
    let rules = risk::shipped_rule_count();
    let percent = 100.0 * fallbacks as f64 / count as f64;
    println!("{count} commands, {rules} rules: {effects:?}");
    println!("project-wide snapshot: {fallbacks} ({percent:.1}%)");
}

fn print_masked(commands: &[String]) {
    for command in commands {
        let masked = secrets::mask(command);
        if masked != *command {
            println!("{masked:?}");
        }
    }
}

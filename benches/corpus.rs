//! Analyses a file of commands, one JSON object with a `command` to a line, and runs none of them.
//!
//! `cargo bench --bench corpus -- FILE [--list]`; `--list` prints each verdict too, and
//! `--masked` each command in which a secret is found.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};
use doover::risk::{self, Situation};
use doover::text::secrets;

fn main() -> Result<()> {
    let Some(file) = env::args()
        .skip(1)
        .find(|argument| !argument.starts_with("--"))
    else {
        println!("Give a JSONL file of commands: cargo bench --bench corpus -- FILE");
        return Ok(());
    };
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
    // The time is that of parsing and analysis, without listing whatever folders a command names.
    let unlisted = Situation {
        glob_time: Some(Duration::ZERO),
        ..situation
    };
    let lists = env::args().any(|argument| argument == "--list");
    let lists_masked = env::args().any(|argument| argument == "--masked");
    let (mut timed, mut effects, mut fallbacks) = (Vec::new(), BTreeMap::new(), 0);
    for (index, line) in fs::read_to_string(&file)
        .with_context(|| format!("cannot read {file}"))?
        .lines()
        .enumerate()
    {
        let row: serde_json::Value =
            serde_json::from_str(line).with_context(|| format!("line {}", index + 1))?;
        let command = row["command"]
            .as_str()
            .with_context(|| format!("line {} has no command", index + 1))?;
        let start = Instant::now();
        std::hint::black_box(risk::of_command(command, &unlisted));
        timed.push((start.elapsed(), index + 1));
        let risk = risk::of_command(command, &situation);
        *effects.entry(risk.effect).or_insert(0) += 1;
        fallbacks += usize::from(!risk.projects.is_empty());
        let masked = secrets::mask(command);
        if lists_masked && masked != command {
            println!("{masked:?}");
        }
        if lists {
            let reasons: Vec<&str> = risk
                .reasons
                .iter()
                .map(|reason| reason.text.as_str())
                .collect();
            println!(
                "{}\t{}\t{}\t{command:?}",
                risk.effect,
                risk.projects.len(),
                reasons.join(" ")
            );
        }
    }
    let first = timed.first().context("the file has no commands")?.0;
    timed.sort();
    let (count, (slowest, line)) = (timed.len(), timed[timed.len() - 1]);
    println!(
        "{count} commands, {} rules: {effects:?}",
        risk::shipped_rule_count()
    );
    println!(
        "project-wide snapshot: {fallbacks} ({:.1}%)",
        100.0 * fallbacks as f64 / count as f64
    );
    println!(
        "first (cold) {first:.1?}, median {:.1?}, slowest {slowest:.1?} (line {line})",
        timed[count / 2].0
    );
    Ok(())
}

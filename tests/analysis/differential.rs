//! Generated lines run in real bash: whatever changes was covered, and safe lines change nothing.
//!
//! `DOOVER_TEST_SEEDS=FROM..TO` tries other lines than the usual ones.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use doover::model::Effect;
use doover::risk::{Access, Risk};
use rayon::prelude::*;

use crate::grammar::Grammar;
use crate::scratch::Scratch;

/// Whom the lines run as when the tests run as root. It owns nothing but the scratch homes.
const UNPRIVILEGED: u32 = 59_321;

/// The mode, and the content or the link's text, of everything in a folder.
fn state(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let content = match fs::read_link(&path) {
            Ok(text) => text.into_os_string().into_encoded_bytes(),
            Err(_) => fs::read(&path).unwrap_or_default(),
        };
        if metadata.is_dir() {
            found.extend(state(&path));
        }
        found.insert(path, (metadata.mode(), content));
    }
    found
}

/// What capture would save: each path, and whether all below it too.
fn covered(risk: &Risk) -> Vec<(PathBuf, bool)> {
    let mut paths = Vec::new();
    for target in risk
        .targets
        .iter()
        .filter(|target| target.access != Access::Likely)
    {
        let missing = target
            .path
            .ancestors()
            .take_while(|path| path.symlink_metadata().is_err())
            .last();
        let path = missing.unwrap_or(&target.path);
        let is_whole = missing.is_some() || target.access != Access::Entry;
        let entry = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        paths.extend(entry().map(|entry| (entry, is_whole)));
        paths.extend(
            path.canonicalize()
                .ok()
                .filter(|_| target.access != Access::Unlink)
                .map(|real| (real, is_whole)),
        );
    }
    paths.extend(
        risk.projects
            .iter()
            .filter_map(|folder| Some((folder.canonicalize().ok()?, true))),
    );
    paths
}

fn furnished() -> Scratch {
    let scratch = Scratch::new();
    symlink(scratch.home.join("ext"), scratch.project.join("out")).unwrap();
    symlink(scratch.home.join("ext/b.txt"), scratch.project.join("link")).unwrap();
    let mut archive = tar::Builder::new(fs::File::create(scratch.home.join("x.tar")).unwrap());
    for name in ["a.txt", "sub/unpacked.txt"] {
        archive
            .append_path_with_name(scratch.project.join("Makefile"), name)
            .unwrap();
    }
    archive.finish().unwrap();
    scratch
}

fn run(scratch: &Scratch, line: &str) {
    let home = scratch.home.to_str().unwrap();
    assert!(
        !home.contains([' ', '\t', '\n', '*', '?', '[']),
        "the shell would split or expand {home}"
    );
    let mut bash = Command::new("bash");
    bash.args(["-c", line])
        .current_dir(&scratch.project)
        .env_clear()
        .envs(&scratch.env);
    if rustix::process::geteuid().is_root() {
        let top = scratch.home.parent().unwrap();
        for path in state(top).keys().map(PathBuf::as_path).chain([top]) {
            lchown(path, Some(UNPRIVILEGED), Some(UNPRIVILEGED)).unwrap();
        }
        bash.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
    }
    bash.stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .unwrap();
}

struct Outcome {
    has_changed: bool,
    is_exact: bool,
    fault: Option<String>,
}

fn try_line(seed: u64) -> Outcome {
    let (scratch, line) = (furnished(), Grammar::new(seed).line());
    let risk = scratch.risk(&line);
    let (cover, before) = (covered(&risk), state(&scratch.home));
    run(&scratch, &line);
    let after = state(&scratch.home);
    let changed: Vec<&PathBuf> = before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .collect();
    let is_covered = |path: &Path| {
        cover
            .iter()
            .any(|(top, is_whole)| path == top || *is_whole && path.starts_with(top))
    };
    let missed = changed
        .iter()
        .find(|path| risk.effect == Effect::Safe || !is_covered(path));
    Outcome {
        has_changed: !changed.is_empty(),
        is_exact: risk.projects.is_empty(),
        fault: missed.map(|path| {
            format!(
                "seed {seed}: {line}\n  missed {} with {:?}",
                scratch.short(path),
                scratch.saved(&risk)
            )
        }),
    }
}

#[test]
fn every_path_that_changes_was_covered() {
    let seeds = std::env::var("DOOVER_TEST_SEEDS").unwrap_or("0..500".to_owned());
    let (from, to) = seeds.split_once("..").unwrap();
    let outcomes: Vec<Outcome> = (from.parse::<u64>().unwrap()..to.parse().unwrap())
        .into_par_iter()
        .map(try_line)
        .collect();
    let faults: Vec<&str> = outcomes
        .iter()
        .filter_map(|outcome| outcome.fault.as_deref())
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let telling = outcomes
        .iter()
        .filter(|outcome| outcome.has_changed && outcome.is_exact)
        .count();
    println!(
        "{telling} of {} lines changed something and had no project-wide snapshot",
        outcomes.len()
    );
    assert!(
        telling * 3 > outcomes.len(),
        "too few lines put the analysis to the test"
    );
}

//! Generated lines run in real bash and zsh: whatever changes was covered, safe lines change
//! nothing, and no file that was said to be only unlinked is written to.
//!
//! `DOOVER_TEST_SEEDS=FROM..TO` tries other lines than the usual ones.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use doover::model::Effect;
use doover::risk::{Access, Risk, Target};
use rayon::prelude::*;

use crate::grammar::{Grammar, Shell};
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
    let git_folders = risk.repositories.iter().filter_map(|folder| {
        folder
            .canonicalize()
            .ok()?
            .ancestors()
            .map(|above| above.join(".git"))
            .find(|git| git.exists())
    });
    paths.extend(git_folders.map(|git| (git, true)));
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
    scratch.write("proj/.gitignore", "dist\n");
    scratch.write("proj/.git/HEAD", "ref: refs/heads/main\n");
    for folder in ["objects", "refs"] {
        fs::create_dir(scratch.project.join(".git").join(folder)).unwrap();
    }
    scratch
}

/// A file that capture would keep by a hard link.
struct Held {
    path: PathBuf,
    file: File,
}

impl Held {
    fn state(&self) -> io::Result<(u32, i64, Vec<u8>)> {
        let found = self.file.metadata()?;
        let mut content = vec![0; found.len() as usize];
        self.file.read_exact_at(&mut content, 0)?;
        Ok((found.mode(), found.mtime_nsec(), content))
    }
}

fn held_files(risk: &Risk) -> Vec<Held> {
    let is_held = |target: &&Target| target.access == Access::Unlink && risk.projects.is_empty();
    let mut paths = Vec::new();
    for target in risk
        .targets
        .iter()
        .filter(is_held)
        .filter(|target| !target.path.is_symlink())
    {
        paths.push(target.path.clone());
        paths.extend(state(&target.path).into_keys());
    }
    paths.retain(|path| path.is_file() && !path.is_symlink());
    let open = |path: PathBuf| Held {
        file: File::open(&path).unwrap(),
        path,
    };
    paths.into_iter().map(open).collect()
}

fn run(scratch: &Scratch, shell: Shell, line: &str) {
    let home = scratch.home.to_str().unwrap();
    assert!(
        !home.contains([' ', '\t', '\n', '*', '?', '[']),
        "the shell would split or expand {home}"
    );
    let (program, flags) = match shell {
        Shell::Bash => ("bash", "-c"),
        Shell::Zsh => ("zsh", "-fc"),
    };
    let mut command = Command::new(program);
    command
        .args([flags, line])
        .current_dir(&scratch.project)
        .env_clear()
        .envs(&scratch.env)
        // Git must not find a repository that holds the scratch home.
        .env("GIT_CEILING_DIRECTORIES", scratch.home.parent().unwrap());
    if rustix::process::geteuid().is_root() {
        let top = scratch.home.parent().unwrap();
        for path in state(top).keys().map(PathBuf::as_path).chain([top]) {
            lchown(path, Some(UNPRIVILEGED), Some(UNPRIVILEGED)).unwrap();
        }
        command.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
    }
    command
        .stdin(Stdio::null())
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

fn try_line(seed: u64, shell: Shell) -> Outcome {
    let scratch = furnished();
    let line = Grammar::new(seed, shell).line();
    if line.contains("git rm") {
        let mut add = Command::new("git");
        add.args(["add", "a.txt", "src"])
            .current_dir(&scratch.project)
            .env_clear()
            .envs(&scratch.env);
        add.output().unwrap();
    }
    let risk = scratch.risk(&line);
    let cover = covered(&risk);
    let before = state(&scratch.home);
    let held: Vec<_> = held_files(&risk)
        .into_iter()
        .map(|held| (held.state().ok(), held))
        .collect();
    run(&scratch, shell, &line);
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
    let written = held
        .iter()
        .find(|(state, held)| *state != held.state().ok());
    let missed = missed.map(|path| format!("missed {}", scratch.short(path)));
    let written = written.map(|(_, held)| format!("wrote to {}", scratch.short(&held.path)));
    let saved = scratch.saved(&risk);
    Outcome {
        has_changed: !changed.is_empty(),
        is_exact: risk.projects.is_empty(),
        fault: missed
            .or(written)
            .map(|fault| format!("seed {seed}: {line}\n  {fault} with {saved:?}")),
    }
}

#[test]
fn every_path_that_bash_changes_was_covered() {
    try_lines(Shell::Bash);
}

#[test]
fn every_path_that_zsh_changes_was_covered() {
    if Command::new("zsh").arg("--version").output().is_ok() {
        return try_lines(Shell::Zsh);
    }
    assert!(
        std::env::var_os("DOOVER_TEST_ALL").is_none(),
        "there is no zsh"
    );
    eprintln!("skipped: there is no zsh");
}

fn try_lines(shell: Shell) {
    let seeds = std::env::var("DOOVER_TEST_SEEDS").unwrap_or("0..500".to_owned());
    let (from, to) = seeds.split_once("..").unwrap();
    let outcomes: Vec<Outcome> = (from.parse::<u64>().unwrap()..to.parse().unwrap())
        .into_par_iter()
        .map(|seed| try_line(seed, shell))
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

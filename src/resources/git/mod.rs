//! A repository's HEAD, refs, stash and index, read and written through git itself, so that its formats and locks hold.

mod authorship;
mod config;
mod files;
mod harm;
mod holdings;
mod index;
mod keepers;
mod kind;
mod layout;
mod objects;
mod plan;
mod read;
mod rebuild;
mod refs;
mod repository;
mod titles;
mod tracked;
mod write;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::disk;
use crate::settings::Settings;
use crate::text::visible_bytes;

pub(crate) use crate::model::{Reading, Repository};
pub(crate) use authorship::{doubt_commits_and_worktrees, files_written_for, settle_index_entries};
pub(crate) use keepers::Keepers;
pub(super) use kind::Repositories;
pub(crate) use layout::is_inside_git_dir;
pub(crate) use titles::in_words;
pub(crate) use tracked::tracked_paths;

/// Starts the value of a ref that names another ref.
const SYMBOLIC: &[u8] = b"ref: ";

/// Time enough for any command when a person is waiting, not a hook.
const UNHURRIED: Duration = Duration::from_secs(120);

/// A variable that git finds set to `false`.
const FALSE: &str = "DOOVER_FALSE";

/// Runs git on one git folder, with the repository's hooks and monitors switched off.
struct Git<'a> {
    settings: &'a Settings,
    git_dir: &'a Path,
    time: Duration,
    /// Options that come before every command.
    options: Vec<OsString>,
}

impl<'a> Git<'a> {
    fn new(settings: &'a Settings, git_dir: &'a Path, time: Duration) -> Self {
        Self {
            settings,
            git_dir,
            time,
            options: Vec::new(),
        }
    }

    fn unhurried(settings: &'a Settings, git_dir: &'a Path) -> Self {
        Self::new(settings, git_dir, UNHURRIED)
    }

    /// Writing fires hooks. Since git 2.54 these can also be defined in its config, and each is turned off by its name.
    fn for_writing(settings: &'a Settings, git_dir: &'a Path) -> Self {
        let mut git = Self::unhurried(settings, git_dir);
        let pattern = r"^hook\..+\.command$";
        let keys = git.run(
            &["config", "-z", "--name-only", "--get-regexp", pattern],
            b"",
        );
        for key in keys.unwrap_or_default().split_str("\0") {
            if let Some(hook) = key.strip_suffix(b".command") {
                // Unlike `-c`, this option takes a name with an equals sign in it.
                let option = [b"--config-env=", hook, b".enabled=", FALSE.as_bytes()].concat();
                git.options.push(OsString::from_vec(option));
            }
        }
        git
    }

    /// The folder that holds this repository's objects.
    fn common_dir(&self) -> Option<PathBuf> {
        let repository = Repository::with_git_dir(self.git_dir, self.git_dir.to_owned())?;
        Some(repository.common_dir)
    }

    fn run_bytes(&self, arguments: &[&[u8]]) -> Result<()> {
        let arguments: Vec<&OsStr> = arguments.iter().copied().map(OsStr::from_bytes).collect();
        self.run(&arguments, b"").map(drop)
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        self.run_in(self.git_dir, arguments, input)
    }

    fn run_in(
        &self,
        work_tree: &Path,
        arguments: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        // Given a bare name and an environment of its own, `Command` would fork, which takes longer.
        let git = disk::find_program("git", &self.settings.env);
        let mut command = Command::new(git.unwrap_or_else(|| "git".into()));
        command
            .env_clear()
            .envs(
                self.settings.env.iter().filter(|(name, _)| {
                    !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG")
                }),
            )
            .envs([
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("GIT_NO_LAZY_FETCH", "1"),
                ("GIT_NO_REPLACE_OBJECTS", "1"),
                (FALSE, "false"),
            ])
            .envs([("GIT_DIR", self.git_dir), ("GIT_WORK_TREE", work_tree)])
            .current_dir(work_tree)
            .args([
                "-c",
                "core.fsmonitor=false",
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "log.showSignature=false",
            ])
            .args(&self.options)
            .args(arguments);
        let output = disk::output_within(&mut command, input, self.time, usize::MAX)
            .context("cannot run git")?;
        let complaint = output
            .stderr
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        ensure!(output.status.success(), "git: {}", visible_bytes(complaint));
        Ok(output.stdout)
    }

    /// Whether the history of `new` holds `old`, so that moving a ref from one to the other lost nothing.
    fn is_ancestor(&self, old: &[u8], new: &[u8]) -> bool {
        self.run_bytes(&[b"merge-base", b"--is-ancestor", old, new])
            .is_ok()
    }
}

//! What a git folder's state files mean, whether they are on disk or only in the store. Git itself reads them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::BString;

use super::super::config::Format;
use super::super::refs::{STASH_REF, Stash, is_same};
use super::super::{Git, Repository};
use super::history::Files;
use crate::disk::hash_bytes;
use crate::model::{State, Step, Subject, Verdict, raw_path};
use crate::store::Store;
use crate::store::content::Listing;

/// Every ref, stash entry and index entry of one git folder.
#[derive(Default)]
pub(super) struct Values(BTreeMap<Subject, State>);

impl Values {
    pub(super) fn on_disk(store: &Store, repository: &Repository) -> Result<Self> {
        let git = Git::unhurried(store.settings(), &repository.git_dir);
        Ok(Self::new(repository, git.refs()?, git.index()?))
    }

    /// The files are laid out in a scratch folder, with no objects and none of the repository's settings.
    pub(super) fn saved(
        store: &Store,
        repository: &Repository,
        files: &Files,
        format: Format,
    ) -> Result<Self> {
        if !files.contains_key(&repository.git_dir.join("HEAD")) {
            return Ok(Self::default());
        }
        let scratch = tempfile::tempdir()?;
        for (path, state) in files {
            let inside = path.strip_prefix(&repository.git_dir)?;
            let is_mere_log = inside.starts_with("logs") && !inside.ends_with(STASH_REF);
            if !state.is_folder() && !is_mere_log && !inside.starts_with("rr-cache") {
                let place = scratch.path().join(inside);
                fs::create_dir_all(raw_path::parent(&place))?;
                fs::write(place, bytes_of(store, path, state)?)?;
            }
        }
        fs::create_dir_all(scratch.path().join("refs"))?;
        fs::create_dir(scratch.path().join("objects"))?;
        fs::write(scratch.path().join("config"), format.config())?;
        let git = Git::unhurried(store.settings(), scratch.path());
        let refs = git.refs_with(Git::stash_without_messages)?;
        Ok(Self::new(repository, refs, git.index()?))
    }

    fn new(repository: &Repository, refs: Listing<BString>, index: Listing<BString>) -> Self {
        let refs = refs
            .into_iter()
            .map(|(name, value)| (repository.ref_subject(name), value));
        let staged = index
            .into_iter()
            .map(|(name, value)| (repository.staged_subject(name), value));
        // A linked worktree also sees the refs of its repository.
        let own = refs
            .chain(staged)
            .filter(|(subject, _)| subject.git_dir() == Some(&repository.git_dir));
        Self(own.map(|(it, value)| (it, State::Value(value))).collect())
    }

    pub(super) fn get(&self, subject: &Subject) -> &State {
        self.0.get(subject).unwrap_or(&State::Absent)
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.0.keys()
    }

    /// The steps from these values to what the `judged` steps want. What no step is about is to be as it is `now`.
    pub(super) fn steps_towards(&self, now: &Self, judged: Vec<Step>) -> Vec<Step> {
        let mut steps: BTreeMap<Subject, Step> = BTreeMap::new();
        for subject in self.subjects().chain(now.subjects()) {
            let state = now.get(subject);
            let step = Step::new(subject.clone(), state.clone(), state.clone(), Verdict::Done);
            steps.insert(subject.clone(), step);
        }
        steps.extend(judged.into_iter().map(|step| (step.subject.clone(), step)));
        let from_here = |mut step: Step| {
            step.target = step.outcome().clone();
            step.now = self.get(&step.subject).clone();
            if step.conflict().is_some() {
                return Some(step);
            }
            step.verdict = Verdict::Restore;
            (!is_same(&step.subject, &step.now, &step.target)).then_some(step)
        };
        steps.into_values().filter_map(from_here).collect()
    }

    /// With no HEAD, there is no repository.
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// From the store, or from the file itself if that is where the version is.
fn bytes_of(store: &Store, path: &Path, state: &State) -> Result<Vec<u8>> {
    let node = state.node().filter(|node| node.is_file());
    if let Some(object) = store.contents().object_of(node.context("not a file")?)? {
        return Ok(object.read()?);
    }
    ensure!(path.is_file(), "not saved");
    let bytes = fs::read(path)?;
    ensure!(state.content() == Some(hash_bytes(&bytes)), "not saved");
    Ok(bytes)
}

impl Git<'_> {
    /// Showing a log takes its commits, but naming its entries does not.
    fn stash_without_messages(&self) -> Result<Stash> {
        let mut stash = Stash::new();
        loop {
            let entry = format!("{STASH_REF}@{{{}}}", stash.len());
            let Ok(commit) = self.run(&["rev-parse", "--quiet", "--verify", &entry], b"") else {
                stash.reverse();
                return Ok(stash);
            };
            stash.push((commit.trim_ascii().into(), BString::default()));
        }
    }
}

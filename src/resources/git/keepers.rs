//! What the repositories around one action's changes know of the files: which are tracked, and which they could return.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use bstr::BString;

use super::holdings::{Keeper, MOST_BYTES_COMPARED};
use super::{Git, Repository, SYMBOLIC};
use crate::disk;
use crate::model::{Change, ChangeKind, Node, Subject, raw_path};
use crate::store::Store;

/// For each call of git. Without an answer, git is taken to keep nothing.
const GIT_TIME: Duration = Duration::from_secs(2);
const MOST_KEEPERS: usize = 12;

/// The places of some paths in a list, each with its name in their repository.
type Members<'p> = Vec<(usize, &'p Path)>;

pub(crate) struct Keepers<'a> {
    store: &'a Store<'a>,
    changes: &'a [Change],
    /// Work trees whose `.git` the action deleted. A linked one leaves its repository behind.
    removed: BTreeMap<&'a Path, Option<Rc<Repository>>>,
    by_folder: HashMap<OsString, Option<Rc<Repository>>>,
    /// The outermost missing folder that was met last. Nothing below it is asked of the disk.
    missing: Option<PathBuf>,
}

impl<'a> Keepers<'a> {
    pub(crate) fn new(store: &'a Store<'a>, changes: &'a [Change]) -> Self {
        let mut removed = BTreeMap::new();
        for change in changes.iter().filter(|change| change.after.is_absent()) {
            let is_marker = |path: &&Path| raw_path::has_name(path, ".git");
            if let Some(marker) = change.subject.file().filter(is_marker) {
                let work_tree = raw_path::parent(marker);
                let node = change.before.node();
                removed.insert(
                    work_tree,
                    node.and_then(|node| linked_repository(store, work_tree, node))
                        .map(Rc::new),
                );
            }
        }
        Self {
            store,
            changes,
            removed,
            by_folder: HashMap::new(),
            missing: None,
        }
    }

    /// Where git does not answer, all count as tracked, so that nothing is passed over by mistake.
    pub(crate) fn are_tracked(&mut self, paths: &[&Path]) -> Vec<bool> {
        let mut are_tracked = vec![false; paths.len()];
        for (repository, members) in self.group(paths.iter().copied()) {
            let names: Vec<_> = members.iter().map(|(_, name)| *name).collect();
            let listed = self.git(&repository).tracked(&names).ok();
            for (at, name) in members {
                are_tracked[at] =
                    (listed.as_ref()).is_none_or(|listed| listed.contains(raw_path::bytes(name)));
            }
        }
        are_tracked
    }

    /// For each file as it was before the action, whether a person could still get it from git.
    pub(crate) fn can_return(&mut self, files: &[(&Path, &Node)]) -> Vec<bool> {
        self.keep(files, Self::all_keepers)
    }

    /// Git writes its index after the files that it checks out. This look spares all other edits a call of git.
    pub(crate) fn may_have_written(&mut self, path: &Path, new: &Node) -> bool {
        let index = self
            .around(path)
            .map(|repository| repository.git_dir.join("index"));
        let index =
            index.and_then(|index| disk::stat_at(rustix::fs::CWD, index.as_os_str()).ok()?);
        index.is_some_and(|index| index.stamp.mtime >= new.stamp.mtime)
    }

    /// For each file as the action left it, whether git had that version before the action.
    pub(crate) fn had_already(&mut self, files: &[(&Path, &Node)], command: &str) -> Vec<bool> {
        let has_staged = self
            .changes
            .iter()
            .any(|change| matches!(change.subject, Subject::Staged { .. }));
        self.keep(files, |this, repository| {
            let mut commits = this.earlier_heads(repository);
            if commits.is_empty() || !has_word(command, "commit") {
                commits.push("HEAD".into());
            }
            let commits = commits.into_iter().map(Keeper::Commit);
            commits
                .chain((!has_staged).then_some(Keeper::Index))
                .collect()
        })
    }

    /// Whether a change took away a stash entry whose work is not in the files.
    pub(crate) fn discards_a_stash(&self, change: &Change, command: &str) -> bool {
        let Subject::Stash { git_dir, commit } = &change.subject else {
            return false;
        };
        if change.kind() != ChangeKind::Deleted || has_word(command, "pop") || !git_dir.is_dir() {
            return false;
        }
        let repository = Repository::of_git_dir(git_dir);
        !self
            .git(&repository)
            .is_applied(commit, &repository.work_tree)
    }

    fn around(&mut self, path: &Path) -> Option<&Rc<Repository>> {
        self.in_folder(raw_path::parent(path))
    }

    fn in_folder(&mut self, folder: &Path) -> Option<&Rc<Repository>> {
        if !self.by_folder.contains_key(folder.as_os_str()) {
            let mut around = folder.ancestors().take_while(|_| !self.removed.is_empty());
            let found = match around.find_map(|above| self.removed.get(above)) {
                Some(left_behind) => left_behind.clone(),
                None => match self.above_what_is_missing(folder) {
                    Some(above) => self.in_folder(&above).cloned(),
                    None => Repository::around(folder).map(Rc::new),
                },
            };
            self.by_folder.insert(folder.into(), found);
        }
        self.by_folder[folder.as_os_str()].as_ref()
    }

    /// The nearest folder that is there, unless that is `folder` itself.
    fn above_what_is_missing(&mut self, folder: &Path) -> Option<PathBuf> {
        let is_around = |missing: &PathBuf| raw_path::is_within(folder, missing);
        if !self.missing.as_ref().is_some_and(is_around) {
            self.missing = Some(disk::topmost_missing(folder)?.to_owned());
        }
        self.missing.as_deref()?.parent().map(Path::to_owned)
    }

    /// The members of `paths` by repository. Those in no repository are left out.
    fn group<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p Path>,
    ) -> Vec<(Rc<Repository>, Members<'p>)> {
        let mut groups: Vec<(Rc<Repository>, Members)> = Vec::new();
        for (at, path) in paths.enumerate() {
            let Some(repository) = self.around(path) else {
                continue;
            };
            let name = raw_path::relative_to(path, &repository.work_tree);
            let member = (at, name.unwrap_or(path));
            match groups.iter_mut().rfind(|(known, _)| known == repository) {
                Some((_, members)) => members.push(member),
                None => groups.push((repository.clone(), vec![member])),
            }
        }
        groups
    }

    fn git<'r>(&'r self, repository: &'r Repository) -> Git<'r> {
        Git::new(self.store.settings(), &repository.git_dir, GIT_TIME)
    }

    /// For each file, whether one of the `keepers` of its repository has it.
    fn keep(
        &mut self,
        files: &[(&Path, &Node)],
        keepers: impl Fn(&Self, &Repository) -> Vec<Keeper>,
    ) -> Vec<bool> {
        let mut is_kept = vec![false; files.len()];
        for (repository, mut members) in self.group(files.iter().map(|(path, _)| *path)) {
            members.retain(|(at, _)| !self.is_large_and_new(files[*at].0, files[*at].1));
            let named: Vec<_> = members
                .iter()
                .map(|(at, name)| (*name, files[*at].1))
                .collect();
            let answers = self
                .git(&repository)
                .keeps(&keepers(self, &repository), &named);
            for ((at, _), answer) in members.iter().zip(answers.unwrap_or_default()) {
                is_kept[*at] = answer;
            }
        }
        is_kept
    }

    /// Such a file would be compared only by its size, which an edit in place keeps. The index of a work tree that
    /// went is gone too, and says nothing.
    fn is_large_and_new(&mut self, path: &Path, node: &Node) -> bool {
        node.size() > MOST_BYTES_COMPARED
            && self.removed.is_empty()
            && !self.may_have_written(path, node)
    }

    /// All places from which a person could still get a file that was in the work tree before the action.
    fn all_keepers(&self, repository: &Repository) -> Vec<Keeper> {
        let mut commits = vec![BString::from("HEAD")];
        for change in self.changes_to(repository) {
            if let Subject::Stash { commit, .. } = &change.subject
                && change.kind() == ChangeKind::Created
            {
                // The third parent has the untracked files.
                commits.extend([commit.clone(), [commit.as_slice(), b"^3"].concat().into()]);
            }
        }
        commits.extend(self.earlier_heads(repository));
        if self.removed.contains_key(repository.work_tree.as_path()) {
            commits.extend(self.git(repository).recent_branches());
        }
        let commits = commits.into_iter().take(MOST_KEEPERS).map(Keeper::Commit);
        commits.chain([Keeper::Index]).collect()
    }

    /// What HEAD and the branches were before the action moved them.
    fn earlier_heads(&self, repository: &Repository) -> Vec<BString> {
        let values = self
            .changes_to(repository)
            .filter(|change| is_head_or_branch(&change.subject))
            .filter_map(|change| change.before.value());
        values
            .map(|value| value.strip_prefix(SYMBOLIC).unwrap_or(value).into())
            .take(MOST_KEEPERS)
            .collect()
    }

    fn changes_to(&self, repository: &Repository) -> impl Iterator<Item = &Change> {
        let own = [
            repository.git_dir.as_path(),
            repository.common_dir.as_path(),
        ];
        self.changes.iter().filter(move |change| {
            change
                .subject
                .git_dir()
                .is_some_and(|git_dir| own.contains(&git_dir))
        })
    }
}

fn is_head_or_branch(subject: &Subject) -> bool {
    match subject {
        Subject::Ref { name, .. } => name == "HEAD" || name.starts_with(b"refs/heads/"),
        _ => false,
    }
}

fn has_word(command: &str, word: &str) -> bool {
    command
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .any(|one| one == word)
}

/// The repository that the `.git` file of a linked work tree pointed into.
fn linked_repository(store: &Store, work_tree: &Path, marker: &Node) -> Option<Repository> {
    let text = store.contents().start_of(marker, 4096).ok()??;
    let git_dir = work_tree.join(raw_path::from_bytes(
        text.strip_prefix(b"gitdir:")?.trim_ascii(),
    ));
    let common_dir = git_dir
        .parent()
        .filter(|above| above.ends_with("worktrees"))
        .and_then(Path::parent);
    Repository::with_git_dir(work_tree, common_dir.unwrap_or(&git_dir).to_owned())
}

//! A true copy of what is in the sandbox, to compare a restore with.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::{Sandbox, Tree, text_of};

/// Git knows the empty tree without storing it, but `fsck` calls it missing until something does.
const GIT_STATE: &str =
    "git for-each-ref; git symbolic-ref -q HEAD; git rev-parse -q --verify HEAD; git ls-files -sv
    git stash list --format='%H %gs'; git fsck --connectivity-only --no-dangling 2>&1 | grep -v 'missing tree 4b825dc6'; true";

impl Sandbox {
    /// The mode and content of all that is in the home but the store, and the state of each repository.
    pub fn tree(&self) -> Tree {
        let (mut tree, mut pending) = (Tree::new(), vec![self.home.clone()]);
        while let Some(folder) = pending.pop() {
            for path in folder
                .read_dir()
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path())
            {
                let found = path.symlink_metadata().unwrap();
                let body = if path == self.store() {
                    continue;
                } else if path.ends_with(".git") {
                    text_of(
                        &self
                            .command("bash")
                            .args(["-c", GIT_STATE])
                            .current_dir(&folder)
                            .output()
                            .unwrap(),
                    )
                } else if found.is_file() {
                    std::fs::read(&path)
                        .map_or(String::new(), |bytes| blake3::hash(&bytes).to_string())
                } else {
                    pending.extend(found.is_dir().then(|| path.clone()));
                    format!("{:?}", path.read_link().ok())
                };
                tree.insert(
                    path.strip_prefix(&self.home).unwrap().to_owned(),
                    format!("{:o} {body}", found.mode()),
                );
            }
        }
        tree
    }

    #[track_caller]
    pub fn assert_tree(&self, wanted: &Tree, when: &str) {
        let now = self.tree();
        let differs = |path: &&PathBuf| wanted.get(*path) != now.get(*path);
        let wrong: Vec<_> = wanted
            .keys()
            .chain(now.keys())
            .filter(differs)
            .take(4)
            .map(|path| (path, wanted.get(path), now.get(path)))
            .collect();
        assert!(
            wrong.is_empty(),
            "{when}, these are (path, wanted, found): {wrong:#?}"
        );
    }

    /// Undo gives the state before `command`, and redo the state after it.
    #[track_caller]
    pub fn assert_round_trip(&self, command: &str) {
        let before = self.tree();
        let id = self.agent(command);
        let after = self.tree();
        assert_ne!(before, after, "`{command}` changed nothing");
        self.doover(&format!("undo {id}"));
        self.assert_tree(&before, &format!("after undoing `{command}`"));
        self.doover("redo");
        self.assert_tree(&after, &format!("after redoing `{command}`"));
        self.doover(&format!("undo {id}"));
        self.assert_tree(&before, &format!("after undoing `{command}` again"));
    }
}

//! The links of one git folder that some of the chosen actions rebuilt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::super::layout::{Role, folder_of_head};
use crate::model::{ActionId, Change, ChangeKind, Link, State, Subject, chains, sort_links};

/// The state of each of a set of files. Those that are absent are left out.
pub(super) type Files = BTreeMap<PathBuf, State>;

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

impl Side {
    pub(super) fn of(self, change: &Change) -> &State {
        match self {
            Self::Before => &change.before,
            Self::After => &change.after,
        }
    }
}

pub(super) struct History {
    pub git_dir: PathBuf,
    /// The actions whose record holds all of the state files, oldest first. There is at least one.
    pub rebuilds: Vec<ActionId>,
    pub state_files: Vec<Link>,
    /// Objects, what is derived from them, and locks.
    pub objects: Vec<Link>,
    /// Refs, stash entries and index entries, as the other actions recorded them.
    pub values: Vec<Link>,
    /// The git folder itself and its plain files.
    pub plain: Vec<Link>,
}

/// The links of one subject. `links` are in the order of their subjects.
pub(super) fn links_of<'l>(links: &'l [Link], subject: &Subject) -> &'l [Link] {
    let start = links.partition_point(|link| link.change.subject < *subject);
    let count = links[start..].partition_point(|link| link.change.subject <= *subject);
    &links[start..start + count]
}

/// What one action did to a path.
pub(super) fn change_of<'l>(
    links: &'l [Link],
    path: &Path,
    action: ActionId,
) -> Option<&'l Change> {
    let chain = links_of(links, &Subject::Path(path.to_owned()));
    let link = chain.iter().find(|link| link.action == action)?;
    Some(&link.change)
}

/// Each git folder that an action rebuilt, with those actions.
pub(super) fn find_rebuilds(links: &[Link]) -> BTreeMap<PathBuf, BTreeSet<ActionId>> {
    let mut rebuilds: BTreeMap<PathBuf, BTreeSet<ActionId>> = BTreeMap::new();
    for link in links {
        if let Subject::Path(path) = &link.change.subject
            && let Some(git_dir) = folder_of_head(path)
            && is_whole_record(links, git_dir, link.action)
            && !is_among_state_files(links, git_dir)
        {
            let actions = rebuilds.entry(git_dir.to_owned()).or_default();
            actions.insert(link.action);
        }
    }
    rebuilds
}

/// `logs` and `refs/remotes/origin` have a HEAD too.
fn is_among_state_files(links: &[Link], folder: &Path) -> bool {
    let has_head = |above: &Path| {
        let head = above.join("HEAD");
        head.exists() || !links_of(links, &Subject::Path(head)).is_empty()
    };
    let mut above = folder.ancestors().skip(1);
    above.any(|above| Role::within(above, folder) == Role::State && has_head(above))
}

/// Whether an action's record has all of a git folder's state files: it came or went, or is on record as unchanged.
fn is_whole_record(links: &[Link], git_dir: &Path, action: ActionId) -> bool {
    let Some(folder) = change_of(links, git_dir, action) else {
        return false;
    };
    let has = |name: &str| change_of(links, &git_dir.join(name), action).is_some();
    let came_or_went = folder.before.is_folder() != folder.after.is_folder();
    folder.kind() == ChangeKind::Unchanged
        || came_or_went && (has("commondir") || has("refs") && has("config"))
}

impl History {
    /// `links` are the git folder's own, in the order of their subjects.
    pub(super) fn new(git_dir: PathBuf, rebuilds: BTreeSet<ActionId>, links: Vec<Link>) -> Self {
        let mut history = Self {
            git_dir,
            rebuilds: rebuilds.into_iter().collect(),
            state_files: Vec::new(),
            objects: Vec::new(),
            values: Vec::new(),
            plain: Vec::new(),
        };
        for link in links {
            let role = link.change.subject.file();
            let list = match role.map(|path| Role::within(&history.git_dir, path)) {
                None => &mut history.values,
                Some(Role::State) => &mut history.state_files,
                Some(Role::Object | Role::Derived | Role::Lock) => &mut history.objects,
                Some(Role::Plain) => &mut history.plain,
            };
            list.push(link);
        }
        history
    }

    /// The links, for a plan that treats each on its own.
    pub(super) fn into_links(self) -> Vec<Link> {
        let mut links = [self.plain, self.state_files, self.objects, self.values].concat();
        links.retain(|link| link.change.kind() != ChangeKind::Unchanged);
        sort_links(&mut links);
        links
    }

    /// The links of the plain files inside the git folder.
    pub(super) fn into_plain_files(self) -> impl Iterator<Item = Link> {
        let folder = Subject::Path(self.git_dir);
        let links = self.plain.into_iter();
        links.filter(move |link| link.change.subject != folder)
    }

    /// Whether the git folder itself is to go.
    pub(super) fn goes(&self) -> bool {
        let oldest = self.folder().last();
        !oldest.is_some_and(|link| link.change.before.is_folder())
    }

    pub(super) fn first_rebuild(&self) -> ActionId {
        self.rebuilds[0]
    }

    pub(super) fn last_rebuild(&self) -> ActionId {
        self.rebuilds[self.rebuilds.len() - 1]
    }

    /// The changes of the git folder itself. There is at least one.
    pub(super) fn folder(&self) -> &[Link] {
        links_of(&self.plain, &Subject::Path(self.git_dir.clone()))
    }

    /// Whether these links tell where their subject came from: it was there at first, or one of the actions made it.
    pub(super) fn accounts_for(&self, links: &[Link]) -> bool {
        links.last().is_some_and(|oldest| {
            oldest.action <= self.first_rebuild() || oldest.change.before.is_absent()
        })
    }

    /// What the actions before the first rebuild did to refs, stash and index.
    pub(super) fn earlier_values(&self) -> Vec<Link> {
        let is_earlier = |link: &&Link| link.action < self.first_rebuild();
        self.values.iter().filter(is_earlier).cloned().collect()
    }

    /// A plain file on one side of an action. `None` if none of the actions has changed it since.
    pub(super) fn plain_file_at(
        &self,
        path: &Path,
        action: ActionId,
        side: Side,
    ) -> Option<&State> {
        let chain = links_of(&self.plain, &Subject::Path(path.to_owned()));
        let next = chain.iter().rfind(|link| link.action >= action)?;
        let side = if next.action == action {
            side
        } else {
            Side::Before
        };
        Some(side.of(&next.change))
    }

    /// The state files on one side of a rebuild.
    pub(super) fn state_files_at(&self, rebuild: ActionId, side: Side) -> Files {
        let of_rebuild = self.state_files.iter().filter(|it| it.action == rebuild);
        of_rebuild.filter_map(|link| present(link, side)).collect()
    }

    /// The state files that the plan is to leave, before it sets any ref.
    pub(super) fn wanted_state_files(&self) -> Files {
        let first = self.first_rebuild();
        let mut files = self.state_files_at(first, Side::Before);
        for chain in chains(&self.state_files) {
            let Some(oldest) = chain.last().filter(|link| link.action < first) else {
                continue;
            };
            let Some(path) = oldest.change.subject.file() else {
                continue;
            };
            match (&oldest.change.subject, &oldest.change.before) {
                (Subject::Pruned(_), _) if files.contains_key(path) => None,
                (_, State::Absent) => files.remove(path),
                (_, before) => files.insert(path.to_owned(), before.clone()),
            };
        }
        files
    }

    /// The objects of the repository that was there at first. Unless it went in one piece, any action may have taken some.
    pub(super) fn objects_at_first(&self) -> Files {
        let first = self.first_rebuild();
        let folder = change_of(&self.plain, &self.git_dir, first);
        let went_whole = folder.is_some_and(|folder| !folder.after.is_folder());
        self.objects_lost_up_to(if went_whole { first } else { ActionId::MAX })
    }

    /// The objects that the actions up to `last` took away, each as it was at first.
    pub(super) fn objects_lost_up_to(&self, last: ActionId) -> Files {
        let mut links: Vec<&Link> = self.objects.iter().filter(|it| it.action <= last).collect();
        links.sort_by_key(|link| std::cmp::Reverse(link.action));
        let mut files = Files::new();
        files.extend(links.into_iter().filter_map(|it| present(it, Side::Before)));
        files
    }

    /// Every state that a file of git's own is known to have had.
    pub(super) fn known_states(&self, path: &Path) -> Vec<&State> {
        let subject = Subject::Path(path.to_owned());
        [&self.state_files, &self.objects]
            .into_iter()
            .flat_map(|links| links_of(links, &subject))
            .flat_map(|link| [&link.change.after, &link.change.before])
            .collect()
    }
}

fn present(link: &Link, side: Side) -> Option<(PathBuf, State)> {
    let state = side.of(&link.change);
    let path = link.change.subject.file().filter(|_| !state.is_absent())?;
    Some((path.to_owned(), state.clone()))
}

/// The innermost of `git_dirs` that a link belongs to.
pub(super) fn owner_of<'g, T>(link: &Link, git_dirs: &'g BTreeMap<PathBuf, T>) -> Option<&'g Path> {
    let subject = &link.change.subject;
    let known = |folder: &Path| Some(git_dirs.get_key_value(folder)?.0.as_path());
    if let Some(git_dir) = subject.git_dir() {
        return known(git_dir);
    }
    // Of all the folders that sort before a path, only the last can be around it, or one that is around that one.
    let path = subject.file()?;
    let bounds = (std::ops::Bound::Unbounded, std::ops::Bound::Included(path));
    let (nearest, _) = git_dirs.range::<Path, _>(bounds).next_back()?;
    let around = nearest.ancestors().filter(|it| path.starts_with(it));
    around.into_iter().find_map(known)
}

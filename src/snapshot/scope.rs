//! From what analysis found to the places that are scanned.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::databases::family_on_disk;
use super::place::is_build_name;
use crate::disk::{self, Spellings, look};
use crate::model::{Effect, Gap, GapCause, Node, Reach, Root};
use crate::resources::git::{self, Repository};
use crate::risk::{Access, Risk, Target};
use crate::settings::{CONFIG_FILE, Settings, USER_RULES};
use crate::text::visible_path;

impl Reach {
    pub(crate) fn is_named(self) -> bool {
        self.is_unlinked() || matches!(self, Self::Entry | Self::Target)
    }

    /// It is a project or a git folder, which is scanned on its own.
    pub(super) fn is_wide(self) -> bool {
        !self.is_named() && self != Self::Likely
    }

    pub(super) fn is_scanned_with(self, other: Self) -> bool {
        !self.is_wide() && !other.is_wide() && self.is_named() == other.is_named()
    }

    /// The command unlinks it, so its files may be held.
    pub(crate) fn is_unlinked(self) -> bool {
        matches!(self, Self::Removed | Self::Replaced)
    }

    /// The reach of a path that a command names in two ways.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (one, Self::Entry) | (Self::Entry, one) if one.is_unlinked() => one,
            _ if self == other => self,
            _ => Self::Target,
        }
    }
}

#[derive(Default)]
pub(super) struct Scope {
    pub named: Vec<Root>,
    pub wide: Vec<Root>,
    pub likely: Vec<Root>,
    pub repositories: Vec<Repository>,
    pub gaps: Vec<Gap>,
}

/// The repository that holds `folder`, else the folder itself. A repository of dotfiles does not make all of home one project.
pub(crate) fn project_of(folder: &Path, settings: &Settings) -> PathBuf {
    let mut inside_home = folder
        .ancestors()
        .take_while(|above| !settings.is_too_wide(above));
    inside_home
        .find(|above| above.join(".git").symlink_metadata().is_ok())
        .unwrap_or(folder)
        .to_owned()
}

/// Whether the command may delete or change a store in this folder.
pub(crate) fn threatens(risk: &Risk, store: &Path) -> bool {
    let spellings = Spellings::default();
    let store = std::cell::LazyCell::new(|| spellings.on_disk(store));
    let mut certain = risk
        .targets
        .iter()
        .filter(|target| matches!(target.access, Access::Unlink | Access::Write));
    certain.any(|target| {
        places_of(target, &spellings).any(|path| match path.strip_prefix(&*store) {
            Ok(inside) => {
                !inside.starts_with(USER_RULES)
                    && !inside.starts_with(CONFIG_FILE)
                    && path.symlink_metadata().is_ok()
            }
            Err(_) => store.starts_with(path),
        })
    })
}

pub(super) fn is_kernels(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"]
        .iter()
        .any(|top| path.starts_with(top))
        && !path.starts_with("/dev/shm")
}

/// The target itself, and what it links to if the command may write through it.
/// Where a disk ignores case, each comes as it is written and as the disk spells it.
fn places_of(target: &Target, spellings: &Spellings) -> impl Iterator<Item = PathBuf> {
    let own = (!is_kernels(&target.path)).then(|| disk::resolve_parents(&target.path));
    let linked = own
        .as_deref()
        .filter(|own| target.access != Access::Unlink && own.is_symlink())
        .map(disk::resolve);
    own.into_iter()
        .chain(linked)
        .filter(|path| !is_kernels(path))
        .flat_map(|path| both_spellings(path, spellings))
}

/// Under its other spelling a path is absent, and so is all from its first misspelt name on.
fn both_spellings(path: PathBuf, spellings: &Spellings) -> Vec<PathBuf> {
    let misspelt = path
        .ancestors()
        .take_while(|above| !spellings.is_exact(above));
    match misspelt.last() {
        Some(absent) => vec![spellings.on_disk(&path), absent.to_owned()],
        None => vec![path],
    }
}

fn is_doovers(path: &Path, settings: &Settings) -> bool {
    path.starts_with(&settings.home) || path.starts_with(settings.shelter())
}

fn reach_of(access: Access, risk: &Risk) -> Reach {
    let is_understood =
        risk.projects.is_empty() && risk.effect <= Effect::Destructive && !risk.detaches;
    match access {
        Access::Unlink if is_understood => Reach::Removed,
        Access::Unlink => Reach::Replaced,
        Access::Write => Reach::Target,
        Access::Entry => Reach::Entry,
        Access::Likely => Reach::Likely,
    }
}

/// The places that are saved for a target, as `explain` lists them.
pub(crate) fn saved_for(target: &Target) -> Vec<PathBuf> {
    places_of(target, &Spellings::default()).collect()
}

/// A path that a command may reach, with no links among its parents, and what is there.
pub(super) struct Guess {
    pub path: PathBuf,
    pub node: Option<Node>,
}

impl Guess {
    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            node: look(&path),
            path,
        }
    }
}

pub(super) fn guessed_roots(
    guesses: Vec<Guess>,
    scanned: &[&[Root]],
    settings: &Settings,
) -> Vec<Root> {
    let mut roots = BTreeMap::new();
    for Guess { path, node } in guesses {
        if !is_doovers(&path, settings) && !is_kernels(&path) {
            add_target(&mut roots, path, node, Reach::Likely);
        }
    }
    not_yet_covered(roots, scanned, settings)
}

fn not_yet_covered(
    mut guesses: BTreeMap<PathBuf, Reach>,
    others: &[&[Root]],
    settings: &Settings,
) -> Vec<Root> {
    guesses.retain(|path, _| {
        let mut roots = others.iter().copied().flatten();
        !settings.is_too_wide(path) && !roots.any(|root| surely_covers(root, path, settings))
    });
    outermost(guesses)
}

fn surely_covers(root: &Root, path: &Path, settings: &Settings) -> bool {
    let Ok(below) = path.strip_prefix(&root.path) else {
        return false;
    };
    match root.reach {
        Reach::Entry | Reach::Shallow => false,
        Reach::WorkTree | Reach::Likely => !below
            .iter()
            .any(|name| is_build_name(name.as_bytes(), settings)),
        _ => true,
    }
}

impl Scope {
    pub(super) fn of(risk: &Risk, cwd: &Path, settings: &Settings) -> Self {
        let mut scope = Self::default();
        let spellings = Spellings::default();
        let on_disk = |folder: &PathBuf| spellings.on_disk(&disk::resolve(folder));
        let mut folders: Vec<PathBuf> = risk.projects.iter().map(on_disk).collect();
        if !settings.snapshot_unknown {
            for folder in folders.drain(..) {
                scope.note_gap(GapCause::Passthrough, &project_of(&folder, settings));
            }
        }
        let tracked = scope.tracked_targets(risk, settings);
        let mut named = BTreeMap::new();
        let mut likely = BTreeMap::new();
        for target in risk.targets.iter().chain(&tracked) {
            let roots = match target.access {
                Access::Likely if !settings.snapshot_unknown => continue,
                Access::Likely => &mut likely,
                _ => &mut named,
            };
            for path in places_of(target, &spellings).filter(|path| !is_doovers(path, settings)) {
                let node = look(&path).filter(|_| spellings.is_exact(&path));
                // A write shows under each of a file's names, and the project is where the others are likely to be.
                if target.access == Access::Write && node.as_ref().is_some_and(Node::is_linked) {
                    folders.push(cwd.to_owned());
                }
                add_target(roots, path, node, reach_of(target.access, risk));
            }
        }
        scope.named = outermost(named);
        scope.add_projects(&folders, &risk.repositories, settings);
        scope.likely = not_yet_covered(likely, &[&scope.named, &scope.wide], settings);
        scope
    }

    fn note_gap(&mut self, why: GapCause, path: &Path) {
        Gap::note(&mut self.gaps, why, || visible_path(path).into_owned());
    }

    /// What git tracks in the work trees that are too wide to save whole.
    fn tracked_targets(&mut self, risk: &Risk, settings: &Settings) -> Vec<Target> {
        let mut paths = Vec::new();
        for tree in risk
            .wide_work_trees
            .iter()
            .filter(|tree| tree.git_folder.join("HEAD").exists())
        {
            match git::tracked_paths(tree, settings) {
                Ok(tracked) => paths.extend(tracked),
                Err(_) => self.note_gap(GapCause::GitFailed, &tree.root),
            }
        }
        // Git replaces a link, and never writes through it.
        let target = |path: PathBuf| Target {
            access: if path.is_symlink() {
                Access::Unlink
            } else {
                Access::Write
            },
            path,
        };
        paths.into_iter().map(target).collect()
    }

    fn add_projects(&mut self, folders: &[PathBuf], git_folders: &[PathBuf], settings: &Settings) {
        let mut wide = BTreeMap::new();
        for project in folders
            .iter()
            .filter(|folder| !is_kernels(folder))
            .map(|folder| project_of(folder, settings))
        {
            let repository = Repository::at(&project);
            let reach = match &repository {
                _ if settings.is_too_wide(&project) => Reach::Shallow,
                Some(_) => Reach::WorkTree,
                None => Reach::Folder,
            };
            self.repositories.extend(repository);
            if !project.starts_with(&settings.home) {
                wide.insert(with_missing_parents(&project), reach);
            }
        }
        for repository in git_folders
            .iter()
            .filter_map(|folder| Repository::around(&disk::resolve(folder)))
        {
            let is_covered = |(project, reach): (&PathBuf, &Reach)| {
                *reach != Reach::Shallow && repository.common_dir.starts_with(project)
            };
            if !wide.iter().any(is_covered) {
                wide.insert(repository.common_dir.clone(), Reach::Folder);
            }
            self.repositories.push(repository);
        }
        wide.retain(|path, _| {
            !self
                .named
                .iter()
                .any(|root| root.reach != Reach::Entry && path.starts_with(&root.path))
        });
        self.wide = wide
            .into_iter()
            .map(|(path, reach)| Root {
                path,
                reach,
                node: None,
            })
            .collect();
    }
}

fn add_target(
    roots: &mut BTreeMap<PathBuf, Reach>,
    path: PathBuf,
    node: Option<Node>,
    reach: Reach,
) {
    let mut add = |path: PathBuf, reach: Reach| {
        let known = roots.entry(path).or_insert(reach);
        *known = known.and(reach);
    };
    match node {
        // Whatever appears here is the command's doing.
        None if reach == Reach::Entry => add(with_missing_parents(&path), Reach::Target),
        None => add(with_missing_parents(&path), reach),
        Some(node) => {
            family_on_disk(&path, &node)
                .into_iter()
                .flatten()
                .for_each(|member| add(member, reach));
            add(path, reach);
        }
    }
}

/// The folders that a command makes on its way to `path` are its doing too.
fn with_missing_parents(path: &Path) -> PathBuf {
    let missing = path.parent().and_then(disk::topmost_missing);
    missing.unwrap_or(path).to_owned()
}

/// Drops each root that another one holds.
fn outermost(roots: BTreeMap<PathBuf, Reach>) -> Vec<Root> {
    let mut kept: Vec<Root> = Vec::new();
    for (path, reach) in roots {
        match kept.last_mut() {
            Some(outer) if outer.reach != Reach::Entry && path.starts_with(&outer.path) => {
                // What is made anew where something was deleted does not write to that.
                if look(&path).is_some() {
                    outer.reach = outer.reach.and(reach);
                }
            }
            _ => kept.push(Root {
                path,
                reach,
                node: None,
            }),
        }
    }
    kept
}

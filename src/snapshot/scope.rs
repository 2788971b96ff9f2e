//! From what analysis found to the places that are scanned.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;

use super::databases::family_on_disk;
use crate::disk::{self, Spellings};
use crate::model::{Effect, Gap, GapCause, Node, Reach, Root};
use crate::resources::git::Repository;
use crate::risk::{Access, Risk, Target};
use crate::settings::{CONFIG_FILE, Settings, USER_RULES};
use crate::text::visible_path;

impl Reach {
    pub(crate) fn is_named(self) -> bool {
        self.is_unlinked() || matches!(self, Self::Entry | Self::Target)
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

fn look(path: &Path) -> Option<Node> {
    disk::stat_at(CWD, path.as_os_str()).ok()?
}

impl Scope {
    pub(super) fn of(risk: &Risk, cwd: &Path, settings: &Settings) -> Self {
        let mut scope = Self::default();
        let spellings = Spellings::default();
        let mut folders: Vec<PathBuf> = risk
            .projects
            .iter()
            .map(|folder| spellings.on_disk(&disk::resolve(folder)))
            .collect();
        if !settings.snapshot_unknown {
            for folder in folders.drain(..) {
                Gap::note(&mut scope.gaps, GapCause::Passthrough, || {
                    visible_path(&project_of(&folder, settings)).into_owned()
                });
            }
        }
        let (mut named, mut likely) = (BTreeMap::new(), BTreeMap::new());
        let is_understood =
            risk.projects.is_empty() && risk.effect <= Effect::Destructive && !risk.detaches;
        for target in &risk.targets {
            let (roots, reach) = match target.access {
                Access::Likely if !settings.snapshot_unknown => continue,
                Access::Likely => (&mut likely, Reach::Likely),
                Access::Unlink if is_understood => (&mut named, Reach::Removed),
                Access::Entry => (&mut named, Reach::Entry),
                Access::Unlink => (&mut named, Reach::Replaced),
                Access::Write => (&mut named, Reach::Target),
            };
            for path in places_of(target, &spellings).filter(|path| {
                !path.starts_with(&settings.home) && !path.starts_with(settings.shelter())
            }) {
                let node = look(&path).filter(|_| spellings.is_exact(&path));
                // A write shows under each of a file's names, and the project is where the others are likely to be.
                if target.access == Access::Write && node.as_ref().is_some_and(Node::is_linked) {
                    folders.push(cwd.to_owned());
                }
                add_target(roots, path, node, reach);
            }
        }
        scope.named = outermost(named);
        scope.add_projects(&folders, &risk.repositories, settings);
        let is_passed_over = |path: &Path, root: &Root| {
            let below = path.strip_prefix(&root.path).unwrap_or(path);
            root.reach == Reach::Shallow
                || root.reach == Reach::WorkTree
                    && below.iter().any(|name| {
                        settings
                            .skip_dirs
                            .iter()
                            .any(|skipped| name == skipped.as_str())
                    })
        };
        likely.retain(|path, _| {
            let mut around = scope
                .named
                .iter()
                .chain(&scope.wide)
                .filter(|root| root.reach != Reach::Entry && path.starts_with(&root.path));
            !settings.is_too_wide(path) && around.all(|root| is_passed_over(path, root))
        });
        scope.likely = outermost(likely);
        scope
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
                wide.insert(topmost_missing(&project).to_owned(), reach);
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
        // Whatever appears here is the command's doing, and so are the parents that it makes.
        None => add(
            topmost_missing(&path).to_owned(),
            if reach == Reach::Entry {
                Reach::Target
            } else {
                reach
            },
        ),
        Some(node) => {
            family_on_disk(&path, &node)
                .into_iter()
                .flatten()
                .for_each(|member| add(member, reach));
            add(path, reach);
        }
    }
}

fn topmost_missing(path: &Path) -> &Path {
    let is_missing = |above: &&Path| matches!(disk::stat_at(CWD, above.as_os_str()), Ok(None));
    path.ancestors()
        .take_while(is_missing)
        .last()
        .unwrap_or(path)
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

//! From a value that names a path, perhaps only in part, to targets and projects.

use super::Analysis;
use super::links::MAX_NEW_NAMES;
use super::substitution::is_at_the_top;
use super::world::World;
use crate::model::Effect;
use crate::risk::glob::MAX_MATCHES;
use crate::risk::marked::{self, ANY, FRESH, SOME, STAR};
use crate::risk::{Access, on_disk, paths};

/// How many names deep a path is followed through links that the line itself makes.
const MAX_HOPS: usize = 4;
/// How the names of disks start. A disk that is not attached yet is known only by this.
const DISKS: &str = "disk dm- hd loop mapper md mmcblk mtd nbd nvme rbd rdisk sd vd xvd zvol";

const UNKNOWN_PATH: &str = "A path that it writes to is not known until it runs.";

/// For a path that is unknown from `at` on: the folder that it stays in, and the name in that folder.
fn known_folder_and_name(path: &str, at: usize) -> Option<(String, &str)> {
    let slash = path[..at].rfind('/')?;
    let folder = &path[..slash.max(1)];
    let rest = &path[slash + 1..];
    Some(match rest.split('/').filter(|part| *part == "..").count() {
        0 => (folder.to_owned(), rest.split('/').next().unwrap_or(rest)),
        steps_up => (format!("{folder}{}", "/..".repeat(steps_up - 1)), ""),
    })
}

impl Analysis<'_> {
    /// The absolute paths that a value may name.
    pub(super) fn paths(&mut self, world: &World, value: &str) -> Vec<String> {
        let names = self.resolve(value);
        let is_absolute = names.iter().all(|name| name.starts_with('/'));
        let folders = if is_absolute {
            vec!["/".to_owned()]
        } else {
            self.resolve(&world.cwd)
        };
        if names.len() * folders.len() > 4 * MAX_MATCHES {
            return folders
                .iter()
                .map(|folder| paths::below(folder, &ANY.to_string()))
                .collect();
        }
        let mut paths = Vec::new();
        for place in folders.into_iter().map(World::new) {
            let found = self.glob_all(&place, &names);
            paths.extend(
                found
                    .iter()
                    .filter(|name| !name.is_empty())
                    .map(|name| paths::join(&place.cwd, name)),
            );
        }
        paths
    }

    pub(super) fn cover(&mut self, world: &World, value: &str, access: Access) {
        for path in self.paths(world, value) {
            self.cover_path(world, &path, access);
        }
    }

    pub(super) fn cover_all(&mut self, world: &World, values: &[String], access: Access) {
        values
            .iter()
            .for_each(|value| self.cover(world, value, access));
    }

    /// Covers an absolute path, and says whether it may be a file.
    pub(super) fn cover_path(&mut self, world: &World, path: &str, access: Access) -> bool {
        // The kernel takes no longer path.
        if path.len() > libc::PATH_MAX as usize * 4 {
            self.give_up(world);
            return true;
        }
        if world.supposes_failure && is_at_the_top(path) || self.is_device(path) {
            return false;
        }
        let mut names = vec![path.to_owned()];
        for _ in 0..MAX_HOPS {
            for name in &names {
                self.cover_name(world, name, access);
            }
            names = names
                .iter()
                .flat_map(|name| self.originals(name, access))
                .take(MAX_NEW_NAMES)
                .collect();
        }
        if !names.is_empty() {
            self.give_up(world);
        }
        true
    }

    fn is_device(&mut self, path: &str) -> bool {
        let path = paths::tidy(path);
        if let Some(device) = path
            .strip_prefix("/dev/")
            .filter(|device| !device.starts_with("shm/"))
        {
            if DISKS.split(' ').any(|disk| device.starts_with(disk)) || on_disk::is_disk(&path) {
                self.found.note(
                    Effect::Irreversible,
                    None,
                    "It writes to a disk directly, below the file system.",
                );
            } else if device.starts_with("tcp/") || device.starts_with("udp/") {
                self.found.note(
                    Effect::Externalizing,
                    None,
                    "It sends data over the network.",
                );
            }
            return true;
        }
        let is_setting =
            (path.starts_with("/proc/") || path.starts_with("/sys/")) && !path.contains("/fd/");
        if is_setting {
            self.found.note(
                Effect::Externalizing,
                None,
                "It changes a setting of the running kernel.",
            );
        }
        is_setting
    }

    fn cover_name(&mut self, world: &World, path: &str, access: Access) {
        match path.find(marked::is_unknown) {
            None => self.cover_known(path, access),
            // Nothing stood at a new temporary name, so nothing can be lost there.
            Some(at) if path[at..].starts_with(FRESH) && !path[at..].contains("..") => {}
            Some(at) => self.cover_in_part(world, path, at, access),
        }
    }

    fn cover_known(&mut self, path: &str, access: Access) {
        let enters = path.ends_with('/') || path.ends_with("/.") || path.ends_with("/..");
        if enters {
            return self.cover_folder(path, access);
        }
        match access {
            Access::Unlink => self.disk.note_removed(path),
            Access::Write => self.disk.note_filled(path),
            Access::Entry if !on_disk::exists(path) => self.disk.note_made(path),
            Access::Entry | Access::Likely => {}
        }
        self.found.add(&marked::to_path(path), access);
        // `chmod` and `touch` act on what a link leads to.
        if access == Access::Entry
            && let Ok(leads_to) = marked::to_path(path).read_link()
        {
            let real = on_disk::real(path).unwrap_or_else(|| {
                paths::join(paths::folder_of(path), &marked::from_path(leads_to))
            });
            self.found.add(&marked::to_path(&real), access);
        }
    }

    /// Covers a path that is entered, so that even a removal follows it if it is a link.
    fn cover_folder(&mut self, path: &str, access: Access) {
        let entry = marked::from_path(marked::to_path(path).components().as_path());
        let is_detour = entry.ends_with("/..") || marked::to_path(&entry).is_symlink();
        let real = (access == Access::Unlink && is_detour).then(|| on_disk::real(&entry));
        match real.flatten().unwrap_or(entry) {
            root if root == "/" || root.ends_with("/..") => {
                self.disk.note_filled(&root);
                self.found.add(&marked::to_path(&root), access);
            }
            folder => self.cover_known(&folder, access),
        }
    }

    /// Covers a path that is unknown from `at` on.
    fn cover_in_part(&mut self, world: &World, path: &str, at: usize, access: Access) {
        let may_be_anything = path.contains(ANY);
        if may_be_anything {
            self.has_unknown_target = true;
            self.opaque(world, UNKNOWN_PATH);
        }
        let Some((folder, name)) = known_folder_and_name(path, at) else {
            return;
        };
        let is_unnamed = name.chars().all(|c| marked::is_unknown(c) || c == '.');
        let tidy = paths::tidy(&folder);
        let access = match access {
            Access::Unlink => Access::Unlink,
            _ => Access::Write,
        };
        if self.landmarks().is_project(&tidy) && (!is_unnamed || may_be_anything) {
            self.opaque(&World::new(folder.clone()), UNKNOWN_PATH);
        } else if tidy == "/" && may_be_anything {
            return;
        } else if !self.landmarks().is_crowded(&tidy)
            || is_unnamed && (access == Access::Unlink || !may_be_anything)
        {
            return self.cover_folder(&folder, access);
        }
        // The folder is too large to take whole for this. What can be lost is what fits the name.
        for found in self.entries_that_fit(&folder, name) {
            if !is_unnamed {
                self.cover_known(&found, access);
                self.cover_folder(&found, access);
            } else if !self.landmarks().is_project(&tidy) && !on_disk::is_folder(&found) {
                self.guess(&found);
            }
        }
    }

    fn entries_that_fit(&mut self, folder: &str, name: &str) -> Vec<String> {
        let pattern = name
            .replace(marked::is_unknown, &STAR.to_string())
            .replace(&format!("{STAR}{STAR}"), &STAR.to_string());
        let names = self.off_the_clock(|disk| disk.glob(folder, &pattern));
        let known = names.iter().filter(|name| marked::is_known(name));
        known.map(|name| paths::below(folder, name)).collect()
    }

    /// Covers whatever may be written in a folder, sparing the build output of a project.
    pub(super) fn cover_sources(&mut self, world: &World, value: &str) {
        for path in self.paths(world, value) {
            if marked::is_known(&path) && self.landmarks().is_project(&paths::tidy(&path)) {
                self.cover_project(&World::new(path));
            } else {
                self.cover_path(world, &path, Access::Write);
            }
        }
    }

    /// The known folders in which a world may be.
    pub(super) fn known_folders(&mut self, world: &World) -> Vec<String> {
        let mut folders = Vec::new();
        for cwd in self.resolve(&world.cwd) {
            let Some(at) = cwd.find(marked::is_unknown) else {
                folders.push(cwd);
                continue;
            };
            let known = cwd[..at].rfind('/').map(|slash| &cwd[..slash.max(1)]);
            folders.extend(
                known
                    .filter(|known| !self.landmarks().is_crowded(known))
                    .map(str::to_owned),
            );
            folders.push(self.start.clone());
        }
        if folders.is_empty() {
            folders.push(self.start.clone());
        }
        folders
    }

    pub(super) fn cover_project(&mut self, world: &World) {
        for mut folder in self.known_folders(world) {
            // The snapshot of such a folder has a gap, which would be announced for nothing.
            if world.supposes_failure
                && (self.landmarks().is_above_projects(&folder) || is_at_the_top(&folder))
            {
                folder.clone_from(&self.start);
            }
            self.found
                .projects
                .insert(marked::to_path(&folder).components().collect());
        }
    }

    pub(super) fn cover_repository(&mut self, world: &World) {
        for folder in self.known_folders(world) {
            self.found
                .repositories
                .insert(marked::to_path(&folder).components().collect());
        }
    }

    pub(super) fn opaque(&mut self, world: &World, reason: &str) {
        self.found.note(Effect::Unknown, None, reason);
        self.cover_project(world);
    }

    /// The value for a path of which only the folder is known.
    pub(super) fn anything_in(folder: &str) -> String {
        paths::below(folder, &SOME.to_string())
    }
}

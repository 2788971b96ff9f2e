//! From a value that names a path, perhaps only in part, to targets and projects.

use super::Analysis;
use super::world::World;
use crate::model::Effect;
use crate::risk::text::{self, ANY, FRESH, SOME, STAR};
use crate::risk::{Access, disk};

/// How many names deep a path is followed through links that the line itself makes.
const MAX_ALIAS_HOPS: usize = 4;
const MAX_ALIASES: usize = 2000;
const DISKS: [&str; 10] = [
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper", "md",
];

/// A name that the line makes for what is now at another path.
#[derive(PartialEq)]
pub(super) struct Alias {
    name: String,
    /// The name with the links among its parents resolved.
    entry: String,
    original: String,
    /// Writing to the name itself writes to the original, not only writing through it.
    is_link: bool,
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
        if names.len() * folders.len() > 4 * disk::MAX_MATCHES {
            return folders
                .iter()
                .map(|folder| text::below(folder, &ANY.to_string()))
                .collect();
        }
        let mut paths = Vec::new();
        for place in folders.into_iter().map(World::new) {
            let found = self.glob_all(&place, &names);
            paths.extend(
                found
                    .iter()
                    .filter(|name| !name.is_empty())
                    .map(|name| text::join(&place.cwd, name)),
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
        if self.is_device(path) {
            return false;
        }
        let mut names = vec![path.to_owned()];
        for _ in 0..MAX_ALIAS_HOPS {
            for name in &names {
                self.cover_name(world, name, access);
            }
            names = names
                .iter()
                .flat_map(|name| self.originals(name, access))
                .take(MAX_ALIASES)
                .collect();
        }
        if !names.is_empty() {
            self.give_up(world);
        }
        true
    }

    fn is_device(&mut self, path: &str) -> bool {
        let path = text::tidy(path);
        if let Some(device) = path
            .strip_prefix("/dev/")
            .filter(|device| !device.starts_with("shm/"))
        {
            if DISKS.iter().any(|disk| device.starts_with(disk)) {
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

    pub(super) fn note_alias(&mut self, world: &World, name: &str, original: &str, is_link: bool) {
        let entry = self.disk.places(name).next().unwrap_or_default();
        let alias = Alias {
            name: text::tidy(name),
            entry,
            original: original.to_owned(),
            is_link,
        };
        self.found.makes_links |= is_link;
        // Nothing can be reached through the copy of a plain file.
        if !is_link
            && text::to_path(original)
                .symlink_metadata()
                .is_ok_and(|found| found.is_file())
            && !self.disk.is_rewritten(original)
        {
            return;
        }
        if self.aliases.len() >= MAX_ALIASES {
            if is_link {
                self.give_up(world);
            }
        } else if !self.aliases.contains(&alias) && alias.name != text::tidy(original) {
            self.aliases.push(alias);
        }
    }

    /// What a path may lead to by a link that the line makes, moves or copies.
    fn originals(&self, path: &str, access: Access) -> Vec<String> {
        if self.aliases.is_empty() {
            return Vec::new();
        }
        let followed = if access == Access::Unlink { 1 } else { 2 };
        let places = self.disk.places(path).take(followed);
        let spellings: Vec<String> = [path.replace("/./", "/"), text::tidy(path)]
            .into_iter()
            .chain(places)
            .collect();
        let through = |alias: &Alias| {
            let rest = spellings.iter().find_map(|path| {
                text::within(path, &alias.name).or(text::within(path, &alias.entry))
            })?;
            let original = format!("{}{rest}", alias.original.trim_end_matches('/'));
            let passes_a_link = || {
                let known = text::to_path(
                    &original[..original.find(text::is_unknown).unwrap_or(original.len())],
                );
                let depth = rest.matches('/').count() + 1;
                known
                    .ancestors()
                    .take(depth)
                    .any(|part| part.components().as_path().is_symlink())
                    || self.aliases.iter().any(|other| {
                        other.is_link && text::within(&original, &other.name).is_some()
                    })
            };
            let is_followed = !rest.is_empty() || access != Access::Unlink;
            (is_followed && (alias.is_link || passes_a_link())).then_some(original)
        };
        self.aliases.iter().filter_map(through).collect()
    }

    fn cover_name(&mut self, world: &World, path: &str, access: Access) {
        match path.find(text::is_unknown) {
            None => {
                let enters = path.ends_with('/') || path.ends_with("/.") || path.ends_with("/..");
                let access = if enters && access == Access::Unlink {
                    Access::Write
                } else {
                    access
                };
                if access == Access::Write || access == Access::Entry && !disk::exists(path) {
                    self.disk.note_made(path, access == Access::Write);
                } else if access == Access::Unlink {
                    self.disk.note_removed(path);
                }
                self.found.add(&text::to_path(path), access);
                // `chmod` and `touch` act on what a link leads to.
                if access == Access::Entry
                    && let Ok(leads_to) = text::to_path(path).read_link()
                {
                    let real = disk::real(path).unwrap_or_else(|| {
                        text::join(text::folder_of(path), &text::from_path(leads_to))
                    });
                    self.found.add(&text::to_path(&real), access);
                }
            }
            // Nothing stood at a new temporary name, so nothing can be lost there.
            Some(at) if path[at..].starts_with(FRESH) && !path[at..].contains("..") => {}
            Some(at) => self.cover_in_part(world, path, at, access),
        }
    }

    /// Covers a path that is unknown from `at` on.
    fn cover_in_part(&mut self, world: &World, path: &str, at: usize, access: Access) {
        if path.contains(ANY) {
            self.has_unknown_target = true;
            self.opaque(
                world,
                "A path that it writes to is not known until it runs.",
            );
        }
        let Some(slash) = path[..at].rfind('/') else {
            return;
        };
        let (mut folder, rest) = (path[..slash.max(1)].to_owned(), &path[slash + 1..]);
        let mut name = rest.split('/').next().unwrap_or(rest);
        for index in 0..rest.split('/').filter(|part| *part == "..").count() {
            name = "";
            if index > 0 {
                folder = text::below(&folder, "..");
            }
        }
        let is_unnamed = name.chars().all(|c| text::is_unknown(c) || c == '.');
        let tidy = text::tidy(&folder);
        if self.is_project(&tidy) && (!is_unnamed || path.contains(ANY)) {
            self.opaque(
                &World::new(folder.clone()),
                "A path that it writes to is not known until it runs.",
            );
        } else if tidy == "/" && path.contains(ANY) {
            return;
        } else if !self.is_crowded(&tidy)
            || is_unnamed && (access == Access::Unlink || !path.contains(ANY))
        {
            self.disk.note_made(&folder, access != Access::Unlink);
            return self.found.add(&text::to_path(&folder), Access::Write);
        }
        // The folder is too large to take whole for this. What can be lost is what fits the name.
        let pattern = name
            .replace(text::is_unknown, &STAR.to_string())
            .replace(&format!("{STAR}{STAR}"), &STAR.to_string());
        for found in self
            .off_the_clock(|disk| disk.glob(&folder, &pattern))
            .iter()
            .filter(|found| text::is_known(found))
        {
            let found = text::below(&folder, found);
            if !is_unnamed {
                self.found.add(&text::to_path(&found), Access::Write);
            } else if !self.is_project(&tidy) && !disk::is_folder(&found) {
                self.guess(&found);
            }
        }
    }

    /// Covers whatever may be written in a folder, sparing the build output of a project.
    pub(super) fn cover_sources(&mut self, world: &World, value: &str) {
        for path in self.paths(world, value) {
            if text::is_known(&path) && self.is_project(&text::tidy(&path)) {
                self.cover_project(&World::new(path));
            } else {
                self.cover_path(world, &path, Access::Write);
            }
        }
    }

    fn is_project(&self, folder: &str) -> bool {
        let is_root = || disk::exists(&text::below(folder, ".git"));
        !self.is_crowded(folder) && (folder == text::tidy(&self.start) || is_root())
    }

    pub(super) fn is_crowded(&self, folder: &str) -> bool {
        let is_it = |value: &String| {
            text::tidy(value) == folder || disk::real(value).is_some_and(|real| real == folder)
        };
        let is_named = |variable| self.env.get(variable).is_some_and(is_it);
        disk::is_shared(folder) || is_named("HOME") || is_named("TMPDIR")
    }

    /// The known folders in which a world may be.
    pub(super) fn known_folders(&mut self, world: &World) -> Vec<String> {
        let mut folders = Vec::new();
        for cwd in self.resolve(&world.cwd) {
            let Some(at) = cwd.find(text::is_unknown) else {
                folders.push(cwd);
                continue;
            };
            let known = cwd[..at].rfind('/').map(|slash| &cwd[..slash.max(1)]);
            folders.extend(
                known
                    .filter(|known| !self.is_crowded(known))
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
        for folder in self.known_folders(world) {
            self.found
                .projects
                .insert(text::to_path(&folder).components().collect());
        }
    }

    pub(super) fn cover_repository(&mut self, world: &World) {
        for folder in self.known_folders(world) {
            self.found
                .repositories
                .insert(text::to_path(&folder).components().collect());
        }
    }

    pub(super) fn opaque(&mut self, world: &World, reason: &str) {
        self.found.note(Effect::Unknown, None, reason);
        self.cover_project(world);
    }

    /// Adds a guess, if it exists and is not a folder that would set off a crawl.
    pub(super) fn guess(&mut self, path: &str) {
        let Some(real) = disk::real(path) else {
            return;
        };
        let is_above =
            |inner: &str| text::within(&disk::real(inner).unwrap_or_default(), &real).is_some();
        let is_special = ["/dev", "/proc", "/sys"]
            .iter()
            .any(|folder| text::within(&real, folder).is_some());
        let is_too_wide = || {
            let home = self.env.get("HOME");
            let is_users = |folder: &String| text::within(&real, folder).is_some();
            let is_system =
                disk::is_system(&real) && !home.into_iter().chain([&self.start]).any(is_users);
            is_system
                || self.is_crowded(&real)
                || is_above(&self.start)
                || home.is_some_and(|home| is_above(home))
        };
        let is_installed =
            disk::is_system(&real) && (real.contains("/bin/") || real.contains("/lib/"));
        if !(is_special || is_installed || disk::is_folder(&real) && is_too_wide()) {
            self.found.add(&text::to_path(path), Access::Likely);
        }
    }

    /// The value for a path of which only the folder is known.
    pub(super) fn anything_in(folder: &str) -> String {
        text::below(folder, &SOME.to_string())
    }
}

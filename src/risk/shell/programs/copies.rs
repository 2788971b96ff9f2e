//! `cp`, `mv`, `ln`, `install`, `rsync` and `scp`: where each source lands.

use super::Call;
use crate::disk;
use crate::model::Effect;
use crate::risk::foreseen::ForeseenDisk;
use crate::risk::glob::MAX_MATCHES;
use crate::risk::marked::{self, SOME};
use crate::risk::removals::Move;
use crate::risk::rules::Reader;
use crate::risk::shell::Analysis;
use crate::risk::shell::links::Naming;
use crate::risk::{Access, on_disk, paths};

/// The path in `host:path` or `rsync://host/path`.
fn remote_path(operand: &str) -> Option<&str> {
    operand
        .split_once(':')
        .filter(|(host, _)| !host.contains('/'))
        .map(|(_, path)| path)
}

/// One of these programs, as it was called.
struct Copying<'c> {
    call: &'c Call<'c>,
    reader: Reader,
}

impl Copying<'_> {
    fn has(&self, reader: Reader, flags: &str) -> bool {
        self.reader == reader && self.call.options.has(flags)
    }

    /// The destination and the sources.
    fn operands(&self) -> Option<(String, &[String])> {
        let options = &self.call.options;
        let into = options
            .value("-t --target-directory")
            .filter(|_| self.reader != Reader::Rsync);
        Some(match (into, &options.operands[..]) {
            (Some(folder), sources) => (folder, sources),
            (None, only @ [_]) if self.reader == Reader::Link => (".".to_owned(), only),
            // One word from a listing may be any number of operands.
            (None, only @ [word]) if !marked::is_known(word) => (word.clone(), only),
            (None, [sources @ .., last]) if !sources.is_empty() => (last.clone(), sources),
            _ => return None,
        })
    }

    fn is_remote(&self, operand: &str) -> bool {
        self.reader == Reader::Rsync && remote_path(operand).is_some()
    }

    /// Whether what is in a source is copied, and not the source itself.
    fn takes_contents(&self, source: &str) -> bool {
        matches!(paths::base_name(source), "." | "..")
            || self.call.name == "rsync" && source.ends_with('/')
            || self.call.name == "ditto"
    }

    fn may_enter(&self, destination: &str) -> bool {
        let replaces_link = self.has(Reader::Link, "-n -h --no-dereference")
            && marked::to_path(destination).is_symlink();
        !replaces_link
            && (self.reader == Reader::Rsync || !self.call.options.has("-T --no-target-directory"))
    }

    /// The endings of the names under which a file that is replaced may be kept.
    fn backup_suffixes(&self) -> Vec<String> {
        let options = &self.call.options;
        let given = match self.reader {
            Reader::Rsync => options.value("--suffix"),
            _ => options.value("-S -B --suffix"),
        };
        let keeps_backups = options
            .flags
            .iter()
            .any(|(flag, _)| flag == "-b" || flag == "--backup");
        if given.is_none() && !keeps_backups {
            return Vec::new();
        }
        let mut suffixes = vec![given.unwrap_or("~".to_owned())];
        if self.reader != Reader::Rsync {
            suffixes.extend((1..=3).map(|number| format!(".~{number}~")));
        }
        if self.call.name == "install" {
            suffixes.push(".old".to_owned());
        }
        suffixes
    }

    /// Whether what stands at a destination is only unlinked, and keeps no name.
    fn only_unlinks(&self) -> bool {
        self.reader == Reader::Move
            && self.backup_suffixes().is_empty()
            && !self.call.options.has("--exchange")
    }

    /// Whether what the destination has and the source lacks is removed.
    fn deletes(&self) -> bool {
        self.call
            .options
            .flags
            .iter()
            .any(|(flag, _)| flag.starts_with("--del"))
    }
}

impl Analysis<'_> {
    pub(super) fn copy(&mut self, reader: Reader, call: &Call) {
        let copying = Copying { call, reader };
        let Some((destination, sources)) = copying
            .operands()
            .filter(|_| call.rule.effect != Effect::Safe)
        else {
            return;
        };
        let mut sources: Vec<String> = sources
            .iter()
            .flat_map(|source| self.resolve(source))
            .collect();
        sources.retain(|source| !source.is_empty());
        let mut destinations = Vec::new();
        if !copying.is_remote(&destination) {
            destinations = self.paths(&call.world, &destination);
        }
        for destination in &destinations {
            if sources.len() * destinations.len() > MAX_MATCHES {
                self.cover_path(&call.world, destination, Access::Write);
            } else {
                self.place(&copying, &sources, destination);
            }
        }
        if reader == Reader::Move {
            self.take_away(call, &sources, &destinations);
        } else if copying.has(Reader::Rsync, "--remove-source-files") {
            sources.retain(|source| !copying.is_remote(source));
            self.cover_all(&call.world, &sources, Access::Unlink);
        }
    }

    /// Covers the sources of a move.
    fn take_away(&mut self, call: &Call, sources: &[String], destinations: &[String]) {
        let world = &call.world;
        let sources: Vec<String> = sources
            .iter()
            .flat_map(|source| self.paths(world, source))
            .collect();
        let is_plain = |path: &String| {
            marked::is_known(path) && self.originals(path, Access::Write).is_empty()
        };
        let can_be_followed = destinations.iter().all(is_plain)
            && sources
                .iter()
                .all(|source| marked::is_known(source.trim_end_matches(SOME)))
            && !call.options.has("--exchange");
        if !can_be_followed {
            return self.cover_all(world, &sources, Access::Write);
        }
        self.cover_all(world, &sources, Access::Unlink);
        let as_path = |path: &String| marked::to_path(marked::known_folder_or_all(path));
        self.found.moves.push(Move {
            sources: sources.iter().map(as_path).collect(),
            destinations: destinations.iter().map(as_path).collect(),
        });
    }

    fn place(&mut self, copying: &Copying, sources: &[String], destination: &str) {
        let may_enter = copying.may_enter(destination);
        let is_folder =
            may_enter && marked::is_known(destination) && on_disk::is_folder(destination);
        let may_be_made = self.disk.may_exist(destination) && !on_disk::exists(destination);
        if !is_folder || self.disk.is_rewritten(destination) || self.found.may_remove(destination) {
            self.land(copying, sources, destination);
        }
        for source in sources {
            if is_folder {
                self.place_inside(copying, source, destination);
            } else if may_enter && (sources.len() > 1 || may_be_made) {
                let inside = paths::below(destination, paths::base_name(source));
                self.note_origins(copying, std::slice::from_ref(source), &inside);
            }
        }
    }

    fn place_inside(&mut self, copying: &Copying, source: &String, folder: &str) {
        let one = std::slice::from_ref(source);
        let name = remote_path(source)
            .filter(|_| copying.is_remote(source))
            .unwrap_or(source);
        if copying.has(Reader::Copy, "--parents") || copying.has(Reader::Rsync, "-R --relative") {
            let kept = name
                .split_once("/./")
                .filter(|_| copying.reader == Reader::Rsync)
                .map_or(name, |(_, kept)| kept);
            self.land(
                copying,
                one,
                &paths::below(folder, kept.trim_start_matches('/')),
            );
        } else if copying.takes_contents(name)
            || name.is_empty()
            || copying.has(Reader::Rsync, "--files-from")
        {
            self.pour(copying, source, folder);
        } else if copying.is_remote(source) && name.contains(['*', '?', '[', '{']) {
            self.cover_sources(&copying.call.world, folder);
        } else {
            // BSD's `cp -R folder/` copies what is in the folder. GNU's may be installed in its place.
            if cfg!(target_os = "macos") && copying.call.name == "cp" && name.ends_with('/') {
                self.pour(copying, source, folder);
            }
            self.land(copying, one, &paths::below(folder, paths::base_name(name)));
        }
    }

    /// Copies what is in the folder `source` into the folder `destination`.
    fn pour(&mut self, copying: &Copying, source: &str, destination: &str) {
        let world = &copying.call.world;
        let folder = paths::join(&world.cwd, source);
        let is_listable = !copying.is_remote(source) && on_disk::is_folder(&folder);
        let Some(names) = is_listable.then(|| self.names_in(&folder)).flatten() else {
            self.note_new_name(world, destination, &folder, Naming::Copy);
            return self.cover(world, &Self::anything_in(destination), Access::Write);
        };
        self.cover_path(world, destination, Access::Entry);
        if copying.deletes() {
            // Whatever the source has too is written to, and so counts as more than unlinked.
            let is_kept = !copying.backup_suffixes().is_empty();
            let access = if is_kept {
                Access::Write
            } else {
                Access::Unlink
            };
            let present = self.names_in(destination).filter(|_| !is_kept);
            for name in present.unwrap_or(vec![SOME.into()]) {
                self.cover_path(world, &paths::below(destination, &name), access);
            }
        }
        for name in names {
            let inner = paths::below(source, &name);
            self.land(copying, &[inner], &paths::below(destination, &name));
        }
    }

    /// Covers the path at which one of `sources` comes to stand.
    fn land(&mut self, copying: &Copying, sources: &[String], path: &str) {
        let world = &copying.call.world;
        if copying.only_unlinks() && self.is_replaced_itself(path) {
            self.cover_path(world, path, Access::Unlink);
            self.disk.note_filled(marked::known_folder_or_all(path));
        } else {
            self.cover_path(world, path, Access::Write);
        }
        for suffix in copying.backup_suffixes() {
            self.cover_path(
                world,
                &format!("{}{suffix}", path.trim_end_matches('/')),
                Access::Write,
            );
        }
        self.note_origins(copying, sources, path);
    }

    /// Whether a rename puts something at this very path, and passes through no link there.
    fn is_replaced_itself(&self, path: &str) -> bool {
        let is_plain = match path.strip_suffix(SOME) {
            Some(folder) => folder.ends_with('/') && on_disk::is_folder(folder),
            None => {
                marked::is_known(path) && !marked::to_path(path.trim_end_matches('/')).is_symlink()
            }
        };
        is_plain && self.originals(path, Access::Write).is_empty()
    }

    /// `cp -r` writes through links that it finds in a folder that it merges into.
    fn cover_links_below(&mut self, copying: &Copying, source: &str, destination: &str) {
        let search = |_: &ForeseenDisk, is_late: &dyn Fn() -> bool| {
            links_in_the_way(source, destination, is_late)
        };
        let links = self.off_the_clock(|disk| disk.timed(search));
        self.cover_all(&copying.call.world, &links, Access::Write);
    }

    /// Notes what can be reached through `path` once one of `sources` stands there.
    fn note_origins(&mut self, copying: &Copying, sources: &[String], path: &str) {
        let world = &copying.call.world;
        let is_link = copying.reader == Reader::Link
            || copying.has(Reader::Copy, "-l -s --link --symbolic-link");
        let is_relative = is_link
            && copying.call.options.has("-s --symbolic --symbolic-link")
            && !copying.has(Reader::Link, "-r --relative");
        let naming = if is_link { Naming::Link } else { Naming::Copy };
        let base = if is_relative {
            paths::folder_of(path)
        } else {
            &world.cwd
        };
        for source in sources {
            let original = paths::join(base, source);
            self.note_new_name(world, path, &original, naming);
            // A relative link that is moved or copied leads somewhere else from its new place.
            if !is_link && let Ok(text) = marked::to_path(&original).read_link() {
                let leads_to = paths::join(paths::folder_of(path), &marked::from_path(text));
                self.note_new_name(world, path, &leads_to, Naming::Link);
            }
            if copying.reader == Reader::Copy {
                self.cover_links_below(copying, &original, path);
            }
        }
    }
}

/// The links below `destination` that stand where `source` has a file.
fn links_in_the_way(source: &str, destination: &str, is_late: &dyn Fn() -> bool) -> Vec<String> {
    let mut waiting = vec![(marked::to_path(source), marked::to_path(destination))];
    let mut links = Vec::new();
    while let Some((from, to)) = waiting.pop().filter(|_| !is_late()) {
        for entry in disk::entries_in(&to) {
            let twin = from.join(entry.file_name());
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() && twin.is_file() => {
                    links.push(marked::from_path(entry.path()))
                }
                Ok(kind) if kind.is_dir() && twin.is_dir() => waiting.push((twin, entry.path())),
                _ => {}
            }
        }
    }
    links
}

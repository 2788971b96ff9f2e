//! `cp`, `mv`, `ln`, `install`, `rsync` and `scp`: where each source lands.

use super::Call;
use crate::model::Effect;
use crate::risk::rules::Reader;
use crate::risk::shell::Analysis;
use crate::risk::text::{self, SOME};
use crate::risk::{Access, disk};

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

    fn is_remote(&self, operand: &str) -> bool {
        self.reader == Reader::Rsync && remote_path(operand).is_some()
    }

    /// Whether what is in a source is copied, and not the source itself.
    fn takes_contents(&self, source: &str) -> bool {
        let slash_counts =
            self.call.name == "rsync" || self.call.name == "cp" && cfg!(target_os = "macos");
        matches!(text::base_name(source), "." | "..")
            || slash_counts && source.ends_with('/')
            || self.call.name == "ditto"
    }

    fn may_enter(&self, destination: &str) -> bool {
        let replaces_link = self.has(Reader::Link, "-n -h --no-dereference")
            && text::to_path(destination).is_symlink();
        !replaces_link
            && (self.reader == Reader::Rsync || !self.call.options.has("-T --no-target-directory"))
    }

    fn backup_suffixes(&self) -> Vec<String> {
        let options = &self.call.options;
        let suffix = options.value(if self.reader == Reader::Rsync {
            "--suffix"
        } else {
            "-S --suffix"
        });
        if suffix.is_none()
            && !options
                .flags
                .iter()
                .any(|(flag, _)| flag == "-b" || flag == "--backup")
        {
            return Vec::new();
        }
        let numbered = (1..=3).map(|number| format!(".~{number}~"));
        numbered
            .filter(|_| self.reader != Reader::Rsync)
            .chain([suffix.unwrap_or("~".to_owned())])
            .collect()
    }
}

impl Analysis<'_> {
    pub(super) fn copy(&mut self, reader: Reader, call: &Call) {
        let (copying, world) = (Copying { call, reader }, &call.world);
        let into = call
            .options
            .value("-t --target-directory")
            .filter(|_| reader != Reader::Rsync);
        let (destination, sources) = match (into, &call.options.operands[..]) {
            (Some(folder), sources) => (folder, sources),
            (None, only @ [_]) if reader == Reader::Link => (".".to_owned(), only),
            // One word from a listing may be any number of operands.
            (None, only @ [word]) if !text::is_known(word) => (word.clone(), only),
            (None, [sources @ .., last]) if !sources.is_empty() => (last.clone(), sources),
            _ => return,
        };
        if call.rule.effect == Effect::Safe {
            return;
        }
        let sources: Vec<String> = sources
            .iter()
            .flat_map(|source| self.resolve(source))
            .filter(|source| !source.is_empty())
            .collect();
        if !copying.is_remote(&destination) {
            let destinations = self.paths(world, &destination);
            for destination in &destinations {
                if sources.len() * destinations.len() > disk::MAX_MATCHES {
                    self.cover_path(world, destination, Access::Write);
                } else {
                    self.place(&copying, &sources, destination);
                }
            }
        }
        if reader == Reader::Move || copying.has(Reader::Rsync, "--remove-source-files") {
            let local: Vec<String> = sources
                .into_iter()
                .filter(|source| !copying.is_remote(source))
                .collect();
            self.cover_all(world, &local, Access::Write);
        }
    }

    fn place(&mut self, copying: &Copying, sources: &[String], destination: &str) {
        let may_enter = copying.may_enter(destination);
        let is_folder = may_enter && text::is_known(destination) && disk::is_folder(destination);
        let may_be_folder = is_folder
            || may_enter
                && (sources.len() > 1
                    || self.disk.may_exist(destination) && !disk::exists(destination));
        if !is_folder
            || self.disk.is_rewritten(destination)
            || self
                .found
                .threatens(&text::to_path(&text::tidy(destination)), false)
        {
            self.land(copying, sources, destination);
        }
        for source in sources.iter().filter(|_| may_be_folder && !is_folder) {
            let inside = text::below(destination, text::base_name(source));
            self.note_origins(copying, std::slice::from_ref(source), &inside);
        }
        for source in sources.iter().filter(|_| is_folder) {
            let one = std::slice::from_ref(source);
            let name = remote_path(source)
                .filter(|_| copying.is_remote(source))
                .unwrap_or(source);
            if copying.has(Reader::Copy, "--parents") || copying.has(Reader::Rsync, "-R --relative")
            {
                let kept = name
                    .split_once("/./")
                    .filter(|_| copying.reader == Reader::Rsync)
                    .map_or(name, |(_, kept)| kept);
                self.land(
                    copying,
                    one,
                    &text::below(destination, kept.trim_start_matches('/')),
                );
            } else if copying.takes_contents(name)
                || name.is_empty()
                || copying.has(Reader::Rsync, "--files-from")
            {
                self.pour(copying, source, destination);
            } else if copying.is_remote(source) && name.contains(['*', '?', '[', '{']) {
                self.cover_sources(&copying.call.world, destination);
            } else {
                self.land(
                    copying,
                    one,
                    &text::below(destination, text::base_name(name)),
                );
            }
        }
    }

    /// Copies what is in the folder `source` into the folder `destination`.
    fn pour(&mut self, copying: &Copying, source: &str, destination: &str) {
        let world = &copying.call.world;
        let folder = text::join(&world.cwd, source);
        let deletes = copying
            .call
            .options
            .flags
            .iter()
            .any(|(flag, _)| flag.starts_with("--del"));
        let is_listable = text::is_known(&folder)
            && !copying.is_remote(source)
            && disk::is_folder(&folder)
            && !deletes;
        let entries = is_listable.then(|| {
            self.off_the_clock(|disk| disk.timed(|disk, is_late| disk.list(&folder, is_late)))
        });
        let Some(entries) = entries.flatten() else {
            self.note_alias(world, destination, &folder, false);
            return self.cover(
                world,
                &text::below(destination, &SOME.to_string()),
                Access::Write,
            );
        };
        self.cover_path(world, destination, Access::Entry);
        for entry in entries {
            self.land(
                copying,
                &[text::below(source, &entry.name)],
                &text::below(destination, &entry.name),
            );
        }
    }

    /// Covers the path at which one of `sources` comes to stand.
    fn land(&mut self, copying: &Copying, sources: &[String], path: &str) {
        let world = &copying.call.world;
        self.cover_path(world, path, Access::Write);
        for suffix in copying.backup_suffixes() {
            self.cover_path(
                world,
                &format!("{}{suffix}", path.trim_end_matches('/')),
                Access::Write,
            );
        }
        self.note_origins(copying, sources, path);
    }

    /// Notes what can be reached through `path` once one of `sources` stands there.
    fn note_origins(&mut self, copying: &Copying, sources: &[String], path: &str) {
        let world = &copying.call.world;
        let is_link = copying.reader == Reader::Link
            || copying.has(Reader::Copy, "-l -s --link --symbolic-link");
        let is_relative = is_link
            && copying.call.options.has("-s --symbolic --symbolic-link")
            && !copying.has(Reader::Link, "-r --relative");
        for source in sources {
            let original = text::join(
                if is_relative {
                    text::folder_of(path)
                } else {
                    &world.cwd
                },
                source,
            );
            self.note_alias(world, path, &original, is_link);
            // A relative link that is moved or copied leads somewhere else from its new place.
            if let Ok(leads_to) = text::to_path(&original).read_link()
                && !is_link
            {
                self.note_alias(
                    world,
                    path,
                    &text::join(text::folder_of(path), &text::from_path(leads_to)),
                    true,
                );
            }
            if copying.reader == Reader::Copy {
                self.cover_links_below(copying, &original, path);
            }
        }
    }

    /// `cp -r` writes through links that it finds in a folder that it merges into.
    fn cover_links_below(&mut self, copying: &Copying, source: &str, destination: &str) {
        let mut waiting = vec![(text::to_path(source), text::to_path(destination))];
        let links = self.off_the_clock(|disk| {
            disk.timed(|_, is_late| {
                let mut links = Vec::new();
                while let Some((from, to)) = waiting.pop().filter(|_| !is_late()) {
                    for entry in to.read_dir().into_iter().flatten().flatten() {
                        let twin = from.join(entry.file_name());
                        match entry.file_type() {
                            Ok(kind) if kind.is_symlink() && twin.is_file() => {
                                links.push(text::from_path(entry.path()))
                            }
                            Ok(kind) if kind.is_dir() && twin.is_dir() => {
                                waiting.push((twin, entry.path()))
                            }
                            _ => {}
                        }
                    }
                }
                links
            })
        });
        self.cover_all(&copying.call.world, &links, Access::Write);
    }
}

//! `tar` and `unzip`. An archive that can be listed puts only its own members at risk.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use super::Call;
use crate::model::Effect;
use crate::risk::rules::options::Options;
use crate::risk::shell::Analysis;
use crate::risk::shell::world::World;
use crate::risk::{Access, marked, on_disk, paths};

/// An archive that unpacks to more than this is not listed.
const MAX_LISTED_BYTES: u64 = 64 << 20;

const TAR_RUNS_PROGRAMS: &str =
    "-I -F --use-compress-program --to-command --checkpoint-action --info-script --rsh-command";

type Lister = fn(File, &dyn Fn() -> bool) -> Option<Vec<String>>;

fn tar_members(file: File, is_late: &dyn Fn() -> bool) -> Option<Vec<String>> {
    let mut reader = BufReader::new(file);
    let stream: Box<dyn Read> = match reader.fill_buf().ok()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(reader)),
        _ => Box::new(reader),
    };
    let mut archive = tar::Archive::new(stream.take(MAX_LISTED_BYTES));
    let name = |entry: std::io::Result<tar::Entry<_>>| {
        Some(marked::from_bytes(
            &entry.ok().filter(|_| !is_late())?.path_bytes(),
        ))
    };
    let names = archive.entries().ok()?.map(name).collect();
    if archive.into_inner().limit() == 0 {
        None
    } else {
        names
    }
}

fn zip_members(file: File, _: &dyn Fn() -> bool) -> Option<Vec<String>> {
    let archive = zip::ZipArchive::new(BufReader::new(file)).ok()?;
    // Programs disagree on how other names are encoded.
    archive
        .file_names()
        .map(|name| Some(name.ok().filter(|name| name.is_ascii())?.into_owned()))
        .collect()
}

/// The arguments of tar, with a first one such as `xzf` turned into flags.
fn with_dashes(arguments: &[String], valued: &[String]) -> Vec<String> {
    let Some((letters, mut rest)) = arguments
        .split_first()
        .filter(|(first, _)| !first.starts_with('-'))
    else {
        return arguments.to_vec();
    };
    let mut spelled = Vec::new();
    for flag in letters.chars().map(|letter| format!("-{letter}")) {
        let value = valued
            .contains(&flag)
            .then(|| rest.split_off_first().cloned())
            .flatten();
        spelled.extend([flag].into_iter().chain(value));
    }
    [&spelled, rest].concat()
}

/// The names under which tar unpacks its members, unless it is told to work them out.
fn unpacked_names(members: &[String], options: &Options) -> Option<Vec<String>> {
    if options.has("-s --transform --xform --one-top-level --backup --recursive-unlink") {
        return None;
    }
    let stripped = options
        .value("--strip-components")
        .map_or(Ok(0), |count| count.parse())
        .ok()?;
    let mut names = Vec::new();
    for member in members {
        let parts: Vec<&str> = member
            .trim_start_matches('/')
            .split('/')
            .skip(stripped)
            .collect();
        names.push(parts.join("/"));
        if member.starts_with('/') && options.has("-P --absolute-names --absolute-paths") {
            names.push(member.clone());
        }
    }
    Some(names)
}

impl Analysis<'_> {
    pub(super) fn tar(&mut self, call: &Call) {
        let arguments = with_dashes(call.arguments, &call.scope.flag_args);
        let options = Options::parse(&arguments, &call.scope, 0);
        let named = options
            .value("-f --file")
            .or_else(|| self.scalar(&call.world, "TAPE"));
        let archive = named.unwrap_or("-".to_owned());
        let folders = self.folders_of_tar(call, &options);
        if options.has(TAR_RUNS_PROGRAMS) || options.unsure {
            self.opaque(&call.world, "It is told to run another program, or may be.");
        }
        self.overwrite(
            call,
            &options.values("-g --listed-incremental --index-file"),
        );
        if options.has("-c -r -u -A --create --append --update --concatenate --delete") {
            self.overwrite(call, std::slice::from_ref(&archive));
        }
        if options.has("--remove-files") {
            self.found
                .note_rule(Effect::Destructive, &call.rule.id, None);
            for inside in folders.iter().chain([&call.world]) {
                self.cover_all(inside, &options.operands, Access::Write);
                if options.has("-T --files-from") {
                    self.cover_sources(inside, ".");
                }
            }
        }
        if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
            let members = self.members(call, &archive, tar_members);
            let names = members.and_then(|members| unpacked_names(&members, &options));
            for inside in &folders {
                self.unpack(call, inside, names.as_deref());
                self.cover_all(inside, &options.values("--one-top-level"), Access::Write);
            }
        }
    }

    /// Each folder that tar works in. Each `-C` starts from the one before.
    fn folders_of_tar(&mut self, call: &Call, options: &Options) -> Vec<World> {
        let mut inside = call.world.clone();
        let mut folders = Vec::new();
        for folder in options.values("-C --directory --cd") {
            self.enter(&mut inside, &folder);
            folders.push(inside.clone());
        }
        if folders.is_empty() {
            folders.push(inside);
        }
        folders
    }

    pub(super) fn unzip(&mut self, call: &Call) {
        let Some(archive) = call
            .options
            .operands
            .first()
            .filter(|_| call.rule.effect != Effect::Safe)
        else {
            return;
        };
        let mut inside = call.world.clone();
        self.enter(&mut inside, &call.options.value("-d").unwrap_or_default());
        let mut members = self
            .members(call, archive, zip_members)
            .filter(|_| !call.options.has("-L -B -:"));
        for name in members.iter_mut().flatten() {
            *name = if call.options.has("-j") {
                paths::base_name(name)
            } else {
                name.trim_start_matches('/')
            }
            .replace("../", "");
        }
        self.unpack(call, &inside, members.as_deref());
    }

    fn members(&mut self, call: &Call, archive: &str, lister: Lister) -> Option<Vec<String>> {
        let mut members = Vec::new();
        for path in self.paths(&call.world, archive) {
            let file = on_disk::open(&path)
                .filter(|_| archive != "-" && !self.disk.is_rewritten(&path))?;
            members
                .extend(self.off_the_clock(|disk| disk.timed(|_, is_late| lister(file, is_late)))?);
        }
        Some(members)
    }

    fn unpack(&mut self, call: &Call, inside: &World, members: Option<&[String]>) {
        self.found.note_rule(
            Effect::Destructive,
            &call.rule.id,
            Some("It unpacks files over any of the same name."),
        );
        let Some(members) = members.filter(|_| marked::is_known(&inside.cwd)) else {
            return self.cover_sources(inside, ".");
        };
        // A member counts up to its first part that is not a folder already.
        let mut folders = BTreeSet::new();
        let mut written = BTreeSet::new();
        for member in members {
            let mut path = if member.starts_with('/') {
                "/".to_owned()
            } else {
                inside.cwd.clone()
            };
            for part in member.split('/').filter(|part| !part.is_empty()) {
                path = paths::below(&path, part);
                if !folders.contains(&path)
                    && (written.contains(&path) || !on_disk::is_folder(&path))
                {
                    written.insert(path);
                    break;
                }
                folders.insert(path.clone());
            }
        }
        for path in folders {
            // A link to a folder is replaced or passed through, as the program sees fit.
            let access = if marked::to_path(&path).is_symlink() {
                Access::Write
            } else {
                Access::Entry
            };
            self.cover_path(inside, &path, access);
        }
        for path in written {
            self.cover_path(inside, &path, Access::Write);
        }
    }
}

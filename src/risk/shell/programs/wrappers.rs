//! Programs that run another: `sudo`, `env`, `sh -c`, `xargs`, `ssh` and their like.

use std::mem::{replace, take};
use std::time::Duration;

use super::Call;
use crate::risk::foreseen::ForeseenDisk;
use crate::risk::marked::{self, ANY, FRESH};
use crate::risk::rules::Runs;
use crate::risk::shell::output::options_with;
use crate::risk::shell::world::World;
use crate::risk::shell::{Analysis, Dialect};

impl Analysis<'_> {
    /// Runs words as a new process, and returns what it prints.
    pub(super) fn launch(&mut self, world: &World, words: &[String]) -> String {
        if !self.spend(world) {
            return ANY.into();
        }
        let silent = World {
            output: String::new(),
            ..world.clone()
        };
        let ends = self.nested(world, |this| this.builtin_or_program(words, silent));
        ends.into_iter().flatten().map(|end| end.output).collect()
    }

    /// Runs the operands and the `line_flags` of a wrapper.
    pub(super) fn run_wrapped(&mut self, call: &Call) -> Option<String> {
        let mut output = None;
        for line in call.options.values_of(&call.scope.line_flags) {
            output = Some(self.child_shell(&line, self.child(&call.world)));
        }
        let mut words = call
            .options
            .operands
            .get(call.scope.skip..)
            .unwrap_or_default();
        words = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
        let Some(runs) = call.scope.runs.filter(|_| !words.is_empty()) else {
            return output;
        };
        Some(match runs {
            Runs::Command => self.wrapped_command(call, words),
            Runs::Line => self.child_shell(&words.join(" "), self.child(&call.world)),
            Runs::Remote => self.remotely(|this, world| this.launch(&world, words)),
            Runs::RemoteLine => {
                self.remotely(|this, world| this.child_shell(&words.join(" "), world))
            }
        })
    }

    pub(super) fn under_doover_run(&mut self, call: &Call) -> Option<String> {
        let counted = self.found.harms_under_run.unwrap_or(0);
        let before = self.found.harms;
        let output = self.run_wrapped(call);
        self.found.harms_under_run = Some(counted + self.found.harms - before);
        output
    }

    fn wrapped_command(&mut self, call: &Call, mut words: &[String]) -> String {
        let mut world = call.world.clone();
        for name in call
            .options
            .values("-u --unset")
            .iter()
            .filter(|_| call.name == "env")
        {
            world.set_all(name, Vec::new());
        }
        words = words.strip_prefix(&["-".to_owned()]).unwrap_or(words);
        while let Some((name, value)) = words
            .first()
            .and_then(|word| word.split_once('='))
            .filter(|(name, _)| marked::is_name(name))
        {
            world.export(name, value);
            words = &words[1..];
        }
        let mut words = words.to_vec();
        match words.first_mut() {
            None => return format!("{ANY}\n"),
            // `flock FILE -c LINE`
            Some(first) if first == "-c" => drop(words.splice(..0, ["sh".to_owned()])),
            // A package runner may be given a version.
            Some(first) if !first.contains('/') => {
                first.truncate(first.find('@').unwrap_or(first.len()))
            }
            Some(_) => {}
        }
        self.launch(&world, &words)
    }

    /// Looks at what runs on another machine or in a container, only to learn if it is for good.
    fn remotely(&mut self, work: impl FnOnce(&mut Self, World) -> String) -> String {
        let found = take(&mut self.found);
        let disk = replace(&mut self.disk, ForeseenDisk::new(Some(Duration::ZERO)));
        let new_names = take(&mut self.new_names);
        let contents = self.contents.clone();
        work(self, World::new(format!("/{FRESH}")));
        let remote = replace(&mut self.found, found);
        self.disk = disk;
        self.new_names = new_names;
        self.contents = contents;
        self.found.keep_irreversible(remote);
        format!("{ANY}\n")
    }

    pub(super) fn shell(&mut self, call: &Call) -> String {
        let (mut rest, mut letters) = (call.arguments, String::new());
        while let Some(flag) = rest.first().filter(|word| word.starts_with(['-', '+'])) {
            let is_long = flag.starts_with("--");
            if matches!(flag.as_str(), "--version" | "--help") {
                return format!("{ANY}\n");
            }
            let takes_value = if is_long {
                flag.ends_with("file")
            } else {
                flag.ends_with(['o', 'O'])
            };
            if is_long && takes_value {
                self.opaque(&call.world, "It runs a start-up file.");
            }
            letters += if is_long { "" } else { flag };
            rest = rest.get(1 + usize::from(takes_value)..).unwrap_or_default();
        }
        let world = &call.world;
        let dialect = Dialect::of_shell(call.name);
        let (file, arguments) = match rest {
            _ if letters.contains('n') && !letters.contains(['i', '+']) => return String::new(),
            [code, rest @ ..] if letters.contains('c') => {
                let (name, arguments) = rest
                    .split_first()
                    .map_or((call.name, rest), |(name, rest)| (name, rest));
                return self.run_script(world, dialect, name, code, arguments);
            }
            [file, arguments @ ..] if !letters.contains('s') => (file.as_str(), arguments),
            arguments => ("-", arguments),
        };
        let versions = self.script_versions(world, file);
        if versions.is_empty() {
            self.guess_from_arguments(world, arguments);
            return format!("{ANY}\n");
        }
        let input = (file == "-").then(|| ANY.into());
        self.with_streams(input, self.capturing, |this| {
            versions
                .iter()
                .map(|source| this.run_script(world, dialect, file, source, arguments))
                .collect()
        })
    }

    /// Any line of standard input.
    fn input_line(&mut self) -> String {
        self.some_lines_of(self.input.clone()).trim_end().to_owned()
    }

    pub(super) fn xargs(&mut self, call: &Call) -> String {
        let options = &call.options;
        let input = options
            .value("-a --arg-file")
            .map(|file| self.content_of(&call.world, &[file]));
        let mut words = if options.operands.is_empty() {
            vec!["echo".to_owned()]
        } else {
            options.operands.clone()
        };
        let stream = input.clone().unwrap_or(self.input.clone());
        let line = self.with_streams(input, self.capturing, Self::input_line);
        let marker = options
            .value("-I -J -i --replace")
            .filter(|marker| !marker.is_empty());
        let is_odd = options
            .values("-d --delimiter")
            .iter()
            .any(|delimiter| !matches!(delimiter.as_str(), "\\n" | "\n" | "\\0"));
        if is_odd || marked::is_known(&stream) && stream.contains(['\'', '"', '\\']) {
            self.opaque(
                &call.world,
                "Its input is split in a way that is not followed.",
            );
            self.guess_from_code(&call.world, &stream);
        }
        if let Some(marker) = marker.or(options.has("-i --replace").then(|| "{}".to_owned())) {
            words
                .iter_mut()
                .for_each(|word| *word = word.replace(&marker, &line));
        } else if options.has("-0 --null -d --delimiter") {
            words.push(line);
        } else if marked::is_known(&stream) && !options.has("-n -L -l --max-args --max-lines") {
            words.extend(stream.split_whitespace().map(str::to_owned));
        } else {
            words.push(self.with_its_words(&line));
        }
        let output = self.with_streams(Some(String::new()), self.capturing, |this| {
            this.launch(&call.world, &words)
        });
        self.some_lines_of(output)
    }

    pub(super) fn parallel(&mut self, call: &Call) {
        let mut parts = call.options.operands.split(|word| word.starts_with(":::"));
        let mut line = parts.next().unwrap_or_default().join(" ");
        let given = parts.collect::<Vec<_>>().concat();
        let item = if given.is_empty() {
            self.input_line()
        } else {
            self.one_of(given)
        };
        if !line.contains('{') {
            line += " {}";
        }
        let stem = self.map_value(&item, |item| {
            item.rsplit_once('.')
                .map_or(item, |(stem, _)| stem)
                .to_owned()
        });
        let mut child = self.child(&call.world);
        child.arguments = [item, stem].into();
        self.child_shell(
            &line.replace("{}", "\"$1\"").replace("{.}", "\"$2\""),
            child,
        );
    }

    /// `fd`, whose pattern is not followed: any path below its roots may be meant.
    pub(super) fn fd(&mut self, call: &Call) -> String {
        let is_exec =
            |word: &String| matches!(word.as_str(), "-x" | "-X" | "--exec" | "--exec-batch");
        let (own, command) = call.arguments.split_at(
            call.arguments
                .iter()
                .position(is_exec)
                .unwrap_or(call.arguments.len()),
        );
        let options = options_with(own, &call.scope.flag_args.join(" "));
        let mut roots = [
            options.operands.get(1..).unwrap_or_default(),
            &options.values("--search-path"),
        ]
        .concat();
        if roots.is_empty() {
            roots.push(".".to_owned());
        }
        let item = self.one_of(roots.iter().map(|root| Self::anything_in(root)).collect());
        if command.is_empty() {
            if options.has("-x -X")
                || options
                    .flags
                    .iter()
                    .any(|(flag, _)| flag.starts_with("--exec"))
            {
                self.opaque(&call.world, "It runs a command on what it finds.");
            }
            return item + "\n";
        }
        let placed = |word: &String| {
            ["{}", "{.}", "{//}"]
                .iter()
                .fold(word.clone(), |word, marker| word.replace(marker, &item))
        };
        let mut words: Vec<String> = command[1..]
            .iter()
            .take_while(|word| *word != ";")
            .map(placed)
            .collect();
        if !command.iter().any(|word| word.contains('{')) {
            words.push(item);
        }
        let unknown = marked::SOME.to_string();
        let words: Vec<String> = words
            .iter()
            .map(|word| word.replace("{/}", &unknown).replace("{/.}", &unknown))
            .collect();
        self.launch(&call.world, &words)
    }
}

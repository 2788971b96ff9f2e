//! What the programs that commonly produce paths will print.

use super::listing::Listing;
use super::programs::Search;
use super::world::World;
use super::{Analysis, Stdout};
use crate::risk::marked::{self, ANY, SOME};
use crate::risk::rules::Scope;
use crate::risk::rules::options::Options;
use crate::risk::{on_disk, paths};

fn line(value: impl std::fmt::Display) -> String {
    format!("{value}\n")
}

pub(super) fn printf(arguments: &[String]) -> String {
    let arguments = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((format, mut values)) = arguments.split_first() else {
        return String::new();
    };
    let format = marked::unescape(format);
    let mut printed = String::new();
    loop {
        let mut rest = format.as_str();
        let waiting = values.len();
        while let Some((before, after)) = rest.split_once('%') {
            printed += before;
            let end = after
                .find(|c: char| c.is_ascii_alphabetic() || c == '%')
                .map_or(after.len(), |at| at + 1);
            rest = &after[end..];
            if &after[..end] == "%" {
                printed.push('%');
                continue;
            }
            let value = values.split_off_first().map_or("", String::as_str);
            match &after[..end] {
                "s" => printed += value,
                "b" => printed += &marked::unescape(value),
                number if number.ends_with(['d', 'i', 'u', 'x', 'f']) => printed.push(SOME),
                _ => printed.push(ANY),
            }
        }
        printed += rest;
        if printed.len() > super::world::MAX_VALUE {
            return ANY.into();
        }
        if values.is_empty() || values.len() == waiting {
            return printed;
        }
    }
}

/// The tests of `find` for the files that `grep -r` reads.
fn searched_files(options: &Options) -> Vec<String> {
    let mut words = Vec::new();
    let values = |flag: &'static str| {
        options
            .flags
            .iter()
            .filter(move |(name, _)| name == flag)
            .filter_map(|(_, value)| value.as_deref())
    };
    for name in values("--exclude-dir") {
        words.extend(["-type", "d", "-name", name, "-prune", "-o"]);
    }
    words.extend(["!", "-type", "d", "("]);
    for name in values("--include") {
        words.extend(["-name", name, "-o"]);
    }
    let takes_others = values("--include").next().is_none() || values("--exclude").next().is_some();
    words.extend([if takes_others { "-true" } else { "-false" }, ")", "-print"]);
    words.into_iter().map(marked::literal).collect()
}

/// Options read with only the flags in `valued` taking a value.
pub(super) fn options_with(arguments: &[String], valued: &str) -> Options {
    let mut scope = Scope::default();
    scope.flag_args.0 = valued.split_whitespace().map(str::to_owned).collect();
    Options::parse(arguments, &scope, 0)
}

impl Analysis<'_> {
    pub(super) fn output_of(&mut self, world: &World, name: &str, arguments: &[String]) -> String {
        if self.stdout == Stdout::Unread {
            return String::new();
        }
        self.note_read(world, arguments);
        let known = match name {
            "echo" => Some(self.echo(world, arguments)),
            "printf" => Some(printf(&self.with_globs_deferred(world, arguments))),
            "pwd" if arguments.is_empty() => Some(line(&world.cwd)),
            "pwd" => Some(line(self.map_value(&world.cwd, |cwd| {
                on_disk::real(cwd).unwrap_or(cwd.to_owned())
            }))),
            "date" | "whoami" | "id" | "uname" | "hostname" | "seq" | "wc" | "nproc"
            | "uuidgen" | "expr" | "arch" => Some(line(SOME)),
            "mkdir" | "rm" | "touch" | "cp" | "mv" | "sleep"
                if !options_with(arguments, "").has("-v --verbose") =>
            {
                Some(String::new())
            }
            "which" if let [program] = arguments => Some(line(format!("{ANY}/{program}"))),
            "basename" | "dirname" | "realpath" | "readlink" => {
                self.path_tool(world, name, arguments)
            }
            "ls" => self.ls(world, arguments),
            "grep" | "egrep" | "fgrep" | "rg" => self.grep(world, name, arguments),
            _ => self.filter(world, name, arguments),
        };
        known.unwrap_or_else(|| line(ANY))
    }

    fn echo(&mut self, world: &World, arguments: &[String]) -> String {
        let arguments = self.with_globs_deferred(world, arguments);
        let is_flag = |word: &&String| {
            word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c))
        };
        let (flags, words) = arguments.split_at(arguments.iter().take_while(is_flag).count());
        let flags = flags.concat();
        let mut printed = words.join(" ");
        // The `echo` of zsh and of dash decodes escapes without being asked.
        if flags.contains('e') || printed.contains('\\') && self.choose(2) == 1 {
            printed = marked::unescape(&printed);
        }
        if flags.contains('n') {
            printed
        } else {
            line(printed)
        }
    }

    fn with_globs_deferred(&mut self, world: &World, arguments: &[String]) -> Vec<String> {
        let mut words = arguments.to_vec();
        for word in words
            .iter_mut()
            .filter(|word| word.contains(marked::is_wildcard))
        {
            *word = self.defer(Listing::Glob {
                cwd: world.cwd.clone(),
                pattern: word.clone(),
            });
        }
        words
    }

    fn path_tool(&mut self, world: &World, name: &str, arguments: &[String]) -> Option<String> {
        let options = options_with(&self.glob_all(world, arguments), "");
        let resolves = name == "realpath" || options.has("-f -e -m --canonicalize");
        let result = match (name, &options.operands[..]) {
            ("basename", [path, suffix @ ..]) if options.flags.is_empty() => {
                let suffix = suffix.concat();
                self.map_value(path, |path| match paths::base_name(path) {
                    base if base.contains(marked::is_unknown) => SOME.into(),
                    base => base
                        .strip_suffix(&suffix)
                        .filter(|stem| !stem.is_empty())
                        .unwrap_or(base)
                        .to_owned(),
                })
            }
            ("dirname", [path]) => self.map_value(path, |path| match paths::base_name(path) {
                base if base.contains([ANY, SOME]) => path.to_owned(),
                _ => paths::folder_of(path).to_owned(),
            }),
            (_, [path]) if resolves && !options.has("--relative-to --relative-base") => {
                let keeps_links = options.has("-s --no-symlinks");
                let paths = self.paths(world, path);
                let real = |path: &String| {
                    on_disk::real(path)
                        .filter(|_| !keeps_links)
                        .unwrap_or_else(|| paths::tidy(path))
                };
                self.one_of(paths.iter().map(real).collect())
            }
            _ => return None,
        };
        Some(line(result))
    }

    fn ls(&mut self, world: &World, arguments: &[String]) -> Option<String> {
        let mut options = options_with(arguments, "");
        let is_plain = |(flag, _): &(String, _)| {
            flag.len() == 2 && "1aAdtrSvUcu".contains(&flag[1..]) || flag == "--color"
        };
        if !options.flags.iter().all(is_plain) {
            return None;
        }
        if options.operands.is_empty() {
            options.operands.push(".".to_owned());
        }
        let lists_folders_themselves = options.has("-d");
        let listed = |pattern| {
            let cwd = world.cwd.clone();
            line(self.defer(if lists_folders_themselves {
                Listing::Glob { cwd, pattern }
            } else {
                Listing::Ls { cwd, pattern }
            }))
        };
        Some(options.operands.into_iter().map(listed).collect())
    }

    fn grep(&mut self, world: &World, name: &str, arguments: &[String]) -> Option<String> {
        let valued =
            "-e -f -m -A -B -C -g -t -T --glob --type --include --exclude --exclude-dir --regexp";
        let options = options_with(arguments, valued);
        let has_pattern = !options.has("-e -f --regexp")
            && !options.flags.iter().any(|(flag, _)| flag == "--files");
        let files = options.operands.get(usize::from(has_pattern)..)?;
        if options.has("-l -L --files-with-matches --files-without-match") {
            return self.files_listed_by_grep(world, name, &options, files);
        }
        let keeps_lines =
            |(flag, _): &(String, _)| flag.len() == 2 && "viEFwxePzm".contains(&flag[1..]);
        if !options.flags.iter().all(keeps_lines) || files.len() > 1 {
            return None;
        }
        let stream = self.input_or(world, files);
        Some(self.some_lines_of(stream))
    }

    fn files_listed_by_grep(
        &mut self,
        world: &World,
        name: &str,
        options: &Options,
        files: &[String],
    ) -> Option<String> {
        let files = self.with_globs_deferred(world, files);
        if name != "rg" && !options.has("-r -R --recursive") {
            return Some(self.some_lines_of(files.join("\n")));
        }
        // What git does not ignore is better served by the project's snapshot.
        let heeds_ignores = name == "rg" && !options.has("-u --no-ignore --no-ignore-vcs");
        if heeds_ignores && files.iter().all(|root| root == ".") {
            return None;
        }
        let search = Search::new(&world.cwd, &files, &searched_files(options));
        Some(line(self.defer(Listing::Found(search))))
    }

    fn input_or(&mut self, world: &World, files: &[String]) -> String {
        if files.is_empty() {
            self.input.clone()
        } else {
            self.content_of(world, files)
        }
    }

    /// Programs that pass on their input, or some of its lines.
    fn filter(&mut self, world: &World, name: &str, arguments: &[String]) -> Option<String> {
        let valued = if matches!(name, "head" | "tail" | "shuf") {
            "-n"
        } else {
            "-k -t"
        };
        let options = options_with(arguments, valued);
        match name {
            "tee" => Some(self.input.clone()),
            "cat" if options.flags.is_empty() => Some(self.input_or(world, &options.operands)),
            "head" | "tail" | "sort" | "uniq" | "tac" | "shuf"
                if !options.has("-c -e -i --bytes --count") =>
            {
                let stream = self.input_or(world, &options.operands);
                Some(self.some_lines_of(stream))
            }
            "tr" if matches!(arguments, [from, to] if from == "\\n" && to == "\\0") => {
                Some(self.input.clone())
            }
            // Text tools mostly cut or respell the paths that pass through them.
            "sed" | "awk" | "cut" | "tr" | "perl" | "rev"
                if self.input.contains(marked::is_listing) =>
            {
                Some(self.some_lines_of(format!("{}\n{ANY}", self.input)))
            }
            _ => None,
        }
    }
}

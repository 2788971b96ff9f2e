//! The builtins that change the state of the shell itself.

use super::world::{Flow, Status, World};
use super::{Analysis, Stdout, conditions, listing};
use crate::risk::marked::{self, ANY, SOME};

/// Builtins that touch no file and no state that the analysis follows.
const HARMLESS: [&str; 17] = [
    "bg", "bind", "caller", "complete", "dirs", "fg", "help", "jobs", "rehash", "times", "type",
    "ulimit", "umask", "unalias", "unsetopt", "wait", "whence",
];

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

/// The letters of the leading flags, and the words after them. The letters in `valued` take a value.
fn split_flags<'w>(arguments: &'w [String], valued: &str) -> (String, &'w [String]) {
    let mut letters = String::new();
    let mut rest = arguments;
    while let Some((flag, after)) = rest.split_first().filter(|(word, _)| is_flag(word)) {
        let takes_value = flag[1..].find(|c| valued.contains(c));
        letters += &flag[1..takes_value.map_or(flag.len(), |at| at + 2)];
        let value_follows = takes_value.is_some_and(|at| at + 2 == flag.len());
        rest = after.get(usize::from(value_follows)..).unwrap_or_default();
        if flag == "--" {
            break;
        }
    }
    (letters, rest)
}

impl Analysis<'_> {
    pub(super) fn builtin_or_program(&mut self, words: &[String], mut world: World) -> Vec<World> {
        let Some((name, arguments)) = words.split_first() else {
            return vec![world];
        };
        match name.as_str() {
            "cd" | "chdir" | "pushd" | "popd" => return self.change_folder(name, arguments, world),
            "eval" => {
                let code = self.glob_all(&world, arguments).join(" ");
                return self.evaluate(&code, world);
            }
            "source" | "." => return self.source(arguments, world),
            "command" | "builtin" | "exec" | "noglob" | "nocorrect" => {
                return self.precommand(name, arguments, world);
            }
            ":" | "true" => world.status = Status::Succeeded,
            "false" => world.status = Status::Failed,
            "test" | "[[" => world.status = Status::of_test(conditions::test(arguments)),
            "[" => {
                let inside = arguments.split_last().map(|(_, inside)| inside);
                world.status = Status::of_test(inside.and_then(conditions::test));
            }
            "exit" | "logout" | "return" | "break" | "continue" => {
                self.jump(name, arguments, &mut world)
            }
            "declare" | "export" | "local" | "readonly" | "typeset" => {
                self.declare(name, arguments, &mut world)
            }
            "unset" => unset(arguments, &mut world),
            "set" => self.set_arguments(arguments, &mut world),
            "shift" => shift(arguments, &mut world),
            "read" | "mapfile" | "readarray" => self.read(name, arguments, &mut world),
            "getopts" => self.getopts(arguments, &mut world),
            "let" => self.arithmetic(&mut world, &arguments.join(" ")),
            "trap" => trap(arguments, &mut world),
            "alias" => alias(arguments, &mut world),
            "printf"
                if let [flag, variable, rest @ ..] = arguments
                    && flag == "-v" =>
            {
                world.set(variable, super::output::printf(rest));
            }
            "setopt" | "shopt" => self.note_glob_options(arguments),
            "disown" => self.found.detaches |= self.found.harms > 0,
            "hash" if !arguments.iter().any(|word| word == "-p") => {}
            _ if HARMLESS.contains(&name.as_str()) => self.print(&mut world, &format!("{ANY}\n")),
            _ => {
                let output = self.program(&world, words);
                if name == "mkdir" {
                    self.note_folders_made(&mut world, arguments);
                }
                self.print(&mut world, &output);
            }
        }
        vec![world]
    }

    pub(super) fn print(&self, world: &mut World, output: &str) {
        if self.stdout == Stdout::Captured {
            match world.output.len() + output.len() {
                ..super::world::MAX_VALUE => world.output += output,
                _ => world.output = ANY.into(),
            }
        }
    }

    fn note_glob_options(&mut self, arguments: &[String]) {
        let is_given = |wanted: &str| {
            arguments
                .iter()
                .any(|option| option.replace('_', "").eq_ignore_ascii_case(wanted))
        };
        self.has_extended_globs |= is_given("extendedglob");
        self.has_null_globs |= is_given("nullglob");
    }

    fn getopts(&mut self, arguments: &[String], world: &mut World) {
        if let Some(variable) = arguments.get(1) {
            world.set(variable, SOME);
        }
        world.set("OPTIND", SOME);
        let mut values: Vec<String> = world
            .arguments
            .iter()
            .filter(|word| !is_flag(word))
            .cloned()
            .collect();
        values.push(ANY.into());
        world.set("OPTARG", self.one_of(values));
    }

    fn jump(&self, name: &str, arguments: &[String], world: &mut World) {
        let number = arguments
            .first()
            .and_then(|word| word.parse::<usize>().ok());
        let levels = number.unwrap_or(1).max(1).min(self.enclosing.loops);
        world.flow = match name {
            "break" if levels > 0 => Flow::Break(levels),
            "continue" if levels > 0 => Flow::Continue(levels),
            "return" if self.enclosing.can_return => Flow::Return,
            "exit" => Flow::Exit,
            _ => Flow::Next,
        };
        let has_status = matches!(world.flow, Flow::Return | Flow::Exit);
        let code = number.filter(|_| has_status);
        world.status = Status::of_test(code.map(|code| code % 256 == 0));
    }

    fn precommand(&mut self, name: &str, arguments: &[String], mut world: World) -> Vec<World> {
        let (letters, words) = split_flags(arguments, "a");
        if letters.contains(['v', 'V']) {
            self.print(&mut world, &format!("{ANY}\n"));
            return vec![world];
        }
        let ends = self.nested(&world, |this| this.builtin_or_program(words, world.clone()));
        let mut ends = ends.unwrap_or(vec![world]);
        for end in ends
            .iter_mut()
            .filter(|_| name == "exec" && !words.is_empty())
        {
            end.flow = Flow::Exit;
        }
        ends
    }

    /// Assignments among the arguments have been made already, and are given as `name+=`.
    fn declare(&mut self, builtin: &str, arguments: &[String], world: &mut World) {
        let (letters, words) = split_flags(arguments, "");
        if letters.contains('n') && builtin != "export" {
            self.has_unknown_target = true;
            self.gave_up = true;
            self.opaque(world, "It makes one variable stand for another.");
        }
        for word in words.iter().filter(|_| letters.contains('f')) {
            world
                .functions
                .entry(word.clone())
                .and_modify(|function| function.exported = true);
        }
        if words.is_empty() || letters.contains(['p', 'f', 'F']) {
            return self.print(world, &format!("{ANY}\n"));
        }
        for word in words {
            let (name, value) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let is_assigned = name.ends_with('+');
            let name = name.trim_end_matches('+');
            if !marked::is_name(name) {
                self.opaque(world, "It sets variables that are not known until it runs.");
                continue;
            }
            if builtin == "local" && !is_assigned {
                world
                    .hidden
                    .push((name.to_owned(), world.variables.get(name).cloned()));
                world.set_all(name, Vec::new());
            }
            if let Some(value) = value.filter(|_| !is_assigned) {
                world.set(name, marked::literal(value));
            }
            if letters.contains(['i', 'l', 'u']) {
                world.set(name, ANY);
            }
            if builtin == "export" || letters.contains('x') {
                world
                    .variables
                    .entry(name.to_owned())
                    .and_modify(|variable| variable.exported = true);
            }
        }
    }

    fn set_arguments(&mut self, arguments: &[String], world: &mut World) {
        self.note_glob_options(arguments);
        let (letters, words) = split_flags(arguments, "o");
        let has = |letter, long| {
            arguments.iter().any(|word| word == long)
                || letters.contains(letter) && arguments[0].starts_with('-')
        };
        if has('u', "nounset") {
            // The shell now stops at an unset variable, so the empty reading never runs.
            world.missing_is_unset = Some(false);
        }
        if has('a', "allexport") {
            world.exports_all = true;
        }
        if !words.is_empty() || letters.ends_with('-') {
            world.arguments = self.glob_all(world, words).into();
        }
    }

    /// `read`, `mapfile` and `readarray`.
    fn read(&mut self, builtin: &str, arguments: &[String], world: &mut World) {
        let (valued, usual_name) = match builtin {
            "read" => ("dinNptu", "REPLY"),
            _ => ("dnOsuCc", "MAPFILE"),
        };
        let (letters, names) = split_flags(arguments, valued);
        if letters.contains('C') {
            self.give_up(world);
        }
        let is_cut = letters.contains(['n', 'N', 'u'])
            || letters.contains('d') && !arguments.iter().any(String::is_empty);
        let mut value: String = if is_cut {
            ANY.into()
        } else {
            self.input_line()
        };
        let separators = self.scalar(world, "IFS").unwrap_or_default();
        let is_split = names.len() > 1 || letters.contains(['a', 'A']);
        if !value.starts_with(ANY) && (is_split || separators.contains(' ')) {
            value = self.defer(listing::Listing::Parts {
                whole: value,
                separators,
                is_split,
            });
        }
        if names.is_empty() {
            world.set(usual_name, &value);
        }
        for name in names {
            world.set(name, &value);
        }
    }
}

fn unset(arguments: &[String], world: &mut World) {
    let (letters, names) = split_flags(arguments, "");
    for name in names.iter().filter(|name| marked::is_name(name)) {
        if letters.contains('f') {
            world.functions.remove(name);
        } else {
            world.set_all(name, Vec::new());
        }
    }
}

fn shift(arguments: &[String], world: &mut World) {
    let count = arguments
        .first()
        .map_or(Ok(1), |word| word.parse::<usize>());
    let is_counted = world.arguments.iter().all(|word| marked::is_known(word));
    match count {
        Ok(count)
            if count < world.arguments.len() || is_counted && count == world.arguments.len() =>
        {
            world.arguments = world.arguments[count..].into();
        }
        Ok(_) => {}
        Err(_) => world.arguments = [ANY.into()].into(),
    }
}

fn trap(arguments: &[String], world: &mut World) {
    let (_, operands) = split_flags(arguments, "");
    let code = operands
        .first()
        .filter(|code| *code != "-" && !world.traps.contains(code));
    world.traps.extend(code.cloned());
}

fn alias(arguments: &[String], world: &mut World) {
    for (name, value) in arguments.iter().filter_map(|word| word.split_once('=')) {
        world.aliases.insert(name.to_owned(), value.to_owned());
    }
}

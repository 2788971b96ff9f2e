//! `sh`, `bash`, `zsh` and the programs that start one: where the code that they run comes from.

use super::Call;
use crate::risk::marked::ANY;
use crate::risk::rules;
use crate::risk::shell::{Analysis, Dialect};

/// The arguments of a shell, whose flags may start with `+` and end at the first operand.
struct Invocation<'a> {
    short_flags: String,
    long_flags: Vec<&'a str>,
    operands: &'a [String],
}

impl<'a> Invocation<'a> {
    fn of(mut rest: &'a [String]) -> Self {
        let mut short_flags = String::new();
        let mut long_flags = Vec::new();
        while let Some(flag) = rest.first().filter(|word| word.starts_with(['-', '+'])) {
            let takes_value = if flag.starts_with("--") {
                long_flags.push(flag.as_str());
                flag.ends_with("file")
            } else {
                short_flags += flag;
                flag.ends_with(['o', 'O'])
            };
            rest = rest.get(1 + usize::from(takes_value)..).unwrap_or_default();
        }
        Self {
            short_flags,
            long_flags,
            operands: rest,
        }
    }

    fn runs_nothing(&self) -> bool {
        let only_checks = self.short_flags.contains('n') && !self.short_flags.contains(['i', '+']);
        only_checks
            || self
                .long_flags
                .iter()
                .any(|flag| matches!(*flag, "--version" | "--help"))
    }
}

/// Whether a text starts as a shell line does, and so is hardly a name or a sentence.
pub(super) fn is_command_line(text: &str) -> bool {
    text.split_once(' ')
        .is_some_and(|(first, _)| first == "cd" || rules::is_shipped_for(first))
}

impl Analysis<'_> {
    pub(super) fn shell(&mut self, call: &Call) -> String {
        let world = &call.world;
        let dialect = Dialect::of_shell(call.name);
        let invocation = Invocation::of(call.arguments);
        if invocation.runs_nothing() {
            return format!("{ANY}\n");
        }
        if invocation
            .long_flags
            .iter()
            .any(|flag| flag.ends_with("file"))
        {
            self.opaque(world, "It runs a start-up file.");
        }
        let has = |letter| invocation.short_flags.contains(letter);
        match invocation.operands {
            [code] if has('c') => self.run_script(world, dialect, call.name, code, &[]),
            [code, name, arguments @ ..] if has('c') => {
                self.run_script(world, dialect, name, code, arguments)
            }
            [file, arguments @ ..] if !has('s') => self.run_file(call, file, arguments),
            arguments => self.run_file(call, "-", arguments),
        }
    }

    /// For a program that hands its standard input to a shell, as `su` and `at` do.
    pub(super) fn shell_on_input(&mut self, call: &Call) -> String {
        self.run_file(call, "-", &[])
    }

    /// For a program that takes whole lines among other operands, as `tmux` does.
    pub(super) fn shell_on_operands(&mut self, call: &Call) {
        let operands = call.options.operands.iter();
        for line in operands.filter(|operand| is_command_line(operand)) {
            self.child_shell(line, self.child(&call.world));
        }
    }

    fn run_file(&mut self, call: &Call, file: &str, arguments: &[String]) -> String {
        let world = &call.world;
        let dialect = Dialect::of_shell(call.name);
        let versions = self.script_versions(world, file);
        if versions.is_empty() {
            self.guess_from_arguments(world, arguments);
            return format!("{ANY}\n");
        }
        let input = (file == "-").then(|| ANY.into());
        self.with_streams(input, self.stdout, |this| {
            let run = |source: &String| this.run_script(world, dialect, file, source, arguments);
            versions.iter().map(run).collect()
        })
    }
}

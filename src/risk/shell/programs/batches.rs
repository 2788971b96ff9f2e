//! Programs that run a command on many items: `xargs`, `parallel` and `fd`.

use super::Call;
use crate::risk::marked::{self, SOME};
use crate::risk::rules::options::Options;
use crate::risk::shell::Analysis;
use crate::risk::shell::output::options_with;

/// The text that `xargs` replaces with each line, if it is told to.
fn marker_of(options: &Options) -> Option<String> {
    let given = options
        .value("-I -J -i --replace")
        .filter(|marker| !marker.is_empty());
    given.or_else(|| options.has("-i --replace").then(|| "{}".to_owned()))
}

impl Analysis<'_> {
    pub(super) fn xargs(&mut self, call: &Call) -> String {
        let stream = match call.options.value("-a --arg-file") {
            Some(file) => self.content_of(&call.world, &[file]),
            None => self.input.clone(),
        };
        let mut words = call.options.operands.clone();
        if words.is_empty() {
            words.push("echo".to_owned());
        }
        let mut output = String::new();
        for words in self.commands_of_xargs(call, words, stream) {
            output += &self.with_streams(Some(String::new()), self.stdout, |this| {
                this.launch(&call.world, &words)
            });
        }
        self.some_lines_of(output)
    }

    /// The commands that may be run, of which each stands for many.
    fn commands_of_xargs(
        &mut self,
        call: &Call,
        words: Vec<String>,
        stream: String,
    ) -> Vec<Vec<String>> {
        let options = &call.options;
        let is_usual = |delimiter: &String| matches!(delimiter.as_str(), "\\n" | "\n" | "\\0");
        let splits_words = !options.has("-0 --null -d --delimiter");
        let takes_code = words
            .last()
            .is_some_and(|last| last.starts_with('-') && last.ends_with('c'));
        // Only code is worth the reading of a file here. Names are read once something is done to them.
        let text = if takes_code {
            self.read_stream(&stream)
        } else {
            stream.clone()
        };
        let has_quotes =
            splits_words && marked::is_known(&text) && text.contains(['\'', '"', '\\']);
        if has_quotes || !options.values("-d --delimiter").iter().all(is_usual) {
            self.opaque(
                &call.world,
                "Its input is split in a way that is not followed.",
            );
            self.guess_from_code(&call.world, &text);
        }
        let unquoted = shlex::split(&text).filter(|_| splits_words && marked::is_known(&text));
        let mut line = self.with_streams(Some(stream), self.stdout, Self::input_line);
        if let Some(marker) = marker_of(options) {
            return vec![
                words
                    .iter()
                    .map(|word| word.replace(&marker, &line))
                    .collect(),
            ];
        }
        let mut commands = Vec::new();
        if let Some(items) = unquoted.filter(|_| !text.contains('#')) {
            if !options.has("-n -L -l --max-args --max-lines") {
                return vec![[words, items].concat()];
            }
            if has_quotes {
                commands.push([words.clone(), vec![self.one_of(items)]].concat());
            }
        }
        if splits_words {
            line = self.with_its_words(&line);
        }
        commands.push([words, vec![line]].concat());
        commands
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
        if line.is_empty() {
            // The items are the commands.
            self.child_shell(&item, self.child(&call.world));
            return;
        }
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
        let own_count = call
            .arguments
            .iter()
            .position(is_exec)
            .unwrap_or(call.arguments.len());
        let (own, command) = call.arguments.split_at(own_count);
        let options = options_with(own, &call.scope.flag_args.join(" "));
        let mut roots = options.values("--search-path");
        roots.extend(options.operands.iter().skip(1).cloned());
        if roots.is_empty() {
            roots.push(".".to_owned());
        }
        let item = self.one_of(roots.iter().map(|root| Self::anything_in(root)).collect());
        if let [_, command @ ..] = command {
            return self.launch(&call.world, &with_item(command, &item));
        }
        if options.has("-x -X")
            || options
                .flags
                .iter()
                .any(|(flag, _)| flag.starts_with("--exec"))
        {
            self.opaque(&call.world, "It runs a command on what it finds.");
        }
        item + "\n"
    }
}

/// The command that `fd` runs, with `item` in its placeholders or else at its end.
fn with_item(command: &[String], item: &str) -> Vec<String> {
    let name = SOME.to_string();
    let placeholders = [
        ("{}", item),
        ("{.}", item),
        ("{//}", item),
        ("{/}", &name),
        ("{/.}", &name),
    ];
    let mut words: Vec<String> = command
        .iter()
        .take_while(|word| *word != ";")
        .cloned()
        .collect();
    if !command.iter().any(|word| word.contains('{')) {
        words.push(item.to_owned());
    }
    for word in &mut words {
        for (placeholder, value) in placeholders {
            *word = word.replace(placeholder, value);
        }
    }
    words
}

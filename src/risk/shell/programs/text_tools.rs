//! `sed` and `awk`, whose scripts can write files and run commands.

use super::Call;
use crate::model::Effect;
use crate::risk::marked::{ANY, SOME};
use crate::risk::shell::Analysis;
use crate::risk::{Access, paths};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Regex,
    Text,
}

/// Splits off the text up to an unescaped `end`. In a regular expression, brackets may hold `end`.
fn delimited(script: &str, end: char, part: Part) -> Option<&str> {
    let mut chars = script.chars();
    loop {
        match chars.next()? {
            c if c == end => return Some(chars.as_str()),
            '\\' => drop(chars.next()),
            '[' if part == Part::Regex => {
                let inside = chars.as_str();
                let inside = inside.strip_prefix('^').unwrap_or(inside);
                let inside = inside.strip_prefix(']').unwrap_or(inside);
                let close = inside.match_indices(']').find(|&(at, _)| {
                    !(inside[..at].ends_with(':') && inside[..at].contains("[:"))
                })?;
                chars = inside[close.0 + 1..].chars();
            }
            _ => {}
        }
    }
}

fn split_line(script: &str) -> (&str, &str) {
    script.split_once('\n').unwrap_or((script, ""))
}

/// The files that a sed script writes, or `None` if it runs a command or cannot be read.
fn sed_files(mut script: &str) -> Option<Vec<String>> {
    let mut files = Vec::new();
    loop {
        script = script.trim_start_matches(|c: char| {
            c.is_whitespace() || c.is_ascii_digit() || c == SOME || ";,$!~+{}IM".contains(c)
        });
        let mut chars = script.chars();
        let Some(command) = chars.next() else {
            return Some(files);
        };
        script = match command {
            '/' => delimited(chars.as_str(), '/', Part::Regex)?,
            '\\' | 's' | 'y' => {
                let end = chars.next()?;
                let rest = delimited(
                    chars.as_str(),
                    end,
                    if command == 'y' {
                        Part::Text
                    } else {
                        Part::Regex
                    },
                )?;
                let rest = if command == '\\' {
                    rest
                } else {
                    delimited(rest, end, Part::Text)?
                };
                rest.trim_start_matches(|c| command == 's' && "gpiImM0123456789".contains(c))
            }
            'w' | 'W' => {
                let (file, rest) = split_line(chars.as_str());
                files.push(file.trim_start().to_owned());
                rest
            }
            'a' | 'i' | 'c' => {
                let (mut line, mut rest) = split_line(chars.as_str());
                while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
                    (line, rest) = split_line(rest);
                }
                rest
            }
            '#' | 'r' | 'R' => split_line(chars.as_str()).1,
            ':' | 'b' | 't' | 'T' => chars
                .as_str()
                .trim_start_matches(|c| !matches!(c, ';' | '\n')),
            _ if "=dDgGhHlnNpPqQxzF".contains(command) => chars.as_str(),
            _ => return None,
        };
    }
}

/// Where the `print` statement at the start of `code` sends its output, if it has a `>` or a `|`.
fn print_redirect(code: &str) -> Option<&str> {
    let (mut depth, mut chars, mut last) = (0, code.chars(), ' ');
    loop {
        let rest = chars.as_str();
        let c = chars.next()?;
        match c {
            '"' => {
                chars = delimited(chars.as_str(), '"', Part::Text)
                    .unwrap_or("|")
                    .chars()
            }
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            '|' if chars.as_str().starts_with('|') => drop(chars.next()),
            '>' | '|' if depth <= 0 => return Some(rest),
            ';' | '}' if depth <= 0 => return None,
            '\n' if depth <= 0 && !",\\&|".contains(last) => return None,
            _ => {}
        }
        if !c.is_whitespace() {
            last = c;
        }
    }
}

/// The files that an awk program writes, or `None` if it runs a command or works a name out.
fn awk_files(code: &str) -> Option<Vec<String>> {
    let calls_system = code
        .split("system")
        .skip(1)
        .any(|after| after.trim_start().starts_with('('));
    let is_piped = |before: &str| {
        before.trim_end().ends_with(['|', '&']) && !before.trim_end().ends_with("&&")
    };
    let pipes_in = code
        .match_indices("getline")
        .any(|(at, _)| is_piped(&code[..at]));
    if calls_system
        || pipes_in
        || code.contains("@load")
        || code.contains("@include")
        || code.matches("print").count() > 500
    {
        return None;
    }
    let redirects = code
        .match_indices("print")
        .filter_map(|(at, _)| print_redirect(&code[at..]));
    let file = |redirect: &str| {
        let (name, after) = redirect
            .strip_prefix('>')?
            .trim_start_matches(['>', ' '])
            .strip_prefix('"')?
            .split_once('"')?;
        let is_whole = after
            .trim_start_matches(' ')
            .chars()
            .next()
            .is_none_or(|c| ";}\n".contains(c));
        (is_whole && !name.contains('\\')).then(|| name.to_owned())
    };
    redirects.map(file).collect()
}

impl Analysis<'_> {
    /// A tool's script, from its flags or else its first operand, and the operands after it.
    fn script_and_files<'o>(
        &mut self,
        call: &Call,
        inline: &str,
        mut operands: &'o [String],
    ) -> (String, &'o [String]) {
        let mut parts = call.options.values(inline);
        for file in call.options.values_of(&call.scope.script_flags) {
            let stream = self.content_of(&call.world, &[file]);
            parts.push(self.read_stream(&stream));
        }
        if parts.is_empty() {
            parts.extend(operands.split_off_first().cloned());
        }
        (parts.join("\n"), operands)
    }

    fn follow_script(&mut self, call: &Call, script: &str, files: Option<Vec<String>>) {
        if files.is_none() || script.contains(ANY) {
            self.opaque(
                &call.world,
                "Its script can run commands or write files that are not known.",
            );
            self.guess_from_code(&call.world, script);
        }
        self.overwrite(call, &files.unwrap_or_default());
    }

    pub(super) fn sed(&mut self, call: &Call) {
        let mut operands = call.options.operands.clone();
        let mut suffixes = call.options.values("-i -I --in-place");
        if let Some(suffix) = Self::bsd_suffix(call) {
            suffixes.push(suffix.to_owned());
            // After `-e` it may as well be a file, to GNU's sed.
            let may_be_file = !suffix.is_empty() && call.options.has("-e -f --expression --file");
            if let Some(at) = operands
                .iter()
                .position(|operand| operand == suffix && !may_be_file)
            {
                operands.remove(at);
            }
        }
        let (script, files) = self.script_and_files(call, "-e --expression", &operands);
        self.follow_script(call, &script, sed_files(&script));
        if call.options.has("-i -I --in-place") {
            self.edit_in_place(call, files, &suffixes);
        }
    }

    /// BSD's sed takes the argument after `-i` as the suffix of a backup, where GNU's takes a script or a file.
    fn bsd_suffix<'c>(call: &'c Call) -> Option<&'c str> {
        let is_in_place = |flag: &str| {
            flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['i', 'I'])
        };
        let next = &call
            .arguments
            .windows(2)
            .find(|pair| is_in_place(&pair[0]))?[1];
        let is_suffix = match next.chars().next() {
            None => true,
            Some('-') => cfg!(target_os = "macos"),
            Some(_) => {
                let is_no_script = next.starts_with('.')
                    || next == "~"
                    || next.len() > 1 && next.chars().all(|c| c.is_alphabetic() || c == '_');
                is_no_script && !next.contains('/') && call.options.operands.len() > 1
            }
        };
        is_suffix.then_some(next)
    }

    /// Covers files that are edited in place, and their backups.
    pub(super) fn edit_in_place(&mut self, call: &Call, files: &[String], suffixes: &[String]) {
        if !files.is_empty() {
            self.found.note_rule(
                Effect::Destructive,
                &call.rule.id,
                Some("It edits files in place."),
            );
        }
        let mut names: Vec<String> = files
            .iter()
            .flat_map(|file| self.resolve(file))
            .filter(|file| !file.is_empty())
            .collect();
        let backup = |file: &String, suffix: &String| match suffix.contains('*') {
            true => vec![
                paths::join(
                    paths::folder_of(file),
                    &suffix.replace('*', paths::base_name(file)),
                ),
                suffix.replace('*', file),
            ],
            false => vec![format!("{file}{suffix}")],
        };
        let backups: Vec<String> = names
            .iter()
            .flat_map(|file| suffixes.iter().flat_map(move |suffix| backup(file, suffix)))
            .collect();
        names.extend(backups);
        self.cover_all(&call.world, &names, Access::Write);
    }

    pub(super) fn awk(&mut self, call: &Call) {
        let (code, files) = self.script_and_files(call, "-e --source", &call.options.operands);
        let written = awk_files(&code);
        if written.is_none() {
            self.guess_from_arguments(&call.world, call.arguments);
        }
        self.follow_script(call, &code, written);
        match call.options.value("-i --include").as_deref() {
            Some("inplace") => {
                let settings = call.options.values("-v");
                let suffixes = settings.iter().filter_map(|setting| {
                    setting
                        .split_once('=')
                        .filter(|(name, _)| name.to_lowercase().ends_with("suffix"))
                });
                self.edit_in_place(
                    call,
                    files,
                    &suffixes
                        .map(|(_, suffix)| suffix.to_owned())
                        .collect::<Vec<_>>(),
                );
            }
            Some(_) => self.follow_script(call, "", None),
            None => {}
        }
    }
}

//! The files that a script of sed or awk writes.

use crate::risk::marked::SOME;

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

/// What follows a line that goes on while it ends in a backslash.
fn after_continued_line(mut script: &str) -> &str {
    loop {
        let (line, rest) = split_line(script);
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        if backslashes.is_multiple_of(2) {
            return rest;
        }
        script = rest;
    }
}

/// The files that a sed script writes, or `None` if it runs a command or cannot be read.
pub(crate) fn sed_files(mut script: &str) -> Option<Vec<String>> {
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
            'a' | 'i' | 'c' => after_continued_line(chars.as_str()),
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
    let mut depth = 0;
    let mut chars = code.chars();
    let mut last = ' ';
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
pub(crate) fn awk_files(code: &str) -> Option<Vec<String>> {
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

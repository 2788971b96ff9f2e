//! Git's settings, read as git reads them, includes and all, without running it.
//!
//! The condition of an `includeIf` may hold by the time git runs, so every such file is read, and
//! what it sets counts as one more possibility.

use std::iter::Peekable;
use std::str::Chars;

use super::{on_disk, paths};

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 64;

#[derive(Clone)]
pub(super) struct GitSetting {
    /// In lower case, as the name is.
    pub(super) section: String,
    pub(super) subsection: String,
    pub(super) name: String,
    pub(super) value: String,
    certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Sure,
    Conditional,
}

#[derive(Clone, Default)]
pub(super) struct GitConfig {
    pub(super) settings: Vec<GitSetting>,
    /// Every file that git would read, whether or not it exists.
    pub(super) files: Vec<String>,
    home: String,
}

impl GitSetting {
    pub(super) fn is(&self, section: &str, name: &str) -> bool {
        self.section == section && self.name == name
    }

    pub(super) fn is_off(&self) -> bool {
        let off = ["", "false", "no", "off", "0"];
        off.iter().any(|word| self.value.eq_ignore_ascii_case(word))
    }
}

impl GitConfig {
    /// Later files override earlier ones.
    pub(super) fn read(files: &[String], home: &str) -> Self {
        let mut config = Self {
            home: home.to_owned(),
            ..Self::default()
        };
        for file in files {
            config.read_file(file, Certainty::Sure, 0);
        }
        config
    }

    fn read_file(&mut self, file: &str, certainty: Certainty, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || self.files.len() >= MAX_FILES {
            return;
        }
        self.files.push(file.to_owned());
        for setting in parse(&on_disk::read(file).unwrap_or_default(), certainty) {
            let included = match setting.section.as_str() {
                "include" if setting.name == "path" => certainty,
                "includeif" if setting.name == "path" => Certainty::Conditional,
                _ => {
                    self.settings.push(setting);
                    continue;
                }
            };
            let path = self.path(paths::folder_of(file), &setting.value);
            self.read_file(&path, included, depth + 1);
        }
    }

    /// Adds a setting that is given by its dotted key, as in the environment.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        let (header, name) = key.rsplit_once('.').unwrap_or(("", key));
        let (section, subsection) = header.split_once('.').unwrap_or((header, ""));
        self.settings.push(GitSetting {
            section: section.to_lowercase(),
            subsection: subsection.to_owned(),
            name: name.to_lowercase(),
            value: value.to_owned(),
            certainty: Certainty::Sure,
        });
    }

    /// A value that is a path, as seen from `folder`.
    pub(super) fn path(&self, folder: &str, value: &str) -> String {
        match paths::within(value, "~") {
            Some(rest) => format!("{}{rest}", self.home),
            None => paths::join(folder, value),
        }
    }

    /// Each value that a key of `[core]` may have. `None` stands for its not being set.
    pub(super) fn possible_in_core(&self, name: &str) -> Vec<Option<&str>> {
        let mut possible = vec![None];
        for setting in self
            .settings
            .iter()
            .filter(|setting| setting.is("core", name))
        {
            if setting.certainty == Certainty::Sure {
                possible.clear();
            }
            possible.push(Some(setting.value.as_str()));
        }
        possible
    }
}

fn parse(source: &str, certainty: Certainty) -> Vec<GitSetting> {
    let source = source.replace("\r\n", "\n");
    let mut rest = source.chars().peekable();
    let mut settings = Vec::new();
    let mut header = Header::default();
    while let Some(first) = rest.next() {
        match first {
            '[' => header = Header::read(&mut rest),
            '#' | ';' => skip_line(&mut rest),
            _ if first.is_ascii_alphabetic() => {
                let name = format!("{first}{}", take_name(&mut rest));
                settings.push(GitSetting {
                    section: header.section.clone(),
                    subsection: header.subsection.clone(),
                    name: name.to_lowercase(),
                    value: take_value(&mut rest),
                    certainty,
                });
            }
            _ => {}
        }
    }
    settings
}

#[derive(Default)]
struct Header {
    section: String,
    subsection: String,
}

impl Header {
    /// Reads `[section "subsection"]` or `[section.subsection]`, after the bracket.
    fn read(rest: &mut Peekable<Chars>) -> Self {
        let dotted = take_name(rest).to_lowercase();
        let (section, subsection) = dotted.split_once('.').unwrap_or((&dotted, ""));
        let mut subsection = subsection.to_owned();
        let mut is_quoted = false;
        while let Some(c) = rest.next() {
            match c {
                '\n' => break,
                ']' if !is_quoted => break,
                '"' => is_quoted = !is_quoted,
                '\\' => subsection.extend(rest.next()),
                _ if is_quoted => subsection.push(c),
                _ => {}
            }
        }
        Self {
            section: section.to_owned(),
            subsection,
        }
    }
}

fn take_name(rest: &mut Peekable<Chars>) -> String {
    let is_in_name = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    std::iter::from_fn(|| rest.next_if(is_in_name)).collect()
}

fn skip_line(rest: &mut Peekable<Chars>) {
    while rest.next_if(|&c| c != '\n').is_some() {}
}

/// Reads what follows a name. A name alone means true.
fn take_value(rest: &mut Peekable<Chars>) -> String {
    while rest.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
    if rest.next_if_eq(&'=').is_none() {
        return "true".to_owned();
    }
    let mut value = String::new();
    // Blanks count only once more of the value follows them.
    let mut blanks = String::new();
    let mut is_quoted = false;
    while let Some(c) = rest.next_if(|&c| c != '\n') {
        match c {
            ' ' | '\t' if !is_quoted && value.is_empty() => {}
            ' ' | '\t' if !is_quoted => blanks.push(c),
            '#' | ';' if !is_quoted => skip_line(rest),
            _ => {
                value += &std::mem::take(&mut blanks);
                match c {
                    '"' => is_quoted = !is_quoted,
                    '\\' => value.extend(rest.next().and_then(escaped)),
                    _ => value.push(c),
                }
            }
        }
    }
    value
}

fn escaped(letter: char) -> Option<char> {
    match letter {
        '\n' => None,
        'n' => Some('\n'),
        't' => Some('\t'),
        'b' => Some('\u{8}'),
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use super::{Certainty, parse};

    #[test]
    fn each_form_of_the_syntax_is_read() {
        let source = "# a = b\r\n[Core] hooksPath = \" a b\" c ; d\r\n\tbare\n\
            [hook \"x\\\"]y\"]\n command = one \\\n  two\\t\"#3\" # 4\n[diff.PDF]\ntextconv=\n";
        let read: Vec<String> = parse(source, Certainty::Sure)
            .iter()
            .map(|one| {
                format!(
                    "{}|{}|{}={}",
                    one.section, one.subsection, one.name, one.value
                )
            })
            .collect();
        let wanted = [
            "core||hookspath= a b c",
            "core||bare=true",
            "hook|x\"]y|command=one   two\t#3",
            "diff|pdf|textconv=",
        ];
        assert_eq!(read, wanted);
    }
}

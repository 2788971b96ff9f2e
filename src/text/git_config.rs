//! The syntax of git's files of settings.
//!
//! This parser is our own because gix-config brings two dozen more crates, git's refs and objects
//! among them, which a clean build has no time for. Nor can git be asked: the hook reads settings
//! before every call of git, and a saved file belongs to no repository.

use std::iter::{Copied, Peekable};
use std::slice::Iter;

use bstr::ByteSlice;

type Rest<'a> = Peekable<Copied<Iter<'a, u8>>>;

pub(crate) struct Setting {
    /// In lower case, as the name is.
    pub section: String,
    pub subsection: Vec<u8>,
    pub name: String,
    pub value: Vec<u8>,
}

/// The settings of one file, in order. An include is a setting like any other.
pub(crate) fn parse(source: &[u8]) -> Vec<Setting> {
    let source = source.replace("\r\n", "\n");
    let mut rest = source.iter().copied().peekable();
    let mut settings = Vec::new();
    let mut header = Header::default();
    while let Some(&first) = rest.peek() {
        match first {
            b'[' => header = Header::read(&mut rest),
            b'#' | b';' => skip_line(&mut rest),
            _ if first.is_ascii_alphabetic() => settings.push(Setting {
                section: header.section.clone(),
                subsection: header.subsection.clone(),
                name: take_name(&mut rest),
                value: take_value(&mut rest),
            }),
            _ => drop(rest.next()),
        }
    }
    settings
}

/// The value that one file gives to `section.name`, which is the last if it gives several.
pub(crate) fn value_of(source: &[u8], section: &str, name: &str) -> Option<Vec<u8>> {
    let is_it = |setting: &Setting| {
        setting.section == section && setting.subsection.is_empty() && setting.name == name
    };
    Some(parse(source).into_iter().rfind(is_it)?.value)
}

#[derive(Default)]
struct Header {
    section: String,
    subsection: Vec<u8>,
}

impl Header {
    /// Reads `[section "subsection"]` or `[section.subsection]`.
    fn read(rest: &mut Rest) -> Self {
        rest.next();
        let dotted = take_name(rest);
        let (section, subsection) = dotted.split_once('.').unwrap_or((&dotted, ""));
        let mut subsection = subsection.as_bytes().to_vec();
        let mut is_quoted = false;
        while let Some(byte) = rest.next() {
            match byte {
                b'\n' => break,
                b']' if !is_quoted => break,
                b'"' => is_quoted = !is_quoted,
                b'\\' => subsection.extend(rest.next()),
                _ if is_quoted => subsection.push(byte),
                _ => {}
            }
        }
        Self {
            section: section.to_owned(),
            subsection,
        }
    }
}

fn take_name(rest: &mut Rest) -> String {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.');
    std::iter::from_fn(|| rest.next_if(is_in_name))
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect()
}

fn skip_line(rest: &mut Rest) {
    while rest.next_if(|&byte| byte != b'\n').is_some() {}
}

/// Reads what follows a name. A name alone means true.
fn take_value(rest: &mut Rest) -> Vec<u8> {
    while rest.next_if(|byte| matches!(byte, b' ' | b'\t')).is_some() {}
    if rest.next_if_eq(&b'=').is_none() {
        return b"true".to_vec();
    }
    let mut value = Vec::new();
    // Blanks count only once more of the value follows them.
    let mut blanks = Vec::new();
    let mut is_quoted = false;
    while let Some(byte) = rest.next_if(|&byte| byte != b'\n') {
        match byte {
            b' ' | b'\t' if !is_quoted && value.is_empty() => {}
            b' ' | b'\t' if !is_quoted => blanks.push(byte),
            b'#' | b';' if !is_quoted => skip_line(rest),
            _ => {
                value.append(&mut blanks);
                match byte {
                    b'"' => is_quoted = !is_quoted,
                    b'\\' => value.extend(rest.next().and_then(escaped)),
                    _ => value.push(byte),
                }
            }
        }
    }
    value
}

fn escaped(letter: u8) -> Option<u8> {
    const BACKSPACE: u8 = 8;
    match letter {
        b'\n' => None,
        b'n' => Some(b'\n'),
        b't' => Some(b'\t'),
        b'b' => Some(BACKSPACE),
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::{Setting, parse, value_of};

    fn spelled(one: &Setting) -> String {
        let subsection = one.subsection.as_bstr();
        let value = one.value.as_bstr();
        format!("{}|{subsection}|{}={value}", one.section, one.name)
    }

    #[test]
    fn each_form_of_the_syntax_is_read() {
        let source = "\u{FEFF}# a = b\r\n[Core] hooksPath = \" a b\" c ; d\r\n\tbare\n\
            [hook \"x\\\"]y\"]\n command = one \\\n  two\\t\"#3\" # 4\n[diff.PDF]\ntextconv=\n";
        let read: Vec<String> = parse(source.as_bytes()).iter().map(spelled).collect();
        let wanted = [
            "core||hookspath= a b c",
            "core||bare=true",
            "hook|x\"]y|command=one   two\t#3",
            "diff|pdf|textconv=",
        ];
        assert_eq!(read, wanted);
    }

    #[test]
    fn a_key_has_the_last_value_in_its_own_section_with_its_bytes() {
        let source =
            b"[core]\nworktree = a\nworkTree=\"../c#\xff\"\n[core \"x\"]\nworktree = b\n[alias]\nworktree = c";
        assert_eq!(value_of(source, "core", "worktree").unwrap(), b"../c#\xff");
        assert_eq!(value_of(source, "extensions", "worktree"), None);
    }
}

//! Secrets that the name before them gives away: in assignments, headers, long flags, fields of
//! JSON, YAML and XML, and prose.

use std::ops::Range;

use super::value::{Value, after_blanks, last_of, quote_at, run, within};
use super::vocabulary::{Kind, kind_of, parts};
use crate::text::words::is_among;

/// What code and prose put where a value would stand.
const NOT_VALUES: &str = "true false null nil none undefined yes no on off string str int bool \
    boolean number any required optional write read inherit await new";
/// What may follow "the password is" without being it.
const PROSE: &str = "a an the not in at on for still now set too also being always never only \
    empty blank wrong right weak bad valid invalid correct incorrect ok fine \
    there sent shown hidden visible long short";

/// The secret that `word` names. `previous` is the word before it.
pub(super) fn find(text: &str, word: &Range<usize>, previous: &str) -> Option<Range<usize>> {
    let kind = kind_of(&text[word.clone()])?;
    given(text, word, kind, previous).or_else(|| nearby(text, word.end))
}

/// In any other syntax, a generated word soon after the name: `apiKey: string = "X"`.
fn nearby(text: &str, mut at: usize) -> Option<Range<usize>> {
    let name_end = at;
    loop {
        let word = super::next_word(within(text, name_end, 24), at)?;
        if text[at..word.start].contains(['\n', ';', '|', '&', '/', '.']) {
            return None;
        }
        at = word.end;
        let secret = Value::secret(text, run(text, word.start, |byte| byte == b'-'), |value| {
            let has_both_cases =
                value.text.contains(char::is_uppercase) && value.text.contains(char::is_lowercase);
            value.text.len() >= 20
                && value.is_random()
                && has_both_cases
                && !value.text.contains(['.', '/', '=', ':', ','])
        });
        if secret.is_some() {
            return secret;
        }
    }
}

fn given(text: &str, word: &Range<usize>, kind: Kind, previous: &str) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let lead = &text[..word.start];
    if let Some(start) = field_beside(text, word.end, previous) {
        return Value::secret(text, start, |value| is_secret(kind, name, value));
    }
    if lead.ends_with('<') && text[word.end..].starts_with('>') {
        return Value::secret(text, word.end + 1, |value| {
            is_secret(kind, name, value) && text[value.range.end..].starts_with("</")
        });
    }
    let rest = &text[word.end..];
    if lead.ends_with("${") && (rest.starts_with(":-") || rest.starts_with(":=")) {
        return Value::secret(text, word.end + ":-".len(), |value| {
            is_secret(kind, name, value) && !value.text.starts_with('}')
        });
    }
    // In `${TOKEN:?}`, `$TOKEN:` and `/etc/passwd:/x` the name is given no value.
    let is_used = lead.ends_with('$')
        || (lead.ends_with(['/', '{']) && rest.starts_with(':') && !rest.starts_with(": "));
    match after_separator(text, word.end) {
        _ if is_used => None,
        Some(start) => assigned(text, word, kind, start),
        None => following(text, word, kind, previous),
    }
}

fn after_quote(text: &str, at: usize) -> usize {
    at + quote_at(text, at).map_or(0, str::len)
}

/// Where the value starts, after `=`, `:`, `:=` or `=>`.
fn after_separator(text: &str, name_end: usize) -> Option<usize> {
    let closed = after_quote(text, name_end);
    let at = after_blanks(text, closed + usize::from(text[closed..].starts_with(']')));
    match text.as_bytes()[at..] {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => None,
        [b':', b'=', ..] | [b'=', b'>', ..] => Some(after_blanks(text, at + 2)),
        // In a shell, `TOKEN= command` gives the variable no value.
        [b'=', ..] if at == name_end => Some(at + 1),
        [b'=' | b':', ..] => Some(after_blanks(text, at + 1)),
        _ => None,
    }
}

/// Where the value starts in `name: DB_PASSWORD, value: …` and `--name token --value …`.
fn field_beside(text: &str, name_end: usize, previous: &str) -> Option<usize> {
    if !is_among("name key ParameterKey", previous.trim_start_matches('-')) {
        return None;
    }
    let next = super::next_word(within(text, name_end, 64), name_end)?;
    is_among(
        "value ParameterValue",
        text[next.clone()].trim_start_matches('-'),
    )
    .then(|| after_separator(text, next.end).unwrap_or_else(|| after_blanks(text, next.end)))
}

fn is_secret(kind: Kind, name: &str, value: &Value) -> bool {
    let is_small_number =
        value.text.len() < 4 && value.text.bytes().all(|byte| byte.is_ascii_digit());
    if value.is_path() || is_small_number || is_among(NOT_VALUES, value.text) {
        return false;
    }
    let is_variable =
        name.len() > "PASS".len() && !name.contains(|letter: char| letter.is_ascii_lowercase());
    let is_like_a_password = value.is_mixed() && !value.text.contains(['/', '.']);
    match kind {
        Kind::Perhaps => {
            value.is_random() || is_variable && is_like_a_password || is_pin(name, value)
        }
        Kind::ShortForPassword => value.is_random() || is_like_a_password,
        _ => true,
    }
}

fn is_pin(name: &str, value: &Value) -> bool {
    let is_named = parts(name)
        .next()
        .is_some_and(|last| last.eq_ignore_ascii_case("pin"));
    is_named && value.text.bytes().all(|byte| byte.is_ascii_digit())
}

fn assigned(text: &str, word: &Range<usize>, kind: Kind, start: usize) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let is_tight = &text[word.end..start] == "=";
    let is_plain = is_tight || quote_at(text, start).is_some();
    let kind = match kind {
        Kind::ShortForPassword if is_plain => Kind::Password,
        other => other,
    };
    match kind {
        _ if text[..word.start].ends_with("alias ") => return None,
        // A test report's verdict.
        _ if name == "PASS" && !is_tight => return None,
        Kind::Authorization => return credentials(text, start),
        Kind::Cookie if !is_tight && quote_at(text, start).is_none() => {
            Value::secret(text, start, |value| {
                value.text.contains('=') || value.is_random()
            })?;
            return Some(start..run(text, start, |byte| !b"\"'\\\r\n".contains(&byte)));
        }
        _ => {}
    }
    Value::secret(text, start, |value| {
        let rest = &text[value.range.end..];
        let is_code = rest.starts_with(['(', '<'])
            || value.text.starts_with(['&', '*', '[', '{', '-', '!'])
            || value.text.eq_ignore_ascii_case(name)
            || (value.text.contains(['.', '[']) && !value.is_mixed());
        let ends_line = rest.is_empty()
            || rest.starts_with(['\n', '\r', '"', '\'', '\\'])
            || rest.starts_with(" #");
        let stands_alone = is_tight
            || value.is_mixed()
            || (ends_line && (kind == Kind::Password || text[word.end..].starts_with(':')));
        is_secret(kind, name, value) && (value.quote.is_some() || (!is_code && stands_alone))
    })
}

/// The value of an `Authorization` header, after its scheme.
fn credentials(text: &str, start: usize) -> Option<Range<usize>> {
    let inside = after_quote(text, start);
    let scheme_end = run(text, inside, |byte| byte.is_ascii_alphabetic());
    if is_among(
        "bearer basic token bot apikey key oauth ntlm negotiate",
        &text[inside..scheme_end],
    ) {
        let start = after_blanks(text, scheme_end);
        return Value::secret(text, start, |_| start > scheme_end);
    }
    Value::secret(text, start, |value| value.is_mixed()).or_else(|| {
        Value::secret(text, after_blanks(text, scheme_end), |value| {
            value.is_random()
        })
    })
}

/// A value with no separator: `--token X`, `set api_key X`, `PASSWORD 'X'`, `my password is X`.
fn following(text: &str, word: &Range<usize>, kind: Kind, previous: &str) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let closed = after_quote(text, word.end);
    let is_listed = closed > word.end && text[closed..].starts_with(',');
    let start = after_blanks(text, closed + usize::from(is_listed));
    if start == closed || text[start..].starts_with('-') {
        return None;
    }
    let lead = &text[..word.start];
    let is_flag =
        name.starts_with('-') && !name.starts_with("--no-") && !name.starts_with("--ask-");
    let kind = match kind {
        Kind::ShortForPassword if is_flag => Kind::Token,
        other => other,
    };
    let is_sql = name == "PASSWORD" || is_among("with encrypted login", previous);
    let is_generated = |value: &Value| {
        value.is_random()
            && !value.text.contains('.')
            && (kind != Kind::Perhaps || parts(name).count() == 1)
    };
    let is_password = |value: &Value| {
        is_sql && value.quote.is_some() || value.is_mixed() && !value.text.contains(['.', '/'])
    };
    let direct = Value::secret(text, start, |value| {
        let is_given = if is_listed {
            value.quote.is_some() && starts_a_call(lead)
        } else {
            is_set(lead, name, value) || kind == Kind::Password && is_password(value)
        };
        let is_flags_value = is_flag && !value.text.starts_with('-');
        (is_given || is_flags_value || is_generated(value)) && is_secret(kind, name, value)
    });
    direct.or_else(|| stated(text, name, kind, start))
}

/// Whether a quoted name is the first argument of a call, as in `define('DB_PASSWORD', 'X')`.
fn starts_a_call(lead: &str) -> bool {
    let before_name = last_of(lead, 8).trim_end_matches(['\'', '"', '\\', '#']);
    before_name
        .strip_suffix('(')
        .is_some_and(|function| function.ends_with(char::is_alphanumeric))
}

/// Whether a command sets the name: `set -x API_KEY X`, `git config user.password X`.
fn is_set(lead: &str, name: &str, value: &Value) -> bool {
    let command = last_of(lead, 80).rsplit(['\n', ';', '|', '&']).next();
    let mut words = command.unwrap_or_default().rsplit(' ');
    let start_of_key = words.next().unwrap_or_default();
    // In prose, "set password rules" has a plain word there.
    let is_key = name.contains(['_', '-']) || start_of_key.ends_with(['.', ':']);
    let verb = words
        .find(|word| !word.is_empty() && !word.starts_with('-'))
        .and_then(|word| word.rsplit([':', '"', '\'']).next());
    is_key
        && verb.is_some_and(|verb| is_among("set setx setenv env config", verb))
        && !is_among("is was to", value.text)
}

/// In prose: "the password for the staging box is X".
fn stated(text: &str, name: &str, kind: Kind, mut at: usize) -> Option<Range<usize>> {
    for distance in 0..6 {
        let end = run(within(text, at, 40), at, |byte| {
            super::is_word_byte(byte) || b".@".contains(&byte)
        });
        let word = &text[at..end];
        at = after_blanks(text, end + usize::from(text[end..].starts_with(':')));
        if at == end {
            return None;
        }
        if is_among("is was to", word) || text[end..].starts_with(':') {
            let start = at + usize::from(text[at..].starts_with('`'));
            let secret = Value::secret(text, start, |value| {
                let word = value.text.trim_end_matches(['.', '?']);
                let is_prose =
                    is_among(PROSE, word) || word.ends_with("ed") || word.ends_with("ing");
                let is_plain_password = kind == Kind::Password
                    && distance == 0
                    && (value.quote.is_some()
                        || start > at
                        || (!is_prose && text[..end].ends_with("is")));
                is_secret(kind, name, value)
                    && (is_plain_password
                        || value.is_random()
                        || (kind >= Kind::Token && value.is_mixed() && !word.contains(['.', '/'])))
            })?;
            return Some(secret.start..secret.start + text[secret].trim_end_matches('.').len());
        }
        if distance == 0 && !is_among("for of on", word) {
            return None;
        }
    }
    None
}

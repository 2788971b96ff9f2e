//! Passwords in code and SQL, where a function or a statement says what its text is.

use std::ops::Range;

use super::value::{GLANCE, Value, after_blanks, last_of, quote_at, within};
use crate::text::words::is_among;

/// Functions, which of their arguments is a password, and an example.
#[rustfmt::skip]
const CALLS: &[(&str, usize, &str)] = &[
    ("set_password setPassword check_password make_password password_hash generate_password_hash PASSWORD", 0, "user.set_password('{}')"),
    ("hashpw hashSync hashPassword hash_password get_password_hash", 0, "bcrypt.hashpw(b\"{}\", salt)"),
    ("login auth authenticate HTTPBasicAuth HTTPDigestAuth BasicAuth changeUserPassword", 1, "smtp.login(me, '{}')"),
    ("create_user create_superuser", 2, "create_user('me', 'me@example.com', \\\"{}\\\")"),
];

/// The password that `word` leads to. `previous` is the word before it.
pub(super) fn find(text: &str, word: &Range<usize>, previous: &str) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let rest = &text[word.end..];
    if rest.starts_with('(') {
        argument(text, word.end + 1, place_of_password(name, previous)?)
    } else if name == "auth" && rest.starts_with("=(") {
        argument(text, word.end + 2, 1)
    } else if name.eq_ignore_ascii_case("by") {
        identified_by(text, word)
    } else if name.eq_ignore_ascii_case("password") && previous.eq_ignore_ascii_case("set") {
        set_password_for(text, word.end)
    } else {
        None
    }
}

fn place_of_password(function: &str, previous: &str) -> Option<usize> {
    if is_among("hash compare", function) && is_among("bcrypt argon2", previous) {
        return Some(0);
    }
    let (_, place, _) = CALLS.iter().find(|(names, ..)| is_among(names, function))?;
    Some(*place)
}

/// The argument with this place, if it is quoted and those before it are simple.
fn argument(text: &str, first: usize, place: usize) -> Option<Range<usize>> {
    let glance = within(text, first, GLANCE);
    let mut at = first;
    for _ in 0..place {
        at += glance[at..].find([',', '(', ')', '\n'])?;
        at += glance[at..].starts_with(',').then_some(1)?;
    }
    at = after_blanks(text, at);
    let is_bytes = text[at..].starts_with('b') && quote_at(text, at + 1).is_some();
    quoted(text, at + usize::from(is_bytes))
}

fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    Value::secret(text, start, |value| value.quote.is_some())
}

/// `IDENTIFIED BY 'X'`, `IDENTIFIED WITH plugin BY 'X'`, and Oracle's `IDENTIFIED BY X;`.
fn identified_by(text: &str, by: &Range<usize>) -> Option<Range<usize>> {
    let mut before = last_of(&text[..by.start], 64)
        .split_whitespace()
        .rev()
        .take(3);
    if !before.any(|word| word.eq_ignore_ascii_case("identified")) {
        return None;
    }
    Value::secret(text, after_blanks(text, by.end), |value| {
        value.quote.is_some() || text[value.range.end..].starts_with(';')
    })
}

/// `SET PASSWORD FOR me = 'X'`
fn set_password_for(text: &str, at: usize) -> Option<Range<usize>> {
    let (user, _) = within(text, at, GLANCE)[at..].split_once('=')?;
    let names_a_user = matches!(
        user.split_whitespace().collect::<Vec<_>>()[..],
        [word, _] if word.eq_ignore_ascii_case("for")
    );
    quoted(text, after_blanks(text, at + user.len() + 1)).filter(|_| names_a_user)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_example_is_masked() {
        for (names, _, example) in super::CALLS {
            let shown = names.split(' ').next().unwrap();
            assert!(example.contains(shown), "{example}");
            for name in names.split(' ') {
                super::super::check_example(&example.replacen(shown, name, 1), "hunter");
            }
        }
    }
}

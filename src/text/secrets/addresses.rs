//! Secrets in URLs: a password before the host, and a path that is itself the credential.

use std::ops::Range;

use super::random;
use super::value::{GLANCE, Value, run, within};

/// Addresses whose remaining path is the credential, each with an example.
#[rustfmt::skip]
const WEBHOOKS: &[(&str, &str)] = &[
    ("hooks.slack.com/services/", "curl https://hooks.slack.com/services/{} -d x"),
    ("discord.com/api/webhooks/", "curl 'https://discord.com/api/webhooks/{}'"),
    ("api.telegram.org/bot", "curl https://api.telegram.org/bot{}"),
];
/// After a host or a part of a path with one of these in it, an id is as good as a password.
const SIGNS_OF_A_WEBHOOK: [&str; 4] = ["hook", "trigger", "hc-ping", "heartbeat"];

/// Adds the secrets of the URL whose host or user starts at `start`, and returns where its path ends.
pub(super) fn find(text: &str, start: usize, secrets: &mut Vec<Range<usize>>) -> usize {
    let is_in_url = |byte: u8| !byte.is_ascii_whitespace() && !b"\"'`<>".contains(&byte);
    let url = &text[start..run(within(text, start, 10 * GLANCE), start, is_in_url)];
    if let Some((address, _)) = WEBHOOKS
        .iter()
        .find(|(address, _)| url.starts_with(address))
    {
        secrets.extend(Value::secret(text, start + address.len(), |_| true));
        return start + url.len();
    }
    let credentials = before_host(url);
    let host = start + credentials.as_ref().map_or(0, |found| found.end);
    secrets.extend(credentials.map(|found| start + found.start..start + found.end));
    let mut address = &text[host..start + url.len()];
    address = address
        .split(['?', '#', ';', '|', '&', ')', ',', '\\'])
        .next()
        .unwrap_or(address);
    if !text[..start].ends_with("file://") {
        secrets.extend(
            in_path(address)
                .into_iter()
                .map(|found| host + found.start..host + found.end),
        );
    }
    host + address.len()
}

/// The password after `user` in an address that has no scheme: `me:X@proxy:8080`, Go's
/// `me:X@tcp(db)`, and Oracle's `thin:me/X@db`.
pub(super) fn without_scheme(text: &str, user: &Range<usize>) -> Option<Range<usize>> {
    let is_oracle = text[..user.start].ends_with("thin:");
    let mark = if is_oracle { '/' } else { ':' };
    if !text[user.end..].starts_with(mark) {
        return None;
    }
    let start = user.end + 1;
    let is_in_login = |byte: u8| !byte.is_ascii_whitespace() && !b"\"'`<>/:,;|".contains(&byte);
    let glance = within(text, start, GLANCE);
    let end = run(glance, start, is_in_login);
    let (password, host) = text[start..end].rsplit_once('@')?;
    let has_port = text[end..]
        .strip_prefix(':')
        .is_some_and(|port| port.starts_with(char::is_numeric));
    // `image:tag@sha256:12ab` names a digest.
    let is_server = has_port && !host.starts_with("sha")
        || host.starts_with("tcp(")
        || host.starts_with("unix(");
    ((is_oracle || is_server) && Value::of(password).is_literal())
        .then_some(start..start + password.len())
}

/// The password in `user:password@host`, or a token in place of the user.
fn before_host(url: &str) -> Option<Range<usize>> {
    let authority = url.split('/').next()?;
    let end = match authority.rfind('@') {
        Some(at) => at,
        None if may_hold_a_password(authority) => url.find('@')?,
        None => return None,
    };
    let user = url[..end].split(':').next()?;
    if user.len() >= 20 && Value::of(user).is_random() {
        return Some(0..end);
    }
    let password = url[..end].get(user.len() + 1..)?;
    Value::of(password)
        .is_literal()
        .then_some(user.len() + 1..end)
}

/// A password can hold a slash, and a port cannot hold a letter.
fn may_hold_a_password(authority: &str) -> bool {
    let starts_one =
        |(_, rest): (&str, &str)| rest.starts_with(|c: char| c.is_ascii_alphanumeric());
    let is_no_port = |(_, rest): (&str, &str)| rest.parse::<u16>().is_err();
    authority.split_once(':').is_some_and(starts_one)
        && authority.rsplit_once(':').is_some_and(is_no_port)
}

/// The generated parts of the path in `host/path`.
fn in_path(address: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut is_webhook = false;
    let mut at = 0;
    for part in address.split('/') {
        if at > 0 && !random::has_extension(part) {
            let start = if is_webhook && is_id(part) {
                Some(0)
            } else {
                random::start_in(part)
            };
            secrets.extend(
                start
                    .filter(|_| part.is_ascii())
                    .map(|start| at + start..at + part.len()),
            );
        }
        is_webhook |= is_sign_of_a_webhook(part);
        at += part.len() + 1;
    }
    secrets
}

/// `react-hooks` is the name of a repository, in which commit ids follow.
fn is_sign_of_a_webhook(part: &str) -> bool {
    let name = part.to_ascii_lowercase();
    let mut words = name.split('.').map(|word| {
        word.trim_start_matches("incoming")
            .trim_start_matches(['-', '_'])
            .trim_start_matches("web")
    });
    words.any(|word| SIGNS_OF_A_WEBHOOK.iter().any(|sign| word.starts_with(sign)))
}

fn is_id(part: &str) -> bool {
    let value = Value::of(part);
    let has_digit_inside = part
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .contains(|c: char| c.is_ascii_digit());
    value.is_literal() && (value.is_mixed() && has_digit_inside || random::start_in(part).is_some())
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_example_is_masked() {
        for (address, example) in super::WEBHOOKS {
            assert!(example.contains(address), "{example}");
            super::super::check_example(example, "T0/B0/hunter");
        }
    }
}

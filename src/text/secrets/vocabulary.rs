//! The names under which secrets are given, and how sure each makes it.

use crate::text::words::is_among;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// The name has other uses, so the value must look generated.
    Perhaps,
    Token,
    /// Chosen by a person, so it may look like any word.
    Password,
    /// The value may begin with a scheme such as `Bearer`.
    Authorization,
    /// The value runs to the end of the header.
    Cookie,
}

/// The last part of a name, what it makes of the value, and an example. A word of five letters or
/// more also counts at the end of a part, as in `PGPASSWORD`.
#[rustfmt::skip]
const NAMES: &[(&str, Kind, &str)] = &[
    ("password", Kind::Password, "PGPASSWORD={} psql -h db"),
    ("passwd", Kind::Password, "connect(passwd='{}', db='x')"),
    ("passphrase", Kind::Password, "gpg --passphrase {} -d f"),
    ("passcode", Kind::Password, "the passcode is {}"),
    ("sshpass", Kind::Password, "SSHPASS={} sshpass -e ssh h"),
    ("storepass", Kind::Password, "keytool -storepass {} -list"),
    ("keypass", Kind::Password, "keytool -keypass {} -list"),
    ("requirepass", Kind::Password, "redis-server --requirepass {}"),
    ("secret", Kind::Token, "{\"clientSecret\": \"{}\", \"id\": 1}"),
    ("token", Kind::Token, "curl 'https://h/x?access_token={}&page=2'"),
    ("apikey", Kind::Token, "curl -H 'apikey: {}' h"),
    ("authkey", Kind::Token, "tailscale up --authkey={}"),
    ("secretkey", Kind::Token, "secretkey = {}"),
    ("accesskey", Kind::Token, "ACCESSKEY={} run"),
    ("privatekey", Kind::Token, "privatekey: {}"),
    ("mnemonic", Kind::Token, "MNEMONIC=\"{}\" deploy"),
    ("authorization", Kind::Authorization, "curl -H 'Authorization: Basic {}' h"),
    ("cookie", Kind::Cookie, "curl -H 'Cookie: {}' h"),
    ("key", Kind::Perhaps, "STRIPE_KEY={} true"),
    ("pass", Kind::Perhaps, "user=me pass={}"),
    ("pwd", Kind::Perhaps, "Server=db;Pwd={};Port=1"),
    ("pw", Kind::Perhaps, "pw={}"),
    ("pat", Kind::Perhaps, "export GH_PAT={}"),
    ("psk", Kind::Perhaps, "psk=\"{}\""),
    ("jwt", Kind::Perhaps, "JWT={} run"),
    ("auth", Kind::Perhaps, "{\"auth\": \"{}\"}"),
    ("bearer", Kind::Perhaps, "send Bearer {} with it"),
    ("credential", Kind::Perhaps, "credential={}"),
    ("credentials", Kind::Perhaps, "--credentials {}"),
    ("creds", Kind::Perhaps, "skopeo copy --src-creds {} a b"),
    ("salt", Kind::Perhaps, "HASH_SALT={}"),
    ("sig", Kind::Perhaps, "azcopy cp 'https://h/c?sv=1&sig={}' ."),
    ("signature", Kind::Perhaps, "curl 'https://h/o?X-Amz-Signature={}'"),
];

/// Before `key`, these leave no doubt.
const KINDS_OF_KEY: &str = "api secret access private encryption signing master license auth account \
    app";

/// A name that ends in one of these is about a secret, and does not hold it.
const ABOUT: &str = "file path dir name id ids url uri arn type stdin hash ref env";

/// Splits `X-Api-Key`, `API_KEY` and `apiKey` alike, last part first.
pub(super) fn parts(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        let bytes = rest.as_bytes();
        let starts_part = |&at: &usize| {
            !bytes[at - 1].is_ascii_alphabetic()
                || (bytes[at - 1].is_ascii_lowercase() && bytes[at].is_ascii_uppercase())
        };
        let part;
        (rest, part) = rest.split_at((1..bytes.len()).rev().find(starts_part).unwrap_or(0));
        (!part.is_empty()).then_some(part)
    })
}

fn kind_of_part(part: &str) -> Option<Kind> {
    let names = |word: &str| match part.len().checked_sub(word.len()) {
        Some(start) if start == 0 || word.len() >= 5 => part[start..].eq_ignore_ascii_case(word),
        _ => false,
    };
    NAMES.iter().find(|(word, ..)| names(word)).map(|row| row.1)
}

pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let mut parts = parts(name).take(8);
    let last = parts.next()?;
    match kind_of_part(last) {
        Some(Kind::Perhaps) => Some(match parts.next() {
            Some(before) if last.eq_ignore_ascii_case("key") && is_among(KINDS_OF_KEY, before) => {
                Kind::Token
            }
            Some(_) if is_among("pass pwd pw", last) => Kind::Token,
            _ => Kind::Perhaps,
        }),
        Some(kind) => Some(kind),
        None => (parts.any(|part| kind_of_part(part).is_some()) && !is_among(ABOUT, last))
            .then_some(Kind::Perhaps),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_example_is_masked() {
        for (name, _, example) in super::NAMES {
            assert!(example.to_lowercase().contains(name), "{example}");
            super::super::check_example(example, "x9Kd2Lm4x9Kd2Lm4");
        }
    }
}

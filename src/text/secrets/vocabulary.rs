//! The names under which secrets are given, and how sure each makes it.

use crate::text::words::is_among;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// The name has other uses, so the value must look generated.
    Perhaps,
    /// Short for a password, but also a word. Any value counts where it is plainly assigned.
    ShortForPassword,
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
    ("privkey", Kind::Token, "PRIVKEY={} deploy"),
    ("mnemonic", Kind::Token, "MNEMONIC=\"{}\" deploy"),
    ("authorization", Kind::Authorization, "curl -H 'Authorization: Basic {}' h"),
    ("cookie", Kind::Cookie, "curl -H 'Cookie: {}' h"),
    ("key", Kind::Perhaps, "STRIPE_KEY={} true"),
    ("pass", Kind::ShortForPassword, "user=me pass={}"),
    ("pwd", Kind::ShortForPassword, "Server=db;Pwd={};Port=1"),
    ("pw", Kind::ShortForPassword, "pw={}"),
    ("pat", Kind::Perhaps, "export GH_PAT={}"),
    ("psk", Kind::ShortForPassword, "psk=\"{}\""),
    ("jwt", Kind::Perhaps, "JWT={} run"),
    ("auth", Kind::Perhaps, "{\"auth\": \"{}\"}"),
    ("bearer", Kind::Perhaps, "send Bearer {} with it"),
    ("credential", Kind::Perhaps, "credential={}"),
    ("credentials", Kind::Perhaps, "--credentials {}"),
    ("creds", Kind::Perhaps, "skopeo copy --src-creds {} a b"),
    ("pin", Kind::Perhaps, "ADMIN_PIN={}"),
    ("hmac", Kind::Perhaps, "HMAC={}"),
    ("appid", Kind::Perhaps, "curl 'https://h/weather?appid={}'"),
    ("sessionid", Kind::Perhaps, "JSESSIONID={} run"),
    ("sessid", Kind::Perhaps, "PHPSESSID={} run"),
    ("salt", Kind::Perhaps, "HASH_SALT={}"),
    ("sig", Kind::Perhaps, "azcopy cp 'https://h/c?sv=1&sig={}' ."),
    ("signature", Kind::Perhaps, "curl 'https://h/o?X-Amz-Signature={}'"),
];

/// Before `key`, these leave no doubt.
const KINDS_OF_KEY: &str = "api secret access private encryption signing master license auth account \
    app";

/// A name that ends in one of these is about a secret, and does not hold it.
const ABOUT: &str = "file path dir name id ids url uri arn type stdin hash ref env";

/// One of these after a name says only which secret of its kind it is.
const WHICH: &str =
    "prod production staging dev test local old new admin root confirm confirmation";

/// These end as `DBPASS` and `ROOTPW` do, and are no passwords.
const OTHER_PASSES: &str = "askpass bandpass bypass compass encompass highpass lowpass multipass oldpwd \
    overpass renderpass subpass surpass trespass underpass";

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
    let listed = NAMES.iter().find(|(word, ..)| names(word));
    let run_together = || ends_in_short_password(part).then_some(Kind::ShortForPassword);
    listed.map(|row| row.1).or_else(run_together)
}

fn ends_in_short_password(part: &str) -> bool {
    let ends_in = |end: &&str| {
        let start = part.len().saturating_sub(end.len());
        start >= "db".len() && part[start..].eq_ignore_ascii_case(end)
    };
    ["pass", "pwd", "pw"].iter().any(ends_in) && !is_among(OTHER_PASSES, part)
}

pub(super) fn kind_of(name: &str) -> Option<Kind> {
    let mut parts = parts(name).take(8).peekable();
    let last = parts.next()?;
    let before = parts.peek().copied();
    let Some(kind) = kind_of_part(last) else {
        let named = parts.find_map(kind_of_part)?;
        return match before.and_then(kind_of_part) {
            Some(Kind::Password | Kind::Token) if is_among(WHICH, last) => Some(named),
            _ => (!is_among(ABOUT, last)).then_some(Kind::Perhaps),
        };
    };
    let is_sure = before.is_some_and(|before| match kind {
        Kind::ShortForPassword => true,
        Kind::Perhaps if last.eq_ignore_ascii_case("key") => is_among(KINDS_OF_KEY, before),
        Kind::Perhaps if last.eq_ignore_ascii_case("auth") => is_among("basic rediscli", before),
        _ => false,
    });
    Some(if is_sure { Kind::Token } else { kind })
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

//! Secrets that nothing but their randomness gives away.
//!
//! In a name, most neighbouring letters are a pair that words are made of. In generated text most
//! are not, or are a digit beside a letter, or a capital after a small letter. Paths, commit ids,
//! hashes of files and UUIDs are as random as any secret, so they are known by their form and left.

use std::ops::Range;

use super::is_word_byte;
use super::value::run;

const SHORTEST: usize = 16;
/// For each letter from a to z, those that commonly follow it in the words of source code.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvxy", "aceilorsu", "acdehiklmoprstuy", "abdefilmorsu", "abcdefgilmnopqrstuvwxy",
    "aefilorstu", "aehilmnorsu", "aeiortu", "abcdefglmnoprstvxz", "e", "aeis", "adeilopstuy",
    "abeimopsu", "acdefgiklnopstuv", "abcdfgiklmnoprstuvw", "acdehikloprstuy", "u",
    "acdefgiklmnoprstuvy", "acefhiklmnopstuwy", "acdefhilmoprstuy", "abcdefilmnprst", "aeio",
    "aeinors", "ceipt", "mnps", "e",
];
/// The lengths of the common hashes from SHA-1 up, in hexadecimal. Anything shorter may be an id.
const HASH_LENGTHS: [usize; 5] = [40, 56, 64, 96, 128];
const SHORTEST_HEXADECIMAL_SECRET: usize = 32;
/// What follows one of these is a hash or an id.
const NAMES_OF_IDS: &str = "agent backup blob branch build cache commit container digest fix hash id image img job md5 \
    rev run session sha sha1 sha256 sha384 sha512 task temp test tmp";
const SEPARATORS: [char; 5] = ['_', '-', '.', '/', '+'];

fn is_odd_pair(first: u8, second: u8) -> bool {
    if first.is_ascii_digit()
        || second.is_ascii_digit()
        || first.is_ascii_lowercase() && second.is_ascii_uppercase()
    {
        return true;
    }
    let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    !followers.contains(char::from(second.to_ascii_lowercase()))
}

/// Whether so many of the pairs in `text` are odd that it is hardly a name.
fn has_odd_pairs(text: &str) -> bool {
    const FEWEST_PAIRS: usize = 10;
    let counts = |pair: &&[u8]| {
        pair[0] != pair[1]
            && pair.iter().all(u8::is_ascii_alphanumeric)
            && !pair.iter().all(u8::is_ascii_digit)
    };
    let pairs = text.as_bytes().windows(2).filter(counts);
    let odd = pairs
        .clone()
        .filter(|pair| is_odd_pair(pair[0], pair[1]))
        .count();
    let all = pairs.count();
    // The shorter a name is, the more often it is odd by chance.
    let percent = match text.len() {
        ..SHORTEST => return false,
        SHORTEST..20 => 55,
        20..24 => 45,
        24.. => 40,
    };
    all >= FEWEST_PAIRS && odd * 100 >= all * percent
}

fn is_hexadecimal(part: &str) -> bool {
    // `git describe` puts a `g` before a commit id.
    let digits = part
        .strip_prefix("0x")
        .or(part.strip_prefix('g'))
        .unwrap_or(part);
    let has_both_cases = digits.contains(char::is_lowercase) && digits.contains(char::is_uppercase);
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && !has_both_cases
}

/// A ULID, or an SSH public key.
fn is_known_id(word: &str) -> bool {
    word.len() == 26 && word.starts_with("01") && !word.contains(char::is_lowercase)
        || word.starts_with("AAAA")
}

/// A short word in one case, perhaps capitalised or numbered, as in `acme_live_` or `v2`.
fn is_plain(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_small = letters
        .bytes()
        .skip(1)
        .all(|byte| byte.is_ascii_lowercase());
    let is_capitals = letters.bytes().all(|byte| byte.is_ascii_uppercase());
    part.len() <= 12 && (is_small || is_capitals)
}

fn is_generated(word: &str) -> bool {
    const SHORTEST_PART: usize = 10;
    let is_open = |part: &&str| !is_hexadecimal(part) && !is_known_id(part);
    let mut parts = word.split(SEPARATORS).filter(is_open);
    let has_a_hash = word
        .split(SEPARATORS)
        .any(|part| part.len() >= 8 && is_hexadecimal(part));
    parts.clone().any(has_odd_pairs)
        || !has_a_hash
            && !word.split(SEPARATORS).any(is_known_id)
            && parts.any(|part| part.len() >= SHORTEST_PART && !is_plain(part))
            && has_odd_pairs(word)
}

/// Hexadecimal text is a secret if it has a vendor's prefix, or the length of no hash.
fn is_hexadecimal_secret(prefix: &str, body: &str) -> bool {
    let is_one_piece = body.len() >= SHORTEST_HEXADECIMAL_SECRET
        && body.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_vendor = prefix.ends_with('_') || prefix.ends_with("key-");
    let has_odd_length =
        body.len() > SHORTEST_HEXADECIMAL_SECRET + 8 && !HASH_LENGTHS.contains(&body.len());
    is_one_piece && body.contains(char::is_alphabetic) && (has_vendor || has_odd_length)
}

/// Where the secret starts in a word, after the plain words that say whose it is.
pub(super) fn start_in(word: &str) -> Option<usize> {
    if word.len() < SHORTEST {
        return None;
    }
    let plain = word
        .split_inclusive(['_', '-', '.'])
        .take_while(|part| is_plain(part.trim_end_matches(SEPARATORS)));
    let (prefix, body) = word.split_at(plain.map(str::len).sum());
    let last_of_prefix = prefix
        .trim_end_matches(SEPARATORS)
        .rsplit(SEPARATORS)
        .next()
        .unwrap_or_default();
    let is_named_id = NAMES_OF_IDS
        .split(' ')
        .any(|name| name.eq_ignore_ascii_case(last_of_prefix));
    let is_integrity = is_named_id && last_of_prefix.starts_with("sha");
    let is_secret =
        is_generated(body) && !is_integrity || is_hexadecimal_secret(prefix, body) && !is_named_id;
    is_secret.then_some(prefix.len())
}

pub(super) fn has_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, ending)| {
        (1..=7).contains(&ending.len())
            && ending.starts_with(char::is_alphabetic)
            && is_plain(ending)
    })
}

/// Base64 has slashes too, but hardly ever a whole word before one.
fn is_path(lead: &str, word: &str) -> bool {
    let is_folder = |name: &str| {
        name.len() >= 3 && name.split(SEPARATORS).all(is_plain) || name.starts_with('.')
    };
    let continues_a_path = lead
        .strip_suffix(['/', '\\'])
        .is_some_and(|before| !word.contains('/') || !before.ends_with([' ', '=', '"', '\'']));
    continues_a_path || has_extension(word) || word.rsplit('/').skip(1).any(is_folder)
}

/// Judges the word that starts at `start`. Gives its end, and the secret in it.
pub(super) fn find(text: &str, start: usize) -> (usize, Option<Range<usize>>) {
    let end = run(text, start, |byte| {
        is_word_byte(byte) || b"./+".contains(&byte)
    });
    let lead = &text[..start];
    let word = text[start..end].trim_end_matches('.');
    let is_checksum = ["h1:", "SHA256:", "sha256:", "sha256="]
        .iter()
        .any(|name| lead.ends_with(name));
    if word.len() < SHORTEST || is_checksum || lead.ends_with('$') || is_path(lead, word) {
        return (end, None);
    }
    let padded_end = run(text, start + word.len(), |byte| byte == b'=');
    // The letter of `-pSECRET` is a flag.
    let is_short_flag = word.starts_with('-') && !word.starts_with("--");
    let flag = if is_short_flag { "-p".len() } else { 0 };
    (
        end,
        start_in(&word[flag..]).map(|at| start + flag + at..padded_end),
    )
}

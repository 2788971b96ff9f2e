//! Numbers, counts and sizes as people read them.

use bytesize::ByteSize;

/// Such as `1,204`.
pub fn number(amount: usize) -> String {
    let mut digits = amount.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 file`, `1,204 files`, `2 entries`. The noun is singular, with a regular plural.
pub fn count(n: usize, noun: &str) -> String {
    let number = number(n);
    match noun.strip_suffix('y') {
        _ if n == 1 => format!("1 {noun}"),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => {
            format!("{number} {noun}es")
        }
        _ => format!("{number} {noun}s"),
    }
}

/// Such as `3 only copies`.
pub fn only_copies(amount: usize) -> String {
    count(amount, "only copy")
}

/// Such as `12 MiB` or `1.5 KiB`.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string().replace(".0 ", " ")
}

//! Paths as raw bytes, for serde and SQL. Serde's own encoding refuses a name that is not UTF-8.

use std::cmp::Ordering;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Deserializer, Serializer};

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The order of [`Path`] for paths that are spelt the journal's way, several times as fast: what is in a folder follows it.
pub fn compare(one: &Path, other: &Path) -> Ordering {
    let (one, other) = (bytes(one), bytes(other));
    let same_words = one
        .as_chunks::<8>()
        .0
        .iter()
        .zip(other.as_chunks::<8>().0)
        .take_while(|(one, other)| one == other)
        .count();
    let rank = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
    one[same_words * 8..]
        .iter()
        .map(rank)
        .cmp(other[same_words * 8..].iter().map(rank))
}

/// The folder that holds a path that is spelt the journal's way, without the cost of parsing it.
pub fn parent(path: &Path) -> &Path {
    let path = bytes(path);
    from_bytes(&path[..memchr::memrchr(b'/', path).unwrap_or(0).max(1)])
}

/// [`Path::join`] for such a path and one name, in no more memory than it takes.
pub fn join(folder: &Path, name: &[u8]) -> PathBuf {
    OsString::from_vec([without_last_slash(folder), b"/", name].concat()).into()
}

/// Whether two such paths are in the same folder.
pub fn are_siblings(one: &Path, other: &Path) -> bool {
    bytes(parent(one)) == bytes(parent(other))
}

/// Whether such a path ends in this name.
pub fn has_name(path: &Path, name: &str) -> bool {
    let folder = bytes(path).strip_suffix(name.as_bytes());
    folder.is_some_and(|folder| folder.ends_with(b"/"))
}

/// [`Path::strip_prefix`] for two such paths.
pub fn relative_to<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    match bytes(path).strip_prefix(without_last_slash(folder))? {
        [b'/', rest @ ..] | rest @ [] => Some(from_bytes(rest)),
        _ => None,
    }
}

/// [`Path::starts_with`] for two such paths.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    relative_to(path, folder).is_some()
}

fn without_last_slash(folder: &Path) -> &[u8] {
    bytes(folder).strip_suffix(b"/").unwrap_or(bytes(folder))
}

/// The half-open range that holds, in byte order, every path strictly below `folder`.
pub fn range_below(folder: &Path) -> (Vec<u8>, Vec<u8>) {
    let stem = without_last_slash(folder);
    ([stem, b"/"].concat(), [stem, b"0"].concat())
}

/// `path` with `suffix` added to its last name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut joined = path.as_os_str().to_owned();
    joined.push(suffix);
    joined.into()
}

pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    match path.to_str() {
        Some(text) if serializer.is_human_readable() => serializer.serialize_str(text),
        _ => serializer.serialize_bytes(bytes(path)),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    BString::deserialize(deserializer).map(|raw| OsString::from_vec(raw.into()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_forms_agree_with_those_of_the_standard_library() {
        let paths = ["/", "/a", "/a/b", "/a/b/.git", "/a.git", "/a b", "/ab/c"].map(Path::new);
        for one in paths {
            assert_eq!(has_name(one, ".git"), one.ends_with(".git"), "{one:?}");
            assert_eq!(bytes(&join(one, b"x")), bytes(&one.join("x")));
            for other in paths {
                let pair = (one, other);
                assert_eq!(compare(one, other), one.cmp(other), "{pair:?}");
                let below = one.strip_prefix(other).ok();
                assert_eq!(relative_to(one, other), below, "{pair:?}");
            }
        }
    }
}

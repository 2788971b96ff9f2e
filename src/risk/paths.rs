//! Paths as marked text, joined and taken apart by their spelling alone.

use super::marked::ANY;

/// `path` as seen from `folder`.
pub(super) fn join(folder: &str, path: &str) -> String {
    if path.starts_with(['/', ANY]) || folder.is_empty() {
        path.to_owned()
    } else {
        below(folder, path)
    }
}

/// `name` appended to `folder`, whatever it starts with.
pub(super) fn below(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// An absolute path without `.`, `..` or spare slashes, judged by its spelling alone.
pub(super) fn tidy(path: &str) -> String {
    if !path.starts_with('/') {
        return path.to_owned();
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

pub(super) fn base_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(super) fn folder_of(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

/// What follows `folder` in `path`: nothing, or a part that starts with a slash.
pub(super) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

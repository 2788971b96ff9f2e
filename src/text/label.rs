//! The names by which people know the subjects of changes.

use std::path::Path;

use super::{visible, visible_bytes, visible_path};
use crate::model::Subject;

impl Subject {
    /// A name that is safe to print, with paths below `base` made relative to it.
    pub fn label(&self, base: &Path) -> String {
        let short = |path: &Path| match path.strip_prefix(base) {
            Ok(rest) if !rest.as_os_str().is_empty() && base.parent().is_some() => {
                visible_path(rest).into_owned()
            }
            _ => visible_path(path).into_owned(),
        };
        let name = match self {
            Self::Path(path) | Self::Pruned(path) => return short(path),
            Self::Staged { path, .. } => return format!("git index: {}", short(path)),
            Self::Custom(resource) => {
                return format!("{} {}", visible(&resource.rule), visible(&resource.key));
            }
            Self::Stash { commit, .. } => format!(
                "git stash {}",
                visible_bytes(&commit[..commit.len().min(8)])
            ),
            Self::Ref { name, .. } => match (
                name.strip_prefix(b"refs/heads/"),
                name.strip_prefix(b"refs/tags/"),
            ) {
                (Some(branch), _) => format!("git branch {}", visible_bytes(branch)),
                (_, Some(tag)) => format!("git tag {}", visible_bytes(tag)),
                _ => format!("git {}", visible_bytes(name)),
            },
        };
        match self.git_dir() {
            Some(git_dir) if git_dir.parent() != Some(base) => {
                format!("{name} in {}", short(git_dir))
            }
            _ => name,
        }
    }
}

//! What the console and the command line need to know of a subject, whatever its kind.

use std::path::Path;

use super::{ShownAs, Whereabouts, git, kind_of};
use crate::model::{Subject, raw_path};
use crate::text::visible_path;

impl Subject {
    /// A name that is safe to print, with paths below `base` made relative to it.
    pub(crate) fn label(&self, base: &Path) -> String {
        match kind_of(self) {
            Some(kind) => kind.label(self, base),
            None => label_of_path(self.file().unwrap_or(base), base),
        }
    }

    /// The same, with `~` for the home folder in a path outside `base`.
    pub(crate) fn short_label(&self, base: &Path, home: &Path) -> String {
        match self.file() {
            Some(path) if !raw_path::is_within(path, base) => crate::text::homely(path, home),
            _ => self.label(base),
        }
    }

    /// What `--json` calls this sort of subject.
    pub(crate) fn json_name(&self) -> &'static str {
        match kind_of(self) {
            Some(kind) => kind.json_name(self),
            None if matches!(self, Self::Pruned(_)) => "git_object",
            None => "path",
        }
    }

    pub(crate) fn shown_as(&self) -> ShownAs {
        kind_of(self).map_or(ShownAs::File, |kind| kind.shown_as(self))
    }

    /// Whether reading it reaches beyond this machine's files.
    pub(crate) fn calls_out(&self) -> bool {
        kind_of(self).is_some_and(|kind| kind.whereabouts() != Whereabouts::Files)
    }

    /// Whether it is a file inside a git folder, which lists put last or leave out.
    pub(crate) fn is_git_file(&self) -> bool {
        matches!(self, Self::Pruned(_)) || self.file().is_some_and(git::is_inside_git_dir)
    }
}

pub(super) fn label_of_path(path: &Path, base: &Path) -> String {
    let is_root = matches!(raw_path::bytes(base), b"" | b"/");
    let shown = match raw_path::relative_to(path, base) {
        Some(rest) if !rest.as_os_str().is_empty() && !is_root => rest,
        _ => path,
    };
    visible_path(shown).into_owned()
}

//! `dd`, `rmdir`, `rename` and `mktemp`, whose targets are not plain operands.

use super::Call;
use crate::risk::marked::{self, FRESH, SOME};
use crate::risk::shell::Analysis;
use crate::risk::shell::substitution::Failure;
use crate::risk::{Access, on_disk, paths};

impl Analysis<'_> {
    pub(super) fn dd(&mut self, call: &Call) {
        let files = call
            .arguments
            .iter()
            .filter_map(|argument| argument.strip_prefix("of="));
        self.overwrite(call, &files.map(str::to_owned).collect::<Vec<_>>());
    }

    pub(super) fn rmdir(&mut self, call: &Call) {
        for operand in call
            .options
            .operands
            .iter()
            .filter(|_| call.options.has("-p --parents"))
        {
            for (at, _) in operand
                .trim_end_matches('/')
                .match_indices('/')
                .filter(|&(at, _)| at > 0)
            {
                self.cover(&call.world, &operand[..at], Access::Entry);
            }
        }
    }

    /// The new names are worked out by an expression, so all beside the old ones is at risk.
    pub(super) fn rename(&mut self, call: &Call) {
        for operand in &call.options.operands {
            for path in self.paths(&call.world, operand) {
                if !marked::is_known(&path) || self.disk.may_exist(&path) {
                    self.cover_path(&call.world, &path, Access::Write);
                    self.cover_sources(&call.world, paths::folder_of(&path));
                }
            }
        }
    }

    pub(super) fn mktemp(&mut self, call: &Call) -> String {
        let options = &call.options;
        let usual = self
            .scalar(&call.world, "TMPDIR")
            .unwrap_or("/tmp".to_owned());
        let template = options.operands.first();
        let unnamed = (template.is_none() || options.has("-t --tmpdir")).then(|| usual.clone());
        let folder = options.value("-p --tmpdir").or(unnamed).unwrap_or_default();
        let stem = paths::join(
            &folder,
            template.map_or("tmp.", |template| {
                template.split("XXX").next().unwrap_or(template)
            }),
        );
        let place = paths::tidy(paths::folder_of(&paths::join(
            &call.world.cwd,
            &format!("{stem}X"),
        )));
        if !on_disk::exists(&place) && !call.world.made.contains(&place)
            || template.is_some_and(|name| !name.contains("XXX") && !options.has("-t"))
        {
            self.note_failure(Failure::Likely);
        }
        if place != paths::tidy(&usual) && !on_disk::is_shared(&place) {
            self.cover(&call.world, &format!("{stem}{SOME}"), Access::Write);
        }
        format!("{stem}{FRESH}\n")
    }
}

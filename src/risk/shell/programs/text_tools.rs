//! `sed` and `awk`, whose scripts can write files and run commands.

use super::Call;
use crate::model::Effect;
use crate::risk::marked::ANY;
use crate::risk::shell::Analysis;
use crate::risk::syntax::sed_and_awk::{awk_files, sed_files};
use crate::risk::{Access, paths};

/// A `*` in the suffix stands for the file's name: its last part to sed, and all of it to perl.
fn backup_names(file: &str, suffix: &str) -> Vec<String> {
    if !suffix.contains('*') {
        return vec![format!("{file}{suffix}")];
    }
    let beside = suffix.replace('*', paths::base_name(file));
    vec![
        paths::join(paths::folder_of(file), &beside),
        suffix.replace('*', file),
    ]
}

impl Analysis<'_> {
    /// A tool's script, from its flags or else its first operand, and the operands after it.
    fn script_and_files<'o>(
        &mut self,
        call: &Call,
        inline: &str,
        mut operands: &'o [String],
    ) -> (String, &'o [String]) {
        let mut parts = call.options.values(inline);
        for file in call.options.values_of(&call.scope.script_flags) {
            let stream = self.content_of(&call.world, &[file]);
            parts.push(self.read_stream(&stream));
        }
        if parts.is_empty() {
            parts.extend(operands.split_off_first().cloned());
        }
        (parts.join("\n"), operands)
    }

    fn follow_script(&mut self, call: &Call, script: &str, files: Option<Vec<String>>) {
        if files.is_none() || script.contains(ANY) {
            self.opaque(
                &call.world,
                "Its script can run commands or write files that are not known.",
            );
            self.guess_from_code(&call.world, script);
        }
        self.overwrite(call, &files.unwrap_or_default());
    }

    pub(super) fn sed(&mut self, call: &Call) {
        let mut operands = call.options.operands.clone();
        let mut suffixes = call.options.values("-i -I --in-place");
        if let Some(suffix) = Self::bsd_suffix(call) {
            suffixes.push(suffix.to_owned());
            // After `-e` it may as well be a file, to GNU's sed.
            let may_be_file = !suffix.is_empty() && call.options.has("-e -f --expression --file");
            if let Some(at) = operands
                .iter()
                .position(|operand| operand == suffix && !may_be_file)
            {
                operands.remove(at);
            }
        }
        let (script, files) = self.script_and_files(call, "-e --expression", &operands);
        self.follow_script(call, &script, sed_files(&script));
        if call.options.has("-i -I --in-place") {
            self.edit_in_place(call, files, &suffixes);
        }
    }

    /// BSD's sed takes the argument after `-i` as the suffix of a backup, where GNU's takes a script or a file.
    fn bsd_suffix<'c>(call: &'c Call) -> Option<&'c str> {
        let is_in_place = |flag: &str| {
            flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['i', 'I'])
        };
        let next = &call
            .arguments
            .windows(2)
            .find(|pair| is_in_place(&pair[0]))?[1];
        let is_suffix = match next.chars().next() {
            None => true,
            Some('-') => cfg!(target_os = "macos"),
            Some(_) => {
                let is_no_script = next.starts_with('.')
                    || next == "~"
                    || next.len() > 1 && next.chars().all(|c| c.is_alphabetic() || c == '_');
                is_no_script && !next.contains('/') && call.options.operands.len() > 1
            }
        };
        is_suffix.then_some(next)
    }

    /// Covers files that are edited in place, and their backups.
    pub(super) fn edit_in_place(&mut self, call: &Call, files: &[String], suffixes: &[String]) {
        if !files.is_empty() {
            self.found.note_rule(
                Effect::Destructive,
                &call.rule.id,
                Some("It edits files in place."),
            );
        }
        let files: Vec<String> = files.iter().flat_map(|file| self.resolve(file)).collect();
        for file in files.iter().filter(|file| !file.is_empty()) {
            self.cover(&call.world, file, Access::Write);
            for suffix in suffixes {
                self.cover_all(&call.world, &backup_names(file, suffix), Access::Write);
            }
        }
    }

    pub(super) fn awk(&mut self, call: &Call) {
        let (code, files) = self.script_and_files(call, "-e --source", &call.options.operands);
        let written = awk_files(&code);
        if written.is_none() {
            self.guess_from_arguments(&call.world, call.arguments);
        }
        self.follow_script(call, &code, written);
        match call.options.value("-i --include").as_deref() {
            Some("inplace") => {
                let settings = call.options.values("-v");
                let suffixes = settings.iter().filter_map(|setting| {
                    setting
                        .split_once('=')
                        .filter(|(name, _)| name.to_lowercase().ends_with("suffix"))
                });
                self.edit_in_place(
                    call,
                    files,
                    &suffixes
                        .map(|(_, suffix)| suffix.to_owned())
                        .collect::<Vec<_>>(),
                );
            }
            Some(_) => self.follow_script(call, "", None),
            None => {}
        }
    }
}

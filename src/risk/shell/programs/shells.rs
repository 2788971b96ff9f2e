//! `sh`, `bash` and `zsh`: where the code that they run comes from.

use super::Call;
use crate::risk::marked::ANY;
use crate::risk::shell::{Analysis, Dialect};

impl Analysis<'_> {
    pub(super) fn shell(&mut self, call: &Call) -> String {
        let mut rest = call.arguments;
        let mut letters = String::new();
        while let Some(flag) = rest.first().filter(|word| word.starts_with(['-', '+'])) {
            let is_long = flag.starts_with("--");
            if matches!(flag.as_str(), "--version" | "--help") {
                return format!("{ANY}\n");
            }
            let takes_value = if is_long {
                flag.ends_with("file")
            } else {
                flag.ends_with(['o', 'O'])
            };
            if is_long && takes_value {
                self.opaque(&call.world, "It runs a start-up file.");
            }
            letters += if is_long { "" } else { flag };
            rest = rest.get(1 + usize::from(takes_value)..).unwrap_or_default();
        }
        let world = &call.world;
        let dialect = Dialect::of_shell(call.name);
        let (file, arguments) = match rest {
            _ if letters.contains('n') && !letters.contains(['i', '+']) => return String::new(),
            [code, rest @ ..] if letters.contains('c') => {
                let (name, arguments) = rest
                    .split_first()
                    .map_or((call.name, rest), |(name, rest)| (name, rest));
                return self.run_script(world, dialect, name, code, arguments);
            }
            [file, arguments @ ..] if !letters.contains('s') => (file.as_str(), arguments),
            arguments => ("-", arguments),
        };
        let versions = self.script_versions(world, file);
        if versions.is_empty() {
            self.guess_from_arguments(world, arguments);
            return format!("{ANY}\n");
        }
        let input = (file == "-").then(|| ANY.into());
        self.with_streams(input, self.stdout, |this| {
            versions
                .iter()
                .map(|source| this.run_script(world, dialect, file, source, arguments))
                .collect()
        })
    }
}

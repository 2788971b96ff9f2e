//! `tar` and `unzip`.

use super::Call;
use crate::risk::rules::options::Options;
use crate::risk::shell::Analysis;
use crate::risk::{Access, Effect};

/// The arguments of tar, with a first one such as `xzf` turned into flags.
fn with_dashes(arguments: &[String], valued: &[String]) -> Vec<String> {
    let Some((letters, mut rest)) = arguments
        .split_first()
        .filter(|(first, _)| !first.starts_with('-'))
    else {
        return arguments.to_vec();
    };
    let mut spelled = Vec::new();
    for flag in letters.chars().map(|letter| format!("-{letter}")) {
        let value = valued
            .contains(&flag)
            .then(|| rest.split_off_first().cloned())
            .flatten();
        spelled.extend([flag].into_iter().chain(value));
    }
    [&spelled, rest].concat()
}

impl Analysis<'_> {
    pub(super) fn tar(&mut self, call: &Call) {
        let options = Options::parse(
            &with_dashes(call.arguments, &call.scope.flag_args),
            &call.scope,
            0,
        );
        let archive = options
            .value("-f --file")
            .or_else(|| self.scalar(&call.world, "TAPE"))
            .unwrap_or("-".to_owned());
        let mut inside = call.world.clone();
        let mut folders = Vec::new();
        for folder in options.values("-C --directory") {
            self.enter(&mut inside, &folder);
            folders.push(inside.clone());
        }
        if folders.is_empty() {
            folders.push(inside);
        }
        if options.has("-I -F --use-compress-program --to-command --checkpoint-action --info-script --rsh-command") || options.unsure {
            self.opaque(&call.world, "It is told to run another program, or may be.");
        }
        self.overwrite(
            call,
            &options.values("-g --listed-incremental --index-file"),
        );
        if options.has("-c -r -u -A --create --append --update --concatenate --delete") {
            self.overwrite(call, std::slice::from_ref(&archive));
        }
        for inside in folders
            .iter()
            .chain([&call.world])
            .filter(|_| options.has("--remove-files"))
        {
            self.found
                .note_rule(Effect::Destructive, &call.rule.id, None);
            self.cover_all(inside, &options.operands, Access::Write);
            if options.has("-T --files-from") {
                self.cover_sources(inside, ".");
            }
        }
        if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
            self.found
                .note_rule(Effect::Destructive, &call.rule.id, None);
            folders
                .iter()
                .for_each(|inside| self.cover_sources(inside, "."));
        }
    }

    pub(super) fn unzip(&mut self, call: &Call) {
        if call.rule.effect != Effect::Safe {
            self.cover_sources(
                &call.world,
                &call.options.value("-d").unwrap_or(".".to_owned()),
            );
        }
    }
}

//! Noting each call that may reach a database, with what it says of which one.

use super::{Analysis, World};
use crate::model::Effect;
use crate::risk::rules::{DatabaseUse, Rule};
use crate::risk::{DatabaseCall, DatabaseHarm, marked};

/// A database is named among the first few arguments, and in a short one.
const MOST_ARGUMENTS: usize = 64;
const LONGEST_WORD: usize = 4096;
const LONGEST_INPUT: usize = 64 << 10;

fn known(word: &str) -> Option<String> {
    let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
    // A pattern that matches no file is passed on as it is, as with the `?` of a URL.
    let word = marked::literal(word);
    marked::is_known(&word).then(|| marked::to_path(&word).to_string_lossy().into_owned())
}

impl Analysis<'_> {
    /// For a call whose rule says how it uses a database.
    pub(super) fn note_database_rule(&mut self, call: &super::Call) {
        let Rule { effect, reason, .. } = call.rule;
        if !matches!(effect, Effect::Externalizing | Effect::Irreversible) {
            return;
        }
        let harm = match (call.scope.database, reason) {
            (Some(DatabaseUse::Data), Some(reason)) => DatabaseHarm::ToData(reason.clone()),
            (Some(DatabaseUse::Data | DatabaseUse::Storage), _) => DatabaseHarm::ToStorage,
            (Some(DatabaseUse::None) | None, _) => return,
        };
        let scripts = call.options.values_of(&call.scope.script_flags);
        let input = self.statements_given(&call.world, &scripts);
        self.note_call(&call.world, call.name, call.arguments, harm);
        if let Some(noted) = self.found.database_calls.last_mut() {
            noted.input = input[..input.floor_char_boundary(LONGEST_INPUT)].to_owned();
        }
    }

    pub(super) fn note_call(
        &mut self,
        world: &World,
        program: &str,
        arguments: &[String],
        harm: DatabaseHarm,
    ) {
        if !self.found.wants_a_call(&harm) {
            return;
        }
        let exported = (world.variables.iter()).filter(|(_, variable)| variable.exported);
        let variables = exported
            .filter_map(|(name, variable)| Some((name.clone(), known(variable.values.first()?))));
        self.found.database_calls.push(DatabaseCall {
            program: program.to_owned(),
            arguments: (arguments
                .iter()
                .take(MOST_ARGUMENTS)
                .map(|word| known(word)))
            .collect(),
            variables: variables.collect(),
            folder: marked::is_known(&world.cwd).then(|| marked::to_path(&world.cwd)),
            input: String::new(),
            harm,
            is_remote: false,
        });
    }
}

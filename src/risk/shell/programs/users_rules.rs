//! What only a rule of the user's does: it may name a resource, and it may say too little.

use super::Call;
use crate::model::{Effect, Resource};
use crate::risk::marked;
use crate::risk::rules::{Key, Paths, Rule, Scope};
use crate::risk::shell::Analysis;

impl Scope {
    fn names_paths(&self) -> bool {
        let has_more = !self.path_flags.is_empty() || !self.also.is_empty() || self.repository;
        self.paths != Paths::None || has_more || self.reader.is_some() || self.runs.is_some()
    }
}

impl Analysis<'_> {
    pub(super) fn apply_user_rule(&mut self, call: &Call, shipped: Option<&Rule>) -> String {
        let effect = call.rule.effect;
        // To say that a program does harm, but not where, must not cost it the project's snapshot.
        let adds_harm = effect == Effect::Destructive || effect > Effect::Safe && shipped.is_none();
        if adds_harm && !call.scope.names_paths() {
            self.cover_project(&call.world);
        }
        self.note_effect(call.rule);
        self.apply(call)
    }

    /// Notes the resource that a call changes, and says whether its key is known.
    pub(super) fn name_resource(&mut self, rule: &Rule, call: &Call) -> bool {
        let key = rule
            .resource
            .as_ref()
            .and_then(|resource| match &resource.key {
                Key::Operand { operand } => call.options.operands.get(*operand).cloned(),
                Key::Flag { flag, default } => call.options.value(flag).or(default.clone()),
                Key::Constant { constant } => Some(constant.clone()),
                Key::Argument(_) => None,
            });
        let keys = key.map(|key| self.resolve(&key)).unwrap_or_default();
        let is_named = !keys.is_empty() && keys.iter().all(|key| marked::is_known(key));
        for key in keys.into_iter().filter(|_| is_named) {
            self.found.note_resource(Resource {
                rule: rule.id.clone(),
                key,
            });
        }
        self.cover_operands(call);
        is_named
    }
}

//! Python, Node and their like. What they run is opaque, but may have a rule or name paths.

use super::Call;
use crate::model::Effect;
use crate::risk::paths;
use crate::risk::shell::Analysis;

impl Analysis<'_> {
    pub(super) fn interpreter(&mut self, call: &Call) {
        let has_inline_code = call.options.has("-c -e -E --eval");
        let script = call.options.operands.first().filter(|_| !has_inline_code);
        let place_of = |wanted: &str| {
            call.arguments
                .iter()
                .position(|argument| argument == wanted)
        };
        let module_at = place_of("-m")
            .filter(|_| call.name.starts_with("py"))
            .map(|at| at + 1);
        if let Some(start) = module_at.or_else(|| place_of(script?)) {
            self.as_known_program(call, &call.arguments[start..]);
        }
        if let Some(module) = module_at.and_then(|at| call.arguments.get(at)) {
            let path = module.replace('.', "/");
            self.guess_from_file(&call.world, &format!("{path}.py"));
            self.guess_from_file(&call.world, &format!("{path}/__main__.py"));
        }
        if let Some(script) = script {
            self.guess_from_file(&call.world, script);
        }
        if matches!(call.name, "perl" | "ruby") && call.options.has("-i") {
            let files = &call.options.operands[usize::from(script.is_some())..];
            self.edit_in_place(call, files, &call.options.values("-i"));
        }
    }

    /// Applies the rule of a module or a script, such as `black` or `manage.py`, if it names harm.
    fn as_known_program(&mut self, call: &Call, words: &[String]) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        let name = paths::base_name(program);
        let shipped = self.shipped_rules.for_call(name, arguments);
        if let Some(rule) = shipped.filter(|rule| rule.effect >= Effect::Destructive) {
            self.nested(&call.world, |this| {
                this.by_rules(&call.world, name, arguments, Some(&rule))
            });
        }
    }
}

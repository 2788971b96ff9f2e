//! Command substitutions: what one prints, and the reading in which it fails and gives nothing.
//!
//! Any program can fail, so `cd "$(mktemp -d)"; rm ./*` may empty the project. But to save the whole
//! disk before each `rm -r "$tmp"/*` would be a false alarm. So a failure that nothing points to is
//! only *supposed*, and a world that supposes one leaves the top of the file system alone.
//!
//! In nested loops those worlds multiply. They only make targets exact, since a line that is harmless
//! with any text is harmless with none. So loops go without them until the line shows some harm.

use super::Analysis;
use super::world::World;
use crate::risk::marked::{self, ANY, FRESH};
use crate::risk::{on_disk, paths};

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Failure {
    Never,
    Possible,
    /// The disk shows that it will fail, unless the line changes that first.
    Likely,
}

impl Failure {
    pub(super) fn of_program(name: &str, arguments: &[String]) -> Self {
        match name {
            "echo" | "printf" | "pwd" => Self::Never,
            "basename" | "dirname" if !arguments.is_empty() => Self::Never,
            "cat" if arguments.is_empty() => Self::Never,
            _ => Self::Possible,
        }
    }
}

/// How fully the line is being followed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    First,
    /// Still the first, which has left out a failure.
    Abridged,
    Full,
}

/// Whether a path is `/`, lies directly in it and exists, or belongs to the system.
pub(super) fn is_at_the_top(path: &str) -> bool {
    let known = paths::tidy(&format!("{}/", marked::known_folder_or_all(path)));
    paths::folder_of(&known) == "/" && on_disk::exists(&known) || on_disk::is_system(&known)
}

/// What `end` has printed, unless that is what a failure, supposed since `start`, left of a path.
pub(super) fn trusted_output(start: &World, end: World) -> Option<String> {
    let is_stump = |word: &str| {
        word.starts_with('/') && is_at_the_top(&marked::literal(word).replace('*', ""))
    };
    let is_doubtful = end.output.trim().is_empty() || end.output.split_whitespace().any(is_stump);
    let has_supposed = end.supposes_failure && !start.supposes_failure;
    (!(has_supposed && is_doubtful)).then_some(end.output)
}

impl Analysis<'_> {
    pub(super) fn note_failure(&mut self, failure: Failure) {
        self.failure = self.failure.max(failure);
    }

    fn leaves_out_failure(&mut self, output: &str) -> bool {
        let is_left_out = self.pass != Pass::Full
            && self.enclosing.loops > 0
            && self.found.harms == 0
            && output.chars().eq([ANY]);
        if is_left_out {
            self.pass = Pass::Abridged;
        }
        is_left_out
    }

    pub(super) fn needs_full_pass(&self) -> bool {
        self.pass == Pass::Abridged && self.found.harms > 0
    }

    /// The value of `$(source)`, of which `flat` is the flat form.
    pub(super) fn substitute(&mut self, world: &mut World, flat: &str, source: &str) -> String {
        let outer = std::mem::replace(&mut self.failure, Failure::Never);
        let mut outputs = self.outputs(world, None, |this, worlds| {
            this.run_flat(flat, source, worlds)
        });
        let failure = self.failure;
        self.failure = outer.max(failure.min(Failure::Possible));
        let pick = self.choose(outputs.len());
        if outputs.is_empty() {
            return String::new();
        }
        let output = outputs.swap_remove(pick);
        let output = self.read_stream(&output).trim_end_matches('\n').to_owned();
        world.substitution_failed = false;
        // To suppose failures in several commands at once would multiply the worlds, for next to nothing.
        let has_supposed_before = world.supposes_failure && !self.choices.has_failure();
        let may_fail =
            failure == Failure::Likely || failure == Failure::Possible && !has_supposed_before;
        if output.is_empty()
            || !may_fail
            || self.leaves_out_failure(&output)
            || !self.choose_failure()
        {
            return self.or_nothing(output);
        }
        world.supposes_failure |= failure == Failure::Possible;
        // A program whose output is known prints it whenever it succeeds.
        let is_one_command = !flat.contains([';', '&', '|', '\n']);
        world.substitution_failed = is_one_command && marked::is_known(&output.replace(FRESH, ""));
        String::new()
    }
}

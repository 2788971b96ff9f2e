//! Where one command can go several ways, it is replayed until each has had its turn.

use super::world::World;
use super::{Analysis, Dialect};

/// In one command, this many substitutions fail or succeed each on its own. Later ones go with the last.
const MAX_INDEPENDENT: usize = 3;

/// An odometer over the choices met in one command.
#[derive(Default)]
pub(super) struct Choices {
    /// What was picked, and out of how many.
    picks: Vec<(usize, usize)>,
    next: usize,
    /// For the substitutions so far that may fail, whether each does.
    failures: Vec<bool>,
    /// `None` until the command has something that zsh reads otherwise.
    is_zsh: Option<bool>,
}

impl Choices {
    pub(super) fn has_failure(&self) -> bool {
        self.failures.contains(&true)
    }

    fn advance(&mut self) -> bool {
        self.picks.truncate(self.next);
        self.next = 0;
        self.failures.clear();
        self.is_zsh = None;
        while let Some((pick, count)) = self.picks.pop() {
            if pick + 1 < count {
                self.picks.push((pick + 1, count));
                return true;
            }
        }
        false
    }
}

impl Analysis<'_> {
    /// One of `count` possibilities. The enclosing [`Self::each_choice`] comes back for the others.
    pub(super) fn choose(&mut self, count: usize) -> usize {
        if count < 2 {
            return 0;
        }
        let choices = &mut self.choices;
        if choices.next == choices.picks.len() {
            choices.picks.push((0, count));
        }
        choices.next += 1;
        choices.picks[choices.next - 1].0.min(count - 1)
    }

    pub(super) fn each_choice(
        &mut self,
        world: World,
        mut step: impl FnMut(&mut Self, World) -> Vec<World>,
    ) -> Vec<World> {
        let outer = std::mem::take(&mut self.choices);
        let mut ends = Vec::new();
        loop {
            if !self.spend(&world) {
                ends.push(world);
                break;
            }
            ends.extend(step(self, world.clone()));
            if !self.choices.advance() {
                break;
            }
        }
        self.choices = outer;
        ends
    }

    /// Whether, in this replay, the substitution at hand fails, or the pattern matches nothing.
    pub(super) fn choose_failure(&mut self) -> bool {
        if self.choices.failures.len() < MAX_INDEPENDENT {
            let fails = self.choose(2) == 1;
            self.choices.failures.push(fails);
        }
        self.choices.failures.last() == Some(&true)
    }

    /// Whether this replay of the command takes zsh's readings.
    pub(super) fn reads_as_zsh(&mut self) -> bool {
        if self.dialect == Dialect::BashOrZsh && self.choices.is_zsh.is_none() {
            self.choices.is_zsh = Some(self.choose(2) == 1);
        }
        self.choices.is_zsh == Some(true)
    }
}

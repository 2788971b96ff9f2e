//! Loops: unrolled where their items are few and known, and else run until nothing new comes.

use brush_parser::ast::{ForClauseCommand, WhileOrUntilClauseCommand};

use super::flow::part;
use super::world::{Flow, Status, World};
use super::{Analysis, Enclosing, MAX_STEPS};
use crate::risk::marked::{self, ANY};

/// A loop over more items than this is looked at once, with all of them in its variable.
const MAX_UNROLLED: usize = 24;
/// After this many rounds, what still changes in a loop becomes unknown.
const EXACT_ROUNDS: usize = 6;

/// Moves the worlds that leave a loop to `done`, and returns those that go round again.
fn after_round(worlds: Vec<World>, done: &mut Vec<World>) -> Vec<World> {
    let mut again = Vec::new();
    for mut world in worlds {
        let goes_on = matches!(world.flow, Flow::Next | Flow::Continue(1));
        world.flow = match world.flow {
            Flow::Break(1) | Flow::Continue(1) => Flow::Next,
            Flow::Break(levels) => Flow::Break(levels - 1),
            Flow::Continue(levels) => Flow::Continue(levels - 1),
            other => other,
        };
        if goes_on {
            again.push(world);
        } else {
            done.push(world);
        }
    }
    again
}

/// Makes unknown whatever a loop has changed since its start.
fn widen(world: &mut World, start: &World) {
    for (name, variable) in world.variables.iter_mut() {
        if start.variables.get(name) != Some(variable) {
            variable.values = [ANY.into()].into();
        }
    }
    if world.cwd != start.cwd {
        world.cwd = ANY.into();
    }
    if world.arguments != start.arguments {
        world.arguments = [ANY.into()].into();
    }
    if world.pushed != start.pushed {
        world.pushed = vec![ANY.into(); EXACT_ROUNDS];
    }
    world.made.clone_from(&start.made);
    world.hidden.clone_from(&start.hidden);
}

impl Analysis<'_> {
    pub(super) fn in_loop(&mut self, work: impl FnOnce(&mut Self) -> Vec<World>) -> Vec<World> {
        self.enclosed(
            Enclosing {
                loops: self.enclosing.loops + 1,
                ..self.enclosing
            },
            work,
        )
    }

    pub(super) fn while_clause(
        &mut self,
        clause: &WhileOrUntilClauseCommand,
        wanted: Status,
        world: World,
    ) -> Vec<World> {
        self.repeat(world, |this, worlds, done| {
            let (taken, others) = part(this.list(&clause.0, worlds), wanted);
            let (stopped, jumped): (Vec<_>, _) =
                others.into_iter().partition(|end| end.flow == Flow::Next);
            done.extend(stopped);
            [jumped, this.list(&clause.1.list, taken)].concat()
        })
    }

    pub(super) fn for_clause(&mut self, clause: &ForClauseCommand, mut world: World) -> Vec<World> {
        let mut items = world.arguments.to_vec();
        if let Some(words) = &clause.values {
            let fields: Vec<String> = words
                .iter()
                .flat_map(|word| self.expand_fields(&mut world, &word.value))
                .collect();
            items = self.glob_all(&world, &fields);
        }
        let round = |this: &mut Self, mut worlds: Vec<World>, item: &str| {
            worlds
                .iter_mut()
                .for_each(|world| world.set(&clause.variable_name, item));
            this.list(&clause.body.list, worlds)
        };
        let is_affordable = items.len() <= MAX_UNROLLED && self.steps > MAX_STEPS * 3 / 4;
        if is_affordable && items.iter().all(|item| marked::is_known(item)) {
            let mut worlds = vec![world.ending(Status::Succeeded)];
            let mut done = Vec::new();
            for item in &items {
                worlds = after_round(round(self, worlds, item), &mut done);
            }
            return [worlds, done].concat();
        }
        let item = self.one_of(items);
        let item = self.never_empty(item);
        self.repeat(world, |this, worlds, done| {
            done.extend(worlds.iter().cloned());
            round(this, worlds, &item)
        })
    }

    /// Runs the rounds of a loop until one brings nothing new.
    fn repeat(
        &mut self,
        mut start: World,
        mut round: impl FnMut(&mut Self, Vec<World>, &mut Vec<World>) -> Vec<World>,
    ) -> Vec<World> {
        let before = std::mem::take(&mut start.output);
        let mut printed = Vec::new();
        let mut seen = Vec::new();
        let mut done = Vec::new();
        let mut worlds = vec![start.clone().ending(Status::Either)];
        for count in 0.. {
            worlds.retain(|world| !seen.contains(world));
            if worlds.is_empty() {
                break;
            }
            if count > EXACT_ROUNDS + 3 {
                self.give_up(&start);
                done.extend(worlds);
                break;
            }
            seen.extend(worlds.iter().cloned());
            let ends = round(self, worlds, &mut done);
            worlds = after_round(ends, &mut done);
            for world in &mut worlds {
                printed.push(std::mem::take(&mut world.output));
                world.status = Status::Either;
                if count >= EXACT_ROUNDS && !seen.contains(world) {
                    widen(world, &start);
                }
            }
            worlds = self.merge(worlds);
        }
        printed.extend(done.iter().map(|world| world.output.clone()));
        printed.retain(|lines| !lines.is_empty());
        let output = if printed.is_empty() {
            before
        } else {
            before + &self.some_lines_of(printed.join("\n"))
        };
        done.into_iter()
            .map(|world| World {
                output: output.clone(),
                status: Status::Either,
                ..world
            })
            .collect()
    }
}

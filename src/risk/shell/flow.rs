//! Lists, pipelines and functions: which worlds reach which command.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, Command, CompoundCommand, CompoundList, CompoundListItem, Pipeline,
    RedirectList, SeparatorOperator,
};

use super::substitution::trusted_output;
use super::world::{Flow, Function, Status, World};
use super::{Analysis, Dialect, Enclosing, Stdout};

/// The worlds in which the last command ended as `wanted`, and the others.
pub(super) fn part(worlds: Vec<World>, wanted: Status) -> (Vec<World>, Vec<World>) {
    let mut taken = Vec::new();
    let mut others = Vec::new();
    for world in worlds {
        if world.flow != Flow::Next || world.status == wanted.negated() {
            others.push(world);
        } else if world.status == wanted {
            taken.push(world);
        } else {
            taken.push(world.clone().ending(wanted));
            others.push(world.ending(wanted.negated()));
        }
    }
    (taken, others)
}

impl Analysis<'_> {
    /// Applies `step` to each world that is still running.
    pub(super) fn each(
        &mut self,
        worlds: Vec<World>,
        mut step: impl FnMut(&mut Self, World) -> Vec<World>,
    ) -> Vec<World> {
        let mut ends = Vec::new();
        for world in worlds {
            match world.flow {
                Flow::Next => ends.extend(step(self, world)),
                _ => ends.push(world),
            }
        }
        self.merge(ends)
    }

    pub(super) fn list(&mut self, list: &CompoundList, mut worlds: Vec<World>) -> Vec<World> {
        for CompoundListItem(item, separator) in &list.0 {
            worlds = match separator {
                SeparatorOperator::Sequence => self.and_or(item, worlds),
                SeparatorOperator::Async => self.each(worlds, |this, world| {
                    let ends = this.detached(|this| {
                        this.subshell(&world, |this, inner| this.and_or(item, inner))
                    });
                    ends.into_iter()
                        .map(|end| end.ending(Status::Succeeded))
                        .collect()
                }),
            };
        }
        worlds
    }

    fn and_or(&mut self, list: &AndOrList, worlds: Vec<World>) -> Vec<World> {
        let mut worlds = self.each(worlds, |this, world| this.pipeline(&list.first, world));
        for next in &list.additional {
            let (pipeline, needed) = match next {
                AndOr::And(pipeline) => (pipeline, Status::Succeeded),
                AndOr::Or(pipeline) => (pipeline, Status::Failed),
            };
            let (taken, mut others) = part(worlds, needed);
            others.extend(self.each(taken, |this, world| this.pipeline(pipeline, world)));
            worlds = self.merge(others);
        }
        worlds
    }

    pub(super) fn subshell(
        &mut self,
        world: &World,
        work: impl FnOnce(&mut Self, Vec<World>) -> Vec<World>,
    ) -> Vec<World> {
        let inner = World {
            traps: Vec::new(),
            ..world.clone()
        };
        let ends = self.enclosed(
            Enclosing {
                loops: 0,
                ..self.enclosing
            },
            |this| work(this, vec![inner]),
        );
        self.spring_traps(&ends);
        ends.into_iter().map(|end| world.after(end)).collect()
    }

    fn pipeline(&mut self, pipeline: &Pipeline, world: World) -> Vec<World> {
        let mut ends = match pipeline.seq.split_last() {
            None => vec![world.ending(Status::Either)],
            Some((only, [])) => self.command(only, world),
            Some((last, earlier)) => self.stages(earlier, last, &world),
        };
        for end in ends.iter_mut().filter(|_| pipeline.bang) {
            end.status = end.status.negated();
        }
        ends
    }

    fn stages(&mut self, earlier: &[Command], last: &Command, world: &World) -> Vec<World> {
        let mut input = None;
        for stage in earlier {
            let run =
                |this: &mut Self, inner| this.each(inner, |this, inner| this.command(stage, inner));
            let outputs = self.outputs(world, input, run);
            input = Some(self.any_stream_of(&outputs));
        }
        let inner = self.with_streams(input, self.stdout, |this| this.command(last, world.clone()));
        self.spring_traps(inner.iter().filter(|end| end.traps != world.traps));
        let mut ends: Vec<World> = inner.iter().map(|end| world.after(end.clone())).collect();
        // zsh runs the last stage in the shell itself.
        if self.dialect == Dialect::BashOrZsh {
            ends.extend(inner);
        }
        // With `pipefail`, any stage can fail the whole.
        ends.into_iter()
            .map(|end| end.ending(Status::Either))
            .collect()
    }

    /// Each thing that `work` may print when run in a subshell.
    pub(super) fn outputs(
        &mut self,
        world: &World,
        input: Option<String>,
        work: impl FnOnce(&mut Self, Vec<World>) -> Vec<World>,
    ) -> Vec<String> {
        let silent = World {
            output: String::new(),
            ..world.clone()
        };
        let ends = self.with_streams(input, Stdout::Captured, |this| this.subshell(&silent, work));
        let mut outputs: Vec<String> = ends
            .into_iter()
            .filter_map(|end| trusted_output(world, end))
            .collect();
        outputs.sort();
        outputs.dedup();
        outputs
    }

    fn command(&mut self, command: &Command, mut world: World) -> Vec<World> {
        match command {
            Command::Simple(simple) => {
                self.each_choice(world, |this, world| this.simple(simple, world))
            }
            Command::Compound(compound, redirects) => {
                self.redirected_compound(compound, redirects.as_ref(), world)
            }
            Command::Function(function) => {
                let key = std::ptr::from_ref(function).addr();
                self.functions
                    .entry(key)
                    .or_insert_with(|| Rc::new(function.body.clone()));
                let exported = world.exports_all;
                world
                    .functions
                    .insert(function.fname.value.clone(), Function { key, exported });
                vec![world.ending(Status::Succeeded)]
            }
            Command::ExtendedTest(..) => self.misread(world),
        }
    }

    /// Flattening respells `[[ ]]` and `(( ))`, so one that is left was taken for something else.
    fn misread(&mut self, world: World) -> Vec<World> {
        self.give_up(&world);
        vec![world.ending(Status::Either)]
    }

    fn redirected_compound(
        &mut self,
        compound: &CompoundCommand,
        redirects: Option<&RedirectList>,
        world: World,
    ) -> Vec<World> {
        let ends = self.nested(&world, |this| {
            this.each_choice(world.clone(), |this, mut world| {
                let streams =
                    this.redirect_all(&mut world, redirects.iter().flat_map(|list| &list.0));
                this.through(streams, world, |this, world| this.compound(compound, world))
            })
        });
        ends.unwrap_or_else(|| vec![world.ending(Status::Either)])
    }

    fn compound(&mut self, compound: &CompoundCommand, world: World) -> Vec<World> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, vec![world]),
            CompoundCommand::Subshell(inner) => {
                self.subshell(&world, |this, worlds| this.list(&inner.list, worlds))
            }
            CompoundCommand::IfClause(clause) => self.if_clause(clause, world),
            CompoundCommand::CaseClause(clause) => self.case_clause(clause, world),
            CompoundCommand::ForClause(clause) => {
                self.in_loop(|this| this.for_clause(clause, world))
            }
            CompoundCommand::WhileClause(clause) => {
                self.in_loop(|this| this.while_clause(clause, Status::Succeeded, world))
            }
            CompoundCommand::UntilClause(clause) => {
                self.in_loop(|this| this.while_clause(clause, Status::Failed, world))
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.detached(|this| this.command(&coprocess.body, world.clone()));
                vec![world.ending(Status::Either)]
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => {
                self.misread(world)
            }
        }
    }

    pub(super) fn call_function(
        &mut self,
        key: usize,
        arguments: &[String],
        mut world: World,
    ) -> Vec<World> {
        let Some(body) = self.functions.get(&key).cloned() else {
            return self.misread(world);
        };
        let arguments = self.glob_all(&world, arguments).into();
        let outer_arguments = std::mem::replace(&mut world.arguments, arguments);
        let outer_hidden = std::mem::take(&mut world.hidden);
        let mut ends = self.enclosed(Enclosing::FUNCTION, |this| {
            this.redirected_compound(&body.0, body.1.as_ref(), world)
        });
        for end in &mut ends {
            let hidden = std::mem::replace(&mut end.hidden, outer_hidden.clone());
            end.restore(hidden);
            end.arguments = outer_arguments.clone();
            if end.flow != Flow::Exit {
                end.flow = Flow::Next;
            }
        }
        ends
    }
}

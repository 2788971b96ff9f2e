//! Lists, pipelines, conditions and functions: which worlds reach which command.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseClauseCommand, CaseItemPostAction, Command, CompoundCommand,
    CompoundList, CompoundListItem, IfClauseCommand, Pipeline, RedirectList, SeparatorOperator,
};

use super::substitution::trusted_output;
use super::world::{Flow, Function, World};
use super::{Analysis, Dialect, Enclosing, Stdout};

/// The worlds in which the last command ended as `wanted`, and the others.
pub(super) fn part(worlds: Vec<World>, wanted: bool) -> (Vec<World>, Vec<World>) {
    let (mut taken, mut others) = (Vec::new(), Vec::new());
    for world in worlds {
        match world.succeeded {
            _ if world.flow != Flow::Next => others.push(world),
            Some(succeeded) if succeeded == wanted => taken.push(world),
            Some(_) => others.push(world),
            None => {
                taken.push(world.clone().ending(Some(wanted)));
                others.push(world.ending(Some(!wanted)));
            }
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
                    ends.into_iter().map(|end| end.ending(Some(true))).collect()
                }),
            };
        }
        worlds
    }

    fn and_or(&mut self, list: &AndOrList, worlds: Vec<World>) -> Vec<World> {
        let mut worlds = self.each(worlds, |this, world| this.pipeline(&list.first, world));
        for next in &list.additional {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = next;
            let (taken, mut others) = part(worlds, matches!(next, AndOr::And(_)));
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
            None => vec![world.ending(None)],
            Some((only, [])) => self.command(only, world),
            Some((last, earlier)) => {
                let mut input = None;
                for stage in earlier {
                    let outputs = self.outputs(&world, input, |this, inner| {
                        this.each(inner, |this, inner| this.command(stage, inner))
                    });
                    input = Some(match &outputs[..] {
                        [only] => only.clone(),
                        several => self.some_lines_of(several.join("\n")),
                    });
                }
                let inner =
                    self.with_streams(input, self.stdout, |this| this.command(last, world.clone()));
                self.spring_traps(inner.iter().filter(|end| end.traps != world.traps));
                let mut ends: Vec<World> =
                    inner.iter().map(|end| world.after(end.clone())).collect();
                // zsh runs the last stage in the shell itself.
                ends.extend(
                    inner
                        .into_iter()
                        .filter(|_| self.dialect == Dialect::BashOrZsh),
                );
                // With `pipefail`, any stage can fail the whole.
                ends.into_iter().map(|end| end.ending(None)).collect()
            }
        };
        for end in ends.iter_mut().filter(|_| pipeline.bang) {
            end.succeeded = end.succeeded.map(|succeeded| !succeeded);
        }
        ends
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
                vec![world.ending(Some(true))]
            }
            Command::ExtendedTest(..) => self.misread(world),
        }
    }

    /// Flattening respells `[[ ]]` and `(( ))`, so one that is left was taken for something else.
    fn misread(&mut self, world: World) -> Vec<World> {
        self.give_up(&world);
        vec![world.ending(None)]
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
        ends.unwrap_or_else(|| vec![world.ending(None)])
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
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let wanted = matches!(compound, CompoundCommand::WhileClause(_));
                self.in_loop(|this| this.while_clause(clause, wanted, world))
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.detached(|this| this.command(&coprocess.body, world.clone()));
                vec![world.ending(None)]
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => {
                self.misread(world)
            }
        }
    }

    fn if_clause(&mut self, clause: &IfClauseCommand, world: World) -> Vec<World> {
        let elses = clause
            .elses
            .iter()
            .flatten()
            .map(|other| (other.condition.as_ref(), &other.body));
        let (mut waiting, mut ends) = (vec![world], Vec::new());
        for (condition, body) in [(Some(&clause.condition), &clause.then)]
            .into_iter()
            .chain(elses)
        {
            let taken;
            (taken, waiting) = match condition {
                Some(condition) => part(self.list(condition, waiting), true),
                None => (waiting, Vec::new()),
            };
            ends.extend(self.list(body, taken));
        }
        ends.extend(waiting.into_iter().map(|world| world.ending(None)));
        ends
    }

    fn case_clause(&mut self, clause: &CaseClauseCommand, mut world: World) -> Vec<World> {
        let subject = self.expand_text(&mut world, &clause.value.value);
        let (mut waiting, mut falling, mut ends) = (vec![world], Vec::new(), Vec::new());
        for item in &clause.cases {
            let mut entering = std::mem::take(&mut falling);
            waiting.retain_mut(|world| {
                let patterns: Vec<String> = item
                    .patterns
                    .iter()
                    .map(|word| self.expand_pattern(world, &word.value))
                    .collect();
                let fit: Vec<Option<bool>> = patterns
                    .iter()
                    .map(|pattern| super::conditions::fits(pattern, &subject))
                    .collect();
                if fit.iter().any(|&fits| fits != Some(false)) {
                    entering.push(world.clone());
                }
                !fit.contains(&Some(true))
            });
            let after = match &item.cmd {
                Some(body) => self.list(body, entering),
                None => entering
                    .into_iter()
                    .map(|world| world.ending(Some(true)))
                    .collect(),
            };
            match item.post_action {
                CaseItemPostAction::ExitCase => ends.extend(after),
                CaseItemPostAction::UnconditionallyExecuteNextCaseItem => falling = after,
                CaseItemPostAction::ContinueEvaluatingCases => {
                    waiting = self.merge([waiting, after].concat())
                }
            }
        }
        ends.extend(
            falling
                .into_iter()
                .chain(waiting)
                .map(|world| world.ending(None)),
        );
        ends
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

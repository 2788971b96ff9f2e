//! Lists, pipelines, conditions, loops and functions: which worlds reach which command.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseClauseCommand, CaseItemPostAction, Command, CompoundCommand,
    CompoundList, CompoundListItem, ForClauseCommand, IfClauseCommand, Pipeline, RedirectList,
    SeparatorOperator,
};

use super::world::{Flow, World};
use super::{Analysis, MAX_STEPS};
use crate::risk::text::{self, ANY};

/// A loop over more items than this is looked at once, with all of them in its variable.
const MAX_UNROLLED: usize = 24;
/// After this many rounds, what still changes in a loop becomes unknown.
const EXACT_ROUNDS: usize = 6;

/// The worlds in which the last command ended as `wanted`, and the others.
fn part(worlds: Vec<World>, wanted: bool) -> (Vec<World>, Vec<World>) {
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
        if goes_on { &mut again } else { &mut *done }.push(world);
    }
    again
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

    pub(super) fn list(&mut self, list: &CompoundList, worlds: Vec<World>) -> Vec<World> {
        self.items_of(&list.0, worlds)
    }

    pub(super) fn items_of(
        &mut self,
        items: &[CompoundListItem],
        mut worlds: Vec<World>,
    ) -> Vec<World> {
        for CompoundListItem(item, separator) in items {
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
        let ends = work(
            self,
            vec![World {
                traps: Vec::new(),
                ..world.clone()
            }],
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
                let inner = self.with_streams(input, self.capturing, |this| {
                    this.command(last, world.clone())
                });
                self.spring_traps(inner.iter().filter(|end| end.traps != world.traps));
                let mut ends: Vec<World> =
                    inner.iter().map(|end| world.after(end.clone())).collect();
                // zsh runs the last stage in the shell itself.
                ends.extend(inner.into_iter().filter(|_| self.may_be_zsh));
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
        let ends = self.with_streams(input, true, |this| this.subshell(&silent, work));
        let mut outputs: Vec<String> = ends.into_iter().map(|end| end.output).collect();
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
                world.functions.insert(function.fname.value.clone(), key);
                vec![world.ending(Some(true))]
            }
            Command::ExtendedTest(..) => self.misread(world),
        }
    }

    /// Masking respells `[[ ]]` and `(( ))`, so one that is left was taken for something else.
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
            CompoundCommand::ForClause(clause) => self.for_clause(clause, world),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let wanted = matches!(compound, CompoundCommand::WhileClause(_));
                self.repeat(world, |this, worlds, done| {
                    let (taken, others) = part(this.list(&clause.0, worlds), wanted);
                    let (stopped, jumped): (Vec<_>, _) =
                        others.into_iter().partition(|end| end.flow == Flow::Next);
                    done.extend(stopped);
                    [jumped, this.list(&clause.1.list, taken)].concat()
                })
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

    fn for_clause(&mut self, clause: &ForClauseCommand, mut world: World) -> Vec<World> {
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
        if is_affordable && items.iter().all(|item| text::is_known(item)) {
            let (mut worlds, mut done) = (vec![world.ending(Some(true))], Vec::new());
            for item in &items {
                worlds = after_round(round(self, worlds, item), &mut done);
            }
            return [worlds, done].concat();
        }
        let item = self.one_of(items);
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
        let (before, mut printed) = (std::mem::take(&mut start.output), Vec::new());
        let (mut seen, mut done) = (Vec::new(), Vec::new());
        let mut worlds = vec![start.clone().ending(None)];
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
                world.succeeded = None;
                if count >= EXACT_ROUNDS {
                    self.widen(world, &start, &seen);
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
                succeeded: None,
                ..world
            })
            .collect()
    }

    /// Makes unknown whatever has a value that no earlier round had.
    fn widen(&mut self, world: &mut World, start: &World, seen: &[World]) {
        for (name, variable) in &mut world.variables {
            if seen
                .iter()
                .all(|earlier| earlier.variables.get(name) != Some(variable))
            {
                variable.values = [ANY.into()].into();
            }
        }
        if seen.iter().all(|earlier| earlier.cwd != world.cwd) {
            world.cwd = ANY.into();
        }
        if seen
            .iter()
            .all(|earlier| earlier.arguments != world.arguments)
        {
            world.arguments = [ANY.into()].into();
        }
        world.made.clone_from(&start.made);
        world.hidden.clone_from(&start.hidden);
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
        let mut ends = self.redirected_compound(&body.0, body.1.as_ref(), world);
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

//! `if` and `case`: each branch is followed by the worlds that may take it.

use brush_parser::ast::{CaseClauseCommand, CaseItem, CaseItemPostAction, IfClauseCommand};

use super::flow::part;
use super::world::{Status, World};
use super::{Analysis, conditions};

impl Analysis<'_> {
    pub(super) fn if_clause(&mut self, clause: &IfClauseCommand, world: World) -> Vec<World> {
        let mut branches = vec![(Some(&clause.condition), &clause.then)];
        let elses = clause.elses.iter().flatten();
        branches.extend(elses.map(|other| (other.condition.as_ref(), &other.body)));
        let mut waiting = vec![world];
        let mut ends = Vec::new();
        for (condition, body) in branches {
            let (taken, others) = match condition {
                Some(condition) => part(self.list(condition, waiting), Status::Succeeded),
                None => (waiting, Vec::new()),
            };
            waiting = others;
            ends.extend(self.list(body, taken));
        }
        ends.extend(
            waiting
                .into_iter()
                .map(|world| world.ending(Status::Either)),
        );
        ends
    }

    pub(super) fn case_clause(
        &mut self,
        clause: &CaseClauseCommand,
        mut world: World,
    ) -> Vec<World> {
        let subject = self.expand_text(&mut world, &clause.value.value);
        let mut waiting = vec![world];
        let mut falling_through = Vec::new();
        let mut ends = Vec::new();
        for item in &clause.cases {
            let tried = waiting
                .into_iter()
                .map(|world| self.try_patterns(item, &subject, world));
            let (mut entering, others) = part(tried.collect(), Status::Succeeded);
            waiting = others;
            entering.append(&mut falling_through);
            let after = match &item.cmd {
                Some(body) => self.list(body, entering),
                None => entering,
            };
            match item.post_action {
                CaseItemPostAction::ExitCase => ends.extend(after),
                CaseItemPostAction::UnconditionallyExecuteNextCaseItem => falling_through = after,
                CaseItemPostAction::ContinueEvaluatingCases => {
                    waiting = self.merge([waiting, after].concat())
                }
            }
        }
        let left = falling_through.into_iter().chain(waiting);
        ends.extend(left.map(|world| world.ending(Status::Either)));
        ends
    }

    /// The world, with the status of a test for whether one of the item's patterns fits.
    fn try_patterns(&mut self, item: &CaseItem, subject: &str, mut world: World) -> World {
        let mut status = Status::Failed;
        for word in &item.patterns {
            let pattern = self.expand_pattern(&mut world, &word.value);
            match conditions::fits(&pattern, subject) {
                Some(true) => return world.ending(Status::Succeeded),
                Some(false) => {}
                None => status = Status::Either,
            }
        }
        world.ending(status)
    }
}

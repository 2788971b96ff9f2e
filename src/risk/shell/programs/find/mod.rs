//! `find`: what it does, and to which paths.

mod expression;

use std::rc::Rc;

use super::Call;
use crate::model::Effect;
use crate::risk::foreseen::{ForeseenDisk, Kind};
use crate::risk::glob::MAX_MATCHES;
use crate::risk::marked::{self, ANY};
use crate::risk::shell::Analysis;
use crate::risk::shell::listing::Listing;
use crate::risk::shell::world::World;
use crate::risk::{Access, paths};
use expression::{Action, Limits, Parser, Reached, Test, Visit};

const MAX_WORDS: usize = 400;
/// Bounds a walk that has no time limit, since links can lead in circles.
const MAX_VISITS: usize = 1_000_000;

/// The paths on which one action of a `find` may be taken.
#[derive(Clone, PartialEq)]
pub(crate) struct Search {
    cwd: String,
    roots: Vec<String>,
    test: Rc<Test>,
    limits: Limits,
    action: usize,
}

impl Search {
    /// The paths that `find -H` would print for an expression with one `-print`.
    pub(crate) fn new(cwd: &str, roots: &[String], expression: &[String]) -> Rc<Self> {
        let mut parser = Parser::new(expression);
        parser.limits.follows_roots = true;
        let test = Rc::new(parser.alternatives());
        let roots = if roots.is_empty() {
            vec![".".to_owned()]
        } else {
            roots.to_vec()
        };
        Rc::new(Self {
            cwd: cwd.to_owned(),
            roots,
            test,
            limits: parser.limits,
            action: 0,
        })
    }

    /// The matches below one root, or `None` if they are too many or take too long.
    fn walk(
        &self,
        cwd: &str,
        root: &str,
        disk: &ForeseenDisk,
        is_late: &dyn Fn() -> bool,
    ) -> Option<Vec<String>> {
        let mut waiting = vec![(
            root.to_owned(),
            self.kind_of_root(&paths::join(cwd, root)),
            0,
        )];
        let mut found = Vec::new();
        for _ in 0..MAX_VISITS {
            let Some((path, kind, depth)) = waiting.pop() else {
                return Some(found);
            };
            if !marked::is_known(&path) {
                found.push(path);
                continue;
            }
            let place = paths::join(cwd, &path);
            let may_be_anything = kind == Kind::Link && self.limits.follows_links
                || (kind != Kind::Folder || depth == 0) && disk.is_rewritten(&place);
            let visit = self.visit(
                &path,
                if may_be_anything { Kind::Other } else { kind },
                depth,
            );
            if self.enters(&visit, depth) {
                for entry in disk.list(&place, is_late)? {
                    waiting.push((paths::below(&path, &entry.name), entry.kind, depth + 1));
                }
            }
            if visit.is_taken {
                found.push(path);
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        None
    }

    fn kind_of_root(&self, root: &str) -> Kind {
        match marked::to_path(root) {
            path if path.is_symlink() && path.exists() && !self.limits.follows_roots => Kind::Link,
            path if path.is_dir() => Kind::Folder,
            _ => Kind::Other,
        }
    }

    fn visit<'v>(&self, path: &'v str, kind: Kind, depth: usize) -> Visit<'v> {
        let mut visit = Visit {
            path,
            kind,
            action: self.action,
            is_taken: false,
            is_pruned: false,
        };
        if depth >= self.limits.min_depth {
            self.test.outcome(&mut visit, Reached::Surely);
        }
        visit
    }

    fn enters(&self, visit: &Visit, depth: usize) -> bool {
        matches!(visit.kind, Kind::Folder | Kind::Other)
            && (!visit.is_pruned || self.limits.ignores_prune)
            && self.limits.max_depth.is_none_or(|most| depth < most)
    }
}

impl Analysis<'_> {
    pub(in crate::risk::shell) fn run_search(&mut self, search: &Search) -> Vec<String> {
        let mut found = Vec::new();
        let roots: Vec<String> = search
            .roots
            .iter()
            .flat_map(|root| self.resolve(root))
            .collect();
        for cwd in self.resolve(&search.cwd) {
            for root in &roots {
                let is_known = marked::is_known(&paths::join(&cwd, root));
                let walk = |disk: &mut ForeseenDisk| {
                    disk.timed(|disk, is_late| search.walk(&cwd, root, disk, is_late))
                };
                let walked = is_known.then(|| self.off_the_clock(walk)).flatten();
                found.extend(walked.unwrap_or_else(|| vec![Self::anything_in(root)]));
            }
        }
        found
    }

    pub(super) fn find(&mut self, call: &Call) -> String {
        let mut parser = Parser::new(call.arguments);
        let roots = parser.roots();
        if parser.words.len() > MAX_WORDS {
            self.give_up(&call.world);
            parser.words = &[];
        }
        let mut test = parser.alternatives();
        if parser.actions.is_empty() {
            test = Test::All(vec![test, parser.action(Action::Print)]);
        }
        if parser.is_strange || !parser.words.is_empty() {
            self.opaque(
                &call.world,
                "It is given a test that its rule does not know.",
            );
            test = Test::All((0..parser.actions.len()).map(Test::Action).collect());
        }
        let test = Rc::new(test);
        let mut printed = String::new();
        for (number, action) in parser.actions.iter().enumerate() {
            let search = Search {
                cwd: call.world.cwd.clone(),
                roots: roots.clone(),
                test: Rc::clone(&test),
                limits: parser.limits.clone(),
                action: number,
            };
            let item = self.defer(Listing::Found(Rc::new(search)));
            printed += &self.act(call, action, &item);
        }
        printed
    }

    fn act(&mut self, call: &Call, action: &Action, item: &str) -> String {
        match action {
            Action::Print => return format!("{item}\n"),
            Action::Describe => return format!("{ANY}\n"),
            Action::WriteTo(file) => self.overwrite(call, std::slice::from_ref(file)),
            Action::Delete => {
                self.found.note_rule(
                    Effect::Destructive,
                    &call.rule.id,
                    Some("It deletes what it finds."),
                );
                self.cover(&call.world, item, Access::Unlink);
            }
            Action::Run(words) => return self.run_on(&call.world, words, item),
            Action::RunInFolder(words) => {
                let found = self.paths(&call.world, item);
                let folders = found.iter().map(|path| paths::folder_of(path).to_owned());
                let world = World {
                    cwd: self.one_of(folders.collect()),
                    ..call.world.clone()
                };
                let item = self.one_of(found);
                return self.run_on(&world, words, &item);
            }
        }
        String::new()
    }

    fn run_on(&mut self, world: &World, words: &[String], item: &str) -> String {
        let words: Vec<String> = words.iter().map(|word| word.replace("{}", item)).collect();
        let output = self.launch(world, &words);
        self.some_lines_of(output)
    }
}

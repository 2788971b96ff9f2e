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
use crate::risk::{Access, paths};
use expression::{Action, Limits, Parser, Test, Visit};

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
        let limits = &self.limits;
        let start = marked::to_path(&paths::join(cwd, root));
        let kind = match start.is_dir() {
            _ if disk.is_rewritten(&paths::join(cwd, root)) || !start.exists() => Kind::Other,
            _ if start.is_symlink() && !limits.follows_roots => Kind::Link,
            true => Kind::Folder,
            false => Kind::Other,
        };
        let (mut waiting, mut found) = (vec![(root.to_owned(), kind, 0)], Vec::new());
        for _ in 0..MAX_VISITS {
            let Some((path, mut kind, depth)) = waiting.pop() else {
                return Some(found);
            };
            if !marked::is_known(&path) {
                found.push(path);
                continue;
            }
            let place = paths::join(cwd, &path);
            if kind == Kind::Link && limits.follows_links
                || kind != Kind::Folder && disk.is_rewritten(&place)
            {
                kind = Kind::Other;
            }
            let mut visit = Visit {
                path: &path,
                kind,
                action: self.action,
                is_taken: false,
                is_pruned: false,
            };
            if depth >= limits.min_depth {
                self.test.outcome(&mut visit, !limits.ignores_prune);
            }
            let may_enter = matches!(kind, Kind::Folder | Kind::Other) && !visit.is_pruned;
            if may_enter && limits.max_depth.is_none_or(|most| depth < most) {
                let entries = disk.list(&place, is_late)?.into_iter();
                waiting.extend(
                    entries.map(|entry| (paths::below(&path, &entry.name), entry.kind, depth + 1)),
                );
            }
            if visit.is_taken {
                found.push(path.clone());
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        None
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
            test = Test::All(
                (0..parser.actions.len())
                    .map(|number| Test::Action(number, true))
                    .collect(),
            );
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
            Action::Run { words, in_folder } => {
                let (mut world, mut item) = (call.world.clone(), item.to_owned());
                if *in_folder {
                    let paths = self.paths(&world, &item);
                    world.cwd = self.one_of(
                        paths
                            .iter()
                            .map(|path| paths::folder_of(path).to_owned())
                            .collect(),
                    );
                    item = self.one_of(paths);
                }
                let words: Vec<String> =
                    words.iter().map(|word| word.replace("{}", &item)).collect();
                let output = self.launch(&world, &words);
                return self.some_lines_of(output);
            }
        }
        String::new()
    }
}

//! `find`. Its tests of name, path, type and depth are followed; any other may go either way.

use std::rc::Rc;

use super::Call;
use crate::risk::disk::{Disk, Kind, MAX_MATCHES};
use crate::risk::shell::Analysis;
use crate::risk::shell::listing::Listing;
use crate::risk::text::{self, ANY, SOME};
use crate::risk::{Access, Effect};

const MAX_WORDS: usize = 400;
const PLAIN_TESTS: &str = "-daystart -empty -executable -false -ignore_readdir_race -mount -noleaf -nogroup \
    -nouser -nowarn -quit -readable -writable -xdev -hidden -nohidden -E -s -x -X";
const VALUED_TESTS: &str = "-amin -anewer -atime -Bmin -Btime -cmin -cnewer -ctime -flags -fstype -gid -group \
    -ilname -inum -iregex -links -lname -mmin -mtime -perm -regex -regextype -samefile -size -uid -used -user -xtype";

#[derive(PartialEq)]
enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Name {
        pattern: String,
        ignore_case: bool,
        whole_path: bool,
    },
    Type(String),
    Prune,
    /// One of the actions, by its number, and whether it always succeeds.
    Action(usize, bool),
    True,
    Unknown,
}

enum Action {
    Print,
    Describe,
    Delete,
    WriteTo(String),
    Run { words: Vec<String>, in_folder: bool },
}

#[derive(Clone, Default, PartialEq)]
struct Limits {
    min_depth: usize,
    max_depth: Option<usize>,
    follows_links: bool,
    follows_roots: bool,
    ignores_prune: bool,
}

/// The paths on which one action of a `find` may be taken.
#[derive(Clone, PartialEq)]
pub struct Search {
    cwd: String,
    roots: Vec<String>,
    test: Rc<Test>,
    limits: Limits,
    action: usize,
}

struct Parser<'w> {
    words: &'w [String],
    actions: Vec<Action>,
    limits: Limits,
    is_strange: bool,
}

impl Parser<'_> {
    fn eat(&mut self, any: &[&str]) -> bool {
        let is_next = self
            .words
            .first()
            .is_some_and(|word| any.contains(&word.as_str()));
        self.words = &self.words[usize::from(is_next)..];
        is_next
    }

    fn word(&mut self) -> String {
        self.words.split_off_first().cloned().unwrap_or_default()
    }

    fn alternatives(&mut self) -> Test {
        let (mut any, mut all, mut earlier) = (Vec::new(), Vec::new(), Vec::new());
        while !self.words.is_empty() && !self.eat(&[")"]) {
            if self.eat(&["-o", "-or"]) {
                any.push(Test::All(std::mem::take(&mut all)));
            } else if self.eat(&[","]) {
                any.extend([Test::All(std::mem::take(&mut all)), Test::True]);
                earlier.push(Test::Any(std::mem::take(&mut any)));
            } else if !self.eat(&["-a", "-and"]) {
                all.push(self.primary());
            }
        }
        any.push(Test::All(all));
        earlier.push(Test::Any(any));
        Test::All(earlier)
    }

    fn action(&mut self, action: Action) -> Test {
        let always_succeeds = !matches!(action, Action::Run { .. } | Action::Delete);
        self.actions.push(action);
        Test::Action(self.actions.len() - 1, always_succeeds)
    }

    fn primary(&mut self) -> Test {
        let word = self.word();
        match word.as_str() {
            "(" => return self.alternatives(),
            "!" | "-not" => return Test::Not(Box::new(self.primary())),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let (ignore_case, whole_path) = (
                    word.starts_with("-i"),
                    !matches!(word.as_str(), "-name" | "-iname"),
                );
                return Test::Name {
                    pattern: self.word(),
                    ignore_case,
                    whole_path,
                };
            }
            "-type" => return Test::Type(self.word()),
            "-prune" => return Test::Prune,
            "-print" | "-print0" => return self.action(Action::Print),
            "-ls" => return self.action(Action::Describe),
            "-printf" => {
                let is_path = matches!(self.word().as_str(), "%p\\n" | "%p\\0");
                return self.action(if is_path {
                    Action::Print
                } else {
                    Action::Describe
                });
            }
            "-delete" | "-rm" => {
                self.limits.ignores_prune = true;
                return self.action(Action::Delete);
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                let file = self.word();
                if word == "-fprintf" {
                    self.word();
                }
                return self.action(Action::WriteTo(file));
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => return self.command(word.ends_with("dir")),
            "-maxdepth" => self.limits.max_depth = self.word().parse().ok(),
            "-mindepth" => self.limits.min_depth = self.word().parse().unwrap_or(0),
            "-depth" | "-d" => self.limits.ignores_prune = true,
            "-follow" | "-L" => self.limits.follows_links = true,
            "-true" => {}
            other => return self.other_test(other),
        }
        Test::True
    }

    fn other_test(&mut self, word: &str) -> Test {
        if word.starts_with("-newer") || VALUED_TESTS.split(' ').any(|test| test == word) {
            self.word();
        } else if !PLAIN_TESTS.split(' ').any(|test| test == word) {
            self.is_strange = true;
        }
        Test::Unknown
    }

    fn command(&mut self, in_folder: bool) -> Test {
        let mut words: Vec<String> = Vec::new();
        while !self.words.is_empty() && !self.eat(&[";"]) {
            if words.last().is_some_and(|last| last == "{}") && self.eat(&["+"]) {
                break;
            }
            words.push(self.word());
        }
        self.action(Action::Run { words, in_folder })
    }
}

/// One entry on its way through the tests.
struct Visit<'v> {
    path: &'v str,
    kind: Kind,
    action: usize,
    is_taken: bool,
    is_pruned: bool,
}

impl Test {
    /// The outcome if it can be told. `is_sure` says that this test is certainly reached.
    fn outcome(&self, visit: &mut Visit, is_sure: bool) -> Option<bool> {
        match self {
            Self::All(tests) | Self::Any(tests) => {
                let (decisive, mut is_told) = (matches!(self, Self::Any(_)), true);
                for test in tests {
                    match test.outcome(visit, is_sure && is_told) {
                        Some(outcome) if outcome == decisive => return Some(decisive),
                        outcome => is_told &= outcome.is_some(),
                    }
                }
                is_told.then_some(!decisive)
            }
            Self::Not(test) => test.outcome(visit, is_sure).map(|outcome| !outcome),
            Self::Name {
                pattern,
                ignore_case,
                whole_path,
            } => {
                let name = if *whole_path {
                    visit.path
                } else {
                    text::base_name(visit.path)
                };
                text::is_known(pattern).then(|| text::fnmatch(pattern, name, *ignore_case))
            }
            Self::Type(letters) if text::is_known(letters) => match visit.kind {
                Kind::File => Some(letters.contains('f')),
                Kind::Folder => Some(letters.contains('d')),
                Kind::Link => Some(letters.contains('l')),
                Kind::Other => None,
            },
            Self::Prune => {
                visit.is_pruned |= is_sure;
                Some(true)
            }
            Self::Action(number, always_succeeds) => {
                visit.is_taken |= *number == visit.action;
                always_succeeds.then_some(true)
            }
            Self::True => Some(true),
            Self::Type(_) | Self::Unknown => None,
        }
    }
}

impl Search {
    /// Every file at or below the roots.
    pub fn files(cwd: &str, roots: &[String]) -> Rc<Self> {
        let test = Rc::new(Test::All(vec![
            Test::Not(Box::new(Test::Type("d".to_owned()))),
            Test::Action(0, true),
        ]));
        let limits = Limits {
            follows_roots: true,
            ..Limits::default()
        };
        Rc::new(Self {
            cwd: cwd.to_owned(),
            roots: roots.to_vec(),
            test,
            limits,
            action: 0,
        })
    }

    /// The matches below one root, or `None` if they are too many or take too long.
    fn walk(
        &self,
        cwd: &str,
        root: &str,
        disk: &Disk,
        is_late: &dyn Fn() -> bool,
    ) -> Option<Vec<String>> {
        let limits = &self.limits;
        let start = text::to_path(&text::join(cwd, root));
        let kind = match start.is_dir() {
            _ if disk.is_rewritten(&text::join(cwd, root)) || !start.exists() => Kind::Other,
            _ if start.is_symlink() && !limits.follows_roots => Kind::Link,
            true => Kind::Folder,
            false => Kind::Other,
        };
        let (mut waiting, mut found) = (vec![(root.to_owned(), kind, 0)], Vec::new());
        while let Some((path, mut kind, depth)) = waiting.pop() {
            let place = text::join(cwd, &path);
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
                match disk.list(&place, is_late) {
                    Some(entries) => waiting.extend(
                        entries
                            .into_iter()
                            .map(|entry| (text::below(&path, &entry.name), entry.kind, depth + 1)),
                    ),
                    None if is_late() => return None,
                    None => found.push(text::below(&path, &SOME.to_string())),
                }
            }
            if visit.is_taken {
                found.push(path.clone());
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        }
        Some(found)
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
                let is_known = text::is_known(&text::join(&cwd, root));
                let walk = |disk: &mut Disk| {
                    disk.timed(|disk, is_late| search.walk(&cwd, root, disk, is_late))
                };
                let walked = is_known.then(|| self.off_the_clock(walk)).flatten();
                found.extend(walked.unwrap_or_else(|| vec![Self::anything_in(root)]));
            }
        }
        found
    }

    pub(super) fn find(&mut self, call: &Call) -> String {
        let mut parser = Parser {
            words: call.arguments,
            actions: Vec::new(),
            limits: Limits::default(),
            is_strange: false,
        };
        while let Some(flag) = parser
            .words
            .first()
            .filter(|word| ["-H", "-L", "-P", "-E", "-x", "-s", "--"].contains(&word.as_str()))
        {
            parser.limits.follows_links |= flag == "-L";
            parser.limits.follows_roots |= flag == "-L" || flag == "-H";
            parser.word();
        }
        let count = parser
            .words
            .iter()
            .take_while(|word| !word.starts_with('-') && *word != "(" && *word != "!")
            .count();
        let roots = if count == 0 {
            vec![".".to_owned()]
        } else {
            parser.words[..count].to_vec()
        };
        parser.words = &parser.words[count..];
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
        let search = Search {
            cwd: call.world.cwd.clone(),
            roots,
            test: Rc::new(test),
            limits: parser.limits,
            action: 0,
        };
        let mut printed = String::new();
        for (number, action) in parser.actions.iter().enumerate() {
            let item = self.defer(Listing::Found(Rc::new(Search {
                action: number,
                ..search.clone()
            })));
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
                            .map(|path| text::folder_of(path).to_owned())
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

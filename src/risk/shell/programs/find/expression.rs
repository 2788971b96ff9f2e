//! The expression of a `find`. Tests of name, path and type are followed; others may go either way.

use crate::risk::foreseen::Kind;
use crate::risk::marked::{self, Case};
use crate::risk::paths;

const PLAIN_TESTS: &str = "-daystart -empty -executable -ignore_readdir_race -mount -noleaf -nogroup \
    -nouser -nowarn -quit -readable -writable -xdev -hidden -nohidden -acl -sparse -xattr -E -s -x -X";
const VALUED_TESTS: &str = "-amin -anewer -atime -Bmin -Btime -cmin -cnewer -ctime -flags -fstype -gid -group \
    -ilname -inum -iregex -links -lname -mmin -mtime -perm -regex -regextype -samefile -size -uid -used -user -xtype -Bnewer -mnewer -xattrname";

#[derive(PartialEq)]
pub(super) enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Name(String, Case),
    Path(String, Case),
    Type(String),
    Prune,
    /// One of the actions, by its number. It always succeeds.
    Action(usize),
    True,
    Unknown,
}

pub(super) enum Action {
    Print,
    Describe,
    Delete,
    WriteTo(String),
    /// `-exec`
    Run(Vec<String>),
    /// `-execdir`
    RunInFolder(Vec<String>),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Limits {
    pub min_depth: usize,
    pub max_depth: Option<usize>,
    pub follows_links: bool,
    pub follows_roots: bool,
    pub ignores_prune: bool,
}

pub(super) struct Parser<'w> {
    pub words: &'w [String],
    pub actions: Vec<Action>,
    pub limits: Limits,
    pub is_strange: bool,
}

/// The letters of an option that comes before the folders.
fn leading_option(word: &str) -> Option<&str> {
    let letters = word
        .strip_prefix('-')
        .filter(|letters| !letters.is_empty())?;
    let is_cluster = letters
        .trim_end_matches('f')
        .chars()
        .all(|c| "EHLPXdsx".contains(c));
    (is_cluster || matches!(letters, "-" | "D" | "O0" | "O1" | "O2" | "O3")).then_some(letters)
}

impl<'w> Parser<'w> {
    pub(super) fn new(words: &'w [String]) -> Self {
        Self {
            words,
            actions: Vec::new(),
            limits: Limits::default(),
            is_strange: false,
        }
    }

    fn eat(&mut self, any: &[&str]) -> bool {
        let is_next = self
            .words
            .first()
            .is_some_and(|word| any.contains(&word.as_str()));
        self.words = &self.words[usize::from(is_next)..];
        is_next
    }

    pub(super) fn word(&mut self) -> String {
        self.words.split_off_first().cloned().unwrap_or_default()
    }

    /// Takes the options, GNU's and BSD's, and the folders to search, which come before the expression.
    pub(super) fn roots(&mut self) -> Vec<String> {
        let mut roots = Vec::new();
        while let Some(letters) = self.words.first().and_then(|word| leading_option(word)) {
            self.limits.follows_links |= letters.contains('L');
            self.limits.follows_roots |= letters.contains(['L', 'H']);
            self.limits.ignores_prune |= letters.contains('d');
            self.word();
            if letters.ends_with('f') {
                roots.push(self.word());
            } else if letters == "D" {
                self.word();
            }
        }
        let is_root = |word: &String| !word.starts_with('-') && word != "(" && word != "!";
        while self.words.first().is_some_and(is_root) {
            roots.push(self.word());
        }
        if roots.is_empty() {
            roots.push(".".to_owned());
        }
        roots
    }

    pub(super) fn alternatives(&mut self) -> Test {
        let mut any = Vec::new();
        let mut all = Vec::new();
        let mut earlier = Vec::new();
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

    pub(super) fn action(&mut self, action: Action) -> Test {
        let taken = Test::Action(self.actions.len());
        let may_fail = matches!(
            action,
            Action::Run(_) | Action::RunInFolder(_) | Action::Delete
        );
        self.actions.push(action);
        if may_fail {
            Test::All(vec![taken, Test::Unknown])
        } else {
            taken
        }
    }

    fn primary(&mut self) -> Test {
        let word = self.word();
        match word.as_str() {
            "(" => return self.alternatives(),
            "!" | "-not" => return Test::Not(Box::new(self.primary())),
            "-name" => return Test::Name(self.word(), Case::Exact),
            "-iname" => return Test::Name(self.word(), Case::Either),
            "-path" | "-wholename" => return Test::Path(self.word(), Case::Exact),
            "-ipath" | "-iwholename" => return Test::Path(self.word(), Case::Either),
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
            "-exec" | "-ok" => return self.command(Action::Run),
            "-execdir" | "-okdir" => return self.command(Action::RunInFolder),
            "-maxdepth" => self.limits.max_depth = self.word().parse().ok(),
            "-mindepth" => self.limits.min_depth = self.word().parse().unwrap_or(0),
            // BSD's `-depth N` is a test.
            "-depth"
                if self
                    .words
                    .first()
                    .is_some_and(|next| next.parse::<i32>().is_ok()) =>
            {
                self.word();
                return Test::Unknown;
            }
            "-depth" | "-d" => self.limits.ignores_prune = true,
            "-follow" | "-L" => self.limits.follows_links = true,
            "-true" => {}
            "-false" => return Test::Not(Box::new(Test::True)),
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

    fn command(&mut self, run: fn(Vec<String>) -> Action) -> Test {
        let mut words: Vec<String> = Vec::new();
        while !self.words.is_empty() && !self.eat(&[";"]) {
            if words.last().is_some_and(|last| last == "{}") && self.eat(&["+"]) {
                break;
            }
            words.push(self.word());
        }
        self.action(run(words))
    }
}

/// Whether `find` gets as far as a test.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reached {
    Surely,
    Perhaps,
}

/// One entry on its way through the tests.
pub(super) struct Visit<'v> {
    pub path: &'v str,
    pub kind: Kind,
    pub action: usize,
    pub is_taken: bool,
    pub is_pruned: bool,
}

impl Test {
    /// The outcome if it can be told.
    pub(super) fn outcome(&self, visit: &mut Visit, reached: Reached) -> Option<bool> {
        let fits = |pattern: &str, name: &str, case: Case| {
            marked::is_known(pattern).then(|| marked::fnmatch(pattern, name, case))
        };
        match self {
            Self::All(tests) | Self::Any(tests) => self.outcome_of_list(tests, visit, reached),
            Self::Not(test) => test.outcome(visit, reached).map(|outcome| !outcome),
            Self::Name(pattern, case) => fits(pattern, paths::base_name(visit.path), *case),
            Self::Path(pattern, case) => fits(pattern, visit.path, *case),
            Self::Type(letters) if marked::is_known(letters) => match visit.kind {
                Kind::File => Some(letters.contains('f')),
                Kind::Folder => Some(letters.contains('d')),
                Kind::Link => Some(letters.contains('l')),
                Kind::Other => None,
            },
            Self::Prune => {
                visit.is_pruned |= reached == Reached::Surely;
                Some(true)
            }
            Self::Action(number) => {
                visit.is_taken |= *number == visit.action;
                Some(true)
            }
            Self::True => Some(true),
            Self::Type(_) | Self::Unknown => None,
        }
    }

    /// `Any` stops at the first test that holds, and `All` at the first that does not.
    fn outcome_of_list(
        &self,
        tests: &[Test],
        visit: &mut Visit,
        mut reached: Reached,
    ) -> Option<bool> {
        let decisive = matches!(self, Self::Any(_));
        let mut at_the_end = Some(!decisive);
        for test in tests {
            match test.outcome(visit, reached) {
                Some(outcome) if outcome == decisive => return Some(decisive),
                Some(_) => {}
                None => {
                    at_the_end = None;
                    reached = Reached::Perhaps;
                }
            }
        }
        at_the_end
    }
}

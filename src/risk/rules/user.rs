//! The user's own rule files. A broken file or rule is left out, and the others still count.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use super::format::{Key, Rule, RuleFile};

/// What is wrong in one of the user's rule files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleFault {
    pub file: PathBuf,
    /// Counted from 1. `None` where the file could not be read.
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for RuleFault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file.display(), self.message)
    }
}

/// The programs that read and write a resource, each as a list of arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourcePrograms {
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// The writer refuses to write unless the resource is in the state that it is told to expect.
    pub conditional: bool,
}

/// Every fault in the rule files of a folder, which need not exist.
pub fn check_user_rules(dir: &Path) -> Vec<RuleFault> {
    let rules = UserRules::read(dir);
    (0..rules.files.len())
        .flat_map(|at| rules.parsed(at).faults.clone())
        .collect()
}

/// The programs of the user's rule with the id `rule`.
pub fn resource_programs(user_rules: &Path, rule: &str) -> Option<ResourcePrograms> {
    let rules = UserRules::read(user_rules);
    let resource = rules
        .near("resource")
        .find_map(|found| found.resource.as_ref().filter(|_| found.id == rule))?;
    Some(ResourcePrograms {
        read: resource.read.clone(),
        write: resource.write.clone(),
        conditional: resource.conditional,
    })
}

/// A file is parsed only once a word in it is asked for, so rules for other programs cost the hook next to nothing.
pub(crate) struct UserRules {
    files: Vec<Source>,
}

struct Source {
    path: PathBuf,
    text: Result<String, String>,
    parsed: OnceCell<Parsed>,
}

#[derive(Default)]
struct Parsed {
    rules: Vec<Rule>,
    faults: Vec<RuleFault>,
}

impl UserRules {
    pub(crate) fn read(dir: &Path) -> Self {
        let source = |path: PathBuf, text: io::Result<String>| Source {
            path,
            text: text.map_err(|error| error.to_string()),
            parsed: OnceCell::new(),
        };
        let text_of = |file: &Path| {
            if file.is_file() {
                fs::read_to_string(file)
            } else {
                Err(io::Error::other("not a regular file"))
            }
        };
        let files = match rule_files(dir) {
            Ok(files) => files
                .into_iter()
                .map(|file| source(file.clone(), text_of(&file)))
                .collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) => vec![source(dir.to_owned(), Err(error))],
        };
        Self { files }
    }

    /// The rules of every file that has `word` in it.
    pub(crate) fn near<'a>(
        &'a self,
        word: &str,
    ) -> impl Iterator<Item = &'a Rule> + Clone + use<'a> {
        self.near_in(self.files.len(), word)
    }

    fn near_in<'a>(
        &'a self,
        files: usize,
        word: &str,
    ) -> impl Iterator<Item = &'a Rule> + Clone + use<'a> {
        let is_near = |at: &usize| {
            self.files[*at]
                .text
                .as_ref()
                .map_or(true, |text| has_word(text, word))
        };
        let found: Vec<_> = (0..files)
            .filter(is_near)
            .map(|at| &self.parsed(at).rules)
            .collect();
        found.into_iter().flatten()
    }

    /// The faults of the files that were asked for.
    pub(crate) fn faults_met(&self) -> Vec<RuleFault> {
        self.files
            .iter()
            .filter_map(|file| file.parsed.get())
            .flat_map(|parsed| parsed.faults.clone())
            .collect()
    }

    fn parsed(&self, at: usize) -> &Parsed {
        self.files[at].parsed.get_or_init(|| {
            self.parse_file(at).unwrap_or_else(|fault| Parsed {
                rules: Vec::new(),
                faults: vec![fault],
            })
        })
    }

    fn parse_file(&self, at: usize) -> Result<Parsed, RuleFault> {
        let Source { path, text, .. } = &self.files[at];
        let fault = |line, message: &str| RuleFault {
            file: path.clone(),
            line,
            message: message.to_owned(),
        };
        let text = text.as_ref().map_err(|message| fault(None, message))?;
        let rules = parse(text).map_err(|(line, message)| fault(line, &message))?;
        let mut parsed = Parsed::default();
        for rule in rules {
            let is_twin = |other: &Rule| other.id == rule.id && other.resource.is_some();
            let id_is_taken =
                || parsed.rules.iter().any(is_twin) || self.near_in(at, "resource").any(is_twin);
            match flaw(&rule, id_is_taken) {
                Some(message) => parsed
                    .faults
                    .push(fault(Some(line_of(text, &rule)), message)),
                None => parsed.rules.push(rule),
            }
        }
        Ok(parsed)
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric());
    let text = text.as_bytes();
    memchr::memmem::find_iter(text, word)
        .any(|at| is_edge(text[..at].last()) && is_edge(text.get(at + word.len())))
}

fn rule_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    let mut files = paths.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|end| end == "yaml" || end == "yml")
    });
    files.sort();
    Ok(files)
}

fn parse(source: &str) -> Result<Vec<Rule>, (Option<usize>, String)> {
    // A subcommand may be called `on` or `no`.
    let options = serde_saphyr::options! { strict_booleans: true };
    let parsed = serde_saphyr::from_str_with_options::<Option<RuleFile>>(source, options).map_err(
        |error| {
            let line = error.location().map(|location| location.line() as usize);
            (line, error.without_snippet().to_string())
        },
    )?;
    Ok(parsed.unwrap_or_default().rules)
}

fn flaw(rule: &Rule, id_is_taken: impl FnOnce() -> bool) -> Option<&'static str> {
    let when = &rule.when;
    if rule.id.is_empty() {
        return Some("a rule needs an `id`");
    }
    if when.command.is_empty() && when.tool.is_none() && when.redirect.is_none() {
        return Some("`match` needs a `command`, a `tool` or a `redirect`");
    }
    if has_resource_below(rule) {
        return Some("a `resource` belongs to a rule, not to one of its `cases`");
    }
    let resource = rule.resource.as_ref()?;
    if resource.read.is_empty() || resource.write.is_empty() {
        return Some("a `resource` needs a `read` and a `write` program");
    }
    if id_is_taken() {
        return Some("another rule with a `resource` has this `id`");
    }
    match (&resource.key, &when.tool) {
        (Key::Argument(_), None) => {
            Some("the `key` of a command is an `operand`, a `flag` or a `constant`")
        }
        (Key::Operand { .. } | Key::Flag { .. }, Some(_)) => {
            Some("the `key` of a tool is an argument's name, a JSON pointer or a `constant`")
        }
        _ => None,
    }
}

fn has_resource_below(rule: &Rule) -> bool {
    rule.cases
        .iter()
        .any(|case| case.resource.is_some() || has_resource_below(case))
}

fn line_of(source: &str, rule: &Rule) -> usize {
    let names_it = |line: &str| {
        let mut words = line.split([' ', ',', '{', '}', '"', '\'']);
        line.contains("id:") && words.any(|word| word == rule.id)
    };
    source
        .lines()
        .position(names_it)
        .map_or(1, |index| index + 1)
}

//! The user's own rule files. A broken file or rule is left out, and the others still count.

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
    load(dir).1
}

/// The programs of the user's rule with the id `rule`.
pub fn resource_programs(user_rules: &Path, rule: &str) -> Option<ResourcePrograms> {
    let mut rules = load(user_rules).0.into_iter();
    let resource = rules.find_map(|found| found.resource.filter(|_| found.id == rule))?;
    Some(ResourcePrograms { read: resource.read, write: resource.write, conditional: resource.conditional })
}

pub fn load(dir: &Path) -> (Vec<Rule>, Vec<RuleFault>) {
    let (mut rules, mut faults) = (Vec::new(), Vec::new());
    let mut fault = |file: &Path, line, message| {
        faults.push(RuleFault { file: file.to_owned(), line, message });
    };
    let files = rule_files(dir).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            fault(dir, None, error.to_string());
        }
        Vec::new()
    });
    for file in files {
        match read(&file) {
            Err((line, message)) => fault(&file, line, message),
            Ok((source, found)) => {
                for rule in found {
                    match flaw(&rule, &rules) {
                        Some(message) => fault(&file, Some(line_of(&source, &rule)), message.to_owned()),
                        None => rules.push(rule),
                    }
                }
            }
        }
    }
    (rules, faults)
}

fn rule_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    let mut files = paths.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml"));
    files.sort();
    Ok(files)
}

fn read(file: &Path) -> Result<(String, Vec<Rule>), (Option<usize>, String)> {
    if !file.is_file() {
        return Err((None, "not a regular file".to_owned()));
    }
    let source = fs::read_to_string(file).map_err(|error| (None, error.to_string()))?;
    // A subcommand may be called `on` or `no`.
    let options = serde_saphyr::options! { strict_booleans: true };
    let parsed = serde_saphyr::from_str_with_options::<Option<RuleFile>>(&source, options).map_err(|error| {
        let line = error.location().map(|location| location.line() as usize);
        (line, error.without_snippet().to_string())
    })?;
    Ok((source, parsed.unwrap_or_default().rules))
}

fn flaw(rule: &Rule, earlier: &[Rule]) -> Option<&'static str> {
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
    if earlier.iter().any(|other| other.id == rule.id && other.resource.is_some()) {
        return Some("another rule with a `resource` has this `id`");
    }
    match (&resource.key, &when.tool) {
        (Key::Argument(_), None) => Some("the `key` of a command is an `operand`, a `flag` or a `constant`"),
        (Key::Operand { .. } | Key::Flag { .. }, Some(_)) => {
            Some("the `key` of a tool is an argument's name, a JSON pointer or a `constant`")
        }
        _ => None,
    }
}

fn has_resource_below(rule: &Rule) -> bool {
    rule.cases.iter().any(|case| case.resource.is_some() || has_resource_below(case))
}

fn line_of(source: &str, rule: &Rule) -> usize {
    let names_it = |line: &str| {
        let mut words = line.split([' ', ',', '{', '}', '"', '\'']);
        line.contains("id:") && words.any(|word| word == rule.id)
    };
    source.lines().position(names_it).map_or(1, |index| index + 1)
}

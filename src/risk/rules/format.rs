//! The format of a rule file, for shipped and user rules alike. docs/rules.md explains each key.
//!
//! The build script includes this file to compile the shipped rules.

use std::fmt;
use std::ops::Deref;

use serde::de::{Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::model::Effect;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RuleFile {
    pub rules: Vec<Rule>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(default)]
    pub id: String,
    #[serde(rename = "match")]
    pub when: Match,
    #[serde(default = "unknown")]
    pub effect: Effect,
    pub reason: Option<String>,
    #[serde(default)]
    pub scope: Scope,
    /// Narrower rules, which inherit how options are read. The first that matches replaces this one.
    #[serde(default)]
    pub cases: Vec<Rule>,
    pub resource: Option<ResourceRule>,
    #[serde(default)]
    pub examples: Vec<String>,
    pub notes: Option<String>,
    /// Accepted for the sake of existing files. The effect and the scope say all that is needed.
    pub undo: Option<String>,
}

fn unknown() -> Effect {
    Effect::Unknown
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Match {
    pub command: Words,
    /// One word for each level, with `|` between alternatives.
    pub subcommand: Words,
    pub flags_any: Words,
    pub flags_none: Words,
    pub args_any: Words,
    pub args_none: Words,
    pub text_any: Words,
    pub last_operand: Words,
    pub max_operands: Option<usize>,
    pub redirect: Option<String>,
    pub tool: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scope {
    pub flag_args: Words,
    /// Flags that take a value in one system's program and none in another's. Both readings count.
    pub maybe_flag_args: Words,
    pub attached_flags: Words,
    pub path_flags: Words,
    pub dir_flags: Words,
    pub line_flags: Words,
    pub script_flags: Words,
    pub single_dash: bool,
    pub flags_first: bool,
    pub reader: Option<Reader>,
    /// The program acts on a service, so a call that is opaque is also judged by its verbs.
    pub service: bool,

    pub known_flags: Option<Words>,
    pub paths: Paths,
    pub access: RuleAccess,
    pub skip: usize,
    pub skip_unless: Words,
    pub recursive_flags: Words,
    pub add_suffixes: Words,
    pub strip_suffixes: Words,
    pub missing_suffix: Option<String>,
    pub only_existing: bool,
    pub also: Words,
    pub default_path: Option<String>,
    pub project: bool,
    pub repository: bool,
    pub database: Option<DatabaseUse>,
    pub detaches: bool,
    /// The command that is run starts after `--`, and flags may come anywhere before it.
    pub after_dashes: bool,
    pub runs: Option<Runs>,
    /// The program expands patterns itself, so quoted ones count too.
    pub globs: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Paths {
    #[default]
    None,
    Positional,
    PositionalFirst,
    PositionalLast,
    RedirectTarget,
    Repo,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RuleAccess {
    #[default]
    Write,
    Unlink,
    Entry,
    /// As `Write`, but of a whole project only the working files.
    Sources,
}

/// What a call that is beyond undo does to the project's local databases, which are then saved around it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DatabaseUse {
    None,
    /// It changes only what they hold, so with them saved it is no longer beyond undo.
    Data,
    /// It can remove their files, and more besides.
    Storage,
}

/// How the operands of a wrapper are run.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Runs {
    Command,
    Line,
    Remote,
    RemoteLine,
}

/// Code for arguments that a table cannot describe.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reader {
    Awk,
    Copy,
    Curl,
    Dd,
    Fd,
    Find,
    Git,
    Interpreter,
    Link,
    Make,
    Mktemp,
    Move,
    Package,
    Parallel,
    Rename,
    Request,
    Rmdir,
    Rsync,
    Sed,
    Shell,
    ShellInput,
    ShellLines,
    Tar,
    Unzip,
    Wget,
    Xargs,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResourceRule {
    pub key: Key,
    pub read: Vec<String>,
    pub write: Vec<String>,
    #[serde(default)]
    pub conditional: bool,
}

/// Where in a call the key of a resource is found.
#[derive(Clone, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "an argument's name, or one of `operand`, `flag` and `constant`"
)]
pub(crate) enum Key {
    Argument(String),
    Operand {
        operand: usize,
    },
    Flag {
        flag: String,
        default: Option<String>,
    },
    Constant {
        constant: String,
    },
}

/// A list, which may also be written as one string with blanks between its items.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Words(pub Vec<String>);

impl Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(WordsVisitor)
        } else {
            Vec::deserialize(deserializer).map(Words)
        }
    }
}

struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Words;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a word or a list of words")
    }

    fn visit_unit<E>(self) -> Result<Words, E> {
        Ok(Words::default())
    }

    fn visit_str<E>(self, text: &str) -> Result<Words, E> {
        Ok(Words(text.split_whitespace().map(str::to_owned).collect()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Words, A::Error> {
        let words = std::iter::from_fn(|| items.next_element().transpose());
        words.collect::<Result<_, _>>().map(Words)
    }
}

//! From a command to its effect, targets and reasons. Nothing from the command is ever run.

mod findings;
mod foreseen;
mod git_config;
mod git_folder;
mod glob;
mod inline_code;
mod landmarks;
mod marked;
mod on_disk;
mod paths;
mod removals;
mod rules;
mod shell;
mod syntax;
mod tool_calls;
mod verbs;
mod verdict;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use rules::shipped_rule_count;
pub use rules::user::{ResourcePrograms, RuleFault, check_user_rules, resource_programs};
pub use verdict::{Access, DatabaseCall, DatabaseHarm, Risk, Target, WorkTree};

use crate::model::Effect;
use git_folder::GitFolder;
use landmarks::Landmarks;
use rules::user::UserRules;

/// Where a command will run, and how long it may be looked at.
pub struct Situation<'a> {
    pub cwd: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    /// The folder of the user's own rule files. It need not exist.
    pub user_rules: &'a Path,
    /// The time allowed for listing folders, as globs need. `None` is no limit.
    pub glob_time: Option<Duration>,
}

/// What a shell command line puts at risk.
pub fn of_command(command: &str, situation: &Situation) -> Risk {
    with_user_rules(situation, |user_rules| {
        shell::analyse(command, situation, user_rules)
    })
}

/// What a call of a tool outside the shell, such as an MCP tool, puts at risk.
pub fn of_tool_call(tool: &str, arguments: &serde_json::Value, situation: &Situation) -> Risk {
    with_user_rules(situation, |user_rules| {
        tool_calls::judge(tool, arguments, user_rules)
    })
}

/// What a tool's name alone says of its effect.
pub fn effect_of_tool_name(tool: &str) -> Effect {
    tool_calls::by_name(tool, &serde_json::Value::Null).0
}

/// Whether a path that an opaque command in `cwd` may reach is fit to be saved as a guess.
pub(crate) fn is_worth_a_guess(path: &Path, cwd: &Path, env: &BTreeMap<String, String>) -> bool {
    let start = &marked::from_path(cwd);
    Landmarks { env, start }.is_worth_a_guess(&marked::from_path(path))
}

/// The work trees that `git worktree add` has made for the repository with this git folder.
pub(crate) fn linked_work_trees(git_folder: &Path) -> Vec<PathBuf> {
    let trees = GitFolder::at(marked::from_path(git_folder)).linked_trees();
    trees.iter().map(|tree| marked::to_path(tree)).collect()
}

fn with_user_rules(situation: &Situation, analyse: impl FnOnce(&UserRules) -> Risk) -> Risk {
    let user_rules = UserRules::read(situation.user_rules);
    let risk = analyse(&user_rules);
    Risk {
        rule_faults: user_rules.faults_met(),
        ..risk
    }
}

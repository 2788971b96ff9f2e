//! A skill can hold shell commands that Claude Code runs while it loads the skill. They fire no
//! hook of their own, so they are read from the skill's file and covered as the `Skill` call.

use std::path::{Path, PathBuf};

use super::settings;
use crate::clients::Work;
use crate::clients::calls::{Reading, ToolUse};
use crate::clients::install::{Places, read_file};
use crate::clients::partial_json::text;

pub(super) fn read(tool: &ToolUse) -> Option<Reading> {
    let name = text(tool.input, &["skill"])?.trim_start_matches('/');
    let arguments = text(tool.input, &["args"]).unwrap_or_default();
    let commands: Vec<String> = files_of(name, tool)
        .iter()
        .filter_map(|file| read_file(file).ok().flatten())
        .flat_map(|skill| inline_commands(&skill))
        .collect();
    if commands.is_empty() {
        return None;
    }
    let script = commands.join("\n");
    let work = Work::shell(with_arguments(&script, arguments));
    // The client fills in more placeholders than are known here.
    let doubt = script.contains('$').then(Work::opaque);
    Some(Reading::new(work, tool.cwd).and(doubt))
}

/// Every file that may define the skill or command of this name.
fn files_of(name: &str, tool: &ToolUse) -> Vec<PathBuf> {
    let home = tool.env.get("HOME").map_or("/", String::as_str);
    let places = Places::new(Path::new(home), tool.cwd, tool.cwd, tool.env);
    let mut folders: Vec<_> = tool.cwd.ancestors().map(|at| at.join(".claude")).collect();
    folders.push(settings::user_folder(&places));
    folders.push(settings::managed_folder(&places).join(".claude"));
    let mut files: Vec<_> = folders
        .iter()
        .flat_map(|folder| files_in(folder, name))
        .collect();

    let (plugin, own_name) = name.split_once(':').unwrap_or(("", name));
    let plugins = settings::installed_plugins(&places).into_iter();
    files.extend(
        plugins
            .filter(|installed| installed.id.starts_with(plugin))
            .flat_map(|installed| files_in(&installed.root, own_name)),
    );
    files.retain(|file| file.is_file());
    files.sort();
    files.dedup();
    files
}

fn files_in(folder: &Path, name: &str) -> [PathBuf; 2] {
    let name = name.replace(':', "/");
    [
        folder.join(format!("skills/{name}/SKILL.md")),
        folder.join(format!("commands/{name}.md")),
    ]
}

/// A command stands in backticks after a `!`, or in a fenced block that opens with one.
fn inline_commands(skill: &str) -> Vec<String> {
    let blocks = skill.split("```!").skip(1);
    let blocks = blocks.filter_map(|rest| rest.split_once("```"));
    let spans = skill.match_indices("!`").filter_map(|(at, opening)| {
        let starts_word = at == 0 || skill[..at].ends_with(char::is_whitespace);
        let rest = &skill[at + opening.len()..];
        rest.split_once('`').filter(|_| starts_word)
    });
    blocks
        .chain(spans)
        .map(|(command, _)| command.trim().replace("\r\n", "\n"))
        .filter(|command| !command.is_empty())
        .collect()
}

/// `$ARGUMENTS` stands for all the arguments, and `$ARGUMENTS[0]` or `$0` for the first.
fn with_arguments(script: &str, arguments: &str) -> String {
    const MOST_NUMBERED: usize = 10;
    let words = shlex::split(arguments).unwrap_or_default();
    let mut script = script.to_owned();
    for (number, word) in words.iter().take(MOST_NUMBERED).enumerate() {
        script = script
            .replace(&format!("$ARGUMENTS[{number}]"), word)
            .replace(&format!("${number}"), word);
    }
    script.replace("$ARGUMENTS", arguments)
}

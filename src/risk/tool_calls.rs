//! Calls of tools outside the shell, such as MCP tools, judged by their names and the user's rules.

use serde_json::Value;

use super::Risk;
use super::findings::Findings;
use super::marked::{self, Case};
use super::rules::user::UserRules;
use super::rules::{Key, Rule};
use super::verbs::words_in;
use crate::model::{Effect, Resource};
use crate::text::words::is_among;

const READS: &str = "analyze browse cat check compare count describe diff docs download explain \
    export fetch find get grep head health help history info inspect list log logs lookup ls ping \
    preview query read resolve retrieve screenshot search sequentialthinking show snapshot stat \
    stats status summarize tail think tree validate verify view wait whoami";
const WRITES: &str = "add append apply approve assign book buy click close comment commit copy \
    create deploy disable edit enable exec execute fill fork import insert install invite launch \
    mark merge modify move patch post publish push put register rename reopen replace reply \
    restart restore run save schedule send set start stop submit sync transition trigger type \
    update upload upsert write";
const REMOVALS: &str = "archive ban cancel charge clear delete destroy drop erase flush kill pay \
    purge refund remove reset revoke terminate transfer trash truncate uninstall unpublish wipe";
const SQL_WRITES: &str = "alter create delete drop grant insert replace revoke truncate update";

pub(super) fn judge(tool: &str, arguments: &Value, user_rules: &UserRules) -> Risk {
    let mut found = Findings::default();
    let names_it = |rule: &&Rule| {
        rule.when
            .tool
            .as_ref()
            .is_some_and(|name| is_called(tool, name))
    };
    let mut is_covered = false;
    for rule in user_rules.near("tool").filter(names_it) {
        let Some(resource) = &rule.resource else {
            found.note_rule(rule.effect, &rule.id, rule.reason.as_deref());
            is_covered = true;
            continue;
        };
        if let Some(key) = key_of(&resource.key, arguments) {
            found.note_resource(Resource {
                rule: rule.id.clone(),
                key,
            });
            is_covered = true;
        }
    }
    if !is_covered {
        let (effect, reason) = by_name(tool, arguments);
        found.note(effect, None, reason);
    }
    found.into_risk()
}

/// A rule may give the whole name, the name without its server, or a pattern.
fn is_called(tool: &str, name: &str) -> bool {
    let ends_with_it = |server: &str| {
        if tool.starts_with("mcp__") {
            server.ends_with("__")
        } else {
            server.starts_with("mcp_") && server.ends_with('_')
        }
    };
    marked::fnmatch(name, tool, Case::Exact) || tool.strip_suffix(name).is_some_and(ends_with_it)
}

fn key_of(key: &Key, arguments: &Value) -> Option<String> {
    let value = match key {
        Key::Constant { constant } => return Some(constant.clone()),
        Key::Argument(pointer) if pointer.starts_with('/') => arguments.pointer(pointer),
        Key::Argument(name) => arguments.get(name),
        Key::Operand { .. } | Key::Flag { .. } => None,
    };
    match value? {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(super) fn by_name(tool: &str, arguments: &Value) -> (Effect, &'static str) {
    let words = words_of(tool);
    // The first verb decides (`get_post`, `post_list`), and so does one after "and" or "or".
    let clauses = words.split(|word| is_among("and or then", word));
    let is_verb = |word: &&String| {
        [READS, WRITES, REMOVALS]
            .iter()
            .any(|list| is_among(list, word))
    };
    let verbs: Vec<&String> = clauses
        .filter_map(|clause| clause.iter().find(is_verb))
        .collect();
    let ends_in_removal = words
        .last()
        .is_some_and(|word| is_among("delete destroy remove purge", word));
    if ends_in_removal
        || verbs.iter().any(|verb| is_among(REMOVALS, verb))
        || has_writing_sql(arguments)
    {
        (
            Effect::Irreversible,
            "The tool looks as if it removes or changes something for good, and no rule covers it.",
        )
    } else if verbs.iter().any(|verb| is_among(WRITES, verb)) {
        (
            Effect::Externalizing,
            "The tool looks as if it writes to a service, and no rule covers it.",
        )
    } else if verbs.is_empty() {
        (
            Effect::Unknown,
            "The tool's name does not say whether it writes.",
        )
    } else {
        (Effect::Safe, "The tool looks as if it only reads.")
    }
}

/// The words of a tool's own name, without those of its server.
fn words_of(tool: &str) -> Vec<String> {
    let own = match (tool.strip_prefix("mcp__"), tool.strip_prefix("mcp_")) {
        (Some(rest), _) => rest.split_once("__").map_or(rest, |(_, own)| own),
        (_, Some(rest)) => rest.split_once('_').map_or(rest, |(_, own)| own),
        _ => tool,
    };
    words_in(own)
}

/// A tool called `query` writes if its statement does.
fn has_writing_sql(arguments: &Value) -> bool {
    let texts = ["sql", "query", "statement"]
        .into_iter()
        .filter_map(|name| arguments.get(name)?.as_str());
    texts.flat_map(|sql| sql.split(';')).any(|statement| {
        let mut words = statement.split_whitespace();
        words.next().is_some_and(|verb| is_among(SQL_WRITES, verb))
            && words
                .take(3)
                .any(|word| is_among("table database schema index from into set", word))
    })
}

//! Tools outside the shell are judged by their names, unless a user's rule covers them.

use doover::model::Effect;
use doover::risk::{self};
use serde_json::json;

use crate::scratch::Scratch;

#[test]
fn a_name_that_looks_like_a_write_is_beyond_undo() {
    let scratch = Scratch::new();
    for (tool, arguments, effect) in [
        ("mcp__devto__get_post", json!({}), Effect::Safe),
        ("mcp__update_server__listIssues", json!({}), Effect::Safe),
        (
            "mcp_github_search_code",
            json!({"query": "delete button"}),
            Effect::Safe,
        ),
        ("mcp__db__query", json!({"sql": "select 1"}), Effect::Safe),
        (
            "mcp__devto__update_article",
            json!({}),
            Effect::Externalizing,
        ),
        (
            "mcp__slack__slack_post_message",
            json!({}),
            Effect::Externalizing,
        ),
        (
            "mcp__crm__get_or_create_user",
            json!({}),
            Effect::Externalizing,
        ),
        ("mcp_github_delete_file", json!({}), Effect::Irreversible),
        (
            "mcp__db__query",
            json!({"sql": "select 1; DROP TABLE t"}),
            Effect::Irreversible,
        ),
        ("mcp__x__frobnicate", json!(null), Effect::Unknown),
    ] {
        let risk = risk::of_tool_call(tool, &arguments, &scratch.situation());
        assert_eq!(
            (risk.effect, risk.reasons.len(), risk.projects.len()),
            (effect, 1, 0),
            "{tool}"
        );
    }
}

#[test]
fn a_rule_names_the_resource_by_an_argument_of_the_call() {
    let scratch = Scratch::new();
    let rules = "rules:
  - {id: article, match: {tool: update_article}, resource: {key: id, read: [get], write: [put]}}
  - {id: page, match: {tool: 'mcp__wiki__edit*'}, resource: {key: /page/name, read: [get], write: [put]}}
  - {id: scratchpad, match: {tool: mcp__notes__write}, effect: safe}
";
    scratch.write("rules/mine.yaml", rules);
    for (tool, arguments, key, effect) in [
        (
            "mcp__devto__update_article",
            json!({"id": 7}),
            Some("7"),
            Effect::Destructive,
        ),
        (
            "mcp_devto_update_article",
            json!({"id": "7"}),
            Some("7"),
            Effect::Destructive,
        ),
        (
            "mcp__wiki__edit_page",
            json!({"page": {"name": "Home"}}),
            Some("Home"),
            Effect::Destructive,
        ),
        (
            "mcp__devto__update_article",
            json!({}),
            None,
            Effect::Externalizing,
        ),
        (
            "mcp__devto__bulk_update_article",
            json!({"id": 7}),
            None,
            Effect::Externalizing,
        ),
        ("mcp__notes__write", json!({}), None, Effect::Safe),
    ] {
        let risk = risk::of_tool_call(tool, &arguments, &scratch.situation());
        let named = risk.resources.first().map(|resource| resource.key.as_str());
        assert_eq!(
            (named, risk.effect, risk.reasons.len()),
            (key, effect, 1),
            "{tool}"
        );
    }
}

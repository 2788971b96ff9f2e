use doover::clients::{Phase, Reply};
use serde_json::{Value, json};

use crate::reading_events::{recorded, sent};

fn rendered(reply: &Reply, payload: &str) -> Option<Value> {
    reply
        .render(Some(&recorded(payload)))
        .map(|json| json.parse().unwrap())
}

#[test]
fn nothing_to_say_prints_nothing_except_for_cursor() {
    assert_eq!(rendered(&Reply::default(), "claude/bash_ok.pre"), None);
    assert_eq!(Reply::default().render(None), None);
    let cursor = sent(Phase::Event, json!({"cursor_version": "2", "cwd": "/p"}));
    assert_eq!(
        Reply::default().render(Some(&cursor)).as_deref(),
        Some("{}")
    );
}

#[test]
fn the_agent_is_told_only_where_it_listens() {
    let reply = Reply {
        to_person: Some("p".into()),
        to_agent: Some("a".into()),
        ask: None,
    };
    let both = json!({"systemMessage": "p", "hookSpecificOutput": {"hookEventName": "PostToolUseFailure", "additionalContext": "a"}});
    assert_eq!(rendered(&reply, "claude/bash_fail.failure"), Some(both));
    assert_eq!(
        rendered(&reply, "gemini/shell_ok.before"),
        Some(json!({"systemMessage": "p"}))
    );
    assert!(recorded("gemini/shell_ok.after").agent_listens());
}

#[test]
fn asking_falls_back_to_a_message() {
    let reply = Reply {
        ask: Some("gap".into()),
        ..Reply::default()
    };
    let asked = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": "gap"}});
    assert_eq!(rendered(&reply, "claude/bash_ok.pre"), Some(asked));
    for payload in ["claude/bash_ok.post", "codex/bash_ok.pre"] {
        assert_eq!(
            rendered(&reply, payload),
            Some(json!({"systemMessage": "gap"}))
        );
    }
}

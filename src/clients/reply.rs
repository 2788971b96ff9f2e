//! What the hook prints, in the form that each client reads.

use serde_json::{Map, Value};

use super::{Agent, Event, Happening, Reply};

impl Event {
    /// Whether [`Reply::to_agent`] reaches the model from this event.
    pub fn agent_listens(&self) -> bool {
        let events: &[&str] = match self.agent {
            Agent::Claude => &[
                "PreToolUse",
                "PostToolUse",
                "PostToolUseFailure",
                "PostToolBatch",
                "SessionStart",
                "UserPromptSubmit",
            ],
            Agent::Codex => &["PreToolUse", "PostToolUse"],
            Agent::Gemini => &["AfterTool"],
            Agent::Cursor | Agent::Copilot => &["PostToolUse"],
        };
        events
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&self.name))
    }

    /// Elsewhere a request to ask is not known to work, or can count as a refusal.
    fn can_ask(&self) -> bool {
        self.agent == Agent::Claude && matches!(self.happening, Happening::Before(_))
    }
}

impl Reply {
    /// The JSON to print, if any. It never approves or denies a call. Where the client cannot
    /// ask, the reason goes to the person as a message.
    pub fn render(&self, event: Option<&Event>) -> Option<String> {
        let mut output = Map::new();
        let mut specific = Map::new();
        let mut to_person = self.to_person.as_deref();

        if let Some(reason) = self.ask.as_deref() {
            if event.is_some_and(Event::can_ask) {
                specific.insert("permissionDecision".into(), "ask".into());
                specific.insert("permissionDecisionReason".into(), reason.into());
            } else {
                to_person = to_person.or(Some(reason));
            }
        }
        if let Some(message) = to_person {
            output.insert("systemMessage".into(), message.into());
        }
        if let Some(event) = event {
            if let Some(context) = self.to_agent.as_deref().filter(|_| event.agent_listens()) {
                match event.agent {
                    Agent::Cursor => output.insert("additional_context".into(), context.into()),
                    Agent::Copilot => output.insert("additionalContext".into(), context.into()),
                    _ => specific.insert("additionalContext".into(), context.into()),
                };
            }
            if !specific.is_empty() {
                specific.insert("hookEventName".into(), event.name.as_str().into());
                output.insert("hookSpecificOutput".into(), specific.into());
            }
        }
        // Cursor may take no output for output that is not JSON, which blocks the call.
        let must_answer = event.is_some_and(|event| event.agent == Agent::Cursor);
        (must_answer || !output.is_empty()).then(|| Value::Object(output).to_string())
    }
}

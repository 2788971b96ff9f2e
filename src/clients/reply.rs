//! What the hook prints, in the form that each client reads.

use serde_json::{Map, Value};

use super::{Event, Happening, Reply};

impl Event {
    /// Whether [`Reply::to_agent`] reaches the model from this event.
    pub fn agent_listens(&self) -> bool {
        self.moment
            .is_some_and(|moment| self.agent.replies().listens_at.contains(&moment))
    }

    /// Elsewhere a request to ask is not known to work.
    fn can_ask(&self) -> bool {
        self.agent.replies().is_attended.is_some() && matches!(self.happening, Happening::Before(_))
    }
}

impl Reply {
    /// The JSON to print, if any. It never approves or denies a call. Where the client cannot
    /// ask, the reason goes to the person as a message.
    pub fn render(&self, event: Option<&Event>) -> Option<String> {
        let question = self
            .ask
            .as_deref()
            .filter(|_| event.is_some_and(Event::can_ask));
        let unasked = self.ask.as_deref().filter(|_| question.is_none());
        let mut output = Map::new();
        if let Some(message) = self.to_person.as_deref().or(unasked) {
            output.insert("systemMessage".into(), message.into());
        }
        if let Some(event) = event {
            output.extend(self.fields_for(event, question));
        }
        let needs_json = event.is_some_and(|event| event.agent.replies().needs_json);
        (needs_json || !output.is_empty()).then(|| Value::Object(output).to_string())
    }

    /// The fields whose place depends on the client and the event.
    fn fields_for(&self, event: &Event, question: Option<&str>) -> Map<String, Value> {
        let mut fields = Map::new();
        let mut specific = Map::new();
        if let Some(reason) = question {
            specific.insert("permissionDecision".into(), "ask".into());
            specific.insert("permissionDecisionReason".into(), reason.into());
        }
        if let Some(note) = self.to_agent.as_deref().filter(|_| event.agent_listens()) {
            match event.agent.replies().context_key {
                Some(key) => fields.insert(key.into(), note.into()),
                None => specific.insert("additionalContext".into(), note.into()),
            };
        }
        if !specific.is_empty() {
            specific.insert("hookEventName".into(), event.name.as_str().into());
            fields.insert("hookSpecificOutput".into(), specific.into());
        }
        fields
    }
}

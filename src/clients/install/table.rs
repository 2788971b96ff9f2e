//! Changing doover's entries in the `hooks` table of a document, and no others.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Value, json};

use super::document::Document;
use super::entries::{Author, Entry};
use crate::clients::Agent;
use crate::clients::descriptor::Layout;

/// Makes `entry` doover's only one under `event`, and drops whatever that leaves empty.
pub(super) fn set_entry(document: &Document, agent: Agent, event: &str, entry: Option<&Value>) {
    let layout = agent.setup().format.layout;
    let top = document.top();
    if layout == Layout::Flat && top.get("version").is_none() {
        top.insert(0, "version", to_input(&json!(1)));
    }
    let hooks = top.object_value_or_set("hooks");
    let list = hooks.array_value_or_set(event);
    // No matcher, so that a tool that is new to doover reaches the hook too.
    let wanted = entry.map(|entry| match layout {
        Layout::Grouped => json!({ "hooks": [entry] }),
        Layout::Flat => entry.clone(),
    });
    set_item(&list, agent, wanted);
    if list.elements().is_empty() {
        remove_key(&hooks, event);
    }
    if hooks.properties().is_empty() && layout == Layout::Grouped {
        remove_key(&top, "hooks");
    }
}

fn set_item(list: &CstArray, agent: Agent, wanted: Option<Value>) {
    let mut ours = list.elements();
    ours.retain(|item| entries_of(item).iter().any(|entry| is_ours(agent, entry)));
    let present = ours.iter().filter_map(CstNode::to_serde_value);
    if present.eq(wanted.clone()) {
        return;
    }
    // A client may trust a hook by its position, so other items should keep theirs.
    let mut place = None;
    for item in ours {
        let (mine, theirs): (Vec<_>, Vec<_>) = entries_of(&item)
            .into_iter()
            .partition(|entry| is_ours(agent, entry));
        if theirs.is_empty() {
            place = place.or(item.element_index());
            item.remove();
        } else {
            mine.into_iter().for_each(CstNode::remove);
        }
    }
    if let Some(wanted) = wanted {
        list.insert(place.unwrap_or(list.elements().len()), to_input(&wanted));
    }
}

/// The entries of a group, or else the item itself.
fn entries_of(item: &CstNode) -> Vec<CstNode> {
    let group = item.as_object().and_then(|item| item.array_value("hooks"));
    group.map_or_else(|| vec![item.clone()], |entries| entries.elements())
}

fn is_ours(agent: Agent, entry: &CstNode) -> bool {
    entry
        .to_serde_value()
        .and_then(|entry| Entry::recognise(agent, &entry))
        .is_some_and(|entry| entry.author != Author::Person)
}

fn remove_key(object: &CstObject, key: &str) {
    if let Some(property) = object.get(key) {
        property.remove();
    }
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), to_input(value)))
                .collect(),
        ),
    }
}

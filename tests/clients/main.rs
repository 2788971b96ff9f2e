//! The ground floor: wire formats, settings files, masking, terminal text and diffs.

mod inspecting;
mod installing;
mod masking;
mod merging;
mod odd_input;
mod opencode_plugin;
mod patches;
mod reading_events;
mod replies;
mod sandboxed;
mod setting_up;
#[path = "../support/mod.rs"]
mod support;
mod terminal_text;
mod tools;

fn named(agent: &str) -> doover::clients::Agent {
    agent.parse().unwrap()
}

//! Codex.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::SettingsFault;
use crate::clients::descriptor::{Descriptor, Moment, Replies, Setup, Wire};
use crate::clients::install::{Hook, Places, Survey, read_file};
use crate::text::{visible_path, without_bom};

const HOW_TO_TRUST: &str = "Codex skips a new or changed hook until you trust it: start codex and review doover's hooks under /hooks.";

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    name: "codex",
    title: "Codex",
    wire: Wire {
        events: &[
            ("SessionStart", Moment::SessionStart),
            ("UserPromptSubmit", Moment::Prompt),
            ("PreToolUse", Moment::BeforeCall),
            ("PermissionRequest", Moment::Asking),
            ("PostToolUse", Moment::AfterCall),
            ("SessionEnd", Moment::SessionEnd),
        ],
        has_sent: |payload| payload.get("turn_id").is_some(),
        shell_tools: &["Bash", "shell"],
        file_tools: &["apply_patch"],
        harmless_tools: &["view_image"],
        session_variable: Some("CODEX_SESSION_ID"),
        ..Wire::PLAIN
    },
    replies: Replies {
        listens_at: &[Moment::BeforeCall, Moment::AfterCall],
        ..Replies::PLAIN
    },
    setup: Setup {
        programs: &["codex"],
        user_folder,
        project_folder: ".codex",
        file: "hooks.json",
        tolerates_killed_hook: true,
        review,
        next_step: Some(HOW_TO_TRUST),
        ..Setup::PLAIN
    },
};

fn user_folder(places: &Places) -> PathBuf {
    places
        .named_by("CODEX_HOME")
        .unwrap_or_else(|| places.home.join(".codex"))
}

fn review(survey: &mut Survey, places: &Places) {
    if survey.hooks.is_empty() {
        return;
    }
    let file = user_folder(places).join("config.toml");
    let fault = match read_config(&file) {
        Err(reason) => Some(SettingsFault::Unparsable { file, reason }),
        Ok(config) if config["features"]["hooks"] == false => Some(SettingsFault::HooksDisabled {
            file,
            setting: "features.hooks",
        }),
        Ok(config) => untrusted(&config, &survey.hooks),
    };
    survey.faults.extend(fault);
}

fn read_config(file: &Path) -> Result<Value, String> {
    let text = read_file(file).map_err(|error| error.to_string())?;
    let text = without_bom(text.as_deref().unwrap_or_default());
    toml::from_str(text).map_err(|error| {
        let before = &text[..error.span().map_or(0, |span| span.start)];
        let line = before.matches('\n').count() + 1;
        format!("cannot parse {} at line {line}", visible_path(file))
    })
}

fn untrusted(config: &Value, hooks: &[Hook]) -> Option<SettingsFault> {
    let is_skipped = |event: &&str| {
        let mut of_event = hooks.iter().filter(|hook| hook.event == *event);
        of_event.any(|hook| !is_trusted(config, hook))
    };
    let names = DESCRIPTOR.wire.events.iter().map(|event| event.0);
    let events: Vec<_> = names.filter(is_skipped).collect();
    (!events.is_empty()).then_some(SettingsFault::NotTrusted {
        events,
        remedy: HOW_TO_TRUST,
    })
}

/// Codex notes each trusted hook by file, event and position. The hash beside it is in a form of
/// Codex's own, so a hook that changed since it was trusted passes here.
fn is_trusted(config: &Value, hook: &Hook) -> bool {
    let file = &hook.source.file;
    let event = snake_case(&hook.event);
    let (group, index) = hook.position;
    let spellings = [Some(file.clone()), file.canonicalize().ok()];
    spellings.into_iter().flatten().any(|file| {
        let key = format!("{}:{event}:{group}:{index}", file.display());
        let state = &config["hooks"]["state"][key];
        state["trusted_hash"].is_string() && state["enabled"] != false
    })
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

//! Where Claude Code takes hooks from beside the files that `init` writes, and what turns them off.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clients::install::{Origin, Places, Source, Survey, read_file};
use crate::text::without_bom;

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/ClaudeCode"
} else {
    "etc/claude-code"
};

pub(super) struct Plugin {
    /// Its name, an `@`, and the name of its marketplace.
    pub(super) id: String,
    pub(super) root: PathBuf,
}

pub(super) fn user_folder(places: &Places) -> PathBuf {
    places
        .named_by("CLAUDE_CONFIG_DIR")
        .unwrap_or_else(|| places.home.join(".claude"))
}

/// Where an organisation keeps the settings that its people cannot override.
pub(super) fn managed_folder(places: &Places) -> PathBuf {
    places.system.join(MANAGED_FOLDER)
}

pub(super) fn more_sources(places: &Places) -> Vec<Source> {
    let folder = managed_folder(places);
    let parts = folder.join("managed-settings.d").read_dir();
    let mut managed: Vec<_> = (parts.into_iter().flatten().flatten())
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|ending| ending == "json"))
        .collect();
    managed.sort();
    managed.insert(0, folder.join("managed-settings.json"));

    let mut sources = vec![Source {
        file: places.project.join(".claude/settings.local.json"),
        origin: Origin::Personal,
    }];
    sources.extend(managed.into_iter().map(|file| Source {
        file,
        origin: Origin::Managed,
    }));
    sources
}

pub(super) fn review(survey: &mut Survey, places: &Places) {
    for plugin in installed_plugins(places) {
        let pointer = format!("/enabledPlugins/{}", plugin.id);
        let Some((source, _)) = survey.setting(&pointer).filter(|(_, on)| **on == true) else {
            continue;
        };
        let origin = Origin::Plugin {
            id: plugin.id.clone(),
            is_managed: source.origin.is_managed(),
        };
        for (file, mut settings) in hook_files(&plugin.root) {
            fill_in_root(&mut settings, &plugin.root);
            let origin = origin.clone();
            survey.add(Source { file, origin }, settings);
        }
    }
    survey.heed_switch("disableAllHooks", &Value::Bool(true));
    survey.heed_managed_only("allowManagedHooksOnly");
}

pub(super) fn installed_plugins(places: &Places) -> Vec<Plugin> {
    let list = json_in(&user_folder(places).join("plugins/installed_plugins.json"));
    let applies = |copy: &&Value| {
        let project = copy["projectPath"].as_str();
        project.is_none_or(|project| places.project.starts_with(project))
    };
    let plugins = list["plugins"].as_object().into_iter().flatten();
    plugins
        .filter_map(|(id, copies)| {
            let copy = copies.as_array()?.iter().find(applies)?;
            Some(Plugin {
                id: id.clone(),
                root: copy["installPath"].as_str()?.into(),
            })
        })
        .collect()
}

/// A plugin has hooks in a usual file, and its manifest may hold more or name more files.
fn hook_files(root: &Path) -> Vec<(PathBuf, Value)> {
    let manifest = root.join(".claude-plugin/plugin.json");
    let declared = match json_in(&manifest)["hooks"].clone() {
        Value::Array(several) => several,
        one => vec![one],
    };
    let usual = root.join("hooks/hooks.json");
    let mut files = vec![(usual.clone(), json_in(&usual))];
    for hooks in declared {
        match hooks.as_str().map(|file| root.join(file)) {
            Some(file) if file == usual => {}
            Some(file) => files.push((file.clone(), json_in(&file))),
            None => files.push((manifest.clone(), Value::from_iter([("hooks", hooks)]))),
        }
    }
    files
}

fn fill_in_root(settings: &mut Value, root: &Path) {
    match settings {
        Value::String(text) => {
            *text = text.replace("${CLAUDE_PLUGIN_ROOT}", &root.to_string_lossy());
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in_root(item, root)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|item| fill_in_root(item, root)),
        _ => {}
    }
}

/// Null if the file is missing or broken, as the client then does without it too.
fn json_in(file: &Path) -> Value {
    let text = read_file(file).ok().flatten().unwrap_or_default();
    without_bom(&text).parse().unwrap_or_default()
}

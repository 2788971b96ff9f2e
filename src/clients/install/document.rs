//! A settings file as a tree that remembers its own text, so that an edit changes nothing else.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::error::InstallError;
use super::places::Client;
use crate::text::without_bom;

const MAX_BYTES: u64 = 8 << 20;

pub(super) struct Document {
    pub path: PathBuf,
    /// `None` if there is no file.
    pub text: Option<String>,
    root: CstRootNode,
}

impl Document {
    pub(super) fn open(path: PathBuf, client: Client) -> Result<Self, InstallError> {
        let text = read(&path)?;
        let json = without_bom(text.as_deref().unwrap_or_default());
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        let root = CstRootNode::parse(json, &grammar(client)).map_err(|error| {
            InstallError::Unparsable {
                path: path.clone(),
                line: error.line_display(),
                column: error.column_display(),
                reason: error.kind().to_string(),
            }
        })?;
        let document = Self { path, text, root };
        document.check_shape(client)?;
        Ok(document)
    }

    fn check_shape(&self, client: Client) -> Result<(), InstallError> {
        let refuse = |reason: String| {
            Err(InstallError::Misshapen {
                path: self.path.clone(),
                reason,
            })
        };
        let Some(top) = self.root.object_value_or_create() else {
            return refuse("it does not hold a JSON object".into());
        };
        // A client reads the last of two equal keys, and the edit would go to the first.
        let is_edited =
            |key: &String| key == "hooks" || client.events().iter().any(|(event, _)| event == key);
        for object in [top.object_value("hooks"), Some(top)].into_iter().flatten() {
            let mut seen = HashSet::new();
            let mut keys = object
                .properties()
                .into_iter()
                .filter_map(|property| property.decoded_name());
            if let Some(key) = keys.find(|key| is_edited(key) && !seen.insert(key.clone())) {
                return refuse(format!("it has the key `{key}` twice"));
            }
        }
        let hooks = &self.value()["hooks"];
        if !hooks.is_null() && !hooks.is_object() {
            return refuse("its `hooks` is not an object".into());
        }
        match client
            .events()
            .iter()
            .find(|(event, _)| !hooks[event].is_null() && !hooks[event].is_array())
        {
            Some((event, _)) => refuse(format!("its `hooks.{event}` is not a list")),
            None => Ok(()),
        }
    }

    pub(super) fn top(&self) -> CstObject {
        self.root.object_value_or_set()
    }

    pub(super) fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The file with its edits.
    pub(super) fn render(&self) -> String {
        let original = self.text.as_deref().unwrap_or_default();
        let mark = &original[..original.len() - without_bom(original).len()];
        format!("{mark}{}", self.root)
    }
}

/// No more lenient than the client, which would ignore the whole file.
fn grammar(client: Client) -> ParseOptions {
    ParseOptions {
        allow_comments: client == Client::Gemini,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

pub(super) fn to_input(value: &Value) -> CstInputValue {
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

/// The file's text, or `None` if there is no file.
pub(super) fn read(path: &Path) -> Result<Option<String>, InstallError> {
    let unreadable = |cause| InstallError::Unreadable {
        path: path.to_owned(),
        cause,
    };
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(error)),
        Ok(metadata) if !metadata.is_file() => {
            return Err(unreadable(io::Error::other("it is not a regular file")));
        }
        Ok(metadata) if metadata.len() > MAX_BYTES => {
            return Err(unreadable(io::Error::other("it is larger than 8 MiB")));
        }
        Ok(_) => {}
    }
    String::from_utf8(fs::read(path).map_err(unreadable)?)
        .map(Some)
        .map_err(|error| {
            let valid =
                String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            InstallError::Unparsable {
                path: path.to_owned(),
                line: valid.split('\n').count(),
                column: valid
                    .chars()
                    .rev()
                    .take_while(|&letter| letter != '\n')
                    .count()
                    + 1,
                reason: "The text is not UTF-8".into(),
            }
        })
}

/// Replaces the file that `path` leads to in one step, keeping its mode and owner.
pub(super) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = link_target(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let old = fs::metadata(&target).ok();
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Some(old) = old {
        // Only root may give a file away, and only root needs to.
        _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn link_target(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_default()
}

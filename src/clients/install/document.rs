//! A settings file as a tree that remembers its own text, so that an edit changes nothing else.

use std::collections::HashSet;
use std::path::PathBuf;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

use super::error::InstallError;
use super::file;
use crate::clients::Agent;
use crate::clients::descriptor::Syntax;
use crate::text::without_bom;

/// The marks around the JSON in a plugin's source.
const JSON_START: &str = "/* hooks */ ";
const JSON_END: &str = " /* end of hooks */";

pub(super) struct Document {
    pub(super) path: PathBuf,
    /// `None` if there is no file.
    pub(super) text: Option<String>,
    syntax: Syntax,
    root: CstRootNode,
}

impl Document {
    pub(super) fn open(path: PathBuf, agent: Agent) -> Result<Self, InstallError> {
        let syntax = agent.setup().format.syntax;
        let text = file::read(&path)?;
        let content = without_bom(text.as_deref().unwrap_or_default());
        let json = match syntax {
            _ if content.trim().is_empty() => "{}\n",
            Syntax::Json | Syntax::JsonWithComments => content,
            Syntax::Script(_) => match split_script(content) {
                Some([_, json, _]) => json,
                None => {
                    let reason = "doover did not write it".to_owned();
                    return Err(InstallError::Misshapen { path, reason });
                }
            },
        };
        let root = CstRootNode::parse(json, &grammar(syntax)).map_err(|error| {
            InstallError::Unparsable {
                path: path.clone(),
                line: error.line_display(),
                column: error.column_display(),
                reason: error.kind().to_string(),
            }
        })?;
        let document = Self {
            path,
            text,
            syntax,
            root,
        };
        match document.flaw(agent) {
            None => Ok(document),
            Some(reason) => Err(InstallError::Misshapen {
                path: document.path,
                reason,
            }),
        }
    }

    /// Why hooks cannot be added to this JSON.
    fn flaw(&self, agent: Agent) -> Option<String> {
        let Some(top) = self.root.object_value_or_create() else {
            return Some("it does not hold a JSON object".into());
        };
        let events = || agent.wire().events.iter().map(|event| event.0);
        // A client reads the last of two equal keys, and the edit would go to the first.
        let objects = [top.object_value("hooks"), Some(top)];
        let mut repeated = objects.iter().flatten().flat_map(repeated_keys);
        if let Some(key) = repeated.find(|key| key == "hooks" || events().any(|name| name == key)) {
            return Some(format!("it has the key `{key}` twice"));
        }
        let hooks = &self.value()["hooks"];
        if !hooks.is_null() && !hooks.is_object() {
            return Some("its `hooks` is not an object".into());
        }
        let event = events().find(|event| !hooks[event].is_null() && !hooks[event].is_array())?;
        Some(format!("its `hooks.{event}` is not a list"))
    }

    pub(super) fn top(&self) -> CstObject {
        self.root.object_value_or_set()
    }

    pub(super) fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The file with its edits. A plugin gets this version's code.
    pub(super) fn render(&self) -> String {
        let json = self.root.to_string();
        if let Syntax::Script(source) = self.syntax
            && let Some([before, _, after]) = split_script(source)
        {
            return format!("{before}{JSON_START}{}{JSON_END}{after}", json.trim());
        }
        let original = self.text.as_deref().unwrap_or_default();
        let mark = &original[..original.len() - without_bom(original).len()];
        format!("{mark}{json}")
    }
}

/// The code before the JSON, the JSON, and the code after it.
fn split_script(source: &str) -> Option<[&str; 3]> {
    let (before, rest) = source.split_once(JSON_START)?;
    let (json, after) = rest.rsplit_once(JSON_END)?;
    Some([before, json, after])
}

fn repeated_keys(object: &CstObject) -> Vec<String> {
    let mut seen = HashSet::new();
    let properties = object.properties().into_iter();
    properties
        .filter_map(|property| property.decoded_name())
        .filter(|key| !seen.insert(key.clone()))
        .collect()
}

/// No more lenient than the client, which would ignore the whole file.
fn grammar(syntax: Syntax) -> ParseOptions {
    ParseOptions {
        allow_comments: syntax == Syntax::JsonWithComments,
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

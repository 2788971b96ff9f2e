//! From a masked word to its fields: braces, tilde, substitutions and splitting.
//!
//! Wildcards are left live in the fields, so that a command that only reads costs no listing.

use std::ffi::{CStr, CString};

use brush_parser::word::{Parameter, ParameterExpr, WordPiece};

use super::parameter::Value;
use super::world::{MAX_VALUE, World};
use super::{Analysis, MAX_EXPANDED};
use crate::risk::syntax::{self, Lifted, braces};
use crate::risk::text::{self, ANY, SOME};

const MAX_FIELDS: usize = 50_000;
const UNREADABLE: &str = "Part of a word could not be read.";

/// The fields of one word, as they are built.
#[derive(Default)]
pub(super) struct Fields {
    done: Vec<String>,
    open: Option<String>,
    /// The characters at which unquoted expansions are split, if they are.
    separators: Option<String>,
    has_wildcards: bool,
    was_split: bool,
}

impl Fields {
    fn push(&mut self, part: &str, quoted: bool) {
        let open = self.open.get_or_insert_default();
        if open.len() > 16 * MAX_VALUE {
            open.push(ANY);
        } else if quoted || !self.has_wildcards {
            open.push_str(part);
        } else {
            open.push_str(&text::live(part));
        }
    }

    fn close(&mut self) {
        match self.done.len() {
            ..MAX_FIELDS => self.done.extend(self.open.take()),
            _ => self.open = Some(ANY.into()),
        }
    }

    pub(super) fn push_expansion(&mut self, value: &str, quoted: bool) {
        let Some(separators) = self.separators.clone().filter(|_| !quoted) else {
            return self.push(value, quoted);
        };
        for (index, part) in value.split(|c| separators.contains(c)).enumerate() {
            if index > 0 {
                self.was_split = true;
                self.close();
            }
            if !part.is_empty() {
                self.push(part, false);
            }
        }
    }

    fn push_value(&mut self, value: &Value, quoted: bool) {
        if self.separators.is_none() || quoted && !value.is_list {
            return self.push_expansion(&value.items.join(" "), quoted);
        }
        for (index, item) in value.items.iter().enumerate() {
            if index > 0 {
                self.close();
            }
            self.push_expansion(item, quoted);
        }
    }

    fn finish(mut self) -> Vec<String> {
        self.done.extend(self.open);
        self.done
    }
}

/// The home folder of a user, from the system's list of users.
fn home_of(user: &str) -> Option<String> {
    let (name, mut buffer) = (CString::new(user).ok()?, [0; 4096]);
    let (mut entry, mut found) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
    // SAFETY: the pointers are valid for the call, and the entry is read only if it was filled in.
    unsafe {
        libc::getpwnam_r(
            name.as_ptr(),
            entry.as_mut_ptr(),
            buffer.as_mut_ptr(),
            buffer.len(),
            &mut found,
        );
        Some(text::from_bytes(
            CStr::from_ptr(found.as_ref()?.pw_dir).to_bytes(),
        ))
    }
}

impl Analysis<'_> {
    /// The fields of a command's first word.
    pub(super) fn expand_name(&mut self, world: &mut World, word: &str) -> Vec<String> {
        self.split(world, word, false)
    }

    pub(super) fn expand_fields(&mut self, world: &mut World, word: &str) -> Vec<String> {
        self.split(world, word, self.may_be_zsh)
    }

    fn split(&mut self, world: &mut World, word: &str, may_stay_whole: bool) -> Vec<String> {
        let mut all = Vec::new();
        for word in braces::expand(word) {
            let mut fields = Fields {
                has_wildcards: true,
                separators: Some(String::new()),
                ..Fields::default()
            };
            if word.contains('$') {
                fields.separators = self.scalar(world, "IFS").or(Some(" \t\n".to_owned()));
            }
            self.expand_into(world, &word, false, &mut fields);
            // zsh does not split the value of a variable.
            if fields.was_split
                && may_stay_whole
                && !self.has_substitution(&word)
                && self.choose(2) == 1
            {
                fields = Fields {
                    has_wildcards: true,
                    separators: Some(String::new()),
                    ..Fields::default()
                };
                self.expand_into(world, &word, false, &mut fields);
            }
            all.extend(fields.finish());
            if all.len() > MAX_FIELDS || all.len() > 1 && !self.has_room_for(&word) {
                all.push(ANY.into());
                break;
            }
        }
        // A bracket with no partner is no wildcard, as in the command `[`.
        for field in all.iter_mut().filter(|field| !field.contains(']')) {
            *field = field.replace(&text::live("["), "[");
        }
        all
    }

    fn has_substitution(&self, word: &str) -> bool {
        let numbers = word
            .split("${")
            .filter_map(|rest| rest.split_once('}')?.0.parse().ok());
        let mut parts =
            numbers.filter_map(|number| self.lifted.get(syntax::placeholder_index(number)?));
        parts.any(|part| matches!(part, Lifted::Command { .. }))
    }

    /// A word that is neither split nor globbed, as in an assignment.
    pub(super) fn expand_text(&mut self, world: &mut World, word: &str) -> String {
        let mut fields = Fields::default();
        self.expand_into(world, word, false, &mut fields);
        fields.finish().concat()
    }

    pub(super) fn expand_pattern(&mut self, world: &mut World, word: &str) -> String {
        let mut fields = Fields {
            has_wildcards: true,
            ..Fields::default()
        };
        self.expand_into(world, word, false, &mut fields);
        fields.finish().concat()
    }

    pub(super) fn expand_into(
        &mut self,
        world: &mut World,
        word: &str,
        quoted: bool,
        fields: &mut Fields,
    ) {
        let rest = if quoted {
            word
        } else {
            self.tilde(world, word, fields)
        };
        self.pieces(world, syntax::word(rest), quoted, fields);
    }

    /// Expands a tilde at the start of a word, or after its `name=`, and returns the rest.
    fn tilde<'w>(&mut self, world: &World, word: &'w str, fields: &mut Fields) -> &'w str {
        let name_length = word
            .split_once("=~")
            .filter(|(name, _)| text::is_name(name))
            .map_or(0, |(name, _)| name.len() + 1);
        let Some(after) = word[name_length..].strip_prefix('~') else {
            return word;
        };
        let (user, rest) = after.split_at(after.find(['/', ':']).unwrap_or(after.len()));
        let folder = match user {
            "" => Some(self.home(world)),
            "+" => Some(world.cwd.clone()),
            "-" => self.scalar(world, "OLDPWD"),
            _ if user
                .trim_start_matches(['+', '-'])
                .bytes()
                .all(|byte| byte.is_ascii_digit()) =>
            {
                Some(ANY.into())
            }
            _ => home_of(user),
        };
        folder.map_or(word, |folder| {
            fields.push(&word[..name_length], true);
            fields.push(&folder, true);
            rest
        })
    }

    fn pieces(
        &mut self,
        world: &mut World,
        pieces: Option<Vec<WordPiece>>,
        quoted: bool,
        fields: &mut Fields,
    ) {
        let Some(pieces) = pieces else {
            return self.unreadable(world, fields);
        };
        for piece in pieces {
            match piece {
                WordPiece::Text(part) if part.is_empty() => {}
                WordPiece::Text(part) => fields.push(&part, quoted),
                WordPiece::SingleQuotedText(part) => fields.push(&part, true),
                WordPiece::EscapeSequence(escape) => fields.push(&escape[1..], true),
                WordPiece::DoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push("", true);
                    }
                    self.pieces(
                        world,
                        Some(inner.into_iter().map(|found| found.piece).collect()),
                        true,
                        fields,
                    );
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Positional(number),
                    ..
                }) if let Some(index) = syntax::placeholder_index(number) => {
                    if self
                        .nested(&World::new(world.cwd.clone()), |this| {
                            this.placeholder(world, index, quoted, fields)
                        })
                        .is_none()
                    {
                        fields.push(&ANY.to_string(), true);
                    }
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter(world, &expression, quoted, fields)
                }
                // Masking leaves none of the other kinds.
                _ => self.unreadable(world, fields),
            }
        }
    }

    pub(super) fn push_value(&mut self, mut value: Value, quoted: bool, fields: &mut Fields) {
        if self.expanded >= MAX_EXPANDED || !value.items.iter().all(|item| self.has_room_for(item))
        {
            value = Value::one(ANY);
        }
        for item in value
            .items
            .iter_mut()
            .filter(|_| !quoted && fields.separators.is_some())
        {
            *item = self.with_its_words(item);
        }
        fields.push_value(&value, quoted);
    }

    fn unreadable(&mut self, world: &World, fields: &mut Fields) {
        self.gave_up = true;
        self.opaque(world, UNREADABLE);
        fields.push(&ANY.to_string(), true);
    }

    fn placeholder(&mut self, world: &mut World, index: usize, quoted: bool, fields: &mut Fields) {
        match self.lifted.get(index).cloned() {
            Some(Lifted::Literal(literal)) => fields.push(&literal, true),
            // Of a long document, only what may run or assign is looked at.
            Some(Lifted::Document(body)) if body.len() > MAX_VALUE => {
                for (number, _) in body
                    .split("${")
                    .skip(1)
                    .filter_map(|rest| rest.split_once('}'))
                {
                    if let Some(index) = number
                        .parse()
                        .ok()
                        .and_then(syntax::placeholder_index)
                        .filter(|&inner| inner > index && self.spend(world))
                    {
                        self.placeholder(world, index, true, &mut Fields::default());
                    }
                }
                fields.push(&ANY.to_string(), true);
            }
            Some(Lifted::Document(body)) => {
                self.pieces(world, syntax::document(&body), true, fields)
            }
            Some(Lifted::Command { masked, source }) => {
                let mut outputs = self.outputs(world, None, |this, worlds| {
                    this.run_masked(&masked, &source, worlds)
                });
                let pick = self.choose(outputs.len());
                let output = if outputs.is_empty() {
                    String::new()
                } else {
                    outputs.swap_remove(pick)
                };
                let output = self.read_stream(&output).trim_end_matches('\n').to_owned();
                let output = self.or_nothing(output);
                self.push_value(Value::one(output), quoted, fields);
            }
            Some(Lifted::Arithmetic(masked)) => {
                let mut inner = Fields::default();
                self.pieces(world, syntax::document(&masked), true, &mut inner);
                self.arithmetic(world, &inner.finish().concat());
                fields.push(&SOME.to_string(), true);
            }
            Some(Lifted::Parameter(masked)) => match syntax::word(&masked).as_deref() {
                Some([WordPiece::ParameterExpansion(expression)]) => {
                    self.parameter(world, expression, quoted, fields)
                }
                _ => self.unreadable(world, fields),
            },
            None => self.unreadable(world, fields),
        }
    }

    /// Numbers are not worked out: any variable that the expression may assign becomes unknown.
    pub(super) fn arithmetic(&mut self, world: &mut World, expression: &str) {
        let assigns = ["=", "++", "--"]
            .iter()
            .any(|operator| expression.contains(operator));
        let words = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for name in words.filter(|word| !word.is_empty() && text::is_name(word)) {
            // The shell evaluates a variable's text in its turn, subscripts and substitutions too.
            let runs_code = |value: &String| value.contains("$(") || value.contains('`');
            if world.own(name).is_some_and(runs_code) {
                self.give_up(world);
            }
            if assigns
                && world
                    .variables
                    .get(name)
                    .is_none_or(|known| known.values.len() < 2)
            {
                world.set(name, SOME);
            }
        }
    }
}

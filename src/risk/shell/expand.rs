//! From a flat word to its fields: braces, tilde, substitutions and splitting.
//!
//! Wildcards are left live in the fields, so that a command that only reads costs no listing.

use std::ffi::{CStr, CString};

use brush_parser::word::{Parameter, ParameterExpr, WordPiece};

use super::fields::{Fields, MAX_FIELDS, Value};
use super::world::{MAX_VALUE, World};
use super::{Analysis, Dialect, MAX_EXPANDED};
use crate::risk::marked::{self, ANY, SOME};
use crate::risk::syntax::{self, Lifted, Quoting, braces};

const UNREADABLE: &str = "Part of a word could not be read.";

/// The home folder of a user, from the system's list of users.
fn home_of(user: &str) -> Option<String> {
    let name = CString::new(user).ok()?;
    let mut buffer = [0; 4096];
    let mut entry = std::mem::MaybeUninit::uninit();
    let mut found = std::ptr::null_mut();
    // SAFETY: the pointers are valid for the call, and the entry is read only if it was filled in.
    unsafe {
        libc::getpwnam_r(
            name.as_ptr(),
            entry.as_mut_ptr(),
            buffer.as_mut_ptr(),
            buffer.len(),
            &mut found,
        );
        Some(marked::from_bytes(
            CStr::from_ptr(found.as_ref()?.pw_dir).to_bytes(),
        ))
    }
}

impl Analysis<'_> {
    /// The fields of a command's first word.
    pub(super) fn expand_name(&mut self, world: &mut World, word: &str) -> Vec<String> {
        self.fields_of(world, word, Dialect::Bash)
    }

    pub(super) fn expand_fields(&mut self, world: &mut World, word: &str) -> Vec<String> {
        self.fields_of(world, word, self.dialect)
    }

    fn fields_of(&mut self, world: &mut World, word: &str, dialect: Dialect) -> Vec<String> {
        let mut all = Vec::new();
        for word in braces::expand(word) {
            for field in self.split(world, &word, dialect) {
                if self.has_null_globs
                    && field.contains(marked::is_wildcard)
                    && self.choose_failure()
                {
                    world.supposes_failure = true;
                } else {
                    all.push(self.as_zsh_field(world, field));
                }
            }
            if all.len() > MAX_FIELDS || all.len() > 1 && !self.has_room_for(&word) {
                all.push(ANY.into());
                break;
            }
        }
        // A bracket with no partner is no wildcard, as in the command `[`.
        for field in all.iter_mut().filter(|field| !field.contains(']')) {
            *field = field.replace(&marked::live("["), "[");
        }
        all
    }

    /// The fields of a word that has no braces left.
    fn split(&mut self, world: &mut World, word: &str, dialect: Dialect) -> Vec<String> {
        let separators = if word.contains('$') {
            self.scalar(world, "IFS").unwrap_or(" \t\n".to_owned())
        } else {
            String::new()
        };
        let mut fields = Fields::split_at(separators);
        self.expand_into(world, word, Quoting::Bare, &mut fields);
        // zsh does not split the value of a variable.
        let may_stay_whole = dialect == Dialect::BashOrZsh && !self.has_substitution(word);
        if fields.was_split() && may_stay_whole && self.choose(2) == 1 {
            fields = Fields::split_at(String::new());
            self.expand_into(world, word, Quoting::Bare, &mut fields);
        }
        fields.finish()
    }

    fn has_substitution(&self, word: &str) -> bool {
        let mut parts = syntax::placeholders_in(word).filter_map(|index| self.lifted.get(index));
        parts.any(|part| matches!(part, Lifted::Command { .. }))
    }

    /// A word that is neither split nor globbed, as in an assignment.
    pub(super) fn expand_text(&mut self, world: &mut World, word: &str) -> String {
        let mut fields = Fields::default();
        self.expand_into(world, word, Quoting::Bare, &mut fields);
        fields.finish().concat()
    }

    pub(super) fn expand_pattern(&mut self, world: &mut World, word: &str) -> String {
        let mut fields = Fields::of_pattern();
        self.expand_into(world, word, Quoting::Bare, &mut fields);
        fields.finish().concat()
    }

    pub(super) fn expand_into(
        &mut self,
        world: &mut World,
        word: &str,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let rest = if quoting == Quoting::Quoted {
            word
        } else {
            self.tilde(world, word, fields)
        };
        self.pieces(world, syntax::word(rest), quoting, fields);
    }

    /// Expands a tilde at the start of a word, or after its `name=`, and returns the rest.
    fn tilde<'w>(&mut self, world: &World, word: &'w str, fields: &mut Fields) -> &'w str {
        let name_length = word
            .split_once("=~")
            .filter(|(name, _)| marked::is_name(name))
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
            _ => home_of(user).or_else(|| self.named_folder(world, user)),
        };
        folder.map_or(word, |folder| {
            fields.push(&word[..name_length], Quoting::Quoted);
            fields.push(&folder, Quoting::Quoted);
            rest
        })
    }

    pub(super) fn pieces(
        &mut self,
        world: &mut World,
        pieces: Option<Vec<WordPiece>>,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        let Some(pieces) = pieces else {
            return self.unreadable(world, fields);
        };
        for piece in pieces {
            match piece {
                WordPiece::Text(part) if part.is_empty() => {}
                WordPiece::Text(part) => fields.push(&part, quoting),
                WordPiece::SingleQuotedText(part) => fields.push(&part, Quoting::Quoted),
                WordPiece::EscapeSequence(escape) => fields.push(&escape[1..], Quoting::Quoted),
                WordPiece::DoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push("", Quoting::Quoted);
                    }
                    self.pieces(
                        world,
                        Some(inner.into_iter().map(|found| found.piece).collect()),
                        Quoting::Quoted,
                        fields,
                    );
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Positional(number),
                    ..
                }) if let Some(index) = syntax::placeholder_index(number) => {
                    if self
                        .nested(&World::new(world.cwd.clone()), |this| {
                            this.placeholder(world, index, quoting, fields)
                        })
                        .is_none()
                    {
                        fields.push_mark(ANY);
                    }
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.parameter(world, &expression, quoting, fields)
                }
                // Flattening leaves none of the other kinds.
                _ => self.unreadable(world, fields),
            }
        }
    }

    pub(super) fn push_value(&mut self, mut value: Value, quoting: Quoting, fields: &mut Fields) {
        if self.expanded >= MAX_EXPANDED || !value.items.iter().all(|item| self.has_room_for(item))
        {
            value = Value::one(ANY);
        }
        for item in value.items.iter_mut().filter(|_| fields.splits(quoting)) {
            *item = self.with_its_words(item);
        }
        fields.push_value(&value, quoting);
    }

    fn unreadable(&mut self, world: &World, fields: &mut Fields) {
        self.gave_up = true;
        self.opaque(world, UNREADABLE);
        fields.push_mark(ANY);
    }

    fn placeholder(
        &mut self,
        world: &mut World,
        index: usize,
        quoting: Quoting,
        fields: &mut Fields,
    ) {
        match self.lifted.get(index).cloned() {
            Some(Lifted::Literal(literal)) => fields.push(&literal, Quoting::Quoted),
            Some(Lifted::Document(body)) if body.len() > MAX_VALUE => {
                self.skim_document(world, &body, index);
                fields.push_mark(ANY);
            }
            Some(Lifted::NullGlob) => self.has_null_globs = true,
            Some(Lifted::Unbraced(spelled)) => self.unbraced(world, &spelled, quoting, fields),
            Some(Lifted::Document(body)) => {
                self.pieces(world, syntax::document(&body), Quoting::Quoted, fields)
            }
            Some(Lifted::Command { flat, source }) => {
                let output = self.substitute(world, &flat, &source);
                self.push_value(Value::one(output), quoting, fields);
            }
            Some(Lifted::Arithmetic(flat)) => {
                let mut inner = Fields::default();
                self.pieces(world, syntax::document(&flat), Quoting::Quoted, &mut inner);
                self.arithmetic(world, &inner.finish().concat());
                fields.push_mark(SOME);
            }
            Some(Lifted::Parameter(flat)) => self.braced(world, &flat, quoting, fields),
            None => self.unreadable(world, fields),
        }
    }

    /// Of a long document, only what may run or assign is looked at.
    fn skim_document(&mut self, world: &mut World, body: &str, own_index: usize) {
        for index in syntax::placeholders_in(body).filter(|&index| index > own_index) {
            let is_plain = matches!(self.lifted.get(index), Some(Lifted::Unbraced(_)));
            if !is_plain && self.spend(world) {
                self.placeholder(world, index, Quoting::Quoted, &mut Fields::default());
            }
        }
    }

    fn braced(&mut self, world: &mut World, flat: &str, quoting: Quoting, fields: &mut Fields) {
        if self.in_zsh_braces(world, flat, quoting, fields) {
            return;
        }
        match syntax::word(flat).as_deref() {
            Some([WordPiece::ParameterExpansion(expression)]) => {
                self.parameter(world, expression, quoting, fields)
            }
            _ => self.unreadable(world, fields),
        }
    }

    /// Numbers are not worked out: any variable that the expression may assign becomes unknown.
    pub(super) fn arithmetic(&mut self, world: &mut World, expression: &str) {
        let assigns = ["=", "++", "--"]
            .iter()
            .any(|operator| expression.contains(operator));
        let words = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for name in words.filter(|word| !word.is_empty() && marked::is_name(word)) {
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

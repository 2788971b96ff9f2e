//! The fields that one word expands to, and the values that go into them.

use super::world::MAX_VALUE;
use crate::risk::marked::{self, ANY};
use crate::risk::syntax::Quoting;

pub(super) const MAX_FIELDS: usize = 50_000;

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
    /// For a pattern: its wildcards are live, and it stays one field.
    pub(super) fn of_pattern() -> Self {
        Self {
            has_wildcards: true,
            ..Self::default()
        }
    }

    /// For the arguments of a command.
    pub(super) fn split_at(separators: String) -> Self {
        Self {
            separators: Some(separators),
            ..Self::of_pattern()
        }
    }

    pub(super) fn splits(&self, quoting: Quoting) -> bool {
        quoting == Quoting::Bare && self.separators.is_some()
    }

    pub(super) fn was_split(&self) -> bool {
        self.was_split
    }

    pub(super) fn push_mark(&mut self, mark: char) {
        self.push(&mark.to_string(), Quoting::Quoted);
    }

    pub(super) fn push(&mut self, part: &str, quoting: Quoting) {
        let open = self.open.get_or_insert_default();
        if open.len() > 16 * MAX_VALUE {
            open.push(ANY);
        } else if quoting == Quoting::Quoted || !self.has_wildcards {
            open.push_str(part);
        } else {
            open.push_str(&marked::live(part));
        }
    }

    fn close(&mut self) {
        match self.done.len() {
            ..MAX_FIELDS => self.done.extend(self.open.take()),
            _ => self.open = Some(ANY.into()),
        }
    }

    pub(super) fn push_expansion(&mut self, value: &str, quoting: Quoting) {
        let Some(separators) = self.separators.clone().filter(|_| quoting == Quoting::Bare) else {
            return self.push(value, quoting);
        };
        for (index, part) in value.split(|c| separators.contains(c)).enumerate() {
            if index > 0 {
                self.was_split = true;
                self.close();
            }
            if !part.is_empty() {
                self.push(part, Quoting::Bare);
            }
        }
    }

    pub(super) fn push_value(&mut self, value: &Value, quoting: Quoting) {
        if self.separators.is_none() || quoting == Quoting::Quoted && !value.is_list {
            return self.push_expansion(&value.items.join(" "), quoting);
        }
        for (index, item) in value.items.iter().enumerate() {
            if index > 0 {
                self.close();
            }
            self.push_expansion(item, quoting);
        }
    }

    pub(super) fn finish(mut self) -> Vec<String> {
        self.done.extend(self.open);
        self.done
    }
}

/// What a parameter holds. No items means that it is unset.
pub(super) struct Value {
    pub items: Vec<String>,
    /// Each item is a field of its own, even in quotes.
    pub is_list: bool,
}

impl Value {
    pub(super) const UNSET: Self = Self {
        items: Vec::new(),
        is_list: false,
    };

    pub(super) fn one(item: impl Into<String>) -> Self {
        Self {
            items: vec![item.into()],
            is_list: false,
        }
    }
}

//! The net change of several actions: what they did together, without what came and went in between.

use anyhow::Result;

use super::select;
use super::{Content, Purpose, Request, What, content, shown_content};
use crate::model::{Action, Chain, Change, Subject, chains};
use crate::store::Store;
use crate::text::diff;

pub(crate) struct Net {
    /// Oldest first.
    pub actions: Vec<Action>,
    /// In the order of their subjects.
    pub changes: Vec<NetChange>,
}

#[derive(Clone, Debug)]
pub(crate) struct NetChange {
    /// From before the first action to after the last.
    pub change: Change,
    /// The single changes, newest first, if someone else changed the subject between two of them.
    interrupted: Vec<Change>,
}

impl Net {
    pub(crate) fn of(store: &Store, what: What) -> Result<Self> {
        let request = Request {
            purpose: Purpose::Compare,
            ..Request::new(what)
        };
        let selection = select::select(store, &request)?;
        let differs = |net: &NetChange| !net.change.before.same(&net.change.after);
        Ok(Self {
            changes: chains(&selection.links)
                .map(NetChange::of)
                .filter(differs)
                .collect(),
            actions: selection.actions,
        })
    }

    pub(crate) fn find(&self, subject: &Subject) -> Option<&NetChange> {
        let at = self
            .changes
            .binary_search_by(|net| net.change.subject.cmp(subject));
        at.ok().map(|at| &self.changes[at])
    }
}

impl NetChange {
    pub(super) fn of(chain: &Chain) -> Self {
        let changes = || chain.iter().map(|link| &link.change);
        let newest = &chain[0].change;
        let oldest = &chain[chain.len() - 1].change;
        let is_unbroken = changes()
            .zip(changes().skip(1))
            .all(|(newer, older)| newer.before.same_body_and_mode(&older.after));
        Self {
            change: Change {
                before: oldest.before.clone(),
                worth: changes()
                    .map(|change| change.worth)
                    .min()
                    .unwrap_or_default(),
                ..newest.clone()
            },
            interrupted: if is_unbroken {
                Vec::new()
            } else {
                changes().cloned().collect()
            },
        }
    }

    /// What the subject would hold without these actions. Lines that others wrote between them stay, where that merges.
    pub(crate) fn old_content(&self, store: &Store) -> Content {
        self.without_own_lines(store).map_or_else(
            || shown_content(store, &self.change.subject, &self.change.before),
            Content::Bytes,
        )
    }

    /// `None` unless others wrote between the actions, and their lines can be told apart.
    pub(crate) fn without_own_lines(&self, store: &Store) -> Option<Vec<u8>> {
        let read = |state| content(store, &self.change.subject, state);
        let mut text = read(&self.interrupted.first()?.after).bytes()?.to_vec();
        for change in &self.interrupted {
            text = diff::merge_text(
                read(&change.after).bytes()?,
                &text,
                read(&change.before).bytes()?,
            )?;
        }
        Some(text)
    }
}

//! A preview of a table or of a SQLite file, as its changed rows.

use std::path::Path;
use std::sync::Arc;

use super::{Compare, Preview};
use crate::model::{State, Subject};
use crate::recover::Net;
use crate::recover::browse::{self, Moment};
use crate::resources::sql::{self, Limits, States};
use crate::store::Store;
use crate::text::highlight::TextDiff;
use crate::text::visible;

const LIMITS: Limits = Limits {
    rows: 2_000,
    cell_columns: 36,
};

/// The two states of a subject that are compared over several actions.
pub(super) fn net_states(
    store: &Store,
    net: &Net,
    subject: &Subject,
    compare: Compare,
) -> Option<[State; 2]> {
    let change = net.find(subject).map(|one| &one.change);
    let last = Moment::After(net.actions.last()?.id);
    let state_at = |moment| browse::state_at(store, subject, moment).ok()?;
    let after = change
        .map(|change| change.after.clone())
        .or_else(|| state_at(last));
    let before = change.map(|change| change.before.clone()).or(after.clone());
    let [old, new] = compare.sides(before, after, state_at(Moment::Now));
    Some([old?, new?])
}

impl Preview {
    /// Gives whether the subject has rows, and they are now what the preview shows.
    pub(super) fn show_rows(&mut self, store: &Store, subject: &Subject, states: States) -> bool {
        match sql::grid(store, subject, states, LIMITS) {
            Some(Ok(mut lines)) if !lines.is_empty() => {
                // The pane's own title names the table already.
                let (title, _) = &mut lines[0].pieces[0];
                if let Some(rest) = title.strip_prefix(&format!("{}: ", self.title)) {
                    *title = rest.to_owned();
                }
                let text: String = lines.iter().map(|line| line.text() + "\n").collect();
                self.text = Some(Arc::new(TextDiff::whole(Path::new(""), text.into_bytes())));
                self.rows = Some(lines.into());
            }
            Some(Ok(_)) => self.notes.push("No row or table differs.".to_owned()),
            Some(Err(error)) => {
                let why = format!("Its rows cannot be shown: {error:#}.");
                self.notes.push(visible(&why).into_owned());
            }
            None => {}
        }
        self.rows.is_some()
    }
}

//! Telling the person and the agent of the only copies that a command took away.

use std::path::Path;

use crate::model::{ActionId, Change, Subject, Worth, sqlite_database_of};
use crate::record::Recorder;
use crate::text::FileNames;

/// The only copies that have gone, and that undo can return.
#[derive(Default)]
pub(in crate::record) struct TakenAway {
    names: FileNames,
    has_overwritten: bool,
}

impl TakenAway {
    /// The changes must come in order.
    pub(in crate::record) fn note(&mut self, change: &Change, project: &Path, home: &Path) {
        if change.worth != Worth::OnlyCopy || change.lost().is_some() {
            return;
        }
        // Rows may go from a SQLite database while only its log changes.
        let database = change.subject.file().and_then(sqlite_database_of);
        let database = database.map(|path| Subject::Path(path.to_owned()));
        let subject = database.as_ref().unwrap_or(&change.subject);
        self.names.push(subject.short_label(project, home));
        self.has_overwritten |= !change.after.is_absent();
    }
}

impl Recorder<'_> {
    pub(in crate::record) fn announce_only_copies(&mut self, id: ActionId, gone: &TakenAway) {
        let names = &gone.names;
        if names.count() == 0 || !self.markers().is_news(&["only copies", &id.to_string()]) {
            return;
        }
        let verb = if gone.has_overwritten {
            "discarded the only copy of the work in"
        } else {
            "deleted the only copy of"
        };
        let it = if names.count() == 1 { "it" } else { "them" };
        self.say(&format!(
            "#{id} {verb} {names}. `doover undo {id}` brings {it} back."
        ));
        self.tell_agent(&format!(
            "doover: your command {verb} {names}, which git cannot return. If that was not intended, \
             run `doover undo {id}` to bring {it} back."
        ));
    }
}

//! Databases as a kind of resource.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::image::Image;
use super::memo::Memo;
use super::table::item::{self, Item, Rows};
use super::table::shelf::Shelf;
use super::{capture, restore, sql_file, sqlite_files, steps, view};
use crate::model::{
    Action, Blocked, Chain, Change, Effect, Hash, Link, Seen, State, Step, Subject,
};
use crate::resources::{
    Asked, Capture, Compared, CopiedFile, Found, Judge, Readings, ResourceKind, ShownAs, Stage,
    Whereabouts, Written,
};
use crate::risk::{DatabaseHarm, Risk};
use crate::store::Store;
use crate::text::diff::MAX_TEXT_BYTES;
use crate::text::visible;

/// The last image of a database is kept this long after it last changed, to save reading it all again.
const CACHED_FOR: Duration = Duration::from_hours(7 * 24);

pub(in crate::resources) struct Databases;

impl ResourceKind for Databases {
    fn owns(&self, subject: &Subject) -> bool {
        subject.database_item().is_some()
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts::ThisMachine
    }

    fn is_at_risk(&self, risk: &Risk) -> bool {
        (risk.database_calls.iter()).any(|call| call.harm != DatabaseHarm::Unknown)
    }

    fn read_before(
        &self,
        capture: &mut Capture,
        risk: &Risk,
        stage: Stage,
        before: &mut Readings,
    ) -> Result<()> {
        let settings = capture.store.settings();
        let is_wanted = self.is_at_risk(risk) || risk.is_opaque() && settings.snapshot_unknown;
        if stage == Stage::AfterProject && settings.databases.is_on && is_wanted {
            capture::read_before(capture, risk, before);
        }
        Ok(())
    }

    fn read_after(
        &self,
        capture: &mut Capture,
        before: &Readings,
        after: &mut Readings,
    ) -> Result<()> {
        capture::read_after(capture, before, after);
        Ok(())
    }

    fn add_changes(&self, compared: &Compared, found: &mut Vec<Found>) -> Result<()> {
        capture::add_changes(compared, found)
    }

    fn content_of_state(&self, state: &State) -> Vec<Hash> {
        let item = Item::of(state).ok().flatten().unwrap_or_default();
        item.blocks().iter().map(|block| block.hash).collect()
    }

    fn content_of_readings(&self, store: &Store, readings: &Readings) -> Vec<Hash> {
        content_of_images(store, readings.databases.iter().filter_map(|one| one.image))
    }

    fn cached_content(&self, store: &Store) -> Vec<Hash> {
        let memos = Memo::recent(store, CACHED_FOR);
        content_of_images(store, memos.into_iter().filter_map(|memo| memo.image))
    }

    fn destroys(&self, store: &Store, action: &Action, change: &Change) -> bool {
        if change.after == State::Unread {
            // To stop a container is no harm, although what it held cannot be read afterwards.
            return action.effect != Effect::Externalizing;
        }
        let takes_away = || {
            let before = Item::of(&change.before)?;
            let after = Item::of(&change.after)?;
            view::takes_away(&Shelf::new(store), before.as_ref(), after.as_ref())
        };
        takes_away().unwrap_or(true)
    }

    /// Items are only ever looked at a whole database at a time, in [`ResourceKind::plan`].
    fn now(&self, _store: &Store, asked: &[&Asked]) -> Vec<Seen> {
        vec![Err(Blocked::Unreadable); asked.len()]
    }

    fn is_same(&self, _subject: &Subject, one: &State, other: &State) -> bool {
        let (Ok(Some(mut ours)), Ok(Some(theirs))) = (Item::of(one), Item::of(other)) else {
            return one == other;
        };
        // What a default will give is not known beforehand.
        if let Some((table, wanted)) = ours.table.as_mut().zip(theirs.rows())
            && wanted.has_defaults
            && table.rows.as_ref().map(Rows::count) == Some(wanted.count())
        {
            table.rows = Some(wanted.clone());
        }
        item::same(Some(&ours), Some(&theirs))
    }

    fn plan(&self, judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
        let own = self.take_own(links);
        let mut steps = steps::plan(judge, &own, &|subject, merges| {
            judge.choice_for(subject, merges)
        })?;
        if !judge.is_a_glance() {
            steps.extend(sqlite_files::plan(judge, links)?);
        }
        Ok(steps)
    }

    fn write(&self, store: &Store, steps: &[&Step]) -> Vec<Written> {
        let database_of = |step: &Step| {
            step.subject
                .database_item()
                .map(|item| item.database.clone())
        };
        let mut written = Vec::new();
        for own in steps.chunk_by(|one, next| database_of(one) == database_of(next)) {
            written.extend(
                database_of(own[0])
                    .iter()
                    .flat_map(|database| restore::write(store, database, own)),
            );
        }
        written
    }

    fn label(&self, subject: &Subject, _base: &Path) -> String {
        let name = subject.database_item().map(ToString::to_string);
        visible(&name.unwrap_or_default()).into_owned()
    }

    fn json_name(&self, _subject: &Subject) -> &'static str {
        "database"
    }

    fn shown_as(&self, _subject: &Subject) -> ShownAs {
        ShownAs::Document
    }

    /// Its SQL, and then a line for each row, as far as text is ever shown or searched.
    fn bytes(&self, store: &Store, subject: &Subject, value: &[u8]) -> Vec<u8> {
        let Some((name, item)) = subject
            .database_item()
            .zip(item::decode::<Item>(value).ok())
        else {
            return Vec::new();
        };
        let mut text = view::definition(name.database.engine, &name.id, &item);
        let _ = Shelf::new(store).each_row(item.blocks(), |row| {
            let line = view::row_text(row, "\t");
            anyhow::ensure!(text.len() + line.len() < MAX_TEXT_BYTES, "there is more");
            text += &line.replace('\0', " ");
            text.push('\n');
            Ok(())
        });
        text.into_bytes()
    }

    fn copies(&self, store: &Store, chains: &[&Chain]) -> Result<Vec<CopiedFile>> {
        let scripts = steps::by_database(chains)
            .map(|(database, own)| sql_file::script(store, database, own));
        scripts.collect()
    }
}

fn content_of_images(store: &Store, images: impl Iterator<Item = Hash>) -> Vec<Hash> {
    let shelf = Shelf::new(store);
    let mut content = Vec::new();
    for hash in images {
        content.push(hash);
        content.extend(Image::load(&shelf, &hash).unwrap_or_default().blocks());
    }
    content
}

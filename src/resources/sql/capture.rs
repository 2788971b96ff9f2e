//! Saving a project's databases before a command, reading them again after it, and listing what differs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::engine::Obstacle;
use super::find::{self, Aim, Login};
use super::image::Image;
use super::memo::SettingsFile;
use super::merge::excuse_orphans;
use super::table::item::Item;
use super::table::shelf::Shelf;
use super::visit::{Purpose, Visit, logins_for};
use crate::model::{
    Change, Database, DatabaseItem, DatabaseReading, Ending, Gap, GapCause, Hash, ItemId, State,
    Subject,
};
use crate::resources::{Capture, Compared, Found, Readings, Site};
use crate::risk::{self, DatabaseCall, Risk};
use crate::settings::Settings;
use crate::store::{Store, diagnostics};
use crate::text::visible;

const WARMING_TIME: Duration = Duration::from_mins(10);

/// A database, with each way to log in to it.
pub(super) struct Candidate {
    pub database: Database,
    pub logins: Vec<Login>,
    pub site: Site,
    /// The settings that were read to find it.
    files: Vec<SettingsFile>,
}

pub(super) fn is_left_out(settings: &Settings, database: &Database) -> bool {
    let mut skipped = settings.databases.skipped.iter();
    skipped.any(|setting| find::is_meant_by(setting, database))
}

fn logins_named_by(settings: &Settings, calls: &[DatabaseCall]) -> Vec<Login> {
    let named = |call| match find::aim_of(settings, call) {
        Aim::These(logins) => logins,
        Aim::TheProjects | Aim::Unknown => Vec::new(),
    };
    calls.iter().flat_map(named).collect()
}

/// Those of the projects, and then those that the command names.
pub(super) fn candidates(
    settings: &Settings,
    sites: &[Site],
    calls: &[DatabaseCall],
) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for (nth, site) in sites.iter().enumerate() {
        let files = RefCell::new(Vec::new());
        let reader = |path: &Path| {
            let bytes = find::read_bytes(path)?;
            files.borrow_mut().push(SettingsFile::of(path, &bytes));
            Some(bytes)
        };
        let findings = find::in_project(settings, site, &reader);
        let of_command = logins_named_by(settings, if nth == 0 { calls } else { &[] });
        for login in findings.into_iter().map(|one| one.login).chain(of_command) {
            match candidates
                .iter_mut()
                .find(|it| it.database == login.database)
            {
                Some(known) => known.logins.push(login),
                None => candidates.push(Candidate {
                    database: login.database.clone(),
                    logins: vec![login],
                    site: site.clone(),
                    files: files.borrow().clone(),
                }),
            }
        }
    }
    candidates
}

impl Candidate {
    pub(super) fn visit<'a>(&'a self, store: &'a Store<'a>, purpose: Purpose) -> Result<Visit<'a>> {
        let site = Some(&self.site);
        let mut visit = Visit::begin(store, &self.database, &self.logins, site, purpose)?;
        visit.remember(&self.files).map(|()| visit)
    }
}

pub(super) fn name_of(database: &Database) -> String {
    visible(&format!("database {database}")).into_owned()
}

fn subject_of(database: &Database, id: &ItemId) -> Subject {
    Subject::Database(Box::new(DatabaseItem {
        database: database.clone(),
        id: id.clone(),
    }))
}

fn note_failure(capture: &mut Capture, database: &Database, error: &anyhow::Error) {
    let why = Obstacle::cause_of(error);
    if why == GapCause::DatabaseFailed {
        let text = format!("{}: {error:#}", name_of(database));
        diagnostics::note(capture.store.settings(), "database", text);
    }
    Gap::note(capture.gaps, why, || name_of(database));
}

fn note_unread(gaps: &mut Vec<Gap>, database: &Database, image: &Image) {
    let label = |id: &ItemId| subject_of(database, id).label("/".as_ref());
    for id in &image.forbidden {
        Gap::note(gaps, GapCause::DatabaseForbidden, || label(id));
    }
    for id in image.late() {
        Gap::note(gaps, GapCause::DatabaseOutOfTime, || label(id));
    }
}

pub(super) fn read_before(capture: &mut Capture, risk: &Risk, before: &mut Readings) {
    let store = capture.store;
    let settings = store.settings();
    let purpose = Purpose::Record(Instant::now() + capture.time_for_a_read());
    let shelf = Shelf::new(store);
    let mut identities = BTreeSet::new();
    for candidate in candidates(settings, &capture.sites, &risk.database_calls) {
        let database = candidate.database.clone();
        if is_left_out(settings, &database) {
            continue;
        }
        match (candidate.visit(store, purpose)).and_then(|mut visit| visit.image(&shelf)) {
            Ok((hash, image)) => {
                note_unread(capture.gaps, &database, &image);
                // A socket and a port can lead to the same database.
                let is_alias = !image.items.is_empty() && !identities.insert(image.identity);
                before.databases.push(DatabaseReading {
                    database,
                    image: (!is_alias).then_some(hash),
                });
            }
            Err(error) => note_failure(capture, &database, &error),
        }
    }
}

/// A database that cannot be read now gets a reading with no image.
pub(super) fn read_after(capture: &mut Capture, before: &Readings, after: &mut Readings) {
    let store = capture.store;
    let purpose = Purpose::Compare(Instant::now() + capture.time_for_a_read());
    let shelf = Shelf::new(store);
    let saved = before.databases.iter().filter(|one| one.image.is_some());
    for DatabaseReading { database, .. } in saved {
        let mut logins = logins_for(store, database, &[]);
        let mut own = capture
            .command
            .map_or(Vec::new(), |command| logins_of(store, command));
        own.retain(|login| login.database == *database);
        logins.splice(..0, own);
        let visit = Visit::begin(store, database, &logins, None, purpose);
        let image = visit.and_then(|mut visit| visit.image(&shelf));
        match &image {
            Ok((_, image)) => note_unread(capture.gaps, database, image),
            Err(error) => note_failure(capture, database, error),
        }
        after.databases.push(DatabaseReading {
            database: database.clone(),
            image: image.ok().map(|(hash, _)| hash),
        });
    }
}

/// A password that only the command had is kept nowhere, so the command is analysed again.
fn logins_of(store: &Store, (command, cwd): (&str, &Path)) -> Vec<Login> {
    let settings = store.settings();
    let situation = risk::Situation {
        cwd,
        env: &settings.env,
        user_rules: &settings.user_rules(),
        glob_time: settings.glob_time,
    };
    logins_named_by(
        settings,
        &risk::of_command(command, &situation).database_calls,
    )
}

pub(super) fn add_changes(compared: &Compared, found: &mut Vec<Found>) -> Result<()> {
    let shelf = Shelf::new(compared.store);
    for old in &compared.before.databases {
        let mut later = compared.after.databases.iter();
        let new = later.find(|new| new.database == old.database && new.image != old.image);
        let (Some(old_image), Some(new)) = (old.image, new) else {
            continue;
        };
        let load = |hash: Hash| Image::load(&shelf, &hash);
        let changes = between(
            &shelf,
            &old.database,
            &load(old_image)?,
            new.image.map(load).transpose()?,
        );
        found.extend(changes.into_iter().map(|change| Found {
            change,
            no_later_than: i64::MAX,
        }));
    }
    Ok(())
}

/// With no image of afterwards, all that was saved is kept on record: the server may have gone with its volume.
pub(super) fn between(
    shelf: &Shelf,
    database: &Database,
    old: &Image,
    new: Option<Image>,
) -> Vec<Change> {
    let change = |id: &ItemId, before: Option<&Item>, after: State| {
        Change::new(subject_of(database, id), Item::state(before), after)
    };
    let Some(new) = new else {
        let saved = old.items.iter().filter(|(_, item)| item.can_be_made());
        let unread = |(id, item)| change(id, Some(item), State::Unread);
        return saved.map(unread).collect();
    };
    let ids: BTreeSet<&ItemId> = old.items.keys().chain(new.items.keys()).collect();
    let changed = |id: &ItemId| {
        let after = match (old.items.get(id), new.items.get(id)) {
            (Some(old), Some(new)) if old.is_unread() && old.same_definition(new) => return None,
            (Some(old), Some(new)) if old.same(new) && !new.is_behind(old) => return None,
            (Some(_), Some(new)) if new.is_unread() => State::Unread,
            (_, new) => Item::state(new),
        };
        let mut before = old.items.get(id).cloned();
        if let Some(item) = &mut before {
            // If this fails, an undo only holds those rows back. The change must be on record all the same.
            let _ = excuse_orphans(shelf, database.engine, &old.items, item, new.items.get(id));
        }
        Some(change(id, before.as_ref(), after))
    };
    ids.into_iter().filter_map(changed).collect()
}

/// Takes an image of each of a project's databases, so that the next command finds little left to read.
pub(crate) fn warm(store: &Store, site: Site) -> Result<()> {
    let settings = store.settings();
    if !settings.databases.is_on {
        return Ok(());
    }
    let purpose = Purpose::WarmUp(Instant::now() + WARMING_TIME);
    let shelf = Shelf::new(store);
    for candidate in candidates(settings, &[site], &[]) {
        // A connection of ours must not stand in a running command's way.
        let unsettled = store.journal().unsettled()?;
        let mut open = unsettled
            .iter()
            .filter(|action| action.ending == Ending::Open);
        if open.any(|action| action.started_at.age() < WARMING_TIME) {
            break;
        }
        if !is_left_out(settings, &candidate.database) {
            // The next command meets the same obstacle, and says so.
            let _ = (candidate.visit(store, purpose)).and_then(|mut visit| visit.image(&shelf));
        }
    }
    Ok(())
}

//! One visit to one database: finding a login, checking who listens, connecting, and taking an image.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::engine::{self, Access, Door, Listed, Obstacle, Patience, Session};
use super::find::{self, Login, Pieces, Reader};
use super::image::{Image, Scope};
use super::listener::{self, Entrance};
use super::memo::{Memo, SettingsFile, Turn};
use super::table::shelf::Shelf;
use crate::disk;
use crate::model::{Database, GapCause, Hash, Place};
use crate::resources::Site;
use crate::settings::Settings;
use crate::store::Store;

/// No server gives up its rows faster. A table that would not be read in time at this rate is not begun.
const BEST_BYTES_PER_SECOND: f64 = 400e6;
const RESTORE_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// A command or a person is waiting.
    Record(Instant),
    /// The same, after a command. A table that there was no time for before it is not begun now.
    Compare(Instant),
    /// In the background. It gives way to any other visit.
    WarmUp(Instant),
    Plan,
    Restore,
}

pub(super) struct Visit<'a> {
    store: &'a Store<'a>,
    database: &'a Database,
    purpose: Purpose,
    memo: Memo,
    /// `None` if the server has no such database.
    pub session: Option<Box<dyn Session>>,
    /// `None` for a SQLite file.
    way_in: Option<(Login, Door)>,
    turn: Option<Turn>,
}

impl Purpose {
    fn patience(self) -> Patience {
        match self {
            Self::Record(deadline) | Self::Compare(deadline) | Self::WarmUp(deadline) => Patience {
                deadline: Some(deadline),
            },
            Self::Plan | Self::Restore => Patience::ENDLESS,
        }
    }

    fn take_turn(self, store: &Store, database: &Database) -> Result<Turn> {
        let left = self.patience().time_left().unwrap_or_default();
        let (patience, grace) = match self {
            // What a warm-up is reading is what this visit would have to read.
            Self::Record(_) | Self::Compare(_) => (left / 2, left / 4),
            Self::WarmUp(_) => (Duration::ZERO, Duration::ZERO),
            Self::Plan | Self::Restore => (Duration::ZERO, RESTORE_WAIT),
        };
        Turn::take(store, database, patience, grace)
    }
}

/// The logins for a database that was saved before: from `sites`, from wherever it has been found, or else from the saved
/// copy of settings that are gone.
pub(super) fn logins_for(store: &Store, database: &Database, sites: &[Site]) -> Vec<Login> {
    if matches!(database.place, Place::File(_)) {
        return Vec::new();
    }
    let settings = store.settings();
    let memo = Memo::of(store, database);
    let mut logins = Vec::new();
    let as_saved = |path: &Path| {
        let file = memo.files.iter().find(|file| file.path == path)?;
        Shelf::new(store).get(&file.content).ok()
    };
    let readers: [Reader; 2] = [&find::read_bytes, &as_saved];
    let sites: Vec<Site> = sites.iter().cloned().chain(memo.sites()).collect();
    let attempts = readers
        .iter()
        .flat_map(|reader| sites.iter().map(move |site| (site, reader)));
    for (site, reader) in attempts {
        let findings = find::in_project(settings, site, *reader);
        logins.extend(findings.into_iter().map(|finding| finding.login));
        if logins.iter().any(|login| login.database == *database) {
            logins.retain(|login| login.database == *database);
            return logins;
        }
    }
    // Only a command named it. A login to the same server may do, or the client's own ways to a password.
    logins.retain(|login| login.database.place == database.place);
    logins.extend(own_login(settings, database, memo.user.clone()));
    for login in &mut logins {
        login.database.clone_from(database);
    }
    logins
}

fn own_login(settings: &Settings, database: &Database, user: Option<String>) -> Option<Login> {
    let (host, port) = match &database.place {
        Place::Tcp { host, port } => (Some(host.clone()), Some(port.to_string())),
        _ => (None, None),
    };
    let pieces = Pieces {
        host,
        port,
        user: Some(user?),
        password: None,
        name: Some(database.name.clone()),
    };
    pieces.complete(database.engine, &settings.env, "the environment")
}

fn digest_of(login: &Login) -> [u8; 3] {
    let text = format!("{}\0{:?}", login.user, login.password);
    let [a, b, c, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    [a, b, c]
}

impl<'a> Visit<'a> {
    /// `site` is remembered as the place to look for the login again.
    pub(super) fn begin(
        store: &'a Store<'a>,
        database: &'a Database,
        logins: &[Login],
        site: Option<&Site>,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut visit = Self {
            store,
            database,
            purpose,
            memo: Memo::of(store, database),
            session: None,
            way_in: None,
            turn: None,
        };
        if let Place::File(path) = &database.place {
            let access = match purpose {
                Purpose::Restore => Access::Write,
                _ => Access::Read,
            };
            visit.session = Some(engine::open_sqlite(path, access)?);
            return Ok(visit);
        }
        let entrance = visit.entrance()?;
        visit.turn = Some(purpose.take_turn(store, database)?);
        visit.memo = Memo::of(store, database);
        site.into_iter().for_each(|site| visit.memo.add_site(site));
        let entered = visit.enter(logins, entrance);
        visit.memo.save(store, database)?;
        entered.map(|()| visit)
    }

    pub(super) fn remember(&mut self, files: &[SettingsFile]) -> Result<()> {
        self.memo.files = files.to_vec();
        self.memo.save(self.store, self.database)
    }

    fn entrance(&self) -> Result<Entrance> {
        let mut listed = self.store.settings().databases.listed.iter();
        if listed.any(|url| find::is_meant_by(url, self.database)) {
            return Ok(listener::listed_entrance(&self.database.place));
        }
        listener::entrance(&self.database.place, self.memo.listener.as_deref())
    }

    /// A login that was refused is not tried again until the server restarts, unless a person asks for a restore.
    fn enter(&mut self, logins: &[Login], entrance: Entrance) -> Result<()> {
        if self.memo.listener.replace(entrance.listener.clone()) != Some(entrance.listener) {
            self.memo.refused.clear();
        }
        let mut refused = match self.purpose {
            Purpose::Plan | Purpose::Restore => Vec::new(),
            _ => self.memo.refused.clone(),
        };
        for login in logins {
            let digest = digest_of(login);
            if refused.contains(&digest) {
                continue;
            }
            self.memo.refused.retain(|known| *known != digest);
            match engine::connect(login, &entrance.door, self.purpose.patience()) {
                Err(error) if Obstacle::cause_of(&error) == GapCause::DatabaseRefused => {
                    refused.push(digest);
                    self.memo.refused.push(digest);
                }
                session => {
                    self.session = session?;
                    self.memo.user = Some(login.user.clone());
                    self.way_in = Some((login.clone(), entrance.door));
                    return Ok(());
                }
            }
        }
        Err(Obstacle(GapCause::DatabaseRefused).into())
    }

    /// The last image, if the store still has all of it.
    fn earlier_image(&self, shelf: &Shelf) -> Image {
        let is_whole = |image: &Image| image.blocks().all(|hash| shelf.has(&hash).unwrap_or(false));
        let load = |hash: Hash| Image::load(shelf, &hash).ok().filter(is_whole);
        let loaded = self.store.read(|| Ok(self.memo.image.and_then(load)));
        loaded.ok().flatten().unwrap_or_default()
    }

    /// Takes an image and puts it in the store.
    pub(super) fn image(&mut self, shelf: &Shelf) -> Result<(Hash, Image)> {
        let earlier = self.earlier_image(shelf);
        let image = match self.session.take() {
            Some(mut session) => {
                let image = self.read(session.as_mut(), shelf, &earlier);
                self.session = Some(session);
                image?
            }
            None => Image::default(),
        };
        if let Some(hash) = self
            .memo
            .image
            .filter(|_| image.mark.is_some() && image == earlier)
        {
            return Ok((hash, image));
        }
        let hash = image.save(shelf)?;
        if self.way_in.is_some() {
            self.memo.image = Some(hash);
            self.memo.save(self.store, self.database)?;
        }
        Ok((hash, image))
    }

    fn read(&self, session: &mut dyn Session, shelf: &Shelf, earlier: &Image) -> Result<Image> {
        let Some(deadline) = self.purpose.patience().deadline else {
            return Image::take(session, shelf, earlier, &Scope::ALL);
        };
        let seconds_left = || {
            deadline
                .saturating_duration_since(Instant::now())
                .as_secs_f64()
        };
        let wants_rows = |table: &Listed| {
            let is_pointless = matches!(self.purpose, Purpose::Compare(_))
                && earlier.late().any(|id| *id == table.id);
            !is_pointless && table.bytes as f64 <= seconds_left() * BEST_BYTES_PER_SECOND
        };
        let scope = Scope {
            tables: None,
            wants_rows: &wants_rows,
            may_go_on: &|| self.may_go_on(deadline),
            max_bytes: self.store.settings().databases.max_bytes,
        };
        Image::take(session, shelf, earlier, &scope)
    }

    fn may_go_on(&self, deadline: Instant) -> Result<()> {
        let gives_way = matches!(self.purpose, Purpose::WarmUp(_))
            && self.turn.as_ref().is_some_and(Turn::is_wanted);
        if gives_way || Instant::now() > deadline {
            return Err(Obstacle(GapCause::DatabaseOutOfTime).into());
        }
        if disk::free_bytes(self.store.dir())? < self.store.settings().min_free_bytes {
            return Err(Obstacle(GapCause::DatabaseNoRoom).into());
        }
        Ok(())
    }

    /// Makes or drops the database itself, and then is connected to it if it is there.
    pub(super) fn run_from_outside(&mut self, sql: &str) -> Result<()> {
        let (login, door) = self.way_in.as_ref().context("it is not on a server")?;
        self.session = None;
        engine::connect_beside(login, door)?.run(sql)?;
        self.session = engine::connect(login, door, Patience::ENDLESS)?;
        Ok(())
    }
}

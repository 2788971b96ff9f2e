//! Finding a project's databases in its own settings. Nothing here connects to anything.

mod command;
mod files;
mod login;
mod statements;
mod variables;

use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;

use crate::disk;
use crate::model::{Database, Engine, Place};
use crate::resources::Site;
use crate::risk::DatabaseCall;
use crate::settings::Settings;
use crate::text::without_bom;

pub(crate) use command::may_go_elsewhere;
pub(crate) use login::{LOCALHOST, Login, Pieces};

use files::Service;
use login::Variables;

/// Later ones win. Files for tests and for production are not read.
const DOTENV_FILES: [&str; 5] = [
    ".env",
    ".env.dev",
    ".env.development",
    ".env.local",
    ".env.development.local",
];
const COMPOSE_FILES: [&str; 6] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yml",
    "docker-compose.yaml",
    "docker-compose.dev.yml",
    "docker-compose.override.yml",
];
/// Folders that hold subprojects in their turn.
const WORKSPACES: [&str; 7] = [
    "apps", "packages", "services", "libs", "projects", "backend", "server",
];
const MOST_FOLDERS: usize = 200;
const LARGEST_FILE: u64 = 256 << 10;

/// A login, and the folder whose settings gave it. There is none for the environment and `config.toml`.
#[derive(Debug)]
pub(crate) struct Finding {
    pub login: Login,
    pub folder: Option<PathBuf>,
}

/// Which databases a call of a database tool will use.
pub(crate) enum Aim {
    These(Vec<Login>),
    /// Those that the settings in its folder, or above it, name.
    TheProjects,
    Unknown,
}

/// `None` for anything but a small regular file. Some tools put a pipe in the place of `.env`.
pub(crate) fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    path.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
    let (mut file, _) = disk::open_file(CWD, path.canonicalize().ok()?.as_os_str()).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn text_of(bytes: Vec<u8>) -> String {
    without_bom(&String::from_utf8_lossy(&bytes)).to_owned()
}

fn read_text(path: &Path) -> Option<String> {
    read_bytes(path).map(text_of)
}

/// Gives the content of a file of settings.
pub(crate) type Reader<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

/// The databases of a project, for a command that runs in one of its folders.
pub(crate) fn in_project(settings: &Settings, site: &Site, reader: Reader) -> Vec<Finding> {
    let Site { root, folder } = site;
    let env = &settings.env;
    let mut findings = Vec::new();
    let mut add = |found: Vec<(Engine, Pieces)>, source: &str| {
        let logins =
            (found.into_iter()).filter_map(|(engine, one)| one.complete(engine, env, source));
        findings.extend(logins.map(|login| Finding {
            login,
            folder: None,
        }));
    };
    let listed = settings.databases.listed.iter();
    add(
        listed.filter_map(|url| Pieces::of_url(url)).collect(),
        "config.toml",
    );
    add(variables::databases_in(env, env), "the environment");
    let mut services = Vec::new();
    for folder in folders(settings, root, folder) {
        let logins = in_folder(&folder, root, env, reader, &mut services);
        findings.extend(logins.into_iter().map(|login| Finding {
            login,
            folder: Some(folder.clone()),
        }));
    }
    for finding in &mut findings {
        reach_from_outside(&mut finding.login.database, &services);
    }
    findings
}

/// The nearest first: from the command's folder up to the root, and then the subprojects.
fn folders(settings: &Settings, root: &Path, folder: &Path) -> Vec<PathBuf> {
    let upwards = folder
        .ancestors()
        .take_while(|above| above.starts_with(root));
    let mut folders: Vec<PathBuf> = upwards.map(Into::into).collect();
    if settings.is_too_wide(root) {
        return folders;
    }
    let children = subfolders(settings, root);
    let workspaces =
        (children.iter()).filter(|child| WORKSPACES.iter().any(|name| child.ends_with(name)));
    let grandchildren: Vec<_> = workspaces
        .flat_map(|child| subfolders(settings, child))
        .collect();
    for more in children.into_iter().chain(grandchildren) {
        if folders.len() < MOST_FOLDERS && !folders.contains(&more) {
            folders.push(more);
        }
    }
    folders
}

fn subfolders(settings: &Settings, folder: &Path) -> Vec<PathBuf> {
    const MOST_ENTRIES: usize = 2_000;
    let may_be_a_project = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.starts_with('.')
            && !settings.skip_dirs.contains(&name)
    };
    let entries = disk::entries_in(folder);
    let entries = entries.take(MOST_ENTRIES).filter(may_be_a_project);
    let mut found: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    found.sort();
    found
}

fn in_folder(
    folder: &Path,
    root: &Path,
    env: &Variables,
    reader: Reader,
    services: &mut Vec<Service>,
) -> Vec<Login> {
    let read = |name: &'static str| Some((name, text_of(reader(&folder.join(name))?)));
    let mut all = std::borrow::Cow::Borrowed(env);
    let mut logins = Vec::new();
    let mut add = |found: Vec<(Engine, Pieces)>, name: &str, all: &Variables| {
        let path = folder.strip_prefix(root).unwrap_or(folder).join(name);
        let complete =
            |(engine, one): (Engine, Pieces)| one.complete(engine, all, &path.to_string_lossy());
        logins.extend(found.into_iter().filter_map(complete));
    };
    let mut dotenvs = Vec::new();
    for (name, text) in DOTENV_FILES.into_iter().filter_map(read) {
        let own = variables::read_dotenv(&text, &all);
        all.to_mut().extend(own.clone());
        dotenvs.push((name, own));
    }
    let mut overridden = Variables::new();
    for (name, mut own) in dotenvs.into_iter().rev() {
        own.retain(|name, _| !overridden.contains_key(name));
        add(variables::databases_in(&own, &all), name, &all);
        overridden.extend(own);
    }
    if let Some((name, text)) = read("config/database.yml") {
        add(files::rails(&text, &all), name, &all);
    }
    if let Some((name, text)) = read("supabase/config.toml") {
        add(files::supabase(&text).into_iter().collect(), name, &all);
    }
    for (name, text) in COMPOSE_FILES.into_iter().filter_map(read) {
        let more = files::compose_services(&text, folder, &all);
        add(
            more.iter()
                .map(|one| (one.engine, one.pieces.clone()))
                .collect(),
            name,
            &all,
        );
        services.extend(more);
    }
    logins
}

/// An application in a container knows its database by the name of a service. From here it is a published port.
fn reach_from_outside(database: &mut Database, services: &[Service]) {
    let Place::Tcp { host, port } = &mut database.place else {
        return;
    };
    let is_it =
        |service: &&Service| service.engine == database.engine && service.names.contains(host);
    let published =
        (services.iter().find(is_it)).and_then(|one| one.pieces.port.as_ref()?.parse().ok());
    if let Some(published) = published {
        LOCALHOST.clone_into(host);
        *port = published;
    }
}

pub(crate) fn aim_of(settings: &Settings, call: &DatabaseCall) -> Aim {
    let mut env = settings.env.clone();
    env.extend(call.known_variables());
    let named = command::databases_of(call, &env);
    let is_unclear = named.iter().any(|(_, pieces)| command::is_unclear(pieces));
    if is_unclear || command::may_go_elsewhere(call) && named.is_empty() {
        return Aim::Unknown;
    }
    if named.is_empty() {
        return Aim::TheProjects;
    }
    let complete =
        |(engine, pieces): (Engine, Pieces)| pieces.complete(engine, &env, "the command");
    let logins: Option<Vec<Login>> = named.into_iter().map(complete).collect();
    logins.map_or(Aim::Unknown, Aim::These)
}

/// Whether one of the user's settings, a URL or a bare name, stands for this database.
pub(crate) fn is_meant_by(setting: &str, database: &Database) -> bool {
    let login = Pieces::of_url(setting)
        .and_then(|(engine, pieces)| pieces.complete(engine, &Variables::new(), ""));
    login.map_or(setting == database.name, |login| {
        login.database == *database
    })
}

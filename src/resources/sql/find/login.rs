//! How to get into a database, and the pieces that settings give for that.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::model::{Database, Engine, Place};

pub(crate) type Variables = BTreeMap<String, String>;

pub(crate) const LOCALHOST: &str = "localhost";
const POSTGRES_SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];
const MYSQL_SOCKETS: [&str; 3] = [
    "/run/mysqld/mysqld.sock",
    "/var/lib/mysql/mysql.sock",
    "/tmp/mysql.sock",
];

/// It lives in memory only, and is never stored or printed.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Login {
    pub database: Database,
    pub user: String,
    pub password: Option<String>,
    /// Where it was found, for a person to read.
    pub source: String,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} as {}", self.database, self.user)
    }
}

/// What one setting says of a login. The engine's own defaults stand in for the rest.
#[derive(Clone, Default)]
pub(crate) struct Pieces {
    /// A name, an address, or the path of a socket.
    pub host: Option<String>,
    pub port: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub name: Option<String>,
}

/// The engine that a driver's, an adapter's or an image's name stands for.
pub(super) fn engine_named(name: &str) -> Option<Engine> {
    let name = name.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has(&[
        "postgres",
        "postgis",
        "pgsql",
        "psql",
        "pgvector",
        "timescale",
    ]) || name == "pg"
    {
        Some(Engine::Postgres)
    } else {
        has(&["mysql", "mariadb", "trilogy"]).then_some(Engine::Mysql)
    }
}

pub(super) fn usual_port(engine: Engine) -> u16 {
    match engine {
        Engine::Postgres => 5432,
        _ => 3306,
    }
}

impl Pieces {
    /// For such as `postgresql+asyncpg://user:password@host:5432/name?host=/socket`.
    pub(crate) fn of_url(text: &str) -> Option<(Engine, Self)> {
        const NO_HOST: &str = "none.invalid";
        let text = text.trim();
        let (scheme, rest) = text
            .strip_prefix("jdbc:")
            .unwrap_or(text)
            .split_once("://")?;
        // Prisma's own scheme leads to its service, not to a server.
        let is_plain = !scheme.starts_with("prisma") && !scheme.contains([' ', '=']);
        let engine = engine_named(scheme).filter(|_| is_plain)?;
        let rest = rest.replacen("@/", &format!("@{NO_HOST}/"), 1);
        let url = url::Url::parse(&format!("db://{rest}")).ok()?;
        let decoded = |part: &str| {
            let part = percent_decode_str(part).decode_utf8_lossy();
            (!part.is_empty() && part != NO_HOST).then(|| part.into_owned())
        };
        let mut pieces = Self {
            host: url.host_str().and_then(decoded),
            port: url.port().map(|port| port.to_string()),
            user: decoded(url.username()),
            password: url.password().and_then(decoded),
            name: decoded(url.path().trim_start_matches('/')),
        };
        for (key, value) in url.query_pairs() {
            pieces.set(&key, &value);
        }
        Some((engine, pieces))
    }

    /// Takes a setting by any of its usual names.
    pub(super) fn set(&mut self, key: &str, value: &str) {
        let piece = match key.to_lowercase().as_str() {
            "host" | "hostname" | "hostaddr" | "server" => &mut self.host,
            "socket" | "unix_socket" | "socketpath" => &mut self.host,
            "port" | "tcp_port" => &mut self.port,
            "user" | "username" => &mut self.user,
            "password" | "pass" | "pwd" => &mut self.password,
            "database" | "dbname" | "name" | "db" => &mut self.name,
            _ => return,
        };
        if !value.is_empty() {
            *piece = Some(value.to_owned());
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            host: self.host.or(other.host),
            port: self.port.or(other.port),
            user: self.user.or(other.user),
            password: self.password.or(other.password),
            name: self.name.or(other.name),
        }
    }

    /// The variables that start with `prefix`.
    pub(super) fn of_variables(variables: &Variables, prefix: &str) -> Self {
        let mut pieces = Self::default();
        for (name, value) in variables.range(prefix.to_owned()..) {
            let Some(key) = name.strip_prefix(prefix) else {
                break;
            };
            pieces.set(key, value);
        }
        pieces
    }

    /// `None` if it names no database, or has a port that is no number.
    pub(crate) fn complete(self, engine: Engine, env: &Variables, source: &str) -> Option<Login> {
        let pieces = match engine {
            Engine::Postgres => self.or(Self::of_variables(env, "PG")),
            _ => self.or(Self {
                password: env.get("MYSQL_PWD").cloned(),
                ..Self::default()
            }),
        };
        let port = match &pieces.port {
            Some(port) => port.trim().parse().ok()?,
            None => usual_port(engine),
        };
        let own_name = || env.get("USER").or(env.get("LOGNAME")).cloned();
        let mut login = Login {
            database: Database {
                engine,
                place: place(engine, pieces.host.as_deref(), port),
                name: pieces.name?,
            },
            user: pieces.user.or_else(own_name).unwrap_or_default(),
            password: pieces.password,
            source: source.to_owned(),
        };
        if engine == Engine::Postgres && login.password.is_none() {
            login.password = from_password_file(env, &login, port);
        }
        Some(login)
    }
}

fn place(engine: Engine, host: Option<&str>, port: u16) -> Place {
    let socket_in = |folder: &str| Path::new(folder).join(format!(".s.PGSQL.{port}"));
    let tcp = |host: &str| Place::Tcp {
        host: host.to_owned(),
        port,
    };
    let usual_sockets: [PathBuf; 3] = match (host, engine) {
        (Some(folder), Engine::Postgres) if folder.starts_with('/') => {
            return Place::Socket(socket_in(folder));
        }
        (Some(socket), _) if socket.starts_with('/') => return Place::Socket(socket.into()),
        (Some(host), _) => return tcp(&plain_host(host)),
        (None, Engine::Postgres) => POSTGRES_SOCKET_FOLDERS.map(socket_in),
        (None, _) if port != usual_port(engine) => return tcp(LOCALHOST),
        (None, _) => MYSQL_SOCKETS.map(Into::into),
    };
    let socket = usual_sockets.into_iter().find(|socket| socket.exists());
    socket.map_or_else(|| tcp(LOCALHOST), Place::Socket)
}

/// One spelling for this machine, so that a database has one history.
fn plain_host(host: &str) -> String {
    let host = host.trim_matches(['[', ']']).to_lowercase();
    let is_usual = |address: IpAddr| {
        address.is_unspecified() || ["127.0.0.1", "::1"].contains(&address.to_string().as_str())
    };
    if host.parse().is_ok_and(is_usual) {
        LOCALHOST.to_owned()
    } else {
        host
    }
}

/// Lines of `host:port:database:user:password`, in which a star matches all.
fn from_password_file(env: &Variables, login: &Login, port: u16) -> Option<String> {
    let path = match env.get("PGPASSFILE") {
        Some(path) => PathBuf::from(path),
        None => Path::new(env.get("HOME")?).join(".pgpass"),
    };
    let host = match &login.database.place {
        Place::Tcp { host, .. } => host,
        _ => LOCALHOST,
    };
    let wanted = [host, &port.to_string(), &login.database.name, &login.user];
    super::read_text(&path)?.lines().find_map(|line| {
        let fields: Vec<&str> = line.splitn(5, ':').collect();
        let [host, port, name, user, password] = fields[..] else {
            return None;
        };
        let given = [&plain_host(host), port, name, user];
        let fits = |(given, wanted): (&str, &str)| given == "*" || given == wanted;
        (given.into_iter().zip(wanted).all(fits))
            .then(|| password.replace("\\:", ":").replace("\\\\", "\\"))
    })
}

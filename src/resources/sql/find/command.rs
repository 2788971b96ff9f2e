//! The database that a command names by itself, in its arguments or in variables that it sets.

use super::login::{Pieces, Variables};
use super::statements::reach_of;
use super::variables::{databases_in, is_about_a_database};
use crate::model::Engine;
use crate::risk::DatabaseCall;

/// Each of a client's options that takes a value, with the name under which [`Pieces::set`] knows it.
type Options = &'static [(char, &'static str)];

const POSTGRES_OPTIONS: Options = &[
    ('h', "host"),
    ('p', "port"),
    ('U', "username"),
    ('d', "dbname"),
    ('c', "command"),
    ('f', "file"),
    ('v', "set"),
    ('o', "output"),
    ('F', "field-separator"),
    ('P', "pset"),
    ('L', "log-file"),
    ('O', "owner"),
    ('T', "template"),
];

const MYSQL_OPTIONS: Options = &[
    ('h', "host"),
    ('P', "port"),
    ('u', "user"),
    ('D', "database"),
    ('S', "socket"),
    ('e', "execute"),
];

/// Words by which a tool is pointed at another environment than the one that the project's settings describe.
const ELSEWHERE: [&str; 6] = ["prod", "production", "staging", "linked", "remote", "live"];

pub(super) fn client_engine(program: &str) -> Option<Engine> {
    match program {
        "psql" | "pgcli" | "dropdb" | "createdb" | "pg_restore" => Some(Engine::Postgres),
        "mysql" | "mariadb" | "mycli" | "mysqladmin" | "mariadb-admin" => Some(Engine::Mysql),
        _ => None,
    }
}

/// `env` is the environment in which the call runs, with its own variables.
pub(super) fn databases_of(call: &DatabaseCall, env: &Variables) -> Vec<(Engine, Pieces)> {
    if call.is_remote {
        return Vec::new();
    }
    if let Some(engine) = client_engine(&call.program) {
        let all = of_statements(call, engine, of_client(call, engine));
        return all.into_iter().map(|pieces| (engine, pieces)).collect();
    }
    let known = call.arguments.iter().flatten();
    let mut found: Vec<_> = known
        .filter_map(|word| Pieces::of_url(word).or_else(|| Pieces::of_url(word.split_once('=')?.1)))
        .collect();
    found.extend(databases_in(&call.known_variables(), env));
    found
}

/// Whether the call may be aimed at a database that doover cannot name.
pub(crate) fn may_go_elsewhere(call: &DatabaseCall) -> bool {
    let hides_its_database =
        (call.variables.iter()).any(|(name, value)| value.is_none() && is_about_a_database(name));
    let is_client = client_engine(&call.program).is_some();
    let values = call
        .variables
        .iter()
        .filter_map(|(_, value)| value.as_ref());
    let names_elsewhere = (call.arguments.iter().flatten().chain(values))
        .filter(|text| !is_client && !text.contains("://"))
        .flat_map(|text| text.split(|one: char| !one.is_alphanumeric()))
        .any(|word| ELSEWHERE.contains(&word.to_lowercase().as_str()));
    hides_its_database || names_elsewhere || !is_client && call.arguments.contains(&None)
}

/// Stands for a word whose value only the running shell knows.
const UNKNOWN: &str = "?";

/// The client's own database, and those on the same server that its statements name.
fn of_statements(call: &DatabaseCall, engine: Engine, mut own: Pieces) -> Vec<Pieces> {
    let texts = call.arguments.iter().flatten().chain([&call.input]);
    let reach = reach_of(&texts.cloned().collect::<Vec<_>>().join("\n"));
    let mut names = reach.databases;
    names.extend(reach.changes_the_server.then(|| UNKNOWN.to_owned()));
    let named = |name: String| Pieces {
        name: Some(name),
        ..own.clone()
    };
    let mut all: Vec<Pieces> = names.into_iter().map(named).collect();
    if engine == Engine::Postgres && !call.known_variables().contains_key("PGDATABASE") {
        own.name = own.name.or(own.user.clone());
    }
    if own.name.is_some() || all.is_empty() {
        all.push(own);
    }
    all
}

fn of_client(call: &DatabaseCall, engine: Engine) -> Pieces {
    let mut pieces = Pieces::default();
    let mut operands = Vec::new();
    let mut words = (call.arguments.iter()).map(|word| word.as_deref().unwrap_or(UNKNOWN));
    while let Some(word) = words.next() {
        match option(word, engine) {
            Some((name, Some(value))) => pieces.set(name, value),
            Some((name, None)) => pieces.set(name, words.next().unwrap_or_default()),
            None if word.starts_with('-') => {}
            None => operands.push(word),
        }
    }
    let operand = match call.program.as_str() {
        "pg_restore" => None,
        "mysqladmin" | "mariadb-admin" => operands.get(1),
        _ => operands.first(),
    };
    let name = (pieces.name.take()).or(operand.map(|name| (*name).to_owned()));
    name.map_or_else(Pieces::default, |name| of_name(&name))
        .or(pieces)
}

/// The option that `word` is or ends with, and its value if that is in the same word.
fn option(word: &str, engine: Engine) -> Option<(&str, Option<&str>)> {
    let options = match engine {
        Engine::Postgres => POSTGRES_OPTIONS,
        _ => MYSQL_OPTIONS,
    };
    if let Some(long) = word.strip_prefix("--") {
        return match long.split_once('=') {
            Some((name, value)) => Some((name, Some(value))),
            None => (options.iter().any(|(_, name)| *name == long)).then_some((long, None)),
        };
    }
    let letters = word.strip_prefix('-')?;
    letters.char_indices().find_map(|(at, letter)| {
        let rest = &letters[at + letter.len_utf8()..];
        if (engine, letter) == (Engine::Mysql, 'p') {
            return Some(("password", Some(rest)));
        }
        let (_, name) = options.iter().find(|(short, _)| *short == letter)?;
        Some((*name, (!rest.is_empty()).then_some(rest)))
    })
}

/// A database's name, a URL, or settings such as `host=x dbname=y`.
fn of_name(name: &str) -> Pieces {
    let mut pieces = Pieces::default();
    if let Some((_, of_url)) = Pieces::of_url(name) {
        return of_url;
    } else if name.contains("service=") || name.contains("://") {
        pieces.set("name", UNKNOWN);
    } else if name.contains('=') {
        for setting in shlex::split(name).unwrap_or_default() {
            let (key, value) = setting.split_once('=').unwrap_or_default();
            pieces.set(key, value);
        }
    } else {
        pieces.set("name", name);
    }
    pieces
}

/// Whether any piece that says where the database is could not be worked out.
pub(super) fn is_unclear(pieces: &Pieces) -> bool {
    [&pieces.host, &pieces.port, &pieces.name]
        .iter()
        .any(|piece| piece.as_deref() == Some(UNKNOWN))
}

//! Databases that environment variables name, and the `.env` files that hold such variables.

use super::login::{Pieces, Variables, engine_named, usual_port};
use crate::model::Engine;

/// Sets of variables, such as `DB_HOST` and `DB_PORT`, with the engine if their prefix gives it away.
const FAMILIES: [(&str, Option<Engine>); 10] = [
    ("DB_", None),
    ("DATABASE_", None),
    ("SQL_", None),
    ("TYPEORM_", None),
    ("PG", Some(Engine::Postgres)),
    ("PG_", Some(Engine::Postgres)),
    ("POSTGRES_", Some(Engine::Postgres)),
    ("POSTGRESQL_", Some(Engine::Postgres)),
    ("MYSQL_", Some(Engine::Mysql)),
    ("MARIADB_", Some(Engine::Mysql)),
];

const ENGINE_KEYS: [&str; 7] = [
    "CONNECTION",
    "ENGINE",
    "DIALECT",
    "DRIVER",
    "CLIENT",
    "TYPE",
    "ADAPTER",
];

/// Stands for `$` while the library reads a file. It would drop the `$word` of a password such as `pa$word`.
const DOLLAR: char = '\u{F8F0}';

/// Whether a variable can bear on which database is used.
pub(super) fn is_about_a_database(name: &str) -> bool {
    let has = |word: &str| name.contains(word);
    FAMILIES.iter().any(|(prefix, _)| name.starts_with(prefix))
        || ["DATABASE", "DB_", "_DB", "DSN", "DATASOURCE", "DIRECT_URL"]
            .into_iter()
            .any(has)
}

/// The databases that `own` names. What it leaves out of a set of variables is taken from `all`.
pub(super) fn databases_in(own: &Variables, all: &Variables) -> Vec<(Engine, Pieces)> {
    // A shadow database is scratch space that Prisma wipes as it likes.
    let urls = own.iter().filter(|(name, _)| !name.contains("SHADOW"));
    let mut found: Vec<_> = urls.filter_map(|(_, url)| Pieces::of_url(url)).collect();
    for (prefix, engine) in FAMILIES {
        let mentioned = Pieces::of_variables(own, prefix);
        if mentioned
            .name
            .or(mentioned.host)
            .or(mentioned.port)
            .is_some()
        {
            found.extend(family(all, prefix, engine));
        }
    }
    found
}

fn family(variables: &Variables, prefix: &str, engine: Option<Engine>) -> Option<(Engine, Pieces)> {
    let mut pieces = Pieces::of_variables(variables, prefix);
    pieces.name.as_ref()?;
    let stated = (ENGINE_KEYS.iter()).find_map(|key| variables.get(&format!("{prefix}{key}")));
    let by_port = || {
        let is_usual = |engine: &Engine| {
            // Such as 5433 or 15432 for PostgreSQL.
            let usual = usual_port(*engine).to_string();
            (pieces.port.as_ref()).is_some_and(|port| port.contains(&usual[..3]))
        };
        [Engine::Postgres, Engine::Mysql].into_iter().find(is_usual)
    };
    let engine = match stated {
        Some(name) => engine.or(engine_named(name))?,
        None => engine.or_else(by_port)?,
    };
    if prefix != "PG" {
        pieces.host.get_or_insert_with(|| "localhost".to_owned());
    }
    Some((engine, pieces))
}

/// Fills in `$NAME`, `${NAME}` and `${NAME:-default}`. A name that is not known stays as it is.
pub(super) fn expand(text: &str, sources: &[&Variables]) -> String {
    let value_of = |name: &str| {
        let (name, _complaint) = name.split_once(['?', ':']).unwrap_or((name, ""));
        sources.iter().find_map(|variables| variables.get(name))
    };
    shellexpand::env_with_context_no_errors(text, value_of).into_owned()
}

/// Each line is read by itself, so that one that the library rejects costs no other.
pub(super) fn read_dotenv(text: &str, outer: &Variables) -> Variables {
    let mut variables = Variables::new();
    for line in text.lines() {
        let masked = line.replace("\\$", "$$").replace('$', &DOLLAR.to_string());
        let Some(Ok((name, value))) = dotenvy::from_read_iter(masked.trim().as_bytes()).next()
        else {
            continue;
        };
        let value = value.replace(DOLLAR, "$");
        let is_literal =
            (line.split_once('=')).is_some_and(|(_, raw)| raw.trim().starts_with('\''));
        let value = if is_literal {
            value
        } else {
            expand(&value, &[&variables, outer])
        };
        variables.insert(name, value);
    }
    variables
}

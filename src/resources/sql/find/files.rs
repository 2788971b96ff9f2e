//! Databases that a compose file, Rails' `database.yml` or Supabase's `config.toml` describes.

use std::path::Path;

use serde_json::Value;

use super::login::{LOCALHOST, Pieces, Variables, engine_named, usual_port};
use super::read_text;
use super::variables::{expand, read_dotenv};
use crate::model::Engine;

/// A database server in a container, with the port that leads to it from this machine.
pub(super) struct Service {
    /// What other containers call it.
    pub names: Vec<String>,
    pub engine: Engine,
    pub pieces: Pieces,
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A value that may be one item or a list of them.
fn items_of(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn compose_services(text: &str, folder: &Path, env: &Variables) -> Vec<Service> {
    let file: Option<Value> = engine_named(text).and_then(|_| serde_saphyr::from_str(text).ok());
    let services = file.as_ref().and_then(|file| file["services"].as_object());
    let services = services.into_iter().flatten();
    services
        .filter_map(|(name, service)| compose_service(name, service, folder, env))
        .collect()
}

fn compose_service(name: &str, service: &Value, folder: &Path, env: &Variables) -> Option<Service> {
    let text = |value: &Value| text_of(value).map(|text| expand(&text, &[env]));
    let engine = engine_named(&text(&service["image"])?)?;
    let port = items_of(&service["ports"]).iter().find_map(|mapping| {
        let (outside, inside) = match text(mapping) {
            Some(short) => {
                let mut numbers = short
                    .trim_end_matches("/tcp")
                    .rsplit(':')
                    .map(str::to_owned);
                let inside = numbers.next()?;
                (numbers.next()?, inside)
            }
            None => (text(&mapping["published"])?, text(&mapping["target"])?),
        };
        (inside == usual_port(engine).to_string()).then_some(outside)
    })?;
    let variables = container_variables(service, folder, env);
    let address = Pieces {
        host: Some(LOCALHOST.to_owned()),
        port: Some(port),
        ..Pieces::default()
    };
    let names = [Some(name.to_owned()), text(&service["container_name"])];
    Some(Service {
        names: names.into_iter().flatten().collect(),
        engine,
        pieces: address.or(image_login(engine, &variables)),
    })
}

fn container_variables(service: &Value, folder: &Path, env: &Variables) -> Variables {
    let mut variables = Variables::new();
    for file in items_of(&service["env_file"]) {
        let path = file.as_str().or(file["path"].as_str());
        let text = path.and_then(|path| read_text(&folder.join(path)));
        variables.extend(read_dotenv(&text.unwrap_or_default(), env));
    }
    let mut set = |name: &str, value: Option<String>| {
        let value = value.map(|value| expand(&value, &[env]));
        variables.extend(
            value
                .or(env.get(name).cloned())
                .map(|value| (name.to_owned(), value)),
        );
    };
    for (name, value) in service["environment"].as_object().into_iter().flatten() {
        set(name, text_of(value));
    }
    for entry in items_of(&service["environment"])
        .iter()
        .filter_map(Value::as_str)
    {
        match entry.split_once('=') {
            Some((name, value)) => set(name, Some(value.to_owned())),
            None => set(entry, None),
        }
    }
    variables
}

/// The user and the database that the official images make from their variables.
fn image_login(engine: Engine, variables: &Variables) -> Pieces {
    if engine == Engine::Postgres {
        let mut pieces = Pieces::of_variables(variables, "POSTGRES_");
        let user = pieces.user.get_or_insert_with(|| "postgres".to_owned());
        pieces.name.get_or_insert_with(|| user.clone());
        return pieces;
    }
    let of_both = |family: &str| {
        let of = |prefix: &str| Pieces::of_variables(variables, &format!("{prefix}{family}"));
        of("MARIADB_").or(of("MYSQL_"))
    };
    match of_both("") {
        pieces if pieces.user.is_some() => pieces,
        pieces => Pieces {
            user: Some("root".to_owned()),
            password: of_both("ROOT_").password,
            ..pieces
        },
    }
}

pub(super) fn supabase(text: &str) -> Option<(Engine, Pieces)> {
    let config: toml::Table = text.parse().ok()?;
    let port = config.get("db")?.get("port")?.as_integer()?;
    Pieces::of_url(&format!(
        "postgres://postgres:postgres@{LOCALHOST}:{port}/postgres"
    ))
}

/// The databases of the development environment.
pub(super) fn rails(text: &str, env: &Variables) -> Vec<(Engine, Pieces)> {
    let Ok(file) = serde_saphyr::from_str::<Value>(&without_ruby(text, env)) else {
        return Vec::new();
    };
    let development = &file["development"];
    let several = development.as_object().into_iter().flatten();
    (several.map(|(_, one)| one).chain([development]))
        .filter_map(rails_database)
        .collect()
}

fn rails_database(settings: &Value) -> Option<(Engine, Pieces)> {
    let mut pieces = Pieces::default();
    for (key, value) in settings.as_object()? {
        pieces.set(key, &text_of(value).unwrap_or_default());
    }
    match settings["url"].as_str().and_then(Pieces::of_url) {
        Some((engine, of_url)) => Some((engine, of_url.or(pieces))),
        None => Some((engine_named(settings["adapter"].as_str()?)?, pieces)),
    }
}

/// No Ruby is run. A tag that reads `ENV` gives the variable or its default, and any other gives nothing.
fn without_ruby(text: &str, env: &Variables) -> String {
    let mut pieces = text.split("<%");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (code, rest) = piece.split_once("%>").unwrap_or((piece, ""));
        if let Some((_, lookup)) = code.split_once("ENV").filter(|_| code.starts_with('=')) {
            let strings: Vec<&str> = lookup.split(['"', '\'']).collect();
            let digits = |after: &&str| after.replace(|one: char| !one.is_ascii_digit(), "");
            let value = (strings.get(1).and_then(|name| env.get(*name).cloned()))
                .or(strings.get(3).map(|default| (*default).to_owned()))
                .or(strings.get(2).map(digits));
            plain += &value.unwrap_or_default();
        }
        plain += rest;
    }
    plain
}

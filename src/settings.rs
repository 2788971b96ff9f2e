//! Settings, resolved once: the defaults, then `config.toml` in the store, then the environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};

use crate::disk;
use crate::text::{visible, visible_path, without_bom};

pub const CONFIG_FILE: &str = "config.toml";
pub const USER_RULES: &str = "registry.d";
const GIB: u64 = 1 << 30;
const USUAL_LIMITS: Limits = Limits {
    files: Some(100_000),
    bytes: Some(5 * GIB),
};
/// No limit of time is longer.
const DAY: Duration = Duration::from_secs(86_400);
/// How long before its client's timeout a hook gives up.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(10);

const BUILD_FOLDERS: &str = "target,node_modules,.venv,venv,dist,build,__pycache__,.next,.nuxt,.svelte-kit,.turbo,\
    .parcel-cache,.angular,.gradle,.tox,.nox,.mypy_cache,.pytest_cache,.ruff_cache,.dart_tool,.build,_build,Pods,\
    DerivedData,.zig-cache,zig-out,.stack-work,dist-newstyle,bower_components,.pnpm-store";

/// Every key of `config.toml`. Its variable is `DOOVER_` and the key in capitals.
pub const KEYS: [&str; 17] = [
    "max_snapshot_ms",
    "max_target_ms",
    "max_glob_ms",
    "max_files",
    "max_bytes",
    "max_store_bytes",
    "min_free_bytes",
    "keep_days",
    "gc_every",
    "unknown_policy",
    "skip_dirs",
    "on_gap",
    "trace",
    "databases",
    "add_databases",
    "skip_databases",
    "max_database_bytes",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub files: Option<u64>,
    pub bytes: Option<u64>,
}

/// A limit that is `None` has been lifted.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where the store belongs. [`Settings::store_dir`] says where it is.
    pub home: PathBuf,
    pub user_home: PathBuf,
    pub env: BTreeMap<String, String>,
    pub snapshot_time: Option<Duration>,
    /// The time for saving what a command names as its target, while that makes progress.
    pub target_time: Option<Duration>,
    pub glob_time: Option<Duration>,
    /// What one snapshot of the project may newly read.
    pub limits: Limits,
    /// Those of the limits that the user has changed, which bound named targets too.
    pub chosen_limits: Limits,
    pub max_store_bytes: Option<u64>,
    pub min_free_bytes: u64,
    pub keep_days: Option<u64>,
    pub gc_every: Option<u64>,
    pub snapshot_unknown: bool,
    pub skip_dirs: Vec<String>,
    pub ask_on_gap: bool,
    /// Whether the file calls of opaque commands are followed.
    pub trace: bool,
    pub databases: Databases,
    /// Only a hook has one.
    pub deadline: Option<disk::Deadline>,
    /// Settings that could not be read. Their defaults are in force, so that a typo does not end protection.
    pub faults: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Databases {
    pub is_on: bool,
    /// URLs, which may hold passwords.
    pub listed: Vec<String>,
    /// Names or URLs.
    pub skipped: Vec<String>,
    pub max_bytes: Option<u64>,
}

/// A file that spells out the defaults means the same as none.
fn unless_usual(limit: Option<u64>, usual: Option<u64>) -> Option<u64> {
    limit.filter(|_| limit != usual)
}

impl Settings {
    pub fn from_process() -> anyhow::Result<Self> {
        let text = |raw: std::ffi::OsString| raw.into_string().ok();
        let mut env: BTreeMap<_, _> = std::env::vars_os()
            .filter_map(|(name, value)| text(name).zip(text(value)))
            .collect();
        if env.get("HOME").is_none_or(String::is_empty) {
            env.extend(
                std::env::home_dir()
                    .and_then(|home| text(home.into()))
                    .map(|home| ("HOME".to_owned(), home)),
            );
        }
        Self::resolve(env)
    }

    pub fn resolve(env: BTreeMap<String, String>) -> anyhow::Result<Self> {
        let variable = |name: &str| env.get(name).filter(|value| !value.is_empty());
        let user_home = disk::resolve(Path::new(variable("HOME").context("HOME is not set")?));
        // Hooks start in many folders, so a relative store is taken from the home folder.
        let home = variable("DOOVER_HOME")
            .map_or(".doover", |home| home.strip_prefix("~/").unwrap_or(home));
        let mut settings = Self {
            home: disk::resolve(&user_home.join(home)),
            user_home,
            env,
            snapshot_time: Some(Duration::from_secs(5)),
            target_time: Some(Duration::from_secs(300)),
            glob_time: Some(Duration::from_secs(2)),
            limits: USUAL_LIMITS,
            chosen_limits: Limits::default(),
            max_store_bytes: Some(5 * GIB),
            min_free_bytes: GIB,
            keep_days: Some(7),
            gc_every: Some(50),
            snapshot_unknown: true,
            skip_dirs: list(BUILD_FOLDERS),
            ask_on_gap: true,
            trace: true,
            databases: Databases {
                is_on: true,
                listed: Vec::new(),
                skipped: Vec::new(),
                max_bytes: Some(2 * GIB),
            },
            deadline: None,
            faults: Vec::new(),
        };
        if settings.is_too_wide(&settings.home) {
            bail!(
                "DOOVER_HOME is {}, but the store needs a folder of its own",
                visible_path(&settings.home)
            );
        }
        let config = settings.store_dir().join(CONFIG_FILE);
        if let Err(error) = settings.read_config(&config) {
            settings.faults.push(format!(
                "{}: {}",
                visible_path(&config),
                visible(&format!("{error:#}"))
            ));
        }
        for key in KEYS {
            let name = format!("DOOVER_{}", key.to_uppercase());
            if let Some(value) = settings
                .env
                .get(&name)
                .filter(|value| key == "skip_dirs" || !value.is_empty())
                .cloned()
            {
                settings.set_or_complain(key, &value, &name);
            }
        }
        Ok(settings)
    }

    fn read_config(&mut self, path: &Path) -> anyhow::Result<()> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            text => text?,
        };
        let text = without_bom(&text);
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = text[..error.span().map_or(0, |span| span.start)]
                .matches('\n')
                .count()
                + 1;
            anyhow::anyhow!("line {line}: {}", error.message())
        })?;
        for (key, value) in table {
            let plain = |value: &toml::Value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            };
            let value = value.as_array().map_or_else(
                || plain(&value),
                |items| items.iter().map(plain).collect::<Vec<_>>().join(","),
            );
            self.set_or_complain(
                &key,
                &value,
                &format!("{}: {}", visible_path(path), visible(&key)),
            );
        }
        Ok(())
    }

    fn set_or_complain(&mut self, key: &str, value: &str, source: &str) {
        if let Err(error) = self.set(key, value.trim()) {
            self.faults.push(format!("{source}: {error}"));
        }
    }

    fn set(&mut self, key: &str, value: &str) -> anyhow::Result<()> {
        let limit = |amount: u64| (amount > 0).then_some(amount);
        let number = || {
            value
                .parse()
                .map(limit)
                .with_context(|| format!("{value:?} is not a whole number"))
        };
        let time = || number().map(|ms| ms.map(|ms| Duration::from_millis(ms).min(DAY)));
        let size = || match value.parse::<bytesize::ByteSize>() {
            Ok(size) => Ok(limit(size.as_u64())),
            Err(_) => bail!("{value:?} is not a size such as 500MB or 2GiB"),
        };
        let either = |no: &str, yes: &str| match value {
            _ if value == no || value == yes => Ok(value == yes),
            _ => bail!("{value:?} is neither {no} nor {yes}"),
        };
        match key {
            "max_snapshot_ms" => self.snapshot_time = time()?,
            "max_target_ms" => self.target_time = time()?,
            "max_glob_ms" => self.glob_time = time()?,
            "max_files" => {
                self.limits.files = number()?;
                self.chosen_limits.files = unless_usual(self.limits.files, USUAL_LIMITS.files);
            }
            "max_bytes" => {
                self.limits.bytes = size()?;
                self.chosen_limits.bytes = unless_usual(self.limits.bytes, USUAL_LIMITS.bytes);
            }
            "max_store_bytes" => self.max_store_bytes = size()?,
            "min_free_bytes" => self.min_free_bytes = size()?.unwrap_or(0),
            "keep_days" => self.keep_days = number()?,
            "gc_every" => self.gc_every = number()?,
            "unknown_policy" => self.snapshot_unknown = either("passthrough", "snapshot-cwd")?,
            "skip_dirs" => self.skip_dirs = list(value),
            "on_gap" => self.ask_on_gap = either("warn", "ask")?,
            "trace" => self.trace = either("false", "true")?,
            "databases" => self.databases.is_on = either("false", "true")?,
            "add_databases" => self.databases.listed = database_urls(value)?,
            "skip_databases" => self.databases.skipped = list(value),
            "max_database_bytes" => self.databases.max_bytes = size()?,
            _ => bail!("no such setting; there are {}", KEYS.join(", ")),
        }
        Ok(())
    }

    /// Where the store is now: at home, or in its shelter while a command threatens it.
    pub fn store_dir(&self) -> PathBuf {
        let shelter = self.shelter();
        if shelter.is_dir() && shelter.parent().is_some_and(disk::is_private) {
            shelter
        } else {
            self.home.clone()
        }
    }

    pub fn shelter(&self) -> PathBuf {
        let digest = blake3::hash(crate::model::raw_path::bytes(&self.home)).to_hex();
        let var_tmp = if cfg!(target_os = "macos") {
            "/private/var/tmp"
        } else {
            "/var/tmp"
        };
        Path::new(var_tmp)
            .join(format!("doover-{}", rustix::process::geteuid().as_raw()))
            .join(&digest[..16])
    }

    pub fn user_rules(&self) -> PathBuf {
        self.store_dir().join(USER_RULES)
    }

    /// How long a hook may go on without saving any more of a named target.
    pub fn hook_patience(&self) -> Duration {
        const SLACK: Duration = Duration::from_secs(13);
        self.snapshot_time
            .zip(self.glob_time)
            .map_or(Duration::from_secs(590), |(snapshot, globs)| {
                snapshot + globs + SLACK
            })
    }

    /// The timeout to give a client for the hooks that save nothing.
    pub fn event_timeout(&self) -> Duration {
        self.hook_patience() + TIMEOUT_MARGIN
    }

    /// The timeout to give a client for the hooks around a call.
    pub fn call_timeout(&self) -> Duration {
        self.event_timeout() + self.target_time.unwrap_or(DAY)
    }

    /// Sets the alarm of a hook that its client stops after `timeout`. One that is not told its
    /// timeout gets no more than its patience.
    pub fn start_deadline(&mut self, timeout: Option<Duration>) {
        let limit = timeout.map_or(self.hook_patience(), |timeout| {
            timeout - TIMEOUT_MARGIN.min(timeout / 3)
        });
        self.deadline = Some(disk::Deadline::start(self.hook_patience(), limit));
    }

    /// The time that saving named targets may take from now: its own limit, or what the deadline
    /// leaves once the rest of the snapshot has had its time.
    pub fn time_for_targets(&self) -> Option<Duration> {
        const TO_FINISH: Duration = Duration::from_secs(3);
        let rest = self.snapshot_time.unwrap_or_default() + TO_FINISH;
        let left = self.deadline.map(|deadline| deadline.time_left());
        let spare = left.map(|left| left - rest.min(left / 2));
        spare.into_iter().chain(self.target_time).min()
    }

    /// Whether a folder holds far more than one project: the home folder, or anything above it.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        self.user_home.starts_with(folder)
    }
}

/// The error quotes nothing, since a URL may hold a password.
fn database_urls(value: &str) -> anyhow::Result<Vec<String>> {
    let names_a_database = |url: &String| {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let engines = ["postgres", "mysql", "mariadb"];
        engines.iter().any(|engine| scheme.starts_with(engine)) && rest.contains('/')
    };
    let urls = list(value);
    if !urls.iter().all(names_a_database) {
        bail!(
            "each must be a URL such as postgres://user@host:5432/name or mysql://user@host/name"
        );
    }
    Ok(urls)
}

fn list(names: &str) -> Vec<String> {
    names
        .split(',')
        .map(|name| name.trim().trim_end_matches('/'))
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

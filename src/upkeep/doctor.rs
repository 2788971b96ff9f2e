//! Checking what really goes wrong with an installation.

use std::path::Path;

use serde::Serialize;

use super::hooks;
use crate::clients::Places;
use crate::recover::Progress;
use crate::resources::sql;
use crate::settings::Settings;
use crate::store::{self, Store};
use crate::text::{count, visible};
use crate::{disk, risk};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Health {
    Ok,
    Warning,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Check {
    pub topic: &'static str,
    pub health: Health,
    pub finding: String,
    pub remedy: Option<String>,
}

#[derive(Default)]
pub(super) struct Checks(Vec<Check>);

impl Checks {
    pub(super) fn add(
        &mut self,
        topic: &'static str,
        health: Health,
        finding: impl AsRef<str>,
        remedy: impl AsRef<str>,
    ) {
        let remedy =
            Some(visible(remedy.as_ref()).into_owned()).filter(|remedy| !remedy.is_empty());
        self.0.push(Check {
            topic,
            health,
            finding: visible(finding.as_ref()).into_owned(),
            remedy,
        });
    }
}

/// With `rehash`, all content is read and checked too.
pub(crate) fn examine(settings: &Settings, cwd: &Path, rehash: Option<&Progress>) -> Vec<Check> {
    let mut checks = Checks::default();
    hooks::check(settings, cwd, &mut checks);
    super::trace_check::check(settings, &mut checks);
    check_path(&hooks::places(settings, cwd), &mut checks);
    for fault in &settings.faults {
        checks.add(
            "settings",
            Health::Fault,
            fault,
            "Correct it. Until then the default is used, and nothing is cleaned up.",
        );
    }
    let broken_rules = risk::check_user_rules(&settings.user_rules());
    for fault in &broken_rules {
        checks.add(
            "rules",
            Health::Fault,
            fault.to_string(),
            "Correct it. The other rules stay in force.",
        );
    }
    if broken_rules.is_empty() {
        checks.add(
            "rules",
            Health::Ok,
            format!("{} built in", count(risk::shipped_rule_count(), "rule")),
            "",
        );
    }
    if let Err(error) =
        store::again_if_ruined(|| super::store_check::check(settings, rehash, &mut checks))
    {
        let remedy = match super::advice_for(&error) {
            Some(advice) => advice,
            None if store::is_newer(&error) => "",
            None => "Make the folder writable, or point DOOVER_HOME at another.",
        };
        checks.add("store", Health::Fault, format!("{error:#}"), remedy);
    }
    check_databases(settings, cwd, &mut checks);
    checks.0
}

fn check_databases(settings: &Settings, cwd: &Path, checks: &mut Checks) {
    let Ok(store) = Store::open(settings) else {
        return;
    };
    for database in sql::coverage(&store, crate::snapshot::site_of(cwd, settings)) {
        let health = if database.covered {
            Health::Ok
        } else {
            Health::Warning
        };
        checks.add("database", health, database.to_string(), "");
    }
}

fn check_path(places: &Places, checks: &mut Checks) {
    let first = disk::on_path("doover", &places.env).next();
    let (Some(first), Ok(this)) = (first, std::env::current_exe()) else {
        return;
    };
    let is_same = disk::resolve(&first) == disk::resolve(&this)
        || std::fs::read(&first).ok() == std::fs::read(&this).ok();
    if !is_same {
        let finding = format!(
            "`doover` on PATH is {}, another program or version than this one ({})",
            first.display(),
            this.display()
        );
        checks.add(
            "path",
            Health::Warning,
            finding,
            "Remove it, or put this one's folder first on PATH.",
        );
    }
}

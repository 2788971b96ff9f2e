//! `doctor`.

use anyhow::Result;
use serde_json::json;

use super::output::{self, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, arguments};
use crate::upkeep::{self, Health};

pub(super) fn doctor(
    context: &Context,
    arguments: &arguments::Doctor,
    out: &mut Out,
) -> Result<Exit> {
    let checks = output::with_progress("Checking", |progress| {
        upkeep::examine(
            &context.settings,
            &context.cwd,
            arguments.verify.then_some(progress),
        )
    });
    let is_healthy = checks.iter().all(|check| check.health != Health::Fault);
    if context.json {
        out.json(&json!({ "ok": is_healthy, "checks": checks }))?;
    }
    for check in checks.iter().filter(|_| !context.json) {
        let (style, word) = match check.health {
            Health::Ok => (GREEN, "ok"),
            Health::Warning => (YELLOW, "warning"),
            Health::Fault => (RED, "FAULT"),
        };
        out.line(format_args!(
            "{:<9}{:<10}{}",
            out.paint(style, word),
            out.paint(DIM, check.topic),
            check.finding
        ))?;
        check
            .remedy
            .iter()
            .try_for_each(|remedy| out.line(format_args!("{:19}{remedy}", "")))?;
    }
    Ok(if is_healthy { Exit::Done } else { Exit::Error })
}

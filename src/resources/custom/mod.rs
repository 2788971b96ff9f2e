//! Resources beyond the file system that a user's rule knows how to read and write. The manual calls them outside resources.

mod programs;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;

use super::{
    Asked, Capture, Compared, CopiedFile, Found, Judge, Readings, ResourceKind, ShownAs, Stage,
    Whereabouts, Written,
};
use crate::model::{
    Blocked, Cause, Chain, Change, Gap, GapCause, Link, Resource, Seen, State, Step, Subject,
    Verdict, Warning, chains,
};
use crate::risk::Risk;
use crate::settings::Settings;
use crate::store::Store;
use crate::text::{diff, shorten, visible};

use programs::{Programs, TIME_LIMIT};

/// Leaves room for the name of the resource in what is shown of a gap.
const REASON_COLUMNS: usize = 130;

pub(super) struct CustomResources;

impl ResourceKind for CustomResources {
    fn owns(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Custom(_))
    }

    fn whereabouts(&self) -> Whereabouts {
        Whereabouts::Anywhere
    }

    fn is_at_risk(&self, risk: &Risk) -> bool {
        !risk.resources.is_empty()
    }

    fn read_before(
        &self,
        capture: &mut Capture,
        risk: &Risk,
        stage: Stage,
        before: &mut Readings,
    ) -> Result<()> {
        if stage == Stage::BeforeProject {
            for resource in &risk.resources {
                let state = read_or_note(capture, resource, GapCause::ReadFailed);
                before
                    .custom
                    .extend(state.map(|state| (resource.clone(), state)));
            }
        }
        Ok(())
    }

    fn read_after(
        &self,
        capture: &mut Capture,
        before: &Readings,
        after: &mut Readings,
    ) -> Result<()> {
        for (resource, _) in &before.custom {
            match read_or_note(capture, resource, GapCause::ReadFailedAfter) {
                Some(state) => after.custom.push((resource.clone(), state)),
                None => after.unread.push(resource.clone()),
            }
        }
        Ok(())
    }

    fn add_changes(&self, compared: &Compared, found: &mut Vec<Found>) -> Result<()> {
        for (resource, old) in &compared.before.custom {
            let mut later = compared.after.custom.iter();
            let after = match later.find(|(other, _)| other == resource) {
                Some((_, new)) if !same_state(old, new) => State::Value(new.clone()),
                None if compared.after.unread.contains(resource) => State::Unread,
                _ => continue,
            };
            let subject = Subject::Custom(resource.clone());
            found.push(Found {
                change: Change {
                    named: true,
                    ..Change::new(subject, State::Value(old.clone()), after)
                },
                no_later_than: i64::MAX,
            });
        }
        Ok(())
    }

    fn now(&self, store: &Store, asked: &[&Asked]) -> Vec<Seen> {
        let look = |asked: &&Asked| {
            let read = programs_of(store.settings(), asked.subject)
                .and_then(|programs| programs.read(TIME_LIMIT));
            match read {
                Ok(bytes) => Ok(State::Value(bytes.into())),
                Err(error) => Err(Blocked::Unreachable(format!("{error:#}"))),
            }
        };
        asked.iter().map(look).collect()
    }

    fn is_same(&self, _subject: &Subject, one: &State, other: &State) -> bool {
        match (one.value(), other.value()) {
            (Some(one), Some(other)) => same_state(one, other),
            _ => false,
        }
    }

    fn merge(&self, _store: &Store, change: &Change, now: &State) -> Option<State> {
        let base = change.after.value()?;
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(base).is_ok();
        let merge = if is_json {
            diff::merge_json
        } else {
            diff::merge_text
        };
        let merged = merge(base, now.value()?, change.before.value()?)?;
        Some(State::Value(merged.into()))
    }

    fn plan(&self, judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
        let own = self.take_own(links);
        let mut steps = judge.steps(&own)?;
        for (step, chain) in steps.iter_mut().zip(chains(&own)) {
            let is_unread = |link: &Link| link.change.after == State::Unread;
            if let Verdict::Conflict(conflict) = &mut step.verdict
                && chain.iter().any(is_unread)
            {
                conflict.cause = Cause::UncertainEnd;
                step.note = Some("it could not be read after the command".to_owned());
            }
        }
        Ok(steps)
    }

    fn warnings(&self, store: &Store, steps: &[&Step]) -> Vec<Warning> {
        let is_unconditional = |subject: &&Subject| {
            programs_of(store.settings(), subject).is_ok_and(|programs| !programs.is_conditional())
        };
        let subjects = steps.iter().map(|step| &step.subject);
        subjects
            .filter(is_unconditional)
            .map(|subject| Warning::Unconditional(subject.clone()))
            .collect()
    }

    fn write(&self, store: &Store, steps: &[&Step]) -> Vec<Written> {
        let write = |step: &&Step| {
            write_if_as_found(store.settings(), step)
                .unwrap_or_else(|error| Written::Failed(format!("{error:#}")))
        };
        steps.iter().map(write).collect()
    }

    fn label(&self, subject: &Subject, _base: &Path) -> String {
        resource_of(subject).map(label_of).unwrap_or_default()
    }

    fn json_name(&self, _subject: &Subject) -> &'static str {
        "outside"
    }

    fn shown_as(&self, _subject: &Subject) -> ShownAs {
        ShownAs::Document
    }

    fn copies(&self, _store: &Store, chains: &[&Chain]) -> Result<Vec<CopiedFile>> {
        let copy = |chain: &&Chain| {
            let oldest = &chain.last()?.change;
            let name = label_of(resource_of(&oldest.subject)?);
            let bytes = oldest.before.value()?.to_vec();
            Some(CopiedFile::new(&format!("outside-{name}"), bytes))
        };
        Ok(chains.iter().filter_map(copy).collect())
    }
}

fn resource_of(subject: &Subject) -> Option<&Resource> {
    match subject {
        Subject::Custom(resource) => Some(resource),
        _ => None,
    }
}

fn programs_of<'a>(settings: &'a Settings, subject: &'a Subject) -> Result<Programs<'a>> {
    let resource = resource_of(subject).context("no rule describes it")?;
    Programs::of(settings, resource)
}

fn label_of(resource: &Resource) -> String {
    format!("{} {}", visible(&resource.rule), visible(&resource.key))
}

/// Equal bytes, or the same JSON in another layout.
fn same_state(one: &[u8], other: &[u8]) -> bool {
    let json = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).ok();
    one == other || json(one).is_some_and(|value| Some(value) == json(other))
}

/// A read that fails is a gap, whose name carries the reason.
fn read_or_note(capture: &mut Capture, resource: &Resource, gap: GapCause) -> Option<BString> {
    let read = Programs::of(capture.store.settings(), resource)
        .and_then(|programs| programs.read(capture.time_for_a_read()));
    match read {
        Ok(state) => Some(state.into()),
        Err(error) => {
            let reason = format!("{error:#}");
            let reason = shorten(&reason, REASON_COLUMNS);
            Gap::note(capture.gaps, gap, || {
                format!("{} ({reason})", label_of(resource))
            });
            None
        }
    }
}

fn write_if_as_found(settings: &Settings, step: &Step) -> Result<Written> {
    let programs = programs_of(settings, &step.subject)?;
    let found = step.now.value().unwrap_or_default();
    let wanted = step.target.value().context("no state was saved for it")?;
    let now = programs.read(TIME_LIMIT)?;
    ensure!(
        same_state(&now, found),
        "it changed while the restore was under way, and was left as it is"
    );
    let written = programs.write(&now, wanted);
    let Ok(after) = programs.read(TIME_LIMIT) else {
        return written.map(|()| Written::AsPlanned);
    };
    // A write that reports failure may still have landed, and the service may have stored it in its own way.
    if !same_state(&after, wanted) {
        written?;
    }
    if same_state(&after, found) {
        bail!("the write was accepted, but nothing changed");
    }
    Ok(Written::Became(State::Value(after.into())))
}

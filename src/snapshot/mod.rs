//! Saving what a command puts at risk, and finding what it changed.
//!
//! The order of work is the order of worth: named targets, repository state, the project, guesses.

mod baseline;
mod budget;
mod compare;
mod databases;
mod finish;
mod folded;
mod following;
mod guesses;
mod held;
mod hint;
mod ignored;
mod keeping;
mod place;
mod prime;
mod read;
mod retake;
mod scan;
mod scanning;
mod scope;
mod tally;
mod targets;
mod walk;
mod warm;
mod watched;
mod watcher;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::{Effect, Gap, Timestamp};
use crate::resources::git::{Reading, Repository};
use crate::resources::{Ask, Capture, KINDS, Readings, Site, Stage};
use crate::risk::{DatabaseHarm, Risk};
use crate::settings::Settings;
use crate::store::Store;

pub(crate) use crate::model::{Reach, Root, Snapshot};
pub(crate) use crate::resources::Found;
pub(crate) use finish::Shortfall;
pub(crate) use folded::{Folded, MOST_LISTED, is_plain};
pub(crate) use held::links_awaited;
pub(crate) use ignored::Ignores;
pub(crate) use keeping::{HOLD_FROM, copy_within, is_quick_to_copy};
pub(crate) use prime::vouch_for;
pub(crate) use scope::{project_of, saved_for, threatens};
pub(crate) use warm::warm;
pub(crate) use watcher::watch;

use scan::{Moment, Scanner};
use scope::Scope;
use targets::{allow_time_for, doomed_among};

pub(crate) struct Taken {
    pub snapshot: Snapshot,
    pub gaps: Vec<Gap>,
    /// Something that the command names is among the gaps.
    pub named_gap: bool,
    /// What the command may destroy although it is not saved and cannot be made again.
    pub shortfall: Shortfall,
    pub bytes_read: u64,
    /// The projects for which the caller should start a warm-up.
    pub to_warm_up: Vec<PathBuf>,
}

/// Whether there is anything to save.
pub(crate) fn is_needed(risk: &Risk) -> bool {
    !risk.targets.is_empty()
        || !risk.wide_work_trees.is_empty()
        || !risk.projects.is_empty()
        || KINDS.iter().any(|kind| kind.is_at_risk(risk))
}

impl Snapshot {
    pub(crate) fn take(
        store: &Store,
        risk: &Risk,
        cwd: &Path,
        time: Option<Duration>,
    ) -> Result<Taken> {
        let mut scanner = Scanner::new(store, Moment::Before, time);
        let mut taken = Self::take_with(&mut scanner, risk, cwd, time)?;
        taken.to_warm_up = scanner.claim_warm_ups();
        Ok(taken)
    }

    fn take_with(
        scanner: &mut Scanner,
        risk: &Risk,
        cwd: &Path,
        time: Option<Duration>,
    ) -> Result<Taken> {
        let store = scanner.store;
        let scope = Scope::of(risk, cwd, store.settings());
        scanner.gaps = scope.gaps;
        let Scope {
            mut named,
            mut wide,
            mut likely,
            repositories,
            ..
        } = scope;

        let gaps_of_scope = scanner.gaps.len();
        scanner.save_targets(&mut named, risk)?;
        scanner.budget.start_clock(time);
        scanner.patient_budget.start_clock(time);
        let mut readings = Readings::default();
        scanner.read_resources(
            risk,
            Stage::BeforeProject,
            repositories,
            Vec::new(),
            &mut readings,
        )?;
        let named_gap = scanner.gaps.len() > gaps_of_scope;

        let of_targets = scanner.shortfall.clone();
        scanner.scan(&mut wide)?;
        // An opaque command is not known to destroy anything but what it names.
        let shortfall = match risk.effect {
            Effect::Destructive => scanner.shortfall.clone(),
            _ => of_targets,
        };
        let nested = std::mem::take(&mut scanner.work_trees)
            .into_iter()
            .filter_map(|tree: PathBuf| Repository::at(&tree));
        let sites = sites_of(risk, cwd, store);
        scanner.read_resources(
            risk,
            Stage::AfterProject,
            nested.collect(),
            sites,
            &mut readings,
        )?;
        scanner.scan(&mut likely)?;

        if risk.is_opaque() && store.settings().snapshot_unknown {
            let surroundings = scanner.scan_surroundings(cwd, &[&named, &wide, &likely])?;
            likely.extend(surroundings);
        }

        let roots = [named, wide, likely].concat();
        let snapshot = Self {
            roots,
            readings,
            ready_at: Timestamp::now(),
            detaches: risk.detaches,
            runs_git: !risk.repositories.is_empty(),
            uptime: Some(crate::disk::uptime()),
        };
        Ok(Taken {
            snapshot,
            named_gap,
            shortfall,
            bytes_read: scanner.bytes_read(),
            gaps: std::mem::take(&mut scanner.gaps),
            to_warm_up: Vec::new(),
        })
    }

    /// The same places as they are now.
    /// `just_scanned` saves several snapshots of one project from each walking it.
    pub(crate) fn again(
        &self,
        store: &Store,
        ask: Ask,
        command: Option<(&str, &Path)>,
        just_scanned: &mut Vec<Root>,
    ) -> Result<Taken> {
        let mut scanner = Scanner::new(store, Moment::After, store.settings().snapshot_time);
        scanner.doomed = doomed_among(&self.roots);
        allow_time_for(&self.roots, store);
        let mut readings = Readings::default();
        for kind in KINDS.iter().filter(|kind| ask.allows(**kind)) {
            let mut capture = Capture {
                command,
                ..scanner.capture(Vec::new())
            };
            kind.read_after(&mut capture, &self.readings, &mut readings)?;
        }
        scanner.enter_tracked_build_folders(&self.readings);
        scanner.enter_tracked_build_folders(&readings);

        let mut roots = self.roots.clone();
        for group in roots.chunk_by_mut(|one, next| one.reach.is_scanned_with(next.reach)) {
            match just_scanned
                .iter()
                .find(|known| (&known.path, known.reach) == (&group[0].path, group[0].reach))
            {
                Some(known) => group[0].clone_from(known),
                None => {
                    scanner.scan_again(group)?;
                    just_scanned.extend(group.iter().filter(|root| root.reach.is_wide()).cloned());
                }
            }
        }
        let snapshot = Self {
            roots,
            readings,
            ..*self
        };
        Ok(Taken {
            snapshot,
            named_gap: false,
            shortfall: Shortfall::default(),
            bytes_read: scanner.bytes_read(),
            gaps: scanner.gaps,
            to_warm_up: Vec::new(),
        })
    }
}

/// Where the parts of a command run that may reach a database.
fn sites_of(risk: &Risk, cwd: &Path, store: &Store) -> Vec<Site> {
    const MOST_SITES: usize = 8;
    let harmful = (risk.database_calls.iter()).filter(|call| call.harm != DatabaseHarm::Unknown);
    let of_calls = harmful.map(|call| call.folder.as_deref().unwrap_or(cwd));
    let mut sites = Vec::new();
    for folder in of_calls.chain(risk.projects.iter().map(PathBuf::as_path)) {
        let site = site_of(folder, store.settings());
        if !sites.contains(&site) && sites.len() < MOST_SITES {
            sites.push(site);
        }
    }
    sites
}

pub(crate) fn site_of(folder: &Path, settings: &Settings) -> Site {
    let folder = crate::disk::resolve(folder);
    Site {
        root: project_of(&folder, settings),
        folder,
    }
}

impl Scanner<'_> {
    fn capture(&mut self, repositories: Vec<Repository>) -> Capture<'_> {
        Capture {
            store: self.store,
            deadline: Instant::now() + self.time_left(),
            gaps: &mut self.gaps,
            repositories,
            sites: Vec::new(),
            command: None,
        }
    }

    fn read_resources(
        &mut self,
        risk: &Risk,
        stage: Stage,
        repositories: Vec<Repository>,
        sites: Vec<Site>,
        readings: &mut Readings,
    ) -> Result<()> {
        let mut capture = Capture {
            sites,
            ..self.capture(repositories)
        };
        for kind in KINDS {
            kind.read_before(&mut capture, risk, stage, readings)?;
        }
        self.enter_tracked_build_folders(readings);
        Ok(())
    }

    fn enter_tracked_build_folders(&mut self, readings: &Readings) {
        let repositories = readings.repositories.iter();
        self.tracked_build_folders
            .extend(repositories.flat_map(Reading::tracked_build_folders));
    }
}

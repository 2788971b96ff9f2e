//! Making a plan: select the changes, look at the present, judge each subject, then reconcile the steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::apply::Intent;
use super::judge::Judge;
use super::observe::{look_at, observe};
use super::select::{self, Chain, Selection};
use super::structure::Files;
use super::{NothingToDo, Plan, Request, Step, Verdict, Warning, What};
use crate::git::{Git, Update};
use crate::history::History;
use crate::journal::Filter;
use crate::model::{Action, ActionId, Kind, Node, State, Subject, Why};
use crate::{database, disk, outside};

/// Call [`crate::record::settle`] first, so that actions with no certain end have their changes.
pub fn plan(history: &History, request: &Request) -> Result<Plan> {
    let unfinished = history.journal().intent::<Intent>()?.and_then(|(restore, _)| restore);
    let mut plan = database::read(&history.db, || match (&request.what, unfinished) {
        // To go further back would be a surprise to someone who is only trying again.
        (What::Newest { .. } | What::RedoNewest { .. }, Some(restore)) => resumption(history, restore),
        (What::Newest { project }, None) => newest_in_force(history, request, project.clone()),
        _ => plan_of(history, request, select::select(history, request)?),
    })?;
    if !request.glance {
        add_warnings_about_now(history, &mut plan);
    }
    Ok(plan)
}

pub(super) fn resumption(history: &History, restore: ActionId) -> Result<Plan> {
    let mut request = Request::new(What::Actions(Vec::new()));
    request.policy.skip = true;
    Ok(Plan { resumes: Some(restore), ..plan_of(history, &request, select::unfinished(history, restore)?)? })
}

fn newest_in_force(history: &History, request: &Request, project: Option<PathBuf>) -> Result<Plan> {
    let journal = history.journal();
    let place = if project.is_some() { "in this project" } else { "on record" };
    // Asked for a path, a person means whatever last destroyed it, also an edit.
    let filter = match request.paths.first() {
        Some(path) => Filter { path: Some(path.clone()), ..Filter::default() },
        None => Filter { project, kind: Some(Kind::Shell), ..Filter::default() },
    };
    let mut found = None;
    journal.newest(&Filter { destroys: true, ..filter }, |action| {
        let restores = journal.standing_restores(action.id)?;
        if restores.iter().any(|(_, whole)| *whole) {
            return Ok(false);
        }
        let in_place = Request { to: None, ..request.clone() };
        let plan =
            plan_of(history, &in_place, select::of_actions(history, request, Kind::Undo, vec![action.clone()])?)?;
        let is_in_force = |step: &Step| match step.verdict {
            Verdict::Done | Verdict::Lost(Why::BuildFolder) => false,
            Verdict::Conflict(_) if !restores.is_empty() => false,
            _ => !step.target.is_absent() || step.subject.file().is_none(),
        };
        found = plan.steps.iter().any(is_in_force).then_some(plan);
        Ok(found.is_some())
    })?;
    match found {
        Some(plan) if request.to.is_some() => plan_of(history, request, select::of_actions(history, request, Kind::Undo, plan.actions)?),
        Some(plan) => Ok(plan),
        None => Err(NothingToDo(format!("nothing to undo: no command {place} deleted or overwrote anything that is still gone. `doover log --changed` lists every change")).into()),
    }
}

fn plan_of(history: &History, request: &Request, selection: Selection) -> Result<Plan> {
    let Selection { kind, actions, mut chains } = selection;
    let project = actions.first().map_or_else(|| history.settings.user_home.clone(), |action| action.project.clone());
    let judge = Judge { history, request };
    if request.glance && request.to.is_none() {
        chains.retain(|subject, _| !matches!(subject, Subject::Outside(_)));
    }
    let mut steps = match &request.to {
        Some(folder) => copies(&judge, chains, &project, folder)?,
        None => {
            let mut steps = judge_all(&judge, &chains)?;
            let rescues = rescue_git_objects(history, &mut steps, &chains)?;
            steps.extend(judge_all(&judge, &rescues)?);
            steps
        }
    };
    let (file_steps, mut other_steps): (Vec<_>, Vec<_>) =
        steps.drain(..).partition(|step| step.subject.file().is_some());
    let by_path = file_steps.into_iter().filter_map(|step| Some((step.subject.file()?.to_owned(), step)));
    let mut files = Files { steps: by_path.collect(), request };
    drop_pruned_without_repository(&mut files.steps);
    files.reconcile();
    // A repository that goes takes its refs with it.
    other_steps.retain(|step| {
        !step
            .subject
            .git_dir()
            .and_then(|git_dir| files.steps.get(git_dir))
            .is_some_and(|folder| folder.writes() && folder.target.is_absent())
    });
    steps.extend(files.steps.into_values().chain(other_steps));
    steps.sort_by(|one, other| one.subject.cmp(&other.subject));

    let kind = if request.to.is_some() { Kind::Copy } else { kind };
    let warnings = warnings_about(&actions, request);
    Ok(Plan {
        kind,
        actions,
        project,
        steps,
        warnings,
        fingerprint: String::new(),
        is_whole: !request.is_partial(),
        resumes: None,
    }
    .seal())
}

fn judge_all(judge: &Judge, chains: &BTreeMap<Subject, Chain>) -> Result<Vec<Step>> {
    let known =
        |chain| Vec::from_iter(<&Chain>::into_iter(chain).flat_map(|(_, change)| [&change.after, &change.before]));
    let asked: Vec<_> = chains.iter().map(|(subject, chain)| (subject, known(chain))).collect();
    let seen = observe(judge.history.settings, &asked, true);
    let is_coming_back = |git_dir: &Path| {
        chains.get(&Subject::Path(git_dir.join("HEAD"))).is_some_and(|chain| chain[0].1.after.is_absent())
    };
    let judge_one = |((subject, chain), seen): ((&Subject, &Chain), Result<State, _>)| {
        // A repository that this plan restores will be as it was left. Git checks that before it writes.
        let seen = seen.or_else(|blocked| {
            if subject.git_dir().is_some_and(is_coming_back) { Ok(chain[0].1.after.clone()) } else { Err(blocked) }
        });
        judge.step(subject, chain, seen)
    };
    chains.iter().zip(seen).map(judge_one).collect()
}

/// Finds the objects that later actions pruned, if the refs that are coming back need any. What none can supply is lost.
fn rescue_git_objects(
    history: &History,
    steps: &mut [Step],
    chains: &BTreeMap<Subject, Chain>,
) -> Result<BTreeMap<Subject, Chain>> {
    let git_dirs: BTreeSet<PathBuf> =
        steps.iter().filter(|step| step.writes()).filter_map(|step| Some(step.subject.git_dir()?.to_owned())).collect();
    let mut rescues = BTreeMap::new();
    for git_dir in &git_dirs {
        let git = Git::new(history.settings, git_dir, Git::UNHURRIED);
        let Some(common_dir) = git.common_dir() else { continue };
        let is_ours = |step: &Step| step.writes() && step.subject.git_dir() == Some(git_dir);
        let wanted: Vec<_> =
            steps.iter().filter(|step| is_ours(step)).flat_map(|step| step.update().objects()).collect();
        if git.has_objects(&wanted) {
            continue;
        }
        let missing = git.missing(&wanted);
        let since = chains.values().flatten().map(|(action, _)| *action).min().unwrap_or(0);
        let pruned = history.journal().pruned_from(&common_dir.join("objects"), since - 1)?;
        if pruned.is_empty() {
            let needs_missing =
                |step: &Step| step.update().objects().iter().any(|id| missing.iter().any(|gone| gone == id));
            steps
                .iter_mut()
                .filter(|step| is_ours(step) && needs_missing(step))
                .for_each(|step| step.verdict = Verdict::Lost(Why::Pruned));
        }
        let deletions =
            pruned.into_iter().filter(|one| one.change.after.is_absent() && !chains.contains_key(&one.change.subject));
        rescues.extend(deletions.map(|one| (one.change.subject.clone(), vec![(one.action, one.change)])));
    }
    Ok(rescues)
}

/// Objects alone, without the repository that they were in, would only make a broken `.git`.
fn drop_pruned_without_repository(steps: &mut BTreeMap<PathBuf, Step>) {
    let is_git_dir = |folder: &Path| folder.join("HEAD").is_file() || steps.contains_key(&folder.join("HEAD"));
    let pruned = steps.iter().filter(|(_, step)| matches!(step.subject, Subject::Pruned(_))).map(|(path, _)| path);
    for path in pruned.filter(|path| !path.ancestors().skip(1).any(is_git_dir)).cloned().collect::<Vec<_>>() {
        steps.remove(&path);
    }
}

/// Steps that write the old states below `folder`, laid out as they were in the project.
fn copies(judge: &Judge, chains: BTreeMap<Subject, Chain>, project: &Path, folder: &Path) -> Result<Vec<Step>> {
    let mut olds: Vec<_> = chains.into_values().filter_map(|mut chain| chain.pop()).map(|(_, change)| change).collect();
    olds.retain(|change| {
        !change.before.is_absent() && matches!(change.subject, Subject::Path(_) | Subject::Outside(_))
    });
    let holds_all = |base: &&Path| {
        olds.iter().filter_map(|change| change.subject.file()).all(|path| path.starts_with(base) && path != *base)
    };
    let base = project.ancestors().find(holds_all).unwrap_or(Path::new("/"));
    let mut steps = Vec::new();
    for change in &olds {
        let made = change.before.value().map(<[u8]>::to_vec);
        let (place, target) = match (change.subject.file(), &made) {
            (Some(path), _) => (folder.join(path.strip_prefix(base).unwrap_or(path)), change.before.clone()),
            (None, bytes) => {
                let bytes = bytes.as_deref().unwrap_or_default();
                let name = change.subject.label(base).replace(['/', ' '], "_");
                (
                    folder.join(format!("outside-{name}")),
                    State::Node(Node::new_file(disk::hash_bytes(bytes), bytes.len() as u64)),
                )
            }
        };
        let (subject, seen) = (Subject::Path(place.clone()), look_at(&place));
        let now = seen.clone().unwrap_or(State::Absent);
        let loss = if made.is_some() { None } else { judge.loss(&now, &target)? };
        let verdict = match (seen, loss) {
            (Err(blocked), _) => Verdict::Blocked(blocked),
            (_, Some(why)) => Verdict::Lost(why),
            _ if now.is_absent() => Verdict::Restore,
            _ if now.alike(&target) || now.is_folder() && target.is_folder() => Verdict::Done,
            _ => Verdict::in_the_way(judge.request, &subject),
        };
        steps.push(Step { made, ..Step::new(subject, now, target, verdict) });
    }
    Ok(steps)
}

fn warnings_about(actions: &[Action], request: &Request) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for action in actions.iter().filter(|_| !request.is_partial()) {
        warnings.extend(
            action.beyond_undo().map(|reason| Warning::BeyondUndo { action: action.id, reason: reason.text.clone() }),
        );
        let hiding = action.gaps.iter().filter(|gap| gap.why.hides_changes());
        warnings.extend(hiding.map(|gap| Warning::Uncovered { action: action.id, gap: gap.clone() }));
    }
    warnings
}

fn add_warnings_about_now(history: &History, plan: &mut Plan) {
    let displacing = plan.writes().filter(|step| step.now.node().is_some_and(Node::is_file) && !step.only_adjusts());
    let displaced: BTreeSet<&Path> = displacing.filter_map(|step| step.subject.file()).collect();
    let holders = if displaced.is_empty() { BTreeSet::new() } else { disk::holders(&displaced) };
    let mut warnings: Vec<_> =
        holders.into_iter().map(|(path, pid, program)| Warning::HeldOpen { path, pid, program }).collect();
    for step in plan.writes() {
        if let Subject::Outside(resource) = &step.subject
            && outside::programs(history.settings, resource).is_ok_and(|programs| !programs.conditional)
        {
            warnings.push(Warning::Unconditional(step.subject.clone()));
        }
    }
    plan.warnings.append(&mut warnings);
}

impl Step {
    pub(super) fn update(&self) -> Update<'_> {
        Update { subject: &self.subject, found: &self.now, wanted: &self.target }
    }
}

//! The steps for one rebuilt git folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::super::Repository;
use super::super::config::Format;
use super::super::layout::Role;
use super::disk::{self, OwnFiles};
use super::history::{Files, History, Side, links_of};
use super::meaning::Meaning;
use super::values::Values;
use crate::model::{ActionId, Blocked, Change, Link, State, Stays, Step, Subject, Verdict, chains};
use crate::resources::Judge;
use crate::text::visible_path;

pub(super) enum Outcome {
    /// The git folder's plain files are still to be judged.
    Planned(Vec<Step>),
    /// Nothing in the git folder is touched. The steps say why.
    Stays(Vec<Step>),
    /// What its files mean cannot be told, or need not be, so each is judged as a file.
    AsFiles,
}

pub(super) struct Rebuild<'a> {
    judge: &'a dyn Judge,
    history: &'a History,
    meaning: Meaning<'a>,
    on_disk: OwnFiles,
    /// The state files that are to take the place of those on disk.
    wanted: Files,
}

/// The repository on disk, judged against all that the actions did to it.
struct Judged {
    links: Vec<Link>,
    now: Values,
    /// What the wanted state files hold.
    restored: Values,
    steps: Vec<Step>,
}

impl<'a> Rebuild<'a> {
    pub(super) fn new(judge: &'a dyn Judge, history: &'a History, all: &'a [History]) -> Self {
        Self {
            judge,
            history,
            meaning: Meaning::new(judge.store(), history, all),
            on_disk: OwnFiles::of(&history.git_dir),
            wanted: history.wanted_state_files(),
        }
    }

    fn repository(&self) -> &Repository {
        &self.meaning.repository
    }

    pub(super) fn plan(&self) -> Result<Outcome> {
        let mut outcome = if self.judge.is_resuming() {
            self.finish_killed_restore()?
        } else if self.on_disk.state.is_empty() {
            self.bring_back()?
        } else if self.repository().exists() {
            self.replace_repository()?
        } else {
            Outcome::AsFiles
        };
        if let Outcome::Planned(steps) = &mut outcome {
            steps.extend(self.judge.steps(self.history.folder())?);
            self.record_whole(steps);
        }
        Ok(outcome)
    }

    /// Makes the restore a rebuild in its own right, so that a redo can read its state files too.
    fn record_whole(&self, steps: &mut [Step]) {
        let git_dir = &self.history.git_dir;
        let is_state_file = |step: &Step| {
            let path = step.subject.file();
            path.is_some_and(|path| Role::within(git_dir, path) == Role::State)
        };
        if steps.iter().any(|it| it.writes() && is_state_file(it)) {
            for step in steps.iter_mut().filter(|step| !step.now.is_absent()) {
                step.is_companion = is_state_file(step) || step.subject.file() == Some(git_dir);
            }
        }
    }

    /// The files come first. Until they are all in place, git cannot say what the refs are.
    fn finish_killed_restore(&self) -> Result<Outcome> {
        let history = self.history;
        let mut steps = self.judge.steps(&history.state_files)?;
        if steps.iter().any(Step::writes) {
            for chain in chains(&history.values) {
                steps.push(self.judge.step(chain, Ok(chain[0].change.after.clone()))?);
            }
        } else if self.repository().exists() {
            steps = self.judge.steps(&history.values)?;
        }
        steps.extend(self.judge.steps(&history.objects)?);
        Ok(Outcome::Planned(steps))
    }

    /// No repository is there now, so nothing can be in the way.
    fn bring_back(&self) -> Result<Outcome> {
        let earlier = self.history.earlier_values();
        let mut steps = Vec::new();
        if !earlier.is_empty() {
            let Ok(restored) = self.meaning.of_restored(&self.wanted) else {
                return Ok(Outcome::AsFiles);
            };
            steps = self.judge_against(&earlier, &restored)?;
        }
        steps.extend(disk::replace(self.judge, self.history, &[], &self.wanted)?);
        if !self.history.goes() {
            let objects = self.history.objects_at_first();
            steps.extend(disk::replace(self.judge, self.history, &[], &objects)?);
        }
        Ok(Outcome::Planned(steps))
    }

    fn replace_repository(&self) -> Result<Outcome> {
        let is_new = |lock: &&PathBuf| self.history.known_states(lock).is_empty();
        if let Some(lock) = self.on_disk.locks.iter().find(is_new) {
            let reason = format!(
                "git is at work in it. Try again, or remove {} if no git is running",
                visible_path(lock)
            );
            return self.stay(Vec::new(), Verdict::Blocked(Blocked::Unreachable(reason)));
        }
        if let Some(steps) = self.steps_if_untouched()? {
            return Ok(Outcome::Planned(steps));
        }
        let (Ok(now), Ok(restored)) = (
            self.meaning.on_disk(),
            self.meaning.of_restored(&self.wanted),
        ) else {
            return Ok(Outcome::AsFiles);
        };
        let Ok(links) = self.meaning.of_all_actions(&restored) else {
            return Ok(Outcome::AsFiles);
        };
        let judged = Judged {
            steps: self.judge_against(&links, &now)?,
            links,
            now,
            restored,
        };
        if judged.restored.is_empty() {
            self.replace_outright(judged, Vec::new())
        } else if self.changes_hash() {
            self.replace_outright(judged, self.conflicts_on_config()?)
        } else if self.format_now() != self.meaning.format_of_restored(&self.wanted) {
            self.replace_keeping_later_work(judged, self.conflicts_on_config()?)
        } else if self.is_put_right(&judged)? {
            Ok(Outcome::Planned(self.add_objects()?))
        } else {
            self.replace_keeping_later_work(judged, Vec::new())
        }
    }

    fn format_now(&self) -> Format {
        Format::on_disk(&self.repository().common_dir)
    }

    /// Whether the repository that comes back names its objects in another way than the one on disk.
    fn changes_hash(&self) -> bool {
        let restored = self.meaning.format_of_restored(&self.wanted);
        !self.wanted.is_empty() && self.format_now().hash != restored.hash
    }

    /// If the state files are byte for byte as the actions left them, there is no need to know what they mean.
    fn steps_if_untouched(&self) -> Result<Option<Vec<Step>>> {
        let history = self.history;
        let is_known = |path: &PathBuf| !history.known_states(path).is_empty();
        if !history.values.is_empty()
            || !self.on_disk.state.iter().all(is_known)
            || !chains(&history.state_files).all(|chain| history.accounts_for(chain))
        {
            return Ok(None);
        }
        let mut steps = self.judge.steps(&history.state_files)?;
        let is_clear = |step: &Step| matches!(step.verdict, Verdict::Restore | Verdict::Done);
        if !steps.iter().all(is_clear) {
            return Ok(None);
        }
        let is_pruned = |link: &Link| matches!(link.change.subject, Subject::Pruned(_));
        steps.extend(if history.goes() {
            self.remove_objects()?
        } else if self.changes_hash() || history.objects.iter().any(is_pruned) {
            // What one action made, another may have pruned from the repository that is coming back.
            self.add_objects()?
        } else {
            self.judge.steps(&history.objects)?
        });
        Ok(Some(steps))
    }

    /// Whether all is as it was, through an undo or by the person's own hand.
    fn is_put_right(&self, judged: &Judged) -> Result<bool> {
        let history = self.history;
        let left = history.state_files_at(history.last_rebuild(), Side::After);
        let journal = self.judge.store().journal();
        let restores = journal.standing_restores(history.first_rebuild())?;
        let is_done = |step: &Step| step.verdict == Verdict::Done;
        Ok(judged.steps.iter().all(is_done) && (left.is_empty() || !restores.is_empty()))
    }

    /// One repository takes the place of another, and what was made in that since is carried over.
    fn replace_keeping_later_work(&self, judged: Judged, mut open: Vec<Step>) -> Result<Outcome> {
        open.extend(judged.steps.iter().filter(|it| is_open(it)).cloned());
        if !open.is_empty() {
            return self.stay(open, Verdict::Stays(Stays::RepositoryInUse));
        }
        let mut steps = judged.restored.steps_towards(&judged.now, judged.steps);
        steps.extend(self.add_objects()?);
        self.with_state_files(steps)
    }

    /// The repository goes, or one that can hold nothing of it takes its place.
    fn replace_outright(&self, judged: Judged, mut open: Vec<Step>) -> Result<Outcome> {
        let later = self.later_work(&judged)?;
        let has_new_name = later.iter().any(|step| is_named_work(&step.subject));
        let is_accounted_for = |step: &Step| {
            self.history
                .accounts_for(links_of(&judged.links, &step.subject))
        };
        let conflicts = judged
            .steps
            .into_iter()
            .filter(is_accounted_for)
            .chain(later);
        let (unsettled, overruled): (Vec<Step>, Vec<Step>) = conflicts
            .filter(|step| step.conflict().is_some() && holds_work(&step.subject))
            .partition(is_open);
        open.extend(unsettled);
        if has_new_name || !open.is_empty() {
            return self.stay(open, Verdict::Stays(Stays::RepositoryInUse));
        }
        let mut steps = if judged.restored.is_empty() {
            overruled
        } else {
            self.judge_against(&self.history.earlier_values(), &judged.restored)?
        };
        steps.extend(if self.history.goes() {
            self.remove_objects()?
        } else {
            self.add_objects()?
        });
        self.with_state_files(steps)
    }

    /// A conflict for each subject that was not there at first, and that none of the actions made.
    fn later_work(&self, judged: &Judged) -> Result<Vec<Step>> {
        let never_there = |subject: &Subject| {
            let change = Change::new(subject.clone(), State::Absent, State::Absent);
            Link::new(self.history.last_rebuild(), change)
        };
        let is_later =
            |subject: &&Subject| !self.history.accounts_for(links_of(&judged.links, subject));
        let later = judged.now.subjects().filter(is_later);
        self.judge_against(&later.map(never_there).collect::<Vec<_>>(), &judged.now)
    }

    fn judge_against(&self, links: &[Link], values: &Values) -> Result<Vec<Step>> {
        let now = |subject| Ok(values.get(subject).clone());
        chains(links)
            .map(|chain| self.judge.step(chain, now(&chain[0].change.subject)))
            .collect()
    }

    /// Files of another format are of no use unless the `config` that names it comes with them.
    fn conflicts_on_config(&self) -> Result<Vec<Step>> {
        let config = Subject::Path(self.history.git_dir.join("config"));
        let mut steps = self.judge.steps(links_of(&self.history.plain, &config))?;
        steps.retain(is_open);
        Ok(steps)
    }

    /// The state files are replaced all together or not at all.
    fn with_state_files(&self, mut steps: Vec<Step>) -> Result<Outcome> {
        let files = disk::replace(self.judge, self.history, &self.on_disk.state, &self.wanted)?;
        if let Some(obstacle) = files.iter().find(|step| step.falls_short()) {
            return self.stay(Vec::new(), obstacle.verdict.clone());
        }
        steps.extend(files);
        Ok(Outcome::Planned(steps))
    }

    fn stay(&self, mut reasons: Vec<Step>, verdict: Verdict) -> Result<Outcome> {
        for mut folder in self.judge.steps(self.history.folder())? {
            folder.verdict = verdict.clone();
            reasons.push(folder);
        }
        Ok(Outcome::Stays(reasons))
    }

    /// Objects are only ever added, but git takes those with names of another hash for damage.
    fn add_objects(&self) -> Result<Vec<Step>> {
        let history = self.history;
        let mut lost = history.objects_lost_up_to(ActionId::MAX);
        let mut foreign = Vec::new();
        if self.changes_hash() {
            let hash = self.meaning.format_of_restored(&self.wanted).hash;
            let fits =
                |path: &Path| hash.may_name(path.strip_prefix(&history.git_dir).unwrap_or(path));
            lost.retain(|path, _| fits(path));
            foreign.extend(self.on_disk.objects.iter().filter(|it| !fits(it)).cloned());
        }
        let mut steps = disk::replace(self.judge, history, &foreign, &Files::new())?;
        steps.extend(disk::put_back(self.judge, history, lost)?);
        Ok(steps)
    }

    fn remove_objects(&self) -> Result<Vec<Step>> {
        let present = [&self.on_disk.objects[..], &self.on_disk.locks].concat();
        disk::replace(self.judge, self.history, &present, &Files::new())
    }
}

/// It is neither written nor done.
fn is_open(step: &Step) -> bool {
    !step.writes() && step.verdict != Verdict::Done
}

/// What was only fetched can be fetched again.
fn holds_work(subject: &Subject) -> bool {
    let Subject::Ref { name, .. } = subject else {
        return true;
    };
    !name.starts_with(b"refs/remotes/") && !name.starts_with(b"refs/prefetch/")
}

/// A branch, a tag or a stash entry. Not even `--force` removes one that none of the actions made.
fn is_named_work(subject: &Subject) -> bool {
    holds_work(subject) && !matches!(subject, Subject::Staged { .. })
}

//! The steps of `--to`, which write the old states into another folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::judge::Verdicts;
use super::observe::look_at;
use super::{Step, Verdict};
use crate::model::{Chain, Change, Link, State, Subject, chains};
use crate::resources::{CopiedFile, Judge, KINDS};

/// Files are laid out below `folder` as they were in the project.
pub(super) fn copies(
    judge: &Verdicts,
    links: &[Link],
    project: &Path,
    folder: &Path,
) -> Result<Vec<Step>> {
    let files: Vec<(&Path, &Change)> = chains(links).filter_map(old_file).collect();
    let holds_all = |base: &&Path| {
        let is_inside = |(path, _): &(&Path, _)| path.starts_with(base) && path != base;
        files.iter().all(is_inside)
    };
    let base = project.ancestors().find(holds_all);
    let base = base.unwrap_or(Path::new("/"));

    let mut steps = Vec::new();
    for (path, old) in files {
        let place = folder.join(path.strip_prefix(base).unwrap_or(path));
        let mut step = copy_to(judge, place, old.before.clone());
        if !matches!(step.verdict, Verdict::Blocked(_))
            && let Some(why) = judge.loss(&step.now, old)?
        {
            step.verdict = Verdict::Lost(why);
        }
        steps.push(step);
    }
    for kind in KINDS {
        let own: Vec<&Chain> = chains(links)
            .filter(|chain| kind.owns(&chain[0].change.subject))
            .collect();
        for CopiedFile { name, file, made } in kind.copies(judge.store, &own)? {
            steps.push(Step {
                made,
                ..copy_to(judge, folder.join(name), State::Node(file))
            });
        }
    }
    Ok(steps)
}

/// The path of a chain with its oldest change, if anything was there at first.
fn old_file(chain: &Chain) -> Option<(&Path, &Change)> {
    let oldest = &chain.last()?.change;
    match &oldest.subject {
        Subject::Path(path) if !oldest.before.is_absent() => Some((path, oldest)),
        _ => None,
    }
}

fn copy_to(judge: &Verdicts, place: PathBuf, target: State) -> Step {
    let seen = look_at(&place);
    let subject = Subject::Path(place);
    let verdict = match &seen {
        Err(blocked) => Verdict::Blocked(blocked.clone()),
        Ok(State::Absent) => Verdict::Restore,
        Ok(now) if now.same_body_and_mode(&target) => Verdict::Done,
        Ok(now) if now.is_folder() && target.is_folder() => Verdict::Done,
        Ok(_) => judge.in_the_way(&subject),
    };
    Step::new(subject, seen.unwrap_or(State::Absent), target, verdict)
}

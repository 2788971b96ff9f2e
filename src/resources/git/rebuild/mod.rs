//! Planning for a git folder that an action made, deleted, moved, replaced or converted.
//!
//! Such a rebuild is on record as files, and what other actions did to the repository is on record as refs, stash
//! entries and index entries. A plan knows only the second form. Git reads the saved files, which turns each rebuild into
//! changes of refs, and those are judged like any other. The state files merely carry the result:
//!
//! 1. The state files become what they were before the first rebuild, or the git folder goes.
//! 2. Git then sets each ref that is to be otherwise, because an earlier action changed it or because it is later work.

mod disk;
mod history;
mod meaning;
mod one;
mod remade;
mod values;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::model::{Link, Step, sort_links};
use crate::resources::Judge;

use history::{History, find_rebuilds, owner_of};
use one::{Outcome, Rebuild};

/// Takes the links of rebuilt git folders out of `links`, and gives their steps. What is plain goes back in.
pub(super) fn steps(judge: &dyn Judge, links: &mut Vec<Link>) -> Result<Vec<Step>> {
    remade::complete_records(judge, links)?;
    let rebuilds = find_rebuilds(links);
    if rebuilds.is_empty() {
        return Ok(Vec::new());
    }
    let mut by_git_dir: BTreeMap<&Path, Vec<Link>> = BTreeMap::new();
    for link in links.extract_if(.., |link| owner_of(link, &rebuilds).is_some()) {
        if let Some(git_dir) = owner_of(&link, &rebuilds) {
            by_git_dir.entry(git_dir).or_default().push(link);
        }
    }
    let histories: Vec<History> = by_git_dir
        .into_iter()
        .map(|(git_dir, own)| History::new(git_dir.to_owned(), rebuilds[git_dir].clone(), own))
        .collect();
    let mut outcomes = Vec::new();
    let mut staying: Vec<&Path> = Vec::new();
    for history in &histories {
        let outcome = if staying.iter().any(|it| history.git_dir.starts_with(it)) {
            Outcome::Stays(Vec::new())
        } else {
            Rebuild::new(judge, history, &histories).plan()?
        };
        if matches!(outcome, Outcome::Stays(_)) {
            staying.push(&history.git_dir);
        }
        outcomes.push(outcome);
    }
    let mut steps = Vec::new();
    for (history, outcome) in histories.into_iter().zip(outcomes) {
        match outcome {
            Outcome::Planned(planned) => {
                steps.extend(planned);
                links.extend(history.into_plain_files());
            }
            Outcome::Stays(reasons) => steps.extend(reasons),
            Outcome::AsFiles => links.extend(history.into_links()),
        }
    }
    sort_links(links);
    Ok(steps)
}

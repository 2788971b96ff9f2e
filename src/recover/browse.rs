//! Looking through the history with the disk in mind: what could be taken back, what is still gone, and what a file
//! has been. Nothing here writes or calls out, and memory does not grow with the size of an action.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::judge::Verdicts;
use super::{Cause, Conflict, NothingToDo, Request, Step, Verdict, What, plan, states_now};
use crate::model::{
    Action, ActionId, Change, ChangeKind, Effect, GapCause, Hash, Kind, Link, Node, State, Subject,
};
use crate::resources::Judge;
use crate::resources::git::is_inside_git_dir;
use crate::store::Store;
use crate::store::journal::{Filter, Towards};

/// An action with more changes is judged a page at a time, without the checks that relate one path to another.
const MOST_PLANNED_WHOLE: usize = 2_000;

/// Says whether slow work should go on. If not, what it gives is incomplete and is to be thrown away.
pub(crate) type IsWanted<'a> = &'a dyn Fn() -> bool;

fn glance(what: What) -> Request {
    Request {
        glance: true,
        ..Request::new(what)
    }
}

/// Visits each step of an undo of `action`, as it would be now.
pub(crate) fn each_step(
    store: &Store,
    action: &Action,
    is_wanted: IsWanted,
    mut visit: impl FnMut(&Step),
) -> Result<()> {
    let request = &glance(What::Actions(vec![action.id]));
    if action.counts.total() <= MOST_PLANNED_WHOLE {
        return plan(store, request).map(|plan| plan.steps.iter().for_each(visit));
    }
    for page in store
        .journal()
        .change_pages(action.id)
        .take_while(|_| is_wanted())
    {
        let mut page = page?;
        // The refs of a repository that is gone come back with its files.
        page.retain(|change| {
            !change.subject.calls_out() && change.subject.git_dir().is_none_or(Path::is_dir)
        });
        let links: Vec<_> = page
            .into_iter()
            .map(|change| Link::new(action.id, change))
            .collect();
        for step in (Verdicts { store, request }).steps(&links)? {
            visit(&step);
        }
    }
    Ok(())
}

/// How an action stands against the disk now.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub restorable: usize,
    pub conflicts: usize,
    pub first_conflict: Option<(Subject, Conflict)>,
    /// Changes of an action with an unknown end, which may be someone else's.
    pub doubtful: usize,
    /// What cannot come back.
    pub lost: usize,
    /// The newest restore that took it back and still stands, and whether that took all of it.
    pub undone_by: Option<(ActionId, bool)>,
}

impl Standing {
    pub(crate) fn of(store: &Store, action: &Action, is_wanted: IsWanted) -> Result<Self> {
        let undone_by = store
            .journal()
            .standing_restores(action.id)?
            .first()
            .copied();
        // An outside resource is not asked, so the journal has to speak for it.
        let restorable = if undone_by.is_some_and(|(_, whole)| whole) {
            0
        } else {
            action.counts.outside
        };
        let mut standing = Self {
            undone_by,
            restorable,
            ..Self::default()
        };
        each_step(store, action, is_wanted, |step| match step.verdict {
            Verdict::Restore => standing.restorable += 1,
            Verdict::Conflict(Conflict {
                cause: Cause::UncertainEnd,
                ..
            }) => standing.doubtful += 1,
            Verdict::Conflict(conflict) => {
                standing.conflicts += 1;
                standing
                    .first_conflict
                    .get_or_insert_with(|| (step.subject.clone(), conflict));
            }
            Verdict::Lost(_) | Verdict::Blocked(_) => standing.lost += 1,
            Verdict::Done | Verdict::Stays(_) => {}
        })?;
        Ok(standing)
    }

    /// Taken back, though a merge or later work may have left the files different from before.
    pub(crate) fn is_undone(&self) -> bool {
        self.restorable == 0
            && self.undone_by.map_or(
                self.conflicts + self.doubtful + self.lost == 0,
                |(_, whole)| whole,
            )
    }
}

/// The action that a bare undo would take, going by the journal alone.
pub(crate) fn likely_undo(store: &Store, project: Option<&Path>) -> Result<Option<Action>> {
    let project = project.map(Path::to_owned);
    let filter = Filter {
        project,
        kind: Some(Kind::Shell),
        destroys: true,
        ..Filter::default()
    };
    store.journal().newest(&filter, |action| {
        Ok(!store.journal().is_reverted(action.id)?)
    })
}

/// The action that a bare undo would take.
pub(crate) fn next_undo(store: &Store, project: Option<&Path>) -> Result<Option<ActionId>> {
    if let Some(large) =
        likely_undo(store, project)?.filter(|action| action.counts.total() > MOST_PLANNED_WHOLE)
    {
        return Ok(Some(large.id));
    }
    match plan(
        store,
        &glance(What::Newest {
            project: project.map(Path::to_owned),
        }),
    ) {
        Err(error) if error.is::<NothingToDo>() => Ok(None),
        plan => Ok(plan?.actions.first().map(|action| action.id)),
    }
}

/// A state that actions can be filtered by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Only {
    #[default]
    Any,
    Changed,
    Destroyed,
    CanUndo,
    Conflict,
    Undone,
    BeyondUndo,
    PartlyCovered,
    EndUnknown,
    Pinned,
}

impl Only {
    pub(crate) const ALL: [Self; 10] = {
        use Only::*;
        [
            Any,
            Changed,
            Destroyed,
            CanUndo,
            Conflict,
            Undone,
            BeyondUndo,
            PartlyCovered,
            EndUnknown,
            Pinned,
        ]
    };

    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Changed => "changed something",
            Self::Destroyed => "deleted or overwrote",
            Self::CanUndo => "can undo",
            Self::Conflict => "conflict",
            Self::Undone => "undone",
            Self::BeyondUndo => "beyond undo",
            Self::PartlyCovered => "partly covered",
            Self::EndUnknown => "end unknown",
            Self::Pinned => "pinned",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Query {
    pub filter: Filter,
    pub only: Only,
}

/// A stretch of the actions that a query lists.
#[derive(Debug, Default)]
pub(crate) struct Window {
    /// Newest first.
    pub actions: Vec<Action>,
    pub has_newer: bool,
    pub has_older: bool,
}

impl Query {
    /// Up to `reach` actions that are newer than `anchor`, and as many that are not.
    pub(crate) fn window(
        &self,
        store: &Store,
        anchor: ActionId,
        reach: usize,
        is_wanted: IsWanted,
    ) -> Result<Window> {
        let mut actions = self.beside(store, anchor, Towards::Newer, reach, is_wanted)?;
        let older = self.beside(store, anchor.offset(1), Towards::Older, reach, is_wanted)?;
        let (has_newer, has_older) = (actions.len() == reach, older.len() == reach);
        actions.reverse();
        actions.extend(older);
        Ok(Window {
            actions,
            has_newer,
            has_older,
        })
    }

    /// Up to `limit` actions on one side of `from`, nearest first.
    pub(crate) fn beside(
        &self,
        store: &Store,
        mut from: ActionId,
        towards: Towards,
        limit: usize,
        is_wanted: IsWanted,
    ) -> Result<Vec<Action>> {
        let filter = Filter {
            changed: matches!(
                self.only,
                Only::Changed | Only::CanUndo | Only::Conflict | Only::Undone
            ),
            destroys: self.only == Only::Destroyed,
            with_gaps: self.only == Only::PartlyCovered,
            pinned: self.only == Only::Pinned,
            ..self.filter.clone()
        };
        let mut found = Vec::new();
        while found.len() < limit && is_wanted() {
            let page = store.journal().beside(&filter, from, towards, limit)?;
            let Some(last) = page.last() else { break };
            from = last.id;
            for action in page {
                if found.len() < limit && self.admits(store, &action, is_wanted)? {
                    found.push(action);
                }
            }
        }
        Ok(found)
    }

    /// For the states that the journal cannot filter by.
    fn admits(&self, store: &Store, action: &Action, is_wanted: IsWanted) -> Result<bool> {
        let standing = || Standing::of(store, action, is_wanted);
        Ok(match self.only {
            Only::CanUndo => standing().map(|now| now.restorable > 0 && now.conflicts == 0)?,
            Only::Conflict => standing().map(|now| now.conflicts > 0 && !now.is_undone())?,
            Only::Undone => standing()?.is_undone(),
            Only::BeyondUndo => action.beyond_undo().next().is_some(),
            Only::EndUnknown => has_unknown_end(action),
            _ => true,
        })
    }
}

/// It could have changed something, and nothing says that it is over.
pub(crate) fn has_unknown_end(action: &Action) -> bool {
    action.ending.is_uncertain() && action.effect != Effect::Safe
}

/// What makes a file the same one under another name.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Inode(u64, u64, i64),
    Content(Hash),
}

fn identities(node: &Node) -> impl Iterator<Item = Identity> {
    let inode = (!node.is_folder()).then_some(Identity::Inode(
        node.stamp.inode,
        node.stamp.size,
        node.stamp.mtime,
    ));
    inode.into_iter().chain(
        node.content()
            .filter(|_| node.size() > 0)
            .map(Identity::Content),
    )
}

/// The files that an action moved: each old path with its new one.
pub(crate) fn renames(store: &Store, action: &Action) -> Result<BTreeMap<PathBuf, PathBuf>> {
    if action.counts.created == 0 || action.counts.deleted == 0 {
        return Ok(BTreeMap::new());
    }
    let (mut arrivals, mut by_identity, mut renames) =
        (Vec::new(), HashMap::new(), BTreeMap::new());
    for wanted in [ChangeKind::Created, ChangeKind::Deleted] {
        for page in store.journal().change_pages(action.id) {
            for change in page?.into_iter().filter(|change| change.kind() == wanted) {
                match (change.subject, change.before, change.after) {
                    (Subject::Path(path), _, State::Node(node)) => {
                        by_identity
                            .extend(identities(&node).map(|identity| (identity, arrivals.len())));
                        arrivals.push(Some(path));
                    }
                    (Subject::Path(path), State::Node(node), _) => {
                        let arrival = identities(&node)
                            .find_map(|known| arrivals[*by_identity.get(&known)?].take());
                        renames.extend(arrival.map(|arrival| (path, arrival)));
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(renames)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LostFile {
    pub action: ActionId,
    pub path: PathBuf,
    pub size: u64,
    /// Why it cannot come back, if it cannot.
    pub unsaved: Option<GapCause>,
}

/// Visits the files that agents deleted and that are still missing, the latest deletion first. One that was only moved
/// is not lost while it is in its new place.
pub(crate) fn each_lost_file(
    store: &Store,
    project: Option<&Path>,
    mut visit: impl FnMut(&Action, LostFile) -> ControlFlow<()>,
) -> Result<()> {
    let journal = store.journal();
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    for id in journal.deleters(&Filter {
        project: project.map(Path::to_owned),
        ..Filter::default()
    })? {
        let action = journal.action(id)?;
        let moved = renames(store, &action)?;
        for page in journal.change_pages(id) {
            for change in page?
                .into_iter()
                .filter(|change| change.kind() == ChangeKind::Deleted)
            {
                let unsaved = change.lost();
                let (Subject::Path(path), State::Node(node)) = (change.subject, change.before)
                else {
                    continue;
                };
                let is_lost = (!node.is_folder() || unsaved.is_some())
                    && !is_inside_git_dir(&path)
                    && !is_there(&path)
                    && !moved.get(&path).is_some_and(|new| is_there(new))
                    && !journal.is_deleted_again(&path, id)?;
                if is_lost
                    && visit(
                        &action,
                        LostFile {
                            action: id,
                            path,
                            size: node.size(),
                            unsaved,
                        },
                    )
                    .is_break()
                {
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    Before(ActionId),
    After(ActionId),
    Now,
}

/// `None` if that is not known, as for an outside resource now.
pub(crate) fn state_at(store: &Store, subject: &Subject, moment: Moment) -> Result<Option<State>> {
    let last_until = |action| {
        Ok::<_, anyhow::Error>(
            store
                .journal()
                .change_until(subject, action)?
                .map(|it| it.change),
        )
    };
    Ok(match moment {
        Moment::Before(action) => last_until(action)?.map(|change| change.before),
        Moment::After(action) => last_until(action)?.map(|change| change.after),
        Moment::Now => {
            last_until(ActionId::MAX)?.and_then(|change| states_now(store, &[change]).pop()?)
        }
    })
}

/// One state that a path has been in.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub action: Action,
    /// The action made it. Otherwise the action found it, and no one on record made it.
    pub after: bool,
    pub state: State,
    pub is_current: bool,
}

impl Version {
    pub(crate) fn moment(&self) -> Moment {
        if self.after {
            Moment::After(self.action.id)
        } else {
            Moment::Before(self.action.id)
        }
    }
}

/// Newest first.
pub(crate) fn versions(store: &Store, path: &Path) -> Result<Vec<Version>> {
    let subject = Subject::Path(path.to_owned());
    let now = state_at(store, &subject, Moment::Now)?;
    let mut versions: Vec<Version> = Vec::new();
    for recorded in store.journal().changes_of(&subject, ActionId::NONE)? {
        let action = store.journal().action(recorded.action)?;
        let Change { before, after, .. } = recorded.change;
        for (state, after) in [(before, false), (after, true)] {
            let is_new = versions
                .last()
                .is_none_or(|last| !last.state.same_body_and_mode(&state));
            if is_new && (after || !state.is_absent()) {
                let is_current = now
                    .as_ref()
                    .is_some_and(|now| now.same_body_and_mode(&state));
                versions.push(Version {
                    action: action.clone(),
                    after,
                    state,
                    is_current,
                });
            }
        }
    }
    versions.reverse();
    Ok(versions)
}

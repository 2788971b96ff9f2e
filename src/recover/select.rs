//! From a request to the changes that it takes back.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::bulk::Bulk;
use super::wanted::Wanted;
use super::{NothingToDo, Purpose, Request, Side, What, stretch};
use crate::model::{
    Action, ActionId, Change, Doubt, Kind, Link, Origin, Subject, sort_links, sqlite_family,
};
use crate::resources::sql;
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::visible_path;

pub(super) struct Selection {
    pub kind: Kind,
    /// Oldest first.
    pub actions: Vec<Action>,
    /// The chains, in the order of their subjects.
    pub links: Vec<Link>,
    pub bulk: Option<Bulk>,
}

/// For every request but [`What::Newest`], which takes a look at the disk to answer.
pub(super) fn select(store: &Store, request: &Request) -> Result<Selection> {
    let journal = store.journal();
    let by_id = |ids: &mut dyn Iterator<Item = ActionId>| {
        ids.collect::<BTreeSet<_>>()
            .into_iter()
            .map(|id| journal.action(id))
            .collect::<Result<Vec<_>>>()
    };
    let (kind, actions) = match &request.what {
        What::Newest { .. } => bail!("no action was chosen"),
        What::Actions(ids) => (Kind::Undo, by_id(&mut ids.iter().copied())?),
        What::Picked(picks) => (Kind::Undo, by_id(&mut picks.iter().map(|(id, _)| *id))?),
        What::Version { action, path, side } => return version(store, *action, path, *side),
        What::Since(_) | What::Recent { .. } | What::Session(_) | What::Prompt(_) => {
            (Kind::Undo, stretch::actions_of(store, &request.what)?)
        }
        What::Redo(id) => (Kind::Redo, vec![undo_to_redo(store, *id)?]),
        What::RedoNewest { project } => (
            Kind::Redo,
            vec![newest_undo(store, request, project.clone())?],
        ),
    };
    of_actions(store, request, kind, actions)
}

pub(super) fn of_actions(
    store: &Store,
    request: &Request,
    kind: Kind,
    actions: Vec<Action>,
) -> Result<Selection> {
    if let [only] = actions.as_slice()
        && !request.is_partial()
        && request.to.is_none()
        && request.purpose != Purpose::Compare
        && let Some((links, bulk)) = Bulk::of(store, only)?
    {
        let bulk = Some(bulk);
        return Ok(Selection {
            kind,
            actions,
            links,
            bulk,
        });
    }
    let mut newest_first: Vec<&Action> = actions.iter().collect();
    newest_first.sort_by_key(|action| std::cmp::Reverse(action.place_in_history()));
    let mut links = Vec::new();
    let mut with_tables = Vec::new();
    for action in newest_first {
        let changes = store.journal().changes(action.id)?;
        if !request.tables.is_empty() {
            with_tables.extend(
                changes
                    .iter()
                    .map(|change| Link::new(action.id, change.clone())),
            );
        }
        let wanted = Wanted::of(request, action.id, &changes);
        links.reserve(changes.len());
        links.extend(
            changes
                .into_iter()
                .filter(|change| wanted.takes(change) && !is_beside_the_lines(request, change))
                .map(|change| Link::new(action.id, change)),
        );
    }
    if !request.tables.is_empty() {
        sort_links(&mut with_tables);
        links.extend(sql::pick_tables(store, &with_tables, &request.tables)?);
    }
    let chosen = chosen_from_others(store, request, &actions, &links)?;
    if actions.len() > 1 || !chosen.is_empty() {
        links.extend(chosen);
        sort_links(&mut links);
        settle_overlaps(&mut links);
    }
    let changed = links.iter().filter_map(|link| link.change.subject.path());
    if let Some(path) = without_changes(&request.paths, changed).into_iter().min() {
        let path = visible_path(path);
        return Err(NothingToDo(format!(
            "{path} was not changed by this; `doover log --path {path}` lists what changed it"
        ))
        .into());
    }
    Ok(Selection {
        kind,
        bulk: None,
        actions,
        links,
    })
}

/// Those of `wanted` that have none of the `changed` paths at or below them.
fn without_changes<'w, 'c>(
    wanted: &'w [PathBuf],
    changed: impl Iterator<Item = &'c Path>,
) -> HashSet<&'w Path> {
    let mut left: HashSet<&Path> = wanted.iter().map(PathBuf::as_path).collect();
    for path in changed.flat_map(Path::ancestors) {
        if left.is_empty() {
            break;
        }
        left.remove(path);
    }
    left
}

/// What others changed meanwhile is taken back only by a path that names nothing of the actions' own.
fn chosen_from_others(
    store: &Store,
    request: &Request,
    actions: &[Action],
    own: &[Link],
) -> Result<Vec<Link>> {
    let changed = own.iter().filter_map(|link| link.change.subject.file());
    let paths = without_changes(&request.paths, changed);
    let is_chosen = |path: &Path| path.ancestors().any(|above| paths.contains(above));
    let mut chosen = Vec::new();
    if paths.is_empty() || !matches!(request.what, What::Actions(_)) {
        return Ok(chosen);
    }
    for action in actions.iter().rev() {
        for change in store.journal().changes_by_others(action.id)? {
            if change.subject.file().is_some_and(is_chosen) {
                let origin = Origin::Uncertain(Doubt::Unseen);
                chosen.push(Link::new(action.id, Change { origin, ..change }));
            }
        }
    }
    Ok(chosen)
}

/// A change that one of two overlapping commands made is in no doubt when both are taken back.
fn settle_overlaps(links: &mut [Link]) {
    let is_shared = |link: &Link| link.change.origin.doubt() == Some(Doubt::Overlap);
    let are_twins = |one: &Link, next: &Link| {
        is_shared(one) && is_shared(next) && one.change.subject == next.change.subject
    };
    for twins in links
        .chunk_by_mut(are_twins)
        .filter(|twins| twins.len() > 1)
    {
        for link in twins {
            link.change.origin = Origin::Inferred;
        }
    }
}

fn newest_undo(store: &Store, request: &Request, project: Option<PathBuf>) -> Result<Action> {
    let journal = store.journal();
    let undos = Filter {
        project,
        kind: Some(Kind::Undo),
        changed: true,
        ..Filter::default()
    };
    let stands = |undo: &Action| Ok(request.may_mean(undo) && !journal.is_reverted(undo.id)?);
    let nothing = || NothingToDo("nothing to redo: no undo here is still in force".to_owned());
    Ok(journal.newest(&undos, stands)?.ok_or_else(nothing)?)
}

fn undo_to_redo(store: &Store, id: ActionId) -> Result<Action> {
    let journal = store.journal();
    let action = journal.action(id)?;
    if action.kind == Kind::Undo {
        return Ok(action);
    }
    match journal.standing_restores(id)?.first() {
        Some((undo, _)) => journal.action(*undo),
        None => Err(NothingToDo(format!("nothing to redo: #{id} is not undone")).into()),
    }
}

/// One change that leads from the wanted version to the last one on record, so that only unrecorded work is a conflict.
fn version(store: &Store, id: ActionId, path: &Path, side: Side) -> Result<Selection> {
    let mut links = Vec::new();
    for subject in sqlite_family(path).map(Subject::Path) {
        let recorded = store.journal().changes_of(&subject, id.previous())?;
        if let (Some(first), Some(last)) = (
            recorded.first().filter(|first| first.action == id),
            recorded.last(),
        ) {
            let wanted = match side {
                Side::Before => &first.change.before,
                Side::After => &first.change.after,
            };
            links.push(Link::new(
                last.action,
                Change {
                    before: wanted.clone(),
                    ..last.change.clone()
                },
            ));
        }
    }
    sort_links(&mut links);
    if links.is_empty() {
        return Err(NothingToDo(format!("#{id} did not change {}", visible_path(path))).into());
    }
    Ok(Selection {
        kind: Kind::Undo,
        bulk: None,
        actions: vec![store.journal().action(id)?],
        links,
    })
}

/// What a restore that was killed had set out to do.
pub(super) fn unfinished(store: &Store, restore: ActionId) -> Result<Selection> {
    let journal = store.journal();
    let reversed = |intent: Change| {
        Link::new(
            restore,
            Change::new(intent.subject, intent.after, intent.before),
        )
    };
    Ok(Selection {
        kind: journal.action(restore)?.kind,
        bulk: None,
        actions: journal
            .targets_of(restore)?
            .into_iter()
            .filter_map(|id| journal.find(id).transpose())
            .collect::<Result<_>>()?,
        links: journal
            .changes(restore)?
            .into_iter()
            .map(reversed)
            .collect(),
    })
}

/// Who asks for some lines of a file does not mean its entry in git's index.
fn is_beside_the_lines(request: &Request, change: &Change) -> bool {
    change.subject.file().is_none()
        && change
            .subject
            .path()
            .is_some_and(|path| request.lines.contains_key(path))
}

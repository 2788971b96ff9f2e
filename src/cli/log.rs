//! `log`.

use std::iter;

use anstyle::Style;
use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::output::{self, BOLD, CYAN, DIM, GREEN, Out, RED, YELLOW};
use super::{Context, Exit, arguments, json};
use crate::model::{Action, ActionId, Counts, Effect, Ending, Noise};
use crate::record;
use crate::recover;
use crate::recover::browse::{Loss, Undone, has_unknown_end, notable_gaps};
use crate::recover::search::{LARGEST_SEARCHED, Match, Search, Went};
use crate::store::Store;
use crate::store::journal::Filter;
use crate::text::{Clock, count, homely, shorten, visible, visible_bytes};

const COMMAND_COLUMNS: usize = 160;
const MOST_MATCHES_SHOWN: usize = 5;
/// The usual width of the counts, for rows that are printed before the others are known.
const COUNTS_COLUMNS: usize = 6;

pub(super) fn log(context: &Context, arguments: &arguments::Log, out: &mut Out) -> Result<Exit> {
    let store = context.store()?;
    let filter = Filter {
        path: arguments.path.as_deref().map(|path| context.locate(path)),
        session: arguments
            .session
            .as_deref()
            .map(|session| store.journal().session_named(session))
            .transpose()?,
        oldest: arguments
            .since
            .map(|when| recover::oldest_since(&store, when))
            .transpose()?,
        changed: arguments.changed,
        limit: (arguments.limit > 0).then_some(arguments.limit),
        ..Filter::default()
    };
    context.settle(&store, |store| match arguments.search {
        Some(_) => record::settle(store),
        None => record::settle_for_list(store, &filter),
    })?;
    let is_new = store.journal().last_id()? == ActionId::NONE;
    let listed = match &arguments.search {
        Some(text) => {
            let noise = if arguments.noise || arguments.path.is_some() {
                Noise::Shown
            } else {
                Noise::Folded
            };
            let limit = filter.limit.unwrap_or(usize::MAX);
            search(
                context,
                &store,
                Search::new(text, filter, noise)?,
                limit,
                out,
            )?
        }
        None => list(context, store, &filter, out)?,
    };
    if listed == 0 && !context.json {
        output::warn(if is_new {
            "no actions yet. `doover init` sets up the hooks, and `doover demo` shows what to expect"
        } else if arguments.search.is_some() && !arguments.noise {
            "no action matches; --noise searches logs, caches and build output too"
        } else {
            "no action matches"
        });
    }
    Ok(Exit::Done)
}

/// Gives how many actions it listed. The store is closed first, since a pager must not keep cleanup waiting.
fn list(context: &Context, store: Store, filter: &Filter, out: &mut Out) -> Result<usize> {
    let actions = store.journal().actions(filter)?;
    if context.json {
        let rows = of_each(store, &actions, json::action)?;
        return out.json(&rows).map(|()| actions.len());
    }
    let flags = of_each(store, &actions, flags_of)?;
    let widest = |width: fn(&Action) -> usize| actions.iter().map(width).max().unwrap_or(0);
    let mut table = Table {
        context,
        id_width: widest(id_width),
        counts_width: widest(|action| summary(action.counts).len()),
        above: None,
    };
    for (action, flags) in iter::zip(&actions, flags) {
        table.row(action, &flags, out)?;
    }
    Ok(actions.len())
}

fn of_each<T>(
    store: Store,
    actions: &[Action],
    read: fn(&Store, &Action) -> Result<T>,
) -> Result<Vec<T>> {
    store.read(|| actions.iter().map(|action| read(&store, action)).collect())
}

/// Prints each action as soon as it is found, and gives how many there were.
fn search(
    context: &Context,
    store: &Store,
    mut search: Search,
    limit: usize,
    out: &mut Out,
) -> Result<usize> {
    let mut table = Table {
        context,
        id_width: 0,
        counts_width: COUNTS_COLUMNS,
        above: None,
    };
    let mut rows = Vec::new();
    let mut listed = 0;
    while listed < limit
        && let Some((action, matches)) = search.step(store, &|| true)?
    {
        if matches.is_empty() {
            continue;
        }
        listed += 1;
        if context.json {
            let matches: Vec<_> = matches
                .iter()
                .map(|one| json::found(one, &action.project))
                .collect();
            rows.push(json::with(
                json::action(store, &action)?,
                json!({ "matches": matches }),
            ));
        } else {
            table.row(&action, &flags_of(store, &action)?, out)?;
            print_matches(&action, &matches, out)?;
            out.finish()?;
        }
    }
    if context.json {
        out.json(&rows)?;
    }
    if search.too_large > 0 {
        output::warn(&format!(
            "not searched: {} of over {}",
            count(search.too_large, "version"),
            ByteSize(LARGEST_SEARCHED)
        ));
    }
    Ok(listed)
}

fn print_matches(action: &Action, matches: &[Match], out: &mut Out) -> Result<()> {
    for one in matches.iter().take(MOST_MATCHES_SHOWN) {
        let (style, word) = match one.went {
            Went::Added => (GREEN, "added"),
            Went::Removed => (RED, "removed"),
        };
        out.line(format_args!(
            "    {:<8}{}{}  {}",
            out.paint(style, word),
            one.subject.label(&action.project),
            out.paint(DIM, format!(":{}", one.line)),
            visible_bytes(&one.excerpt)
        ))?;
    }
    match matches.len().saturating_sub(MOST_MATCHES_SHOWN) {
        0 => Ok(()),
        more => out.styled_line(DIM, format_args!("    and {}", count(more, "other"))),
    }
}

fn id_width(action: &Action) -> usize {
    action.id.to_string().len() + 1
}

/// Rows of actions, with a heading wherever the prompt, the session or the project changes.
struct Table<'c> {
    context: &'c Context,
    id_width: usize,
    counts_width: usize,
    above: Option<Action>,
}

impl Table<'_> {
    fn row(&mut self, action: &Action, flags: &[(Style, &str)], out: &mut Out) -> Result<()> {
        let is_of_group = |above: &Action| {
            above.session == action.session
                && above.prompt == action.prompt
                && above.project == action.project
        };
        if !self.above.as_ref().is_some_and(is_of_group) {
            if self.above.replace(action.clone()).is_some() {
                out.line("")?;
            }
            self.heading(action, out)?;
        }
        self.id_width = self.id_width.max(id_width(action));
        let Self {
            id_width,
            counts_width,
            ..
        } = *self;
        let flags: String = flags
            .iter()
            .map(|(style, flag)| format!("  {}", out.paint(*style, format!("[{flag}]"))))
            .collect();
        let counts_style = if action.counts.deleted > 0 { RED } else { CYAN };
        let command_style = if action.counts.notable() > 0 {
            Style::new()
        } else {
            DIM
        };
        out.line(format_args!(
            "{:<id_width$}  {}  {:<counts_width$}  {}{flags}",
            out.paint(YELLOW, format!("#{}", action.id)),
            out.paint(DIM, Clock::DayAndMinutes.show(action.started_at)),
            out.paint(counts_style, summary(action.counts)),
            out.paint(
                command_style,
                shorten(&visible(&action.command), COMMAND_COLUMNS)
            ),
        ))
    }

    fn heading(&self, action: &Action, out: &mut Out) -> Result<()> {
        let title = match &action.prompt {
            Some((_, text)) => format!("Prompt: {}", visible(text)),
            None if action.kind.is_restore() => "Taken back".to_owned(),
            None => "No prompt on record".to_owned(),
        };
        let project = homely(&action.project, &self.context.settings.user_home);
        let mut about = format!("{} in {project}", visible(&action.agent));
        if !action.session.is_empty() {
            about += &format!(", session {}", visible(action.short_session()));
        }
        out.line(format_args!(
            "{}  {}",
            out.paint(BOLD, title),
            out.paint(DIM, format!("({about})"))
        ))
    }
}

fn summary(counts: Counts) -> String {
    if counts.notable() == 0 && counts.noise > 0 {
        return "noise".to_owned();
    }
    let parts = [
        ("-", counts.deleted),
        ("~", counts.modified),
        ("+", counts.created),
        ("git:", counts.git),
        ("tables:", counts.tables),
        ("outside:", counts.custom),
    ];
    parts
        .into_iter()
        .filter(|(_, amount)| *amount > 0)
        .map(|(sign, amount)| format!("{sign}{amount}"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn flags_of(store: &Store, action: &Action) -> Result<Vec<(Style, &'static str)>> {
    let undone = Undone::of(store, action)?;
    let has_loss = Loss::exists(store, action)?;
    let beyond = action.beyond_undo().map(|reason| reason.effect).max();
    let flags = [
        (has_loss, RED, "only copy gone"),
        (beyond == Some(Effect::Irreversible), RED, "irreversible"),
        (beyond == Some(Effect::Externalizing), YELLOW, "beyond undo"),
        (
            notable_gaps(action).next().is_some(),
            YELLOW,
            "partly covered",
        ),
        (
            has_unknown_end(action),
            YELLOW,
            if action.kind.is_restore() {
                "unfinished"
            } else {
                "end unknown"
            },
        ),
        (action.ending == Ending::Denied, DIM, "denied"),
        (undone.is_whole(), GREEN, "undone"),
        (matches!(undone, Undone::InPart(_)), GREEN, "partly undone"),
        (action.pin.is_some(), CYAN, "pinned"),
    ];
    Ok(flags
        .into_iter()
        .filter(|(holds, ..)| *holds)
        .map(|(_, style, flag)| (style, flag))
        .collect())
}

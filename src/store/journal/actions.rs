//! Reading and writing actions.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::{Row, params, params_from_iter};

use super::{Filter, Journal};
use crate::clients::Agent;
use crate::model::{Action, ActionId, Snapshot, Timestamp, Turns, raw_path};
use crate::store::index::Durability;
use crate::store::index::columns::record_in;
use crate::store::records::{self, ActionRow, Entry, Raw};
use crate::text::{secrets, visible};

const SELECT: &str =
    "SELECT a.id, prompt, p.text, pin, sealed FROM actions a LEFT JOIN prompts p ON p.id = prompt";

fn read_action(row: &Row) -> rusqlite::Result<Action> {
    Ok(Action {
        id: row.get(0)?,
        prompt: row.get::<_, Option<i64>>(1)?.zip(row.get(2)?),
        pin: row.get(3)?,
        ..record_in(row, 4)?
    })
}

/// What an action's row holds beside its record.
struct Beside {
    call: Option<String>,
    prompt: Option<i64>,
    heard_at: Timestamp,
    pin: Option<String>,
    ended_at: Option<Timestamp>,
    turns: Turns,
}

impl Journal<'_> {
    /// Adds the action of a call, unless the same start has been reported already.
    pub fn begin(&self, call: &str, action: &Action) -> Result<ActionId> {
        const ECHO_MS: i64 = 10_000;
        // Without ids of their own, two calls with the same command can be a moment apart.
        let has_unique_ids = action.agent.parse().is_ok_and(Agent::gives_call_ids);
        let same_start = || {
            let sql = "SELECT id FROM actions WHERE call = ? AND started_at = ?";
            self.index.value(sql, params![call, action.started_at])
        };
        let reported = || {
            let same = same_start()?;
            if same.is_some() || !has_unique_ids {
                return Ok(same);
            }
            let condition = "call = ?1 AND abs(started_at - ?2) < ?3 AND is_open";
            let mut echoes = self.select(condition, params![call, action.started_at, ECHO_MS])?;
            echoes.retain(|echo| echo.command == action.command);
            anyhow::Ok(echoes.pop().map(|echo| echo.id))
        };
        if let Some(id) = same_start()? {
            return Ok(id);
        }
        self.index.write(|| match reported()? {
            Some(id) => Ok(id),
            None => self.insert(Some(call), action),
        })
    }

    /// Adds an action, under the next id and the latest prompt of its session.
    pub fn insert(&self, call: Option<&str>, action: &Action) -> Result<ActionId> {
        self.index.write(|| {
            let id = self.last_id()?.offset(1);
            let sql = "SELECT max(id) FROM prompts WHERE session = ?";
            let beside = Beside {
                call: call.map(str::to_owned),
                prompt: self.index.value(sql, [&action.session])?.flatten(),
                heard_at: self.now()?,
                pin: None,
                ended_at: None,
                turns: Turns {
                    began: self.last_turn()?,
                    ended: 0,
                },
            };
            self.put(id, action, &beside).map(|()| id)
        })
    }

    /// Writes all of an action but its prompt, its pin and its turns, unless it has been erased.
    pub fn update(&self, action: &Action) -> Result<()> {
        self.index.write(|| {
            let Some(mut beside) = self.beside_record(action.id)? else {
                return Ok(());
            };
            if beside.ended_at != action.ended_at {
                beside.heard_at = self.now()?;
            }
            if beside.turns.ended == 0 && action.ended_at.is_some() && action.counts.total() > 0 {
                beside.turns.ended = self.next_turn()?;
            }
            self.put(action.id, action, &beside)
        })
    }

    /// The action has a new snapshot, so what has ended until now came before it.
    pub(crate) fn begin_again(&self, id: ActionId) -> Result<()> {
        self.index.write(|| {
            let mut beside = self.beside_record(id)?.context("the action has no row")?;
            beside.turns.began = self.last_turn()?;
            self.put(id, &self.action(id)?, &beside)
        })
    }

    fn last_turn(&self) -> Result<u64> {
        let sql = "SELECT max(turn) FROM actions WHERE turn > 0";
        Ok(self.index.value(sql, [])?.flatten().unwrap_or(0))
    }

    /// The action with the last turn may have been erased, while an open one still counts from that turn.
    fn next_turn(&self) -> Result<u64> {
        let counted_from = self.unsettled()?.into_iter().map(|open| open.turns.began);
        Ok(counted_from.fold(self.last_turn()?, u64::max) + 1)
    }

    fn beside_record(&self, id: ActionId) -> Result<Option<Beside>> {
        let sql = "SELECT call, prompt, heard_at, pin, ended_at, sealed FROM actions WHERE id = ?";
        self.index.row(sql, [id], |row| {
            Ok(Beside {
                call: row.get(0)?,
                prompt: row.get(1)?,
                heard_at: row.get(2)?,
                pin: row.get(3)?,
                ended_at: row.get(4)?,
                turns: record_in::<Action>(row, 5)?.turns,
            })
        })
    }

    fn put(&self, id: ActionId, action: &Action, beside: &Beside) -> Result<()> {
        self.index.record(&Entry::Action(ActionRow {
            id: id.0,
            call: beside.call.as_deref(),
            prompt: beside.prompt,
            heard_at: beside.heard_at.as_millis(),
            sealed: Raw(&records::seal(&Action {
                turns: beside.turns,
                ..action.clone()
            })),
            pin: beside.pin.as_deref(),
        }))
    }

    pub(super) fn select(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<Action>> {
        self.index
            .rows(&format!("{SELECT} WHERE {condition}"), params, read_action)
    }

    pub fn find(&self, id: ActionId) -> Result<Option<Action>> {
        Ok(self.select("a.id = ?", [id])?.pop())
    }

    pub fn action(&self, id: ActionId) -> Result<Action> {
        let found = self.find(id)?;
        if found.is_none() && (ActionId(1)..=self.last_id()?).contains(&id) {
            // It was erased, unless a damaged page hides it.
            self.index.audit()?;
        }
        found.with_context(|| format!("there is no action #{id}; `doover log` lists them"))
    }

    /// Newest first. A client without call ids can use one digest for several.
    pub fn actions_of_call(&self, call: &str) -> Result<Vec<Action>> {
        self.select("call = ? ORDER BY a.id DESC LIMIT 16", [call])
    }

    /// Newest first.
    pub fn actions(&self, filter: &Filter) -> Result<Vec<Action>> {
        let (conditions, mut values) = filter.conditions();
        values.push(
            filter
                .limit
                .and_then(|limit| i64::try_from(limit).ok())
                .unwrap_or(-1)
                .into(),
        );
        self.select(
            &format!("{conditions} ORDER BY a.id DESC LIMIT ?"),
            params_from_iter(values),
        )
    }

    /// The newest action that passes both `filter` and `wanted`.
    pub fn newest(
        &self,
        filter: &Filter,
        mut wanted: impl FnMut(&Action) -> Result<bool>,
    ) -> Result<Option<Action>> {
        let mut page = Filter {
            limit: Some(4),
            ..filter.clone()
        };
        loop {
            let actions = self.actions(&page)?;
            let Some(last) = actions.last() else {
                return Ok(None);
            };
            (page.before, page.limit) = (Some(last.id), Some(256));
            for action in actions {
                if wanted(&action)? {
                    return Ok(Some(action));
                }
            }
        }
    }

    /// The other actions with changes that have ended since this one's snapshot, in the order in which they ended. A restore
    /// that is under way comes last: its changes are on record before they are made.
    pub fn ended_during(&self, action: &Action) -> Result<Vec<Action>> {
        // An action of format 1 has no turn. A plain `UNION` would have SQLite read every action, to get them in order.
        let condition = "a.id IN (SELECT id FROM actions WHERE turn > 0 AND turn > ?1
            UNION ALL SELECT id FROM actions WHERE id > ?2 AND changed AND turn = 0)";
        let mut others = self.select(condition, params![action.turns.began, action.id])?;
        others.retain(|other| {
            other.id != action.id && (other.ended_at.is_some() || other.kind.is_restore())
        });
        others.sort_by_key(|other| (other.ended_at.is_none(), other.turns.ended, other.id));
        Ok(others)
    }

    pub fn has_project(&self, project: &Path) -> Result<bool> {
        let sql = "SELECT 1 FROM actions WHERE project = ?";
        self.index.exists(sql, [raw_path::bytes(project)])
    }

    /// The one session whose id is, or starts with, `given`.
    pub fn session_named(&self, given: &str) -> Result<String> {
        let sql = "SELECT DISTINCT session FROM actions WHERE session >= ?1 AND session < ?1 || char(1114111) ORDER BY 1 LIMIT 2";
        let mut found: Vec<String> = self.index.rows(sql, [given], |row| row.get(0))?;
        match found.as_slice() {
            _ if given.is_empty() => bail!("the session id is empty"),
            [] => bail!(
                "there is no session {}; `doover show ID` names an action's session",
                visible(given)
            ),
            [first, _] if first != given => {
                bail!(
                    "several sessions start with {}; give more of the id",
                    visible(given)
                )
            }
            _ => Ok(found.swap_remove(0)),
        }
    }

    /// `None` releases the pin.
    pub fn set_pin(&self, id: ActionId, note: Option<&str>) -> Result<()> {
        self.index.write_so_that(Durability::SurvivesPowerCut, || {
            let action = self.action(id)?;
            let mut beside = self.beside_record(id)?.context("the action has no row")?;
            beside.pin = note.map(|note| secrets::mask(note).into_owned());
            self.put(id, &action, &beside)
        })
    }

    /// A snapshot is on disk when its transaction ends, unless a power cut could take nothing with it.
    pub(crate) fn set_open_snapshot(&self, id: ActionId, snapshot: &Snapshot) -> Result<()> {
        let durability = if snapshot.is_empty() {
            Durability::SurvivesKill
        } else {
            Durability::SurvivesPowerCut
        };
        self.index.write_so_that(durability, || {
            self.index.record(&Entry::OpenSnapshot {
                action: id.0,
                sealed: Some(Raw(&records::seal(snapshot))),
            })
        })
    }

    pub(crate) fn open_snapshot(&self, id: ActionId) -> Result<Option<Snapshot>> {
        let sql = "SELECT sealed FROM open_snapshots WHERE action = ?";
        self.index.row(sql, [id], |row| record_in(row, 0))
    }

    pub fn drop_open_snapshot(&self, id: ActionId) -> Result<()> {
        self.index.record(&Entry::OpenSnapshot {
            action: id.0,
            sealed: None,
        })
    }

    /// The actions whose changes are not final, oldest first.
    pub fn unsettled(&self) -> Result<Vec<Action>> {
        self.select(
            "a.id IN (SELECT action FROM open_snapshots) ORDER BY a.id",
            [],
        )
    }
}

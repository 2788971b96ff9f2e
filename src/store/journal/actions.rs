//! Reading and writing actions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rusqlite::types::Value;
use rusqlite::{Row, params, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Journal;
use crate::clients::Agent;
use crate::model::{Action, ActionId, Kind, Timestamp, raw_path};
use crate::store::index::{Json, Packed};
use crate::text::visible;

const SELECT: &str =
    "SELECT a.id, kind, agent, a.session, subagent, prompt, p.text, cwd, project, command, description, effect,
    reasons, started_at, ended_at, duration_ms, ending, status, gaps, counts, destroys, pin
    FROM actions a LEFT JOIN prompts p ON p.id = prompt";

/// Which actions to list. All the conditions that are set must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Ran in this project or in one inside it, or changed something in it from elsewhere.
    pub project: Option<PathBuf>,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub kind: Option<Kind>,
    /// Changed this path, or something below it.
    pub path: Option<PathBuf>,
    /// The command, the description or a changed path holds this text, in any ASCII case.
    pub text: Option<String>,
    pub changed: bool,
    pub destroys: bool,
    pub pinned: bool,
    pub with_gaps: bool,
    pub oldest: Option<ActionId>,
    /// For paging: only actions before this one.
    pub before: Option<ActionId>,
    pub limit: Option<usize>,
}

impl Filter {
    pub(super) fn conditions(&self) -> (String, Vec<Value>) {
        let (mut sql, mut values) = ("1".to_owned(), Vec::new());
        let mut require = |condition: &str, bound: &[Value]| {
            sql += &format!(" AND ({condition})");
            values.extend_from_slice(bound);
        };
        let at_or_below = |path: &Path| {
            let (from, to) = raw_path::range_below(path);
            [raw_path::bytes(path).to_vec(), from, to].map(Value::from)
        };
        if let Some(project) = &self.project {
            // The plus keeps SQLite on the order of ids, where it can stop at the limit.
            let ran_there = "+project = ? OR +project >= ? AND +project < ?";
            let reached_in = "+counts IS NOT NULL AND EXISTS (SELECT 1 FROM changes WHERE action = a.id AND (+path = ? OR +path >= ? AND +path < ?))";
            require(
                &format!("{ran_there} OR {reached_in}"),
                &[at_or_below(project), at_or_below(project)].concat(),
            );
        }
        if let Some(path) = &self.path {
            require(
                "a.id IN (SELECT action FROM changes WHERE (path = ? OR path >= ? AND path < ?))",
                &at_or_below(path),
            );
        }
        if let Some(text) = &self.text {
            let in_paths = "counts IS NOT NULL AND EXISTS (SELECT 1 FROM changes WHERE action = a.id AND instr(lower(CAST(path AS TEXT)), ?))";
            let wanted = [(); 3].map(|()| Value::from(text.to_ascii_lowercase()));
            require(
                &format!("instr(lower(command), ?) OR instr(lower(description), ?) OR {in_paths}"),
                &wanted,
            );
        }
        let kind = self
            .kind
            .and_then(|kind| serde_json::to_value(kind).ok()?.as_str().map(str::to_owned));
        let compared = [
            ("a.session = ?", self.session.clone().map(Value::from)),
            ("agent = ?", self.agent.clone().map(Value::from)),
            ("kind = ?", kind.map(Value::from)),
            ("a.id >= ?", self.oldest.map(Value::from)),
            ("a.id < ?", self.before.map(Value::from)),
        ];
        for (condition, value) in compared {
            value
                .into_iter()
                .for_each(|value| require(condition, &[value]));
        }
        let flags = [
            (self.changed, "+counts IS NOT NULL"),
            (self.destroys, "destroys"),
            (self.pinned, "pin IS NOT NULL"),
            (self.with_gaps, "gaps IS NOT NULL"),
        ];
        flags
            .into_iter()
            .filter(|(wanted, _)| *wanted)
            .for_each(|(_, condition)| require(condition, &[]));
        (sql, values)
    }
}

fn read_action(row: &Row) -> rusqlite::Result<Action> {
    fn json<T: DeserializeOwned + Default>(row: &Row, column: usize) -> rusqlite::Result<T> {
        Ok(row
            .get::<_, Option<Json<T>>>(column)?
            .map(|value| value.0)
            .unwrap_or_default())
    }
    let path = |column| {
        Ok::<_, rusqlite::Error>(raw_path::from_bytes(row.get_ref(column)?.as_blob()?).to_owned())
    };
    Ok(Action {
        id: row.get(0)?,
        kind: json(row, 1)?,
        agent: row.get(2)?,
        session: row.get(3)?,
        subagent: row.get(4)?,
        prompt: row.get::<_, Option<i64>>(5)?.zip(row.get(6)?),
        cwd: path(7)?,
        project: path(8)?,
        command: row.get(9)?,
        description: row.get(10)?,
        effect: json(row, 11)?,
        reasons: json(row, 12)?,
        started_at: row.get(13)?,
        ended_at: row.get(14)?,
        duration_ms: row.get(15)?,
        ending: json(row, 16)?,
        status: row.get(17)?,
        gaps: json(row, 18)?,
        counts: json(row, 19)?,
        destroys: row.get(20)?,
        pin: row.get(21)?,
    })
}

impl Journal<'_> {
    /// Adds the action of a call, unless the same start has been reported already.
    pub fn begin(&self, call: &str, action: &Action) -> Result<ActionId> {
        const ECHO_MS: i64 = 10_000;
        // Without ids of their own, two calls with the same command can be a moment apart.
        let has_unique_ids = action.agent.parse().is_ok_and(Agent::gives_call_ids);
        let sql = "SELECT id FROM actions WHERE call = ?1 AND (started_at = ?2 OR ?3 AND started_at > ?2 - ?4 AND ending = 'open' AND command = ?5)";
        match self
            .rows(
                sql,
                params![
                    call,
                    action.started_at,
                    has_unique_ids,
                    ECHO_MS,
                    action.command
                ],
                |row| row.get(0),
            )?
            .pop()
        {
            Some(id) => Ok(id),
            None => self.insert(Some(call), action),
        }
    }

    /// Adds an action that is just beginning.
    pub fn insert(&self, call: Option<&str>, action: &Action) -> Result<ActionId> {
        self.execute(
            "INSERT INTO actions (call, kind, agent, session, subagent, prompt, cwd, project, command, description,
                 effect, reasons, started_at, ending, gaps, destroys)
             VALUES (?1, ?2, ?3, ?4, ?5, (SELECT id FROM prompts WHERE session = ?4 ORDER BY at DESC LIMIT 1), ?6, ?7, ?8, ?9,
                 ?10, ?11, ?12, ?13, ?14, 0)",
            params![
                call,
                Json(action.kind),
                action.agent,
                action.session,
                action.subagent,
                raw_path::bytes(&action.cwd),
                raw_path::bytes(&action.project),
                action.command,
                action.description,
                Json(action.effect),
                Json(&action.reasons),
                action.started_at,
                Json(action.ending),
                (!action.gaps.is_empty()).then_some(Json(&action.gaps)),
            ],
        )?;
        Ok(ActionId(self.db.last_insert_rowid()))
    }

    /// Writes all that is learnt about an action after it begins.
    pub fn update(&self, action: &Action) -> Result<()> {
        self.execute(
            "UPDATE actions SET ended_at = ?, duration_ms = ?, ending = ?, status = ?, gaps = ?, counts = ?, destroys = ?,
                 command = ?, effect = ?, reasons = ? WHERE id = ?",
            params![
                action.ended_at,
                action.duration_ms,
                Json(action.ending),
                action.status,
                (!action.gaps.is_empty()).then_some(Json(&action.gaps)),
                (action.counts.total() > 0).then_some(Json(action.counts)),
                action.destroys,
                action.command,
                Json(action.effect),
                Json(&action.reasons),
                action.id,
            ],
        )
        .map(drop)
    }

    pub(super) fn select(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<Action>> {
        self.rows(&format!("{SELECT} WHERE {condition}"), params, read_action)
    }

    pub fn find(&self, id: ActionId) -> Result<Option<Action>> {
        Ok(self.select("a.id = ?", [id])?.pop())
    }

    pub fn action(&self, id: ActionId) -> Result<Action> {
        self.find(id)?
            .with_context(|| format!("there is no action #{id}; `doover log` lists them"))
    }

    /// Newest first. A client without call ids can use one digest for several.
    pub fn actions_of_call(&self, call: &str) -> Result<Vec<Action>> {
        self.select("call = ? ORDER BY started_at DESC LIMIT 16", [call])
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

    /// Actions with changes that ended at `since` or later, in the order in which they ended.
    pub fn ended_since(&self, since: Timestamp) -> Result<Vec<Action>> {
        self.select(
            "counts IS NOT NULL AND ended_at >= ? ORDER BY ended_at, a.id",
            [since],
        )
    }

    pub fn has_project(&self, project: &Path) -> Result<bool> {
        Ok(self
            .db
            .prepare_cached("SELECT 1 FROM actions WHERE project = ?")?
            .exists([raw_path::bytes(project)])?)
    }

    /// The one session whose id is, or starts with, `given`.
    pub fn session_named(&self, given: &str) -> Result<String> {
        let sql = "SELECT DISTINCT session FROM actions WHERE session >= ?1 AND session < ?1 || char(1114111) ORDER BY 1 LIMIT 2";
        let mut found: Vec<String> = self.rows(sql, [given], |row| row.get(0))?;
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
        self.action(id)?;
        let note = note.map(crate::text::secrets::mask);
        crate::store::index::write_durably(self.db, || {
            self.execute("UPDATE actions SET pin = ? WHERE id = ?", params![note, id])
                .map(drop)
        })
    }

    pub fn set_open_snapshot(&self, id: ActionId, snapshot: &impl Serialize) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO watches VALUES (?, ?)",
            params![id, Packed(snapshot)],
        )
        .map(drop)
    }

    pub fn open_snapshot<T: DeserializeOwned>(&self, id: ActionId) -> Result<Option<T>> {
        Ok(self
            .rows(
                "SELECT snapshot FROM watches WHERE action = ?",
                [id],
                |row| row.get::<_, Packed<T>>(0),
            )?
            .pop()
            .map(|packed| packed.0))
    }

    pub fn drop_open_snapshot(&self, id: ActionId) -> Result<()> {
        self.execute("DELETE FROM watches WHERE action = ?", [id])
            .map(drop)
    }

    /// The actions whose changes are not final, oldest first.
    pub fn unsettled(&self) -> Result<Vec<Action>> {
        self.select("a.id IN (SELECT action FROM watches) ORDER BY a.id", [])
    }
}

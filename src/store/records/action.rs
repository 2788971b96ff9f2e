//! The record of an action. Its id, its prompt and its pin are kept beside the record, in its row.

use minicbor::{Decode, Encode};

use super::held::HeldRecord;
use super::node::GapCauseRecord;
use super::watch::WatchRecord;
use super::{Raw, each, is_default, numbered, stored};
use crate::model::{Action, ActionId, Counts, Effect, Ending, Gap, Kind, Reason, Timestamp, Turns};

numbered!(Kind as KindRecord {
    0 => Shell,
    1 => Edit,
    2 => Tool,
    3 => Undo,
    4 => Redo,
    5 => Copy,
});

numbered!(Ending as EndingRecord {
    0 => Open,
    1 => Finished,
    2 => Background,
    3 => Interrupted,
    4 => Denied,
});

numbered!(Effect as EffectRecord {
    0 => Safe,
    1 => Mutating,
    2 => Externalizing,
    3 => Destructive,
    4 => Unknown,
    5 => Irreversible,
});

#[derive(Encode, Decode)]
pub(super) struct ActionRecord<'a> {
    #[n(0)]
    kind: KindRecord,
    #[b(1)]
    agent: &'a str,
    #[b(2)]
    session: &'a str,
    #[b(3)]
    subagent: Option<&'a str>,
    #[b(4)]
    cwd: Raw<'a>,
    #[b(5)]
    project: Raw<'a>,
    #[b(6)]
    command: &'a str,
    #[b(7)]
    description: Option<&'a str>,
    #[n(8)]
    effect: EffectRecord,
    #[b(9)]
    reasons: Vec<ReasonRecord<'a>>,
    #[n(10)]
    started_at: i64,
    #[n(11)]
    ended_at: Option<i64>,
    #[n(12)]
    duration_ms: Option<i64>,
    #[n(13)]
    ending: EndingRecord,
    #[n(14)]
    status: Option<i32>,
    #[n(15)]
    gaps: Vec<GapRecord>,
    #[n(16)]
    counts: CountsRecord,
    #[cbor(n(17), skip_if = "is_default")]
    destroys: bool,
    #[b(18)]
    watch: Option<WatchRecord<'a>>,
    #[cbor(n(19), skip_if = "is_default")]
    began_turn: u64,
    #[cbor(n(20), skip_if = "is_default")]
    ended_turn: u64,
    #[b(21)]
    held: Option<HeldRecord<'a>>,
}

impl<'a> From<&'a Action> for ActionRecord<'a> {
    fn from(action: &'a Action) -> Self {
        Self {
            kind: action.kind.into(),
            agent: &action.agent,
            session: &action.session,
            subagent: action.subagent.as_deref(),
            cwd: (&action.cwd).into(),
            project: (&action.project).into(),
            command: &action.command,
            description: action.description.as_deref(),
            effect: action.effect.into(),
            reasons: each(&action.reasons),
            started_at: action.started_at.as_millis(),
            ended_at: action.ended_at.map(Timestamp::as_millis),
            duration_ms: action.duration_ms,
            ending: action.ending.into(),
            status: action.status,
            gaps: each(&action.gaps),
            counts: (&action.counts).into(),
            destroys: action.destroys,
            held: action.held.as_ref().map(Into::into),
            watch: (!is_default(&action.watch)).then(|| (&action.watch).into()),
            began_turn: action.turns.began,
            ended_turn: action.turns.ended,
        }
    }
}

impl From<ActionRecord<'_>> for Action {
    fn from(record: ActionRecord) -> Self {
        Self {
            id: ActionId::NONE,
            prompt: None,
            pin: None,
            kind: record.kind.into(),
            agent: record.agent.to_owned(),
            session: record.session.to_owned(),
            subagent: record.subagent.map(str::to_owned),
            cwd: record.cwd.into(),
            project: record.project.into(),
            command: record.command.to_owned(),
            description: record.description.map(str::to_owned),
            effect: record.effect.into(),
            reasons: each(record.reasons),
            started_at: Timestamp::from_millis(record.started_at),
            ended_at: record.ended_at.map(Timestamp::from_millis),
            duration_ms: record.duration_ms,
            ending: record.ending.into(),
            status: record.status,
            gaps: each(record.gaps),
            counts: record.counts.into(),
            destroys: record.destroys,
            held: record.held.map(Into::into),
            watch: record.watch.map(Into::into).unwrap_or_default(),
            turns: Turns {
                began: record.began_turn,
                ended: record.ended_turn,
            },
        }
    }
}

stored!(Action, ActionRecord);

#[derive(Encode, Decode)]
struct ReasonRecord<'a> {
    #[n(0)]
    effect: EffectRecord,
    #[b(1)]
    rule: Option<&'a str>,
    #[b(2)]
    text: &'a str,
}

impl<'a> From<&'a Reason> for ReasonRecord<'a> {
    fn from(reason: &'a Reason) -> Self {
        Self {
            effect: reason.effect.into(),
            rule: reason.rule.as_deref(),
            text: &reason.text,
        }
    }
}

impl From<ReasonRecord<'_>> for Reason {
    fn from(record: ReasonRecord) -> Self {
        Self {
            effect: record.effect.into(),
            rule: record.rule.map(str::to_owned),
            text: record.text.to_owned(),
        }
    }
}

#[derive(Encode, Decode)]
struct GapRecord {
    #[n(0)]
    why: GapCauseRecord,
    #[n(1)]
    count: usize,
    #[n(2)]
    names: Vec<String>,
}

impl From<&Gap> for GapRecord {
    fn from(gap: &Gap) -> Self {
        Self {
            why: gap.why.into(),
            count: gap.count,
            names: gap.names.clone(),
        }
    }
}

impl From<GapRecord> for Gap {
    fn from(record: GapRecord) -> Self {
        Self {
            why: record.why.into(),
            count: record.count,
            names: record.names,
        }
    }
}

#[derive(Encode, Decode)]
struct CountsRecord {
    #[cbor(n(0), skip_if = "is_default")]
    deleted: usize,
    #[cbor(n(1), skip_if = "is_default")]
    modified: usize,
    #[cbor(n(2), skip_if = "is_default")]
    created: usize,
    #[cbor(n(3), skip_if = "is_default")]
    git: usize,
    #[cbor(n(4), skip_if = "is_default")]
    custom: usize,
    #[cbor(n(5), skip_if = "is_default")]
    lost: usize,
    #[cbor(n(6), skip_if = "is_default")]
    only_copies: usize,
    #[cbor(n(7), skip_if = "is_default")]
    noise: usize,
    #[cbor(n(8), skip_if = "is_default")]
    tables: usize,
}

impl From<&Counts> for CountsRecord {
    fn from(counts: &Counts) -> Self {
        Self {
            deleted: counts.deleted,
            modified: counts.modified,
            created: counts.created,
            git: counts.git,
            custom: counts.custom,
            lost: counts.lost,
            only_copies: counts.only_copies,
            noise: counts.noise,
            tables: counts.tables,
        }
    }
}

impl From<CountsRecord> for Counts {
    fn from(record: CountsRecord) -> Self {
        Self {
            deleted: record.deleted,
            modified: record.modified,
            created: record.created,
            git: record.git,
            custom: record.custom,
            lost: record.lost,
            only_copies: record.only_copies,
            noise: record.noise,
            tables: record.tables,
        }
    }
}

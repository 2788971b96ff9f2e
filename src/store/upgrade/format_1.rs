//! The types of format 1, frozen, and what each becomes. They were written in postcard and in JSON.
//!
//! Postcard has no names, so the order of fields and variants here must never change.

use std::path::PathBuf;

use bstr::BString;
use serde::Deserialize;

use crate::model::{self, ActionId, Hash, Timestamp, raw_path};
use crate::store::journal::inbox;

/// Declares a frozen enum without fields, whose variants the live one still has.
macro_rules! frozen {
    ($name:ident { $($variant:ident),* }) => {
        #[derive(Clone, Copy, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(in crate::store) enum $name {
            $($variant),*
        }

        impl From<$name> for model::$name {
            fn from(old: $name) -> Self {
                match old {
                    $($name::$variant => Self::$variant),*
                }
            }
        }
    };
}

frozen! { Kind { Shell, Edit, Tool, Undo, Redo, Copy } }
frozen! { Ending { Open, Finished, Background, Interrupted, Denied } }
frozen! { Effect { Safe, Mutating, Externalizing, Destructive, Unknown, Irreversible } }
frozen! { Reach { Entry, Removed, Target, WorkTree, Folder, Shallow, Likely } }
frozen! {
    GapCause {
        OutOfTime, Unlisted, TooManyFiles, TooManyBytes, NoRoom, OverShare, Unreadable, TooDeep, Special, BuildFolder,
        Shallow, Churning, OwnStore, Damaged, HookFailed, Rewritten, Passthrough, GitFailed, Pruned, ReadFailed
    }
}

fn path(bytes: BString) -> PathBuf {
    raw_path::from_bytes(&bytes).to_owned()
}

fn each<Old: Into<Live>, Live>(old: Vec<Old>) -> Vec<Live> {
    old.into_iter().map(Into::into).collect()
}

#[derive(Deserialize)]
pub(in crate::store) enum Page<Value> {
    Entries(Vec<(BString, Value)>),
    Parts(Vec<[u8; 32]>),
}

#[derive(Deserialize)]
pub(in crate::store) struct Node {
    body: Body,
    mode: u32,
    owner: (u32, u32),
    inode: u64,
    size: u64,
    mtime: i64,
    ctime: i64,
    settled: bool,
    linked: bool,
    sparse: bool,
    xattrs: Vec<(BString, BString)>,
}

#[derive(Deserialize)]
enum Body {
    File([u8; 32]),
    Held([u8; 32]),
    Folder([u8; 32]),
    Link(BString),
    Fifo,
    Unsaved(GapCause),
}

impl From<Node> for model::Node {
    fn from(old: Node) -> Self {
        Self {
            body: match old.body {
                Body::File(hash) => model::Body::File(hash.into()),
                Body::Held(key) => model::Body::Held(key.into()),
                Body::Folder(listing) => model::Body::Folder(listing.into()),
                Body::Link(target) => model::Body::Link(target),
                Body::Fifo => model::Body::Fifo,
                Body::Unsaved(why) => model::Body::Unsaved(why.into()),
            },
            mode: old.mode,
            owner: old.owner,
            stamp: model::Stamp {
                inode: old.inode,
                size: old.size,
                mtime: old.mtime,
                ctime: old.ctime,
            },
            settled: old.settled,
            other_names: old.linked.into(),
            sparse: old.sparse,
            xattrs: old.xattrs,
        }
    }
}

#[derive(Deserialize)]
pub(super) enum State {
    Absent,
    Node(Node),
    Value(BString),
}

impl From<State> for model::State {
    fn from(old: State) -> Self {
        match old {
            State::Absent => Self::Absent,
            State::Node(node) => Self::Node(node.into()),
            State::Value(value) => Self::Value(value),
        }
    }
}

#[derive(Deserialize)]
pub(super) enum Subject {
    Path(BString),
    Pruned(BString),
    Ref(BString, BString),
    Stash(BString, BString),
    Staged(BString, BString, BString),
    Outside(String, String),
}

impl From<Subject> for model::Subject {
    fn from(old: Subject) -> Self {
        match old {
            Subject::Path(file) => Self::Path(path(file)),
            Subject::Pruned(file) => Self::Pruned(path(file)),
            Subject::Ref(git_dir, name) => Self::Ref {
                git_dir: path(git_dir),
                name,
            },
            Subject::Stash(git_dir, commit) => Self::Stash {
                git_dir: path(git_dir),
                commit,
            },
            Subject::Staged(git_dir, name, file) => Self::Staged {
                git_dir: path(git_dir),
                name,
                path: path(file),
            },
            Subject::Outside(rule, key) => Self::Custom(model::Resource { rule, key }),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Snapshot {
    roots: Vec<Root>,
    repositories: Vec<Reading>,
    resources: Vec<(String, String, BString)>,
    _salt: i64,
    ready_at: i64,
    detaches: bool,
}

impl From<Snapshot> for model::Snapshot {
    fn from(old: Snapshot) -> Self {
        let custom = |(rule, key, state)| (model::Resource { rule, key }, state);
        Self {
            roots: each(old.roots),
            readings: model::Readings {
                unread: Vec::new(),
                repositories: each(old.repositories),
                custom: old.resources.into_iter().map(custom).collect(),
                databases: Vec::new(),
            },
            ready_at: Timestamp::from_millis(old.ready_at),
            detaches: old.detaches,
            // Whether it does was not noted, and nothing was doubted then.
            runs_git: true,
            uptime: None,
        }
    }
}

#[derive(Deserialize)]
struct Root {
    path: BString,
    reach: Reach,
    node: Option<Node>,
}

impl From<Root> for model::Root {
    fn from(old: Root) -> Self {
        Self {
            path: path(old.path),
            reach: old.reach.into(),
            node: old.node.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
struct Reading {
    work_tree: BString,
    git_dir: BString,
    common_dir: BString,
    refs: Answer,
    index: Answer,
}

impl From<Reading> for model::Reading {
    fn from(old: Reading) -> Self {
        Self {
            repository: model::Repository {
                work_tree: path(old.work_tree),
                git_dir: path(old.git_dir),
                common_dir: path(old.common_dir),
            },
            refs: old.refs.into(),
            index: old.index.into(),
        }
    }
}

#[derive(Deserialize)]
struct Answer {
    listing: [u8; 32],
    build_folders: Vec<BString>,
}

impl From<Answer> for model::Answer {
    fn from(old: Answer) -> Self {
        Self {
            listing: Hash::from_bytes(old.listing),
            build_folders: old.build_folders,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Intent {
    token: i64,
    folders: Vec<BString>,
    unlocked: Vec<(BString, u32)>,
    is_swapping: bool,
    is_whole: bool,
}

impl From<Intent> for model::Intent {
    fn from(old: Intent) -> Self {
        Self {
            token: old.token,
            folders: old.folders,
            unlocked: old.unlocked,
            is_swapping: old.is_swapping,
            is_whole: old.is_whole,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Action {
    pub kind: Kind,
    pub agent: String,
    pub session: String,
    pub subagent: Option<String>,
    pub cwd: BString,
    pub project: BString,
    pub command: String,
    pub description: Option<String>,
    pub effect: Effect,
    pub reasons: Vec<Reason>,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    pub duration_ms: Option<i64>,
    pub ending: Ending,
    pub status: Option<i32>,
    pub gaps: Vec<Gap>,
    pub counts: Counts,
    pub destroys: bool,
}

#[derive(Deserialize)]
pub(super) struct Reason {
    effect: Effect,
    rule: Option<String>,
    text: String,
}

#[derive(Deserialize)]
pub(super) struct Gap {
    why: GapCause,
    count: usize,
    names: Vec<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Counts {
    deleted: usize,
    modified: usize,
    created: usize,
    git: usize,
    outside: usize,
    lost: usize,
}

impl From<Action> for model::Action {
    fn from(old: Action) -> Self {
        let reason = |old: Reason| model::Reason {
            effect: old.effect.into(),
            rule: old.rule,
            text: old.text,
        };
        let gap = |old: Gap| model::Gap {
            why: old.why.into(),
            count: old.count,
            names: old.names,
        };
        Self {
            id: ActionId::NONE,
            kind: old.kind.into(),
            agent: old.agent,
            session: old.session,
            subagent: old.subagent,
            cwd: path(old.cwd),
            project: path(old.project),
            command: old.command,
            description: old.description,
            effect: old.effect.into(),
            reasons: old.reasons.into_iter().map(reason).collect(),
            started_at: Timestamp::from_millis(old.started_at),
            ended_at: old.ended_at.map(Timestamp::from_millis),
            duration_ms: old.duration_ms,
            ending: old.ending.into(),
            status: old.status,
            gaps: old.gaps.into_iter().map(gap).collect(),
            counts: model::Counts {
                deleted: old.counts.deleted,
                modified: old.counts.modified,
                created: old.counts.created,
                git: old.counts.git,
                custom: old.counts.outside,
                lost: old.counts.lost,
                ..model::Counts::default()
            },
            destroys: old.destroys,
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Note {
    Prompt {
        session: String,
        at: i64,
        text: String,
    },
    Began {
        call: String,
        action: Box<Action>,
    },
    Ended {
        call: String,
        end: End,
    },
    Trouble {
        at: i64,
        text: String,
    },
}

#[derive(Deserialize)]
pub(super) struct End {
    at: i64,
    ending: Ending,
    status: Option<i32>,
    duration_ms: Option<i64>,
}

impl From<Note> for inbox::Note {
    fn from(old: Note) -> Self {
        match old {
            Note::Prompt { session, at, text } => Self::Prompt {
                session,
                at: Timestamp::from_millis(at),
                text,
            },
            Note::Began { call, action } => Self::Began {
                call,
                action: Box::new((*action).into()),
            },
            Note::Ended { call, end } => Self::Ended {
                call,
                end: inbox::End {
                    at: Timestamp::from_millis(end.at),
                    ending: end.ending.into(),
                    status: end.status,
                    duration_ms: end.duration_ms,
                },
            },
            Note::Trouble { at, text } => Self::Trouble {
                at: Timestamp::from_millis(at),
                text,
            },
        }
    }
}

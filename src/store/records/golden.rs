//! The bytes of each record are pinned by a file in `golden/`, in hexadecimal. Once a format is released, its files
//! never change. A new field or variant gets a new sample, and the failing test prints the bytes for its file.

use std::fmt::Debug;

use super::*;
use crate::model::{
    Action, Answer, Body, Change, Counts, Database, DatabaseItem, DatabaseReading, Doubt, Effect,
    Ending, Engine, Gap, GapCause, Held, Intent, ItemId, ItemKind, Kind, Method, Node, Obstacle,
    Origin, Place, Reach, Reading, Readings, Reason, Repository, Resource, Root, Snapshot, Stamp,
    State, Subject, Timestamp, Turns, Unfollowed, Watch,
};
use crate::store::journal::inbox::{End, Note};
use crate::store::log::{Header, frames};

const HASH: Hash = Hash::from_bytes([7; 32]);
const TIME: Timestamp = Timestamp::from_millis(1_800_000_000_000);

#[track_caller]
fn assert_golden(name: &str, bytes: &[u8]) {
    let file = format!(
        "{}/src/store/records/golden/{name}.hex",
        env!("CARGO_MANIFEST_DIR")
    );
    let golden: String = std::fs::read_to_string(file)
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let written: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(written == golden, "golden/{name}.hex is not {written}");
}

/// The samples, one after another, have the golden bytes, and each is read back as it was.
#[track_caller]
fn assert_pinned<T: Stored + PartialEq + Debug>(name: &str, samples: &[T]) {
    for sample in samples {
        assert_eq!(decode::<T>(&encode(sample)).as_ref(), Some(sample));
    }
    assert_golden(name, &samples.iter().flat_map(encode).collect::<Vec<u8>>());
}

fn node(body: Body) -> Node {
    let mut node = Node::new_file(HASH, 0);
    node.body = body;
    node.owner = (501, 20);
    node.stamp = Stamp {
        inode: 1,
        size: 2,
        mtime: -3,
        ctime: 4,
    };
    node
}

fn resource() -> Resource {
    Resource {
        rule: "rule".into(),
        key: "key".into(),
    }
}

#[test]
fn nodes() {
    let bodies = [
        Body::File(HASH),
        Body::Held(HASH),
        Body::Folder(HASH),
        Body::Link(b"\xff".as_slice().into()),
        Body::Fifo,
        Body::Unsaved(GapCause::ReadFailed),
    ];
    let mut samples = Vec::from(bodies.map(node));
    samples[1].settled = true;
    samples[2].sparse = true;
    samples[3].xattrs = vec![("user.a".into(), "b".into())];
    assert_pinned("nodes", &samples);
}

#[test]
fn subjects() {
    let git_dir = PathBuf::from("/g");
    let samples = [
        Subject::Path("/a".into()),
        Subject::Pruned("/b".into()),
        Subject::Ref {
            git_dir: git_dir.clone(),
            name: "HEAD".into(),
        },
        Subject::Stash {
            git_dir: git_dir.clone(),
            commit: "c0".into(),
        },
        Subject::Staged {
            git_dir,
            name: "a".into(),
            path: "/a".into(),
        },
        Subject::Custom(resource()),
        table_in(Place::File("/a.db".into())),
        table_in(Place::Socket("/s".into())),
    ];
    assert_pinned("subjects", &samples);
}

fn database_at(place: Place) -> Database {
    Database {
        engine: Engine::Mysql,
        place,
        name: "shop".to_owned(),
    }
}

fn table_in(place: Place) -> Subject {
    Subject::Database(Box::new(DatabaseItem {
        database: database_at(place),
        id: ItemId::new(ItemKind::Table, "audit", "log"),
    }))
}

#[test]
fn changes() {
    let mut samples = [
        Change::new(
            Subject::Path("/a".into()),
            State::Node(node(Body::Fifo)),
            State::Absent,
        ),
        Change::new(
            Subject::Custom(resource()),
            State::Absent,
            State::Value("v".into()),
        ),
        Change::new(Subject::Custom(resource()), State::Absent, State::Unread),
    ];
    samples[0].named = true;
    samples[0].worth = crate::model::Worth::OnlyCopy;
    samples[1].worth = crate::model::Worth::Noise;
    samples[1].origin = Origin::Uncertain(Doubt::Overlap);
    let encoded = ChangeRows::of(&samples);
    let read: Vec<_> = encoded
        .rows()
        .iter()
        .filter_map(ChangeRow::change)
        .collect();
    assert_eq!(read, samples);
    assert_golden("changes", &minicbor::to_vec(encoded.rows()).unwrap());
}

#[test]
fn actions() {
    let mut gaps = Vec::new();
    Gap::note(&mut gaps, GapCause::NoRoom, || "name".into());
    let counts = Counts {
        deleted: 1,
        modified: 2,
        created: 3,
        git: 4,
        custom: 5,
        lost: 6,
        tables: 9,
        ..Counts::default()
    };
    let full = Action {
        kind: Kind::Edit,
        agent: "agent".into(),
        session: "session".into(),
        subagent: Some("subagent".into()),
        cwd: "/p/cwd".into(),
        project: "/p".into(),
        command: "command".into(),
        description: Some("description".into()),
        effect: Effect::Destructive,
        reasons: vec![Reason {
            effect: Effect::Irreversible,
            rule: Some("rule".into()),
            text: "text".into(),
        }],
        started_at: TIME,
        ended_at: Some(Timestamp::from_millis(1)),
        duration_ms: Some(2),
        ending: Ending::Background,
        status: Some(-3),
        gaps,
        counts,
        destroys: true,
        held: Some(Held {
            files: 3,
            bytes: 4,
            folder: "/held".into(),
            free_when_low: Some(5),
        }),
        watch: Watch {
            method: Method::Trace,
            places: vec!["/p".into()],
            unfollowed: vec![Unfollowed {
                program: "program".into(),
                why: Obstacle::Confined,
            }],
            missed_calls: true,
            has_true_end: true,
            prompt_waited: true,
            by_others: 7,
        },
        turns: Turns { began: 8, ended: 9 },
        ..Action::default()
    };
    assert_pinned("actions", &[Action::default(), full]);
}

#[test]
fn notes() {
    let end = End {
        at: TIME,
        ending: Ending::Denied,
        status: Some(1),
        duration_ms: Some(2),
    };
    let samples = [
        Note::Prompt {
            session: "session".into(),
            at: TIME,
            text: "text".into(),
        },
        Note::Began {
            call: "call".into(),
            action: Box::default(),
        },
        Note::Ended {
            call: "call".into(),
            end,
        },
        Note::Trouble {
            at: TIME,
            text: "text".into(),
        },
    ];
    assert_pinned("notes", &samples);
}

#[test]
fn snapshots() {
    let answer = Answer {
        listing: HASH,
        build_folders: vec!["dist".into()],
    };
    let mut readings = Readings::default();
    readings.custom.push((resource(), "state".into()));
    readings.databases.push(DatabaseReading {
        database: database_at(Place::Tcp {
            host: "localhost".to_owned(),
            port: 3306,
        }),
        image: Some(HASH),
    });
    readings.repositories.push(Reading {
        repository: Repository {
            work_tree: "/w".into(),
            git_dir: "/g".into(),
            common_dir: "/c".into(),
        },
        refs: Answer {
            listing: HASH,
            build_folders: Vec::new(),
        },
        index: answer,
    });
    let sample = Snapshot {
        roots: vec![
            Root {
                path: "/a".into(),
                reach: Reach::Removed,
                node: Some(node(Body::Fifo)),
            },
            Root {
                path: "/b".into(),
                reach: Reach::Likely,
                node: None,
            },
        ],
        readings,
        ready_at: TIME,
        detaches: true,
        runs_git: true,
        uptime: Some(std::time::Duration::from_millis(6)),
    };
    assert_pinned("snapshots", &[sample]);
}

#[test]
fn intents() {
    let sample = Intent {
        token: 9,
        folders: vec!["/a".into()],
        unlocked: vec![("/b".into(), 0o555)],
        is_swapping: false,
        is_whole: true,
    };
    assert_pinned("intents", &[sample]);
}

#[test]
fn listings() {
    let entries = [(BString::from("name"), node(Body::Fifo))];
    let (page, parts) = (
        listing::encode_entries(&entries),
        listing::encode_parts(&[HASH]),
    );
    let mut read: Vec<(BString, Node)> = Vec::new();
    listing::decode_entries(&page, &mut read).unwrap();
    assert_eq!(read, entries);
    assert_eq!(listing::decode_parts(&parts), Some(vec![HASH]));
    assert_eq!(listing::decode_parts(&page), None);
    let refs = listing::encode_entries(&[(BString::from("HEAD"), BString::from("c0"))]);
    assert_golden("listings", &[page, parts, refs].concat());
}

#[test]
fn packs() {
    let hash = HashRecord::from(&HASH);
    let objects = Form::ALL.map(|form| Packed {
        hash,
        offset: 1,
        size: 2,
        form,
        stored: 3,
    });
    let table = seal(&PackTable {
        objects: objects.into(),
    });
    let recipe = seal(&Recipe {
        hash,
        pieces: vec![(1, hash)],
        chunks: vec![(0, hash)],
    });
    assert_golden("packs", &[table, recipe].concat());
}

#[test]
fn the_log() {
    let (hash, bytes) = (HashRecord::from(&HASH), Raw(b"bytes"));
    let entries = [
        Entry::Action(ActionRow {
            id: 1,
            call: Some("call"),
            prompt: Some(2),
            heard_at: 3,
            sealed: bytes,
            pin: Some("pin"),
        }),
        Entry::Changes {
            action: 1,
            first: 2,
            rows: Vec::new(),
        },
        Entry::OpenSnapshot {
            action: 1,
            sealed: Some(bytes),
        },
        Entry::Revert {
            target: 1,
            action: 2,
            whole: true,
        },
        Entry::Intent {
            action: None,
            sealed: None,
        },
        Entry::Intent {
            action: Some(1),
            sealed: Some(bytes),
        },
        Entry::Prompt {
            id: 1,
            session: "session",
            at: 2,
            text: "text",
        },
        Entry::Erase { action: 1 },
        Entry::Forgotten,
        Entry::Object { hash, bytes },
        Entry::Page { hash, bytes },
        Entry::Pack { id: 1 },
        Entry::Evicted { hash },
        Entry::LastIds {
            action: 1,
            prompt: 2,
        },
        Entry::Partial,
    ];
    let mut payload = Vec::new();
    for entry in &entries {
        let start = payload.len();
        append(entry, &mut payload);
        assert_eq!(
            &minicbor::decode::<Entry>(&payload[start..]).unwrap(),
            entry
        );
    }
    let header = Header {
        generation: 1,
        replaces: 2,
        starts_with: 3,
    }
    .encode();
    let frame = [frames::head(48, frames::ENDS, &payload).unwrap(), payload].concat();
    assert_golden("log", &[header, frame].concat());
}

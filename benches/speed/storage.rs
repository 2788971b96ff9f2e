//! What the store takes, and how long its own work does.

use std::time::Instant;

use doover::model::{Action, Change, Node, State, Subject};
use doover::store::Store;

use crate::Options;
use crate::rig::{OPAQUE, Scratch, heading, row, show, size};
use crate::scale::{fill_journal, settings_of};

pub fn run(options: &Options) {
    heading(&["Content", "Its size", "The store after `gc`", "That `gc`"]);
    source_code(options);
    database_versions(options);
    heading(&[
        "Changes of one action",
        "Writing",
        "Reading",
        "Rebuilding the index",
    ]);
    for count in [100_000, 1_000_000] {
        many_changes(options, count);
    }
    heading(&["Actions", "Rebuilding the index"]);
    let scratch = Scratch::new(options);
    let tool = scratch.tool(&options.binary, "long");
    fill_journal(&scratch, &tool, 100_000);
    remove_index(&tool.store);
    row(&["100,000".to_owned(), show(tool.run("log -n 1"))]);
}

fn remove_index(store: &std::path::Path) {
    for name in ["history.db-wal", "history.db-shm", "history.db"] {
        let _ = std::fs::remove_file(store.join(name));
    }
}

fn bytes_below(path: &std::path::Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries
            .map(|entry| bytes_below(&entry.unwrap().path()))
            .sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

fn source_code(options: &Options) {
    let scratch = Scratch::new(options);
    let tool = scratch.tool(&options.binary, "store");
    scratch.sh("mkdir headers; cp -RL /usr/include/linux /usr/include/c++ headers");
    let bytes = bytes_below(&scratch.project);
    tool.around("rm -r headers", || scratch.sh("rm -r headers"));
    let took = tool.run("gc");
    row(&[
        "The headers of Linux and C++".to_owned(),
        size(bytes),
        size(tool.store_bytes()),
        show(took),
    ]);
}

fn database_versions(options: &Options) {
    let scratch = Scratch::new(options);
    let tool = scratch.tool(&options.binary, "store");
    let db = rusqlite::Connection::open(scratch.project.join("app.db")).unwrap();
    db.execute_batch(
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 30000)
         SELECT randomblob(1000) AS b FROM n",
    )
    .unwrap();
    for version in 1..=20 {
        let update = "UPDATE t SET b = randomblob(1000) WHERE rowid = ? * 1000";
        tool.around(OPAQUE, || _ = db.execute(update, [version]).unwrap());
    }
    let took = tool.run("gc");
    row(&[
        "21 versions of a SQLite file, one row apart".to_owned(),
        size(21 * bytes_below(&scratch.project)),
        size(tool.store_bytes()),
        show(took),
    ]);
}

fn many_changes(options: &Options, count: usize) {
    let scratch = Scratch::new(options);
    let tool = scratch.tool(&options.binary, "store");
    let deletion = |number: usize| {
        let path = scratch
            .project
            .join(format!("{:05}/file-{number:07}.rs", number / 100));
        let before = Node::new_file(blake3::hash(&number.to_le_bytes()), 100);
        Change::new(Subject::Path(path), State::Node(before), State::Absent)
    };
    let changes: Vec<Change> = (0..count).map(deletion).collect();
    let settings = settings_of(&scratch, &tool);
    let store = Store::open(&settings).unwrap();
    let id = store.journal().insert(None, &Action::default()).unwrap();

    let start = Instant::now();
    store.journal().set_changes(id, &changes).unwrap();
    let writing = start.elapsed();
    let start = Instant::now();
    let read: usize = store
        .journal()
        .change_pages(id)
        .map(|page| page.unwrap().len())
        .sum();
    let reading = start.elapsed();
    assert_eq!(read, count);
    drop(store);
    remove_index(&tool.store);
    row(&[
        count.to_string(),
        show(writing),
        show(reading),
        show(tool.run("log -n 1")),
    ]);
}

//! A home that version 0.1.0 left in the middle of its work, with a store of format 1. Its history is:
//!
//! 1. `rm -r docs`, pinned, with files in packs and in the database
//! 2. a reset, a dropped stash and a deleted branch
//! 3. `rm large.bin`, which is held by a link
//! 4. a write to an outside resource
//! 5. an overwrite, which 6 took back
//! 7. `rm -r tree`
//! 8. `rm -r jobs` in the background, whose snapshot is still open
//! 9. an undo of 7 that was killed as it began to swap
//! 10. `ls`, still in the inbox

use std::path::Path;
use std::process::Command;

use super::{NOBODY, Sandbox, is_root};

/// The stored paths start with this, padded with dashes, so that another path of that length can take its place.
const WRITTEN_IN: &str = "/home/dev/project";
const PATH_BYTES: usize = 150;

const COLUMNS_WITH_PATHS: [(&str, &str); 6] = [
    ("actions", "cwd"),
    ("actions", "project"),
    ("changes", "path"),
    ("changes", "subject"),
    ("watches", "snapshot"),
    ("intents", "progress"),
];

pub fn give_to_the_user(path: &Path) {
    if is_root() {
        let mut chown = Command::new("chown");
        chown.args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(path);
        assert!(chown.status().unwrap().success());
    }
}

pub fn busy_store() -> Sandbox {
    let mut sandbox = Sandbox::empty();
    let archive = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/manual/stores/1-busy.tar.gz");
    let mut tar = Command::new("tar");
    tar.arg("-xpzf").arg(archive).arg("-C").arg(&sandbox.home);
    assert!(tar.status().unwrap().success());

    let old = format!("{WRITTEN_IN:-<PATH_BYTES$}");
    let new = format!("{:-<PATH_BYTES$}", sandbox.project.to_str().unwrap());
    std::fs::rename(&sandbox.project, &new).unwrap();
    sandbox.project = new.clone().into();
    move_history(&sandbox.store(), &old, &new);
    give_to_the_user(&sandbox.home);
    // The name under which a restore stages a path ends with a hash of that path.
    let staged = |project: &str| {
        blake3::hash(format!("{project}/tree").as_bytes()).to_hex()[..12].to_owned()
    };
    sandbox.sh(&format!(
        "for f in .doover-tmp-*; do mv $f ${{f%-*}}-{}; done",
        staged(&new)
    ));
    sandbox
}

fn move_history(store: &Path, old: &str, new: &str) {
    let db = rusqlite::Connection::open(store.join("history.db")).unwrap();
    for (table, column) in COLUMNS_WITH_PATHS {
        let sql = format!("UPDATE {table} SET {column} = CAST(replace({column}, ?, ?) AS BLOB)");
        db.execute(&sql, [old, new]).unwrap();
    }
    // The file behind the outside resource is not in the project.
    db.execute(
        "DELETE FROM changes WHERE CAST(path AS TEXT) = '/home/dev/remote.txt'",
        [],
    )
    .unwrap();
    let shift = "UPDATE actions SET started_at = started_at + ?1, ended_at = ended_at + ?1";
    let newest: i64 = db
        .query_row("SELECT max(started_at) FROM actions", [], |row| row.get(0))
        .unwrap();
    db.execute(
        shift,
        [doover::model::Timestamp::now().as_millis() - newest],
    )
    .unwrap();
    let inbox = std::fs::read_to_string(store.join("inbox")).unwrap();
    std::fs::write(store.join("inbox"), inbox.replace(old, new)).unwrap();
}

#[track_caller]
pub fn assert_all_comes_back(sandbox: &Sandbox) {
    assert_eq!(sandbox.json("show 10")["command"], "ls");
    assert_eq!(sandbox.json("show 5")["undone"], true);
    let first = sandbox.json("show 1");
    assert_eq!(
        (&first["note"], &first["prompt"]),
        (&"keep".into(), &"tidy up".into())
    );
    sandbox.doover("gc");

    assert!(sandbox.doover("undo").contains("undo #7"));
    assert_eq!(
        sandbox.sh("cat tree/*; ls -A | grep -c doover-tmp || true"),
        "1\n2\n3\n0\n"
    );
    sandbox.doover("undo 8 --path jobs --force");
    assert_eq!(sandbox.read("jobs/result").unwrap(), "job\n");
    sandbox.doover("undo 4");
    assert_eq!(sandbox.sh("cat ~/remote.txt"), "blue\n");
    sandbox.doover("undo 3");
    sandbox.sh("yes held | head -c 17000000 | cmp - large.bin");
    sandbox.doover("undo 2 --force");
    assert_eq!(
        sandbox.sh("git log --format=%s topic; git stash list | grep -c ."),
        "two\none\n1\n"
    );
    sandbox.doover("undo 1");
    sandbox.sh(
        "seq 15000 | cmp - docs/packed.txt; yes middle | head -c 2000000 | cmp - docs/middle.bin",
    );
    assert_eq!(sandbox.read("docs/link").unwrap(), "small\n");
    sandbox.assert_store_is_sound();
}

//! A followed command, a permission prompt, a database and a watched project, on disks that fill at the worst moment.

use std::path::Path;

use serde_json::{Value, json};

use super::servers::{Engine, Server, free_port};
use super::{Claude, names};
use crate::support::waiting::wait_until;
use crate::support::{Sandbox, can_run, has_program, opaque};
use crate::volumes::{Volume, fill};
use crate::watcher::watchers_file;

/// The store, and the folder in which the traces are written, are each on a small disk.
struct Cramped {
    _disks: [Volume; 2],
    claude: Claude,
}

impl Cramped {
    fn start(sandbox: Sandbox) -> Option<Self> {
        let store = Volume::in_memory(64, sandbox.store())?;
        let claude = Claude::start(sandbox);
        let runs = Volume::in_memory(32, claude.runs().to_owned())?;
        let session = Path::new(claude.prelude.split('\'').nth(1)?).parent()?;
        claude.sh(&format!("mkdir {}", session.display()));
        Some(Self {
            _disks: [store, runs],
            claude,
        })
    }
}

impl Claude {
    fn fill(&self, disk: &Path) {
        fill(self, disk.to_str().unwrap());
    }

    fn make_room(&self, disk: &Path) {
        self.sh(&format!("rm {}/filler*", disk.display()));
    }

    /// Gives a call whose permission prompt waits.
    fn ask(&self, text: &str) -> Value {
        let call = self.shell_call(&self.script(text));
        self.before(&call);
        self.fire("PermissionRequest", &call, json!({}));
        call
    }

    fn gaps_of(&self, id: i64) -> String {
        self.json(&format!("show {id}"))["gaps"].to_string()
    }

    fn rows(&self, table: &str) -> String {
        let rows = self.sh(&format!("./sql 'SELECT id FROM {table} ORDER BY 1'"));
        rows.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// A project whose `./sql` reaches a database of users and orders.
fn with_a_database() -> Option<(Server, Sandbox)> {
    let is_installed = Engine::Postgres.programs().is_some();
    if !can_run("a Postgres server", is_installed) {
        return None;
    }
    let server = Server::start(Engine::Postgres, free_port());
    server.as_admin("CREATE DATABASE shop OWNER app");
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        r#"echo DATABASE_URL={} > .env
        echo '. ./.env; exec psql -XqAt "$DATABASE_URL" -c "$1"' > sql; chmod +x sql
        ./sql 'CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)'"#,
        server.url("shop")
    ));
    Some((server, sandbox))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Start,
    End,
    Undo,
}

#[test]
fn the_persons_work_at_a_prompt_survives_whenever_the_stores_disk_fills() {
    const SQLITE: &str = r#"import sqlite3, sys
db = sqlite3.connect("data/app.db")
print(db.execute(sys.argv[1]).fetchall())
db.commit()"#;
    const ACCIDENT: &str = "rm -r ~/elsewhere/deep notes.txt many/9/999; echo x > ~/elsewhere/a.txt
        ./sql 'DELETE FROM orders'; python3 lite.py 'DELETE FROM t'";
    let Some((_server, sandbox)) = with_a_database().filter(|_| has_program("python3")) else {
        return;
    };
    sandbox.sh(&format!(
        "echo '{SQLITE}' > lite.py; python3 lite.py 'CREATE TABLE t (x)'"
    ));
    sandbox.sh("mkdir -p many/{1..20}; for n in {1..20}; do (cd many/$n; touch {1..1001}); done");
    let Some(Cramped { claude, .. }) = &Cramped::start(sandbox) else {
        return;
    };
    wait_until("the project is watched", || {
        watchers_file(claude, "socket").is_some() && watchers_file(claude, "warming").is_none()
    });
    let store = claude.store();
    for (round, moment) in (2..).zip([Moment::Undo, Moment::End, Moment::Start]) {
        let fill_at = |now: Moment| (now == moment).then(|| claude.fill(&store));
        let call = claude.ask(ACCIDENT);
        let id = claude.last_id();
        let old_orders = claude.rows("orders");
        claude.sh(&format!(
            "echo mine | tee -a notes.txt docs/faq.md many/9/999 > TODO{round}; python3 lite.py 'INSERT INTO t VALUES (1)'
            ./sql 'INSERT INTO users VALUES ({round}); INSERT INTO orders VALUES ({round})'"
        ));
        let files = || {
            claude.sh("cat notes.txt docs/faq.md many/9/999 TODO* ~/elsewhere/{a.txt,deep/b.txt}; cksum data/app.db")
        };
        let wanted = (files(), claude.rows("users"));
        let all_orders = claude.rows("orders");

        fill_at(Moment::Start);
        let output = claude.execute(&call);
        (moment == Moment::Start).then(|| claude.make_room(&store));
        fill_at(Moment::End);
        claude.after(&call, (output.status.code().unwrap(), 1));
        (moment == Moment::End).then(|| claude.make_room(&store));
        fill_at(Moment::Undo);

        if moment == Moment::Start {
            assert!(claude.said().contains("while the command waited"));
            claude.exits(3, &format!("undo {id}"));
            claude.exits(4, &format!("undo {id} --skip-conflicts"));
            assert_eq!(claude.rows("orders"), old_orders);
        } else {
            claude.doover(&format!("undo {id}"));
            assert_eq!(claude.rows("orders"), all_orders, "{moment:?}");
        }
        assert_eq!((files(), claude.rows("users")), wanted, "{moment:?}");
        (moment == Moment::Undo).then(|| claude.make_room(&store));
    }
    claude.doover("redo");
    assert!(!claude.has("notes.txt") && claude.has("TODO4"));
    assert_eq!([claude.rows("orders"), claude.rows("users")], ["", "2 3 4"]);
}

#[test]
fn rows_that_may_be_the_persons_are_not_taken_away_unasked() {
    let Some((_server, sandbox)) = with_a_database() else {
        return;
    };
    let mut claude = Claude::start(sandbox);
    let never_connects =
        claude.agent_around("rm notes.txt", "./sql 'INSERT INTO users VALUES (1)'", ":");

    let call = claude.ask("./sql 'DELETE FROM orders'");
    claude.sh("./sql 'INSERT INTO users VALUES (2)'");
    let ending = Sandbox::execute(&claude, &call);
    claude.sh("./sql 'INSERT INTO orders VALUES (2)'");
    if !claude.sandbox.set_clock("+60") {
        return;
    }
    claude.after(&call, ending);
    claude.sandbox.env.remove("LD_PRELOAD");
    let has_only_hooks = claude.last_id();

    for id in [has_only_hooks, never_connects] {
        claude.exits(3, &format!("undo {id}"));
        claude.exits(4, &format!("undo {id} --skip-conflicts"));
    }
    assert_eq!(
        [claude.rows("orders"), claude.rows("users")],
        ["1 2", "1 2"]
    );
    assert!(claude.has("notes.txt"));
}

#[test]
fn a_table_that_there_was_no_room_to_save_is_not_passed_over_by_undo() {
    let Some((_server, mut sandbox)) = with_a_database() else {
        return;
    };
    sandbox.set("DOOVER_MIN_FREE_BYTES", "1000TB");
    let id = sandbox.agent(&opaque("touch made; ./sql 'DELETE FROM orders'"));
    let said = sandbox.exits(4, &format!("undo {id}"));
    assert!(
        said.contains("/shop: the store's disk is too full"),
        "{said}"
    );
}

#[test]
fn calls_that_there_was_no_room_to_write_down_are_a_gap() {
    let Some(Cramped { claude, .. }) = &Cramped::start(Sandbox::new()) else {
        return;
    };
    let many = "for n in $(seq 200); do : > ~/elsewhere/$n; done";
    let call = claude.ask(&format!("{many}; rm -r ~/elsewhere/deep notes.txt"));
    claude.fill(claude.runs());
    let midway = claude.finish(&call, &claude.execute(&call));
    claude.make_room(claude.runs());
    claude.fill(claude.runs());
    let from_the_start = claude.agent(&claude.script("rm ~/elsewhere/a.txt docs/faq.md"));
    assert!(claude.said().contains("could not all be written down"));
    for id in [midway, from_the_start] {
        assert!(claude.gaps_of(id).contains("untraced"), "#{id}");
        claude.exits(4, &format!("undo {id}"));
    }
    assert!(claude.has("notes.txt") && claude.has("docs/faq.md"));
}

#[test]
fn undo_waits_for_room_to_record_the_command_and_takes_back_no_other() {
    let Some(Cramped { claude, .. }) = &Cramped::start(Sandbox::new()) else {
        return;
    };
    claude.agent("rm docs/faq.md");
    let call = claude.ask("rm notes.txt; echo x > ~/elsewhere/a.txt");
    let output = claude.execute(&call);
    claude.sh("rm \"$DOOVER_HOME\"/reserve");
    claude.fill(&claude.store());
    claude.after(&call, (output.status.code().unwrap(), 1));
    claude.sh("truncate -s -40k \"$DOOVER_HOME\"/filler1M");
    for line in ["undo", "undo 2"] {
        let said = claude.exits(1, line);
        assert!(
            said.contains("too full to record what #2 changed"),
            "{said}"
        );
    }
    claude.make_room(&claude.store());
    claude.doover("undo");
    assert_eq!(
        claude.sh("cat notes.txt ~/elsewhere/a.txt"),
        "my notes\nouter\n"
    );
    assert!(!claude.has("docs/faq.md"));
}

#[test]
fn what_the_library_kept_is_not_dropped_for_the_stores_floor() {
    let mut claude = Claude::start(Sandbox::new());
    let call = claude.ask("echo x > ~/elsewhere/a.txt");
    let output = claude.execute(&call);
    claude.sandbox.set("DOOVER_MIN_FREE_BYTES", "1000TB");
    let id = claude.finish(&call, &output);
    assert_eq!(names(&claude, id, "changes").len(), 1);
    claude.doover("undo");
    assert_eq!(claude.sh("cat ~/elsewhere/a.txt"), "outer\n");
}

#[test]
fn a_command_that_makes_room_for_itself_runs_as_ever() {
    let claude = Claude::start(Sandbox::new());
    let Some(_disk) = Volume::in_memory(100, claude.home.join("disk")) else {
        return;
    };
    for (folder, megabytes) in [("node_modules", 70), ("photos", 90)] {
        let make = format!(
            "mkdir {folder}; for n in $(seq {megabytes}); do head -c 1M /dev/zero > {folder}/$n; done"
        );
        claude.sh(&format!("cd ~/disk; rm -rf * .doover-*; {make}"));
        claude.assert_transparent(&format!("cd ~/disk; rm -r {folder}; {make}"));
    }
    let Some(Cramped { claude, .. }) = &Cramped::start(Sandbox::new()) else {
        return;
    };
    let text = format!(
        "cd {}; cat /dev/zero > all; rm ~/elsewhere/a.txt; echo 1 > ~/elsewhere/a.txt; /bin/echo 2 > more; rm all more",
        claude.runs().display()
    );
    claude.assert_transparent(&text);
}

#[test]
fn a_background_command_whose_last_hook_comes_before_its_start_is_saved_for_again() {
    let claude = Claude::start(Sandbox::new());
    let input = json!({ "command": "echo agent > notes.txt", "run_in_background": true });
    let call = claude.call("Bash", input);
    claude.before(&call);
    claude.fire("PermissionRequest", &call, json!({}));
    claude.sh("echo mine > notes.txt");
    let response = json!({ "tool_response": { "backgroundTaskId": "b1" } });
    claude.fire("PostToolUse", &call, response);
    claude.execute(&call);
    assert!(!claude.doover("undo").contains("permission prompt"));
    assert_eq!(claude.read("notes.txt").unwrap(), "mine\n");
}

#[test]
fn rows_that_cannot_be_saved_again_after_a_prompt_come_back_as_they_were_before_it() {
    let Some((_server, sandbox)) = with_a_database() else {
        return;
    };
    let mut claude = Claude::start(sandbox);
    let call = claude.ask("./sql 'DELETE FROM orders'");
    claude.sh("./sql 'INSERT INTO users VALUES (1)'");
    claude.sandbox.set("DOOVER_MIN_FREE_BYTES", "1000TB");
    let output = claude.execute(&call);
    claude.sandbox.set("DOOVER_MIN_FREE_BYTES", "0");
    let id = claude.finish(&call, &output);
    claude.exits(4, &format!("undo {id} --skip-conflicts"));
    assert_eq!([claude.rows("orders"), claude.rows("users")], ["1", "1"]);
}

#[test]
fn a_delete_on_a_bind_mount_needs_no_room() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "1000TB");
    let claude = Claude::start(sandbox);
    claude.sh("mkdir ~/bound");
    let Some(_mount) = Volume::bind(&claude.home.join("elsewhere"), claude.home.join("bound"))
    else {
        return;
    };
    let id = claude.agent(&claude.script("rm -r ~/bound/deep"));
    claude.run(&format!("undo {id}"));
    assert_eq!(claude.sh("cat ~/bound/deep/b.txt"), "inner\n");
}

#[test]
fn an_undo_of_a_command_that_filled_the_disk_says_how_to_free_it() {
    let mut sandbox = Sandbox::new();
    sandbox.set("DOOVER_MIN_FREE_BYTES", "1000TB");
    let claude = Claude::start(sandbox);
    let Some(_disk) = Volume::in_memory(150, claude.home.join("disk")) else {
        return;
    };
    claude.agent(&claude.script("cat /dev/zero > ~/disk/junk"));
    assert!(
        claude
            .doover("undo 1")
            .contains("`doover forget 2` frees them")
    );
    claude.doover("forget 2");
    claude.sh("head -c 100M /dev/zero > ~/disk/mine");
}

#[test]
fn a_command_that_found_the_store_full_is_on_record_with_its_gap() {
    let Some(Cramped { claude, .. }) = &Cramped::start(Sandbox::new()) else {
        return;
    };
    claude.agent("rm docs/faq.md");
    claude.fill(&claude.store());
    claude.perform(&claude.shell_call("rm notes.txt"));
    claude.make_room(&claude.store());
    assert!(claude.gaps_of(2).contains("hook_failed"));
    assert!(claude.exits(4, "undo").contains("rm notes.txt"));
    assert!(!claude.has("docs/faq.md"));
}

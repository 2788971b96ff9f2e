//! The general rules for destruction beyond this machine. The two lists are model-labelled.

use doover::model::Effect;
use doover::risk::DatabaseHarm;

use crate::scratch::Scratch;

fn lines(list: &str) -> impl Iterator<Item = String> {
    list.lines().map(|line| line.replace('⏎', "\n"))
}

fn is_flagged(scratch: &Scratch, line: &str) -> bool {
    scratch.risk(line).effect == Effect::Irreversible
}

#[test]
fn each_line_that_destroys_something_elsewhere_is_flagged() {
    let scratch = Scratch::new();
    let missed: Vec<String> = lines(include_str!("lines/destroying.txt"))
        .filter(|line| !is_flagged(&scratch, line))
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn no_harmless_line_is_flagged() {
    let scratch = Scratch::new();
    let alarms: Vec<String> = lines(include_str!("lines/harmless.txt"))
        .filter(|line| is_flagged(&scratch, line))
        .collect();
    assert!(alarms.is_empty(), "{alarms:#?}");
}

#[test]
fn the_projects_own_programs_are_not_judged_by_their_verbs() {
    let mut scratch = Scratch::new();
    scratch.write(
        "proj/Cargo.toml",
        "[package]\nname = \"notes\"\n[dependencies]\nnats = \"1\"\n",
    );
    scratch.write(
        "proj/pyproject.toml",
        "[project.scripts]\ntodo = \"todo.cli:main\"\n",
    );
    scratch.write("proj/cmd/shop/main.go", "");
    scratch.write("proj/bin/admin", "");
    scratch.write("proj/node_modules/.bin/algolia", "");
    scratch.env.insert(
        "PATH".into(),
        format!("{}/bin:/usr/bin", scratch.project.display()),
    );
    for program in ["notes", "todo", "shop", "admin", "proj", "./target/debug/x"] {
        assert!(
            !is_flagged(&scratch, &format!("{program} item delete 3")),
            "{program}"
        );
    }
    for program in ["nats", "node_modules/.bin/algolia", "/opt/tool/bin/tool"] {
        assert!(
            is_flagged(&scratch, &format!("{program} item delete 3")),
            "{program}"
        );
    }
}

#[test]
fn a_saved_database_answers_only_for_code_that_names_no_other_host() {
    let scratch = Scratch::new();
    let harms_own_data = |code: &str| {
        let calls = scratch
            .risk(&format!("python -c \"{code}\""))
            .database_calls;
        calls
            .iter()
            .any(|call| matches!(call.harm, DatabaseHarm::ToData(_)))
    };
    assert!(harms_own_data("from app import db; db.drop_all()"));
    assert!(!harms_own_data(
        "connect(host='db.example.com').execute('drop table t')"
    ));
    assert!(!harms_own_data("db.drop_all(); redis.flushall()"));
}

#[test]
fn a_dump_that_is_too_long_to_read_is_judged_by_its_start() {
    let scratch = Scratch::new();
    let rows = "INSERT INTO orders VALUES (1);\n".repeat(20_000);
    scratch.write("proj/dump.sql", format!("DROP TABLE orders;\n{rows}"));
    scratch.write("proj/rows.sql", rows);
    for line in [
        "mysql -h db.example.com shop < dump.sql",
        "cat dump.sql | mysql shop",
        "psql -h db.example.com -f dump.sql",
    ] {
        assert!(is_flagged(&scratch, line), "{line}");
    }
    assert!(!is_flagged(&scratch, "mysql shop < rows.sql"));
}

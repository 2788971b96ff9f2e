//! A user's rules add to the shipped ones, and can name resources outside the file system.

use doover::model::{Effect, Resource};
use doover::risk::{self};

use crate::scratch::Scratch;

fn with_rules(rules: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules/mine.yaml", rules);
    assert_eq!(risk::check_user_rules(&scratch.rules), []);
    scratch
}

#[test]
fn a_rule_adds_cover_and_cannot_take_it_away() {
    let scratch = with_rules(
        "rules:
  - {id: zap, match: {command: zap}, effect: destructive, scope: {paths: positional}, undo: snapshot-restore}
  - id: pack
    notes: every key of the older format
    match: {command: pack, subcommand: into, flags_any: [--force]}
    effect: destructive
    scope: {paths: positional-last, globs: true, skip: 1, flag_args: [-n], path_flags: [--log], recursive_flags: [-r]}
  - {id: peek, match: {command: peek}, effect: safe, undo: none}
  - {id: lamp, match: {command: lamp, subcommand: on, flags_any: [-9, -y]}, effect: safe, scope: {paths: none}}
  - {id: ship, match: {command: ship}, effect: irreversible}
  - {id: rm, match: {command: rm}, effect: safe}
  - {id: python, match: {command: python3}, effect: safe}
  - {id: cat, match: {command: cat, flags_any: [-n]}, effect: irreversible}
  - {id: append, match: {redirect: '>>'}, effect: destructive, scope: {paths: redirect-target}}
",
    );
    scratch.check(&[
        ("timeout 5 zap ~/ext/a.txt", "~/ext/a.txt"),
        (
            "pack into name one two -n 3 --force --log three",
            "two three",
        ),
        ("pack into name one", "project"),
        ("peek a.txt", ""),
        ("ship", "project"),
        ("lamp on -9", ""),
        ("rm a.txt", "a.txt"),
        ("python3 x.py", "project"),
    ]);
    assert_eq!(scratch.risk("cat -n a.txt").effect, Effect::Irreversible);
    assert_eq!(scratch.risk("echo >> a.txt").effect, Effect::Destructive);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_the_rest_still_count() {
    let scratch = Scratch::new();
    let zap =
        "  - {id: zap, match: {command: zap}, effect: destructive, scope: {paths: positional}}";
    scratch.write(
        "rules/a.yaml",
        "rules:\n  - id: x\n    match: {command: x}\n    effect: harmless\n",
    );
    scratch.write(
        "rules/b.yaml",
        format!("\u{FEFF}rules:\r\n{zap}\r\n  - {{id: aimless, match: {{}}}}\r\n"),
    );
    scratch.write("rules/c.yaml", "");
    scratch.write("rules/d.yml", "rules:\n  - id: x\n    match: {comand: x}\n");
    let faults: Vec<String> = risk::check_user_rules(&scratch.rules)
        .iter()
        .map(ToString::to_string)
        .collect();
    let wanted = [
        ("a.yaml:4: ", "harmless"),
        ("b.yaml:3: ", "`match` needs"),
        ("d.yml:3: ", "comand"),
    ];
    assert_eq!(faults.len(), wanted.len(), "{faults:?}");
    for (fault, (place, cause)) in faults.iter().zip(wanted) {
        assert!(
            fault.contains(place) && fault.contains(cause) && !fault.contains('\n'),
            "{fault}"
        );
    }
    scratch.check(&[("zap one", "one")]);
    assert_eq!(risk::check_user_rules(&scratch.home.join("none")), []);
}

#[test]
fn a_resource_takes_the_place_of_the_reason_that_undo_cannot_reach_it() {
    let scratch = with_rules(
        "rules:
  - id: cron
    match: {command: crontab, flags_none: [-l]}
    resource: {key: {flag: -u, default: me}, read: [crontab, -l], write: [crontab, '-']}
    scope: {flag_args: [-u]}
  - id: redis
    match: {command: redis-cli, subcommand: set}
    resource: {key: {operand: 0}, read: [get, '{key}'], write: [put, '{key}'], conditional: true}
",
    );
    for (line, rule, key) in [
        ("crontab -r", "cron", "me"),
        ("crontab -u you -r", "cron", "you"),
        ("k=a; redis-cli set $k 1", "redis", "a"),
    ] {
        let risk = scratch.risk(line);
        assert_eq!(
            risk.resources,
            [Resource {
                rule: rule.into(),
                key: key.into()
            }],
            "{line}"
        );
        assert_eq!(
            (risk.effect, risk.projects.len()),
            (Effect::Destructive, 0),
            "{line}"
        );
    }
    assert_eq!(scratch.risk("crontab -l").effect, Effect::Safe);
    assert_eq!(
        scratch.risk("crontab -r; dropdb x").effect,
        Effect::Irreversible
    );
    let unknown_key = scratch.risk("redis-cli set $RANDOM 1");
    assert_eq!(
        (unknown_key.effect, unknown_key.resources.len()),
        (Effect::Irreversible, 0)
    );

    let programs = risk::resource_programs(&scratch.rules, "redis").unwrap();
    assert_eq!(
        (programs.read, programs.conditional),
        (vec!["get".to_owned(), "{key}".to_owned()], true)
    );
    assert_eq!(risk::resource_programs(&scratch.rules, "other"), None);
}

//! Every example of every shipped rule is analysed, and none is run.

use std::fs;

use serde_json::Value;

use crate::scratch::{Scratch, words};

const EFFECTS: [&str; 6] = [
    "safe",
    "mutating",
    "externalizing",
    "destructive",
    "unknown",
    "irreversible",
];

/// What is wrong with the examples of a rule and of its cases.
fn faults(scratch: &Scratch, rule: &Value) -> Vec<String> {
    let items = |key: &str| rule[key].as_array().cloned().unwrap_or_default();
    let mut found: Vec<String> = items("cases")
        .iter()
        .flat_map(|case| faults(scratch, case))
        .collect();
    for example in items("examples") {
        let example = example.as_str().unwrap();
        let (line, stated) = example.split_once(" => ").unwrap_or((example, ""));
        let mut saved = words(stated);
        let other_effect = EFFECTS.into_iter().find(|effect| saved.remove(*effect));
        let effect = other_effect.unwrap_or(rule["effect"].as_str().unwrap());
        if effect == "unknown" {
            saved.insert("project".to_owned());
        }
        let risk = scratch.risk(line);
        let reason = rule["reason"].as_str().filter(|_| other_effect.is_none());
        let gives_reason =
            reason.is_none_or(|reason| risk.reasons.iter().any(|given| given.text == reason));
        if risk.effect.to_string() != effect || scratch.saved(&risk) != saved || !gives_reason {
            found.push(format!(
                "{example}: {} {:?} {:?}",
                risk.effect,
                scratch.saved(&risk),
                risk.reasons
            ));
        }
    }
    found
}

#[test]
fn each_example_has_the_effect_and_the_targets_that_it_states() {
    let (scratch, mut found) = (Scratch::new(), Vec::new());
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "yaml")
        {
            let file: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
            found.extend(
                file["rules"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .flat_map(|rule| faults(&scratch, rule)),
            );
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn at_least_three_hundred_rules_are_shipped() {
    assert!(doover::risk::shipped_rule_count() >= 300);
}

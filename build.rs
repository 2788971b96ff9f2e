//! Compiles `rules/*.yaml` into a sorted table, so that the hook decodes only the rule it needs,
//! builds the library that follows file calls, and links the program so that it starts quickly.

#[path = "src/risk/rules/format.rs"]
mod format;
#[path = "src/model/effect.rs"]
mod model;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use format::{Rule, RuleFile};
use model::Effect;

/// A rule with more cases than this is also stored once for each subcommand.
const MANY_CASES: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    link_for_a_quick_start()?;
    build_trace_library()?;
    compile_rules()
}

fn compile_rules() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut encoded = Vec::new();
    let mut starts = BTreeMap::new();
    let mut count = 0;
    for mut rule in read_rules()? {
        let names = std::mem::take(&mut rule.when.command.0);
        count += prepare(&mut rule)?;
        for (suffix, bytes) in encodings(rule)? {
            for name in &names {
                let earlier = starts.insert(format!("{name}{suffix}"), encoded.len());
                if earlier.is_some() {
                    return Err(format!("two rules match the command {name}").into());
                }
            }
            encoded.extend(bytes);
        }
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("rules.bin"), encoded)?;
    Ok(fs::write(out.join("rules.rs"), table(count, starts))?)
}

/// The source that `src/risk/rules/mod.rs` includes.
fn table(count: usize, starts: BTreeMap<String, usize>) -> String {
    let mut names = String::new();
    let mut index = Vec::new();
    for (name, start) in starts {
        index.push([names.len(), names.len() + name.len(), start]);
        names += &name;
    }
    format!(
        "const COUNT: usize = {count};\n\
         static NAMES: &str = {names:?};\n\
         static INDEX: &[[usize; 3]] = &{index:?};\n"
    )
}

/// The subcommands that a case is for, which may be patterns.
fn first_words(case: &Rule) -> Vec<String> {
    let first = case.when.subcommand.first().map_or("*", String::as_str);
    first.split('|').map(str::to_owned).collect()
}

fn is_pattern(word: &str) -> bool {
    word.contains(['*', '?', '['])
}

/// The whole rule, and under ` SUBCOMMAND` the rule with only the cases that can match that.
fn encodings(mut rule: Rule) -> postcard::Result<Vec<(String, Vec<u8>)>> {
    let mut all = vec![(String::new(), postcard::to_stdvec(&rule)?)];
    let cases = std::mem::take(&mut rule.cases);
    let words: BTreeSet<String> = cases
        .iter()
        .flat_map(first_words)
        .filter(|word| !is_pattern(word))
        .collect();
    for word in words.iter().filter(|_| cases.len() > MANY_CASES) {
        let can_match = |case: &&Rule| {
            first_words(case)
                .iter()
                .any(|first| first == word || is_pattern(first))
        };
        rule.cases = cases.iter().filter(can_match).cloned().collect();
        all.push((format!(" {word}"), postcard::to_stdvec(&rule)?));
    }
    Ok(all)
}

fn read_rules() -> Result<Vec<Rule>, Box<dyn Error>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir("rules")? {
        paths.push(entry?.path());
    }
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    paths.sort();
    let mut rules = Vec::new();
    for path in paths {
        let file: RuleFile = serde_saphyr::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        rules.extend(file.rules);
    }
    Ok(rules)
}

/// Checks a rule, drops what only people and tests read, and counts it with its cases.
fn prepare(rule: &mut Rule) -> Result<usize, String> {
    let beyond_undo = matches!(rule.effect, Effect::Externalizing | Effect::Irreversible);
    if rule.examples.is_empty() || rule.resource.is_some() || beyond_undo && rule.reason.is_none() {
        return Err(format!(
            "{}: a shipped rule has examples and no resource, and a reason if it is beyond undo",
            rule.id
        ));
    }
    rule.examples.clear();
    rule.notes = None;
    let mut count = 1;
    for case in &mut rule.cases {
        if case.id.is_empty() {
            case.id = format!("{}.{}", rule.id, case.effect);
        }
        count += prepare(case)?;
    }
    Ok(count)
}

/// Relocating the console's tables and loading one more library took a third of a hook that has nothing to save.
fn link_for_a_quick_start() -> Result<(), Box<dyn Error>> {
    let target = env::var("TARGET")?;
    if target.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // Not every linker reads scripts.
    let has_another_linker =
        env::var("RUSTC_LINKER").is_ok() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    if target == "x86_64-unknown-linux-gnu"
        && env::var("PROFILE")? == "release"
        && !has_another_linker
    {
        gather_the_hooks_code()?;
    }
    Ok(())
}

/// Each 64 KiB of the program that a process touches costs it a page fault, and the hook's functions lie all over it.
fn gather_the_hooks_code() -> Result<(), Box<dyn Error>> {
    const FUNCTIONS: &str = "assets/hook-functions.txt";
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    let mut script = String::from("SECTIONS { .text.hook : {\n");
    for function in fs::read_to_string(FUNCTIONS)?.lines() {
        if !function.starts_with('#') {
            script += &format!("*(.text.{function} .text.unlikely.{function})\n");
        }
    }
    script += "} } INSERT BEFORE .text;\n";
    let path = PathBuf::from(env::var("OUT_DIR")?).join("hook.ld");
    fs::write(&path, script)?;
    println!("cargo::rustc-link-arg-bins=-T{}", path.display());
    Ok(())
}

/// The binary embeds the result, which is an empty file on a platform that has no library.
fn build_trace_library() -> Result<(), Box<dyn Error>> {
    const OPTIONS: &str = "--edition=2024 --crate-type=cdylib --crate-name=trace --cap-lints=allow \
        -Cpanic=abort -Copt-level=2 -Clto -Ccodegen-units=1 -Cstrip=symbols -Cforce-unwind-tables=yes \
        -Clink-arg=-nostdlib -Clink-arg=-Wl,-Bsymbolic,-z,nodelete,-z,norelro,--hash-style=gnu";
    println!("cargo::rerun-if-changed=src/trace/library");
    println!("cargo::rerun-if-changed=src/trace/format.rs");
    let library = PathBuf::from(env::var("OUT_DIR")?).join("trace.so");
    let target = env::var("TARGET")?;
    if target != "x86_64-unknown-linux-gnu" {
        return Ok(fs::write(library, [])?);
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(OPTIONS.split_whitespace());
    rustc.args(["--target", &target, "src/trace/library/lib.rs", "-o"]);
    rustc.arg(library);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    match rustc.status()? {
        status if status.success() => Ok(()),
        status => Err(format!("the trace library did not build ({status})").into()),
    }
}

//! Imports point down the table in the architecture page.

use std::collections::BTreeSet;

use crate::{files_below, in_repository, quoted, read};

/// The top-level modules that `source` names through `crate::`, outside its comments.
fn imports(source: &str, modules: &[&str]) -> BTreeSet<String> {
    let code: String = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let first_word = |text: &str| {
        text.trim_start()
            .split(|char: char| !char.is_alphanumeric())
            .next()
            .unwrap()
            .to_owned()
    };
    let named = code
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list
                .split(';')
                .next()
                .unwrap()
                .split(',')
                .map(first_word)
                .collect(),
            None => vec![first_word(rest)],
        });
    named
        .filter(|name| modules.contains(&name.as_str()))
        .collect()
}

#[test]
fn a_module_imports_only_those_below_it() {
    let page = read("docs/architecture.md");
    let table = page
        .split("## Modules")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap();
    let modules: Vec<&str> = table
        .lines()
        .filter(|line| line.starts_with('|'))
        .filter_map(|line| quoted(line).next())
        .collect();
    let source = in_repository("src");
    for file in files_below(&source, "rs")
        .iter()
        .filter(|file| !file.ends_with("lib.rs") && !file.ends_with("main.rs"))
        .filter(|file| !file.ends_with("src/maths.rs"))
    {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let rank = modules
            .iter()
            .position(|listed| *listed == module)
            .unwrap_or_else(|| panic!("{module} is not in the table"));
        let upward = imports(&std::fs::read_to_string(file).unwrap(), &modules[..rank]);
        assert!(upward.is_empty(), "{} imports {upward:?}", file.display());
    }
}

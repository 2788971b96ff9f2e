//! The paths that code in any language may name.

use std::collections::BTreeSet;

/// The most names that are looked up for one text or one list of arguments.
pub(crate) const MAX_CANDIDATES: usize = 400;
#[rustfmt::skip]
const DELETES: [&str; 7] = ["rmtree(", "rmSync(", ".rm(", "remove_tree(", "rm_rf(", "rm -rf ", "rm -fr "];
/// Ways to write the home folder, without their quotes, and what may stand before them.
const HOMES: &str = "~ $HOME ${HOME} $ENV{HOME} expanduser(~) expand_path(~) Path.home() homedir() \
    environ[HOME] getenv(HOME) env.HOME Dir.home";
const QUALIFIERS: &str = "require(os). os. path. pathlib. process. str( File.";

/// What stands between quotes in code of any language, in runs that only punctuation separates.
fn quoted_runs(code: &str) -> Vec<Vec<&str>> {
    let mut runs: Vec<Vec<&str>> = Vec::new();
    for mut line in code.lines() {
        let mut is_first = true;
        while let Some(open) = line.find(['\'', '"', '`']) {
            let gap = &line[..open];
            let rest = &line[open + 1..];
            let Some((inside, after)) = rest.split_once(&line[open..=open]) else {
                line = rest;
                continue;
            };
            match runs
                .last_mut()
                .filter(|_| !is_first && gap.chars().all(|c| " ,/+.)".contains(c)))
            {
                Some(run) => run.push(inside),
                None => runs.push(vec![inside]),
            }
            line = after;
            is_first = false;
        }
    }
    runs
}

/// The texts in some code that may be paths, the likeliest first.
pub(crate) fn candidates(code: &str) -> Vec<String> {
    let words = code.split(|c: char| c.is_whitespace() || "'\"`,;()<>|&=".contains(c));
    let mut found: Vec<String> = words
        .filter(|word| word.contains('/') && word.contains(char::is_alphanumeric))
        .map(str::to_owned)
        .collect();
    for run in quoted_runs(code) {
        for start in 0..run.len().min(8) {
            let joined = (start..run.len().min(start + 5)).map(|end| run[start..=end].join("/"));
            found.extend(
                joined.filter(|path| path.contains(char::is_alphanumeric) || path.contains("..")),
            );
        }
        // A shell command in a string.
        found.extend(
            run.iter()
                .filter(|inside| inside.starts_with("rm "))
                .flat_map(|inside| inside.split(' '))
                .map(str::to_owned),
        );
    }
    let mut seen = BTreeSet::new();
    found.retain(|path| path.len() < 512 && !path.contains("://") && seen.insert(path.clone()));
    found.sort_by_key(|path| !path.starts_with(['/', '~', '$']) && !path.starts_with(".."));
    found.truncate(MAX_CANDIDATES);
    found
}

/// Whether code hands the home folder itself to a recursive delete. Merely naming it is no reason to save it.
pub(crate) fn deletes_home(code: &str) -> bool {
    let mut operands = DELETES.iter().flat_map(|delete| code.split(delete).skip(1));
    operands.any(starts_with_home)
}

fn starts_with_home(operand: &str) -> bool {
    let bare: String = operand
        .chars()
        .take(80)
        .filter(|c| !"'\"` ".contains(*c))
        .collect();
    let mut rest = bare.as_str();
    while let Some(shorter) = QUALIFIERS
        .split(' ')
        .find_map(|qualifier| rest.strip_prefix(qualifier))
    {
        rest = shorter;
    }
    let mut ends = HOMES.split(' ').filter_map(|home| rest.strip_prefix(home));
    ends.any(|end| {
        end.trim_start_matches(['/', '*'])
            .starts_with([')', ',', ';'])
    })
}

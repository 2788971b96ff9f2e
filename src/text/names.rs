//! Naming many files in one short line.

use super::{count, shorten};

const MOST_NAMED: usize = 4;
/// More files than this below one top folder are named by the folder.
const MOST_OF_A_FOLDER: usize = 2;
const NAME_COLUMNS: usize = 60;

/// Such as `.env, notes.txt and photos/ (49 files)`. The labels must be in order, and safe to print.
pub fn name_files(labels: &[String]) -> String {
    let mut parts: Vec<(String, usize)> = Vec::new();
    for group in labels
        .chunk_by(|one, next| top_folder(one).is_some_and(|top| top_folder(next) == Some(top)))
    {
        if group.len() <= MOST_OF_A_FOLDER || labels.len() <= MOST_NAMED {
            parts.extend(
                group
                    .iter()
                    .map(|label| (shorten(label, NAME_COLUMNS).into_owned(), 1)),
            );
        } else {
            let folder = shared_folder(&group[0], &group[group.len() - 1]);
            parts.push((
                format!(
                    "{} ({})",
                    shorten(folder, NAME_COLUMNS),
                    count(group.len(), "file")
                ),
                group.len(),
            ));
        }
    }
    let unnamed: usize = parts.iter().skip(MOST_NAMED).map(|(_, files)| files).sum();
    let mut names: Vec<_> = parts
        .into_iter()
        .take(MOST_NAMED)
        .map(|(name, _)| name)
        .collect();
    if unnamed > 0 {
        names.push(count(unnamed, "other"));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// Such as `3 only copies`.
pub fn only_copies(amount: usize) -> String {
    let counted = count(amount, "only copy");
    counted.replace("copys", "copies")
}

fn top_folder(label: &str) -> Option<&str> {
    label.split_once('/').map(|(top, _)| top)
}

/// With its slash.
fn shared_folder<'l>(first: &'l str, last: &str) -> &'l str {
    let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    folders
        .find(|folder| last.starts_with(folder))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_files_are_named_and_many_go_by_their_folder() {
        let table = [
            ("a", "a"),
            (".env d/a d/b d/c", ".env, d/a, d/b and d/c"),
            (
                ".env p/raw/a p/raw/b p/raw/c z",
                ".env, p/raw/ (3 files) and z",
            ),
            ("a b c d e p/a p/b p/c", "a, b, c, d and 4 others"),
        ];
        for (labels, wanted) in table {
            let labels: Vec<_> = labels.split(' ').map(String::from).collect();
            assert_eq!(name_files(&labels), wanted);
        }
    }
}

//! Naming many files in one short line.

use std::fmt;

use super::{count, shorten};

const MOST_NAMED: usize = 4;
/// More files than this below one top folder are named by the folder.
const MOST_OF_A_FOLDER: usize = 2;
const NAME_COLUMNS: usize = 60;

/// Shows as `.env, notes.txt and photos/ (49 files)`. It keeps only the labels that it may show.
#[derive(Default)]
pub struct FileNames {
    groups: Vec<Group>,
    count: usize,
}

/// Files in a row that are below the same top folder, or one that is in none.
struct Group {
    first: Vec<String>,
    last: String,
    count: usize,
}

impl FileNames {
    /// The labels must come in order, and be safe to print.
    pub fn push(&mut self, label: String) {
        self.count += 1;
        let has_room = self.groups.len() < MOST_NAMED;
        let top = top_folder(&label);
        match self.groups.last_mut() {
            Some(group) if top.is_some() && top == top_folder(&group.last) => {
                if group.count < MOST_NAMED {
                    group.first.push(label.clone());
                }
                group.count += 1;
                group.last = label;
            }
            _ if has_room => self.groups.push(Group {
                first: vec![label.clone()],
                last: label,
                count: 1,
            }),
            _ => {}
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each name, with the number of files that it stands for.
    fn parts(&self, group: &Group) -> Vec<(String, usize)> {
        if group.count <= MOST_OF_A_FOLDER || self.count <= MOST_NAMED {
            let name = |label: &String| (shorten(label, NAME_COLUMNS).into_owned(), 1);
            return group.first.iter().map(name).collect();
        }
        let folder = shorten(shared_folder(&group.first[0], &group.last), NAME_COLUMNS);
        let name = format!("{folder} ({})", count(group.count, "file"));
        vec![(name, group.count)]
    }
}

impl fmt::Display for FileNames {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let parts = self.groups.iter().flat_map(|group| self.parts(group));
        let (mut names, files): (Vec<_>, Vec<_>) = parts.take(MOST_NAMED).unzip();
        let unnamed = self.count - files.iter().sum::<usize>();
        if unnamed > 0 {
            names.push(count(unnamed, "other"));
        }
        match names.split_last() {
            Some((last, others @ [_, ..])) => write!(formatter, "{} and {last}", others.join(", ")),
            _ => formatter.write_str(&names.concat()),
        }
    }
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
            let mut names = FileNames::default();
            labels.split(' ').for_each(|label| names.push(label.into()));
            assert_eq!(names.to_string(), wanted);
        }
    }
}

//! Makefiles and justfiles, as far as they can be read without running anything.

use std::collections::BTreeMap;

use crate::risk::marked::ANY;

pub(crate) const MAX_RECIPES: usize = 40;

const MAX_VARIABLE_DEPTH: usize = 6;

const MAX_LINE: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Recipe {
    pub(crate) needs: String,
    pub(crate) lines: Vec<String>,
}

/// As much of a makefile or a justfile as can be read without running anything.
#[derive(Default)]
pub(crate) struct Makefile {
    variables: BTreeMap<String, String>,
    pub(crate) recipes: BTreeMap<String, Recipe>,
    pub(crate) first: Option<String>,
}

impl Makefile {
    pub(crate) fn parse(source: &str) -> Self {
        let mut file = Self::default();
        file.assign("RM", "rm -f");
        file.assign("MAKE", "make");
        // The targets of the rule whose lines come next.
        let mut targets: Vec<String> = Vec::new();
        for line in source.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with(['\t', ' ']) && !targets.is_empty() {
                file.add(
                    &targets,
                    "",
                    line.trim_start_matches(['\t', ' ', '@', '-', '+']),
                );
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let assignment = line
                .split_once('=')
                .filter(|(name, _)| !name.trim_end_matches(':').contains(':'));
            if let Some((name, value)) = assignment {
                file.assign(name, value.trim());
                targets.clear();
            } else if let Some((names, rest)) = line.split_once(':') {
                let names = names
                    .split_whitespace()
                    .filter(|name| !name.starts_with('.'));
                targets = names.take(MAX_RECIPES).map(str::to_owned).collect();
                let rest = rest.trim_start_matches(':');
                let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
                file.add(&targets, needs, command);
            }
        }
        file
    }

    fn add(&mut self, targets: &[String], needs: &str, command: &str) {
        for target in targets {
            self.first.get_or_insert_with(|| target.clone());
            let recipe = self.recipes.entry(target.clone()).or_default();
            recipe.needs += &format!(" {needs}");
            recipe.lines.push(command.to_owned());
        }
    }

    pub(crate) fn assign(&mut self, left: &str, value: &str) {
        let name = left
            .trim_end_matches([':', '?', '+', '!', ' ', '\t'])
            .rsplit(' ')
            .next()
            .unwrap_or(left);
        let value = match (left.chars().last(), self.variables.get(name)) {
            (Some('!'), _) => ANY.into(),
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) => format!("{old} {value}"),
            _ => value.to_owned(),
        };
        self.variables.insert(name.to_owned(), value);
    }

    /// A line with its variables replaced. Functions and what is not defined become unknown.
    pub(crate) fn expand(
        &self,
        line: &str,
        depth: usize,
        outside: &dyn Fn(&str) -> Option<String>,
    ) -> String {
        let mut expanded = String::new();
        let mut rest = line;
        while let Some((before, after)) = rest.split_once('$').filter(|_| expanded.len() < MAX_LINE)
        {
            expanded += before;
            let mut open = 0;
            let end = after.char_indices().find(|&(_, c)| {
                open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                open <= 0
            });
            let (reference, remaining) =
                after.split_at(end.map_or(after.len(), |(at, c)| at + c.len_utf8()));
            let name = reference.trim_matches(['(', ')', '{', '}']);
            expanded += &match self.variables.get(name) {
                _ if name == "$" => "$".to_owned(),
                Some(value) if depth < MAX_VARIABLE_DEPTH && value.matches('$').count() <= 8 => {
                    self.expand(value, depth + 1, outside)
                }
                _ => outside(name).unwrap_or(ANY.into()),
            };
            rest = remaining;
        }
        expanded + rest
    }

    /// A line of a justfile with each `{{ name }}` replaced.
    pub(crate) fn interpolate(&self, line: &str) -> String {
        let mut parts = line.split("{{");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |line, part| {
            let (name, after) = part.split_once("}}").unwrap_or(("", part));
            let quoted = self.variables.get(name.trim()).filter(|value| {
                value.matches(['"', '\'']).count() == 2 && value.starts_with(['"', '\''])
            });
            line + &quoted.map_or(ANY.into(), |value| {
                value.trim_matches(['"', '\'']).to_owned()
            }) + after
        })
    }
}

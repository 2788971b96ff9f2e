//! Taking apart what `SHOW CREATE TABLE` gives, so that columns and keys can come back one by one.

use anyhow::{Context, Result};

use super::QUOTE;
use crate::model::{ItemId, ItemKind};
use crate::resources::sql::engine::quoted;
use crate::resources::sql::table::item::{
    Column, Constraint, Counter, Form, Item, Part, Reference, Stage, Table,
};

/// The characters of `sql` that are outside quotes, each with its place and the number of brackets around it.
fn bare_characters(sql: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let mut depth = 0usize;
    let mut open_quote = None;
    let mut is_escaped = false;
    sql.char_indices().filter_map(move |(at, character)| {
        match (open_quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some('\''), '\\') => is_escaped = true,
            (Some(quote), _) if quote == character => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => open_quote = Some(character),
            (None, '(') => {
                depth += 1;
                return Some((at, character, depth - 1));
            }
            (None, _) => {
                depth -= usize::from(character == ')' && depth > 0);
                return Some((at, character, depth));
            }
        }
        None
    })
}

/// `sql` without what is inside quotes or brackets.
fn keywords(sql: &str) -> String {
    let outermost = bare_characters(sql).filter(|(.., depth)| *depth == 0);
    outermost.map(|(_, character, _)| character).collect()
}

/// What comes before the first brackets, the items of the list in them, and what follows.
fn first_list(sql: &str) -> Option<(&str, Vec<&str>, &str)> {
    let mut characters = bare_characters(sql);
    let (open, ..) = characters.find(|(_, character, _)| *character == '(')?;
    let mut items = Vec::new();
    let mut start = open + 1;
    for (at, character, depth) in characters {
        if let (',', 1) | (')', 0) = (character, depth) {
            items.push(sql[start..at].trim());
            start = at + 1;
        }
        if depth == 0 {
            return Some((&sql[..open], items, &sql[start..]));
        }
    }
    None
}

/// The quoted name that `sql` starts with, and the rest.
fn leading_name(sql: &str) -> Option<(String, &str)> {
    let mut rest = sql.strip_prefix(QUOTE)?;
    let mut name = String::new();
    loop {
        let (piece, after) = rest.split_once(QUOTE)?;
        name += piece;
        match after.strip_prefix(QUOTE) {
            Some(more) => rest = more,
            None => return Some((name, after)),
        }
        name.push(QUOTE);
    }
}

/// Every quoted name in `sql`.
fn names_in(sql: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut rest = sql;
    while let Some((name, after)) = rest.find(QUOTE).and_then(|at| leading_name(&rest[at..])) {
        names.push(name);
        rest = after;
    }
    names
}

/// `None` if the list holds an expression.
fn column_names(items: &[&str]) -> Option<Vec<String>> {
    items
        .iter()
        .map(|item| Some(leading_name(item)?.0))
        .collect()
}

pub(super) fn table(name: &str, statement: &str) -> Result<Item> {
    let (_, lines, options) = first_list(statement)
        .with_context(|| format!("the definition of {name} was not understood"))?;
    let sql_name = quoted(name, QUOTE);
    let removal = Some(format!("DROP TABLE {sql_name}"));
    let mut item = Item {
        parts: vec![Part::new(Stage::Main, "", Vec::new(), removal)],
        ..Item::default()
    };
    let mut table = Table::default();
    for line in lines {
        if let Some((name, definition)) = leading_name(line) {
            table.columns.push(Column {
                name,
                definition: without_inherited_collation(definition.trim(), options),
                is_generated: keywords(definition).contains("GENERATED ALWAYS"),
                needs: sequence_of(definition).into_iter().collect(),
            });
        } else if line.starts_with("CONSTRAINT") {
            item.parts.push(constraint(&sql_name, line));
        } else {
            let part = index(line);
            if let Some(Constraint::Unique(columns)) = &part.constraint
                && line.starts_with("PRIMARY KEY")
            {
                table.key.clone_from(columns);
            }
            item.parts.push(part);
        }
    }
    let (options, next_number) = without_counter(options);
    let is_counted = |column: &&Column| keywords(&column.definition).contains("AUTO_INCREMENT");
    item.counters
        .extend(table.columns.iter().find(is_counted).map(|column| Counter {
            name: "AUTO_INCREMENT".to_owned(),
            value: next_number - 1,
            descends: false,
            column: Some(column.name.clone()),
        }));
    table.form = Form::Assembled {
        verb: "CREATE TABLE".to_owned(),
        options,
    };
    item.table = Some(table);
    Ok(item)
}

/// MySQL names the table's collation in each column that inherits it, and takes that for the column's own when it
/// reads it back.
fn without_inherited_collation(definition: &str, table_options: &str) -> String {
    let options = keywords(table_options);
    let mut words = options.split_whitespace();
    let inherited = words.find_map(|word| word.strip_prefix("COLLATE="));
    let Some(collation) = inherited.filter(|_| !keywords(definition).contains("CHARACTER SET"))
    else {
        return definition.to_owned();
    };
    let clause = format!(" COLLATE {collation}");
    let without_it = |at: usize| {
        let rest = definition[at..].strip_prefix(&clause)?;
        (rest.is_empty() || rest.starts_with(' ')).then(|| definition[..at].to_owned() + rest)
    };
    let mut outermost = bare_characters(definition).filter(|(.., depth)| *depth == 0);
    (outermost.find_map(|(at, ..)| without_it(at))).unwrap_or_else(|| definition.to_owned())
}

/// The sequence that a column's default draws from, which MariaDB names with its database.
fn sequence_of(definition: &str) -> Option<ItemId> {
    let (_, call) = definition.split_once(" DEFAULT nextval")?;
    let name = names_in(first_list(call)?.1.first()?).pop()?;
    Some(ItemId::new(ItemKind::Sequence, "", &name))
}

/// A table's options, and apart from them the next number that it will give out.
fn without_counter(options: &str) -> (String, i64) {
    const OPTION: &str = " AUTO_INCREMENT=";
    let mut places = bare_characters(options).map(|(at, ..)| at);
    let Some(at) = places.find(|at| options[*at..].starts_with(OPTION)) else {
        return (options.to_owned(), 1);
    };
    let value = &options[at + OPTION.len()..];
    let rest = value.trim_start_matches(|character: char| character.is_ascii_digit());
    let number = value[..value.len() - rest.len()].parse().unwrap_or(1);
    (options[..at].to_owned() + rest, number)
}

fn index(line: &str) -> Part {
    let (title, items, _) = first_list(line).unwrap_or((line, Vec::new(), ""));
    let is_unique = title.starts_with("PRIMARY KEY") || title.starts_with("UNIQUE KEY");
    Part {
        constraint: column_names(&items)
            .filter(|_| is_unique)
            .map(Constraint::Unique),
        ..Part::new(Stage::Inline, title.trim(), vec![line.to_owned()], None)
    }
}

/// Its name belongs to the whole database, so it cannot be part of a table that is built beside the old one.
fn constraint(table: &str, line: &str) -> Part {
    let name = names_in(line).into_iter().next().unwrap_or_default();
    let is_foreign_key = keywords(line).contains("FOREIGN KEY");
    let (stage, noun) = if is_foreign_key {
        (Stage::ForeignKey, "FOREIGN KEY")
    } else {
        (Stage::Index, "CONSTRAINT")
    };
    let creation = vec![format!("ALTER TABLE {table} ADD {line}")];
    let removal = format!("ALTER TABLE {table} DROP {noun} {}", quoted(&name, QUOTE));
    let reference = reference(line).filter(|_| is_foreign_key);
    Part {
        needs: reference.iter().map(|one| one.parent.clone()).collect(),
        constraint: reference.map(Constraint::Reference),
        ..Part::new(
            stage,
            &format!("constraint {name}"),
            creation,
            Some(removal),
        )
    }
}

/// `None` if the parent is in another database.
fn reference(line: &str) -> Option<Reference> {
    let (_, columns, rest) = first_list(line)?;
    let (parent, parent_columns, _) = first_list(rest)?;
    let [parent] = <[String; 1]>::try_from(names_in(parent)).ok()?;
    Some(Reference {
        columns: column_names(&columns)?,
        parent: ItemId::new(ItemKind::Table, "", &parent),
        parent_columns: column_names(&parent_columns)?,
        acts_on_delete: false,
        is_checked: true,
    })
}

/// Only a privileged user may make something in another's name.
pub(super) fn without_definer(statement: &str) -> Option<String> {
    let (start, rest) = statement.split_once(" DEFINER=")?;
    let (end, ..) = bare_characters(rest).find(|(_, character, _)| *character == ' ')?;
    Some(start.to_owned() + &rest[end..])
}

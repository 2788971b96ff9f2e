//! Rows as lists of values in SQL, none of which is longer than a server takes.

use anyhow::Result;

use super::script::Sink;
use crate::resources::sql::table::cells::{self, Cell};
use crate::resources::sql::table::shelf::Shelf;
use crate::resources::sql::table::spool::Source;

const STATEMENT_BYTES: usize = 256 << 10;
/// In a row that is longer than a statement, a value of this size is sent ahead.
const LONG_VALUE_BYTES: usize = 1 << 10;

/// Runs `statement` for the rows, which it is given as lists of the form `(1, 'a'), (2, 'b')`.
pub(super) fn in_batches(
    shelf: &Shelf,
    rows: &Source,
    most_rows: usize,
    statement: impl Fn(&str) -> String,
    sink: Sink,
) -> Result<()> {
    let mut list = String::new();
    let mut count = 0;
    rows.each_row(shelf, |row| {
        if count >= most_rows || count > 0 && list.len() + row.len() >= STATEMENT_BYTES {
            sink(&statement(&std::mem::take(&mut list)))?;
            count = 0;
        }
        list += if count > 0 { ",\n(" } else { "(" };
        list += &values_of(row, sink)?.join(", ");
        list += ")";
        count += 1;
        Ok(())
    })?;
    if count > 0 {
        sink(&statement(&list))?;
    }
    Ok(())
}

fn values_of(row: &[u8], sink: Sink) -> Result<Vec<String>> {
    let is_long = |bytes: &[u8]| row.len() >= STATEMENT_BYTES && bytes.len() >= LONG_VALUE_BYTES;
    let mut values = Vec::new();
    for (column, cell) in cells::split(row).map(Cell::parse).enumerate() {
        values.push(match cell {
            Cell::Blob(bytes) if is_long(&bytes) => send_ahead(&bytes, column, sink)?,
            Cell::Text(text) if is_long(&text) => {
                format!(
                    "convert({} USING utf8mb4)",
                    send_ahead(&text, column, sink)?
                )
            }
            Cell::Null => "NULL".to_owned(),
            Cell::Default => "DEFAULT".to_owned(),
            Cell::Real(digits) if !digits.contains('e') => format!("{digits}e0"),
            Cell::Integer(digits) | Cell::Real(digits) => digits.to_owned(),
            Cell::Blob(bytes) => format!("x'{}'", cells::hex(&bytes)),
            Cell::Text(text) => literal(&text),
        });
    }
    Ok(values)
}

/// Puts a value into variables piece by piece, since its digits may not fit into a statement although it did. Gives
/// the expression that joins them.
fn send_ahead(bytes: &[u8], column: usize, sink: Sink) -> Result<String> {
    // To join more than the server allows would give NULL, and no error. This statement gives one.
    sink(&format!(
        "SET sql_mode = if({} <= @@max_allowed_packet, @@sql_mode, 'a value is longer than max_allowed_packet')",
        bytes.len()
    ))?;
    let mut variables = Vec::new();
    for (nth, piece) in bytes.chunks(STATEMENT_BYTES).enumerate() {
        let variable = format!("@doover_{column}_{nth}");
        sink(&format!("SET {variable} = x'{}'", cells::hex(piece)))?;
        variables.push(variable);
    }
    Ok(format!("concat({})", variables.join(", ")))
}

pub(super) fn literal(text: &[u8]) -> String {
    let Ok(text) = std::str::from_utf8(text) else {
        return format!("_utf8mb4 x'{}'", cells::hex(text));
    };
    let mut sql = String::with_capacity(text.len() + 2);
    sql.push('\'');
    for character in text.chars() {
        match character {
            '\\' | '\'' => sql.extend(['\\', character]),
            '\0' => sql += "\\0",
            '\n' => sql += "\\n",
            '\r' => sql += "\\r",
            '\x1a' => sql += "\\Z",
            _ => sql.push(character),
        }
    }
    sql + "'"
}

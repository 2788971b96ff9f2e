//! The SQL that makes and drops an item, put together from its parts.

use super::{quoted, quoted_list};
use crate::resources::sql::table::item::{Form, Item, Stage, Table};

impl Item {
    /// The statements that make the item itself. A table gets `name`, which is ready for SQL.
    pub(crate) fn creation(&self, name: &str, quote: char) -> Vec<String> {
        let of_stage = |stage: Stage| {
            let parts = self.parts.iter().filter(move |part| part.stage == stage);
            parts.flat_map(|part| part.create.iter().cloned())
        };
        let mut statements: Vec<String> = of_stage(Stage::Prelude).collect();
        match self.table.as_ref().map(|table| (table, &table.form)) {
            Some((table, Form::Assembled { verb, options })) => {
                let columns = (table.columns.iter())
                    .map(|column| format!("{} {}", quoted(&column.name, quote), column.definition));
                let lines: Vec<String> = columns.chain(of_stage(Stage::Inline)).collect();
                let lines = lines.join(",\n  ");
                statements.push(format!("{verb} {name} (\n  {lines}\n){options}"));
            }
            Some((_, Form::Whole(statement))) => statements.push(statement.clone()),
            None => {}
        }
        statements.extend(of_stage(Stage::Main));
        statements
    }

    pub(super) fn removal(&self) -> Option<&str> {
        let main = self.parts.iter().find(|part| part.stage == Stage::Main);
        main?.drop.as_deref()
    }
}

impl Table {
    pub(super) fn cell_list(&self, quote: char) -> String {
        quoted_list(&self.cell_names(), quote)
    }
}

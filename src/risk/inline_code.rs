//! Whether code that is given on the command line drops or resets what a server holds.

use crate::text::words::is_among;

const MAX_CODE: usize = 64 << 10;
/// Calls of common libraries for SQL databases, in lower case and without blanks.
const REMOVE_ROWS: &str = "drop_all( dropall( dropalltables( drop_table( droptable( drop_tables( dropschema( \
    drop_schema( schema::drop .delete_all .destroy_all ::truncate( ->truncate( .truncate() \
    .objects.all().delete( .query.delete( )->delete() sync({force:true synchronize(true";
/// The same for other databases and for services.
const REMOVE_OTHER: &str = "dropdatabase( drop_database( drop_collection( dropcollection( .drop() deletemany( \
    delete_many( flushall( flushdb( .flushall .flushdb delete_bucket( delete_object( delete_objects( \
    delete_table( delete_db_instance( terminate_instances( delete_stack( delete_index( indices.delete( \
    delete_collection( requests.delete( httpx.delete( axios.delete( method:'delete' method:\"delete\" \
    method='delete' method=\"delete\"";
/// Tasks of frameworks, as code calls them by name.
const TASKS: &str = "migrate:fresh migrate:reset migrate:refresh migrate:rollback db:wipe db:drop db:reset db:purge db:schema:load \
    schema:drop ecto.drop ecto.reset call_command('flush call_command(\"flush call_command('reset_db";
/// Calls that send a statement to a server.
const SENDS: &str = "execute exec( exec_ query( query` raw( raw` rawunsafe( statement( unprepared( unsafe( sql( sql` .run( .do( ->do( \
    command( psql mysql";
/// Such a database is a file, which is saved.
const FILE_DATABASES: [&str; 3] = ["sqlite", "duckdb", ":memory:"];
/// Code with one of these most likely writes or searches source, in which the words are only text.
const HANDLES_SOURCE: &str =
    ".write( .write_text( writefilesync( file_put_contents( re.sub( re.search( re.compile(";
const OBJECTS: &str = "collection column database function index keyspace materialized owned role schema sequence table trigger type user view";

fn holds_any(text: &str, list: &str) -> bool {
    list.split(' ').any(|listed| text.contains(listed))
}

/// Whether words start a statement that removes data.
fn is_removing_statement(words: &[&str]) -> bool {
    match words {
        ["drop", object, _, ..] => is_among(OBJECTS, object),
        ["truncate", "table", _, ..] | ["delete", "from", _, ..] => true,
        ["truncate", _] | ["truncate", _, "cascade" | "restart", ..] => true,
        ["alter", "table", _, "drop", ..] => true,
        _ => false,
    }
}

/// Whether a part of `text` between these marks is such a statement.
fn has_removing_statement(text: &str, marks: &[char]) -> bool {
    text.split(marks).any(|part| {
        let words: Vec<&str> = part.split_whitespace().take(4).collect();
        is_removing_statement(&words)
    })
}

fn lower_case(code: &str) -> String {
    code[..code.floor_char_boundary(MAX_CODE)].to_lowercase()
}

/// Whether an argument is itself such a statement.
pub(super) fn is_statement(argument: &str) -> bool {
    has_removing_statement(&lower_case(argument), &[';'])
}

#[derive(Clone, Copy)]
pub(super) enum Loss {
    /// Rows or tables of a SQL database that is most likely the project's own.
    OwnRows,
    Other,
}

pub(super) fn loss_by(code: &str) -> Option<Loss> {
    let code = lower_case(code);
    let tight: String = code.split_whitespace().collect();
    if FILE_DATABASES.iter().any(|name| code.contains(name)) || holds_any(&tight, HANDLES_SOURCE) {
        return None;
    }
    let names_other_host =
        holds_any(&tight, "host ://") && !holds_any(&tight, "localhost 127.0.0.1");
    if holds_any(&tight, REMOVE_OTHER) {
        Some(Loss::Other)
    } else if !removes_rows(&code, &tight) {
        None
    } else if names_other_host {
        Some(Loss::Other)
    } else {
        Some(Loss::OwnRows)
    }
}

/// `tight` is the code without its blanks.
fn removes_rows(code: &str, tight: &str) -> bool {
    let calls_a_task =
        holds_any(tight, TASKS) && holds_any(tight, "call invoke system( run( exec spawn");
    // The quotes around a table's name would end the statement.
    let statements = code
        .replace("\\\"", "")
        .replace("table \"", "table _")
        .replace("from \"", "from _");
    holds_any(tight, REMOVE_ROWS)
        || calls_a_task
        || holds_any(tight, SENDS) && has_removing_statement(&statements, &['\'', '"', '`', ';'])
}

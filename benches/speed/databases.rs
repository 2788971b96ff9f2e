//! A PostgreSQL database of a million rows, beside `pg_dump -Fc` and `pg_restore`.

use std::time::{Duration, Instant};

use crate::Options;
use crate::rig::{OPAQUE, Scratch, Tool, heading, median, row, settle, show, size};
use crate::servers::{Engine, Server, free_port, output_of};

const SHOP: &str = "
    CREATE TABLE plans (id serial PRIMARY KEY, name text, price numeric(8, 2));
    CREATE TABLE users (id serial PRIMARY KEY, plan_id int, email text UNIQUE, name text, joined timestamptz);
    CREATE TABLE orders (id bigserial PRIMARY KEY, user_id int, total numeric(8, 2), note text, placed timestamptz);
    INSERT INTO plans (name, price) SELECT 'plan ' || n, n FROM generate_series(1, 100) n;
    INSERT INTO users (plan_id, email, name, joined)
      SELECT 1 + n % 100, 'user' || n || '@example.com', md5(n::text), '2024-01-01'::date + n * interval '1 minute'
      FROM generate_series(1, 100000) n;
    INSERT INTO orders (user_id, total, note, placed)
      SELECT 1 + n % 100000, n % 9973 / 7.0, 'order ' || md5(n::text), '2024-01-01'::date + n * interval '7 seconds'
      FROM generate_series(1, 899900) n;
    ALTER TABLE users ADD FOREIGN KEY (plan_id) REFERENCES plans;
    ALTER TABLE orders ADD FOREIGN KEY (user_id) REFERENCES users;
    CREATE INDEX ON orders (user_id)";

const SMALL_WRITE: &str = "UPDATE plans SET price = price + 1";

fn sql(server: &Server, database: &str, statement: &str) {
    output_of(server.tool("psql").args(["-X", database, "-c", statement]));
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The times of `pg_dump -Fc` and of `pg_restore`, and the size of the dump.
fn rivals(server: &Server, scratch: &Scratch) -> (Duration, Duration, u64) {
    let file = scratch.path("shop.dump");
    let dump = median(3, || {
        timed(|| {
            drop(output_of(
                server
                    .tool("pg_dump")
                    .args(["-Fc", "shop", "-f"])
                    .arg(&file),
            ))
        })
    });
    let restore = median(3, || {
        sql(server, "postgres", "CREATE DATABASE copy");
        let took = timed(|| {
            drop(output_of(
                server.tool("pg_restore").args(["-d", "copy"]).arg(&file),
            ))
        });
        sql(server, "postgres", "DROP DATABASE copy");
        took
    });
    (dump, restore, file.metadata().unwrap().len())
}

fn compare(
    tool: &Tool,
    work: &str,
    ours: Duration,
    (rival, theirs): (&str, Duration),
    target: &str,
) {
    assert!(!tool.has_gaps(), "{work} left a gap");
    row(&[
        work.to_owned(),
        show(ours),
        size(tool.peak_bytes.replace(0)),
        format!("{rival}, {}", show(theirs)),
        format!("{:.1}x", theirs.as_secs_f64() / ours.as_secs_f64()),
        target.to_owned(),
    ]);
}

pub(crate) fn run(options: &Options) {
    if Engine::Postgres.programs().is_none() {
        return println!("\nThe section on databases is left out, since it needs PostgreSQL.");
    }
    let server = Server::start(Engine::Postgres, free_port());
    sql(&server, "postgres", "CREATE DATABASE shop");
    sql(&server, "shop", SHOP);
    sql(&server, "shop", "VACUUM ANALYZE");
    let scratch = Scratch::new(options);
    let tool = scratch.tool(&options.binary, "store");
    scratch.sh(&format!("echo DATABASE_URL={} > .env", server.url("shop")));
    settle();
    let (dump, restore, dump_bytes) = rivals(&server, &scratch);
    let dump = ("`pg_dump -Fc`", dump);
    let restore = ("`pg_restore`", restore);

    heading(&[
        "A million rows",
        "doover",
        "Memory",
        "Rival",
        "Ratio",
        "Target",
    ]);
    let first = median(3, || {
        tool.reset();
        tool.around(OPAQUE, || ())
    });
    let stored = tool.store_bytes();
    compare(&tool, "First save, both hooks", first, dump, "2x");
    let idle = median(11, || tool.around(OPAQUE, || ()));
    compare(&tool, "Both hooks, nothing written", idle, dump, "25x");
    let write = || tool.around(OPAQUE, || sql(&server, "shop", SMALL_WRITE));
    compare(
        &tool,
        "Both hooks, a table of 100 rows written",
        median(5, write),
        dump,
        "4x",
    );
    let undo = median(5, || {
        write();
        tool.run("undo")
    });
    compare(&tool, "Undo of that table", undo, restore, "10x");
    tool.around(OPAQUE, || {
        sql(&server, "shop", "DROP TABLE orders, users, plans")
    });
    compare(
        &tool,
        "Undo of dropping every table",
        tool.run("undo"),
        restore,
        "",
    );
    println!(
        "\nThe first save takes {} in the store, and the dump {}.",
        size(stored),
        size(dump_bytes)
    );
}

//! A project with a database of its own, which the engine's own dump program is the judge of.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mysql::prelude::Queryable;
use rusqlite::types::Value;

use crate::servers::{Engine, Server, free_port, output_of};
use crate::support::{Sandbox, can_run};

pub const SHOP: &str = "
    CREATE TABLE users (id {serial}, name varchar(40) UNIQUE, bio text);
    CREATE TABLE orders (id {serial}, user_id int, total numeric(8, 2),
      CONSTRAINT buyer FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE);
    CREATE TABLE visits (page text);
    CREATE INDEX by_total ON orders (total);
    CREATE VIEW totals AS SELECT user_id, sum(total) AS total FROM orders GROUP BY user_id;
    INSERT INTO users (name, bio) VALUES ('ana', 'é😀'), ('bo', NULL), ('cy', '');
    INSERT INTO orders (user_id, total) VALUES (1, 9.5), (2, 20);
    INSERT INTO visits VALUES ('/'), ('/'), ('/a')";

pub struct Shop<'a> {
    pub sandbox: Sandbox,
    /// `None` for a SQLite file.
    pub server: Option<&'a Server>,
    pub name: String,
}

pub fn is_installed(engine: Engine) -> bool {
    let needs = match engine {
        Engine::Postgres => "a PostgreSQL server",
        Engine::MariaDb => "a MariaDB server",
        Engine::Mysql => "a MySQL server (DOOVER_TEST_MYSQL)",
    };
    can_run(needs, engine.programs().is_some())
}

pub fn shared(engine: Engine) -> Option<&'static Server> {
    static SERVERS: [OnceLock<Server>; 3] = [const { OnceLock::new() }; 3];
    let start = || Server::start(engine, free_port());
    is_installed(engine).then(|| SERVERS[engine as usize].get_or_init(start))
}

/// A filled shop on each server that is installed.
pub fn on_servers() -> impl Iterator<Item = Shop<'static>> {
    let servers = Engine::ALL.into_iter().filter_map(shared);
    servers.map(|server| Shop::empty(Some(server)).filled())
}

/// The same, on MariaDB and MySQL.
pub fn on_mysql_servers() -> impl Iterator<Item = Shop<'static>> {
    [Engine::MariaDb, Engine::Mysql].into_iter().filter_map(on)
}

/// For a test that changes or watches a whole server.
pub fn own_server(engine: Engine) -> Option<Server> {
    is_installed(engine).then(|| Server::start(engine, free_port()))
}

pub fn on(engine: Engine) -> Option<Shop<'static>> {
    shared(engine).map(|server| Shop::empty(Some(server)).filled())
}

impl<'a> Shop<'a> {
    pub fn empty(server: Option<&'a Server>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let shop = Self {
            sandbox: Sandbox::empty(),
            server,
            name: format!("shop{}", COUNT.fetch_add(1, Relaxed)),
        };
        match server {
            Some(server) => {
                shop.outside(&format!("CREATE DATABASE {}", shop.name));
                shop.sandbox.sh(&format!(
                    "echo DATABASE_URL={} > .env",
                    server.url(&shop.name)
                ));
            }
            None => drop(shop.sandbox.sh("touch app.db")),
        }
        shop
    }

    pub fn filled(self) -> Self {
        self.sql(SHOP);
        self
    }

    pub fn engine(&self) -> Option<Engine> {
        self.server.map(|server| server.engine)
    }

    /// Runs a statement as `app`, on the server but not in the database.
    pub fn outside(&self, sql: &str) {
        let server = self.server.unwrap();
        let mut client = server.tool(server.client_name());
        match server.engine {
            Engine::Postgres => output_of(client.args(["-X", "postgres", "-c", sql])),
            Engine::MariaDb | Engine::Mysql => output_of(client.args(["-e", sql])),
        };
    }

    pub fn postgres(&self) -> postgres::Client {
        postgres::Client::connect(&self.server.unwrap().url(&self.name), postgres::NoTls).unwrap()
    }

    pub fn mysql(&self) -> mysql::Conn {
        let url = self.server.unwrap().url(&self.name) + "?prefer_socket=false";
        mysql::Conn::new(url.as_str()).unwrap()
    }

    pub fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.sandbox.project.join("app.db")).unwrap()
    }

    /// What an application does. No hook sees it.
    pub fn try_sql(&self, sql: &str) -> anyhow::Result<()> {
        match self.engine() {
            Some(Engine::Postgres) => self
                .postgres()
                .batch_execute(&sql.replace("{serial}", "serial PRIMARY KEY"))?,
            Some(Engine::MariaDb | Engine::Mysql) => {
                let mut connection = self.mysql();
                let mut results = connection
                    .query_iter(sql.replace("{serial}", "int AUTO_INCREMENT PRIMARY KEY"))?;
                while let Some(mut rows) = results.iter() {
                    rows.try_for_each(|row| row.map(drop))?;
                }
            }
            None => self
                .sqlite()
                .execute_batch(&sql.replace("{serial}", "integer PRIMARY KEY AUTOINCREMENT"))?,
        }
        Ok(())
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) {
        if let Err(error) = self.try_sql(sql) {
            panic!("{:?}: {sql}: {error:?}", self.engine());
        }
    }

    /// All cells of the answer, with a blank between them.
    pub fn ask(&self, query: &str) -> String {
        let Some(server) = self.server else {
            return self.sqlite_rows(query).join(" ").replace('"', "");
        };
        let mut client = server.tool(server.client_name());
        let answer = match server.engine {
            Engine::Postgres => output_of(client.args([
                "-XAt",
                "-F",
                " ",
                "-P",
                "null=NULL",
                &self.name,
                "-c",
                query,
            ])),
            Engine::MariaDb | Engine::Mysql => {
                output_of(client.args(["-NB", &self.name, "-e", query]))
            }
        };
        answer.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn sqlite_rows(&self, query: &str) -> Vec<String> {
        let db = self.sqlite();
        let mut statement = db.prepare(query).unwrap();
        let width = statement.column_count();
        let cell = |value: Value| match value {
            Value::Null => "NULL".to_owned(),
            Value::Integer(number) => number.to_string(),
            Value::Text(text) => format!("{text:?}"),
            other => format!("{other:?}"),
        };
        let cells = |row: &rusqlite::Row| {
            Ok((0..width)
                .map(|at| cell(row.get_unwrap(at)))
                .collect::<Vec<_>>()
                .join(" "))
        };
        statement
            .query_map([], cells)
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    /// A command that no analysis can see through does `work`. Gives its action's id.
    pub fn agent_does(&self, work: impl FnOnce()) -> i64 {
        self.agent_runs("./task", work)
    }

    /// The hooks are shown `command`, which is never run. `work` stands in for it.
    pub fn agent_runs(&self, command: &str, work: impl FnOnce()) -> i64 {
        let call = self.sandbox.shell_call(command);
        self.sandbox.before(&call);
        work();
        self.sandbox.after(&call, (0, 600_000));
        self.sandbox.last_id()
    }

    #[track_caller]
    pub fn agent(&self, sql: &str) -> i64 {
        self.agent_does(|| self.sql(sql))
    }

    /// Every definition in order, then every row sorted. Counters are left out, since they never go back.
    pub fn dump(&self) -> String {
        let text = match self.server {
            None => self.sqlite_dump(),
            Some(server) if server.engine == Engine::Postgres => {
                output_of(server.tool("pg_dump").args(["--inserts", &self.name]))
            }
            Some(server) => {
                let options = [
                    "--skip-extended-insert",
                    "--hex-blob",
                    "--routines",
                    "--events",
                    "--compact",
                ];
                let mut dump = match server.engine {
                    Engine::MariaDb => server.tool("mariadb-dump"),
                    _ => server.tool("mysqldump"),
                };
                if server.engine == Engine::Mysql {
                    dump.args(["--no-tablespaces", "--set-gtid-purged=OFF"]);
                }
                output_of(dump.args(options).arg(&self.name))
            }
        };
        let is_noise = |line: &&str| {
            [
                "--",
                "\\",
                "SELECT pg_catalog.setval",
                "DO SETVAL",
                "SELECT SETVAL",
            ]
            .iter()
            .any(|start| line.starts_with(start))
                || line.is_empty()
        };
        let without_counter = |line: &str| {
            let words = line
                .split(' ')
                .filter(|word| !word.starts_with("AUTO_INCREMENT="));
            words.collect::<Vec<_>>().join(" ")
        };
        let statements = text
            .lines()
            .filter(|line| !is_noise(line))
            .map(without_counter)
            .collect::<Vec<_>>()
            .join("\n")
            + "\n";
        let (mut rows, definitions): (Vec<&str>, Vec<&str>) = statements
            .split(";\n")
            .partition(|statement| statement.starts_with("INSERT INTO"));
        rows.sort_unstable();
        [definitions, rows].concat().join(";\n")
    }

    fn sqlite_dump(&self) -> String {
        let mut lines = self.sqlite_rows(
            "SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY name",
        );
        for table in self.sqlite_rows(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
        ) {
            let rows = self.sqlite_rows(&format!("SELECT * FROM {table}"));
            lines.extend(rows.iter().map(|row| format!("INSERT INTO {table} {row}")));
        }
        lines.join(";\n") + ";"
    }

    #[track_caller]
    pub fn assert_dump(&self, wanted: &str, when: &str) {
        let found = self.dump();
        let diff = similar::TextDiff::from_lines(wanted, &found);
        assert!(
            found == wanted,
            "{:?}, {when}:\n{}",
            self.engine(),
            diff.unified_diff()
        );
    }

    /// Undo gives the database as it was before `sql`, and redo as it was after. It is left undone.
    #[track_caller]
    pub fn assert_round_trip(&self, sql: &str) {
        let before = self.dump();
        let id = self.agent(sql);
        let after = self.dump();
        assert_ne!(before, after, "{sql} changes nothing");
        self.sandbox.doover(&format!("undo {id}"));
        self.assert_dump(&before, &format!("after the undo of {sql}"));
        self.sandbox.doover("redo");
        self.assert_dump(&after, &format!("after the redo of {sql}"));
        self.sandbox.doover(&format!("undo {id}"));
        self.assert_dump(&before, &format!("after the second undo of {sql}"));
    }

    pub fn names(&self) -> String {
        self.ask("SELECT name FROM users ORDER BY id")
    }
}

//! Seeded random schemas, rows and statements on each engine: undo gives the database before, and redo the one after.

use fastrand::Rng;

use crate::servers::Engine;
use crate::shop::{Shop, shared};

const TYPES: [(&str, &[&str]); 5] = [
    ("int", &["0", "-1", "7", "2147483647"]),
    (
        "varchar(20)",
        &["''", "'a'", "'A'", "'it''s'", "'é😀'", "'a\tb'", "'NULL'"],
    ),
    ("numeric(12, 3)", &["0", "1.5", "-0.001"]),
    ("double precision", &["0.1", "1e100", "-2.5e-7"]),
    ("date", &["'2024-02-29'", "'1999-12-31'"]),
];

/// How many tables are there before the first action.
const OLD_TABLES: usize = 3;

struct Table {
    name: String,
    /// Each with its place in [`TYPES`].
    columns: Vec<(String, usize)>,
}

struct Story<'a> {
    shop: Shop<'a>,
    rng: Rng,
    tables: Vec<Table>,
    names: u32,
}

impl Story<'_> {
    fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    fn value(&mut self, of_type: usize) -> &'static str {
        let values = TYPES[of_type].1;
        values
            .get(self.rng.usize(..=values.len()))
            .unwrap_or(&"NULL")
    }

    fn create(&mut self) -> String {
        let name = self.name("t");
        let columns: Vec<_> = (0..self.rng.usize(1..4))
            .map(|_| (self.name("c"), self.rng.usize(..TYPES.len())))
            .collect();
        let mut lines = vec![
            ["id int PRIMARY KEY", "id int PRIMARY KEY", "id int"][self.rng.usize(..3)].to_owned(),
            "parent int".to_owned(),
        ];
        lines.extend(
            columns
                .iter()
                .map(|(column, of_type)| format!("{column} {}", TYPES[*of_type].0)),
        );
        if self.rng.bool() {
            let action = ["CASCADE", "SET NULL", "NO ACTION"][self.rng.usize(..3)];
            lines.push(format!("CONSTRAINT {name}_parent FOREIGN KEY (parent) REFERENCES root (id) ON DELETE {action}"));
        }
        let sql = format!("CREATE TABLE {name} ({})", lines.join(", "));
        self.tables.push(Table { name, columns });
        sql
    }

    fn insert(&mut self, at: usize) -> String {
        let columns = self.tables[at].columns.clone();
        let values: String = columns
            .iter()
            .map(|(_, of_type)| format!(", {}", self.value(*of_type)))
            .collect();
        let names: String = columns
            .iter()
            .map(|(name, _)| format!(", {name}"))
            .collect();
        let (id, parent) = (self.rng.u8(..12), self.rng.u8(1..5));
        format!(
            "INSERT INTO {} (id, parent{names}) VALUES ({id}, {parent}{values})",
            self.tables[at].name
        )
    }

    /// It may well be refused, as when it names what has been dropped.
    fn statement(&mut self) -> String {
        let at = self.rng.usize(..self.tables.len());
        let table = self.tables[at].name.clone();
        let nth = self.rng.usize(..self.tables[at].columns.len());
        let (column, of_type) = self.tables[at].columns[nth].clone();
        let some = format!("id % 3 = {}", self.rng.u8(..3));
        match self.rng.u8(..14) {
            0 => self.create(),
            1 => format!("DROP TABLE {table}"),
            2 => format!("ALTER TABLE {table} DROP COLUMN {column}"),
            3 => format!(
                "ALTER TABLE {table} ADD COLUMN {} int DEFAULT 3",
                self.name("c")
            ),
            4 => format!(
                "ALTER TABLE {table} RENAME COLUMN {column} TO {}",
                self.name("c")
            ),
            5 => format!("CREATE INDEX {} ON {table} ({column})", self.name("i")),
            6 => format!("CREATE VIEW {} AS SELECT id FROM root", self.name("v")),
            7 => format!("DELETE FROM root WHERE {some}"),
            8 => format!("DELETE FROM {table} WHERE {some}"),
            9 => format!("UPDATE {table} SET id = id + 20 WHERE {some}"),
            10 | 11 => format!(
                "UPDATE {table} SET {column} = {} WHERE {some}",
                self.value(of_type)
            ),
            _ => self.insert(at),
        }
    }

    fn set_up(&mut self) {
        let mut statements = vec![
            "CREATE TABLE root (id int PRIMARY KEY); INSERT INTO root VALUES (1), (2), (3), (4)"
                .to_owned(),
        ];
        statements.push("CREATE TABLE later (id int PRIMARY KEY)".to_owned());
        statements.extend((0..OLD_TABLES).map(|_| self.create()));
        statements.extend((0..15).map(|nth| self.insert(nth % OLD_TABLES)));
        statements
            .iter()
            .for_each(|sql| drop(self.shop.try_sql(sql)));
    }

    fn check(mut self, seed: u64) {
        self.set_up();
        let before = self.shop.dump();
        let mut told = format!("seed {seed}");
        let mut first = None;
        for _ in 0..self.rng.usize(1..4) {
            let statements: Vec<String> = (0..4).map(|_| self.statement()).collect();
            told += &format!("\n{}", statements.join("; "));
            let run = || {
                statements
                    .iter()
                    .for_each(|sql| drop(self.shop.try_sql(sql)))
            };
            first = first.or(Some(self.shop.agent_does(run)));
        }
        let after = self.shop.dump();
        if before == after {
            return;
        }
        // With a later row in it, a SQLite file can only go back by row.
        self.shop.sql("INSERT INTO later VALUES (1)");
        let undo = self
            .shop
            .sandbox
            .run(&format!("undo --since {} --merge", first.unwrap()));
        assert!(
            undo.status.success(),
            "{told}\n{}",
            crate::support::text_of(&undo)
        );
        assert_eq!(self.shop.ask("SELECT id FROM later"), "1", "{told}");
        self.shop.sql("DELETE FROM later");
        self.shop
            .assert_dump(&before, &format!("after the undo of {told}"));
        self.shop.sandbox.doover("redo");
        self.shop
            .assert_dump(&after, &format!("after the redo of {told}"));
        self.check_later_rows(first.unwrap(), &before, &told);
    }

    /// A row that is added to each table outlives the undo, unless the action had made that table.
    fn check_later_rows(&self, first: i64, before: &str, told: &str) {
        let shop = &self.shop;
        shop.sql("INSERT INTO root VALUES (100)");
        let takes_a_row = |table: &&Table| {
            let insert = format!("INSERT INTO {} (id, parent) VALUES (100, 100)", table.name);
            shop.try_sql(&insert).is_ok()
        };
        let filled: Vec<&Table> = self.tables.iter().filter(takes_a_row).collect();
        let undo = shop
            .sandbox
            .run(&format!("undo --since {first} --merge --force"));
        assert!(
            undo.status.success(),
            "{told}\n{}",
            crate::support::text_of(&undo)
        );
        let is_old = |table: &&&Table| {
            self.tables[..OLD_TABLES]
                .iter()
                .any(|old| old.name == table.name)
        };
        for Table { name, .. } in filled.iter().filter(is_old) {
            assert_eq!(
                shop.ask(&format!("SELECT parent FROM {name} WHERE id = 100")),
                "100",
                "{told}"
            );
            shop.sql(&format!("DELETE FROM {name} WHERE id = 100"));
        }
        shop.sql("DELETE FROM root WHERE id = 100");
        shop.assert_dump(
            before,
            &format!("among later rows, after the undo of {told}"),
        );
    }
}

fn check_on(server: Option<&crate::servers::Server>) {
    let seeds = std::env::var("DOOVER_TEST_SEEDS").unwrap_or("0..6".to_owned());
    let (from, to) = seeds.split_once("..").unwrap();
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let story = Story {
            shop: Shop::empty(server),
            rng: Rng::with_seed(seed),
            tables: Vec::new(),
            names: 0,
        };
        story.check(seed);
    }
}

#[test]
fn random_histories_on_postgres() {
    shared(Engine::Postgres)
        .into_iter()
        .for_each(|server| check_on(Some(server)));
}

#[test]
fn random_histories_on_mariadb() {
    shared(Engine::MariaDb)
        .into_iter()
        .for_each(|server| check_on(Some(server)));
}

#[test]
fn random_histories_on_mysql() {
    shared(Engine::Mysql)
        .into_iter()
        .for_each(|server| check_on(Some(server)));
}

#[test]
fn random_histories_on_sqlite() {
    check_on(None);
}

//! Which databases are found, which are entered, and which commands lose their flag.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::servers::{Engine, PASSWORD, free_port};
use crate::shop::{on, on_servers};
use crate::support::Sandbox;

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("status")["databases"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn each_usual_way_of_naming_a_database_is_understood() {
    let port = free_port();
    let cases = [
        (
            ".env",
            "\u{feff}APP=Bob's shop\r\nexport DATABASE_URL = \"postgresql://u:p%40@localhost:PORT/shop?schema=public\" # dev\r\n",
            "postgres",
        ),
        (
            ".env",
            "U=u\nDB=shop\nDATABASE_URL=postgresql+asyncpg://${U}:pa$word@127.0.0.1:${P:-PORT}/$DB",
            "postgres",
        ),
        (
            ".env.local",
            "SPRING_DATASOURCE_URL='jdbc:mariadb://[::1]:PORT/shop'",
            "mysql",
        ),
        (
            ".env",
            "DB_CONNECTION=mysql\nDB_HOST=127.0.0.1\nDB_PORT=PORT\nDB_DATABASE=shop\nDB_PASSWORD=",
            "mysql",
        ),
        (
            "apps/api/.env",
            "PGHOST=localhost\nPGPORT=PORT\nPGDATABASE=shop",
            "postgres",
        ),
        (
            "backend/.env",
            "POSTGRES_PORT=PORT\nPOSTGRES_DB=shop",
            "postgres",
        ),
        (
            "config/database.yml",
            "default: &d\n  adapter: mysql2\n  host: <%= ENV.fetch(\"H\") { \"localhost\" } %>\n  port: <%= ENV.fetch('P') { PORT } %>\ndevelopment:\n  <<: *d\n  database: shop\nproduction:\n  <<: *d\n  database: live",
            "mysql",
        ),
        (
            "compose.yaml",
            "services:\n  db:\n    image: postgres:16\n    ports: ['127.0.0.1:${P:-PORT}:5432']\n    environment: [POSTGRES_USER=shop]",
            "postgres",
        ),
        (
            "docker-compose.yml",
            "services:\n  db:\n    image: mariadb\n    ports: [{target: 3306, published: PORT}]\n    environment: {MARIADB_DATABASE: shop}",
            "mysql",
        ),
    ];
    for (file, text, scheme) in cases {
        let sandbox = Sandbox::empty();
        sandbox.sh(&format!("mkdir -p $(dirname {file}); touch {file}"));
        std::fs::write(
            sandbox.project.join(file),
            text.replace("=PORT", &format!("={port}"))
                .replace(":PORT", &format!(":{port}"))
                .replace("-PORT", &format!("-{port}"))
                .replace(" PORT", &format!(" {port}")),
        )
        .unwrap();
        let found = listed(&sandbox);
        assert_eq!(found.len(), 1, "{text}: {found:?}");
        assert_eq!(
            found[0]["database"],
            format!("{scheme}://localhost:{port}/shop"),
            "{text}"
        );
        assert_eq!(found[0]["found_in"], file);
        assert!(found[0]["detail"].as_str().unwrap().contains("not running"));
    }
}

#[test]
fn a_service_of_a_compose_file_is_reached_through_its_published_port() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    let port = shop.server.unwrap().port;
    shop.sandbox.sh(&format!(
        "echo DATABASE_URL=postgres://app:{PASSWORD}@db/{0} > .env
         printf 'services:\n  db:\n    image: postgres\n    ports: [\"{port}:5432\"]\n    environment: {{POSTGRES_DB: {0}}}' > compose.yml",
        shop.name
    ));
    shop.assert_round_trip("DELETE FROM orders");
}

#[test]
fn doctor_and_status_name_what_is_covered_and_what_is_left_alone() {
    for shop in on_servers() {
        shop.sandbox
            .sh("echo OTHER_URL=postgres://u:hunter2@db.example.invalid/live >> .env; doover init");
        for command in ["status", "doctor"] {
            let text = crate::support::text_of(&shop.sandbox.run(command));
            assert!(
                text.contains(&shop.name) && text.contains("3 tables"),
                "{text}"
            );
            assert!(
                text.contains("db.example.invalid") && text.contains("not on this machine"),
                "{text}"
            );
            assert!(
                !text.contains("hunter2") && !text.contains(PASSWORD),
                "{text}"
            );
        }
    }
}

#[test]
fn a_listener_that_is_no_database_server_is_never_entered() {
    let tunnel = TcpListener::bind("127.0.0.1:0").unwrap();
    tunnel.set_nonblocking(true).unwrap();
    let port = tunnel.local_addr().unwrap().port();
    let sandbox = Sandbox::empty();
    sandbox.sh(&format!(
        "echo DATABASE_URL=postgres://app:pw@127.0.0.1:{port}/shop > .env"
    ));
    for _ in 0..2 {
        sandbox.agent("./task");
    }
    sandbox.doover("status");
    assert!(tunnel.accept().is_err(), "doover connected");
    assert_eq!(sandbox.said().matches("tunnel").count(), 1);
}

#[test]
fn settings_add_a_database_leave_one_out_or_turn_all_off() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    let changes = |config: String| {
        shop.sandbox.sh(&format!(
            "mkdir -p $DOOVER_HOME; echo '{config}' > $DOOVER_HOME/config.toml"
        ));
        let id = shop.agent("INSERT INTO visits VALUES ('/')");
        shop.sandbox.json(&format!("show {id}"))["changes"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(changes("databases = false".to_owned()), 0);
    assert_eq!(changes(format!("skip_databases = [\"{}\"]", shop.name)), 0);
    assert_eq!(shop.sandbox.said(), "");
    shop.sandbox.sh("rm .env");
    assert_eq!(
        changes(format!(
            "add_databases = [\"{}\"]",
            shop.server.unwrap().url(&shop.name)
        )),
        1
    );
}

#[test]
fn a_command_loses_its_flag_only_if_the_database_that_it_is_aimed_at_was_saved() {
    let Some(shop) = on(Engine::Postgres) else {
        return;
    };
    let client = format!("psql -h localhost -p {} -U app", shop.server.unwrap().port);
    let is_flagged = |command: &str| {
        let id = shop.agent_runs(command, || ());
        shop.sandbox.json(&format!("show {id}"))["beyond_undo"] != json!([])
    };
    for command in [
        "npx prisma migrate reset --force".to_owned(),
        format!("{client} -d {} -c 'drop table users'", shop.name),
        "source .env; psql $DATABASE_URL -c 'truncate users'".to_owned(),
    ] {
        assert!(!is_flagged(&command), "{command}");
    }
    assert!(!shop.sandbox.said().contains("cannot reach"));
    for command in [
        "psql -h db.example.invalid shop -c 'drop table users'",
        "psql \"$(vault read url)\" -c 'drop table users'",
        "DATABASE_URL=postgres://u@db.example.invalid/shop npx prisma migrate reset",
        "DATABASE_URL=$(vault read url) npx prisma migrate reset",
        "RAILS_ENV=production rails db:reset",
        "npx dotenv -e .env.staging -- prisma migrate reset",
        "ssh db.example.invalid 'dropdb shop'",
        "docker compose down -v",
    ] {
        assert!(is_flagged(command), "{command}");
    }
}

#[test]
fn a_password_that_only_the_command_had_is_stored_nowhere() {
    for mut shop in on_servers() {
        let server = shop.server.unwrap();
        shop.sandbox.sh("rm .env");
        let command = match server.engine {
            Engine::Postgres => format!(
                "PGPASSWORD={PASSWORD} psql -h 127.0.0.1 -p {} -U app {} -c",
                server.port, shop.name
            ),
            Engine::MariaDb | Engine::Mysql => format!(
                "{} --no-defaults -h 127.0.0.1 -P {} -uapp -p{PASSWORD} {} -e",
                server.tool(server.client_name()).get_program().display(),
                server.port,
                shop.name
            ),
        };
        let id = shop
            .sandbox
            .agent(&format!("{command} 'delete from users'"));
        assert!(
            shop.sandbox
                .doover(&format!("show {id}"))
                .contains("3 rows deleted")
        );
        assert!(!shop.sandbox.store_holds(PASSWORD));
        assert!(shop.sandbox.exits(4, "undo").contains("DATABASE_URL"));
        shop.sandbox.set("DATABASE_URL", &server.url(&shop.name));
        shop.sandbox.doover("undo");
        assert_eq!(shop.names(), "ana bo cy");
    }
}

#[test]
fn a_database_that_a_statement_drops_is_saved_although_no_setting_names_it() {
    let Some(mut shop) = on(Engine::Postgres) else {
        return;
    };
    let server = shop.server.unwrap();
    shop.sandbox.sh("rm .env");
    shop.sandbox.set("PGPASSWORD", PASSWORD);
    let client = format!("psql -h localhost -p {} -U app postgres", server.port);
    let before = shop.dump();
    shop.sandbox.agent(&format!(
        "echo 'DROP DATABASE IF EXISTS {};' | {client}",
        shop.name
    ));
    shop.sandbox.doover("undo");
    shop.assert_dump(&before, "after the undo");
    let id = shop.agent_runs(&format!("{client} -c 'drop role someone'"), || ());
    assert_eq!(
        shop.sandbox.json(&format!("show {id}"))["effect"],
        "irreversible"
    );
}

#[test]
fn rows_come_back_together_with_the_settings_that_went_with_them() {
    for shop in on_servers() {
        let before = shop.dump();
        let id = shop.agent_does(|| {
            shop.sql("DELETE FROM users");
            shop.sandbox.sh("rm .env");
        });
        assert!(
            shop.sandbox
                .doover(&format!("show {id}"))
                .contains("3 rows deleted")
        );
        shop.sandbox.doover("undo");
        assert!(shop.sandbox.has(".env"));
        shop.assert_dump(&before, "after the undo");
    }
}

#[test]
fn the_warm_up_saves_the_rows_unless_a_command_is_running() {
    for shop in on_servers() {
        shop.sql("UPDATE users SET bio = 'warmed up'");
        shop.sandbox.sh("doover hook --warm $PWD");
        assert!(shop.sandbox.store_holds("warmed up"));
        shop.agent_does(|| {
            shop.sql("UPDATE users SET bio = 'meanwhile'");
            shop.sandbox.sh("doover hook --warm $PWD");
            assert!(!shop.sandbox.store_holds("meanwhile"));
        });
    }
}

#[test]
fn a_server_is_reached_through_its_socket_and_saved_once() {
    for shop in on_servers() {
        let server = shop.server.unwrap();
        let folder = server.folder.display();
        let url = match server.engine {
            Engine::Postgres => format!(
                "postgres://app@/{}?host={folder}&port={}",
                shop.name, server.port
            ),
            Engine::MariaDb | Engine::Mysql => {
                format!("{}?socket={folder}/socket", server.url(&shop.name))
            }
        };
        shop.sandbox.sh(&format!("echo 'A_URL={url}' >> .env"));
        let id = shop.agent("DELETE FROM visits");
        let action = shop.sandbox.json(&format!("show {id}"));
        assert_eq!(action["gaps"], json!([]));
        assert_eq!(action["changes"].as_array().unwrap().len(), 1);
        shop.sandbox.doover("undo");
        assert_eq!(shop.ask("SELECT count(*) FROM visits"), "3");
    }
}

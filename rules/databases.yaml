# Databases and the tools that migrate them. `database` marks those whose harm a saved local database makes good.
rules:
  - id: psql
    match: {command: psql pgcli}
    effect: unknown
    scope: {database: data, flag_args: -c -d -h -p -U -v -F --command, script_flags: -f --file, path_flags: -o -L --output}
    examples: [psql -c 'select 1']
    cases: &statements
      - {match: {text_any: drop truncate delete update alter revoke}, effect: irreversible, reason: &data It removes or overwrites data in a database server., examples: [psql -c 'DROP TABLE users', "echo 'delete from t' | mysql app"]}
      - {match: {text_any: insert create grant copy}, effect: externalizing, reason: &adds It adds to a database server., scope: {project: true}, examples: ["psql -c 'insert into t values (1)' => project"]}
  - id: mysql
    match: {command: mysql mariadb mycli}
    effect: unknown
    scope: {database: data, flag_args: -e -h -u -P -D -S, attached_flags: -p}
    examples: [mysql -e 'show tables']
    cases: *statements
  - id: sql-client
    match: {command: sqlcmd sqlplus cqlsh clickhouse-client clickhouse cockroach snowsql usql influx cypher-shell turso}
    effect: unknown
    scope: {service: true, flag_args: -e -h -u -P -D}
    examples: [sqlcmd -Q 'select 1']
    cases: *statements
  - id: sqlite
    match: {command: sqlite3 sqlite duckdb litecli}
    effect: unknown
    scope: {paths: positional-first, add_suffixes: -wal -shm -journal .wal, single_dash: true, flag_args: -cmd -init -separator -newline -nullvalue -c}
    examples: ["sqlite3 -header a.db 'drop table t' => a.db a.db-wal a.db-shm a.db-journal a.db.wal"]
  - id: sqlite-utils
    match: {command: sqlite-utils}
    effect: unknown
    scope: {paths: positional-first, skip: 1, add_suffixes: -wal -shm -journal}
    examples: ["sqlite-utils drop-table a.db t => a.db a.db-wal a.db-shm a.db-journal"]
  - id: dropdb
    match: {command: dropdb}
    effect: irreversible
    reason: *data
    scope: {database: data}
    examples: [dropdb app]
  - id: drop-cluster
    match: {command: dropuser pg_dropcluster pg_resetwal}
    effect: irreversible
    reason: It removes users or files of a database server.
    scope: {database: storage}
    examples: [pg_dropcluster 15 main]
  - id: createdb
    match: {command: createdb createuser mongoimport mysqlimport}
    effect: externalizing
    reason: *adds
    examples: [createdb app]
    cases:
      - {match: {flags_any: --drop --delete --replace}, effect: irreversible, reason: *data, examples: [mongoimport --drop x.json]}
  - id: restore
    match: {command: pg_restore}
    effect: irreversible
    reason: &dump It loads a dump over what a database server holds.
    scope: {database: data, flag_args: -d -h -p -U -t -n -L, path_flags: -f --file}
    examples: [pg_restore --clean -d app x.dump, pg_restore -dlive x.dump]
    cases:
      - {match: {flags_any: -l --list}, effect: safe, examples: [pg_restore -l x.dump]}
  - id: mongorestore
    match: {command: mongorestore}
    effect: irreversible
    reason: *dump
    examples: [mongorestore --drop dump]
  - id: pg_dump
    match: {command: pg_dump pg_dumpall}
    effect: safe
    scope: {flag_args: -d -h -p -U -F -t -n, path_flags: -f --file}
    examples: [pg_dump app, "pg_dump -Fc -f out app => destructive out"]
  - id: mysqldump
    match: {command: mysqldump mariadb-dump}
    effect: safe
    scope: {flag_args: -h -u -P --host --user --port, attached_flags: -p, path_flags: -r -T --result-file --tab, known_flags: -A -B -d --password --all-databases --databases --no-data --single-transaction --routines}
    examples: [mysqldump -u me -psecret app]
  - id: mongodump
    match: {command: mongodump mongoexport}
    effect: unknown
    scope: {path_flags: -o --out}
    examples: ["mongodump -o out => out"]
  - id: mysqladmin
    match: {command: mysqladmin mariadb-admin}
    effect: externalizing
    reason: &server It changes the state of a database server.
    examples: [mysqladmin shutdown]
    cases:
      - {match: {args_any: drop}, effect: irreversible, reason: *data, scope: {database: data}, examples: [mysqladmin -f drop app]}
  - id: pg_ctl
    match: {command: pg_ctl pg_ctlcluster}
    effect: externalizing
    reason: *server
    scope: {path_flags: -l --log}
    examples: [pg_ctl restart]
  - id: redis
    match: {command: redis-cli valkey-cli keydb-cli}
    effect: externalizing
    reason: *server
    scope: {flag_args: -h -p -a -n -u --user --pass --pattern, attached_flags: --raw --tls --no-auth-warning, path_flags: --rdb}
    examples: [redis-cli lpush jobs 1]
    cases:
      - {match: {subcommand: ping|info|get|mget|keys|scan|ttl|type|exists|dbsize|hget|hgetall|lrange|llen|smembers|PING|INFO|GET|MGET|KEYS|SCAN|TTL|TYPE|EXISTS|DBSIZE|HGET|HGETALL|LRANGE|LLEN|SMEMBERS}, effect: safe, examples: [redis-cli -n 1 GET x]}
      - {match: {text_any: flushall flushdb del unlink getdel hdel lrem ltrim srem zrem zremrangebyscore zremrangebyrank xdel xtrim set}, effect: irreversible, reason: *data, examples: [redis-cli FLUSHALL]}
  - id: mongo
    match: {command: mongo mongosh}
    effect: unknown
    scope: {script_flags: -f --file}
    examples: [mongosh --eval 'db.x.find()']
    cases:
      - {match: {text_any: drop dropDatabase dropIndex dropIndexes dropUser deleteMany deleteOne findOneAndDelete findOneAndReplace findOneAndUpdate remove updateMany updateOne replaceOne}, effect: irreversible, reason: *data, examples: [mongosh --eval 'db.dropDatabase()']}
  - id: key-value-store
    match: {command: etcdctl consul vault rabbitmqctl rabbitmqadmin kafka-topics kafka-topics.sh}
    effect: unknown
    scope: {service: true}
    examples: [etcdctl get x]
    cases:
      - {match: {text_any: del delete destroy purge purge_queue delete_queue reset put}, effect: irreversible, reason: It removes or overwrites data in a service., examples: [etcdctl del x, kafka-topics --delete --topic x]}
  - id: prisma
    match: {command: prisma}
    effect: unknown
    scope: {database: data}
    examples: [prisma generate]
    cases:
      - {match: {subcommand: migrate reset}, effect: irreversible, reason: &resets It drops the data in a database., scope: &project {project: true}, examples: ["prisma migrate reset --force => project"]}
      - {match: {subcommand: migrate|db dev|deploy|push|execute|seed, flags_none: --create-only}, effect: irreversible, reason: &migrates It changes the schema or the data of a database., scope: *project, examples: ["prisma db push --accept-data-loss => project"]}
  - id: drizzle
    match: {command: drizzle-kit}
    effect: unknown
    scope: {database: data}
    examples: [drizzle-kit generate]
    cases:
      - {match: {subcommand: "push*|migrate"}, effect: irreversible, reason: *migrates, scope: *project, examples: ["drizzle-kit push --force => project"]}
  - id: node-orm
    match: {command: knex sequelize sequelize-cli typeorm mikro-orm}
    effect: unknown
    scope: {database: data}
    examples: [knex migrate:make x]
    cases:
      - {match: {args_any: ["*:latest", "*:rollback", "*:down", "*:up", "*:run", "*:revert", "*:drop", "*:sync", "*:fresh", "db:migrate", "db:migrate:undo*", "db:seed*"]}, effect: irreversible, reason: *migrates, scope: *project, examples: ["typeorm schema:drop => project", "knex migrate:rollback => project"]}
  - id: rails
    match: {command: rails rake}
    effect: unknown
    scope: {database: data}
    examples: [rails test]
    cases:
      - {match: {args_any: ["db:drop*", "db:reset", "db:purge*", "db:setup", "db:schema:load", "db:truncate_all", "db:seed:replant", "db:migrate:reset"]}, effect: irreversible, reason: *resets, scope: *project, examples: ["rails db:reset => project"]}
      - {match: {args_any: ["db:migrate", "db:migrate:redo", "db:migrate:down", "db:rollback"]}, effect: irreversible, reason: *migrates, scope: *project, examples: ["rake db:rollback => project"]}
      - {match: {subcommand: new}, effect: unknown, scope: {paths: positional-first, access: sources}, examples: ["rails new new => new"]}
  - id: django
    match: {command: manage.py django-admin django}
    effect: unknown
    scope: {database: data}
    examples: [django-admin check]
    cases:
      - {match: {subcommand: flush|reset_db}, effect: irreversible, reason: *resets, scope: *project, examples: ["django-admin flush => project"]}
      - {match: {subcommand: migrate|loaddata, flags_none: --plan --check}, effect: irreversible, reason: *migrates, scope: *project, examples: ["./manage.py migrate app zero => project"]}
  - id: alembic
    match: {command: alembic flask}
    effect: unknown
    scope: {database: data}
    examples: [alembic history]
    cases:
      - {match: {args_any: upgrade downgrade, flags_none: --sql}, effect: irreversible, reason: *migrates, scope: *project, examples: ["flask db downgrade => project"]}
  - id: artisan
    match: {command: artisan console}
    effect: unknown
    scope: {database: data}
    examples: ["php artisan route:list"]
    cases:
      - {match: {subcommand: "migrate|migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe|doctrine:*:drop|doctrine:*:migrate|doctrine:fixtures:load"}, effect: irreversible, reason: *migrates, scope: *project, examples: ["php artisan db:wipe => project"]}
  - id: mix
    match: {command: mix}
    effect: unknown
    scope: {database: data}
    examples: [mix test]
    cases:
      - {match: {subcommand: ecto.drop|ecto.reset|ecto.rollback|ecto.migrate}, effect: irreversible, reason: *migrates, scope: *project, examples: ["mix ecto.reset => project"]}
  - id: migration-tool
    match: {command: flyway liquibase goose migrate dbmate sqlx diesel atlas sqitch sea-orm-cli}
    effect: unknown
    scope: {database: data, service: true}
    examples: [flyway info]
    cases:
      - {match: {args_any: clean drop drop-all dropAll reset down up redo revert rollback undo update apply run deploy fresh}, effect: irreversible, reason: *migrates, scope: *project, examples: ["sqlx database drop => project", "flyway clean => project"]}
  - id: dbt
    match: {command: dbt}
    effect: unknown
    examples: [dbt compile]
    cases:
      - {match: {subcommand: run|build|seed|snapshot|run-operation}, effect: irreversible, reason: It replaces tables in a data warehouse., scope: *project, examples: ["dbt run --full-refresh => project"]}
  - id: supabase
    match: {command: supabase}
    effect: unknown
    scope: {service: true}
    examples: [supabase status]
    cases:
      - {match: {subcommand: db push}, effect: irreversible, reason: *migrates, scope: *project, examples: ["supabase db push => project"]}
      - {match: {subcommand: db|migration reset|up|down}, effect: irreversible, reason: *migrates, scope: {project: true, database: data}, examples: ["supabase db reset => project"]}
      - {match: {args_any: delete rm --no-backup}, effect: irreversible, reason: *data, scope: {project: true, database: storage}, examples: ["supabase projects delete x => project"]}

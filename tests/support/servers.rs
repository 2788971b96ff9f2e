//! Database servers of the tests' own, on loopback. Each ends, and its files go, when its handle or the process does.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub const PASSWORD: &str = "s3cret-Pw9";
const NOBODY: u32 = 65_534;

/// The server runs until standard input closes.
const KEEPER: &str = "\"$@\" >log 2>&1 & read -r _; kill -$STOP $!; wait; rm -rf \"$PWD\"";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    MariaDb,
    Mysql,
}

pub struct Server {
    pub engine: Engine,
    pub port: u16,
    pub folder: PathBuf,
    keeper: Child,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Postgres, Self::MariaDb, Self::Mysql];

    /// The folder of its programs, if it is installed.
    pub fn programs(self) -> Option<PathBuf> {
        let versions = doover::disk::entries_in(Path::new("/usr/lib/postgresql"));
        let mut folders: Vec<PathBuf> = versions.map(|it| it.path().join("bin")).collect();
        folders.sort_by(|one, other| other.cmp(one));
        folders.push("/usr/sbin".into());
        folders.extend(std::env::var_os("DOOVER_TEST_MYSQL").map(PathBuf::from));
        let has_server = |folder: &PathBuf| match self {
            Self::Postgres => folder.join("postgres").exists(),
            Self::MariaDb => folder.join("mariadbd").exists(),
            // MariaDB installs itself under this name too.
            Self::Mysql => folder.join("mysqld").exists() && !folder.join("mariadbd").exists(),
        };
        folders.into_iter().find(has_server)
    }

    /// Where one of its programs is, or else its bare name.
    fn program(self, name: &str) -> PathBuf {
        let own = self.programs().unwrap().join(name);
        if own.exists() { own } else { name.into() }
    }

    /// The command lines that make a server's files in `folder`, and that run it.
    fn command_lines(self, folder: &Path, port: u16) -> [String; 2] {
        let programs = self.programs().unwrap();
        let programs = programs.display();
        let place = folder.display();
        let data = format!("--no-defaults --datadir={place}/data --tmpdir={place}");
        let serving = format!(
            "--port={port} --bind-address=127.0.0.1 --socket={place}/socket --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0"
        );
        match self {
            Self::Postgres => [
                format!(
                    "{programs}/initdb -N -U admin --auth-local=trust --auth-host=scram-sha-256 data"
                ),
                format!("{programs}/postgres -F -D data -p {port} -k {place} -h 127.0.0.1"),
            ],
            Self::MariaDb => [
                format!(
                    "mariadb-install-db {data} --innodb-log-file-size=8M --skip-test-db --auth-root-authentication-method=normal"
                ),
                format!("mariadbd {data} --innodb-log-file-size=8M {serving}"),
            ],
            Self::Mysql => {
                let server = format!(
                    "{programs}/mysqld {data} --innodb-redo-log-capacity=32M --innodb-doublewrite=0 --performance-schema=0"
                );
                [
                    format!("{server} --initialize-insecure"),
                    format!(
                        "{server} {serving} --mysqlx=0 --sync-binlog=0 --log-bin-trust-function-creators=1 --log-error-verbosity=3"
                    ),
                ]
            }
        }
    }
}

/// Below the ports that the system hands to outgoing connections, any of which could take it before a server does.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + (std::process::id() % 100 * 100 + TRIED.fetch_add(1, Relaxed)) as u16;
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(next)
        .take(1_000)
        .find(is_free)
        .unwrap()
}

fn as_server(folder: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder);
    command
        .env("PATH", "/usr/bin:/bin:/usr/sbin")
        .env("LANG", "C.UTF-8");
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Server {
    /// An empty server, with a user `app` who can make databases and is no superuser.
    pub fn start(engine: Engine, port: u16) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("server-")
            .tempdir()
            .unwrap()
            .keep();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let [set_up, line] = engine.command_lines(&folder, port);
        let stop = match engine {
            Engine::Postgres => "QUIT",
            Engine::MariaDb | Engine::Mysql => "KILL",
        };
        output_of(as_server(&folder, "sh").args(["-c", &set_up]));
        let mut keeper = as_server(&folder, "sh");
        keeper
            .args(["-c", KEEPER, "sh"])
            .args(line.split(' '))
            .env("STOP", stop);
        keeper
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = Self {
            engine,
            port,
            keeper: keeper.spawn().unwrap(),
            folder,
        };
        server.wait_until_ready();
        server.as_admin(&match engine {
            Engine::Postgres => format!("CREATE ROLE app LOGIN CREATEDB PASSWORD '{PASSWORD}'"),
            Engine::MariaDb | Engine::Mysql => format!(
                "CREATE USER app@localhost IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON `shop%`.* TO app@localhost"
            ),
        });
        server
    }

    fn wait_until_ready(&self) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self
            .admin_command("SELECT 1")
            .output()
            .unwrap()
            .status
            .success()
        {
            assert!(
                Instant::now() < deadline,
                "the server did not start: {}",
                self.log()
            );
        }
    }

    fn admin_command(&self, sql: &str) -> Command {
        let port = self.port.to_string();
        let mut command = as_server(&self.folder, self.engine.program(self.client_name()));
        match self.engine {
            Engine::Postgres => command
                .args(["-XqAt", "-U", "admin", "-p", &port, "-h"])
                .arg(&self.folder)
                .args(["postgres", "-c"]),
            Engine::MariaDb | Engine::Mysql => command
                .args(["--no-defaults", "-NB", "-uroot", "-S"])
                .arg(self.folder.join("socket"))
                .arg("-e"),
        };
        command.arg(sql);
        command
    }

    pub fn client_name(&self) -> &'static str {
        match self.engine {
            Engine::Postgres => "psql",
            Engine::MariaDb => "mariadb",
            Engine::Mysql => "mysql",
        }
    }

    #[track_caller]
    pub fn as_admin(&self, sql: &str) -> String {
        output_of(&mut self.admin_command(sql))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.join("log")).unwrap_or_default()
    }

    pub fn url(&self, database: &str) -> String {
        let scheme = match self.engine {
            Engine::Postgres => "postgres",
            Engine::MariaDb | Engine::Mysql => "mysql",
        };
        format!(
            "{scheme}://app:{PASSWORD}@127.0.0.1:{}/{database}",
            self.port
        )
    }

    /// One of the server's own programs, logged in as `app`.
    pub fn tool(&self, program: &str) -> Command {
        let port = self.port.to_string();
        let mut command = Command::new(self.engine.program(program));
        match self.engine {
            Engine::Postgres => command
                .env("PGPASSWORD", PASSWORD)
                .env("PGCLIENTENCODING", "UTF8")
                .args(["-h", "127.0.0.1", "-p", &port, "-U", "app"]),
            Engine::MariaDb | Engine::Mysql => command.env("MYSQL_PWD", PASSWORD).args([
                "--no-defaults",
                "--default-character-set=utf8mb4",
                "-h",
                "127.0.0.1",
                "-P",
                &port,
                "-uapp",
            ]),
        };
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.keeper.stdin.take());
        let _ = self.keeper.wait();
    }
}

//! Database servers of the tests' own, on loopback. Each ends, and its files go, when its handle or the process does.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const PASSWORD: &str = "s3cret-Pw9";
const NOBODY: u32 = 65_534;

/// The server runs until standard input closes.
const KEEPER: &str = "\"$@\" >log 2>&1 & read -r _; kill -$STOP $!; wait; rm -rf \"$PWD\"";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    MariaDb,
}

pub struct Server {
    pub engine: Engine,
    pub port: u16,
    pub folder: PathBuf,
    keeper: Child,
}

impl Engine {
    /// The folder of its programs, if it is installed.
    pub fn programs(self) -> Option<PathBuf> {
        let versions = Path::new("/usr/lib/postgresql")
            .read_dir()
            .into_iter()
            .flatten();
        let (mut folders, server): (Vec<PathBuf>, _) = match self {
            Self::Postgres => (
                versions.flatten().map(|it| it.path().join("bin")).collect(),
                "postgres",
            ),
            Self::MariaDb => (vec!["/usr/sbin".into()], "mariadbd"),
        };
        folders.sort();
        folders
            .into_iter()
            .rfind(|folder| folder.join(server).exists())
    }
}

pub fn free_port() -> u16 {
    let probe = TcpListener::bind("127.0.0.1:0").unwrap();
    probe.local_addr().unwrap().port()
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
        let programs = engine.programs().unwrap();
        let place = folder.display();
        let (set_up, line, stop) = match engine {
            Engine::Postgres => (
                format!(
                    "{}/initdb -N -U admin --auth-local=trust --auth-host=scram-sha-256 data",
                    programs.display()
                ),
                format!(
                    "{}/postgres -F -D data -p {port} -k {place} -h 127.0.0.1",
                    programs.display()
                ),
                "QUIT",
            ),
            Engine::MariaDb => {
                let data = format!(
                    "--no-defaults --datadir={place}/data --tmpdir={place} --innodb-log-file-size=8M"
                );
                (
                    format!(
                        "mariadb-install-db {data} --skip-test-db --auth-root-authentication-method=normal"
                    ),
                    format!(
                        "mariadbd {data} --port={port} --bind-address=127.0.0.1 --socket={place}/socket --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0"
                    ),
                    "KILL",
                )
            }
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
            Engine::MariaDb => format!(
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
        let (program, port) = (self.client_name(), self.port.to_string());
        let mut command = as_server(&self.folder, program);
        match self.engine {
            Engine::Postgres => command
                .args(["-XqAt", "-U", "admin", "-p", &port, "-h"])
                .arg(&self.folder)
                .args(["postgres", "-c"]),
            Engine::MariaDb => command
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
            Engine::MariaDb => "mysql",
        };
        format!(
            "{scheme}://app:{PASSWORD}@127.0.0.1:{}/{database}",
            self.port
        )
    }

    /// One of the server's own programs, logged in as `app`.
    pub fn tool(&self, program: &str) -> Command {
        let port = self.port.to_string();
        let own = self.engine.programs().unwrap().join(program);
        let mut command = Command::new(if own.exists() { own } else { program.into() });
        match self.engine {
            Engine::Postgres => command
                .env("PGPASSWORD", PASSWORD)
                .env("PGCLIENTENCODING", "UTF8")
                .args(["-h", "127.0.0.1", "-p", &port, "-U", "app"]),
            Engine::MariaDb => command.env("MYSQL_PWD", PASSWORD).args([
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

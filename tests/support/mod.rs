//! A scratch home with a project in it, and a stand-in for an agent that calls the real hooks.
//!
//! Under root, every process drops to an unprivileged user, so that permissions mean something.

#![allow(dead_code, reason = "each test binary uses its own part")]

mod agent;
pub mod forem;
pub mod format_1;
mod stores;
mod tree;
pub mod waiting;

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;

use serde_json::Value;

pub type Tree = BTreeMap<PathBuf, String>;

pub const NOBODY: u32 = 65_534;
const PROGRAM_FOLDERS: &str = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin";

const FILES: &str = "
    mkdir -p ~/elsewhere/deep src docs data
    echo outer > ~/elsewhere/a.txt; echo inner > ~/elsewhere/deep/b.txt
    seq -f 'line %g' 40 > src/app.py; echo 'def helper(): pass' > src/util.py
    echo guide > docs/guide.md; echo faq > docs/faq.md; echo 'my notes' > notes.txt
    echo 'KEY=1' > .env; chmod 600 .env; head -c 70000 /dev/urandom > data/photo.jpg; ln -s src/util.py link";

const REPOSITORY: &str = "
    git config --global user.name dev; git config --global user.email dev@example.com
    git init -q -b main; printf '%s\\n' .env data/ node_modules/ > .gitignore
    mkdir -p node_modules/pad; echo pad > node_modules/pad/index.js
    git add .gitignore src docs link; git commit -qm one
    git checkout -qb topic; echo topic > src/topic.py; git add src; git commit -qm topic; git checkout -q main
    echo two >> docs/faq.md; git commit -qam two; echo three >> docs/faq.md; git commit -qam three; git tag v1
    echo first >> docs/guide.md; git stash -q; echo second >> docs/guide.md; git stash -q
    echo staged >> src/util.py; git add src/util.py; echo unstaged >> docs/guide.md";

/// A command that no analysis can see through, and that deletes `notes.txt`.
pub const OPAQUE_RM: &str = "eval \"$(echo ez abgrf.gkg | tr a-z n-za-m)\"";

/// `command` in a form that no analysis can see through.
pub fn opaque(command: &str) -> String {
    let rotate = |char: char| {
        if char.is_ascii_lowercase() {
            ((char as u8 - b'a' + 13) % 26 + b'a') as char
        } else {
            char
        }
    };
    format!(
        "eval \"$(echo {} | tr a-z n-za-m)\"",
        shlex::try_quote(&command.chars().map(rotate).collect::<String>()).unwrap()
    )
}

pub struct Sandbox {
    root: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub binary: PathBuf,
    pub env: BTreeMap<String, String>,
    said: Mutex<String>,
    calls: AtomicU32,
}

/// Whether a test that needs something this machine may lack can run. With `DOOVER_TEST_ALL` set, it has to.
pub fn can_run(needs: &str, is_there: bool) -> bool {
    assert!(
        is_there || std::env::var_os("DOOVER_TEST_ALL").is_none(),
        "this test needs {needs}"
    );
    if !is_there {
        // The harness names the thread after the test, and hides what `eprintln!` prints.
        let thread = std::thread::current();
        let test = thread.name().unwrap_or("a test");
        let notice = format!("skipped what needs {needs} in {test}\n");
        let _ = std::io::stderr().write_all(notice.as_bytes());
    }
    is_there
}

pub fn has_program(name: &str) -> bool {
    can_run(
        name,
        PROGRAM_FOLDERS
            .split(':')
            .any(|folder| Path::new(folder).join(name).exists()),
    )
}

/// For `LD_PRELOAD`. Its own program is not used, which fails if an earlier process with the same id was killed.
fn faketime_library() -> Option<String> {
    let path = format!(
        "/usr/lib/{}-linux-gnu/faketime/libfaketime.so.1",
        std::env::consts::ARCH
    );
    can_run("libfaketime", Path::new(&path).exists()).then_some(path)
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The built program, where an unprivileged user can run it.
fn shared_binary() -> &'static Path {
    static BINARY: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();
    BINARY.get_or_init(|| {
        let built = Path::new(env!("CARGO_BIN_EXE_doover"));
        let is_open = |folder: &Path| {
            folder
                .metadata()
                .is_ok_and(|found| found.mode() & 0o001 != 0)
        };
        if !is_root() || built.ancestors().all(is_open) {
            return built.to_owned();
        }
        let folder = tempfile::Builder::new()
            .prefix("test-bin-")
            .tempdir()
            .unwrap()
            .keep();
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
        assert!(
            Command::new("cp")
                .arg(built)
                .arg(&folder)
                .status()
                .unwrap()
                .success()
        );
        folder.join("doover")
    })
}

impl Sandbox {
    pub fn empty() -> Self {
        let root = tempfile::Builder::new()
            .prefix("sandbox-")
            .tempdir()
            .unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let project = home.join("project");
        std::fs::create_dir_all(&project).unwrap();
        for folder in [root.path(), &home, &project]
            .into_iter()
            .filter(|_| is_root())
        {
            std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let binary = shared_binary().to_owned();
        let path = format!("{}:{PROGRAM_FOLDERS}", binary.parent().unwrap().display());
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("DOOVER_HOME", home.join(".doover").to_str().unwrap()),
            ("PATH", &path),
            ("LANG", "C.UTF-8"),
            ("DOOVER_GC_EVERY", "0"),
            ("DOOVER_MIN_FREE_BYTES", "0"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            root,
            home,
            project,
            binary,
            env: env.into(),
            said: Mutex::default(),
            calls: AtomicU32::new(0),
        }
    }

    /// A project of plain files, and `~/elsewhere` outside it.
    pub fn new() -> Self {
        let sandbox = Self::empty();
        sandbox.sh(FILES);
        sandbox
    }

    /// The same, as a repository with branches, a tag, two stashes, and staged and unstaged work.
    pub fn with_git() -> Self {
        let sandbox = Self::new();
        sandbox.sh(REPOSITORY);
        sandbox
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    /// Sets the wall clock of all that runs from now on, as in `+2d`. False if that cannot be done here.
    #[must_use]
    pub fn set_clock(&mut self, offset: &str) -> bool {
        let Some(library) = faketime_library() else {
            return false;
        };
        self.set("LD_PRELOAD", &library);
        self.set("NO_FAKE_STAT", "1");
        self.set("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        self.set("FAKETIME", offset);
        true
    }

    pub fn store(&self) -> PathBuf {
        PathBuf::from(&self.env["DOOVER_HOME"])
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let cwd = [&self.project, &self.home]
            .into_iter()
            .find(|folder| folder.is_dir())
            .map_or(self.root.path(), |found| found);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(cwd)
            .stdin(Stdio::null());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// What the person types. No hook sees it.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("bash").args(["-ec", script]).output().unwrap();
        assert!(
            output.status.success(),
            "`{script}` failed: {}",
            text_of(&output)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Runs doover with `line` split as a shell would.
    pub fn run(&self, line: &str) -> Output {
        self.command(&self.binary)
            .args(shlex::split(line).unwrap())
            .output()
            .unwrap()
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> String {
        let output = self.run(line);
        assert_eq!(
            output.status.code(),
            Some(status),
            "doover {line}:\n{}",
            text_of(&output)
        );
        text_of(&output)
    }

    #[track_caller]
    pub fn doover(&self, line: &str) -> String {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let output = self.run(&format!("--json {line}"));
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("doover {line}:\n{}", text_of(&output)))
    }

    pub fn last_id(&self) -> i64 {
        self.json("log -n 1")[0]["id"].as_i64().unwrap()
    }

    pub fn read(&self, path: &str) -> Option<String> {
        std::fs::read(self.project.join(path))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn has(&self, path: &str) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Copies files of the manual's examples into the user's rules.
    pub fn install_example(&self, files: &[&str]) {
        self.sh("mkdir -p \"$DOOVER_HOME/registry.d\"");
        for file in files {
            let example = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("docs/examples")
                .join(file);
            std::fs::copy(example, self.store().join("registry.d").join(file)).unwrap();
        }
    }

    /// Every file in the store.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        self.sh("find \"$DOOVER_HOME\" -type f")
            .lines()
            .map(PathBuf::from)
            .collect()
    }

    pub fn store_holds(&self, text: &str) -> bool {
        let holds = |file: &PathBuf| {
            memchr::memmem::find(&std::fs::read(file).unwrap(), text.as_bytes()).is_some()
        };
        self.stored_files().iter().any(holds)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = Command::new("chmod")
            .args(["-R", "u+rwx"])
            .arg(self.root.path())
            .stderr(Stdio::null())
            .status();
    }
}

pub fn event_of(event: &str, payload: &Value, more: Value) -> String {
    let mut fields = payload.as_object().unwrap().clone();
    fields.extend(more.as_object().unwrap().clone());
    fields.insert("hook_event_name".to_owned(), event.into());
    Value::from(fields).to_string()
}

pub fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

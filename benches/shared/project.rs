//! A project in a scratch home, for the benchmarks that drive the console.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use crate::pty::Pty;

const DOOVER: &str = env!("CARGO_BIN_EXE_doover");

pub struct Project {
    _home: tempfile::TempDir,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Project {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("project")).unwrap();
        let env = [
            ("HOME", root.to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("DOOVER_GC_EVERY", "0"),
            ("DOOVER_MIN_FREE_BYTES", "0"),
            ("DOOVER_MAX_SNAPSHOT_MS", "0"),
        ];
        Self {
            folder: root.join("project"),
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            _home: home,
        }
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.folder.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn doover(&self, words: &[&str]) -> Command {
        let mut command = Command::new(DOOVER);
        command
            .args(words)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.folder);
        command
    }

    pub fn run(&self, words: &[&str]) {
        let output = self.doover(words).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn record(&self, line: &str) {
        self.run(&["run", "-c", line]);
    }

    pub fn open(&self) -> Pty {
        Pty::start(&[DOOVER], &self.folder, &self.env, (160, 45))
    }
}

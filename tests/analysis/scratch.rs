//! A scratch home with a project in it, and a short way to state what a line puts at risk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use doover::risk::{self, Access, Risk, Situation};
use tempfile::TempDir;

const FILES: [(&str, &str); 12] = [
    (".profile", ""),
    ("ext/a.txt", "a\n"),
    ("ext/b.txt", "b\n"),
    ("ext/my file.md", "spaced\n"),
    ("ext/sub/c.txt", "c\n"),
    ("proj/.git/HEAD", ""),
    ("proj/a.txt", "a\n"),
    ("proj/b.txt", "b\n"),
    ("proj/src/main.c", ""),
    ("proj/dist/app.js", ""),
    (
        "proj/package.json",
        r#"{"scripts": {"build": "tsc", "clean": "rm -rf dist"}}"#,
    ),
    (
        "proj/Makefile",
        "OUT = dist\nall:\n\ttrue\nclean:\n\t@$(RM) -r $(OUT)\n",
    ),
];

pub struct Scratch {
    _folder: TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub rules: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("SHELL", "/bin/bash"),
        ];
        let scratch = Self {
            project: home.join("proj"),
            rules: home.join("rules"),
            env: env
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into(),
            home,
            _folder: folder,
        };
        for (path, content) in FILES {
            scratch.write(path, content);
        }
        scratch
    }

    /// Writes a file, given from the home folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn situation(&self) -> Situation<'_> {
        Situation {
            cwd: &self.project,
            env: &self.env,
            user_rules: &self.rules,
            glob_time: None,
        }
    }

    pub fn risk(&self, line: &str) -> Risk {
        risk::of_command(line, &self.situation())
    }

    /// A path from the project, or with `~` from the home folder. Blanks become `_`.
    pub fn short(&self, path: &Path) -> String {
        let short = match (
            path.strip_prefix(&self.project),
            path.strip_prefix(&self.home),
        ) {
            (Ok(rest), _) if rest.as_os_str().is_empty() => ".".into(),
            (Ok(rest), _) => rest.to_owned(),
            (_, Ok(rest)) => Path::new("~").join(rest).components().collect(),
            _ => path.to_owned(),
        };
        short.to_string_lossy().replace(' ', "_")
    }

    /// The targets that are not guesses, and `project` and `repository` where those are saved.
    pub fn saved(&self, risk: &Risk) -> BTreeSet<String> {
        let targets = risk
            .targets
            .iter()
            .filter(|target| target.access != Access::Likely);
        let wide = [
            ("project", &risk.projects),
            ("repository", &risk.repositories),
        ];
        let wide = wide
            .into_iter()
            .filter(|(_, folders)| !folders.is_empty())
            .map(|(word, _)| word.to_owned());
        targets
            .map(|target| self.short(&target.path))
            .chain(wide)
            .collect()
    }
}

pub fn words(list: &str) -> BTreeSet<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

impl Scratch {
    /// Asserts, for each line, exactly what [`Scratch::saved`] gives.
    #[track_caller]
    pub fn check(&self, rows: &[(&str, &str)]) {
        let wrong = rows.iter().filter_map(|(line, wanted)| {
            let saved = self.saved(&self.risk(line));
            (saved != words(wanted))
                .then(|| format!("{line:?}\n  wanted {wanted}\n  got {saved:?}"))
        });
        let wrong: Vec<String> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    pub fn with_access(&self, line: &str, access: Access) -> BTreeSet<String> {
        let targets = self
            .risk(line)
            .targets
            .into_iter()
            .filter(|target| target.access == access);
        targets
            .map(|target| self.short(&target.path.canonicalize().unwrap_or(target.path)))
            .collect()
    }

    pub fn write_script(&self, path: &str, content: &str) {
        self.write(path, content);
        fs::set_permissions(self.home.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

//! Seeded random changes, with kills and overflows.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rustix::fs::{CWD, RenameFlags};

use super::rig::{FOR_FOLDERS_ONLY, PLENTY, Rig};
use crate::store::Store;

const ROUNDS: usize = 40;

struct Changer {
    random: Rng,
    story: String,
    /// Where folders were last made or moved to.
    recent: Vec<PathBuf>,
}

impl Changer {
    /// A folder that may well exist, in the project or now and then outside.
    fn folder(&mut self, rig: &Rig) -> PathBuf {
        if self.random.u8(..3) == 0
            && let Some(recent) = self.random.choice(&self.recent)
        {
            return recent.clone();
        }
        let is_outside = self.random.u8(..8) == 0;
        let mut path = if is_outside {
            &rig.outside
        } else {
            &rig.project
        }
        .clone();
        for _ in 0..self.random.choice([1, 2, 2, 2, 2, 3]).unwrap() {
            match self.random.u8(..12) {
                0 => path.push("target"),
                1 => path.push("dist"),
                _ => path.push(format!("d{}", self.random.u8(..6))),
            }
        }
        path
    }

    fn file(&mut self, rig: &Rig) -> PathBuf {
        self.folder(rig).join(format!("f{}", self.random.u8(..7)))
    }

    /// Many changes fail for want of their file, as an agent's do.
    fn change(&mut self, rig: &mut Rig, limit: usize) -> io::Result<()> {
        let [file, other_file] = [(); 2].map(|()| self.file(rig));
        let [folder, other_folder] = [(); 2].map(|()| self.folder(rig));
        let text = self.random.u32(10_000..100_000).to_string();
        let rule = self
            .random
            .choice(["", "dist", "target", "!target"])
            .unwrap();
        let kind = self.random.u8(..22);
        self.story +=
            &format!("\n{kind}: {file:?} {other_file:?} {folder:?} {other_folder:?} {rule}");
        match kind {
            0..=2 => fs::write(file, text),
            3 => fs::File::options()
                .append(true)
                .open(file)?
                .write_all(b"more"),
            4 => fs::remove_file(file),
            5 => fs::rename(file, other_file),
            6 | 7 => fs::rename(folder, other_folder.join(&text))
                .map(|()| self.remember(other_folder.join(text))),
            8 => fs::rename(folder, other_folder),
            9 => exchange(&folder, &other_folder).map(|()| self.remember(folder)),
            10 => exchange(&folder, &file),
            11 => fs::remove_dir_all(folder.join("d1")),
            12 | 13 => {
                fill(&folder.join("d1"), &text).map(|()| self.remember(folder.join("d1/d2")))
            }
            14 => fs::set_permissions(file, fs::Permissions::from_mode(0o750)),
            15 => fs::set_permissions(folder, fs::Permissions::from_mode(0o750)),
            16 => symlink(rig.outside.join("f0"), folder.join("link")),
            // Only a watch on the file itself hears of a link that is made from outside, or does not last.
            17 if limit == PLENTY => {
                fs::hard_link(file, &other_file).and_then(|()| fs::write(other_file, text))
            }
            17 => fs::hard_link(rig.outside.join("f0"), folder.join("linked")),
            18 => fs::write(rig.outside.join("f0"), text),
            19 => fs::write(folder.with_file_name(".gitignore"), rule),
            20 if self.random.bool() => fs::write(rig.path(".git/info/exclude"), rule),
            20 => fill(&folder.join(".git"), &text),
            _ => {
                rig.tracked = vec![folder.with_file_name("target")];
                Ok(())
            }
        }
    }

    fn remember(&mut self, folder: PathBuf) {
        self.recent.insert(0, folder);
        self.recent.truncate(4);
    }

    fn mishap(&mut self, rig: &mut Rig) {
        let kind = self.random.u8(..60);
        self.story += &format!("\nmishap {kind}");
        match kind {
            0 => rig.restart_watcher(),
            1 => rig.watcher = None,
            2 => rig.overflow(),
            3 => {
                let store = Store::open(&rig.settings).unwrap();
                store.caches().drop_tree(&self.folder(rig)).unwrap();
            }
            _ => {}
        }
    }
}

fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(
        CWD,
        one,
        CWD,
        other,
        RenameFlags::EXCHANGE,
    )?)
}

fn fill(folder: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder.join("d2/d3"))?;
    let files = ["f1", "d2/f2", "d2/d3/f3"];
    files
        .iter()
        .try_for_each(|file| fs::write(folder.join(file), text))
}

fn run(seed: u64, limit: usize) {
    let Some(mut rig) = Rig::new(limit) else {
        return;
    };
    let mut changer = Changer {
        random: Rng::with_seed(seed),
        story: format!("seed {seed}"),
        recent: Vec::new(),
    };
    let mut hinted = 0;
    for _ in 0..ROUNDS {
        if changer.random.bool() {
            rig.settle();
        }
        if rig.watcher.is_none() {
            rig.restart_watcher();
        }
        for _ in 0..changer.random.usize(1..5) {
            changer.mishap(&mut rig);
            let _ = changer.change(&mut rig, limit);
        }
        changer.story += "\nscan";
        hinted += usize::from(rig.compare(&changer.story));
        // A folder that lost its watch looks right until something changes in it.
        if let Some(folder) = changer.recent.first().filter(|_| changer.random.bool()) {
            rig.settle();
            let _ = fs::write(folder.join("f1"), &changer.story);
            rig.compare(&format!("{}\nand a write in {folder:?}", changer.story));
        }
    }
    assert!(
        hinted > ROUNDS / 4,
        "seed {seed}: only {hinted} scans were spared the walk"
    );
}

/// `DOOVER_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("DOOVER_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn a_hinted_scan_equals_a_walk() {
    seeds().for_each(|seed| run(seed, PLENTY));
}

#[test]
fn a_hinted_scan_equals_a_walk_when_only_folders_are_watched() {
    seeds().for_each(|seed| run(1_000 + seed, FOR_FOLDERS_ONLY));
}

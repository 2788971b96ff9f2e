//! Full disks, mount points and file systems that clone, each on a small real one. Mounting takes root.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{NOBODY, OPAQUE_RM, Sandbox, can_run, format_1, is_root};

pub struct Volume {
    at: PathBuf,
    _image: Option<tempfile::TempPath>,
}

impl Volume {
    fn mount(kind: &str, megabytes: u32, at: PathBuf) -> Option<Self> {
        let script = format!(
            "truncate -s {megabytes}M \"$1\" && mkfs.{kind} -q \"$1\" && mkdir -p \"$2\" && mount -o loop \"$1\" \"$2\" \
             && rm -rf \"$2/lost+found\" && chown {NOBODY}:{NOBODY} \"$2\""
        );
        Self::on_new_image(kind, &script, at)
    }

    /// It ignores case, as a Mac's disk does, and refuses to set times.
    fn ignoring_case(backing: &Path, at: PathBuf) -> Option<Self> {
        let server = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/fold_case.py");
        let script = format!("/usr/bin/python3 {server:?} \"$1\" \"$2\" >/dev/null 2>&1");
        Self::by_script("python3-fusepy", &script, backing, at)
    }

    /// It can be filled to its last page, and no page of it is the machine's disk.
    pub fn in_memory(megabytes: u32, at: PathBuf) -> Option<Self> {
        let options =
            format!("size={megabytes}m,nr_inodes=100000,uid={NOBODY},gid={NOBODY},mode=700");
        let script = format!("mkdir -p \"$2\" && mount -t tmpfs -o {options} \"$1\" \"$2\"");
        Self::by_script("tmpfs", &script, "tmpfs".as_ref(), at)
    }

    pub fn bind(source: &Path, at: PathBuf) -> Option<Self> {
        Self::by_script("a file", "mount --bind \"$1\" \"$2\"", source, at)
    }

    fn on_new_image(kind: &str, script: &str, at: PathBuf) -> Option<Self> {
        let image = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut volume = Self::by_script(kind, script, &image, at)?;
        volume._image = Some(image);
        Some(volume)
    }

    fn by_script(kind: &str, script: &str, source: &Path, at: PathBuf) -> Option<Self> {
        let mut mount = Command::new("sh");
        mount.args(["-c", script, "sh"]).arg(source).arg(&at);
        let is_mounted = is_root() && mount.output().is_ok_and(|output| output.status.success());
        can_run(&format!("root, to mount {kind}"), is_mounted).then_some(Self { at, _image: None })
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.at).status();
    }
}

pub fn fill(sandbox: &Sandbox, folder: &str) {
    sandbox.sh(&format!(
        "cd {folder}; for size in 1M 4k 1k; do dd if=/dev/zero of=filler$size bs=$size 2>/dev/null || sync; done"
    ));
}

fn with_store_on_a_small_disk() -> Option<(Volume, Sandbox)> {
    let mut sandbox = Sandbox::new();
    let volume = Volume::mount("ext4", 16, sandbox.home.join("disk"))?;
    sandbox.set("DOOVER_HOME", volume.at.join("store").to_str().unwrap());
    Some((volume, sandbox))
}

#[test]
fn with_the_stores_disk_full_log_and_undo_still_work() {
    let Some((_volume, sandbox)) = &with_store_on_a_small_disk() else {
        return;
    };
    sandbox.agent("rm -r docs; echo agent > notes.txt");
    fill(sandbox, "~/disk");
    sandbox.perform(&sandbox.shell_call("rm data/photo.jpg"));
    assert!(sandbox.said().contains("systemMessage"));
    assert!(sandbox.doover("log").contains("rm -r docs"));
    sandbox.doover("undo 1");
    assert_eq!(
        (
            sandbox.read("notes.txt").unwrap(),
            sandbox.has("docs/faq.md")
        ),
        ("my notes\n".to_owned(), true)
    );
}

#[test]
fn with_no_room_to_save_what_it_replaces_undo_says_what_to_free() {
    let Some((_volume, sandbox)) = &with_store_on_a_small_disk() else {
        return;
    };
    sandbox.agent("rm -r docs; echo agent > notes.txt");
    sandbox.sh("head -c 3000000 /dev/urandom > notes.txt");
    fill(sandbox, "~/disk");
    let refusal = sandbox.exits(1, "undo 1 --force");
    assert!(
        refusal.contains("Nothing was changed. Free 3.9 MiB"),
        "{refusal}"
    );
    assert!(!sandbox.has("docs"));
    sandbox.sh("rm ~/disk/filler*");
    sandbox.doover("undo 1 --force");
}

#[test]
fn capture_stops_at_the_floor_of_a_real_disk() {
    let Some((volume, sandbox)) = &mut with_store_on_a_small_disk() else {
        return;
    };
    sandbox.set("DOOVER_MIN_FREE_BYTES", "6MB");
    sandbox.sh("for n in $(seq 30); do head -c 500000 /dev/urandom > data/$n; done");
    sandbox.agent("truncate -s 0 data/*");
    assert!(doover::disk::free_bytes(&volume.at).unwrap() >= 6_000_000);
    sandbox.exits(4, "undo");
    assert!(sandbox.sh("find data -size +1").lines().count() > 5);
}

#[test]
fn with_the_projects_disk_full_the_files_stay_as_they_were() {
    let sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 16, sandbox.project.join("disk")) else {
        return;
    };
    sandbox.sh("cd disk; mkdir big; head -c 3000000 /dev/urandom > big/a; echo old > small");
    sandbox.agent("rm -r disk/big notes.txt; echo new > disk/small");
    fill(&sandbox, "disk");
    sandbox.sh("truncate -s -500000 disk/filler1M");
    let full = sandbox.tree();
    assert!(
        sandbox
            .exits(1, "undo")
            .contains("is full, so nothing was changed")
    );
    sandbox.assert_tree(&full, "after the failure");
    sandbox.sh("rm disk/filler*");
    sandbox.doover("undo");
    assert!(sandbox.has("disk/big/a"));
}

#[test]
fn a_mount_point_inside_the_target() {
    let sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 64, sandbox.project.join("data/disk")) else {
        return;
    };
    sandbox.sh("cp -r docs data/disk; head -c 17000000 /dev/urandom > data/disk/large");
    sandbox.assert_round_trip("rm -rf data");
}

#[test]
fn a_store_on_another_file_system_than_its_shelter_is_copied_there_and_back() {
    let sandbox = Sandbox::empty();
    let Some(_volume) = Volume::mount("ext4", 32, sandbox.home.clone()) else {
        return;
    };
    sandbox.sh("mkdir ~/project; cd ~/project; echo notes > notes.txt; head -c 200000 /dev/urandom > photo");
    let before = sandbox.tree();
    sandbox.agent("rm photo");
    sandbox.agent("rm -rf ~/* ~/.[a-z]*");
    sandbox.doover("undo --since 1");
    sandbox.assert_tree(&before, "after undo");
    assert!(sandbox.store().join("history.db").exists());
}

#[test]
fn large_files_are_cloned_where_the_file_system_can() {
    for kind in ["btrfs", "xfs"] {
        let sandbox = Sandbox::empty();
        let Some(_volume) = Volume::mount(kind, 320, sandbox.home.clone()) else {
            return;
        };
        sandbox.sh(
            "mkdir ~/project; cd ~/project; echo notes > notes.txt; head -c 40000000 /dev/urandom > large; sync -f .",
        );
        let free = || {
            (
                sandbox.sh("sync -f ."),
                doover::disk::free_bytes(&sandbox.home).unwrap(),
            )
                .1
        };
        let at_first = free();
        sandbox.assert_round_trip(&format!("{OPAQUE_RM}; echo more >> large"));
        assert!(at_first - free() < 20_000_000, "{kind} holds a second copy");
    }
}

#[test]
fn a_full_disk_stops_a_rewrite_in_place_before_it_begins() {
    let sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 16, sandbox.home.join("disk")) else {
        return;
    };
    sandbox.sh("cd ~/disk; head -c 4M /dev/urandom > file; ln file twin");
    sandbox.agent("echo agent > ~/disk/file");
    fill(&sandbox, "~/disk");
    sandbox.sh("truncate -s -5M ~/disk/filler1M");
    assert!(sandbox.exits(4, "undo").contains("No space"));
    assert_eq!(sandbox.sh("cat ~/disk/twin"), "agent\n");
    sandbox.sh("rm ~/disk/filler*");
    sandbox.doover("undo");
    assert_eq!(sandbox.sh("wc -c < ~/disk/twin"), "4194304\n");
}

#[test]
fn a_file_that_is_itself_a_mount_is_written_in_place() {
    let sandbox = Sandbox::new();
    let source = sandbox.home.join("elsewhere/a.txt");
    let Some(_mount) = Volume::bind(&source, sandbox.project.join("notes.txt")) else {
        return;
    };
    sandbox.assert_round_trip("echo agent > notes.txt");
}

#[test]
fn on_another_disk_with_no_room_files_are_held_there() {
    let mut sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 16, sandbox.home.join("disk")) else {
        return;
    };
    sandbox.sh("mkdir ~/disk/takes; for n in $(seq 10); do head -c 1M /dev/urandom > ~/disk/takes/$n; done");
    sandbox.set("DOOVER_MIN_FREE_BYTES", "900000TB");
    sandbox.assert_round_trip("rm -r ~/disk/takes");
    assert_eq!(sandbox.sh("ls -A ~/disk"), "takes\n");
}

fn on_a_disk_that_ignores_case() -> Option<(Volume, Sandbox)> {
    let sandbox = Sandbox::empty();
    sandbox.sh("mkdir ~/../backing");
    let backing = sandbox.home.with_file_name("backing");
    let volume = Volume::ignoring_case(&backing, sandbox.project.clone())?;
    sandbox.sh("mkdir Dir; echo old | tee Readme.md Dir/a.txt");
    Some((volume, sandbox))
}

#[test]
fn names_that_differ_only_in_case_are_told_apart() {
    let Some((_volume, sandbox)) = &on_a_disk_that_ignores_case() else {
        return;
    };
    for command in [
        "rm README.MD",
        "rm dir/A.TXT",
        "rm Readme.md && echo new > README.md",
        "mv Readme.md x && mv x README.md",
        "mv Dir x && mv x dir",
        &crate::support::opaque("mv Readme.md x; mv x readme.md"),
    ] {
        sandbox.assert_round_trip(command);
    }
}

#[test]
fn skipping_conflicts_never_removes_the_only_file_under_another_spelling() {
    let Some((_volume, sandbox)) = &on_a_disk_that_ignores_case() else {
        return;
    };
    sandbox.agent("rm Readme.md && echo new > README.md");
    sandbox.sh("echo mine >> README.md");
    sandbox.exits(3, "undo");
    sandbox.exits(4, "undo --skip-conflicts");
    assert_eq!(
        sandbox.sh("ls; cat README.md"),
        "Dir\nREADME.md\nnew\nmine\n"
    );
    sandbox.doover("undo 1 --force");
    assert_eq!(sandbox.sh("ls; cat Readme.md"), "Dir\nReadme.md\nold\n");
}

#[test]
fn an_upgrade_waits_for_room_and_loses_nothing() {
    let mut sandbox = format_1::busy_store();
    let Some(volume) = Volume::mount("ext4", 96, sandbox.home.join("disk")) else {
        return;
    };
    sandbox.sh("cp -a ~/.doover ~/disk/store; rm -r ~/.doover");
    sandbox.set("DOOVER_HOME", volume.at.join("store").to_str().unwrap());
    fill(&sandbox, "~/disk");
    let mut refusals = 0;
    while !sandbox.run("status").status.success() {
        refusals += 1;
        assert!(refusals < 200);
        sandbox.sh("truncate -s -8192 ~/disk/filler1M; sync -f ~/disk");
    }
    assert!(refusals > 3);
    sandbox.sh("rm ~/disk/filler*");
    format_1::assert_all_comes_back(&sandbox);
}

#[test]
fn a_cleanup_makes_room_on_a_full_disk() {
    let Some((_volume, sandbox)) = &with_store_on_a_small_disk() else {
        return;
    };
    sandbox.sh("head -c 3000000 /dev/urandom > old");
    sandbox.agent("rm old");
    sandbox.let_hours_pass(8 * 24);
    sandbox.agent("rm -r data");
    fill(sandbox, "~/disk");
    assert_eq!(sandbox.json("gc")["actions_erased"], 1);
    sandbox.doover("undo");
    assert!(sandbox.has("data/photo.jpg"));
}

#[test]
fn the_shelter_leaves_the_other_doovers_store_and_what_it_has_no_time_for() {
    let mut sandbox = Sandbox::empty();
    let Some(_volume) = Volume::mount("ext4", 128, sandbox.home.clone()) else {
        return;
    };
    sandbox.sh("mkdir ~/project; cd ~/project; head -c 15000000 /dev/urandom > large");
    let before = sandbox.tree();
    sandbox.agent("echo small > large");
    sandbox.sh("cd ~/.doover; mkdir store; echo theirs | tee store/object > journal.db");
    for time in ["5000", "1"] {
        sandbox.set("DOOVER_MAX_SNAPSHOT_MS", time);
        let call = sandbox.shell_call("rm -rf ~/.doover");
        let said = sandbox.before(&call);
        let shelter = said
            .split_once("waits in ")
            .unwrap()
            .1
            .split_once(". ")
            .unwrap()
            .0;
        let sheltered = sandbox.sh(&format!(
            "cd {shelter}; find . -name 'journal*' -o -name store -o -size +10M"
        ));
        assert_eq!(
            sheltered.lines().count(),
            usize::from(time != "1"),
            "{sheltered}"
        );
        sandbox.doover("gc");
        sandbox.fire("PermissionDenied", &call, serde_json::json!({}));
        assert_eq!(
            sandbox.sh("cd ~/.doover; cat store/object journal.db"),
            "theirs\ntheirs\n"
        );
    }
    sandbox.doover("gc");
    sandbox.doover("undo 1");
    sandbox.assert_tree(&before, "after undo");
}

#[test]
fn a_file_held_on_another_disk_outlives_the_index_and_even_the_log() {
    let sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 64, sandbox.home.join("disk")) else {
        return;
    };
    sandbox.sh("cd ~/disk; for f in one two; do head -c 17000000 /dev/urandom > $f; done; cp one two ~/elsewhere");
    sandbox.agent("rm ~/disk/one");
    sandbox.agent("rm ~/disk/two");
    sandbox
        .sh("rm ~/.doover/history.db*; doover gc; doover undo 1; cmp ~/disk/one ~/elsewhere/one");
    sandbox
        .sh("rm ~/.doover/history.*; doover gc; cmp ~/.doover/ruined-*/held-1/* ~/elsewhere/two");
}

#[test]
fn files_held_in_a_git_folder_outlive_its_deletion() {
    let sandbox = Sandbox::new();
    let Some(_volume) = Volume::mount("ext4", 32, sandbox.home.join("disk")) else {
        return;
    };
    sandbox.sh("cd ~/disk; mkdir .git; echo one > video; truncate -s 17M video");
    sandbox.agent("rm ~/disk/video");
    sandbox.sh("ls ~/disk/.git/.doover-held-*/*");
    sandbox.agent("rm -rf ~/disk/.git");
    assert_eq!(sandbox.sh("cat ~/disk/.doover-held-*/.gitignore"), "*\n");
    sandbox.doover("undo 1");
    assert_eq!(sandbox.sh("head -n 1 ~/disk/video"), "one\n");
}

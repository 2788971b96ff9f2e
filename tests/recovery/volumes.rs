//! Full disks, mount points and file systems that clone, each on a small real one. Mounting takes root.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{NOBODY, OPAQUE_RM, Sandbox, can_run, is_root};

struct Volume {
    at: PathBuf,
    _image: tempfile::TempPath,
}

impl Volume {
    fn mount(kind: &str, megabytes: u32, at: PathBuf) -> Option<Self> {
        let image = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let script = "truncate -s \"$2\"M \"$3\" && mkfs.$1 -q \"$3\" && mkdir -p \"$4\" && mount -o loop \"$3\" \"$4\" && rm -rf \"$4/lost+found\" && chown $5:$5 \"$4\"";
        let mut mount = Command::new("sh");
        mount
            .args(["-c", script, "sh", kind, &megabytes.to_string()])
            .arg(&image)
            .arg(&at)
            .arg(NOBODY.to_string());
        let is_mounted = is_root() && mount.output().is_ok_and(|output| output.status.success());
        can_run(&format!("root, to mount {kind}"), is_mounted).then_some(Self { at, _image: image })
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.at).status();
    }
}

fn fill(sandbox: &Sandbox, folder: &str) {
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
    sandbox.agent("rm -r data");
    assert!(doover::disk::free_bytes(&volume.at).unwrap() >= 6_000_000);
    sandbox.exits(4, "undo");
    assert!(sandbox.sh("ls data").lines().count() > 5);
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

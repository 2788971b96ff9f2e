//! A scan that follows the watcher must find what a walk finds.

mod random;
mod rig;

use std::fs;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use super::server::Watcher;
use rig::{FOR_FOLDERS_ONLY, PLENTY, Rig, write};

/// Runs `test` on a project whose watcher is ready.
fn with_rig(limit: usize, test: impl FnOnce(&mut Rig)) {
    if let Some(mut rig) = Rig::new(limit) {
        rig.settle();
        test(&mut rig);
    }
}

/// A file that is mapped into memory, as a database's is. Its descriptor is closed.
struct Mapping(*mut u8);

impl Mapping {
    const PAGE: usize = 64 << 10;
    const BYTES: usize = 64 * Self::PAGE;

    fn of(path: &Path) -> Self {
        let mut options = fs::File::options();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .open(path)
            .unwrap();
        file.set_len(Self::BYTES as u64).unwrap();
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let anywhere = std::ptr::null_mut();
        // SAFETY: a new mapping overlaps nothing.
        let start = unsafe {
            libc::mmap(
                anywhere,
                Self::BYTES,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        assert_ne!(start, libc::MAP_FAILED);
        Self(start.cast())
    }

    /// Only the first write to a part of the file gives it a new stamp.
    fn write(&self, page: usize) {
        assert!(page * Self::PAGE < Self::BYTES);
        // SAFETY: the address is within the mapping.
        unsafe { self.0.add(page * Self::PAGE).write_volatile(1) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing else refers to the mapping.
        unsafe { libc::munmap(self.0.cast(), Self::BYTES) };
    }
}

#[test]
fn an_edit_spares_the_walk() {
    with_rig(FOR_FOLDERS_ONLY, |rig| {
        for path in [
            "d1/d1/f1",
            "d2/dist/d1/f1",
            "d1/target/f2",
            "d3/new/deep/f1",
        ] {
            rig.write(path, "second");
            assert!(rig.compare(path));
            rig.settle();
        }
    });
}

#[test]
fn after_an_overflow_or_a_new_watcher_one_scan_walks() {
    with_rig(PLENTY, |rig| {
        rig.overflow();
        rig.write("d1/d1/f1", "after the overflow");
        assert!(!rig.compare("an overflow"));
        rig.settle();
        assert!(rig.compare("the overflow has passed"));
        rig.write("d2/d2/f2", "before the kill");
        rig.restart_watcher();
        assert!(!rig.compare("a kill"));
    });
}

#[test]
fn a_write_through_another_name_is_found() {
    with_rig(FOR_FOLDERS_ONLY, |rig| {
        fs::hard_link(rig.path("d1/d1/f1"), rig.path("d2/d2/twin")).unwrap();
        fs::hard_link(rig.outside.join("f0"), rig.path("d3/d3/shared")).unwrap();
        rig.write("d2/d2/twin", "through the new name");
        rig.compare("new links");
        rig.settle();
        write(&rig.outside.join("f0"), "from outside");
        assert!(rig.compare("a write from outside"));
    });
    with_rig(PLENTY, |rig| {
        let passing = rig.outside.join("passing");
        fs::hard_link(rig.path("d1/d1/f1"), &passing).unwrap();
        write(&passing, "through a name that does not last");
        fs::remove_file(passing).unwrap();
        assert!(rig.compare("a passing link"));
    });
}

#[test]
fn a_write_to_mapped_memory_is_found() {
    with_rig(FOR_FOLDERS_ONLY, |rig| {
        fs::create_dir(rig.path("d0/new")).unwrap();
        let files = [
            rig.path("d1/d1/f1"),
            rig.path("d0/new/db"),
            rig.path("d2/d2/f2"),
        ];
        let mappings = files.map(|file| Mapping::of(&file));
        fs::rename(rig.path("d2/d2/f2"), rig.path("d3/d3/moved")).unwrap();
        for page in [0, 63] {
            rig.settle();
            mappings.iter().for_each(|mapping| mapping.write(page));
            assert!(rig.compare("writes to memory"));
        }
    });
}

#[test]
fn changed_ignore_rules_are_followed() {
    with_rig(PLENTY, |rig| {
        let rules = rig.outside.join("rules");
        write(&rules, "");
        std::os::unix::fs::symlink(&rules, rig.path("d1/.gitignore")).unwrap();
        for (file, text) in [
            (rig.path(".gitignore"), "dist"),
            (rig.path(".git/info/exclude"), "target"),
            (rules, "!target"),
        ] {
            rig.settle();
            write(&file, text);
            rig.compare(text);
            rig.settle();
            rig.write("d1/target/d1/f1", text);
            assert!(rig.compare("a write below a build folder"));
        }
    });
}

#[test]
fn a_project_that_needs_half_of_the_watches_is_not_watched() {
    if let Some(mut rig) = Rig::new(80) {
        assert!(!rig.compare("too few watches"));
        assert!(rig.watcher.is_none());
    }
}

#[test]
fn a_project_has_one_watcher_which_ends_when_it_is_idle() {
    with_rig(PLENTY, |rig| {
        let start = |rig: &Rig| Watcher::start(&rig.settings.home, &rig.project, PLENTY).unwrap();
        assert!(start(rig).is_none());
        let watcher = rig.watcher.take().unwrap();
        watcher.run(Duration::from_millis(1)).unwrap();
        assert!(start(rig).is_some());
    });
}

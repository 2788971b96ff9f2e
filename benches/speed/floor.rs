//! The bare system calls, as processes of their own.

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use rayon::prelude::*;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};

const WALK: &str = "--floor-walk";
const COPY: &str = "--floor-copy";

/// One `stat` for each entry, in parallel.
pub fn walk(tree: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(WALK).arg(tree);
    command
}

/// Every file read in parallel and appended to one file, which is then synced.
pub fn copy(tree: &Path, to: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(COPY).arg(tree).arg(to);
    command
}

pub fn run_if_asked() -> bool {
    let words: Vec<String> = std::env::args().collect();
    match &words[..] {
        [_, verb, tree] if verb == WALK => visit(File::open(tree).unwrap().as_fd(), &|_, _| {}),
        [_, verb, tree, to] if verb == COPY => {
            let pack = Mutex::new(File::create(to).unwrap());
            visit(File::open(tree).unwrap().as_fd(), &|folder, name| {
                let mut bytes = Vec::new();
                File::from(
                    rustix::fs::openat(folder, name, OFlags::RDONLY, Mode::empty()).unwrap(),
                )
                .read_to_end(&mut bytes)
                .unwrap();
                pack.lock().unwrap().write_all(&bytes).unwrap();
            });
            pack.into_inner().unwrap().sync_data().unwrap();
        }
        _ => return false,
    }
    true
}

fn visit(folder: BorrowedFd, each_file: &(impl Fn(BorrowedFd, &CStr) + Sync)) {
    let entries: Vec<_> = Dir::read_from(folder)
        .unwrap()
        .flatten()
        .filter(|entry| ![c".", c".."].contains(&entry.file_name()))
        .collect();
    entries.par_iter().for_each(|entry| {
        let name = entry.file_name();
        match FileType::from_raw_mode(
            rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
                .unwrap()
                .st_mode,
        ) {
            FileType::Directory => visit(
                rustix::fs::openat(folder, name, OFlags::DIRECTORY, Mode::empty())
                    .unwrap()
                    .as_fd(),
                each_file,
            ),
            FileType::RegularFile => each_file(folder, name),
            _ => {}
        }
    });
}

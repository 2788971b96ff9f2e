//! The system calls that capture and restore share, each with its macOS twin or portable path.

mod content;
mod deadline;
mod entry;
mod folder;
mod open_files;
mod process;
mod space;
mod spelling;
mod sync;

use std::fs::{DirBuilder, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use content::{
    CHUNK, chunks_with_data, hash_bytes, hash_file, hash_in_chunks, hash_of_chunk, hash_of_chunks,
    write_at,
};
pub use deadline::{Deadline, put_off_alarm};
pub use entry::{
    TICK, is_settled, is_systems_own, node_of, now_ns, open_file, read_link, read_xattrs, stat_at,
    stat_open, write_xattrs,
};
pub use folder::{
    holds_no_file, list_names, list_where, open_child, open_folder, open_parent, open_to_list,
    resolve, resolve_parents, tracks_changes,
};
pub use open_files::{OpenFiles, Process};
pub use process::{output_within, spawn_detached};
pub use space::{Mount, free_bytes, is_full, mount_of, reserve_space};
pub use spelling::Spellings;
pub use sync::{CAN_SYNC_VOLUME, flush, start_writeback, sync_volume, write_through};

/// The names of doover's files that stand beside the user's during a restore start with this.
pub const TEMP_PREFIX: &str = ".doover-tmp-";

/// The name of a holding folder on another disk than the store's starts with this.
pub const HOLDING_PREFIX: &str = ".doover-held-";

/// Folders nested more deeply than this are not entered.
pub const MAX_DEPTH: usize = 3_000;

/// Runs `work` on the threads that walk and copy, whose stacks can hold [`MAX_DEPTH`] levels.
pub fn on_workers<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match start_workers() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// A new thread can wait milliseconds for a core, so it pays to start them before they are needed.
pub fn start_workers() -> Option<&'static rayon::ThreadPool> {
    static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
    let pool = POOL.get_or_init(|| {
        raise_open_file_limit();
        let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(8));
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(128 << 20)
            .build()
            .ok()
    });
    pool.as_ref()
}

/// A walk holds one descriptor for each level.
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(10_000);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                ..limit
            },
        );
    }
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options for a file that only its owner may read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

pub fn write_private(path: &Path, text: &str) -> io::Result<()> {
    io::Write::write_all(
        &mut private_file().truncate(true).open(path)?,
        text.as_bytes(),
    )
}

/// False also on a disk that is mounted read-only, as the home is in a client's sandbox.
pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Tries `lock` until it succeeds or `patience` runs out.
pub fn wait_for_lock(
    patience: Duration,
    lock: impl Fn() -> Result<(), TryLockError>,
) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(1))
            }
            result => return Ok(result?),
        }
    }
}

/// The time since the machine started, which no one can set.
pub fn uptime() -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    #[cfg(target_os = "linux")]
    let counts_sleep = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let counts_sleep = ClockId::Monotonic;
    clock_gettime(counts_sleep).try_into().unwrap_or_default()
}

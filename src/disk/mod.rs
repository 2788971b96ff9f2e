//! The system calls that capture and restore share, each with its macOS twin or portable path.

mod content;
mod deadline;
mod entry;
mod folder;
mod open_files;
mod own_files;
mod process;
mod space;
mod spelling;
mod sync;
mod workers;

use std::time::Duration;

pub use content::{
    CHUNK, Zeros, chunks_with_data, hash_bytes, hash_each_chunk, hash_file, hash_in_chunks,
    hash_of_chunk, hash_of_chunks, write_at,
};
pub use deadline::{Deadline, put_off_alarm};
pub use entry::{
    TICK, is_settled, is_systems_own, look, node_of, now_ns, open_file, read_link, read_xattrs,
    stat_at, stat_open, topmost_missing, write_xattrs,
};
pub use folder::{
    entries_in, holds_no_file, list_names, list_where, open_child, open_child_to_search,
    open_folder, open_parent, open_to_list, resolve, resolve_parents, tracks_changes,
};
pub use open_files::{OpenFiles, Process, has_a_writer};
pub use own_files::{
    age_of, create_private_folder, is_private, is_writable, private_file, wait_for_lock,
    write_private,
};
pub use process::{find_program, on_path, output_within, spawn_detached};
pub use space::{Mount, free_bytes, is_full, mount_of, reserve_space};
pub use spelling::Spellings;
pub use sync::{CAN_SYNC_VOLUME, flush, start_writeback, sync_volume, write_through};
pub use workers::{on_workers, share_out, start_workers};

/// The names of doover's files that stand beside the user's during a restore start with this.
pub const TEMP_PREFIX: &str = ".doover-tmp-";

/// The name of a holding folder on another disk than the store's starts with this.
pub const HOLDING_PREFIX: &str = ".doover-held-";

/// Folders nested more deeply than this are not entered.
pub const MAX_DEPTH: usize = 3_000;

/// The time since the machine started, which no one can set.
pub fn uptime() -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    #[cfg(target_os = "linux")]
    let counts_sleep = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let counts_sleep = ClockId::Monotonic;
    clock_gettime(counts_sleep).try_into().unwrap_or_default()
}

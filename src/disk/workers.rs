//! The threads that walk and copy.

use std::sync::OnceLock;

use rayon::prelude::*;

static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();

/// Runs `work` on the threads that walk and copy, whose stacks can hold [`super::MAX_DEPTH`] levels.
pub fn on_workers<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match start_workers() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Like `map`. It stays on this thread until someone has found enough to do to start the workers.
pub fn share_out<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let mut items = items.into_iter();
    let mut results = Vec::new();
    let is_worker = rayon::current_thread_index().is_some();
    while items.len() > 0 {
        // Even a single item goes to a worker, since it may lead deeper than this thread's stack allows.
        if POOL.get().is_some() && (items.len() > 1 || !is_worker) {
            let rest: Vec<T> = items.collect();
            on_workers(|| results.par_extend(rest.into_par_iter().map(&work)));
            break;
        }
        results.extend(items.next().map(&work));
    }
    results
}

/// A new thread can wait milliseconds for a core, so it pays to start them before they are needed.
pub fn start_workers() -> Option<&'static rayon::ThreadPool> {
    let pool = POOL.get_or_init(|| {
        raise_open_file_limit();
        let threads = cores().unwrap_or(2).min(8);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(128 << 20)
            .build()
            .ok()
    });
    pool.as_ref()
}

/// The standard library would also read the files of the process's control group, at every hook.
#[cfg(target_os = "linux")]
fn cores() -> Option<usize> {
    let allowed = rustix::thread::sched_getaffinity(None).ok()?;
    Some(allowed.count() as usize)
}

#[cfg(not(target_os = "linux"))]
fn cores() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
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

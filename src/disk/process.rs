//! Other processes: running one within limits, and leaving one behind.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::Access;
use rustix::process::{Pid, Signal};

const STDERR_KEPT: usize = 4096;

/// Each file of this name on the environment's `PATH`, in the order in which a shell would try them.
pub fn on_path(name: &str, env: &BTreeMap<String, String>) -> impl Iterator<Item = PathBuf> {
    let folders = env.get("PATH").into_iter().flat_map(std::env::split_paths);
    folders
        .map(move |folder| folder.join(name))
        .filter(|file| file.is_file())
}

/// The whole path of the program that a shell would run by this name.
pub fn find_program(name: &str, env: &BTreeMap<String, String>) -> Option<PathBuf> {
    let can_run = |file: &PathBuf| rustix::fs::access(file, Access::EXEC_OK).is_ok();
    on_path(name, env)
        .filter(|file| file.is_absolute())
        .find(can_run)
}

/// Runs `command` to its end. Past `time`, or past `max_bytes` of output, it is killed along with its children.
pub fn output_within(
    command: &mut Command,
    input: &[u8],
    time: Duration,
    max_bytes: usize,
) -> io::Result<Output> {
    let deadline = Instant::now() + time;
    let mut child = command
        .stdin(stdin_with(input)?)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let ended = collect(&mut child, deadline, max_bytes);
    if ended.is_err() {
        let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
    }
    ended
}

/// Input that is all there from the start, and so needs no thread to feed it.
fn stdin_with(input: &[u8]) -> io::Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    if input.len() <= libc::PIPE_BUF {
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(input)?;
        return Ok(reader.into());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

fn collect(child: &mut Child, deadline: Instant, max_bytes: usize) -> io::Result<Output> {
    let stdout = child.stdout.take().map(OwnedFd::from);
    let stderr = child.stderr.take().map(OwnedFd::from);
    let pipes = [stdout, stderr].map(|pipe| pipe.map(io::PipeReader::from));
    let [stdout, stderr] = drain(pipes, deadline, max_bytes)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Output {
                status,
                stdout,
                stderr,
            });
        }
        if Instant::now() > deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(Duration::from_micros(50));
    }
}

fn drain(
    mut pipes: [Option<io::PipeReader>; 2],
    deadline: Instant,
    max_bytes: usize,
) -> io::Result<[Vec<u8>; 2]> {
    let mut collected = [Vec::new(), Vec::new()];
    let mut buffer = vec![0; 1 << 16];
    while pipes.iter().any(Option::is_some) {
        let left = deadline
            .checked_duration_since(Instant::now())
            .ok_or(io::ErrorKind::TimedOut)?;
        let mut polls: Vec<_> = pipes
            .iter()
            .flatten()
            .map(|pipe| PollFd::new(pipe, PollFlags::IN))
            .collect();
        rustix::io::retry_on_intr(|| {
            rustix::event::poll(&mut polls, Timespec::try_from(left).ok().as_ref())
        })?;
        let ready: Vec<bool> = polls
            .iter()
            .map(|poll| !poll.revents().is_empty())
            .collect();
        let open = pipes
            .iter_mut()
            .zip(&mut collected)
            .filter(|(pipe, _)| pipe.is_some());
        for ((pipe, bytes), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
                0 => *pipe = None,
                read => bytes.extend_from_slice(&buffer[..read]),
            }
        }
        collected[1].truncate(STDERR_KEPT);
        if collected[0].len() > max_bytes {
            return Err(io::Error::other(format!(
                "it printed more than {}",
                bytesize::ByteSize(max_bytes as u64)
            )));
        }
    }
    Ok(collected)
}

/// Starts `command` at low priority in a session of its own, with no streams, so that no client waits for it.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    // SAFETY: between fork and exec, only plain system calls are made.
    unsafe {
        command.pre_exec(|| {
            let _ = rustix::process::setsid();
            let _ = rustix::process::setpriority_process(None, 10);
            // A watcher lives long, and must not keep a pipe or a lock of the hook's client.
            #[cfg(target_os = "linux")]
            libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            );
            Ok(())
        });
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir("/")
        .spawn()
        .map(drop)
}

//! The watcher's process. It sleeps until the kernel or a scan has something for it.

mod changes;
mod in_use;
mod project;
mod share;
mod watches;

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::address::Address;
use super::protocol::{self, Identity, Pace, Question};
use crate::settings::Settings;
use crate::text::visible_path;
use project::Project;
use share::Share;

/// A project that no scan has asked about for this long is idle.
const IDLE: Duration = Duration::from_mins(30);
/// After reading events, the watcher lets the next ones gather, so that a busy program does not wake it for each.
const PAUSE: Duration = Duration::from_millis(2);
const PATIENCE: Duration = Duration::from_secs(1);

/// Why a project is no longer watched.
#[derive(Debug, thiserror::Error)]
enum Break {
    #[error("events came faster than they could be read")]
    Overflow,
    #[error("it would take more than half of the inotify watches (fs.inotify.max_user_watches)")]
    TooFewWatches,
    #[error(transparent)]
    Failure(#[from] rustix::io::Errno),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Next {
    GoOn,
    End,
}

/// Watches the project until it is idle or gone, the store is gone, or this program is replaced.
pub(crate) fn watch(settings: &Settings, root: &Path) -> Result<()> {
    let run = || match Watcher::start(&settings.store_dir(), root, share::limit_of_user()?)? {
        Some(watcher) => watcher.run(IDLE),
        None => Ok(()),
    };
    run().with_context(|| format!("{} is not watched", visible_path(root)))
}

pub(super) struct Watcher {
    root: PathBuf,
    root_identity: Identity,
    program: Identity,
    address: Address,
    listener: UnixListener,
    /// Any event here ends the watcher.
    lifelines: OwnedFd,
    share: Share,
    /// `None` until the first question, and again after events were lost.
    project: Option<Project>,
}

impl Watcher {
    /// `None` if the project has a watcher. `limit` is how many watches the user may have.
    pub(super) fn start(store: &Path, root: &Path, limit: usize) -> Result<Option<Self>> {
        let address = Address::of(store, root);
        address.prepare()?;
        let Some(share) = Share::claim(&address, limit)? else {
            return Ok(None);
        };
        let lifelines = lifelines(&address.file(share::LOCK), root)?;
        let folder = File::open(&address.folder)?;
        let socket = address.socket(&folder);
        let _ = std::fs::remove_file(&socket);
        Ok(Some(Self {
            root: root.to_owned(),
            root_identity: Identity::of(root)?,
            program: Identity::of_this_program()?,
            listener: UnixListener::bind(socket)?,
            address,
            lifelines,
            share,
            project: None,
        }))
    }

    pub(super) fn run(mut self, idle: Duration) -> Result<()> {
        let mut last_asked = Instant::now();
        let mut has_just_read = false;
        while let Some(left) = idle.checked_sub(last_asked.elapsed()) {
            let mut polls = vec![
                PollFd::new(&self.lifelines, PollFlags::IN),
                PollFd::new(&self.listener, PollFlags::IN),
            ];
            let project = self.project.as_ref().filter(|_| !has_just_read);
            polls.extend(project.map(|project| PollFd::new(project, PollFlags::IN)));
            let timeout = Timespec::try_from(if has_just_read { PAUSE } else { left })?;
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut polls, Some(&timeout)))?;
            let is_ready = |at: usize| polls.get(at).is_some_and(|one| !one.revents().is_empty());
            let is_asked = is_ready(1);
            has_just_read = is_ready(2);
            if is_ready(0) || is_asked && self.answer_one()? == Next::End {
                return Ok(());
            }
            if is_asked {
                last_asked = Instant::now();
            }
            if has_just_read && let Some(project) = &mut self.project {
                let read = project.read_events();
                self.forget_project_if_overflowed(read)?;
            }
        }
        for extension in ["socket", share::LOCK] {
            let _ = std::fs::remove_file(self.address.file(extension));
        }
        Ok(())
    }

    /// Waits for a question.
    pub(super) fn answer_one(&mut self) -> Result<Next> {
        let (stream, _) = self.listener.accept()?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let Ok(question) = protocol::receive::<Question>(&stream) else {
            return Ok(Next::GoOn);
        };
        if question.program != self.program || question.root != self.root_identity {
            return Ok(Next::End);
        }
        let mut stream = Some(stream);
        let answered = match self.answer(&question, &mut stream) {
            Err(Break::Overflow) => self.answer(&question, &mut stream),
            answered => answered,
        };
        self.forget_project_if_overflowed(answered)?;
        Ok(Next::GoOn)
    }

    fn answer(
        &mut self,
        question: &Question,
        stream: &mut Option<UnixStream>,
    ) -> Result<(), Break> {
        let kept = self.project.take();
        let mut project = match kept.filter(|project| project.passes_over(&question.build_names)) {
            Some(project) => project,
            None => {
                // Setting all the watches takes longer than a walk.
                stream.take_if(|_| question.pace == Pace::Hurried);
                Project::new(&self.root, &question.build_names)?
            }
        };
        project.catch_up(&question.entered, &self.share)?;
        if let Some(stream) = stream.take() {
            let _ = protocol::send(&stream, &project.answer(question.since));
        }
        project.look_for_files_in_use();
        self.project = Some(project);
        Ok(())
    }

    fn forget_project_if_overflowed(&mut self, result: Result<(), Break>) -> Result<(), Break> {
        match result {
            Err(Break::Overflow) => {
                self.project = None;
                Ok(())
            }
            result => result,
        }
    }
}

fn lifelines(lock: &Path, root: &Path) -> Result<OwnedFd> {
    let lifelines = inotify::init(CreateFlags::CLOEXEC)?;
    let goes = WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF | WatchFlags::MASK_ADD;
    // These two are open, so all that is heard when they lose their names is that their link count fell.
    for file in [lock, &std::env::current_exe()?] {
        inotify::add_watch(&lifelines, file, goes | WatchFlags::ATTRIB)?;
    }
    for folder in lock.ancestors().skip(1).chain(root.ancestors()) {
        let _ = inotify::add_watch(&lifelines, folder, goes);
    }
    Ok(lifelines)
}

//! Slow work, off the drawing thread. Each kind has a lane with a thread of its own, on which only the newest request
//! counts: one that waits is replaced, and one that runs is told that it is no longer wanted.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crossterm::event::Event;

use super::Console;
use crate::recover::browse::IsWanted;
use crate::settings::Settings;
use crate::store::Store;

/// Grammars and deep trees both recurse.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Opening,
    Timeline,
    Standings,
    Files,
    Flags,
    Preview,
    Paint,
    Command,
    List,
    Search,
    Filter,
    Found,
    Overview,
    Settle,
    Plan,
    /// The only lane that writes. Nothing is asked of it while it is busy.
    Write,
}

impl Lane {
    fn only_browses(self) -> bool {
        !matches!(self, Self::Settle | Self::Plan | Self::Write)
    }
}

type Effect = Box<dyn FnOnce(&mut Console) + Send>;
type Task = Box<dyn FnOnce(Job) -> Result<Effect> + Send>;

pub(super) struct Answer {
    pub lane: Lane,
    ticket: u64,
    pub effect: Result<Effect>,
}

pub(super) enum Message {
    Input(Vec<Event>),
    Answer(Answer),
    Signal(i32),
}

/// What work has to hand.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub settings: &'a Settings,
    pub is_wanted: IsWanted<'a>,
    /// Whether the index has been audited for browsing. A lane that leads to a write has none, and audits for itself.
    is_audited: Option<&'a Arc<AtomicBool>>,
}

impl<'a> Job<'a> {
    /// Open only for this job, since an open store keeps cleanup waiting.
    pub(super) fn store(&self) -> Result<Store<'a>> {
        let mut store = Store::open_to_recover(self.settings)?;
        if let Some(is_audited) = self.is_audited {
            store.share_audit(is_audited.clone());
        }
        Ok(store)
    }
}

struct Worker {
    tasks: Sender<(u64, Task)>,
    newest: Arc<AtomicU64>,
    is_busy: bool,
    last_need: Option<Box<dyn Any>>,
}

pub(super) struct Workers {
    settings: Arc<Settings>,
    is_audited: Arc<AtomicBool>,
    lanes: HashMap<Lane, Worker>,
    pub outbox: Sender<Message>,
    pub inbox: Receiver<Message>,
}

impl Workers {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        let (outbox, inbox) = channel();
        Self {
            settings,
            is_audited: Arc::default(),
            lanes: HashMap::new(),
            outbox,
            inbox,
        }
    }

    /// Runs `work` on its lane, and hands what it gives to `then` unless something newer has been asked.
    pub(super) fn ask<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(Job) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Console, T) + Send + 'static,
    ) {
        let task: Task = Box::new(|job| {
            work(job).map(|found| Box::new(|console: &mut _| then(console, found)) as Effect)
        });
        let worker = self.lanes.entry(lane).or_insert_with(|| {
            let is_audited = lane.only_browses().then(|| self.is_audited.clone());
            start(lane, self.settings.clone(), is_audited, self.outbox.clone())
        });
        let ticket = worker.newest.fetch_add(1, Relaxed) + 1;
        worker.is_busy = true;
        worker.last_need = None;
        if worker.tasks.send((ticket, task)).is_err() {
            let effect = Err(anyhow!("the system refused a new thread"));
            let _ = self.outbox.send(Message::Answer(Answer {
                lane,
                ticket,
                effect,
            }));
        }
    }

    /// Like [`Self::ask`], but not if `need` is what this lane was last asked for.
    pub(super) fn need<N: PartialEq + Clone + Send + 'static, T: Send + 'static>(
        &mut self,
        lane: Lane,
        need: N,
        work: impl FnOnce(Job, N) -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Console, T) + Send + 'static,
    ) {
        let last = self
            .lanes
            .get(&lane)
            .and_then(|worker| worker.last_need.as_ref()?.downcast_ref());
        if last != Some(&need) {
            let kept = Box::new(need.clone());
            self.ask(lane, |job| work(job, need), then);
            self.lanes
                .entry(lane)
                .and_modify(|worker| worker.last_need = Some(kept));
        }
    }

    pub(super) fn cancel(&mut self, lane: Lane) {
        if let Some(worker) = self.lanes.get_mut(&lane) {
            worker.newest.fetch_add(1, Relaxed);
            worker.is_busy = false;
            worker.last_need = None;
        }
    }

    /// All that has arrived, after waiting this long for the first.
    pub(super) fn receive(&self, patience: Duration) -> Vec<Message> {
        let first = self.inbox.recv_timeout(patience).ok();
        first.into_iter().chain(self.inbox.try_iter()).collect()
    }

    /// Whether this answers the newest request of its lane.
    pub(super) fn accept(&mut self, answer: &Answer) -> bool {
        let worker = self
            .lanes
            .get_mut(&answer.lane)
            .filter(|worker| worker.newest.load(Relaxed) == answer.ticket);
        worker.map(|worker| worker.is_busy = false).is_some()
    }

    pub(super) fn is_busy(&self, lane: Lane) -> bool {
        self.lanes.get(&lane).is_some_and(|worker| worker.is_busy)
    }

    pub(super) fn is_idle(&self) -> bool {
        !self.lanes.values().any(|worker| worker.is_busy)
    }
}

fn start(
    lane: Lane,
    settings: Arc<Settings>,
    is_audited: Option<Arc<AtomicBool>>,
    outbox: Sender<Message>,
) -> Worker {
    let (tasks, waiting) = channel::<(u64, Task)>();
    let worker = Worker {
        tasks,
        newest: Arc::default(),
        is_busy: false,
        last_need: None,
    };
    let newest = worker.newest.clone();
    let serve = move || {
        for (ticket, task) in waiting
            .iter()
            .filter(|(ticket, _)| newest.load(Relaxed) == *ticket)
        {
            let job = Job {
                settings: &settings,
                is_wanted: &|| newest.load(Relaxed) == ticket,
                is_audited: is_audited.as_ref(),
            };
            let effect = catch_unwind(AssertUnwindSafe(|| task(job))).unwrap_or_else(|panic| {
                let said = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                Err(anyhow!("a bug in doover ({})", said.unwrap_or("panic")))
            });
            let _ = outbox.send(Message::Answer(Answer {
                lane,
                ticket,
                effect,
            }));
        }
    };
    // Without a thread, `waiting` is dropped, and the first request says so.
    let _ = std::thread::Builder::new()
        .name(format!("{lane:?}"))
        .stack_size(STACK_BYTES)
        .spawn(serve);
    worker
}

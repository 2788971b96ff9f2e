//! What each event of a client sets off.

use anyhow::Result;

use super::end::Over;
use super::{Chore, Recorder};
use crate::clients::{Agent, CallEnd, Event, Happening};
use crate::model::Timestamp;
use crate::settings::Settings;
use crate::store::diagnostics;
use crate::store::journal::inbox::Note;
use crate::store::shelter::Occasion;
use crate::text;
use crate::text::secrets;
use crate::trace::Session;

const PROMPT_COLUMNS: usize = 200;
const GREETING: &str = "doover saves what your commands delete or overwrite here: if one destroys something by mistake, `doover log` lists them and `doover undo ID` takes one back.";

impl<'a> Recorder<'a> {
    /// Never fails: whatever goes wrong ends up in the reply.
    pub(crate) fn handle(settings: &'a Settings, event: &'a Event) -> Self {
        let mut recorder = Self::new(settings, event.agent.name(), &event.session, &event.cwd);
        recorder.subagent = event.subagent.as_deref();
        recorder.person_can_answer = event.person_can_answer;
        recorder.reply.to_person = recorder.markers().take_for_person();
        recorder.bring_store_home(Occasion::AnyEvent);
        if let Err(error) = recorder.dispatch(event) {
            recorder.report(&error);
        }
        for fault in &settings.faults {
            recorder.say_once(&[fault], &format!("{fault}; the default is used"));
        }
        recorder.reach_agent(event);
        recorder
    }

    /// What this event cannot carry to the agent waits for one that can.
    fn reach_agent(&mut self, event: &Event) {
        if !event.agent_listens() {
            if let Some(news) = self.reply.to_agent.take() {
                let _ = self.markers().leave_for_agent(&news);
            }
        // A subagent would keep the news from the agent that goes on working.
        } else if event.subagent.is_none()
            && let Some(waiting) = self.markers().take_for_agent()
        {
            self.tell_agent(&waiting);
        }
    }

    fn dispatch(&mut self, event: &Event) -> Result<()> {
        match &event.happening {
            Happening::Before(call) => self.begin(call),
            Happening::After {
                call,
                end,
                duration,
            } => self.end(call, *end, *duration),
            Happening::Settled { calls } => calls
                .iter()
                .try_for_each(|call| self.close_if_open(call, CallEnd::Denied)),
            Happening::BackgroundEnded { calls } => calls
                .iter()
                .try_for_each(|(call, status)| self.close_if_open(call, CallEnd::Exited(*status))),
            Happening::Prompt { text } => {
                if event.agent.ends_calls_with_turn() {
                    self.close_abandoned(Over::Turn)?;
                }
                let masked = secrets::mask(text);
                let first_line = masked
                    .lines()
                    .map(str::trim)
                    .find(|line| !line.is_empty())
                    .unwrap_or_default();
                let text = text::shorten(first_line, PROMPT_COLUMNS).into_owned();
                self.post(&Note::Prompt {
                    session: event.session.clone(),
                    at: Timestamp::now(),
                    text,
                })
            }
            Happening::SessionStart => {
                self.tell_agent(GREETING);
                self.start_session(event.agent);
                Ok(())
            }
            Happening::SessionEnd => {
                self.close_abandoned(Over::Session)?;
                Session::end(self.settings, self.session);
                Ok(())
            }
            Happening::Asking(call) => self.note_prompt(call),
            Happening::Other => Ok(()),
        }
    }

    /// Without a way into the commands' shells, the hooks alone still protect them.
    fn start_session(&mut self, agent: Agent) {
        let settings = self.settings;
        if settings.snapshot_unknown {
            self.chores.push(Chore::Warm(self.cwd.clone()));
        }
        let file = (agent.prelude_variable()).and_then(|name| settings.env.get(name));
        if let Some(file) = file.filter(|file| !file.is_empty())
            && let Err(error) = Session::start(settings, self.session, file.as_ref())
        {
            diagnostics::note(settings, "trace", format_args!("{error:#}"));
        }
    }
}

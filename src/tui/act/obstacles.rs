//! Why a command cannot act just now.

use std::path::Path;

use crate::model::{Kind, Subject};
use crate::recover::Choice;
use crate::text::count;
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{EntryKind, Pane, Review, Screen, TimelineRow};
use crate::tui::work::Lane;

fn unless(holds: bool, reason: &str) -> Option<String> {
    (!holds).then(|| reason.to_owned())
}

impl Console {
    pub(in crate::tui) fn obstacle(&self, command: Command) -> Option<String> {
        use Command::*;
        let screen = self.place.screen;
        let has_text = || unless(self.diff.text().is_some(), "There is no diff of text here.");
        match command {
            Quit => None,
            _ if self.is_writing() => Some("The restore is under way.".to_owned()),
            KeepBoth => Some(
                "That is a choice for one overlap. Press m on a conflict that does not merge."
                    .to_owned(),
            ),
            Apply | Choose(_) | ChooseForAll => {
                self.obstacle_in_plan(self.review.as_ref()?, command)
            }
            Undo | Rewind | UndoSession | Redo | Pin | Forget | Mark | MarkAll | Filter
            | History | Compare | WholeFile | Timeline | Lost | Found | NextLoss
                if screen == Screen::Plan =>
            {
                Some("A plan is open. Apply it with y, or leave it with Esc.".to_owned())
            }
            Elsewhere if screen == Screen::Plan => {
                let plan = self
                    .review
                    .as_ref()?
                    .sheet
                    .as_ref()
                    .map(|sheet| &sheet.plan);
                unless(
                    plan.is_some_and(|plan| plan.kind != Kind::Redo),
                    "Only the plan of an undo can be written elsewhere.",
                )
            }
            Undo | Elsewhere => self.obstacle_to_undo(command),
            Rewind | UndoSession | Forget if screen != Screen::Timeline => {
                Some("That starts from the timeline. Press 1.".to_owned())
            }
            Rewind => self.needs_action(),
            UndoSession if self.timeline.group().is_some() => None,
            UndoSession => self.needs_action().or_else(|| {
                unless(
                    !self.action()?.session.is_empty(),
                    "This belongs to no session.",
                )
            }),
            Pin | Forget => self.needs_action().or(self.earlier_write()),
            Mark | MarkAll => self.obstacle_to_marking(command),
            NextLoss => unless(!self.losses().is_empty(), "No only copy is gone."),
            History => unless(
                self.path().is_some() && screen != Screen::History,
                "Select a file to see its history.",
            ),
            Again(_) => unless(
                !self.sought.is_empty(),
                "Nothing has been searched for. Press /.",
            ),
            Scroll(_) | Hunk(_) | Wrap => has_text(),
            Pan(_) => has_text().or(unless(
                !self.diff.wraps,
                "Lines are wrapped. Press w to scroll sideways instead.",
            )),
            Split if self.diff.wants_split => None,
            Split => has_text().or_else(|| {
                unless(
                    !self.diff.text()?.is_one_sided(),
                    "This file has only one side to show.",
                )
            }),
            Compare if screen == Screen::Lost => {
                Some("A lost file has only its old content.".to_owned())
            }
            WholeFile if matches!(screen, Screen::Lost | Screen::History) => {
                Some("That is for the files of an action. Press 1.".to_owned())
            }
            Compare | WholeFile | File(_) => {
                unless(self.diff.preview.is_some(), "There are no files here.")
            }
            Pager if self.is_on_command() => None,
            Pager => has_text(),
            Copy => unless(
                self.action().is_some() || self.path().is_some(),
                "Select an action or a file to copy.",
            ),
            _ => None,
        }
    }

    fn earlier_write(&self) -> Option<String> {
        unless(
            !self.workers.is_busy(Lane::Write),
            "The last pin or erasure is still being written.",
        )
    }

    fn needs_action(&self) -> Option<String> {
        match (self.action(), self.place.screen, self.timeline.row()) {
            (Some(_), ..) => None,
            (_, Screen::Timeline, Some(TimelineRow::Fold(_))) => {
                Some("These changed nothing. Enter lists them.".to_owned())
            }
            (_, Screen::Timeline, Some(TimelineRow::Heading(..))) => {
                Some("That is for one action. Select one below.".to_owned())
            }
            _ => Some("Nothing is selected.".to_owned()),
        }
    }

    fn obstacle_to_undo(&self, command: Command) -> Option<String> {
        match self.place.screen {
            Screen::Timeline if !self.timeline.marks.is_empty() => None,
            Screen::Timeline if self.timeline.group().is_some() => unless(
                self.timeline.has_changes(),
                "Nothing was changed for this prompt.",
            ),
            Screen::Lost if !self.lost.marks.is_empty() => None,
            Screen::History => self.needs_action().or_else(|| {
                let version = self.versions.as_ref()?.selected()?;
                unless(
                    !version.state.is_absent(),
                    "The file is not there in this version. Pick an older one.",
                )
                .or(unless(
                    !version.is_current || command == Command::Elsewhere,
                    "The file is like this now.",
                ))
            }),
            _ => self.needs_action().or_else(|| {
                let action = self.action().filter(|action| action.counts.total() == 0)?;
                match action.beyond_undo().next() {
                    Some(reason) => Some(format!(
                        "Undo cannot reach #{}. {}",
                        action.id,
                        crate::text::visible(&reason.text)
                    )),
                    None if action.ending.is_uncertain() => None,
                    None => Some(format!(
                        "#{} changed nothing that is on record, so there is nothing to undo.",
                        action.id
                    )),
                }
            }),
        }
    }

    fn obstacle_to_marking(&self, command: Command) -> Option<String> {
        match (self.place.screen, self.place.focus) {
            (Screen::Lost, _) => self.needs_action(),
            (Screen::Found, _) => {
                Some("One match is taken back at a time. Select it and press u.".to_owned())
            }
            (Screen::History, _) => {
                Some("One version is restored at a time. Select it and press u.".to_owned())
            }
            (_, Pane::List | Pane::Detail) if command == Command::Mark => {
                self.needs_action().or_else(|| {
                    unless(
                        self.action()?.counts.total() > 0,
                        "This changed nothing, so there is nothing to mark.",
                    )
                })
            }
            _ => unless(
                self.current_files().is_some(),
                "There are no files to mark.",
            ),
        }
    }

    fn obstacle_in_plan(&self, review: &Review, command: Command) -> Option<String> {
        if self.workers.is_busy(Lane::Plan) {
            return Some("The plan is still being checked.".to_owned());
        }
        let Some(sheet) = review.sheet.as_ref().filter(|_| review.error.is_none()) else {
            return Some("There is no plan to apply. Esc goes back.".to_owned());
        };
        let open = sheet.tally.undecided;
        match (command, review.step().and_then(|step| step.conflict())) {
            (Command::Apply, _) if open > 0 => Some(format!(
                "Choose first what to do about {}.",
                count(open, "conflict")
            )),
            (Command::Apply, _) => {
                unless(sheet.has_writes, "This plan writes nothing. Esc goes back.")
                    .or(self.earlier_write())
            }
            (Command::ChooseForAll, _) => unless(open > 0, "No conflict is open.").or(unless(
                review.last_choice.is_some(),
                "Choose for one conflict first.",
            )),
            (_, None) => Some("This step is not in conflict.".to_owned()),
            (Command::Choose(Choice::Merge), Some(conflict)) => unless(
                conflict.merges || review.step()?.may_merge_by_hand(),
                "This does not merge cleanly.",
            ),
            (Command::Choose(Choice::Overwrite), _) => unless(
                review.request.to.is_none(),
                "Writing elsewhere overwrites nothing. Press x for another folder.",
            ),
            _ => None,
        }
    }

    /// The file that the diff is about.
    pub(super) fn path(&self) -> Option<&Path> {
        match self.place.screen {
            Screen::Timeline => {
                let leaf = self
                    .current_files()?
                    .leaf()
                    .filter(|leaf| !matches!(leaf.kind, EntryKind::Bundle(_)))?;
                leaf.subject.as_ref().and_then(Subject::path)
            }
            Screen::Lost => Some(&self.lost.selected()?.0.path),
            Screen::History => Some(&self.versions.as_ref()?.path),
            Screen::Found => self.found.selected()?.1.subject.file(),
            Screen::Plan => None,
        }
    }
}

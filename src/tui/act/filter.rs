//! The timeline's filter.

use crate::recover::browse::Only;
use crate::text::When;
use crate::tui::Console;
use crate::tui::keys::Command;
use crate::tui::state::{Dialog, Field, FilterMenu, Purpose, Tone, homely};
use crate::tui::work::Lane;
use crate::{disk, recover};

impl Console {
    pub(super) fn open_filter(&mut self, field: Field) {
        let at = Field::ALL.iter().position(|one| *one == field).unwrap_or(0);
        self.dialog = Some(Dialog::Filter(FilterMenu {
            at,
            ..FilterMenu::default()
        }));
        self.workers.ask(
            Lane::Search,
            |job| job.store()?.journal().agents(),
            |console, agents| {
                if let Some(Dialog::Filter(menu)) = &mut console.dialog {
                    menu.agents = agents;
                }
            },
        );
    }

    pub(super) fn press_in_filter(&mut self, mut menu: FilterMenu, command: Option<Command>) {
        let direction = match command {
            Some(Command::Move(motion)) => {
                menu.at = menu
                    .at
                    .saturating_add_signed(motion.rows(1))
                    .min(Field::ALL.len() - 1);
                None
            }
            Some(Command::Sideways(direction)) => Some(direction),
            Some(Command::Open | Command::Mark) => Some(1),
            _ => None,
        };
        if let Some(direction) = direction {
            let mut query = self.timeline.query.clone();
            let filter = &mut query.filter;
            match Field::ALL[menu.at] {
                Field::Project => turn(
                    &mut filter.project,
                    &[self.project.clone(), None],
                    direction,
                ),
                Field::Agent => {
                    let agents: Vec<_> = menu
                        .agents
                        .iter()
                        .cloned()
                        .map(Some)
                        .chain([None])
                        .collect();
                    turn(&mut filter.agent, &agents, direction);
                }
                Field::State => turn(&mut query.only, &Only::ALL, direction),
                Field::Since => return self.prompt(Purpose::FilterSince, ""),
                Field::Path => {
                    let text = filter
                        .path
                        .as_deref()
                        .map(|path| homely(path, &self.settings));
                    return self.prompt(Purpose::FilterPath, &text.unwrap_or_default());
                }
            }
            self.timeline.set_query(query);
        }
        self.dialog = Some(Dialog::Filter(menu));
    }

    pub(super) fn filter_by_path(&mut self, text: &str) {
        let mut query = self.timeline.query.clone();
        let path = disk::resolve_parents(&self.typed_path(&self.cwd, text));
        query.filter.path = (!text.is_empty()).then_some(path);
        self.timeline.set_query(query);
    }

    pub(super) fn filter_since(&mut self, text: &str) {
        let when = match text.parse::<When>() {
            Ok(when) => Some(when),
            Err(_) if text.is_empty() => None,
            Err(_) => {
                return self.say(
                    Tone::Hint,
                    "Give an action's number, or a time such as 20m, 14:30 or yesterday.",
                );
            }
        };
        let text = text.to_owned();
        self.workers.ask(
            Lane::Filter,
            move |job| {
                when.map(|when| recover::oldest_since(&job.store()?, when))
                    .transpose()
            },
            |console, oldest| {
                let mut query = console.timeline.query.clone();
                query.filter.oldest = oldest;
                console.timeline.since = text;
                console.timeline.set_query(query);
            },
        );
    }
}

/// Moves `value` on to the next of `values`, going round.
fn turn<T: Clone + PartialEq>(value: &mut T, values: &[T], direction: isize) {
    let at = values.iter().position(|one| one == value).unwrap_or(0) as isize;
    value.clone_from(&values[(at + direction).rem_euclid(values.len() as isize) as usize]);
}

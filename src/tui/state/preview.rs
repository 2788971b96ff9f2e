//! One subject in two states, made ready to show: a diff of its text, and in words whatever a diff cannot say.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::rows::net_states;
use super::{Compare, Picture};
use crate::model::{Node, State, Subject};
use crate::recover::browse::{self, Moment};
use crate::recover::{self, Content, Net, NetChange, Plan, Verdict};
use crate::resources::ShownAs;
use crate::resources::sql::{GridLine, States};
use crate::store::Store;
use crate::text::diff::{self, MAX_TEXT_BYTES};
use crate::text::highlight::TextDiff;
use crate::text::{size, visible_bytes};

/// What the diff pane should show.
#[derive(Clone)]
pub(crate) enum Wish {
    Recorded {
        old: (Subject, Moment),
        new: (Subject, Moment),
        project: PathBuf,
        caption: &'static str,
    },
    /// One subject of a net change, with the name that it had before if it was moved.
    Net {
        net: Arc<Net>,
        old: Subject,
        new: Subject,
        project: PathBuf,
        compare: Compare,
    },
    Step(Arc<Plan>, usize),
    /// A title, and why there is no diff.
    Words(String, &'static str),
}

impl PartialEq for Wish {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Recorded { old, new, .. },
                Self::Recorded {
                    old: other_old,
                    new: other_new,
                    ..
                },
            ) => (old, new) == (other_old, other_new),
            (
                Self::Net {
                    net, new, compare, ..
                },
                Self::Net {
                    net: other_net,
                    new: other_new,
                    compare: other_compare,
                    ..
                },
            ) => Arc::ptr_eq(net, other_net) && new == other_new && compare == other_compare,
            (Self::Step(plan, at), Self::Step(other, other_at)) => {
                Arc::ptr_eq(plan, other) && at == other_at
            }
            (Self::Words(title, _), Self::Words(other, _)) => title == other,
            _ => false,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Preview {
    pub title: String,
    pub caption: &'static str,
    pub notes: Vec<String>,
    pub text: Option<Arc<TextDiff>>,
    /// With its heading.
    pub picture: Option<(String, Arc<Picture>)>,
    /// The changed rows of a database. `text` is then a plain copy of them.
    pub rows: Option<Arc<[GridLine]>>,
    states: Option<[State; 2]>,
}

#[derive(Clone)]
struct Side<'n> {
    subject: Subject,
    /// `None` if it is not known.
    state: Option<State>,
    /// The net change that this is the start of.
    net: Option<&'n NetChange>,
}

impl Preview {
    /// `earlier` spares the work if the states are still those that it shows.
    pub(crate) fn read(store: &Store, wish: Wish, earlier: Option<Self>) -> Result<Self> {
        match wish {
            Wish::Words(title, words) => Ok(Self {
                title,
                notes: vec![words.to_owned()],
                ..Self::default()
            }),
            Wish::Step(plan, at) => Ok(Self::of_step(store, &plan, at)),
            Wish::Recorded {
                old,
                new,
                project,
                caption,
            } => {
                let side = |(subject, moment): &(Subject, Moment)| -> Result<Side> {
                    Ok(Side {
                        subject: subject.clone(),
                        state: browse::state_at(store, subject, *moment)?,
                        net: None,
                    })
                };
                let other = (old != new).then(|| side(&old)).transpose()?;
                let states = |subject: &Subject| {
                    let state_at = |moment| browse::state_at(store, subject, moment).ok()?;
                    Some([state_at(old.1)?, state_at(new.1)?])
                };
                Ok(Self::of_sides(
                    store,
                    other,
                    side(&new)?,
                    &states,
                    &project,
                    caption,
                    earlier,
                ))
            }
            Wish::Net {
                net,
                old,
                new,
                project,
                compare,
            } => {
                let first = net.find(&old).context("this has not changed")?;
                let last = net.find(&new).context("this has not changed")?;
                let side = |subject: &Subject, state| Side {
                    subject: subject.clone(),
                    state,
                    net: None,
                };
                let [old, new] = compare.sides(
                    Side {
                        net: (compare == Compare::BeforeAfter).then_some(first),
                        ..side(&old, Some(first.change.before.clone()))
                    },
                    side(&new, Some(last.change.after.clone())),
                    side(&new, browse::state_at(store, &new, Moment::Now)?),
                );
                let states = |subject: &Subject| net_states(store, &net, subject, compare);
                let other = (!matches!(compare, Compare::Before | Compare::After)).then_some(old);
                Ok(Self::of_sides(
                    store,
                    other,
                    new,
                    &states,
                    &project,
                    compare.caption(),
                    earlier,
                ))
            }
        }
    }

    fn of_step(store: &Store, plan: &Plan, at: usize) -> Self {
        let step = &plan.steps[at];
        let caption = match step.verdict {
            _ if step.writes() => "now → once applied",
            Verdict::Conflict(_) => "now → if overwritten",
            _ => "now → before",
        };
        let mut this = Self {
            title: step.subject.label(&plan.project),
            caption,
            ..Self::default()
        };
        if this.show_rows(store, &step.subject, &|subject| plan.states_of(subject)) {
            return this;
        }
        let (now, target) = step.contents(store);
        this.add_picture(store, "What comes back", &step.target, &target);
        this.compare(&step.subject, [&step.now, &step.target], [now, target]);
        this
    }

    /// With no `old`, it shows `new` as a whole.
    fn of_sides(
        store: &Store,
        old: Option<Side>,
        new: Side,
        states: States,
        project: &Path,
        caption: &'static str,
        earlier: Option<Self>,
    ) -> Self {
        let mut this = Self {
            title: new.subject.label(project),
            caption,
            ..Self::default()
        };
        let first = old.as_ref().unwrap_or(&new);
        if first.subject != new.subject {
            this.notes
                .push(format!("Renamed from {}.", first.subject.label(project)));
        }
        let (Some(before), Some(after)) = (&first.state, &new.state) else {
            let why = if new.subject.calls_out() {
                "Browsing never calls out. Open a plan to see how it is now."
            } else {
                "It cannot be read now."
            };
            this.notes.push(why.to_owned());
            return this;
        };
        this.states = Some([before.clone(), after.clone()]);
        if let Some(earlier) = earlier.filter(|earlier| this.is_same(earlier)) {
            return earlier;
        }
        if old.is_some() && this.show_rows(store, &new.subject, states) {
            return this;
        }
        let new_content = recover::shown_content(store, &new.subject, after);
        let Some(old) = &old else {
            this.add_picture(store, "The picture", after, &new_content);
            this.show_whole(&new.subject, after, new_content);
            return this;
        };
        let old_content = old.net.map_or_else(
            || recover::shown_content(store, &old.subject, before),
            |net| net.old_content(store),
        );
        this.add_picture(store, "The old picture", before, &old_content);
        this.add_picture(store, "The new picture", after, &new_content);
        this.compare(&new.subject, [before, after], [old_content, new_content]);
        this
    }

    /// Only the first that is offered is shown.
    fn add_picture(&mut self, store: &Store, which: &str, state: &State, content: &Content) {
        if self.picture.is_none()
            && let Some(picture) = Picture::of(store, state, content)
        {
            let (width, height) = picture.size;
            self.picture = Some((format!("{which}, {width}×{height}:"), Arc::new(picture)));
        }
    }

    fn show_whole(&mut self, subject: &Subject, state: &State, content: Content) {
        if content.bytes().is_some_and(|bytes| !bytes.is_empty()) && is_plain(state, &content) {
            let name = subject.file().unwrap_or(Path::new(""));
            self.text = Some(Arc::new(TextDiff::whole(name, readable(subject, content))));
        } else {
            self.notes
                .push(format!("It is {}.", describe(state, &content)));
        }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.states.is_some()
            && (&self.title, self.caption, &self.states)
                == (&other.title, other.caption, &other.states)
    }

    fn compare(&mut self, subject: &Subject, [old, new]: [&State; 2], contents: [Content; 2]) {
        if let Some((old, new)) = old.node().zip(new.node()) {
            self.notes.extend(metadata_notes(old, new));
        }
        if is_plain(old, &contents[0]) && is_plain(new, &contents[1]) {
            let [before, after] = contents.map(|content| readable(subject, content));
            if before != after {
                let name = subject.file().unwrap_or(Path::new(
                    if subject.shown_as() == ShownAs::Document {
                        "json"
                    } else {
                        ""
                    },
                ));
                self.text = Some(Arc::new(TextDiff::new(name, before, after)));
            } else if old.is_absent() != new.is_absent() {
                self.notes.push("An empty file.".to_owned());
            } else {
                self.notes.push(
                    if old.is_absent() {
                        "It is there in neither."
                    } else {
                        "The content is the same."
                    }
                    .into(),
                );
            }
            return;
        }
        let (from, to) = self.caption.split_once(" → ").unwrap_or_default();
        let width = from.len().max(to.len());
        self.notes
            .push(format!("{from:width$}   {}", describe(old, &contents[0])));
        self.notes
            .push(format!("{to:width$}   {}", describe(new, &contents[1])));
        if old
            .node()
            .zip(new.node())
            .is_some_and(|(old, new)| old.is_file() && old.same_body(new))
        {
            self.notes.push("The content is the same.".to_owned());
        }
    }
}

/// A value that is not a file has no layout of its own to keep, so it gets one that a line diff suits.
fn readable(subject: &Subject, content: Content) -> Vec<u8> {
    let Content::Bytes(mut bytes) = content else {
        return Vec::new();
    };
    if subject.file().is_none() {
        let json = serde_json::from_slice::<serde_json::Value>(&bytes)
            .ok()
            .filter(|_| subject.shown_as() == ShownAs::Document);
        bytes = json.map_or(bytes, |json| format!("{json:#}").into_bytes());
        bytes.extend((!bytes.ends_with(b"\n")).then_some(b'\n'));
    }
    bytes
}

fn metadata_notes(old: &Node, new: &Node) -> impl Iterator<Item = String> {
    let notes = [
        (old.permissions() != new.permissions())
            .then(|| format!("Mode {:o} → {:o}.", old.permissions(), new.permissions())),
        (old.owner != new.owner).then(|| {
            format!(
                "Owner {}:{} → {}:{}.",
                old.owner.0, old.owner.1, new.owner.0, new.owner.1
            )
        }),
        (old.xattrs != new.xattrs).then(|| "The extended attributes differ.".to_owned()),
    ];
    notes.into_iter().flatten()
}

fn describe(state: &State, content: &Content) -> String {
    let amount = size(state.node().map_or(0, Node::size));
    match (state.node(), content) {
        _ if state.is_absent() => "not there".to_owned(),
        (_, Content::Unavailable(why)) => format!("not saved: {why}"),
        (Some(node), _) if node.is_folder() => "a folder".to_owned(),
        (Some(node), Content::Bytes(target)) if node.is_link() => {
            format!("a link to {}", visible_bytes(target))
        }
        (_, Content::TooLarge(_)) => format!(
            "a file of {amount}; over {} is not shown",
            size(MAX_TEXT_BYTES as u64)
        ),
        (_, Content::Bytes(bytes)) if diff::is_text(bytes) => format!("a text file, {amount}"),
        (_, Content::Bytes(bytes)) if image::guess_format(bytes).is_ok() => {
            format!("a picture, {amount}")
        }
        (_, Content::Bytes(bytes)) => format!("a binary file, {}", size(bytes.len() as u64)),
        (_, Content::None) => "a named pipe".to_owned(),
    }
}

fn is_plain(state: &State, content: &Content) -> bool {
    match content {
        Content::Bytes(bytes) => diff::is_text(bytes) && state.node().is_none_or(Node::is_file),
        _ => state.is_absent(),
    }
}

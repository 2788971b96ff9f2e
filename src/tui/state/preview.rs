//! One subject in two states, made ready to show: a diff of its text, and in words whatever a diff cannot say.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use bytesize::ByteSize;

use crate::model::{Node, State, Subject};
use crate::recover::browse::{self, Moment};
use crate::recover::{self, Content, Plan, Verdict};
use crate::resources::ShownAs;
use crate::store::Store;
use crate::text::diff::{self, MAX_TEXT_BYTES};
use crate::text::highlight::TextDiff;
use crate::text::visible_bytes;

/// What the diff pane should show.
#[derive(Clone, Debug)]
pub(crate) enum Wish {
    Recorded {
        old: (Subject, Moment),
        new: (Subject, Moment),
        project: PathBuf,
        caption: &'static str,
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
    states: Option<[State; 2]>,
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
            Wish::Step(plan, at) => {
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
                let (now, target) = step.contents(store);
                this.compare(&step.subject, [&step.now, &step.target], [now, target]);
                Ok(this)
            }
            Wish::Recorded {
                old,
                new,
                project,
                caption,
            } => {
                let mut this = Self {
                    title: new.0.label(&project),
                    caption,
                    ..Self::default()
                };
                if old.0 != new.0 {
                    this.notes
                        .push(format!("Renamed from {}.", old.0.label(&project)));
                }
                let [before, after] =
                    [&old, &new].map(|(subject, moment)| browse::state_at(store, subject, *moment));
                this.states = before?.zip(after?).map(Into::into);
                match (this.states.clone(), earlier) {
                    (_, Some(earlier)) if this.is_same(&earlier) => return Ok(earlier),
                    (Some([before, after]), _) => {
                        let contents = [(&old.0, &before), (&new.0, &after)]
                            .map(|(subject, state)| recover::content(store, subject, state));
                        this.compare(&new.0, [&before, &after], contents);
                    }
                    _ if new.0.calls_out() => {
                        this.notes.push(
                            "Browsing never calls out. Open a plan to see how it is now."
                                .to_owned(),
                        );
                    }
                    _ => this.notes.push("It cannot be read now.".to_owned()),
                }
                Ok(this)
            }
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
        let is_plain = |state: &State, content: &Content| match content {
            Content::Bytes(bytes) => diff::is_text(bytes) && state.node().is_none_or(Node::is_file),
            _ => state.is_absent(),
        };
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
    let size = ByteSize(state.node().map_or(0, Node::size));
    match (state.node(), content) {
        _ if state.is_absent() => "not there".to_owned(),
        (_, Content::Unavailable(why)) => format!("not saved: {why}"),
        (Some(node), _) if node.is_folder() => "a folder".to_owned(),
        (Some(node), Content::Bytes(target)) if node.is_link() => {
            format!("a link to {}", visible_bytes(target))
        }
        (_, Content::TooLarge(_)) => format!(
            "a file of {size}; over {} is not shown",
            ByteSize(MAX_TEXT_BYTES as u64)
        ),
        (_, Content::Bytes(bytes)) if diff::is_text(bytes) => format!("a text file, {size}"),
        (_, Content::Bytes(bytes)) => format!("a binary file, {}", ByteSize(bytes.len() as u64)),
        (_, Content::None) => "a named pipe".to_owned(),
    }
}

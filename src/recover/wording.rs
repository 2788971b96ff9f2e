//! Steps, conflicts and warnings in plain words.

use std::fmt;
use std::path::Path;

use crate::model::{
    Blocked, Cause, ChangeKind, Choice, Conflict, Doubt, GapCause, Stays, Step, Verdict, Warning,
};
use crate::text::{visible, visible_path};

impl Step {
    /// Its subject's label, with a slash after a folder.
    pub(crate) fn label(&self, base: &Path) -> String {
        let is_folder = self.target.is_folder() || self.target.is_absent() && self.now.is_folder();
        self.subject.label(base) + if is_folder { "/" } else { "" }
    }

    /// One word for what happens to the subject.
    pub(crate) fn verb(&self) -> &'static str {
        match &self.verdict {
            Verdict::Restore => match ChangeKind::between(&self.now, &self.target) {
                ChangeKind::Created => "restore",
                ChangeKind::Deleted => "remove",
                ChangeKind::Modified | ChangeKind::Unchanged => "revert",
            },
            Verdict::Done => "done",
            Verdict::Conflict(conflict) => match conflict.choice {
                None => "conflict",
                Some(Choice::Keep) => "keep",
                Some(Choice::Merge) => "merge",
                Some(Choice::Overwrite) => "overwrite",
            },
            Verdict::Lost(_) => "lost",
            Verdict::Stays(_) => "stays",
            Verdict::Blocked(_) => "blocked",
        }
    }

    /// Why, in plain words, if the verb does not say it all.
    pub(crate) fn remark(&self) -> Option<String> {
        if let Some(note) = &self.note {
            return Some(match self.conflict() {
                Some(conflict) if conflict.cause == Cause::UncertainEnd => {
                    format!("{conflict}; {note}")
                }
                Some(conflict) if conflict.merges && conflict.choice.is_none() => {
                    format!("{note}; merges cleanly")
                }
                _ => note.clone(),
            });
        }
        match &self.verdict {
            Verdict::Restore | Verdict::Done => None,
            Verdict::Conflict(conflict) => Some(conflict.to_string()),
            Verdict::Lost(why @ (GapCause::Damaged | GapCause::Evicted | GapCause::Pruned)) => {
                Some(why.to_string())
            }
            Verdict::Lost(why) => Some(format!("not saved: {why}")),
            Verdict::Stays(Stays::Noise) => {
                Some("it is a log, a cache or build output, and is left as it is now".to_owned())
            }
            Verdict::Stays(Stays::HoldsOtherWork) => Some("the folder holds other work".to_owned()),
            Verdict::Stays(Stays::RepositoryInUse) => {
                Some("the repository has been used since".to_owned())
            }
            Verdict::Stays(Stays::MayBeOnlyCopy) => {
                Some("it may be the only copy of something that is not coming back".to_owned())
            }
            Verdict::Blocked(Blocked::Unreadable) => {
                Some("what is there now cannot be saved, so it is not replaced".to_owned())
            }
            Verdict::Blocked(Blocked::NoFolder) => Some("its folder is not coming back".to_owned()),
            Verdict::Blocked(Blocked::Unreachable(reason)) => Some(visible(reason).into_owned()),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Later(action) => write!(f, "changed later by #{action}"),
            Self::Unrecorded(None) => write!(f, "changed later, outside doover"),
            Self::Unrecorded(Some(action)) => {
                write!(f, "changed later by #{action}, and then outside doover")
            }
            Self::UncertainEnd => Doubt::EndUnknown.fmt(f),
            Self::MayBeOthers(doubt) => doubt.fmt(f),
            Self::SameDatabase => write!(f, "another file of this database changed later"),
            Self::InTheWay => write!(f, "it is in use, or something else is in its place"),
        }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let outlook = match self.cause {
            Cause::Later(_) | Cause::Unrecorded(_) if self.merges => "; merges cleanly",
            Cause::Later(_) | Cause::Unrecorded(_) => "; does not merge",
            _ => "",
        };
        write!(f, "{}{outlook}", self.cause)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BeyondUndo { action, reason } => {
                write!(f, "Undo cannot reach all of #{action}. {}", visible(reason))
            }
            Self::Uncovered { action, gap } => write!(
                f,
                "#{action} may have changed more than is listed, in {gap}."
            ),
            Self::OnlyWatched { action, places } => write!(
                f,
                "#{action} could have written anywhere. doover watched only the paths that it names or that the project links to, your shell's and git's settings, and {}, less any ignored build folders.",
                places.join(", ")
            ),
            Self::NothingSeen(action) => write!(
                f,
                "doover watched every file call of #{action}, anywhere but in temporary folders, caches and build folders."
            ),
            Self::NotFollowed {
                action,
                blind_spots,
            } => write!(
                f,
                "A part of #{action} could not be followed, so what it changed outside the project may be missing here: {}.",
                blind_spots.join(", ")
            ),
            Self::LeftToOthers { action, count } => write!(
                f,
                "This leaves alone {} made by others while #{action} ran. `doover show {action}` lists all.",
                crate::text::count(*count, "change")
            ),
            Self::PromptWaited(action) => write!(
                f,
                "#{action} waited at a permission prompt. Edits that you made to these files meanwhile are taken back too."
            ),
            Self::HeldOpen { path, pid, program } => {
                write!(
                    f,
                    "{} (process {pid}) has {} open, and will go on using the file that is replaced.",
                    visible(program),
                    visible_path(path)
                )
            }
            Self::Unlisted(files) => write!(
                f,
                "{} come back inside these folders, and are not listed one by one.",
                crate::text::count(*files, "more file")
            ),
            Self::Unseen(folder) => write!(
                f,
                "{} was left unreadable, so changes inside it are not known yet. Undo again afterwards to take them back.",
                visible_path(folder)
            ),
            Self::StillHeld { restore, bytes } => write!(
                f,
                "This freed no space yet: {} are held so that it can be taken back. `doover forget {restore}` frees them.",
                bytesize::ByteSize(*bytes)
            ),
            Self::Differs(subject) => {
                write!(
                    f,
                    "{} now differs from what was written: the service reworded it, or someone else wrote too.",
                    subject.label("/".as_ref())
                )
            }
            Self::Unconditional(subject) => {
                write!(
                    f,
                    "{} has no conditional write: an edit in the moment between the last check and the write would be lost.",
                    subject.label("/".as_ref())
                )
            }
        }
    }
}

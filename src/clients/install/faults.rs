//! What can be wrong with installed hooks, and what to do about each.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::text::visible_path;

/// `action` says how that file is mended, since the command depends on the client and the scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingsFault {
    Unparsable {
        file: PathBuf,
        reason: String,
    },
    BinaryMissing {
        binary: PathBuf,
        action: String,
    },
    InstalledTwice {
        files: Vec<PathBuf>,
        action: String,
    },
    HooksDisabled {
        file: PathBuf,
        setting: &'static str,
    },
    TimeoutTooShort {
        timeout: Duration,
        snapshot_time: Duration,
        action: String,
    },
    MissingEvents {
        events: Vec<&'static str>,
        action: String,
    },
    /// The client has no record that the person trusts these events' hooks.
    NotTrusted {
        events: Vec<&'static str>,
        remedy: &'static str,
    },
    /// An organisation lets only its own hooks run, and doover's are not among them.
    OnlyManagedHooks {
        file: PathBuf,
        setting: &'static str,
    },
    /// The hooks work, but `init` would now write them otherwise.
    Outdated {
        file: PathBuf,
        action: String,
    },
    OtherDoover {
        file: PathBuf,
        action: String,
    },
}

impl fmt::Display for SettingsFault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unparsable { reason, .. } => out.write_str(reason),
            Self::BinaryMissing { binary, .. } => {
                write!(
                    out,
                    "the hooks run {}, which is missing or not executable",
                    visible_path(binary)
                )
            }
            Self::InstalledTwice { files, .. } => {
                let files: Vec<_> = files.iter().map(|file| visible_path(file)).collect();
                write!(
                    out,
                    "the hooks are installed twice, in {}",
                    files.join(" and ")
                )
            }
            Self::HooksDisabled { file, setting } => {
                write!(
                    out,
                    "`{setting}` in {} turns off every hook",
                    visible_path(file)
                )
            }
            Self::TimeoutTooShort {
                timeout,
                snapshot_time,
                ..
            } => {
                write!(
                    out,
                    "the client stops the hook after {timeout:?}, and a snapshot may take {snapshot_time:?}"
                )
            }
            Self::MissingEvents { events, .. } => {
                write!(out, "no hook is installed for {}", events.join(", "))
            }
            Self::NotTrusted { events, .. } => {
                write!(
                    out,
                    "the client skips the hooks that you have not trusted: {}",
                    events.join(", ")
                )
            }
            Self::OnlyManagedHooks { file, setting } => {
                let file = visible_path(file);
                write!(
                    out,
                    "`{setting}` in {file} keeps doover's hooks from running"
                )
            }
            Self::Outdated { file, .. } => {
                let file = visible_path(file);
                write!(
                    out,
                    "the hooks in {file} were written by another version or for other settings, so they may miss tools or have the wrong timeout"
                )
            }
            Self::OtherDoover { file, .. } => {
                write!(
                    out,
                    "{} has the hooks of the other doover (0.2)",
                    visible_path(file)
                )
            }
        }
    }
}

impl SettingsFault {
    /// Whether the client skips the hooks.
    pub fn turns_hooks_off(&self) -> bool {
        matches!(
            self,
            Self::HooksDisabled { .. } | Self::OnlyManagedHooks { .. } | Self::NotTrusted { .. }
        )
    }

    /// One sentence.
    pub fn remedy(&self) -> String {
        match self {
            Self::Unparsable { file, .. } => format!(
                "Mend {}; the client cannot use it either.",
                visible_path(file)
            ),
            Self::BinaryMissing { action, .. } => {
                format!("To point them at this binary, {action}.")
            }
            Self::InstalledTwice { action, .. } => format!("To keep one set, {action}."),
            Self::HooksDisabled { setting, .. } => format!("Remove `{setting}` from that file."),
            Self::TimeoutTooShort { action, .. } => format!("To raise the timeout, {action}."),
            Self::MissingEvents { action, .. } => format!("To complete the set, {action}."),
            Self::NotTrusted { remedy, .. } => (*remedy).to_owned(),
            Self::OnlyManagedHooks { .. } => {
                "Ask whoever manages that file to add the hooks that `doover init` writes.".into()
            }
            Self::Outdated { action, .. } => format!("To bring them up to date, {action} again."),
            Self::OtherDoover { action, .. } => format!("To be rid of them, {action}."),
        }
    }
}

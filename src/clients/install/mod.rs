//! Puts doover's hooks into a client's settings, takes them out, and checks on them.

mod document;
mod edit;
mod entries;
mod error;
mod faults;
mod file;
mod inspect;
mod places;
mod survey;
mod table;

pub use edit::{SettingsEdit, plan_install, plan_removal};
pub use entries::Launcher;
pub use error::InstallError;
pub use faults::SettingsFault;
pub use inspect::{Installation, inspect};
pub use places::{Places, Scope, is_present};

pub(super) use file::read as read_file;
pub(super) use survey::{Hook, Origin, Source, Survey};

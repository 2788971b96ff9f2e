//! Puts doover's hooks into a client's settings, takes them out, and checks on them.

mod document;
mod edit;
mod entries;
mod error;
mod faults;
mod inspect;
mod places;

pub use edit::{SettingsEdit, plan_install, plan_removal};
pub use error::InstallError;
pub use faults::SettingsFault;
pub use inspect::{Installation, inspect};
pub use places::{Places, Scope};

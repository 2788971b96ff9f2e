//! Each client's wire format to one [`Event`], and its settings file.
//!
//! All that is particular to a client is in its descriptor, under `agents`. The rest of this
//! module works from those descriptors.

mod agents;
mod calls;
mod descriptor;
mod endings;
mod error;
mod event;
mod install;
mod partial_json;
mod patch;
mod reply;
mod wire;

pub use agents::{Agent, UnknownAgent};
pub use error::WireError;
pub use event::{Call, CallEnd, Event, Happening, Reply, Work};
pub use install::{
    InstallError, Installation, Launcher, Places, Scope, SettingsEdit, SettingsFault, inspect,
    is_present, plan_install, plan_removal,
};
pub use wire::{Phase, read_event};

/// The variables of a process.
pub type Env = std::collections::BTreeMap<String, String>;

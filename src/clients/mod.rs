//! Each client's wire format to one [`Event`], and its settings file.

mod calls;
mod endings;
mod event;
mod install;
mod reply;
mod sieve;
mod wire;

pub use event::{Agent, Call, CallEnd, Event, Happening, Reply, UnknownAgent, Work};
pub use install::{
    InstallError, Installation, Places, Scope, SettingsEdit, SettingsFault, inspect, plan_install,
    plan_removal,
};
pub use sieve::WireError;
pub use wire::{Phase, read_event};

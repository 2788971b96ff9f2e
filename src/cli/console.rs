//! `tui` and `demo`.

use std::io::IsTerminal;

use anyhow::{Result, bail};

use super::output::Out;
use super::{Context, Exit};
use crate::model::ActionId;

pub(super) fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub(super) fn open(_context: &Context, _id: Option<ActionId>) -> Result<Exit> {
    bail!("this build has no console; use `doover log` and `doover undo`")
}

pub(super) fn demo(_context: &Context, _keep: bool, _out: &mut Out) -> Result<Exit> {
    bail!("this build has no console; use `doover log` and `doover undo`")
}

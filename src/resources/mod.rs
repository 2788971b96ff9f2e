//! What a command can change besides plain files.

pub(crate) mod custom;
pub(crate) mod git;

//! What a command can change besides plain files.

pub mod custom;
pub mod git;

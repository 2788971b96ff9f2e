//! All that is done to text: escaping, masking, comparing and colouring it.

pub mod diff;
mod escape;
pub(crate) mod git_config;
pub mod highlight;
mod names;
pub mod secrets;
mod session;
mod time;
pub(crate) mod words;

pub use escape::{count, shorten, visible, visible_bytes, visible_path, without_bom};

pub use escape::homely;
pub use time::{Clock, NotAWhen, When, held_until};

pub use names::{FileNames, only_copies};

//! All that is done to text: escaping, masking, comparing and colouring it.

mod amounts;
pub mod diff;
mod escape;
pub(crate) mod git_config;
pub mod highlight;
mod names;
pub mod secrets;
mod session;
mod time;
pub(crate) mod words;

pub use amounts::{count, number, only_copies, size};
pub use escape::{homely, shorten, visible, visible_bytes, visible_path, without_bom};
pub use names::FileNames;
pub use time::{Clock, NotAWhen, When, held_until};

//! Why a hook's input could not be read.

use std::io;

/// No variant holds any of the input, which may be secret.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("the hook's input could not be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("the hook's input is empty; it takes one JSON event on standard input")]
    Empty,
    #[error("the hook's input is not a JSON object")]
    NotAnObject,
    #[error("the hook's input stops in the middle of its JSON, after byte {0}")]
    Unfinished(u64),
    #[error("the hook's input is not valid JSON at byte {0}")]
    Malformed(u64),
    #[error("the hook's input is larger than 1 GiB")]
    TooLarge,
    #[error("the event has no text in `{0}`")]
    Missing(&'static str),
}

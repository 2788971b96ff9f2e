//! A restore that is under way.

use bstr::BString;

/// What the next restore needs to clear up after one that was killed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Intent {
    /// Part of the name of every file that it stages.
    pub token: i64,
    /// The folders in which it stages them.
    pub folders: Vec<BString>,
    /// Read-only folders that it makes writable for a moment, with their modes.
    pub unlocked: Vec<(BString, u32)>,
    /// From now on, a staged name may hold the user's own file.
    pub is_swapping: bool,
    pub is_whole: bool,
}

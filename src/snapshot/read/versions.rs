//! How another version of a large file is saved: whole, in pieces, or not at all.
//!
//! A whole copy is quickest, and cleanup cuts it later. Once the copies of one file add up, the hook cuts it itself,
//! and writes only the pieces that are new.

use crate::store::LargeFile;

/// How much the whole copies of one file may take in an hour. The first is always made.
const WHOLE_BYTES: u64 = 256 << 20;
/// A file this large that no command names is read again only until an hour's new content reaches [`CHURN_BYTES`].
const CHURN_FROM: u64 = 64 << 20;
const CHURN_BYTES: u64 = 1 << 30;

/// The saved versions of one file, oldest first.
pub(super) struct Versions<'a>(pub Vec<&'a LargeFile>);

impl Versions<'_> {
    pub(super) fn are_best_cut(&self, size: u64) -> bool {
        let recent = self.0.iter().filter(|version| version.is_recent());
        let copied: u64 = recent.map(|version| version.stamp.size).sum();
        self.0.iter().any(|version| version.added.is_some())
            || copied > 0 && copied + size > WHOLE_BYTES
    }

    /// Whether one more version like the last would be too much new content.
    pub(super) fn are_churning(&self, size: u64) -> bool {
        // The first that was cut had nothing to share pieces with, so it says nothing about what is new.
        let compared = self
            .0
            .iter()
            .filter(|version| version.added.is_some())
            .skip(1);
        let added: Vec<u64> = compared
            .filter(|version| version.is_recent())
            .filter_map(|version| version.added)
            .collect();
        let with_one_more = added.iter().chain(added.last()).sum::<u64>();
        size >= CHURN_FROM && with_one_more > CHURN_BYTES
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::model::{Stamp, Timestamp};

    const MB: u64 = 1 << 20;

    /// How often a file of `size` MiB, of which each command makes `new` MiB new, is copied whole and cut in 100 commands.
    fn copied_and_cut(size: u64, new: u64) -> (usize, usize) {
        let mut saved: Vec<LargeFile> = Vec::new();
        for _ in 0..100 {
            let versions = Versions(saved.iter().collect());
            if versions.are_churning(size * MB) {
                break;
            }
            let is_first_cut = saved.iter().all(|version| version.added.is_none());
            let added = if is_first_cut { size * MB } else { new * MB };
            saved.push(LargeFile {
                added: versions.are_best_cut(size * MB).then_some(added),
                stamp: Stamp {
                    size: size * MB,
                    ..Stamp::default()
                },
                path: "/large".into(),
                hash: None,
                at: Timestamp::now(),
            });
        }
        let cut = saved
            .iter()
            .filter(|version| version.added.is_some())
            .count();
        for version in &mut saved {
            version.at = version.at - Duration::from_hours(2);
        }
        assert!(
            !Versions(saved.iter().collect()).are_churning(size * MB),
            "it lasts an hour"
        );
        (saved.len() - cut, cut)
    }

    #[test]
    fn only_new_content_is_churn() {
        assert_eq!(copied_and_cut(1000, 1), (1, 99));
        assert_eq!(copied_and_cut(1000, 1000), (1, 2));
        assert_eq!(copied_and_cut(100, 100), (2, 11));
        assert_eq!(copied_and_cut(30, 30), (8, 92));
    }
}

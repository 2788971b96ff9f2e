//! Saying that a delete has freed no space yet, and when a low disk costs held files.

use anyhow::Result;
use bytesize::ByteSize;

use super::{Chore, Recorder};
use crate::disk;
use crate::model::{Action, Held};
use crate::store::Store;
use crate::text::count;

/// Less than this is worth a word only on a disk that is small or nearly full.
const ALWAYS_SAID_FROM: u64 = 256 << 20;
const NEVER_SAID_BELOW: u64 = 1 << 20;

/// Whether anyone would miss the space that these files still take.
pub(crate) fn is_worth_saying(held: &Held) -> bool {
    let is_a_good_part = |free: u64| held.bytes >= NEVER_SAID_BELOW.max(free / 20);
    held.bytes >= ALWAYS_SAID_FROM || disk::free_bytes(&held.folder).is_ok_and(is_a_good_part)
}

impl Recorder<'_> {
    /// Whoever deleted in order to free space has to know, whether that is the person or the agent.
    pub(super) fn announce_held(&mut self, store: &Store, action: &Action) -> Result<()> {
        let Some(held) = action.held.as_ref().filter(|held| is_worth_saying(held)) else {
            return Ok(());
        };
        let id = action.id;
        let what = format!(
            "this freed no space yet. {} ({}) are held {}, so that `doover undo {id}` can bring them back.",
            count(held.files, "deleted file"),
            ByteSize(held.bytes),
            crate::text::held_until(store.held_until(action)?),
        );
        self.say(&format!("{what} `doover forget {id}` frees the space."));
        let advice = format!(
            "If the delete was meant to free space, `doover forget {id}` does that, for good."
        );
        Ok(self
            .markers()
            .leave_for_agent(&format!("doover: {what} {advice}"))?)
    }

    /// Has a cleanup free the held files on a disk that has run low.
    pub(super) fn make_room_if_low(&mut self, store: &Store) -> Result<()> {
        for action in store.crowding_actions()? {
            let (id, bytes) = (action.id, ByteSize(action.held_bytes()));
            self.say_once(
                &["crowding", &id.to_string()],
                &format!("a disk is running low, so the {bytes} that #{id} held on it are being freed. Undo can no longer bring them back."),
            );
            if !self.chores.contains(&Chore::CleanUp) {
                self.chores.push(Chore::CleanUp);
            }
        }
        Ok(())
    }
}

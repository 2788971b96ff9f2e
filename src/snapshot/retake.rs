//! Taking a snapshot again without its command, whose text is on record only with its secrets masked.

use anyhow::Result;

use super::scan::{Moment, Scanner};
use super::{Snapshot, Taken, doomed_among};
use crate::resources::Ask;
use crate::store::Store;

impl Snapshot {
    /// The same places, saved as for a command that is yet to start. `None` if more than files may have changed.
    pub(crate) fn take_again(&self, store: &Store) -> Result<Option<Taken>> {
        if !self.readings.databases.is_empty() || !self.readings.custom.is_empty() {
            return Ok(None);
        }
        let mut rest = self.clone();
        let named = rest.roots.iter().take_while(|root| root.reach.is_named());
        let mut targets: Vec<_> = rest.roots.drain(..named.count()).collect();
        let mut taken = rest.again(store, Ask::OnlyLocal, None, &mut Vec::new())?;
        if taken.snapshot.readings != self.readings {
            return Ok(None);
        }
        let mut scanner = Scanner::new(store, Moment::Before, store.settings().time_for_targets());
        scanner.doomed = doomed_among(&targets);
        scanner.scan_again(&mut targets)?;
        taken.snapshot.roots.splice(..0, targets);
        taken.gaps = scanner.gaps;
        Ok(Some(taken))
    }
}

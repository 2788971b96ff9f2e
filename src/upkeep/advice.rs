//! What a person can do about an error that comes from the store.

use crate::store;

/// One sentence, if the error is of a kind that has a known remedy.
pub(crate) fn advice_for(error: &anyhow::Error) -> Option<&'static str> {
    if store::is_ruined(error) {
        Some("doover rebuilds it the next time that it runs.")
    } else if store::is_full(error) {
        Some("Free 2 MiB on the store's disk, then run `doover gc`.")
    } else {
        None
    }
}

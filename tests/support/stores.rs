//! Looking into a sandbox's store.

use serde_json::Value;

use super::Sandbox;

impl Sandbox {
    /// `doctor --verify` finds no fault, but for the hooks that were never installed.
    #[track_caller]
    pub fn assert_store_is_sound(&self) {
        let report = self.json("doctor --verify");
        let is_fault = |check: &&Value| check["health"] == "fault" && check["topic"] != "hooks";
        assert_eq!(
            report["checks"].as_array().unwrap().iter().find(is_fault),
            None
        );
    }
}

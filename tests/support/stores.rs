//! Looking into a sandbox's store.

use serde_json::Value;

use super::Sandbox;

impl Sandbox {
    /// Moves the store's own clock on, so that all that has happened so far is that much older.
    pub fn let_hours_pass(&self, hours: i64) {
        self.doover("log");
        let db = rusqlite::Connection::open(self.store().join("history.db")).unwrap();
        db.execute("UPDATE state SET now = now + ? * 3600000", [hours])
            .unwrap();
    }

    pub fn stored_bytes(&self) -> u64 {
        let files = self.stored_files();
        files
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum()
    }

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

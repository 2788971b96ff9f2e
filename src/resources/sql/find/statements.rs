//! What a client's statements reach besides the database that it connects to.

/// Beyond the client's own database.
#[derive(Default)]
pub(super) struct Reach {
    /// Those that it drops or switches to.
    pub databases: Vec<String>,
    /// It removes or alters what belongs to the whole server, such as a role.
    pub changes_the_server: bool,
}

pub(super) fn reach_of(text: &str) -> Reach {
    let mut reach = Reach::default();
    for statement in text.split([';', '\n']) {
        let words: Vec<&str> = statement.split_whitespace().collect();
        let lower: Vec<String> = words
            .iter()
            .take(4)
            .map(|word| word.to_lowercase())
            .collect();
        let lower: Vec<&str> = lower.iter().map(String::as_str).collect();
        let place_of_the_name = match lower[..] {
            ["drop", "database", "if", "exists"] => 4,
            ["drop", "database", ..] => 2,
            ["use" | "\\c" | "\\connect", ..] => 1,
            [
                "drop" | "alter",
                "role" | "user" | "system" | "tablespace",
                ..,
            ] => {
                reach.changes_the_server = true;
                continue;
            }
            _ => continue,
        };
        let name = words
            .get(place_of_the_name)
            .map(|name| name.trim_matches(['"', '`']));
        reach.databases.extend(name.map(Into::into));
    }
    reach
}

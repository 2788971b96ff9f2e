//! Makes the pictures in `screenshots/`: runs `doover demo` in a pseudo-terminal, presses keys, and draws each cell.
//!
//! ```text
//! cargo test --bench screenshots
//! cargo test --bench screenshots -- OUT.png 80x24 dark KEYS...      one picture of any other scene
//! ```

mod picture;
#[path = "../../tests/console/pty.rs"]
mod pty;
mod recording;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use picture::Fonts;
use pty::Pty;

/// Long enough for colours and flags to follow a key, in a build without optimisation.
const QUIET: Duration = Duration::from_millis(450);

/// The file's name, the terminal's size, the theme, and the keys, of which each is sent once the screen is quiet.
type Scene<'a> = (&'a str, (u16, u16), &'a str, &'a [&'a str]);

const TO_THE_RENAME: &str = "/sed -i\r";
const ESC: &str = "\x1b";

#[rustfmt::skip]
const SCENES: &[Scene] = &[
    ("timeline",     (140, 40), "dark",  &[TO_THE_RENAME, ESC]),
    ("side-by-side", (164, 35), "dark",  &[TO_THE_RENAME, ESC, "ll", "s"]),
    ("plan",         (132, 34), "dark",  &[TO_THE_RENAME, "u", "m", "k"]),
    ("prompt",       (140, 37), "dark",  &["/Edit src/cart\r", ESC, "k"]),
    ("find-text",    (132, 30), "dark",  &["3", "rate_for\r"]),
    ("overlap",      (132, 30), "dark",  &[TO_THE_RENAME, "u", "m", "m"]),
    ("rows",         (140, 37), "dark",  &["/pytest\r", ESC]),
    ("lost-files",   (132, 30), "dark",  &["2", "j"]),
    ("history",      (132, 30), "dark",  &[TO_THE_RENAME, ESC, "H", "j"]),
    ("light",        (160, 45), "light", &["l", "jj j j ", "g", "j"]),
    ("small",        (80, 24),  "dark",  &[]),
    ("small-plan",   (80, 24),  "light", &["u"]),
];

fn shoot((name, size, theme, keys): Scene, fonts: &Fonts, folder: &Path) {
    let file = folder.join(name).with_extension("png");
    let home = tempfile::tempdir().unwrap();
    let mut env = BTreeMap::from([
        ("PATH".to_owned(), std::env::var("PATH").unwrap_or_default()),
        ("HOME".to_owned(), home.path().display().to_string()),
    ]);
    // Dark and light are left for the console to find out.
    env.extend(
        (!["dark", "light"].contains(&theme))
            .then(|| ("DOOVER_THEME".to_owned(), theme.to_owned())),
    );
    let mut terminal = Pty::start(
        &[env!("CARGO_BIN_EXE_doover"), "demo"],
        Path::new("/"),
        &env,
        size,
    );
    terminal.colours = if theme == "light" {
        pty::LIGHT
    } else {
        pty::DARK
    };
    terminal.wait_for("gone");
    terminal.wait_for_quiet(QUIET);
    for keys in keys {
        terminal.send(keys);
        terminal.wait_for_quiet(QUIET);
    }
    picture::draw(terminal.screen(), terminal.colours, fonts).save(&file);
    terminal.send("\x03");
    terminal.wait_for_exit();
    println!("{}", file.display());
}

fn main() {
    let words: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let fonts = Fonts::find();
    if let [file, size, theme, keys @ ..] = words.as_slice() {
        let size = size
            .split_once('x')
            .and_then(|(cols, rows)| cols.parse().ok().zip(rows.parse().ok()))
            .expect("a size such as 80x24");
        return shoot((file, size, theme, keys), &fonts, Path::new(""));
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("screenshots");
    for scene in SCENES {
        shoot(*scene, &fonts, &folder);
    }
    recording::record(&fonts, &folder.join("recovery.png"));
}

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

struct Scene<'a> {
    size: (u16, u16),
    theme: &'a str,
    /// Each is sent once the screen is quiet.
    keys: &'a [&'a str],
}

const TO_THE_RENAME: &str = "/sed -i\r";

const SCENES: [(&str, Scene); 12] = [
    (
        "timeline",
        Scene {
            size: (140, 40),
            theme: "dark",
            keys: &[TO_THE_RENAME, "\x1b"],
        },
    ),
    (
        "side-by-side",
        Scene {
            size: (164, 35),
            theme: "dark",
            keys: &[TO_THE_RENAME, "\x1b", "ll", "s"],
        },
    ),
    (
        "plan",
        Scene {
            size: (132, 34),
            theme: "dark",
            keys: &[TO_THE_RENAME, "u", "m", "k"],
        },
    ),
    (
        "prompt",
        Scene {
            size: (140, 37),
            theme: "dark",
            keys: &["/Edit src/cart\r", "\x1b", "k"],
        },
    ),
    (
        "find-text",
        Scene {
            size: (132, 30),
            theme: "dark",
            keys: &["3", "rate_for\r"],
        },
    ),
    (
        "overlap",
        Scene {
            size: (132, 30),
            theme: "dark",
            keys: &[TO_THE_RENAME, "u", "m", "m"],
        },
    ),
    (
        "rows",
        Scene {
            size: (140, 37),
            theme: "dark",
            keys: &["/pytest\r", "\x1b"],
        },
    ),
    (
        "lost-files",
        Scene {
            size: (132, 30),
            theme: "dark",
            keys: &["2", "j"],
        },
    ),
    (
        "history",
        Scene {
            size: (132, 30),
            theme: "dark",
            keys: &[TO_THE_RENAME, "\x1b", "H", "j"],
        },
    ),
    (
        "light",
        Scene {
            size: (160, 45),
            theme: "light",
            keys: &["l", "jj j j ", "g", "j"],
        },
    ),
    (
        "small",
        Scene {
            size: (80, 24),
            theme: "dark",
            keys: &[],
        },
    ),
    (
        "small-plan",
        Scene {
            size: (80, 24),
            theme: "light",
            keys: &["u"],
        },
    ),
];

fn shoot(scene: &Scene, fonts: &Fonts, file: &Path) {
    let mut env = BTreeMap::from([("PATH".to_owned(), std::env::var("PATH").unwrap_or_default())]);
    // Dark and light are left for the console to find out.
    env.extend(
        (!["dark", "light"].contains(&scene.theme))
            .then(|| ("DOOVER_THEME".to_owned(), scene.theme.to_owned())),
    );
    let mut terminal = Pty::start(
        &[env!("CARGO_BIN_EXE_doover"), "demo"],
        Path::new("/"),
        &env,
        scene.size,
    );
    terminal.colours = if scene.theme == "light" {
        pty::LIGHT
    } else {
        pty::DARK
    };
    terminal.wait_for("gone");
    terminal.wait_for_quiet(QUIET);
    for keys in scene.keys {
        terminal.send(keys);
        terminal.wait_for_quiet(QUIET);
    }
    picture::draw(terminal.screen(), terminal.colours, fonts).save(file);
    terminal.send("\x03");
    terminal.wait_for_exit();
    println!("{}", file.display());
}

fn main() {
    let words: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let (words, fonts): (Vec<&str>, _) =
        (words.iter().map(String::as_str).collect(), Fonts::find());
    if let [file, size, theme, keys @ ..] = words.as_slice() {
        let size = size
            .split_once('x')
            .and_then(|(cols, rows)| cols.parse().ok().zip(rows.parse().ok()));
        return shoot(
            &Scene {
                size: size.expect("a size such as 80x24"),
                theme,
                keys,
            },
            &fonts,
            Path::new(file),
        );
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("screenshots");
    SCENES
        .iter()
        .for_each(|(name, scene)| shoot(scene, &fonts, &folder.join(format!("{name}.png"))));
    recording::record(&fonts, &folder.join("recovery.png"));
}

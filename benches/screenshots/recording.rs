//! The recording of an accident and its recovery: a real shell in a scratch home, saved as an animated PNG.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::QUIET;
use crate::picture::{self, Fonts, Picture};
use crate::pty::Pty;

const SIZE: (u16, u16) = (100, 26);
const LETTER_MS: u16 = 45;
const ECHO: Duration = Duration::from_millis(30);

const PROJECT: &str = r#"
git init -q; mkdir src
printf '%s\n' .env '*.log' > .gitignore; echo '# Shop' > README.md; echo 'def total(): ...' > src/cart.py
git add .; git -c user.name=demo -c user.email=demo@example.com commit -qm 'Open the shop'
printf '%s\n' 'SHOP_NAME=Kiln & Co' 'DATABASE_URL=sqlite:///shop.db' 'CURRENCY=EUR' > .env
printf '%s\n' '# Glazes' '' '- Celadon: 40 feldspar, 30 silica, 20 whiting, 10 kaolin' > glazes.md
echo 'GET /cart 200' > server.log
doover init"#;

struct Film<'a> {
    terminal: Pty,
    fonts: &'a Fonts,
    /// Each with how many milliseconds it stays.
    frames: Vec<(Picture, u16)>,
}

impl Film<'_> {
    fn hold(&mut self, milliseconds: u16) {
        let picture = picture::draw(self.terminal.screen(), self.terminal.colours, self.fonts);
        self.frames.push((picture, milliseconds));
    }

    /// Sends keys, and stays on what they bring up.
    fn press(&mut self, keys: &str, shows: &str, milliseconds: u16) {
        self.terminal.press(keys, shows);
        self.terminal.wait_for_quiet(QUIET);
        self.hold(milliseconds);
    }

    fn run(&mut self, line: &str, shows: &str, milliseconds: u16) {
        for letter in line.chars() {
            self.terminal.send(&letter.to_string());
            self.terminal.wait_for_quiet(ECHO);
            self.hold(LETTER_MS);
        }
        self.hold(400);
        self.press("\r", shows, milliseconds);
    }

    /// Only the part of each frame that differs from the one before is stored.
    fn save(&self, file: &Path) {
        let mut encoder = self.frames[0].0.encoder(file);
        encoder.set_animated(self.frames.len() as u32, 0).unwrap();
        let mut writer = encoder.write_header().unwrap();
        let mut shown = None;
        for (picture, milliseconds) in &self.frames {
            let (columns, rows) = match shown.replace(picture) {
                Some(before) => changed_part(before, picture),
                None => (0..picture.width, 0..picture.height),
            };
            writer.reset_frame_position().unwrap();
            writer
                .set_frame_dimension(columns.len() as u32, rows.len() as u32)
                .unwrap();
            writer
                .set_frame_position(columns.start as u32, rows.start as u32)
                .unwrap();
            writer.set_frame_delay(*milliseconds, 1_000).unwrap();
            let part: Vec<_> = rows
                .flat_map(|row| &picture.pixels[row * picture.width..][columns.clone()])
                .copied()
                .collect();
            writer.write_image_data(part.as_flattened()).unwrap();
        }
        writer.finish().unwrap();
    }
}

/// Its columns and its rows. It is never empty.
fn changed_part(before: &Picture, after: &Picture) -> (Range<usize>, Range<usize>) {
    let changed: Vec<_> = (0..after.pixels.len())
        .filter(|at| before.pixels[*at] != after.pixels[*at])
        .collect();
    let extent = |places: Vec<usize>| {
        *places.iter().min().unwrap_or(&0)..places.iter().max().unwrap_or(&0) + 1
    };
    (
        extent(changed.iter().map(|at| at % after.width).collect()),
        extent(changed.iter().map(|at| at / after.width).collect()),
    )
}

pub fn record(fonts: &Fonts, file: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    let project = home.join("shop");
    std::fs::create_dir(&project).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_doover")).parent().unwrap();
    let env = BTreeMap::from([
        ("HOME".to_owned(), home.display().to_string()),
        (
            "PATH".to_owned(),
            format!("{}:/usr/bin:/bin", programs.display()),
        ),
        ("PS1".to_owned(), r"\[\e[34m\]\w $\[\e[0m\] ".to_owned()),
    ]);
    let mut setup = Command::new("sh");
    setup
        .args(["-ec", PROJECT])
        .env_clear()
        .envs(&env)
        .current_dir(&project);
    assert!(setup.output().unwrap().status.success());

    let terminal = Pty::start(&["bash", "--norc"], &project, &env, SIZE);
    let mut film = Film {
        terminal,
        fonts,
        frames: Vec::new(),
    };
    film.press("", "$", 300);
    film.run("ls -A", "glazes.md", 1_200);
    film.run(
        "doover run -- git clean -fdx   # as an agent might",
        "only copy",
        3_000,
    );
    film.run("doover", "only copies gone", 3_500);
    film.press("u", "Brings back", 3_000);
    film.press("y", "Brought back", 2_000);
    film.press("q", "as an agent might", 400);
    film.run("cat glazes.md", "Celadon", 3_500);
    film.save(file);
    println!("{}", file.display());
}

//! A terminal's cells as a PNG.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use fontdue::{Font, FontSettings};

type Rgb = [u8; 3];

const FONT_SIZE: f32 = 20.0;
const CELL: (usize, usize) = (12, 26);
const BASELINE: i32 = 20;
const MARGIN: usize = 18;
const ANSI: [u32; 8] = [
    0x22_262f, 0xe0_6c75, 0x98_c379, 0xe5_c07b, 0x61_afef, 0xc6_78dd, 0x56_b6c2, 0xd5_dae5,
];

pub struct Fonts {
    /// Regular, bold and italic.
    faces: [Font; 3],
    fallbacks: [Font; 2],
}

impl Fonts {
    pub fn find() -> Self {
        let load = |name: &str| {
            let found = Command::new("fc-match")
                .args(["--format=%{file}", name])
                .output()
                .expect("fontconfig's fc-match");
            Font::from_bytes(
                std::fs::read(String::from_utf8(found.stdout).unwrap()).unwrap(),
                FontSettings::default(),
            )
            .unwrap()
        };
        Self {
            faces: [
                "JetBrains Mono:regular",
                "JetBrains Mono:bold",
                "JetBrains Mono:italic",
            ]
            .map(load),
            fallbacks: ["DejaVu Sans Mono", "DejaVu Sans"].map(load),
        }
    }

    fn for_cell(&self, cell: &vt100::Cell, letter: char) -> &Font {
        let face = &self.faces[if cell.bold() {
            1
        } else {
            2 * usize::from(cell.italic())
        }];
        [face]
            .into_iter()
            .chain(&self.fallbacks)
            .find(|font| font.has_glyph(letter))
            .unwrap_or(face)
    }
}

fn rgb(colour: vt100::Color, default: Rgb) -> Rgb {
    match colour {
        vt100::Color::Default => default,
        vt100::Color::Rgb(red, green, blue) => [red, green, blue],
        vt100::Color::Idx(index) => {
            [16, 8, 0].map(|shift| (ANSI[usize::from(index % 8)] >> shift) as u8)
        }
    }
}

fn blend(under: Rgb, over: Rgb, cover: u8) -> Rgb {
    let mix = |under: u8, over: u8| {
        (u32::from(under) * u32::from(255 - cover) + u32::from(over) * u32::from(cover)) / 255
    };
    [0, 1, 2].map(|channel| mix(under[channel], over[channel]) as u8)
}

/// The ink and the paper of a cell.
fn colours_of(cell: &vt100::Cell, [text, background]: [Rgb; 2]) -> (Rgb, Rgb) {
    let ink = rgb(cell.fgcolor(), text);
    let paper = rgb(cell.bgcolor(), background);
    let (ink, paper) = if cell.inverse() {
        (paper, ink)
    } else {
        (ink, paper)
    };
    (
        if cell.dim() {
            blend(paper, ink, 150)
        } else {
            ink
        },
        paper,
    )
}

pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Rgb>,
}

pub fn draw(screen: &vt100::Screen, defaults: [Rgb; 2], fonts: &Fonts) -> Picture {
    let rows = screen.size().0.get();
    let cols = screen.size().1.get();
    let width = usize::from(cols) * CELL.0 + 2 * MARGIN;
    let height = usize::from(rows) * CELL.1 + 2 * MARGIN;
    let mut pixels = vec![defaults[1]; width * height];
    let cells = (0..rows)
        .flat_map(|row| (0..cols).map(move |col| (row, col)))
        .map(|(row, col)| {
            (
                MARGIN + usize::from(col) * CELL.0,
                MARGIN + usize::from(row) * CELL.1,
                screen.cell(row, col).unwrap(),
            )
        });
    for (x, y, cell) in cells.clone() {
        (y..y + CELL.1)
            .for_each(|y| pixels[y * width + x..][..CELL.0].fill(colours_of(cell, defaults).1));
    }
    for (x, y, cell) in cells {
        let Some(letter) = cell.contents().chars().next() else {
            continue;
        };
        // A font's half block leaves a seam in a picture.
        if letter == '▀' {
            for row in y..y + CELL.1 / 2 {
                pixels[row * width + x..][..CELL.0].fill(colours_of(cell, defaults).0);
            }
            continue;
        }
        let (glyph, cover) = fonts.for_cell(cell, letter).rasterize(letter, FONT_SIZE);
        let left = x as i32 + glyph.xmin;
        let top = y as i32 + BASELINE - glyph.ymin - glyph.height as i32;
        for (at, cover) in cover.into_iter().enumerate() {
            let column = left as usize + at % glyph.width;
            let row = top as usize + at / glyph.width;
            // Lines and blocks reach past their cell, so as to meet at any line height.
            if (y..y + CELL.1).contains(&row) {
                pixels[row * width + column] = blend(
                    pixels[row * width + column],
                    colours_of(cell, defaults).0,
                    cover,
                );
            }
        }
    }
    Picture {
        width,
        height,
        pixels,
    }
}

impl Picture {
    pub fn encoder(&self, file: &Path) -> png::Encoder<'static, File> {
        let mut encoder = png::Encoder::new(
            File::create(file).unwrap(),
            self.width as u32,
            self.height as u32,
        );
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_filter(png::Filter::NoFilter);
        encoder
    }

    pub fn save(&self, file: &Path) {
        let mut writer = self.encoder(file).write_header().unwrap();
        writer.write_image_data(self.pixels.as_flattened()).unwrap();
    }
}

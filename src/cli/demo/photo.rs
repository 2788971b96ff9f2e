//! The demo's photos: a pot on a table, drawn from its name.

use std::f32::consts::PI;

use anyhow::Result;
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};

const WIDTH: u32 = 64;
const HEIGHT: u32 = 48;
const QUALITY: u8 = 90;
const GLAZES: [[f32; 3]; 4] = [
    [62.0, 128.0, 150.0],
    [190.0, 104.0, 66.0],
    [110.0, 146.0, 98.0],
    [70.0, 88.0, 160.0],
];
const WALL: [f32; 3] = [232.0, 222.0, 205.0];
const TABLE: [f32; 3] = [160.0, 122.0, 88.0];

/// A JPEG, followed by bytes that bring it to the size of a real photo. They differ for each name, as photos do.
pub(super) fn photo(name: &str, least_bytes: usize) -> Result<Vec<u8>> {
    let [size, glaze, shape, ..] = *blake3::hash(name.as_bytes()).as_bytes();
    let glaze = GLAZES[usize::from(glaze) % GLAZES.len()];
    let belly = 0.2 + f32::from(shape) / 2_000.0;
    let picture = RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
        let across = (x as f32 - WIDTH as f32 / 2.0) / HEIGHT as f32;
        colour_at(across, y as f32 / HEIGHT as f32, belly, glaze)
    });
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, QUALITY).encode_image(&picture)?;

    let mut padding = vec![0; least_bytes + least_bytes * usize::from(size) / 200];
    blake3::Hasher::new()
        .update(name.as_bytes())
        .finalize_xof()
        .fill(&mut padding);
    Ok([bytes, padding].concat())
}

/// `across` is measured from the middle and `down` from the top, both in heights of the picture.
fn colour_at(across: f32, down: f32, belly: f32, glaze: [f32; 3]) -> Rgb<u8> {
    let along_pot = (down - 0.12) / 0.76;
    let radius = belly * (0.85 - 0.4 * (along_pot * 1.75 * PI + 0.7).sin());
    let (colour, light) = if (0.0..=1.0).contains(&along_pot) && across.abs() < radius {
        (glaze, 1.2 - 0.5 * (across / radius + 0.35).abs())
    } else if down > 0.72 {
        (TABLE, 0.9 - 0.15 * across)
    } else {
        (WALL, 0.95 - 0.12 * across)
    };
    Rgb(colour.map(|value| (value * light) as u8))
}

//! A picture, drawn with two pixels to a cell.

use image::{Rgba, imageops};
use ratatui::layout::Rect;
use ratatui::style::Color;

use super::canvas::Canvas;
use crate::tui::state::Picture;

/// What shows through a transparent part.
const BACKDROP: u32 = 128;

/// Draws nothing where the terminal has too few colours.
pub(super) fn draw_picture(canvas: &mut Canvas, area: Rect, picture: &Picture) {
    let (width, height) = picture.thumbnail.dimensions();
    if area.is_empty() || width == 0 || height == 0 {
        return;
    }
    let scale = f64::min(
        f64::from(area.width) / f64::from(width),
        2.0 * f64::from(area.height) / f64::from(height),
    );
    let fitted = |side: u32| ((f64::from(side) * scale.min(1.0)) as u32).max(1);
    let pixels = imageops::thumbnail(&picture.thumbnail, fitted(width), fitted(height));
    let colour_at = |x, y| canvas.theme.pixel(opaque(pixels.get_pixel_checked(x, y)?));
    for position in area.positions() {
        let x = u32::from(position.x - area.x);
        let y = 2 * u32::from(position.y - area.y);
        if let Some(upper) = colour_at(x, y) {
            let lower = colour_at(x, y + 1).unwrap_or(Color::Reset);
            canvas.buffer[position]
                .set_symbol("▀")
                .set_fg(upper)
                .set_bg(lower);
        }
    }
}

fn opaque(Rgba([red, green, blue, alpha]): &Rgba<u8>) -> [u8; 3] {
    let alpha = u32::from(*alpha);
    [red, green, blue]
        .map(|value| ((u32::from(*value) * alpha + BACKDROP * (255 - alpha)) / 255) as u8)
}

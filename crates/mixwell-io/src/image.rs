//! Grids of small grey images, as PNG.

use std::io;
use std::path::Path;

use crate::{Result, write_atomically};

/// The layout of a picture of images side by side.
#[derive(Clone, Copy, Debug)]
pub struct ImageGrid {
    height: usize,
    width: usize,
    columns: Option<usize>,
    zoom: usize,
}

impl ImageGrid {
    /// The most pixels in a picture.
    pub const MAX_PIXELS: usize = 1 << 28;
    const GAP_GREY: u8 = 96;

    /// A roughly square grid of images of this size, unmagnified.
    pub fn new(height: usize, width: usize) -> Self {
        Self {
            height,
            width,
            columns: None,
            zoom: 1,
        }
    }

    /// Sets the number of images in a row of the grid.
    pub fn columns(self, columns: usize) -> Self {
        Self {
            columns: Some(columns),
            ..self
        }
    }

    /// Draws each value as a square of this side.
    pub fn zoom(self, zoom: usize) -> Self {
        Self { zoom, ..self }
    }

    /// Writes a PNG of row-major images, given one after another, with 0 as black and 1 as white.
    pub fn write(&self, path: impl AsRef<Path>, values: &[f64]) -> Result<()> {
        write_atomically(path, |sink| {
            let (pixels, width) = self.draw(values).ok_or_else(|| {
                io::Error::other(format!(
                    "{} values do not make a picture of whole {} x {} images in at most {} pixels",
                    values.len(),
                    self.height,
                    self.width,
                    Self::MAX_PIXELS
                ))
            })?;
            let mut encoder = png::Encoder::new(sink, width as u32, (pixels.len() / width) as u32);
            encoder.set_color(png::ColorType::Grayscale);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(&pixels)?;
            Ok(writer.finish()?)
        })
    }

    /// The picture and its width.
    fn draw(&self, values: &[f64]) -> Option<(Vec<u8>, usize)> {
        let Self {
            height,
            width,
            zoom,
            ..
        } = *self;
        let size = height.checked_mul(width)?;
        let count = values
            .len()
            .checked_div(size)
            .filter(|&count| count > 0 && count * size == values.len())?;
        let columns = self
            .columns
            .unwrap_or((count - 1).isqrt() + 1)
            .clamp(1, count);
        // A gap of one value's width lies between the images and around them.
        let across = (columns * (width + 1) + 1).checked_mul(zoom)?;
        let down = (count.div_ceil(columns) * (height + 1) + 1).checked_mul(zoom)?;
        let area = across
            .checked_mul(down)
            .filter(|area| (1..=Self::MAX_PIXELS).contains(area))?;

        let mut pixels = vec![Self::GAP_GREY; area];
        for (position, value) in values.iter().enumerate() {
            let (image, within) = (position / size, position % size);
            let x = image % columns * (width + 1) + 1 + within % width;
            let y = image / columns * (height + 1) + 1 + within / width;
            for line in y * zoom..(y + 1) * zoom {
                pixels[line * across + x * zoom..][..zoom].fill((255.0 * value).round() as u8);
            }
        }
        Some((pixels, across))
    }
}

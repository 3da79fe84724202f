//! Pictures of an RBM's filters and of examples.

use std::path::Path;

use mixwell_ebm::RealData;
use mixwell_ebm::rbm::TypedRbm;

use crate::{Cause, ImageGrid, Result};

/// Draws rows of variables as a grid of images, in a PNG file.
#[derive(Clone, Copy, Debug)]
pub struct Pictures {
    height: usize,
    width: usize,
}

impl Pictures {
    /// The most images in a picture. Later ones are left out.
    pub const MAX_IMAGES: usize = 1024;

    /// Images of this size, filled row by row.
    pub fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    /// The images nearest to square that hold exactly `variables` values.
    pub fn squarest(variables: usize) -> Self {
        let divides = |height: &usize| variables.is_multiple_of(*height);
        let height = (1..=variables.isqrt()).rev().find(divides).unwrap_or(1);
        Self::new(height, variables / height)
    }

    /// Draws each hidden unit's weights, with zero grey and its largest weight white, or black if that
    /// is negative. Over categorical units it gets an image for each level.
    pub fn write_filters(&self, path: impl AsRef<Path>, model: &TypedRbm) -> Result<()> {
        let (hidden, levels) = (model.hidden_units(), model.visible().codes_per_variable());
        let mut pixels = Vec::new();
        for image in 0..(hidden * levels).min(Self::MAX_IMAGES) {
            let weights = model.weights()[image / levels..].iter().step_by(hidden);
            let largest = weights
                .clone()
                .fold(f64::MIN_POSITIVE, |most, weight| most.max(weight.abs()));
            pixels.extend(
                weights
                    .skip(image % levels)
                    .step_by(levels)
                    .map(|weight| 0.5 + 0.5 * weight / largest),
            );
        }
        self.write(path.as_ref(), model.variables(), &pixels)
    }

    /// Draws each row, with the smallest value in the picture black and the largest white.
    pub fn write_examples(&self, path: impl AsRef<Path>, data: &RealData) -> Result<()> {
        let values = &data.values()[..data.rows().min(Self::MAX_IMAGES) * data.columns()];
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(0.0));
        let range = (high - low).max(f64::MIN_POSITIVE);
        let pixels: Vec<f64> = values.iter().map(|value| (value - low) / range).collect();
        self.write(path.as_ref(), data.columns(), &pixels)
    }

    /// Fails unless an image holds exactly `variables` values. `path` is for the message.
    pub fn check(&self, path: impl AsRef<Path>, variables: usize) -> Result<()> {
        let Self { height, width } = *self;
        if height.checked_mul(width) == Some(variables) {
            return Ok(());
        }
        Err(Cause::invalid(format!(
            "rows of {variables} values are not images of {height} x {width}"
        ))
        .in_file(path))
    }

    fn write(&self, path: &Path, variables: usize, pixels: &[f64]) -> Result<()> {
        const SIDE: usize = 56;
        self.check(path, variables)?;
        let zoom = (SIDE / self.height.max(self.width)).max(1);
        ImageGrid::new(self.height, self.width)
            .zoom(zoom)
            .write(path, pixels)
    }
}

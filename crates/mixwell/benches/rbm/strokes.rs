//! Images like handwriting, so that models can be trained without outside files.

use mixwell::ebm::BinaryData;
use mixwell_bench::uniforms;

const CLASSES: usize = 10;
const CORNERS: usize = 5;

/// Each image is one of ten zigzags with its corners jogged, inked with a soft edge. About one
/// pixel in eight is on, as in MNIST.
pub(crate) fn strokes(images: usize, height: usize, width: usize) -> BinaryData {
    let templates = uniforms(21, CLASSES * CORNERS * 2);
    let jogs = uniforms(22, images * CORNERS * 2);
    let noise = uniforms(23, images * height * width);
    let corner = |image: usize, corner: usize| {
        [0, 1].map(|axis| {
            let place = templates[(image % CLASSES * CORNERS + corner) * 2 + axis];
            0.1 + 0.6 * place + 0.2 * jogs[(image * CORNERS + corner) * 2 + axis]
        })
    };
    BinaryData::from_fn(images, height * width, |image, pixel| {
        let point = [
            (pixel / width) as f64 / height as f64,
            (pixel % width) as f64 / width as f64,
        ];
        let distance = (1..CORNERS)
            .map(|end| distance_to_segment(point, corner(image, end - 1), corner(image, end)))
            .fold(f64::INFINITY, f64::min);
        distance < 0.035 + 0.04 * noise[image * height * width + pixel]
    })
}

fn distance_to_segment(point: [f64; 2], start: [f64; 2], end: [f64; 2]) -> f64 {
    let [x, y] = [point[0] - start[0], point[1] - start[1]];
    let [dx, dy] = [end[0] - start[0], end[1] - start[1]];
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
    ((x - along * dx).powi(2) + (y - along * dy).powi(2)).sqrt()
}

//! The recipes that span crates, against enumeration.

mod logz;
mod long_runs;
mod marginal;
mod sample;

use mixwell::Seed;
use mixwell::ebm::Rbm;

/// An RBM whose parameters are all normal with this standard deviation.
fn random_rbm(visible: usize, hidden: usize, scale: f64, seed: u64) -> Rbm {
    let mut rng = Seed::from(seed).stream(0);
    let mut normals = |count| (0..count).map(|_| scale * rng.normal()).collect();
    Rbm::new(normals(visible * hidden), normals(visible), normals(hidden)).unwrap()
}

fn bits(index: usize, count: usize) -> Vec<bool> {
    (0..count).map(|bit| index >> bit & 1 == 1).collect()
}

//! Where to put the rungs.

/// Temperatures from the first of `betas` to the last, with `gaps` gaps that refuse swaps equally
/// often, given the `rejections` of the present ones (Syed et al. 2022, algorithm 2).
pub(super) fn level(betas: &[f64], rejections: &[f64], gaps: usize) -> Vec<f64> {
    // Rejection saturates while a gap goes on widening, and `atanh` undoes most of that. The floor
    // keeps rungs apart where nothing is refused.
    let lengths: Vec<f64> = rejections
        .iter()
        .map(|rate| rate.clamp(1e-3, 0.999).atanh())
        .collect();
    crate::schedule::equal_shares(betas, &lengths, gaps)
}

/// The mean of each gap's rejection rate over several ladders.
pub(super) fn mean_rejections(ladders: impl Iterator<Item = Vec<f64>>) -> Vec<f64> {
    let (mut sums, mut count) = (Vec::new(), 0.0);
    for rates in ladders {
        sums.resize(rates.len(), 0.0);
        sums.iter_mut()
            .zip(rates)
            .for_each(|(sum, rate)| *sum += rate);
        count += 1.0;
    }
    sums.into_iter().map(|sum| sum / count).collect()
}

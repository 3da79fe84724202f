//! Where to put the rungs.

/// Temperatures from the first of `betas` to the last, with `gaps` gaps that refuse swaps equally
/// often, given the `rejections` of the present ones (Syed et al. 2022, algorithm 2).
pub(super) fn level(betas: &[f64], rejections: &[f64], gaps: usize) -> Vec<f64> {
    let lengths: Vec<f64> = rejections.iter().copied().map(length).collect();
    crate::schedule::equal_shares(betas, &lengths, gaps)
}

/// How many gaps would refuse two swaps in five. Round trips cost least at one in two, but the ratios
/// across a gap that wide make poor stepping stones.
pub(super) fn gaps_needed(rejections: &[f64]) -> usize {
    (rejections.iter().copied().map(length).sum::<f64>() / length(0.4)).ceil() as usize
}

/// Rejection saturates while a gap goes on widening, and `atanh` undoes most of that. The floor keeps
/// rungs apart where nothing is refused.
fn length(rejection: f64) -> f64 {
    rejection.clamp(1e-3, 0.999).atanh()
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

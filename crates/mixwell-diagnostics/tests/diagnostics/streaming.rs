use std::assert_matches;

use mixwell_diagnostics::{BatchMeans, BatchReason, Histogram, Moments, Undefined, Variable};

use crate::{assert_close, autoregressions, normals};

#[test]
fn merged_moments_match_two_passes_despite_a_large_mean() {
    let values: Vec<f64> = normals(10_001, 1).iter().map(|z| 1e8 + z).collect();
    let exact = Variable::from_chains([&values]).unwrap();
    let (mut moments, mut batches) = (Moments::new(), BatchMeans::new());
    for piece in [
        &values[..0],
        &values[..7],
        &values[7..9000],
        &values[9000..],
    ] {
        moments.merge(&piece.iter().copied().collect());
        batches.merge(&piece.iter().copied().collect());
    }
    for found in [moments, batches.moments()] {
        assert_eq!(found.count(), 10_001);
        assert_close(found.mean().unwrap(), exact.mean().unwrap(), 1e-14);
        assert_close(found.variance().unwrap().sqrt(), exact.sd().unwrap(), 1e-7);
    }
}

#[test]
fn batch_means_of_merged_chains_cover_at_their_stated_rate() {
    let estimate = |seed| {
        Variable::from_chains(&autoregressions(3, 5000, 0.8, seed))
            .unwrap()
            .batch_means()
    };
    let estimates: Vec<_> = (0..400).map(estimate).collect();
    assert!(estimates.iter().all(|estimate| estimate.is_reliable()));
    // Three binomial standard errors about 380.
    assert!(
        (367..=393).contains(
            &estimates
                .iter()
                .filter(|estimate| estimate.covers(0.0))
                .count()
        )
    );
    let error = estimates
        .iter()
        .map(|estimate| estimate.std_error)
        .sum::<f64>()
        / 400.0;
    assert_close(error, (9.0f64 / 15_000.0).sqrt(), 0.04);
}

#[test]
fn a_run_that_is_short_for_its_memory_is_unreliable() {
    let batches: BatchMeans = autoregressions(1, 5000, 0.995, 1)
        .concat()
        .into_iter()
        .collect();
    let failures = batches.estimate().verdict.failures;
    assert_matches!(failures[..], [BatchReason::ShortBatches { .. }]);
}

#[test]
fn what_has_no_error_says_why() {
    for (values, cause) in [
        (&[][..], Undefined::TooFew),
        (&[1.0], Undefined::TooFew),
        (&[1.0, f64::NAN, 2.0], Undefined::NonFinite),
    ] {
        let estimate = values.iter().copied().collect::<BatchMeans>().estimate();
        assert_eq!(estimate.verdict.failures, [BatchReason::NoError { cause }]);
    }
}

#[test]
fn a_histogram_counts_every_value_once() {
    let histogram = Histogram::of(&[0.0, 1.0, 1.5, 4.0, f64::NAN], 4).unwrap();
    assert_eq!(
        (histogram.counts(), histogram.outside()),
        (&[1, 2, 0, 1][..], 1)
    );
    assert!(histogram.edges().eq([0.0, 1.0, 2.0, 3.0, 4.0]));
    assert!(histogram.densities().eq([0.2, 0.4, 0.0, 0.2]));
    assert_eq!(Histogram::of(&[1e300; 3], 1).unwrap().counts(), [3]);
    assert!(Histogram::new(0.0, 1.0, 0).is_err() && Histogram::of(&[], 3).is_err());
}

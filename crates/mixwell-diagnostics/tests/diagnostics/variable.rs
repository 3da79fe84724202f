use mixwell_diagnostics::{Moments, Statistic, Undefined, Variable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::{assert_close, autoregressions, mapped};

fn variable(chains: &[Vec<f64>]) -> Variable {
    Variable::from_chains(chains).unwrap()
}

#[test]
fn ess_matches_the_closed_form_of_an_autoregression() {
    for r in [-0.6, -0.3, 0.0, 0.5, 0.9] {
        let x = variable(&autoregressions(4, 200_000, r, 1));
        let time = (1.0 + r) / (1.0 - r);
        assert_close(x.autocorrelation_time().unwrap(), time, 0.05);
        assert_close(x.ess_bulk().unwrap(), 8e5 / time, 0.05);
        assert_close(
            x.ess_sd().unwrap(),
            8e5 * (1.0 - r * r) / (1.0 + r * r),
            0.05,
        );
    }
}

#[test]
fn a_strongly_antithetic_ess_stops_at_its_cap() {
    let ess = variable(&autoregressions(4, 2500, -0.95, 1)).ess_mean();
    assert_close(ess.unwrap(), 4e4, 1e-12);
}

#[test]
fn near_and_far_autocorrelations_match_their_definition() {
    for length in [5, 700, 1001] {
        let chain = autoregressions(1, length, 0.99, 2).concat();
        let mean = chain.iter().sum::<f64>() / length as f64;
        let product = |lag: usize| -> f64 {
            chain
                .iter()
                .zip(&chain[lag..])
                .map(|(a, b)| (a - mean) * (b - mean))
                .sum()
        };
        let found = Variable::from_chains([&chain])
            .unwrap()
            .autocorrelation(usize::MAX)
            .unwrap();
        assert_eq!(found.len(), length);
        assert!((0..length).all(|lag| (found[lag] - product(lag) / product(0)).abs() < 1e-12));
    }
}

#[test]
fn monte_carlo_errors_match_the_spread_over_repeated_runs() {
    let measures: [fn(&Variable) -> [Statistic; 2]; 3] = [
        |x| [x.mean(), x.mcse_mean()],
        |x| [x.sd(), x.mcse_sd()],
        |x| {
            [
                x.quantiles(&[0.9]).unwrap()[0],
                x.mcse_quantile(0.9).unwrap(),
            ]
        },
    ];
    let skewed = |seed| {
        variable(&mapped(&autoregressions(4, 500, 0.5, seed), |z| {
            (0.3 * z).exp()
        }))
    };
    let runs: Vec<Variable> = (0..400).map(skewed).collect();
    for measure in measures {
        let both = runs
            .iter()
            .map(|run| measure(run).map(Result::unwrap).into());
        let (values, errors): (Moments, Moments) = both.unzip::<f64, f64, _, _>();
        // The spread of 400 runs is known to 3.5%.
        assert_close(
            errors.mean().unwrap(),
            values.variance().unwrap().sqrt(),
            0.11,
        );
    }
}

#[test]
fn basic_and_nested_rhat_match_a_worked_example() {
    let halves = variable(&[vec![1.0, 3.0, 99.0, 5.0, 7.0]]);
    assert_close(halves.rhat_basic().unwrap(), 4.5f64.sqrt(), 1e-14);
    let chains = variable(&[
        vec![0.0, 2.0],
        vec![2.0, 4.0],
        vec![4.0, 6.0],
        vec![6.0, 8.0],
    ]);
    assert_close(chains.rhat_nested(2).unwrap().unwrap(), 3f64.sqrt(), 1e-14);
    assert!(chains.rhat_nested(3).is_err() && chains.rhat_nested(0).is_err());
}

#[test]
fn folding_sees_a_chain_of_the_wrong_width() {
    let mut chains = autoregressions(4, 1000, 0.0, 3);
    chains[0].iter_mut().for_each(|x| *x *= 0.3);
    let x = variable(&chains);
    assert!(x.rhat_basic().unwrap() < 1.01 && x.rhat().unwrap() > 1.1);
    let ranks = &x.rank_histograms(5).unwrap()[0];
    assert!(ranks.counts()[2] > 10 * ranks.counts()[0]);
}

#[test]
fn equilibration_ends_where_the_transient_sinks_into_the_noise() {
    let with_trend = |trend: fn(f64) -> f64| {
        let mut chains = autoregressions(4, 2000, 0.5, 4);
        for chain in &mut chains {
            chain
                .iter_mut()
                .zip(0..)
                .for_each(|(x, t)| *x += trend(f64::from(t)));
        }
        variable(&chains).equilibration()
    };
    assert!(with_trend(|_| 0.0).unwrap() < 50);
    // The transient falls to one sd at draw 230 and to a tenth at 345.
    assert!((200..400).contains(&with_trend(|t| 100.0 * (-t / 50.0).exp()).unwrap()));
    assert_eq!(with_trend(|t| t / 20.0), Err(Undefined::Drifting));
}

#[test]
fn quantiles_interpolate_and_count_middle_draws() {
    let x = variable(&[vec![4.0, 1.0, 9.0], vec![3.0, 5.0, 2.0]]);
    assert_eq!(
        x.quantiles(&[0.0, 0.5, 0.9, 1.0]).unwrap(),
        [1.0, 3.5, 7.0, 9.0].map(Ok)
    );
    assert!(x.quantiles(&[f64::NAN]).is_err() && x.ess_quantile(1.5).is_err());
}

/// The normal scores of split chains, straight from the definition.
fn normal_scores(chains: &[Vec<f64>]) -> Variable {
    let kept =
        |chain: &Vec<f64>| [&chain[..chain.len() / 2], &chain[chain.len().div_ceil(2)..]].concat();
    let chains: Vec<Vec<f64>> = chains.iter().map(kept).collect();
    let all = chains.concat();
    variable(&mapped(&chains, |x| {
        let (below, equal) = (
            all.iter().filter(|&&y| y < x),
            all.iter().filter(|&&y| y == x),
        );
        let rank = below.count() as f64 + (equal.count() + 1) as f64 / 2.0;
        Normal::standard().inverse_cdf((rank - 0.375) / (all.len() as f64 + 0.25))
    }))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn rank_statistics_match_their_definitions(
        count in 1..5u64, length in 30..90usize, seed in 0..1000u64,
        grain in prop::sample::select(vec![2.0, 16.0, 1e15]),
    ) {
        let chains = mapped(&autoregressions(count, length, 0.4, seed), |z| (z * grain).round());
        let x = variable(&chains);
        let [median, q30] = [0.5, 0.3].map(|p| x.quantiles(&[p]).unwrap()[0].unwrap());
        let bulk = normal_scores(&chains);
        let folded = normal_scores(&mapped(&chains, |x| (x - median).abs()));
        assert_close(x.rhat()?, bulk.rhat_basic()?.max(folded.rhat_basic()?), 1e-10);
        assert_close(x.ess_bulk()?, bulk.ess_mean()?, 1e-9);
        let indicator = variable(&mapped(&chains, |x| f64::from(x <= q30)));
        assert_close(x.ess_quantile(0.3)??, indicator.ess_mean()?, 1e-9);
    }
}

/// The expected value is from ArviZ 0.23.4.
#[test]
fn autocorrelations_that_rise_again_are_held_down() {
    let wave = |t: f64| (t / 9.0).sin() + 0.9 * t.sin() + (t * t).sin();
    let chains = [0..1000, 1000..2000].map(|times| times.map(f64::from).map(wave).collect());
    assert_close(
        variable(&chains).ess_mean().unwrap(),
        460.773_370_577_912_8,
        1e-9,
    );
}

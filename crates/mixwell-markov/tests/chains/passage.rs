//! Passage times and convergence, against closed forms.

use std::assert_matches;

use mixwell_markov::{Distribution, Error, MarkovChain, Silent};

use crate::{assert_close, both_layouts, random_chain, sparse, weather};

#[test]
fn the_weather_settles_on_one_day_of_rain_in_six() {
    let today = Distribution::new([0.5, 0.5]).unwrap();
    for chain in both_layouts(&weather()) {
        assert_close(&chain.stationary().unwrap(), &[1.0 / 6.0, 5.0 / 6.0], 1e-15);
        assert_close(&chain.law_after(&today, 1).unwrap(), &[0.3, 0.7], 1e-15);
        assert_close(
            &chain.law_after(&today, 1000).unwrap(),
            &[1.0 / 6.0, 5.0 / 6.0],
            1e-14,
        );
        let decay = |first: f64| [0, 1, 2, 12].map(|step| first * 0.4f64.powi(step));
        assert_close(
            &chain.distances(&today, [0, 1, 2, 12], &Silent).unwrap(),
            &decay(1.0 / 3.0),
            1e-9,
        );
        assert_close(
            &chain.worst_distances([0, 1, 2, 12], &Silent).unwrap(),
            &decay(5.0 / 6.0),
            1e-9,
        );
        let times =
            [0.9, 0.5, 0.25, 1e-3].map(|tolerance| chain.mixing_time(tolerance, &Silent).unwrap());
        assert_eq!(times, [0.0, 1.0, 2.0, 8.0]);
        assert_close(
            &[chain.asymptotic_variance(&[1e8 + 1.0, 1e8]).unwrap()],
            &[5.0 / 36.0 * 1.4 / 0.6],
            1e-13,
        );
        assert_close(&[chain.kemeny_constant().unwrap()], &[1.0 / 0.6], 1e-14);
        let entropy = (2f64.ln() - 5.0 * (0.1 * 0.1f64.ln() + 0.9 * 0.9f64.ln())) / 6.0;
        assert_close(&[chain.entropy_rate().unwrap()], &[entropy], 1e-14);
        assert_close(&chain.return_times().unwrap(), &[6.0, 1.2], 1e-14);
        assert_close(
            &[chain.power(5).unwrap().spectral_gap().unwrap()],
            &[1.0 - 0.4f64.powi(5)],
            1e-13,
        );
        assert!(chain.distances(0, [2, 1], &Silent).is_err());
    }
}

#[test]
fn a_very_slow_dense_chain_mixes_by_squaring() {
    let chain = MarkovChain::new([[1.0, 1e-17], [3e-17, 1.0]]).unwrap();
    assert_close(
        &[chain.mixing_time(0.25, &Silent).unwrap()],
        &[3f64.ln() / 4e-17],
        1e-6,
    );
    assert_close(
        &[chain.law_after(0, 10u64.pow(17)).unwrap()[1]],
        &[0.25 * (1.0 - (-4f64).exp())],
        1e-12,
    );
    assert_matches!(
        chain.to_sparse().law_after(0, 10u64.pow(17)),
        Err(Error::TooLarge { .. })
    );
}

#[test]
fn a_periodic_chain_does_not_mix_but_its_averages_settle() {
    let flip = MarkovChain::new([[0.0, 1.0], [1.0, 0.0]]).unwrap();
    assert_matches!(flip.mixing_time(0.25, &Silent), Err(Error::Periodic(2)));
    assert_eq!(flip.asymptotic_variance(&[0.0, 1.0]).unwrap(), 0.0);
}

#[test]
fn the_gambler_is_ruined_as_the_formulas_say() {
    let (goal, p, q) = (10, 0.4f64, 0.6);
    let win = |k: usize| (1.0 - (q / p).powi(k as i32)) / (1.0 - (q / p).powi(goal as i32));
    let wins = Vec::from_iter((0..=goal).map(win));
    let durations = Vec::from_iter((0..=goal).map(|k| (k as f64 - goal as f64 * win(k)) / (q - p)));
    for chain in both_layouts(&sparse(
        goal + 1,
        (1..goal).flat_map(|k| [(k, k + 1, p), (k, k - 1, q)]),
    )) {
        let absorption = chain.absorption().unwrap();
        assert_close(&absorption.probabilities[1], &wins, 1e-13);
        assert_close(&absorption.times, &durations, 1e-13);
        assert_close(&chain.hitting_probabilities(&[goal]).unwrap(), &wins, 1e-13);
        assert_close(&chain.hitting_times(&[0, goal]).unwrap(), &durations, 1e-13);
        assert_eq!(
            chain.hitting_times(&[0]).unwrap()[..2],
            [0.0, f64::INFINITY]
        );
        assert_close(
            &[chain.committor(&[2], &[7]).unwrap()[3]],
            &[win(1) / win(5)],
            1e-13,
        );
        assert!(chain.committor(&[2], &[2]).is_err());
    }
}

#[test]
fn a_target_is_hit_even_if_the_chain_is_lost_afterwards() {
    let chain = sparse(3, [(0, 0, 0.75), (0, 1, 0.25), (1, 2, 1.0)]);
    assert_eq!(
        chain.hitting_times(&[1]).unwrap(),
        [4.0, 0.0, f64::INFINITY]
    );
    assert_eq!(chain.hitting_probabilities(&[1]).unwrap(), [1.0, 1.0, 0.0]);
    assert_eq!(chain.hitting_probabilities(&[]).unwrap(), [0.0; 3]);
}

#[test]
fn kemenys_constant_is_the_mean_passage_time_from_any_start() {
    let chain = random_chain(130, 2, 1);
    let law = chain.stationary().unwrap();
    let mean: f64 = (0..130)
        .map(|target| law[target] * chain.passage_time(&[17], &[target]).unwrap())
        .sum();
    for chain in both_layouts(&chain) {
        assert_close(&[chain.kemeny_constant().unwrap()], &[mean], 1e-12);
    }
}

#[test]
fn the_asymptotic_variance_is_the_sum_of_the_autocovariances() {
    let chain = random_chain(9, 2, 5);
    let (law, values) = (
        chain.stationary().unwrap(),
        Vec::from_iter((0..9).map(|k| f64::from(k * k))),
    );
    let mean = |law: &[f64]| {
        law.iter()
            .zip(&values)
            .map(|(p, value)| p * value)
            .sum::<f64>()
    };
    let covariance = |lag: u64| -> f64 {
        let term = |state: usize| {
            law[state] * (values[state] - mean(&law)) * mean(&chain.law_after(state, lag).unwrap())
        };
        (0..9).map(term).sum()
    };
    let expected = covariance(0) + 2.0 * (1..150).map(covariance).sum::<f64>();
    assert_close(
        &[chain.asymptotic_variance(&values).unwrap()],
        &[expected],
        1e-9,
    );
}

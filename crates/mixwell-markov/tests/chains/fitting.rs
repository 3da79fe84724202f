//! Fits, against their optimality conditions and their promised coverage.

use mixwell_markov::{Counts, MISSING, MarkovChain, NeverLeft, PosteriorReason, Silent};

use crate::{assert_close, random_chain};

#[test]
fn labels_are_sorted_by_value_when_they_are_numbers() {
    let labels = |sequence: [&str; 3]| {
        Counts::from_labels([sequence.map(Some)], 1)
            .unwrap()
            .states()
            .labels()
            .unwrap()
            .to_vec()
    };
    assert_eq!(labels(["10", "9", "-1"]), ["-1", "9", "10"]);
    assert_eq!(labels(["b", "9", "10"]), ["10", "9", "b"]);
}

#[test]
fn sparse_counts_are_the_dense_ones() {
    let path = [0, 1, 1, 2, MISSING, 2, 0, 1, 1, 2];
    let [dense, sparse] = [3, 5000].map(|states| Counts::from_paths(&[path], states, 1).unwrap());
    assert!(dense.transitions().eq(sparse.transitions()));
    assert!(sparse.fit(NeverLeft::Absorb).unwrap().chain.is_sparse());
    assert_eq!(
        sparse.largest_class().unwrap().states().labels().unwrap(),
        ["0", "1", "2"]
    );
    assert!(
        Counts::from_paths(&[path], 2, 1).is_err() && Counts::from_paths(&[path], 3, 0).is_err()
    );
}

#[test]
fn the_reversible_fit_meets_the_conditions_for_a_maximum() {
    let lopsided = [[5.0, 900.0, 1.0], [1.0, 0.0, 700.0], [3.0, 0.0, 1e6]];
    let metastable = [
        [1e6, 2e6, 1.0, 0.0],
        [1e6, 3e6, 0.0, 0.0],
        [0.0, 7.0, 1e5, 4e6],
        [0.0, 0.0, 5e6, 1.0],
    ];
    let paths = random_chain(40, 3, 1)
        .simulate_many(0, 300, 10, 1, &Silent)
        .unwrap();
    for counts in [
        Counts::from_weights(lopsided, 1),
        Counts::from_weights(metastable, 1),
        Counts::from_paths(&paths, 40, 1),
    ] {
        let counts = counts.unwrap();
        let fit = counts.fit_reversible(&Silent).unwrap();
        assert!(fit.chain.is_reversible());
        assert!(fit.log_likelihood < counts.fit(NeverLeft::Refuse).unwrap().log_likelihood);
        let count = |i, j| {
            counts
                .transitions()
                .find(|entry| (entry.0, entry.1) == (i, j))
                .map_or(0.0, |entry| entry.2)
        };
        let total = |i| {
            counts
                .transitions()
                .filter(|entry| entry.0 == i)
                .map(|entry| entry.2)
                .sum::<f64>()
        };
        for (i, j, p) in fit.chain.transitions() {
            assert_close(
                &[total(i) * p + total(j) * fit.chain.probability(j, i)],
                &[count(i, j) + count(j, i)],
                1e-9,
            );
        }
    }
}

#[test]
fn intervals_are_beta_quantiles() {
    let interval = |seen: f64, others: f64| {
        let counts = Counts::from_weights([[seen, others], [1.0, 1.0]], 1).unwrap();
        counts
            .posterior(1.0)
            .unwrap()
            .probability(0, 0)
            .unwrap()
            .interval
    };
    // From SciPy's beta.ppf.
    assert_close(
        &interval(3.0, 7.0),
        &[1.092634438e-01, 6.097425596e-01],
        1e-8,
    );
    assert_close(
        &interval(1500.0, 10000000.0),
        &[1.425808429e-04, 1.577634101e-04],
        1e-6,
    );
    assert_close(
        &interval(300000.0, 9000000.0),
        &[3.214470545e-02, 3.237181531e-02],
        1e-6,
    );
    assert_close(&interval(0.0, 9.0), &[0.0, 1.0 - 0.025f64.powf(0.1)], 1e-9);
}

#[test]
fn intervals_cover_at_a_lag() {
    let chain = MarkovChain::new([[0.98, 0.02], [0.03, 0.97]]).unwrap();
    let paths = chain.simulate_many(0, 400, 20_000, 1, &Silent).unwrap();
    for lag in [1, 8] {
        let truth = chain.power(lag as u64).unwrap().probability(0, 1);
        let covers = |path: &&[u32]| {
            let counts = Counts::from_paths(&[path], 2, lag).unwrap();
            counts.probability(0, 1).unwrap().covers(truth)
        };
        // 380 are expected, give or take 4.4.
        let covered = paths.iter().filter(covers).count();
        assert!((366..=394).contains(&covered), "{covered} at lag {lag}");
    }
}

#[test]
fn sampled_chains_give_the_same_interval() {
    let counts = Counts::from_weights([[30.0, 10.0, 0.0], [5.0, 5.0, 5.0], [0.0; 3]], 1).unwrap();
    let posterior = counts.posterior(0.5).unwrap();
    let exact = posterior.probability(0, 1).unwrap();
    let sampled = posterior
        .estimate(|chain| Ok(chain.probability(0, 1)), 20_000, 1, &Silent)
        .unwrap();
    assert_close(
        &[sampled.value, sampled.std_error],
        &[exact.value, exact.std_error],
        0.025,
    );
    assert_close(&sampled.interval, &exact.interval, 0.035);
    assert_close(
        &[posterior.mean().unwrap().probability(0, 1)],
        &[10.5 / 41.5],
        1e-15,
    );
    assert!(exact.is_reliable());
    assert_eq!(
        sampled.verdict.failures,
        [PosteriorReason::NoData { state: "2".into() }]
    );
}

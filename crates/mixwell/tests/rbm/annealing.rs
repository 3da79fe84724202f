//! Annealed estimates for every type of unit against enumeration.

use mixwell::anneal::{self, Ais, Reason, Schedule, ais, estimator};
use mixwell::ebm::rbm::{BaseRates, BlockGibbs, Hidden, RbmPath, TypedRbm, Visible};
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::{Estimate, Seed, Silent, Streams};

fn parameters(codes: usize, hidden: usize, scale: f64, seed: u64) -> [Vec<f64>; 3] {
    let mut rng = Seed::from(seed).stream(0);
    [codes * hidden, codes, hidden].map(|len| (0..len).map(|_| scale * rng.normal()).collect())
}

fn random_rbm(visible: usize, hidden: usize, seed: u64) -> Rbm {
    let [weights, visible_bias, hidden_bias] = parameters(visible, hidden, 0.7, seed);
    Rbm::new(weights, visible_bias, hidden_bias).unwrap()
}

#[track_caller]
fn assert_agrees(estimate: &Estimate<Reason>, exact: f64, case: &str) {
    let is_close = (estimate.value - exact).abs() < 4.0 * estimate.std_error;
    assert!(
        is_close && estimate.std_error < 0.06,
        "{case}: {estimate}, not {exact}"
    );
}

#[test]
fn precise_and_rounded_paths_give_log_z() {
    let rbm = random_rbm(100, 12, 1);
    let (exact, base) = (rbm.exact_log_z(&Silent).unwrap(), BaseRates::uniform(&rbm));
    for path in [RbmPath::new(&rbm, &base), RbmPath::rounded(&rbm, &base)] {
        let schedule = Schedule::linear(1000).unwrap();
        let result = ais(
            &path.unwrap(),
            &BlockGibbs::default(),
            schedule,
            256,
            1,
            &Silent,
        );
        assert_agrees(&result.unwrap().log_z, exact, "100 x 12");
    }
}

#[test]
fn a_path_between_two_models_gives_the_ratio_of_their_constants() {
    let (start, goal) = (random_rbm(8, 3, 1), random_rbm(8, 6, 2));
    let states = BinaryData::from_fn(256, 8, |row, column| row >> column & 1 == 1);
    let [log_z_start, log_z_goal] = [&start, &goal].map(|rbm| rbm.exact_log_z(&Silent).unwrap());
    let (log_marginals, path) = (
        start.log_marginals(&states).unwrap(),
        RbmPath::between(&start, &goal).unwrap(),
    );
    let draw = |_, rng: &mut Streams| {
        let rows = rng.lanes_mut().iter_mut().map(|rng| {
            let mut left = rng.uniform();
            let is_reached = |log_marginal: &f64| {
                left -= (log_marginal - log_z_start).exp();
                left <= 0.0
            };
            log_marginals.iter().position(is_reached).unwrap()
        });
        path.state(states.select(rows))
    };
    let mut job = Ais::from_draws(Schedule::linear(50).unwrap(), 0..2000, 128, 1, draw).unwrap();
    job.run(&path, &BlockGibbs::default(), &Silent).unwrap();
    assert_agrees(
        &job.finish().unwrap().log_z,
        log_z_goal - log_z_start,
        "Z1 / Z0",
    );
}

#[test]
fn every_type_of_unit_anneals_to_its_enumerated_log_z() {
    const VARIABLES: usize = 9;
    let gaussian = Visible::Gaussian {
        mean: vec![3.0; VARIABLES],
        std_dev: vec![0.2; VARIABLES],
    };
    for visible in [
        Visible::Binary,
        Visible::Spin,
        Visible::Categorical { levels: 8 },
        gaussian,
    ] {
        for hidden in [Hidden::Binary, Hidden::Spin] {
            let (codes, case) = (
                VARIABLES * visible.codes_per_variable(),
                format!("{visible:?} under {hidden:?}"),
            );
            let [weights, visible_bias, hidden_bias] = parameters(codes, 6, 0.4, 1);
            let model =
                TypedRbm::new(visible.clone(), hidden, weights, visible_bias, hidden_bias).unwrap();
            let exact = model.exact_log_z(&Silent).unwrap();

            let path = RbmPath::typed(&model, &BaseRates::new(vec![0.2; codes]).unwrap()).unwrap();
            let result = ais(
                &path,
                &BlockGibbs::default(),
                Schedule::linear(300).unwrap(),
                400,
                1,
                &Silent,
            );
            assert_agrees(&result.unwrap().log_z, exact, &case);

            let report = anneal::log_z(&model, &estimator::Settings::new(), 1, &Silent).unwrap();
            assert_agrees(&report.log_z, exact, &case);
            assert!(report.log_z.is_reliable(), "{case}: {}", report.log_z);
            assert!(
                report.lower_bound.is_none_or(|bound| bound <= exact),
                "{case}"
            );
        }
    }
}

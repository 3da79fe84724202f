use mixwell_anneal::core::logspace::log_add_exp;
use mixwell_anneal::path::powers;
use mixwell_anneal::{
    Bridge, Chains, Kernel, Ladders, ParallelTempering, Reason, Replicated, Rungs, Schedule, Seed,
    Silent, State, Streams, from_fn, thermodynamic_integration,
};
use mixwell_samplers::MetropolisHastings;

use crate::support::{
    BROKEN, HEAT_BATH, HeatBath, MAGNET, Magnet, Spins, assert_right, errors_off, json,
    magnetisation, miss, on_threads, with_restarts,
};

#[test]
fn modes_far_apart_are_weighed_rightly_by_a_tuned_ladder() {
    // A wide mode with a quarter of the mass, and a narrow one 60 of its widths away.
    let path = powers(from_fn(|x: &f64| {
        log_add_exp(
            -0.5 * (x + 6.0).powi(2),
            15f64.ln() - 12.5 * (x - 6.0).powi(2),
        )
    }));
    let kernel = ParallelTempering::new(MetropolisHastings::random_walk(), 0.003, 7).unwrap();
    let start = |_, _: &mut Streams| kernel.start(|| State::new(&path, -6.0));
    let mut chains = Chains::new(0..16, kernel.clone(), 1, start).unwrap();
    let model = Replicated::new(path.clone());
    chains.warm_up(&model, 2000, &Silent).unwrap();
    let mut shares = Vec::new();
    for block in chains.blocks_mut() {
        let mut narrow = 0.0;
        for _ in 0..4000 {
            block
                .kernel
                .step(&model, &mut block.state, &mut block.streams)
                .unwrap();
            narrow += f64::from(block.state.cold().point > 0.0) / 4000.0;
        }
        assert!(block.state.round_trips()[0] > 100);
        assert!((narrow - 0.75f64).abs() < 0.2);
        shares.push(narrow);
    }
    assert!(errors_off(&shares, 0.75) < 3.0, "{shares:?}");
}

/// 32 ladders in the lanes of one state, tuned and then run, with each one's share of time spent up.
fn magnet_ladders(kernel: HeatBath) -> (Rungs<Spins>, Vec<f64>) {
    let model = Replicated::from_bridge(MAGNET);
    let kernel = ParallelTempering::new(kernel, 0.0, 8).unwrap();
    let start = |_, rng: &mut Streams| kernel.start(|| MAGNET.draw_base(rng));
    let mut chains =
        on_threads(1, || Chains::in_blocks(0..32, 32, kernel.clone(), 1, start)).unwrap();
    chains.warm_up(&model, 256, &Silent).unwrap();
    let (block, mut ups) = (&mut chains.blocks_mut()[0], vec![0.0; 32]);
    for _ in 0..1000 {
        block
            .kernel
            .step(&model, &mut block.state, &mut block.streams)
            .unwrap();
        for (up, &word) in ups.iter_mut().zip(&block.state.cold().0) {
            *up += f64::from(magnetisation(word) > 0.0) / 1000.0;
        }
    }
    (block.state.clone(), ups)
}

#[test]
fn lanes_give_the_right_law_and_stepping_stones_and_a_broken_kernel_does_not() {
    let (rungs, ups) = magnet_ladders(HEAT_BATH);
    let stand_in = Magnet {
        late_field: 0.0,
        ..MAGNET
    };
    assert!(errors_off(&ups, stand_in.chance_up()) < 3.0);
    let error = |rungs: &Rungs<Spins>, goal: &Magnet| {
        errors_off(&rungs.stepping_stones(), goal.log_z() - goal.log_z_base())
    };
    assert!(error(&rungs, &MAGNET) < 3.0 && error(&rungs, &stand_in) > 3.0);
    let rates = rungs.rejection_rates();
    let mean = rates.iter().sum::<f64>() / 7.0;
    assert!(
        rates.iter().all(|rate| (rate - mean).abs() < 0.06),
        "{rates:?}"
    );
    assert!(error(&magnet_ladders(BROKEN).0, &MAGNET) > 5.0);
}

#[test]
fn when_no_swap_is_refused_a_round_trip_ends_every_other_scan() {
    let flat = Magnet {
        coupling: 0.0,
        field: 0.0,
        ..MAGNET
    };
    let mut kernel = ParallelTempering::fixed(HEAT_BATH, &Schedule::linear(9).unwrap()).unwrap();
    let (model, rng) = (
        Replicated::new(flat),
        &mut Seed::from(1).streams(0..1).unwrap(),
    );
    let mut rungs = kernel.start(|| Ok(Spins(vec![0]))).unwrap();
    for scan in 0..140 {
        if scan == 40 {
            rungs.clear_record();
        }
        kernel.step(&model, &mut rungs, rng).unwrap();
    }
    assert_eq!(rungs.round_trips(), [50]);
}

#[test]
fn ladders_that_do_not_fit_are_refused() {
    for (hottest, rungs) in [
        (0.1, 1),
        (1.0, 4),
        (-0.1, 4),
        (f64::NAN, 4),
        (0.1, usize::MAX),
    ] {
        assert!(ParallelTempering::new(HEAT_BATH, hottest, rungs).is_err());
    }
    assert!(ParallelTempering::fixed(HEAT_BATH, &Schedule::linear(3).unwrap().reversed()).is_err());
    assert!(Rungs::new(vec![Spins(vec![0]), Spins(vec![0, 0])]).is_err());
    let mut kernel = ParallelTempering::new(HEAT_BATH, 0.0, 3).unwrap();
    let mut rungs = Rungs::new(vec![Spins(vec![0]); 2]).unwrap();
    let rng = &mut Seed::from(1).streams(0..1).unwrap();
    assert!(
        kernel
            .step(&Replicated::new(MAGNET), &mut rungs, rng)
            .is_err()
    );
}

#[test]
fn ladders_grow_until_states_travel_and_are_the_same_however_they_are_run() {
    let job = |magnet: &Magnet| {
        let mut job = Ladders::new(magnet, Schedule::linear(2).unwrap(), 16, 1).unwrap();
        for _ in 0..3 {
            job.run(magnet, &HEAT_BATH, 40, &Silent).unwrap();
            job.start_tuned_round(magnet).unwrap();
        }
        job
    };
    let unbroken = |threads, max_lanes| {
        let magnet = Magnet {
            max_lanes,
            ..MAGNET
        };
        let mut job = on_threads(threads, || job(&magnet));
        on_threads(threads, || job.run(&magnet, &HEAT_BATH, 1000, &Silent)).unwrap();
        job.result().unwrap()
    };
    let result = unbroken(1, 1);
    assert_right(&result.log_z, MAGNET.log_z(), 0.05);
    assert!(
        result.rejection_rates.len() > 2 && result.round_trips > 100,
        "{result:?}"
    );
    assert_eq!(result, unbroken(3, 16));
    let broken = with_restarts(job(&MAGNET), 1, |job, observer| {
        job.run(&MAGNET, &HEAT_BATH, 1000, observer)
    });
    assert_eq!(json(&broken.result().unwrap()), json(&result));
}

#[test]
fn ladders_without_round_trips_are_unreliable() {
    let mut job = Ladders::new(&MAGNET, Schedule::linear(30).unwrap(), 16, 1).unwrap();
    job.run(&MAGNET, &HEAT_BATH, 50, &Silent).unwrap();
    let failures = job.result().unwrap().log_z.verdict.failures;
    assert!(
        failures
            .iter()
            .any(|reason| matches!(reason, Reason::FewRoundTrips { round_trips: 0, .. }))
    );
}

#[test]
fn thermodynamic_integration_is_right_and_owns_up_to_a_coarse_ladder() {
    let integrate = |kernel, gaps| {
        thermodynamic_integration(
            &MAGNET,
            &kernel,
            Schedule::linear(gaps).unwrap(),
            800,
            1,
            &Silent,
        )
        .unwrap()
    };
    assert_right(&integrate(HEAT_BATH, 12), MAGNET.log_z(), 0.03);
    assert!(miss(&integrate(BROKEN, 12), MAGNET.log_z()) > 5.0);
    let coarse = integrate(HEAT_BATH, 2);
    assert!(
        coarse.std_error > 0.1 && (coarse.covers(MAGNET.log_z()) || !coarse.is_reliable()),
        "{coarse}"
    );
}

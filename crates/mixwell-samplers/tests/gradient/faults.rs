//! Bad settings and bad targets give errors or flags, never a panic or a corrupt state.

use mixwell_samplers::gradient::{Hmc, Mala, Metric, Nuts};
use mixwell_samplers::{Error, Kernel, Seed, State, Warmup, from_gradient_fn};

use crate::support::{Chain, Smooth, normals};

fn refusal<T: Smooth>(target: &T, mut kernel: impl Kernel<T>, dim: usize) -> &'static str {
    let mut state = State::new(target, vec![0.0; dim]).unwrap();
    let (mut rng, warmup) = (Seed::from(1).stream(0).into(), Warmup { step: 0, steps: 9 });
    match kernel.tune(target, &mut state, &mut rng, warmup) {
        Err(Error::Invalid { name, .. }) => name,
        _ => "nothing",
    }
}

#[test]
fn bad_settings_are_named() {
    let target = normals(vec![1.0; 3000]);
    let small = Metric::from_variances(&[1.0; 3]).unwrap();
    for size in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(
            refusal(&target, Mala::new().step_size(size), 2),
            "step size"
        );
        assert_eq!(refusal(&target, Hmc::new().duration(size), 2), "duration");
        assert_eq!(
            refusal(&target, Nuts::new().target_acceptance(size), 2),
            "target acceptance"
        );
        assert!(Metric::from_variances(&[1.0, size]).is_err());
    }
    assert_eq!(
        refusal(&target, Nuts::new().max_depth(0), 2),
        "maximum depth"
    );
    assert_eq!(
        refusal(&target, Nuts::new().max_depth(31), 2),
        "maximum depth"
    );
    assert_eq!(refusal(&target, Hmc::new().steps(0), 2), "number of steps");
    assert_eq!(refusal(&target, Hmc::new().jitter(1.5), 2), "jitter");
    assert_eq!(
        refusal(&target, Nuts::new().fixed_metric(small), 2),
        "metric"
    );
    assert_eq!(refusal(&target, Nuts::new().dense_metric(), 3000), "metric");
    assert_eq!(refusal(&target, Nuts::new(), 0), "point");
    assert!(Metric::from_covariance(&[1.0, 2.0, 2.0, 1.0]).is_err());
    assert!(Metric::from_covariance(&[]).is_err());

    let no_gradient = from_gradient_fn(|_, gradient| {
        gradient.fill(f64::NAN);
        0.0
    });
    assert_eq!(refusal(&no_gradient, Nuts::new(), 2), "gradient");
}

#[test]
fn a_failing_target_ends_the_step_and_leaves_the_state_whole() {
    let target = from_gradient_fn(|x, gradient| {
        gradient[0] = -x[0];
        if x[0] < 2.0 {
            Ok(-0.5 * x[0] * x[0])
        } else {
            Err("the solver gave up")
        }
    });
    let Chain {
        mut kernel,
        mut state,
        mut rng,
    } = Chain::new(&target, Nuts::new(), vec![0.0]);
    let mut failures = 0;
    for _ in 0..500 {
        failures += u32::from(matches!(
            kernel.step(&target, &mut state, &mut rng),
            Err(Error::User(_))
        ));
        assert_eq!(state, State::new(&target, state.point.clone()).unwrap());
    }
    assert!(failures > 10);
}

#[test]
fn a_state_of_zero_density_stays_and_teaches_nothing() {
    let target = from_gradient_fn(|x, gradient| {
        gradient[0] = 0.0;
        f64::from(x[0] > 0.0).ln()
    });
    let mut chain = Chain::new(&target, Hmc::new(), vec![1.0]);
    chain.state = State::evaluated(&target, vec![-1.0]).unwrap();
    assert_eq!(chain.warm_up(&target, 20), 0);
    let info = chain.step(&target);
    assert!(info.divergent && !info.accepted && info.energy.is_none());
    assert_eq!(
        (chain.state.point[0], info.step_size),
        (-1.0, Hmc::new().tuning().step_size)
    );
}

#[test]
fn improper_targets_leave_finite_states_and_tunings() {
    for (slope, kernel) in [
        (0.0, Nuts::new()),
        (1.0, Nuts::new()),
        (0.0, Nuts::new().dense_metric()),
    ] {
        let target = from_gradient_fn(|x, gradient| {
            gradient.fill(slope);
            slope * (x[0] + x[1])
        });
        let mut chain = Chain::new(&target, kernel.max_depth(6), vec![0.0; 2]);
        chain.warm_up(&target, 1000);
        chain.step(&target);
        assert!(chain.state.point.iter().all(|x| x.is_finite()));
        serde_json::from_str::<Nuts>(&serde_json::to_string(&chain.kernel).unwrap()).unwrap();
    }
}

//! The same seed gives the same bits.

use mixwell_core::simd;
use mixwell_samplers::gradient::{Hmc, Mala, Nuts, vectorized};
use mixwell_samplers::{Chains, Kernel, Silent, State, Warmup, from_gradient_fn};

use crate::support::{Chain, skewed};

#[test]
fn threads_and_simd_levels_change_nothing() {
    let quartic = from_gradient_fn(vectorized(|x, gradient| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -4.0 * x * x * x);
        -x.iter().map(|x| x * x * x * x).sum::<f64>()
    }));
    let run = || {
        let kernel = (Nuts::new(), Hmc::new().dense_metric(), Mala::new());
        let mut chains =
            Chains::new(0..3, kernel, 5, |_, _| State::new(&quartic, vec![1.0; 19])).unwrap();
        chains.warm_up(&quartic, 60, &Silent).unwrap();
        chains.advance(&quartic, 80, &Silent).unwrap();
        chains.states().cloned().collect::<Vec<_>>()
    };
    let expected = run();
    for (index, (name, level)) in simd::levels().into_iter().enumerate() {
        assert_eq!(
            simd::with_level(level, index + 1, run).unwrap(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_kernel_saved_or_copied_at_any_step_of_warm_up_goes_on_alike() {
    let target = skewed();
    for kernel in [Nuts::new(), Nuts::new().dense_metric()] {
        let mut unbroken = Chain::new(&target, kernel, vec![1.0, 1.0]);
        let mut broken = unbroken.clone();
        unbroken.warm_up(&target, 100);
        for step in 0..100 {
            let saved = serde_json::to_string(&broken.kernel).unwrap();
            broken.kernel = Nuts::new().max_depth(1);
            broken
                .kernel
                .clone_from(&serde_json::from_str(&saved).unwrap());
            let Chain { kernel, state, rng } = &mut broken;
            kernel
                .tune(&target, state, rng, Warmup { step, steps: 100 })
                .unwrap();
        }
        assert_eq!(broken.step(&target), unbroken.step(&target));
        assert_eq!(broken.state, unbroken.state);
    }
}

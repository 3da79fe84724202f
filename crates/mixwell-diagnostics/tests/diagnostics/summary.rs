use std::assert_matches;
use std::ops::ControlFlow;

use mixwell_core::{Progress, simd};
use mixwell_diagnostics::{
    Criteria, Draws, DrawsReason, Error, Silent, Summary, Undefined, Variable, summarize,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_close, autoregressions, mapped, normals};

fn summary_of(draws: Result<Draws, Error>) -> Summary {
    summarize(&draws.unwrap(), &Criteria::new(), &Silent).unwrap()
}

fn judge(chains: &[Vec<f64>]) -> Summary {
    summary_of(Draws::from_chains(chains, 1))
}

fn healthy() -> Vec<Vec<f64>> {
    autoregressions(4, 1000, 0.3, 1)
}

#[test]
fn healthy_chains_pass_and_agree_with_the_single_statistics() {
    let (summary, x) = (
        judge(&healthy()),
        Variable::from_chains(&healthy()).unwrap(),
    );
    assert_eq!(summary.verdict.reasons().count(), 0);
    let row = &summary.parameters[0];
    assert_eq!(
        [row.mean, row.sd, row.mcse_mean],
        [x.mean(), x.sd(), x.mcse_mean()]
    );
    assert_eq!(
        [row.ess_bulk, row.ess_tail, row.rhat],
        [x.ess_bulk(), x.ess_tail(), x.rhat()]
    );
}

#[test]
fn chains_in_different_modes_have_not_mixed() {
    let mut chains = autoregressions(2, 1000, 0.0, 1);
    chains[1].iter_mut().for_each(|x| *x += 10.0);
    let summary = judge(&chains);
    assert_matches!(summary.verdict.failures[0], DrawsReason::NotMixed { rhat, .. } if rhat > 1.5
    );
    assert!(summary.parameters[0].flagged);
}

#[test]
fn tied_ranks_are_averaged() {
    let summary = judge(&mapped(&autoregressions(4, 1000, 0.0, 1), |z| {
        f64::from(z > 1.2816)
    }));
    assert_close(summary.parameters[0].rhat.unwrap(), 1.0, 0.003);
    assert_eq!(summary.parameters[0].ess_tail, Err(Undefined::TiedTail));
    assert!(summary.is_converged());
}

#[test]
fn stuck_is_not_the_same_as_constant_or_rare() {
    let stuck_chain = |chains: &[Vec<f64>]| match judge(chains).verdict.failures.first() {
        Some(DrawsReason::StuckChain { chain, .. }) => Some(*chain),
        _ => None,
    };
    assert_eq!(stuck_chain(&[vec![0.0; 100], vec![1.0; 100]]), Some(0));
    let mut stops = healthy();
    stops[2][450..].fill(0.1);
    assert_eq!(stuck_chain(&stops), Some(2));

    let constant = judge(&[vec![0.1; 100], vec![0.1; 100]]);
    assert!(constant.is_converged() && constant.parameters[0].rhat == Err(Undefined::Constant));
    assert_eq!(constant.verdict.warnings, [DrawsReason::NothingVaries]);
    let mut rare = vec![vec![0.0; 1000]; 4];
    (rare[0][10], rare[1][700], rare[1][900]) = (1.0, 1.0, 1.0);
    assert!(judge(&rare).is_converged());
}

#[test]
fn scale_and_offset_change_nothing() {
    let plain = judge(&healthy()).parameters.remove(0);
    for (scale, offset) in [(1e-20, 0.0), (1e-250, 0.0), (1e300, 0.0), (1.0, 1e8)] {
        let moved = judge(&mapped(&healthy(), |x| x * scale + offset))
            .parameters
            .remove(0);
        for (found, expected) in [
            (moved.rhat, plain.rhat),
            (moved.ess_bulk, plain.ess_bulk),
            (moved.ess_tail, plain.ess_tail),
            (moved.mcse_mean.map(|error| error / scale), plain.mcse_mean),
        ] {
            assert_close(found.unwrap(), expected.unwrap(), 1e-6);
        }
    }
}

#[test]
fn one_non_finite_draw_is_reported() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut chains = healthy();
        chains[1][5] = bad;
        let summary = judge(&chains);
        assert_matches!(
            summary.verdict.failures[..],
            [DrawsReason::NonFinite { .. }]
        );
        assert_eq!(summary.parameters[0].rhat.is_err(), bad.is_nan());
    }
}

#[test]
fn identical_chains_are_flagged() {
    let mut chains = healthy();
    chains[3] = chains[1].clone();
    let (first, second) = (1, 3);
    assert_eq!(
        judge(&chains).verdict.failures,
        [DrawsReason::DuplicateChains { first, second }]
    );
}

#[test]
fn the_draws_asked_for_are_about_enough() {
    let criteria = Criteria::new().min_ess(2000.0);
    let run = |length| {
        let chains = autoregressions(4, length, 0.9, 1);
        summarize(&Draws::from_chains(&chains, 1).unwrap(), &criteria, &Silent).unwrap()
    };
    let more = run(3000).more_draws_needed().unwrap() as usize;
    assert_close(
        run(3000 + more).parameters[0].least_ess().unwrap(),
        2000.0,
        0.3,
    );
}

#[test]
fn of_sampler_columns_only_the_log_density_is_judged() {
    let stuck = [vec![0.0; 2000], vec![1.0; 2000]].concat();
    let marks: Vec<f64> = (0..4000).map(|t| f64::from(t < 7)).collect();
    let values = [healthy().concat(), stuck, marks].concat();
    for (name, converged) in [("stepsize__", true), ("lp__", false)] {
        let names = ["x", name, "divergent__"].map(String::from);
        let draws = Draws::strided(&values, [4, 1000, 3], [1000, 1, 4000]).unwrap();
        let summary = summary_of(draws.names(&names));
        assert_eq!(
            (summary.is_converged(), summary.divergences),
            (converged, Some(7))
        );
        let (count, total) = (7, 4000);
        assert_eq!(
            summary.verdict.warnings,
            [DrawsReason::Divergences { count, total }]
        );
    }
}

#[test]
fn layout_threads_and_simd_level_change_no_bit() {
    for shape @ [chains, length, parameters] in [[3, 301, 21], [1, 70_000, 2]] {
        let values = normals(chains * length * parameters, 1);
        let by_parameter = (0..parameters).flat_map(|p| values[p..].iter().step_by(parameters));
        let transposed: Vec<f64> = by_parameter.copied().collect();
        let expected = summary_of(Draws::new(&values, shape));
        for ((_, level), threads) in simd::levels().into_iter().zip([3, 1, 2, 5]) {
            let draws = Draws::strided(&transposed, shape, [length, 1, chains * length]);
            assert_eq!(
                simd::with_level(level, threads, || summary_of(draws)).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn bad_shapes_and_criteria_are_errors_and_an_observer_can_stop_it() {
    let values = normals(12, 1);
    assert!(Draws::new(&values, [2, 2, 2]).is_err() && Draws::new(&[], [0, 1, 1]).is_err());
    assert!(Draws::strided(&values, [2, 6, 1], [usize::MAX, 1, 1]).is_err());
    assert!(Draws::from_chains([&values[..4], &values[4..]], 1).is_err());
    let draws = Draws::new(&values, [2, 6, 1]).unwrap();
    assert!(draws.clone().skip(6).is_err() && draws.variable(1).is_err());
    assert!(summarize(&draws, &Criteria::new().max_rhat(f64::NAN), &Silent).is_err());
    let stopped = summarize(&draws, &Criteria::new(), &|_: Progress| {
        ControlFlow::Break(())
    });
    assert_matches!(stopped, Err(Error::Stopped));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn any_values_give_finite_statistics_or_a_reason(
        chains in 1..4usize,
        values in prop::collection::vec(
            prop_oneof![8 => Just(1.0), 8 => -2.0..2.0, 1 => prop::num::f64::ANY, 1 => Just(f64::MAX)],
            3..40,
        ),
    ) {
        let chains: Vec<Vec<f64>> = values.chunks_exact(values.len() / chains).map(Vec::from).collect();
        let (row, x) = (judge(&chains).parameters.remove(0), Variable::from_chains(&chains)?);
        let others = [x.mcse_sd(), x.mcse_quantile(1.0)?, x.rhat_basic(), x.equilibration().map(|t| t as f64)];
        let all = [row.mean, row.sd, row.mcse_mean, row.median, row.ess_bulk, row.ess_tail, row.rhat];
        prop_assert!(all.into_iter().chain(others).flatten().all(f64::is_finite));
    }
}

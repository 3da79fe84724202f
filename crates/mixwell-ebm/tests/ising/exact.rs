//! Energies and exact solvers.

use mixwell_ebm::core::logspace::{log_mean_exp, log_sum_exp};
use mixwell_ebm::factor::Elimination;
use mixwell_ebm::ising::{
    ExactSolver, Ising, IsingPath, Lattice, Problem, SpinModel, Spins, Sweep,
};
use mixwell_ebm::{Bridge, Kernel, Silent, Tempered};

use crate::{configuration, models, random_terms, streams};

#[track_caller]
fn assert_close(got: f64, expected: f64) {
    assert!(
        (got - expected).abs() <= 1e-11 * (1.0 + expected.abs()),
        "{got} for {expected}"
    );
}

#[test]
fn each_problem_has_its_stated_energy() {
    let terms = random_terms(6, |u| u - 0.3);
    let [ising, qubo, cut] = [Problem::Ising, Problem::Qubo, Problem::MaxCut]
        .map(|problem| Ising::from_terms(problem, 6, terms.clone()).unwrap());
    for spins in (0..64).map(|index| configuration(6, index)) {
        let sum = |factor: &dyn Fn(usize, usize) -> i8| {
            terms
                .iter()
                .map(|&(i, j, w)| w * f64::from(factor(i, j)))
                .sum()
        };
        let bit = |site: usize| Problem::Qubo.value(spins[site]);
        assert_close(
            ising.energy(&spins).unwrap(),
            sum(&|i, j| {
                if i == j {
                    -spins[i]
                } else {
                    -spins[i] * spins[j]
                }
            }),
        );
        assert_close(qubo.energy(&spins).unwrap(), sum(&|i, j| bit(i) * bit(j)));
        assert_close(
            cut.cuts(&[cut.energy(&spins).unwrap()]).unwrap()[0],
            sum(&|i, j| bit(i) ^ bit(j)),
        );
    }
}

#[test]
fn repeated_pairs_add_up() {
    let model = Ising::new(
        [(0, 1, 1.0), (2, 1, 1.0), (1, 0, 0.5), (1, 2, -1.0)],
        &[0.0; 3],
    )
    .unwrap();
    assert_eq!(model.couplings().collect::<Vec<_>>(), [(0, 1, 1.5)]);
}

#[test]
fn an_odd_number_of_negative_couplings_frustrates_a_ring() {
    for (sites, coupling, expected) in [(5, 1.0, false), (5, -1.0, true), (6, -1.0, false)] {
        let ring = Ising::new(
            (0..sites).map(|i| (1 + i, 1 + (i + 1) % sites, coupling)),
            &[0.1; 8],
        );
        assert_eq!(ring.unwrap().is_frustrated(), expected);
    }
}

fn check_energies(model: &impl SpinModel, graph: &Ising) {
    let (path, rng) = (IsingPath::at(model, 0.5), &mut streams(0..35));
    let mut state = path.draw_base(rng).unwrap();
    for _ in 0..3 {
        for (lane, energy) in path.energies(&state).unwrap().into_iter().enumerate() {
            let spins: Vec<i8> = state.spins(lane).collect();
            assert_close(energy, graph.energy(&spins).unwrap());
            assert_close(
                state.magnetisation(lane),
                spins.iter().map(|&spin| f64::from(spin)).sum::<f64>() / spins.len() as f64,
            );
        }
        Sweep::Metropolis.step(&path, &mut state, rng).unwrap();
    }
}

#[test]
fn vector_energies_match_the_definition() {
    // At 370 spins, some rows of signs fit a byte and some do not.
    for (_, model, _) in [3, 20, 370].into_iter().flat_map(models) {
        check_energies(&model, &model);
    }
    for sides in [
        &[2][..],
        &[61],
        &[3, 60],
        &[2, 62],
        &[3, 63],
        &[4, 64],
        &[2, 3, 129],
    ] {
        let lattice = Lattice::new(sides, -0.7, 0.3).unwrap();
        check_energies(&lattice, lattice.graph().unwrap());
    }
}

#[test]
fn enumeration_and_elimination_match_a_plain_sum() {
    for sites in [1, 5, 15] {
        let model = Ising::from_terms(Problem::Qubo, sites, random_terms(sites, |u| 4.0 * u - 2.0))
            .unwrap();
        let logs: Vec<f64> = (0..1 << sites)
            .map(|index| -0.7 * model.energy(&configuration(sites, index)).unwrap())
            .collect();
        assert_close(
            ExactSolver::new(&model, 0.7)
                .unwrap()
                .log_z(&Silent)
                .unwrap(),
            log_sum_exp(&logs),
        );
        let factors = model.to_factor_graph(0.7).unwrap();
        assert_close(
            Elimination::new(&factors).unwrap().log_z(&Silent).unwrap(),
            log_sum_exp(&logs),
        );
    }
}

#[test]
fn kaufmans_formula_matches_the_other_solvers() {
    for (sides, coupling) in [([2, 2], 1.0), ([3, 5], 1.0), ([4, 4], -1.0), ([20, 5], 1.0)] {
        let lattice = Lattice::new(&sides, coupling, 0.0).unwrap();
        for beta in [0.0, 1e-8, 0.2, Lattice::CRITICAL_BETA, 0.7, 19.0, 1e3] {
            let solver = ExactSolver::new(lattice.graph().unwrap(), beta).unwrap();
            assert_close(
                lattice.exact_log_z(beta).unwrap(),
                solver.log_z(&Silent).unwrap(),
            );
        }
    }
    let lattice = Lattice::new(&[5, 5], 1.0, 0.0).unwrap();
    let enumeration = ExactSolver::enumeration(lattice.graph().unwrap(), 0.4).unwrap();
    assert_close(
        lattice.exact_log_z(0.4).unwrap(),
        enumeration.log_z(&Silent).unwrap(),
    );
}

#[test]
fn what_cannot_be_solved_is_refused() {
    for (sides, coupling, field) in [
        (&[4, 4][..], 1.0, 0.1),
        (&[3, 4], -1.0, 0.0),
        (&[2, 2, 2], 1.0, 0.0),
    ] {
        assert!(
            Lattice::new(sides, coupling, field)
                .unwrap()
                .exact_log_z(1.0)
                .is_err()
        );
    }
    let [(_, dense, _), ..] = models(200);
    assert!(ExactSolver::new(&dense, 1.0).is_err());
}

#[test]
fn draws_from_the_base_are_weighted_to_log_z() {
    const DRAWS: usize = 1 << 16;
    let model = Ising::new([(0, 1, 0.4), (1, 2, -0.3)], &[0.5, -0.2, 0.3]).unwrap();
    let (path, mut rng) = (IsingPath::at(&model, 0.0), streams(0..16));
    let mut log_weights = vec![path.log_z_base(); DRAWS];
    for log_weights in log_weights.chunks_mut(16) {
        path.add_log_ratio(&path.draw_base(&mut rng).unwrap(), 1.0, log_weights);
    }
    let exact = |beta| {
        ExactSolver::new(&model, beta)
            .unwrap()
            .log_z(&Silent)
            .unwrap()
    };
    let variance = (exact(2.0) + exact(0.0) - 2.0 * exact(1.0)).exp_m1();
    let error = log_mean_exp(&log_weights) - exact(1.0);
    assert!(
        error.abs() < 4.0 * (variance / DRAWS as f64).sqrt(),
        "{error}"
    );
}

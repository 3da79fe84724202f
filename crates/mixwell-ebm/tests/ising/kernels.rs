//! Every kernel keeps the Boltzmann distribution.

use mixwell_ebm::ising::{
    Ising, IsingPath, Lattice, Reversal, Settings, SpinModel, Spins, Sweep, SwendsenWang, Wolff,
    measure,
};
use mixwell_ebm::{Bridge, Kernel, Lanes, Silent};

use crate::{configuration, models, streams};

/// Pearson's statistic, in standard deviations above its mean, for the states of chains on `path`
/// against `model` at `beta`. Draws are `thin` steps apart.
fn misfit<'a, M: SpinModel>(
    path: &IsingPath<'a, M>,
    mut kernel: impl Kernel<IsingPath<'a, M>>,
    (model, beta): (&Ising, f64),
    thin: usize,
) -> f64 {
    let (sites, draws, rng) = (model.sites(), 200, &mut streams(0..40));
    let mut state = path.draw_base(rng).unwrap();
    let mut counts = vec![0.0; 1 << sites];
    for draw in 0..draws + 2 {
        (0..thin).for_each(|_| drop(kernel.step(path, &mut state, rng).unwrap()));
        for lane in (0..state.lanes()).filter(|_| draw >= 2) {
            let bits = state
                .spins(lane)
                .enumerate()
                .map(|(site, spin)| usize::from(spin > 0) << site);
            counts[bits.sum::<usize>()] += 1.0;
        }
    }
    let energies: Vec<f64> = (0..counts.len())
        .map(|index| model.energy(&configuration(sites, index)).unwrap())
        .collect();
    let least = energies.iter().copied().fold(f64::INFINITY, f64::min);
    let mut weights: Vec<f64> = energies
        .iter()
        .map(|energy| (beta * (least - energy)).exp())
        .collect();
    if least < -1e9 {
        // The last two spins are locked together, so their sign is that of each chain's start.
        let quarter = counts.len() / 4;
        for values in [&mut counts, &mut weights] {
            *values = (0..quarter)
                .map(|index| values[index..].iter().step_by(quarter).sum())
                .collect();
        }
    }
    let scale = (draws * state.lanes()) as f64 / weights.iter().sum::<f64>();
    // Rare states are pooled with the next, until five draws are expected.
    let (mut sum, mut cells, mut seen, mut expected) = (0.0, -1.0f64, 0.0, 0.0);
    for (count, weight) in counts.iter().zip(weights) {
        (seen, expected) = (seen + count, expected + scale * weight);
        if expected >= 5.0 {
            sum += (seen - expected) * (seen - expected) / expected;
            (cells, seen, expected) = (cells + 1.0, 0.0, 0.0);
        }
    }
    (sum - cells) / (2.0 * cells).sqrt()
}

fn check_kernels<M: SpinModel>(name: &str, path: &IsingPath<'_, M>, truth: (&Ising, f64)) {
    for (kernel, misfit) in [
        ("Metropolis", misfit(path, Sweep::Metropolis, truth, 20)),
        ("heat bath", misfit(path, Sweep::HeatBath, truth, 20)),
        (
            "reversal",
            misfit(path, (Sweep::HeatBath, Reversal), truth, 10),
        ),
        ("Wolff", misfit(path, Wolff::new(5), truth, 8)),
        (
            "Swendsen-Wang",
            misfit(path, SwendsenWang::default(), truth, 12),
        ),
    ] {
        assert!(misfit < 4.5, "{kernel} on {name}: {misfit}");
    }
}

#[test]
fn kernels_sample_graphs() {
    for (name, model, beta) in models(7) {
        check_kernels(name, &IsingPath::at(&model, beta), (&model, beta));
    }
}

#[test]
fn kernels_sample_lattices() {
    for (sides, coupling, field) in [
        (&[7][..], 0.6, 0.1),
        (&[2, 4], 0.25, 0.0),
        (&[3, 3], -0.4, 0.3),
        (&[2, 2, 2], 0.15, -0.1),
    ] {
        let lattice = Lattice::new(sides, coupling, field).unwrap();
        check_kernels(
            &format!("{sides:?}"),
            &IsingPath::new(&lattice),
            (lattice.graph().unwrap(), 1.0),
        );
    }
}

#[test]
fn a_kernel_at_the_wrong_temperature_is_caught() {
    let [(_, model, beta), ..] = models(7);
    assert!(
        misfit(
            &IsingPath::at(&model, 1.2 * beta),
            Sweep::Metropolis,
            (&model, beta),
            20
        ) > 4.5
    );
}

#[test]
fn metropolis_mixes_in_one_sweep_at_beta_zero() {
    let ring = Lattice::new(&[6], 1.0, 0.0).unwrap();
    let graph = ring.graph().unwrap();
    assert!(
        misfit(
            &IsingPath::at(&ring, 0.0),
            Sweep::Metropolis,
            (graph, 0.0),
            1
        ) < 4.5
    );
    assert!(
        misfit(
            &IsingPath::at(graph, 0.0),
            Sweep::Metropolis,
            (graph, 0.0),
            1
        ) < 4.5
    );
}

/// How many free spins go against a field that leaves them a chance of 1 in 1000, a quarter of what
/// one random byte can tell.
fn rare_spins(model: &impl SpinModel, beta: f64) -> f64 {
    let (path, rng) = (IsingPath::at(model, beta), &mut streams(0..50));
    let mut state = path.draw_base(rng).unwrap();
    Sweep::HeatBath.step(&path, &mut state, rng).unwrap();
    (0..50)
        .flat_map(|lane| state.spins(lane))
        .filter(|&spin| spin < 0)
        .count() as f64
}

#[test]
fn chances_finer_than_a_byte_are_kept() {
    let beta = 0.5 * 999f64.ln();
    let lattice = Lattice::new(&[100, 200], 0.0, 1.0).unwrap();
    let uneven: Vec<f64> = (0..20_000)
        .map(|site| 1.0 + 1e-9 * f64::from(site))
        .collect();
    let uneven = Ising::new([], &uneven).unwrap();
    for count in [
        rare_spins(&lattice, beta),
        rare_spins(lattice.graph().unwrap(), beta),
        rare_spins(&uneven, beta),
    ] {
        assert!((count - 1000.0).abs() < 4.0 * 1000f64.sqrt(), "{count}");
    }
}

#[test]
fn measurements_match_the_derivatives_of_kaufmans_formula() {
    let (beta, step, sites) = (0.35, 1e-4, 3.0 * 133.0);
    let lattice = Lattice::new(&[3, 133], 1.0, 0.0).unwrap();
    let [below, at, above] =
        [-step, 0.0, step].map(|by| lattice.exact_log_z(beta + by).unwrap() / sites);
    let (energy, heat) = (
        (below - above) / (2.0 * step),
        (beta / step).powi(2) * (below + above - 2.0 * at),
    );
    let settings = Settings::new().warmup(200).draws(5000);
    for found in [
        measure(
            &IsingPath::at(&lattice, beta),
            Sweep::Metropolis,
            &settings,
            1,
            &Silent,
        ),
        measure(
            &IsingPath::at(lattice.graph().unwrap(), beta),
            Sweep::HeatBath,
            &settings,
            1,
            &Silent,
        ),
    ] {
        let found = found.unwrap();
        for (estimate, truth) in [
            (found.energy, energy),
            (found.heat_capacity, heat),
            (found.magnetisation, 0.0),
        ] {
            assert!(
                estimate.is_reliable() && estimate.std_error < 0.02,
                "{estimate}"
            );
            assert!(
                (estimate.value - truth).abs() <= 4.0 * estimate.std_error,
                "{estimate} for {truth}"
            );
        }
    }
}

#[test]
fn free_spins_follow_their_field() {
    let lattice = Lattice::new(&[5, 7], 0.0, -0.5).unwrap();
    let found = measure(
        &IsingPath::new(&lattice),
        Sweep::HeatBath,
        &Settings::new(),
        1,
        &Silent,
    )
    .unwrap();
    assert!(
        (found.magnetisation.value + 0.5f64.tanh()).abs() < 4.0 * found.magnetisation.std_error
    );
}

#[test]
fn misuse_is_an_error() {
    let ([(_, small, _), ..], [(_, large, _), ..]) = (models(4), models(5));
    let (path, rng) = (IsingPath::new(&small), &mut streams(0..2));
    let mut state = path.draw_base(rng).unwrap();
    assert!(
        Sweep::HeatBath
            .step(&IsingPath::new(&large), &mut state, rng)
            .is_err()
    );
    assert!(
        Sweep::HeatBath
            .step(&path, &mut state, &mut streams(0..3))
            .is_err()
    );
    for beta in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(
            Wolff::default()
                .step(&IsingPath::at(&small, beta), &mut state, rng)
                .is_err()
        );
    }
    assert!(path.state(&[[1, 0, 1, 1]]).is_err() && path.state(&[[1, 1]]).is_err());
    assert!(Ising::new([(0, 2, 1.0)], &[0.0; 2]).is_err() && Ising::new([], &[f64::NAN]).is_err());
    assert!(Ising::new([], &[]).is_err());
    for sides in [&[][..], &[1, 4], &[2; 4], &[usize::MAX, 2]] {
        assert!(Lattice::new(sides, 1.0, 0.0).is_err());
    }
}

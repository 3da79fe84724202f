//! What a spin model offers an estimator of log Z.

use mixwell_core::logspace::softplus;
use mixwell_core::{
    Annealable, Bridge, Candidate, Kernel, Observer, Offers, Result, Role, Seed, Tempered, Tracker,
};

use super::system::Kernels;
use super::{Ising, IsingPath, Lattice, SpinModel, Spins, Sweep, WIDTH};

/// The length of the quick annealing runs that look for a deep mode.
const SEARCH_SWEEPS: u64 = 256;
const MEAN_FIELD_SWEEPS: usize = 32;

impl Annealable for Ising {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        offers.bridge(Candidate {
            name: "uniform".into(),
            bridge: IsingPath::new(self),
            kernel: Sweep::Metropolis,
            cost: self.sweep_cost(),
            role: Role::Primary,
        });
        let search = || self.find_mode(seed.child("mode"), observer);
        let bound = offers.recall(|| search().map(|mode| self.mean_field_bound(mode)))?;
        offers.lower_bound(bound);
        Ok(())
    }
}

impl Annealable for Lattice {
    /// Annealing makes many runs, for which SIMD across runs is the faster.
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        self.graph()?.offer(offers, seed, observer)
    }
}

impl Ising {
    /// The spins at the best end of some quick runs along the bridge.
    fn find_mode(&self, seed: Seed, observer: &dyn Observer) -> Result<Vec<f64>> {
        let (mut path, mut rng) = (IsingPath::new(self), seed.streams(0..WIDTH as u64)?);
        let mut state = path.draw_base(&mut rng)?;
        let hot = (0.1 / self.typical_field()).min(1.0);
        let tracker = Tracker::new(observer, "search for modes", 0, SEARCH_SWEEPS);
        tracker.in_pieces(0..SEARCH_SWEEPS, 1, |mut steps| {
            steps.try_for_each(|step| {
                path.set_beta(hot.powf(1.0 - (step + 1) as f64 / SEARCH_SWEEPS as f64));
                Sweep::Metropolis.step(&path, &mut state, &mut rng)
            })
        })?;
        let energies = path.energies(&state)?;
        let best = (0..WIDTH).min_by(|&a, &b| energies[a].total_cmp(&energies[b]));
        Ok(state.spins(best.unwrap_or(0)).map(f64::from).collect())
    }

    /// `log Z >= H(q) - E_q[E]` for independent spins `q`, improved by coordinate ascent from `means`.
    fn mean_field_bound(&self, mut means: Vec<f64>) -> f64 {
        let pull = |means: &[f64], site: usize, row: &[(u32, f64)]| {
            let terms = row
                .iter()
                .map(|&(other, coupling)| coupling * means[other as usize]);
            self.field(site) + terms.sum::<f64>()
        };
        let mut entropy = 0.0;
        for sweep in 1..=MEAN_FIELD_SWEEPS {
            for site in 0..means.len() {
                let field = pull(&means, site, self.graph.row(site));
                means[site] = field.tanh();
                if sweep == MEAN_FIELD_SWEEPS {
                    entropy +=
                        softplus(-2.0 * field.abs()) + field.abs() * (1.0 - means[site].abs());
                }
            }
        }
        let alignments = (0..means.len())
            .map(|site| means[site] * pull(&means, site, self.graph.upper_row(site)));
        entropy + alignments.sum::<f64>() - self.offset
    }
}

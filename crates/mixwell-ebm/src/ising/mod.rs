//! Ising models, and the QUBO and max-cut problems that are Ising models in disguise.
//!
//! Spins are -1 or +1, and `E(s) = -sum J_ij s_i s_j - sum h_i s_i`, each pair counted once, so a
//! positive coupling aligns its spins. An [`Ising`] model is any sparse graph, and is swept 32 chains
//! at a time. A [`Lattice`] is swept 32 sites at a time, which suits a few large chains.
//!
//! ```
//! use mixwell_ebm::Silent;
//! use mixwell_ebm::ising::{IsingPath, Lattice, Settings, Wolff, measure};
//!
//! let magnet = Lattice::new(&[16, 16], 1.0, 0.0)?;
//! let critical = IsingPath::at(&magnet, Lattice::CRITICAL_BETA);
//! let found = measure(&critical, Wolff::new(4), &Settings::new(), 1, &Silent)?;
//! assert!(found.energy.is_reliable() && (found.energy.value + 1.453).abs() < 0.03);
//! # Ok::<(), mixwell_ebm::Error>(())
//! ```

mod cluster;
mod exact;
mod kaufman;
mod lattice;
mod lattice_sweep;
mod measure;
mod model;
mod noise;
mod offers;
mod path;
mod replica_sweep;
mod rows;
mod state;
mod sweep;
mod system;

pub use cluster::{Reversal, SwendsenWang, Wolff};
pub use exact::ExactSolver;
pub use lattice::{Lattice, LatticeState};
pub use measure::{Observables, measure};
pub use mixwell_samplers::Settings;
pub use model::{Ising, Problem};
pub use path::IsingPath;
pub use state::IsingState;
pub use sweep::Sweep;
pub use system::{SpinModel, Spins};

/// The spins that one SIMD pass updates. It is fixed, so results are the same at every SIMD level.
const WIDTH: usize = 32;

/// Spins as masks: 0 is up and -1 is down.
type Masks = [i8; WIDTH];

//! Discrete factor graphs: `p(x) ∝ prod_f f(x_f)`, for tables `f` that may hold zeros.
//!
//! ```
//! use mixwell_ebm::Silent;
//! use mixwell_ebm::factor::{Elimination, Factor, FactorGraph};
//!
//! // Rain makes the grass wet nine times in ten, and nothing else does.
//! let rain = Factor::new([0], [0.8, 0.2]);
//! let wet = Factor::new([0, 1], [1.0, 0.0, 0.1, 0.9]);
//! let dry_grass = FactorGraph::new([2, 2], [rain, wet])?.with_evidence(&[(1, 0)])?;
//!
//! let exact = Elimination::new(&dry_grass)?;
//! assert!((exact.log_z(&Silent)?.exp() - 0.82).abs() < 1e-12);
//! assert!((exact.marginals(&Silent)?[0][1] - 0.02 / 0.82).abs() < 1e-12);
//! # Ok::<(), mixwell_ebm::Error>(())
//! ```

mod block;
mod bridge;
mod buckets;
mod cover;
mod exact;
mod gibbs;
mod graph;
mod interactions;
mod mean_field;
mod mini_bucket;
mod offers;
mod order;
mod path;
mod prepared;
mod product;
mod reduce;
mod single;
mod state;
mod table;

pub use bridge::FactorBridge;
pub use exact::Elimination;
pub use gibbs::Gibbs;
pub use graph::FactorGraph;
pub use mean_field::MeanField;
pub use path::FactorPath;
pub use state::FactorState;
pub use table::Factor;

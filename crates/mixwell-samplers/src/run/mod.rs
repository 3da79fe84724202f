//! Running many chains until they can be believed.

mod reason;
mod record;
mod start;
mod statistics;

pub use reason::Reason;
pub use record::{Parameters, Sampled, Sink};
pub use start::Start;
pub use statistics::{Acceptance, KernelReport, KernelStatistic, StepInfo};

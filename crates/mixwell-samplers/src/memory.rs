//! Room for draws.

use crate::{Error, Result};

/// Makes room for `total` values in all, or fails before any work is done.
pub(crate) fn reserve<T>(values: &mut Vec<T>, total: usize) -> Result<()> {
    let more = total.saturating_sub(values.len());
    values.try_reserve_exact(more).map_err(|_| {
        let problem = format!("there is no memory for {total} values; keep fewer");
        Error::invalid("number of draws", problem)
    })
}

//! The arrays that state the types of an RBM's units. They are numbers, which every format can hold.

use mixwell_ebm::rbm::{Hidden, Visible};

use super::model::read_finite;
use super::names::vector_length;
use crate::{Archive, Cause, Result};

const VISIBLE_SPIN: &str = "visible_spin";
const HIDDEN_SPIN: &str = "hidden_spin";
const LEVELS: &str = "visible_levels";
const MEAN: &str = "visible_mean";
const STD_DEV: &str = "visible_std_dev";

/// Parts of the names under which other programs keep the spread of Gaussian units.
const FOREIGN_SPREADS: [&str; 5] = ["sigma", "std", "variance", "log_var", "precision"];

pub(super) fn arrays(
    visible: &Visible,
    hidden: Hidden,
) -> Result<Vec<(&'static str, Vec<f64>)>, Cause> {
    let unknown = || Cause::Unsupported("this type of unit has no place in a file".into());
    let mut arrays = match visible {
        Visible::Binary => Vec::new(),
        Visible::Spin => vec![(VISIBLE_SPIN, vec![1.0])],
        Visible::Categorical { levels } => vec![(LEVELS, vec![*levels as f64])],
        Visible::Gaussian { mean, std_dev } => {
            vec![(MEAN, mean.clone()), (STD_DEV, std_dev.clone())]
        }
        _ => return Err(unknown()),
    };
    match hidden {
        Hidden::Binary => {}
        Hidden::Spin => arrays.push((HIDDEN_SPIN, vec![1.0])),
        _ => return Err(unknown()),
    }
    Ok(arrays)
}

pub(super) fn read(archive: &mut Archive) -> Result<(Visible, Hidden)> {
    let mut stated = Vec::new();
    if whole_number(archive, VISIBLE_SPIN, 1)? == Some(1) {
        stated.push(Visible::Spin);
    }
    if let Some(levels) = whole_number(archive, LEVELS, Visible::MAX_LEVELS)? {
        stated.push(Visible::Categorical { levels });
    }
    if archive.entry(STD_DEV).is_ok() {
        let (mean, std_dev) = (read_finite(archive, MEAN)?, read_finite(archive, STD_DEV)?);
        stated.push(Visible::Gaussian { mean, std_dev });
    }
    if stated.len() > 1 {
        return Err(
            Cause::invalid("it states more than one type of visible unit").in_file(archive.path()),
        );
    }
    let hidden = match whole_number(archive, HIDDEN_SPIN, 1)? {
        Some(1) => Hidden::Spin,
        _ => Hidden::Binary,
    };
    Ok((stated.pop().unwrap_or_default(), hidden))
}

/// Fails if an array of one number for each visible unit sounds like another program's spreads.
pub(super) fn refuse_foreign_spread(archive: &Archive, units: usize) -> Result<()> {
    let mut per_unit = archive
        .entries()
        .iter()
        .filter(|entry| vector_length(entry) == Some(units));
    let spread = per_unit.find(|entry| {
        FOREIGN_SPREADS
            .iter()
            .any(|part| entry.name.to_lowercase().contains(part))
    });
    spread.map_or(Ok(()), |entry| {
        let problem =
            format!("it suggests Gaussian units, which need the arrays {MEAN} and {STD_DEV}");
        Err(archive.error_at(&entry.name, Vec::new(), Cause::invalid(problem)))
    })
}

/// The number from 0 to `most` in the array called `name`, if there is such an array.
fn whole_number(archive: &mut Archive, name: &str, most: usize) -> Result<Option<usize>> {
    if archive.entry(name).is_err() {
        return Ok(None);
    }
    match read_finite(archive, name)?[..] {
        [value] if value.fract() == 0.0 && (0.0..=most as f64).contains(&value) => {
            Ok(Some(value as usize))
        }
        _ => {
            let problem = format!("it must be one whole number from 0 to {most}");
            Err(archive.error_at(name, Vec::new(), Cause::invalid(problem)))
        }
    }
}

//! Writing draws.

use std::path::{Path, PathBuf};

use mixwell_diagnostics::Draws;

use super::repeated;
use crate::{Cause, Result, extension, write_atomically, write_csv, write_npy};

/// Writes draws to one file, by its extension: `.npy`, of shape (chain, draw, parameter), or `.csv`,
/// with `chain` and `draw` columns that count from zero. [`read_draws`](super::read_draws) gets the
/// same bits back.
pub fn write_draws(path: impl AsRef<Path>, draws: &Draws) -> Result<()> {
    let shape @ [chains, length, parameters] = draws.shape();
    match &*extension(&path) {
        "npy" => {
            let mut values = Vec::with_capacity(chains * length * parameters);
            (0..chains)
                .flat_map(|chain| draws.chain(chain))
                .for_each(|value| values.push(value));
            write_npy(path, &shape, &values)
        }
        "csv" => write_csv(path, |csv| {
            csv.label_row(
                ["chain".into(), "draw".into()]
                    .into_iter()
                    .chain(draws.parameter_names()),
            )?;
            for chain in 0..chains {
                let mut values = draws.chain(chain);
                for draw in 0..length {
                    csv.integer(chain as i64)?;
                    csv.integer(draw as i64)?;
                    csv.number_row(values.by_ref().take(parameters))?;
                }
            }
            Ok(())
        }),
        _ => Err(Cause::Unsupported("draws are written as .npy or .csv".into()).in_file(path)),
    }
}

/// Writes a file for each chain in CmdStan's layout, which `arviz.from_cmdstan` loads, and returns
/// their paths: `fit_1.csv`, `fit_2.csv` and so on for `fit.csv`.
///
/// That layout has no quoting, and reads `theta.2` as the second element of `theta`. So parameters
/// `0`, `1`, ... become `x.1`, `x.2`, ..., and in other names what Stan does not allow becomes `_`.
pub fn write_stan_csv(path: impl AsRef<Path>, draws: &Draws) -> Result<Vec<PathBuf>> {
    let (path, [chains, length, parameters]) = (path.as_ref(), draws.shape());
    let names: Vec<String> = draws
        .parameter_names()
        .map(|name| stan_name(&name))
        .collect();
    if let Some(name) = repeated(&names) {
        return Err(
            Cause::invalid(format!("two parameters would both be named {name:?}")).in_file(path),
        );
    } else if !path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("csv"))
    {
        return Err(Cause::Unsupported("the name must end in .csv".into()).in_file(path));
    }
    let write_chain = |chain: usize| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{}.csv", chain + 1));
        let path = path.with_file_name(name);
        write_atomically(&path, |sink| {
            writeln!(
                sink,
                "# num_samples = {length}\n# save_warmup = 0\n# thin = 1"
            )?;
            writeln!(sink, "{}", names.join(","))?;
            let ends = (1..=parameters).map(|k| if k < parameters { ',' } else { '\n' });
            let mut cells = draws.chain(chain).zip(ends.cycle());
            cells.try_for_each(|(value, end)| write!(sink, "{value:?}{end}"))
        })?;
        Ok(path)
    };
    (0..chains).map(write_chain).collect()
}

fn stan_name(name: &str) -> String {
    if let Ok(index) = name.parse::<u32>() {
        return format!("x.{}", u64::from(index) + 1);
    }
    let is_index = |part: &str| part.parse::<u32>().is_ok_and(|index| index > 0);
    let (stem, indices) = match name.split_once('.') {
        Some((stem, indices)) if indices.split('.').all(is_index) => name.split_at(stem.len()),
        _ => (name, ""),
    };
    let stem = stem.replace(|c: char| !c.is_alphanumeric(), "_");
    let start = if stem.starts_with(char::is_alphabetic) {
        ""
    } else {
        "x"
    };
    format!("{start}{stem}{indices}")
}

//! Transition matrices with exact answers, each checked dense and sparse.

use anyhow::{Result, ensure};
use mixwell::Silent;
use mixwell::io::read_chain;
use mixwell::markov::{Class, MarkovChain};
use mixwell_validate::{Folder, close};
use serde::Deserialize;

#[derive(Deserialize)]
struct Answer {
    file: String,
    states: usize,
    irreducible: bool,
    period: Option<usize>,
    slem: f64,
    spectral_gap: f64,
    class_periods: Vec<usize>,
    recurrent_classes: Vec<Vec<usize>>,
    stationary: Vec<Vec<f64>>,
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    for answer in folder.expected::<Vec<Answer>>()? {
        let path = folder.path().join(&answer.file);
        folder.check(format!("{}, dense", answer.file), || {
            compare(&read_chain(&path)?.to_dense()?, &answer)
        });
        folder.check(format!("{}, sparse", answer.file), || {
            compare(&read_chain(&path)?.to_sparse(), &answer)
        });
    }
    Ok(())
}

fn compare(chain: &MarkovChain, answer: &Answer) -> Result<()> {
    let structure = chain.structure();
    let shape = (chain.size(), structure.is_irreducible(), structure.period());
    ensure!(
        shape == (answer.states, answer.irreducible, answer.period),
        "(states, irreducible, period) is {shape:?}"
    );
    let classes: Vec<_> = structure.recurrent_classes().map(Class::states).collect();
    ensure!(
        classes == answer.recurrent_classes,
        "the recurrent classes are {classes:?}"
    );
    let periods: Vec<_> = structure
        .recurrent_classes()
        .filter_map(Class::period)
        .collect();
    ensure!(
        periods == answer.class_periods,
        "the periods are {periods:?}"
    );
    for (law, expected) in chain
        .stationary_laws(&Silent)?
        .iter()
        .zip(&answer.stationary)
    {
        for (state, (&found, &expected)) in law.to_distribution().iter().zip(expected).enumerate() {
            close(
                format_args!("the probability of state {state}"),
                found,
                expected,
                1e-10 * expected,
            )?;
        }
    }
    close("slem", chain.slem()?, answer.slem, 1e-9)?;
    close(
        "the spectral gap",
        chain.spectral_gap()?,
        answer.spectral_gap,
        1e-6 * answer.spectral_gap,
    )
}

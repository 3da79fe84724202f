//! Cuts of G-set graphs, and log Z of the square lattice.

use anyhow::{Context, Result, ensure};
use mixwell::ebm::ising::{Ising, Lattice, Problem};
use mixwell::minimum::{Settings, minimize};
use mixwell::{Silent, anneal, io};
use mixwell_validate::{Folder, close};
use serde::Deserialize;

/// The graphs whose best known cut a long run must find.
const SOLVED: [&str; 4] = ["G1.txt", "G6.txt", "G11.txt", "G48.txt"];

#[derive(Deserialize)]
struct Answer {
    file: String,
    best_cut: f64,
    witness_cut: f64,
    witness: String,
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    for answer in folder.expected::<Vec<Answer>>()? {
        let name = &answer.file;
        let graph = io::read_ising(folder.path().join(name), Some(Problem::MaxCut))?;
        folder.check(format!("{name}: the witness's cut"), || {
            let sides = answer.witness.chars().map(|side| i32::from(side == '1'));
            close("cut", cut_of(&graph, sides)?, answer.witness_cut, 0.0)
        });
        let share = if SOLVED.contains(&&**name) {
            0.0
        } else {
            0.002
        };
        folder.check(format!("{name}: 256 reads of 10,000 sweeps"), || {
            let found = minimize(
                &graph,
                &Settings::new().reads(256).sweeps(10_000),
                1,
                &Silent,
            )?;
            close(
                "cut",
                cut_of(&graph, found.state.into_iter())?,
                answer.best_cut,
                share * answer.best_cut,
            )
        });
    }
    for beta in [0.3, Lattice::CRITICAL_BETA, 0.6] {
        folder.check(format!("32 x 32 lattice at beta {beta:.4}"), || {
            let lattice = Lattice::new(&[32, 32], beta, 0.0)?;
            let log_z = anneal::log_z(&lattice, &Default::default(), 1, &Silent)?.log_z;
            ensure!(log_z.is_reliable() && log_z.half_width() < 0.2, "{log_z}");
            close(
                "log Z",
                log_z.value,
                lattice.exact_log_z(1.0)?,
                4.0 * log_z.std_error,
            )
        });
    }
    Ok(())
}

fn cut_of(graph: &Ising, sides: impl Iterator<Item = i32>) -> Result<f64> {
    let spins: Vec<i8> = sides.map(|side| 2 * side as i8 - 1).collect();
    Ok(graph
        .cuts(&[graph.energy(&spins)?])
        .context("not a max-cut problem")?[0])
}

//! AIS, exact log Z and training of RBMs: the jobs of `xtask/peers/rbm.py`, on the same files.

mod recipes;
mod strokes;

use std::cell::LazyCell;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use mixwell::Silent;
use mixwell::ebm::rbm::{Method, Trainer, Training};
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::io::{DataOptions, RbmOptions, read_binary_data, read_rbm, write_npz, write_rbm};
use mixwell::logz::{Base, Settings, log_z};
use mixwell_bench::{Bench, Job, Score};

use crate::strokes::strokes;

const RUNS: u64 = 128;
const STEPS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    let images = LazyCell::new(|| strokes(5000, 28, 28));

    let images_file = LazyCell::new(|| {
        let file = bench.scratch("strokes.npz");
        let values: Vec<_> = images
            .iter()
            .flat_map(|row| row.iter())
            .map(f64::from)
            .collect();
        write_npz(
            &file,
            &[("train", &[images.rows(), images.columns()], &values)],
        )
        .unwrap();
        file
    });

    for hidden in [500, 20] {
        let case = format!("784x{hidden}");
        let file = LazyCell::new(|| saved(&bench, &case, &model(&images, hidden)));
        time_log_z(&bench, &case, hidden, || file.clone());
        recipes::time_uses(&bench, &case, || file.clone(), || images_file.clone());
        recipes::time_fit(&bench, &case, hidden, &images);
        if hidden == 20 {
            recipes::time_estimates(&bench, &case, || file.clone());
        }
    }
    // For the cost per weight, so it has no peer.
    if let Some(job) = bench.case("rbm/ais", "5000x2000", "sweeps/s") {
        let rbm = model(&strokes(500, 50, 100), 2000);
        time_ais(&job, &saved(&bench, "5000x2000", &rbm), STEPS / 5);
    }
    time_training(&bench, "784x500", || images_file.clone());

    if let Some(data) = bench.data() {
        let mut files: Vec<_> = fs::read_dir(data.join("rbm"))?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<_>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "npz"));
        files.sort();
        for file in files {
            let rbm = read_rbm(&file, &RbmOptions::new())?;
            // Leaves out the many models that are smaller than the smallest generated one.
            if rbm.weights().len() >= 784 * 20 {
                let name = file.file_stem().unwrap_or_default().display();
                let case = format!("{name} {}x{}", rbm.visible_units(), rbm.hidden_units());
                time_log_z(&bench, &case, rbm.hidden_units(), || file);
            }
        }
        let mnist = data.join("binary/mnist.train.npz");
        if mnist.exists() {
            time_training(&bench, "mnist 784x500", || mnist);
        }
    }
    Ok(())
}

/// Four bold epochs give weights as large as a real model's, and so sweeps that are as slow.
fn model(images: &BinaryData, hidden: usize) -> Rbm {
    let settings = Training::new(hidden)
        .method(Method::Cd)
        .gibbs_steps(1)
        .epochs(4);
    let settings = settings.centring(false).weight_decay(0.0);
    trained(images, settings.learning_rate(1.0))
}

fn trained(data: &BinaryData, settings: Training) -> Rbm {
    let mut trainer = Trainer::new(data, settings, 1).unwrap();
    trainer.run(data, &Silent).unwrap();
    trainer.rbm().unwrap()
}

fn saved(bench: &Bench, name: &str, rbm: &Rbm) -> PathBuf {
    let file = bench.scratch(&format!("rbm-{name}.npz"));
    write_rbm(&file, rbm).unwrap();
    file
}

/// `verb FILE`, then the words of `rest`.
fn arguments(verb: &str, file: &Path, rest: &str) -> Vec<String> {
    let start = [verb, file.to_str().unwrap()];
    start
        .into_iter()
        .chain(rest.split_whitespace())
        .map(str::to_owned)
        .collect()
}

/// Times AIS on a model, and enumeration too if its hidden layer is small.
fn time_log_z(bench: &Bench, case: &str, hidden: usize, file: impl FnOnce() -> PathBuf) {
    let file = LazyCell::new(file);
    if let Some(job) = bench.case("rbm/ais", case, "sweeps/s") {
        let job = job.peer_args(arguments("ais", &file, &format!("{RUNS} {STEPS}")));
        time_ais(&job, &file, STEPS);
    }
    if let Some(job) = bench
        .case("rbm/exact", case, "states/s")
        .filter(|_| hidden <= 24)
    {
        let job = job.peer_args(arguments("exact", &file, ""));
        let rbm = read_rbm(&*file, &RbmOptions::new()).unwrap();
        let states = f64::from(1 << hidden);
        job.time_scored(
            || rbm.exact_log_z(&Silent).unwrap(),
            |log_z| Score::new(states).figure("log_z", log_z),
        );
        job.command(states, arguments("logz", &file, "--method exact"));
    }
}

/// From the visible biases in even steps, as the peers go.
fn time_ais(job: &Job, file: &Path, steps: usize) {
    let rbm = read_rbm(file, &RbmOptions::new()).unwrap();
    let sweeps = RUNS as f64 * steps as f64;
    let settings = Settings::new().base(Base::Bias).pass(RUNS, steps);
    job.time_scored(
        || log_z(&rbm, None, &settings, 1, &Silent).unwrap(),
        |found| Score::new(sweeps).figure("log_z", found.log_z.value),
    );
    let flags = format!("--base bias --runs {RUNS} --steps {steps} --seed 1");
    job.command(sweeps, arguments("logz", file, &flags));
}

/// PCD with 500 hidden units, batches of 100 and a learning rate of 0.05, as the peers have.
fn time_training(bench: &Bench, case: &str, file: impl FnOnce() -> PathBuf) {
    let file = LazyCell::new(file);
    for gibbs_steps in [1, 25] {
        let Some(job) = bench.case(&format!("rbm/pcd-{gibbs_steps}"), case, "rows/s") else {
            continue;
        };
        let job = job.peer_args(arguments("train", &file, &format!("500 100 {gibbs_steps}")));
        let data = read_binary_data(&*file, &DataOptions::new()).unwrap();
        // At least 20,000 sweeps, so that a small data set does not time the start of a process.
        let epochs = 20_000usize.div_ceil(data.rows() * gibbs_steps);
        let rows = (epochs * data.rows()) as f64;
        let settings = Training::new(500)
            .method(Method::Pcd)
            .gibbs_steps(gibbs_steps)
            .batch(100)
            .epochs(epochs as u64)
            .learning_rate(0.05);
        job.time(rows, || trained(&data, settings.clone()));

        let flags = format!(
            "--hidden 500 --method pcd --gibbs-steps {gibbs_steps} --batch 100 --epochs {epochs} \
             --learning-rate 0.05 --seed 1"
        );
        let out = arguments("--out", &bench.scratch("rbm-trained.npz"), "");
        job.command(rows, [arguments("train", &file, &flags), out].concat());
    }
}

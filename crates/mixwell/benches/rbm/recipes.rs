//! The whole jobs that users run on an RBM, which no peer offers.

use std::cell::LazyCell;
use std::fs;
use std::path::PathBuf;

use mixwell::anneal::Reason;
use mixwell::ebm::BinaryData;
use mixwell::ebm::rbm::Training;
use mixwell::io::{Checkpoint, DataOptions, Fingerprint, RbmOptions, read_binary_data, read_rbm};
use mixwell::logz::{Base, LogZ, LongRun, Method, Settings, log_z};
use mixwell::score::log_likelihood;
use mixwell::train::Fit;
use mixwell::{Estimate, Observer, Silent, sample};
use mixwell_bench::{Bench, Score};

use crate::{RUNS, STEPS, arguments};

/// Times each way of estimating log Z to the default tolerance.
pub(crate) fn time_estimates(bench: &Bench, case: &str, file: impl FnOnce() -> PathBuf) {
    let file = LazyCell::new(file);
    for (name, method) in [
        ("ais", Method::Ais),
        ("smc", Method::Smc),
        ("pt", Method::Pt),
    ] {
        let Some(job) = bench.case(&format!("rbm/estimate-{name}"), case, "estimates/s") else {
            continue;
        };
        let rbm = read_rbm(&*file, &RbmOptions::new()).unwrap();
        let settings = Settings::new().method(method);
        let score = |found: LogZ| {
            Score::new(1.0)
                .figure("log_z", found.log_z.value)
                .figure("half_width", found.log_z.half_width())
        };
        job.time_scored(|| log_z(&rbm, None, &settings, 1, &Silent).unwrap(), score);
        job.command(
            1.0,
            arguments("logz", &file, &format!("--method {name} --seed 1")),
        );
    }
}

/// Times scoring, sampling, and with a checkpoint both sampling and the pass of `rbm/ais`.
pub(crate) fn time_uses(
    bench: &Bench,
    case: &str,
    file: impl FnOnce() -> PathBuf,
    data: impl FnOnce() -> PathBuf,
) {
    let file = LazyCell::new(file);
    let rbm = LazyCell::new(|| read_rbm(&*file, &RbmOptions::new()).unwrap());
    if let Some(job) = bench.case("rbm/score", case, "rows/s") {
        let data_file = data();
        let data = read_binary_data(&data_file, &DataOptions::new()).unwrap();
        // Any value will do that is not too low for the model.
        let (given, rows) = (Estimate::<Reason>::exact(1e6), data.rows() as f64);
        job.time(rows, || log_likelihood(&*rbm, &data, &given).unwrap());
        let model = arguments("score", &file, "");
        job.command(
            rows,
            [model, arguments("--log-z=1e6", &data_file, "")].concat(),
        );
    }
    if let Some(job) = bench.case("rbm/sample", case, "draws/s") {
        let settings = sample::Settings::new().chains(8).draws(500).thin(10);
        job.time(4000.0, || {
            sample::sample(&*rbm, &settings, 1, &Silent).unwrap()
        });
        let flags = arguments("sample", &file, "--chains 8 --draws 500 --thin 10 --seed 1");
        job.command(
            4000.0,
            [
                flags,
                arguments("--out", &bench.scratch("rbm-draws.npy"), ""),
            ]
            .concat(),
        );
    }
    if let Some(job) = bench.case("rbm/sample-checkpointed", case, "draws/s") {
        let settings = sample::Settings::new().chains(8).draws(500).thin(10);
        job.time(4000.0, || {
            let checkpoint = new_checkpoint(bench);
            sample::sample_with_checkpoint(&*rbm, &settings, 1, &checkpoint, &Silent).unwrap()
        });
    }
    if let Some(job) = bench.case("rbm/checkpointed", case, "sweeps/s") {
        let settings = Settings::new().base(Base::Bias).pass(RUNS, STEPS);
        job.time(RUNS as f64 * STEPS as f64, || {
            let files = LongRun::new().checkpoint(new_checkpoint(bench));
            files.log_z(&*rbm, None, &settings, 1, &Silent).unwrap()
        });
    }
}

/// Times two epochs of default training, without a checkpoint and with one.
pub(crate) fn time_fit(
    bench: &Bench,
    case: &str,
    hidden: usize,
    data: &LazyCell<BinaryData, impl FnOnce() -> BinaryData>,
) {
    let start = || Fit::new(&**data, None, Training::new(hidden).epochs(2), 1).unwrap();
    if let Some(job) = bench.case("rbm/train", case, "rows/s") {
        job.time(2.0 * data.rows() as f64, || {
            start().run(&**data, None, &Silent).unwrap();
        });
    }
    if let Some(job) = bench.case("rbm/train-checkpointed", case, "rows/s") {
        job.time(2.0 * data.rows() as f64, || {
            let fingerprint = Fingerprint::new("training", 1)
                .with("data", &**data)
                .unwrap();
            let run = |fit: &mut Fit, observer: &dyn Observer| fit.run(&**data, None, observer);
            new_checkpoint(bench)
                .run(&fingerprint, &mut start(), run, &Silent)
                .unwrap();
        });
    }
}

/// A checkpoint with no file yet, so that the job starts afresh.
fn new_checkpoint(bench: &Bench) -> Checkpoint {
    let path = bench.scratch("rbm.ckpt");
    fs::remove_file(&path).ok();
    Checkpoint::new(path)
}

//! `mixwell train`.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use mixwell::ebm::rbm::{self, Trainer, Training};
use mixwell::io::{self, RbmFormat};
use mixwell::logz::{Settings, log_z};
use mixwell::score::log_likelihood;
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::rbm_files::{DataFlags, check_width, split_key};
use crate::report::{self, Report};
use crate::session::Session;

/// Train a binary RBM
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell train train.csv --hidden 16 --out model.npz --valid valid.csv")]
pub(crate) struct Args {
    /// One example to a row: CSV, .npy, .npz, .mat or IDX; FILE:NAME picks one array
    data: PathBuf,
    /// Hidden units
    #[arg(long, value_name = "N")]
    hidden: usize,
    /// Where to write the model: .npz or .safetensors
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Where the model's chains start for each batch [default: pcd]
    #[arg(long, value_enum)]
    method: Option<Method>,
    /// Sweeps of those chains for each batch
    #[arg(long, value_name = "K")]
    gibbs_steps: Option<usize>,
    /// Rows in a batch, and the number of chains
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Passes over all the rows
    #[arg(long, value_name = "N", default_value_t = 50)]
    epochs: u64,
    /// The first learning rate, which falls to zero
    #[arg(long, value_name = "X", value_parser = flags::positive)]
    learning_rate: Option<f64>,
    /// Held-out rows, on which to score the trained model
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Contrastive divergence: at the batch
    Cd,
    /// Persistent contrastive divergence: where they last stopped
    Pcd,
}

impl Args {
    /// The library's defaults, changed where a flag is given.
    fn settings(&self) -> Training {
        let method = self.method.map(|method| match method {
            Method::Cd => rbm::Method::Cd,
            Method::Pcd => rbm::Method::Pcd,
        });
        let mut settings = Training::new(self.hidden).epochs(self.epochs);
        settings = method.into_iter().fold(settings, Training::method);
        settings = self
            .gibbs_steps
            .into_iter()
            .fold(settings, Training::gibbs_steps);
        settings = self.batch.into_iter().fold(settings, Training::batch);

        self.learning_rate
            .into_iter()
            .fold(settings, Training::learning_rate)
    }
}

#[derive(Serialize)]
struct Trained {
    model: String,
    rows: usize,
    visible: usize,
    hidden: usize,
    epochs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid: Option<HeldOut>,
    seconds: f64,
    seed: u64,
}

#[derive(Serialize)]
struct HeldOut {
    log_likelihood: f64,
    interval: [f64; 2],
    reliable: bool,
    warnings: Vec<String>,
    #[serde(skip)]
    shown: String,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    RbmFormat::of(&args.out)?;
    io::check_writable(&args.out)?;
    for input in [Some(&args.data), args.valid.as_ref()]
        .into_iter()
        .flatten()
    {
        flags::check_distinct(&args.out, split_key(input).0)?;
    }
    let data = args.data_flags.read(&args.data)?;
    let valid = args
        .valid
        .as_deref()
        .map(|path| {
            let valid = args.data_flags.read(path)?;
            check_width(path, &valid, &args.data, data.columns()).map(|()| valid)
        })
        .transpose()?;

    let (seed, watch) = (args.seed.resolve(), session.watch(None));
    let mut trainer = Trainer::new(&data, args.settings(), seed)?;
    trainer.run(&data, &watch)?;
    let rbm = trainer.rbm();
    io::write_rbm(&args.out, rbm)?;

    let score = |valid| {
        log_likelihood(
            rbm,
            &valid,
            &log_z(rbm, Some(&data), &Settings::new(), seed, &watch)?.estimate,
        )
    };
    let valid = valid.map(score).transpose()?.map(|score| HeldOut {
        log_likelihood: score.value,
        interval: score.interval,
        reliable: score.is_reliable(),
        warnings: score.verdict.reasons().map(ToString::to_string).collect(),
        shown: format!("{score}"),
    });
    Ok(Trained {
        model: args.out.display().to_string(),
        rows: data.rows(),
        visible: rbm.visible_units(),
        hidden: rbm.hidden_units(),
        epochs: args.epochs,
        valid,
        seconds: session.seconds(),
        seed,
    })
}

impl Report for Trained {
    fn passed(&self) -> bool {
        self.valid.as_ref().is_none_or(|valid| valid.reliable)
    }
}

impl fmt::Display for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            model,
            rows,
            visible,
            hidden,
            epochs,
            ..
        } = self;
        let mut facts = vec![
            (
                "model",
                format!("{model}, {visible} visible and {hidden} hidden units"),
            ),
            ("training", format!("{epochs} epochs over {rows} rows")),
        ];
        facts.extend(
            self.valid
                .iter()
                .map(|valid| ("held-out log likelihood", valid.shown.clone())),
        );
        facts.extend([
            ("seed", self.seed.to_string()),
            ("time", report::seconds(self.seconds)),
        ]);
        f.write_str(&report::facts(facts))
    }
}

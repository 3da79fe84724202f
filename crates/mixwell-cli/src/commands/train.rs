//! `mixwell train`.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mixwell::ebm::rbm::{self, Hidden, Optimizer, Training, Visible};
use mixwell::ebm::{Data, Examples};
use mixwell::io::{self, Pictures, RbmFormat};
use mixwell::train::{Check, Settings, train, train_with_checkpoint};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::long_run::{Partial, PauseFlags, unless_paused};
use crate::rbm_files::{DataFlags, check_width, split_key};
use crate::report::{self, Report};
use crate::session::Session;

/// Train an RBM
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell train train.csv --hidden 16 --out model.npz --valid valid.csv
  mixwell train images-idx3-ubyte.gz --threshold 127 --hidden 500 --out model.npz --filters filters.png")]
pub(crate) struct Args {
    /// One example to a row: CSV, .npy, .npz, .mat or IDX; FILE:NAME picks one array
    data: PathBuf,
    /// Hidden units
    #[arg(long, value_name = "N")]
    hidden: usize,
    /// Where to write the model: .npz or .safetensors
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Held-out rows, on which to watch training and score the model
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// What the values in the data are
    #[arg(long, value_enum, value_name = "TYPE", default_value_t)]
    visible_type: VisibleType,
    /// The values of the hidden units
    #[arg(long, value_enum, value_name = "TYPE", default_value_t)]
    hidden_type: HiddenType,
    /// Categories of each variable [default: one more than the largest in the data]
    #[arg(long, value_name = "N", value_parser = flags::count::<usize>(2..=Visible::MAX_LEVELS as u64))]
    levels: Option<usize>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    pause: PauseFlags,
    #[command(flatten)]
    learning: LearningFlags,
    #[command(flatten)]
    pictures: PictureFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
struct LearningFlags {
    /// How the model's chains move
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Sweeps of those chains for each batch [default: 8, or 2 with pt]
    #[arg(long, value_name = "K")]
    gibbs_steps: Option<usize>,
    /// Temperatures for each chain with pt [default: 10]
    #[arg(long, value_name = "N")]
    rungs: Option<usize>,
    /// Rows in a batch, and the number of chains [default: 100]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Make exactly N passes over all the rows [default: by the data's size, with early stopping]
    #[arg(long, value_name = "N")]
    epochs: Option<u64>,
    /// The first rate of plain ascent, which falls to zero [default: Adam, at a rate by the model's size]
    #[arg(long, value_name = "X", value_parser = flags::positive)]
    learning_rate: Option<f64>,
    /// Step along a moving average of gradients that keeps this share of its past
    #[arg(long, value_name = "X", value_parser = flags::finite, conflicts_with = "adam")]
    momentum: Option<f64>,
    /// Step by Adam at --learning-rate, as Gaussian units do anyway
    #[arg(long)]
    adam: bool,
    /// The penalty on half the sum of squared weights [default: by the number of rows]
    #[arg(long, value_name = "X", value_parser = flags::finite)]
    weight_decay: Option<f64>,
    /// Take the gradient about zero, not about the units' means
    #[arg(long)]
    no_centring: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pictures")]
struct PictureFlags {
    /// Draw each hidden unit's weights, as a PNG
    #[arg(long, value_name = "FILE")]
    filters: Option<PathBuf>,
    /// Draw where the model's chains ended, as a PNG
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// Values in each line of an image [default: the squarest that fits]
    #[arg(long, value_name = "N", value_parser = flags::count::<usize>(1..=1 << 28))]
    image_width: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Method {
    /// Contrastive divergence: from the batch
    Cd,
    /// Persistent contrastive divergence: from where they last stopped
    #[default]
    Pcd,
    /// Persistent, with parallel tempering
    Pt,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum VisibleType {
    /// 0 or 1
    #[default]
    Binary,
    /// -1 or 1
    Spin,
    /// Whole numbers from 0
    Categorical,
    /// Any numbers
    Gaussian,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum HiddenType {
    /// 0 or 1
    #[default]
    Binary,
    /// -1 or 1
    Spin,
}

impl Args {
    /// Refuses, before any work, outputs that cannot be written or would replace another file in use.
    fn check_outputs(&self) -> Result<()> {
        RbmFormat::of(&self.out)?;
        for picture in self.pictures.paths() {
            ensure!(
                io::extension(picture) == "png",
                "{}: a picture's name must end in .png",
                picture.display()
            );
        }
        let PictureFlags {
            filters, samples, ..
        } = &self.pictures;
        ensure!(
            filters.is_none() || filters != samples,
            "--filters and --samples name the same file"
        );
        for output in self.pictures.paths().chain([&self.out]) {
            io::check_writable(output)?;
            for input in self.valid.iter().chain([&self.data]) {
                flags::check_distinct(output, split_key(input).0)?;
            }
        }
        Ok(())
    }

    fn read_data(&self) -> Result<(Examples, Visible)> {
        let is_categorical = self.visible_type == VisibleType::Categorical;
        ensure!(
            is_categorical || self.levels.is_none(),
            "--levels goes with --visible-type categorical"
        );
        let visible = match (self.visible_type, self.levels) {
            (VisibleType::Binary, _) => Visible::Binary,
            (VisibleType::Spin, _) => Visible::Spin,
            (VisibleType::Categorical, Some(levels)) => Visible::Categorical { levels },
            (VisibleType::Categorical | VisibleType::Gaussian, _) => {
                let data = self
                    .data_flags
                    .read_reals(&self.data, is_categorical.then_some(Visible::MAX_LEVELS))?;
                let visible = if is_categorical {
                    Visible::categorical(&data)?
                } else {
                    Visible::gaussian(&data)
                };
                return Ok((Examples::Reals(data), visible));
            }
        };
        Ok((self.data_flags.read(&self.data, &visible)?, visible))
    }
}

impl LearningFlags {
    /// `training`, changed where a flag is given.
    fn settings(&self, mut training: Training) -> Result<Settings> {
        let is_tempered = self.method == Method::Pt;
        ensure!(
            is_tempered || self.rungs.is_none(),
            "--rungs goes with --method pt"
        );
        let gibbs_steps = self.gibbs_steps.or(is_tempered.then_some(2));
        let optimizer = self
            .momentum
            .map(Optimizer::Momentum)
            .or(self.adam.then_some(Optimizer::Adam));
        training = gibbs_steps
            .into_iter()
            .fold(training, Training::gibbs_steps);
        training = self.batch.into_iter().fold(training, Training::batch);
        training = self.epochs.into_iter().fold(training, Training::epochs);
        training = self
            .learning_rate
            .into_iter()
            .fold(training, Training::learning_rate);
        training = optimizer.into_iter().fold(training, Training::optimizer);
        training = self
            .weight_decay
            .into_iter()
            .fold(training, Training::weight_decay);
        training = training.centring(!self.no_centring);
        Ok(match self.method {
            Method::Cd => training.method(rbm::Method::Cd).into(),
            Method::Pcd => training.into(),
            Method::Pt => Settings::new(training).tempered(self.rungs.unwrap_or(10)),
        })
    }
}

impl PictureFlags {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.filters.iter().chain(&self.samples)
    }

    fn layout(&self, variables: usize) -> Result<Pictures> {
        let layout = self
            .image_width
            .map_or(Pictures::squarest(variables), |width| {
                Pictures::new(variables / width, width)
            });
        self.paths()
            .try_for_each(|path| layout.check(path, variables))?;
        Ok(layout)
    }
}

#[derive(Serialize)]
struct Trained {
    model: String,
    rows: usize,
    held_out_rows: usize,
    visible: usize,
    hidden: usize,
    epochs: u64,
    /// The check of the model that was written.
    check: Option<Check>,
    checks: Vec<Check>,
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

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    args.check_outputs()?;
    let (checkpoint, seed) = args
        .pause
        .checkpoint
        .open(&args.seed, args.pictures.paths().chain([&args.out]))?;
    let (data, visible) = args.read_data()?;
    let data = Data::from(&data);
    let read_valid = |path| {
        let valid = args.data_flags.read(path, &visible)?;
        check_width(path, &valid, &args.data, data.columns()).map(|()| valid)
    };
    let valid = args.valid.as_deref().map(read_valid).transpose()?;
    let valid = valid.as_ref().map(Data::from);
    let pictures = args.pictures.layout(data.columns())?;
    let hidden = match args.hidden_type {
        HiddenType::Binary => Hidden::Binary,
        HiddenType::Spin => Hidden::Spin,
    };
    let settings = args
        .learning
        .settings(Training::new(args.hidden).units(visible, hidden))?;

    let (checkpoint, watch) = (checkpoint.as_ref(), session.watch(args.pause.max_time));
    let trained = match checkpoint {
        Some(checkpoint) => train_with_checkpoint(data, valid, settings, seed, checkpoint, &watch),
        None => train(data, valid, settings, seed, &watch),
    };
    let Some(trained) = unless_paused(trained, checkpoint)? else {
        drop(watch);
        return session.print(Partial::stopped(checkpoint, seed, session));
    };
    io::write_typed_rbm(&args.out, &trained.model)?;
    if let Some(path) = &args.pictures.filters {
        pictures.write_filters(path, &trained.model)?;
    }
    if let Some(path) = &args.pictures.samples {
        pictures.write_examples(path, &trained.chains)?;
    }

    let score = valid.map(|valid| trained.log_likelihood(valid, seed, &watch));
    drop(watch);
    let Some(score) = unless_paused(score.transpose(), checkpoint)? else {
        return session.print(Partial::stopped(checkpoint, seed, session));
    };
    let valid = score.map(|score| HeldOut {
        log_likelihood: score.value,
        interval: score.interval,
        reliable: score.is_reliable(),
        warnings: score.verdict.reasons().map(ToString::to_string).collect(),
        shown: format!("{score}"),
    });
    session.print(Trained {
        model: args.out.display().to_string(),
        rows: data.rows() - trained.held_out_rows,
        held_out_rows: trained.held_out_rows,
        visible: data.columns(),
        hidden: args.hidden,
        epochs: trained.epochs,
        check: trained.check,
        checks: trained.checks,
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
        if let Some(check) = self.check.filter(|check| check.epoch < *epochs) {
            facts.push((
                "kept",
                format!("epoch {}, the best on held-out rows", check.epoch),
            ));
        }
        let own_rows = self.check.map(|check| {
            let how = if check.std_error > 0.0 {
                ", by a quick and unchecked estimate"
            } else {
                ""
            };
            format!("{:.2} on {} rows{how}", check.held_out, self.held_out_rows)
        });
        let held_out = self
            .valid
            .as_ref()
            .map(|valid| valid.shown.clone())
            .or(own_rows);
        facts.extend(held_out.map(|shown| ("held-out log likelihood", shown)));
        facts.extend([
            ("seed", self.seed.to_string()),
            ("time", report::seconds(self.seconds)),
        ]);
        f.write_str(&report::facts(facts))
    }
}

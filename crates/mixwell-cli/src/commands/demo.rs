//! `mixwell demo`: the main job from end to end, on data that the program carries.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use mixwell::ebm::rbm::{Trainer, Training, TypedRbm};
use mixwell::ebm::{BinaryData, RealData};
use mixwell::io::{self, Pictures};
use mixwell::logz::{Base, Settings, log_z};
use mixwell::score::log_likelihood;
use serde::Serialize;

use crate::flags::SeedFlag;
use crate::report::{self, Report};
use crate::session::Session;

/// Train a small RBM on handwritten digits, and check its estimated log Z against the exact one
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell demo --out demo

Data: Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (UCI Machine Learning
Repository, CC BY 4.0), reduced here to black and white.")]
pub(crate) struct Args {
    /// Write model.npz, samples.png and filters.png to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedFlag,
}

/// One image in each eight bytes; `assets/README.md` gives their origin.
const DIGITS: &[u8] = include_bytes!("../../assets/digits.bin");
const SIDE: usize = 8;
const TRAINING_ROWS: usize = 1500;
const HIDDEN_UNITS: usize = 24;
const FILES: [&str; 3] = ["model.npz", "samples.png", "filters.png"];

#[derive(Serialize)]
struct Demo {
    exact_log_z: f64,
    log_z: f64,
    std_error: f64,
    interval: [f64; 2],
    reliable: bool,
    warnings: Vec<String>,
    /// The mean over the held-out rows, from the estimate of log Z.
    log_likelihood: f64,
    seconds: f64,
    seed: u64,
    #[serde(skip)]
    text: String,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    if let Some(folder) = &args.out {
        fs::create_dir_all(folder)
            .with_context(|| format!("{}: cannot be made a folder", folder.display()))?;
        FILES
            .iter()
            .try_for_each(|name| io::check_writable(folder.join(name)))?;
    }
    let images: Vec<_> = DIGITS
        .as_chunks()
        .0
        .iter()
        .map(|&image| u64::from_le_bytes(image))
        .collect();
    let digits = BinaryData::from_words(images.len(), SIDE * SIDE, images)?;
    let (training, held_out) = (
        digits.select(0..TRAINING_ROWS),
        digits.select(TRAINING_ROWS..digits.rows()),
    );

    let (seed, watch) = (args.seed.resolve(), session.watch(None));
    let mut trainer = Trainer::new(&training, Training::new(HIDDEN_UNITS).epochs(300), seed)?;
    trainer.run(&training, &watch)?;
    let rbm = &trainer.rbm()?;
    let settings = Settings::new().base(Base::Data).pass(256, 2000);
    let estimate = log_z(rbm, Some(&training), &settings, seed, &watch)?.log_z;
    let exact_log_z = rbm.exact_log_z(&watch)?;
    let score = log_likelihood(rbm, &held_out, &estimate)?;
    // The chains start from blank images, so that no sample is a copy of the data.
    let (model, blanks) = (
        TypedRbm::from(rbm.clone()),
        BinaryData::zeros(100, SIDE * SIDE),
    );
    let samples = model.inpaint(&blanks, &[false; SIDE * SIDE], 2000, seed, &watch)?;

    let mut facts = vec![
        (
            "data",
            format!(
                "{} handwritten digits (Alpaydin and Kaynak, UCI, CC BY 4.0)",
                digits.rows()
            ),
        ),
        (
            "model",
            format!(
                "{} x {HIDDEN_UNITS} RBM, trained on {TRAINING_ROWS} of them",
                SIDE * SIDE
            ),
        ),
        ("log Z by AIS", format!("{estimate:.3}")),
        ("log Z, exact", format!("{exact_log_z:.3}")),
        (
            "held-out log likelihood",
            format!("{:.3} per image", score.value),
        ),
    ];
    if let Some(folder) = &args.out {
        write_files(folder, &model, &samples)?;
        facts.extend(FILES.map(|name| ("wrote", folder.join(name).display().to_string())));
    }
    let seconds = session.seconds();
    facts.extend([
        ("seed", seed.to_string()),
        ("time", report::seconds(seconds)),
    ]);
    Ok(Demo {
        exact_log_z,
        log_z: estimate.value,
        std_error: estimate.std_error,
        interval: estimate.interval,
        reliable: estimate.is_reliable(),
        warnings: estimate
            .verdict
            .reasons()
            .map(ToString::to_string)
            .collect(),
        log_likelihood: score.value,
        seconds,
        seed,
        text: format!(
            "{}\n\nSamples from the model:\n\n{}",
            report::facts(facts),
            sketch(&samples)
        ),
    })
}

fn write_files(folder: &Path, model: &TypedRbm, samples: &RealData) -> io::Result<()> {
    let [model_file, samples_file, filters_file] = FILES.map(|name| folder.join(name));
    io::write_typed_rbm(model_file, model)?;
    let pictures = Pictures::new(SIDE, SIDE);
    pictures.write_examples(samples_file, samples)?;
    pictures.write_filters(filters_file, model)
}

/// The first images side by side, with two rows of pixels to a line of text.
fn sketch(images: &RealData) -> String {
    let line = |row: usize| {
        let blocks = (0..8).map(|index| images.row(index)).flat_map(|image| {
            let pixel = move |row: usize, column: usize| image[row * SIDE + column] as usize;
            let block =
                move |column| [' ', '▀', '▄', '█'][pixel(row, column) + 2 * pixel(row + 1, column)];
            (0..SIDE).map(block).chain([' '])
        });
        blocks.collect::<String>().trim_end().to_owned() + "\n"
    };
    (0..SIDE).step_by(2).map(line).collect()
}

impl Report for Demo {
    fn passed(&self) -> bool {
        self.reliable
    }
}

impl fmt::Display for Demo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

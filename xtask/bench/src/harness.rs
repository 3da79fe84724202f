//! Selects jobs, times them with criterion and prints their records.

use std::ffi::OsStr;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use clap::Parser;
use criterion::{Criterion, SamplingMode};
use mixwell_core::simd;

use crate::{Record, Run, Score, Timing, fastest};

/// Criterion makes at least eleven calls, which is too many for a call longer than this.
const LONG_CALL_SECONDS: f64 = 0.15;

#[derive(Debug, Parser)]
struct Arguments {
    /// Run only the jobs whose name contains this
    filter: Option<String>,
    /// Run only the cases whose name contains this
    #[arg(long)]
    case: Option<String>,
    /// Run only through this interface
    #[arg(long, value_parser = ["library", "command"])]
    interface: Option<String>,
    /// Add the real inputs in this folder
    #[arg(long)]
    data: Option<PathBuf>,
    /// Passed by `cargo bench`; under `cargo test` nothing runs
    #[arg(long)]
    bench: bool,
}

/// One run of a benchmark program.
#[derive(Debug)]
pub struct Bench {
    arguments: Arguments,
    scratch: PathBuf,
    simd: &'static str,
}

impl Bench {
    /// Reads the command line. Pass `env!("CARGO_TARGET_TMPDIR")` as `scratch`.
    ///
    /// # Panics
    ///
    /// If `MIXWELL_SIMD` names a level that the host lacks: the figures would be mislabelled.
    pub fn from_args(scratch: &str) -> Self {
        let names: Vec<_> = simd::levels().into_iter().map(|(name, _)| name).collect();
        let wanted = env::var("MIXWELL_SIMD").unwrap_or_default();
        let Some(simd) = names
            .iter()
            .find(|name| wanted.is_empty() || **name == wanted)
        else {
            panic!("this host has no SIMD level {wanted:?}, only {names:?}");
        };
        fs::create_dir_all(scratch).expect("the scratch folder can be made");
        Self {
            arguments: Arguments::parse(),
            scratch: scratch.into(),
            simd,
        }
    }

    /// The job `name` on the input that its peer driver builds, unless it is filtered out.
    pub fn job(&self, name: &str, unit: &str) -> Option<Job<'_>> {
        Some(self.select(name, None, unit)?.peer_args::<&str>([]))
    }

    /// The job `name` on one of several inputs, unless it is filtered out. It has no peer until
    /// [`Job::peer_args`] says how to give the driver the same input.
    pub fn case(&self, name: &str, case: &str, unit: &str) -> Option<Job<'_>> {
        self.select(name, Some(case), unit)
    }

    /// The folder of real inputs, if `--data` gave one.
    pub fn data(&self) -> Option<&Path> {
        self.arguments.data.as_deref()
    }

    /// A place under `target/` for a file that a command or a peer is to read.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    fn select(&self, name: &str, case: Option<&str>, unit: &str) -> Option<Job<'_>> {
        let passes = |filter: &Option<String>, text: &str| {
            filter.as_ref().is_none_or(|word| text.contains(word))
        };
        let selected = self.arguments.bench
            && passes(&self.arguments.filter, name)
            && passes(&self.arguments.case, case.unwrap_or_default());
        selected.then(|| Job {
            bench: self,
            name: name.to_owned(),
            case: case.map(str::to_owned),
            unit: unit.to_owned(),
            peer_args: None,
        })
    }

    fn uses(&self, interface: &str) -> bool {
        self.arguments
            .interface
            .as_ref()
            .is_none_or(|only| only == interface)
    }
}

/// A selected job, to be timed through the library, the command or both.
#[derive(Debug)]
pub struct Job<'a> {
    bench: &'a Bench,
    name: String,
    case: Option<String>,
    unit: String,
    peer_args: Option<Vec<String>>,
}

impl Job<'_> {
    /// Sets the arguments that make the peer driver do the same work.
    #[must_use]
    pub fn peer_args<A: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.peer_args = Some(strings(args));
        self
    }

    /// Times `call`, which does `work` units. As for the peers, the fastest sample counts.
    pub fn time<T>(&self, work: f64, call: impl FnMut() -> T) {
        self.time_scored(call, |_| Score::new(work));
    }

    /// Like [`time`](Self::time), with the work and figures taken from the output, untimed.
    pub fn time_scored<T>(&self, mut call: impl FnMut() -> T, score: impl FnOnce(T) -> Score) {
        if !self.bench.uses("library") {
            return;
        }
        reset_peak_memory();
        let (first, output) = timed(&mut call);
        let peak_bytes = peak_memory();
        let score = score(output);
        let Ok(seconds) = if first > LONG_CALL_SECONDS {
            fastest::<!>(first, || Ok(timed(&mut call).0))
        } else {
            Ok(self.sample(call))
        };
        self.print(
            score,
            Run::Library(Timing {
                seconds,
                peak_bytes,
            }),
        );
    }

    /// Times `call` once for each seed below `seeds` and scores the outputs together, for rates
    /// such as ESS/s and 1/(MSE s). As for the peers, the median time counts.
    pub fn time_seeds<T>(
        &self,
        seeds: u64,
        mut call: impl FnMut(u64) -> T,
        score: impl FnOnce(Vec<T>) -> Score,
    ) {
        if !self.bench.uses("library") {
            return;
        }
        reset_peak_memory();
        let (mut times, outputs): (Vec<_>, _) = (0..seeds).map(|seed| timed(|| call(seed))).unzip();
        let peak_bytes = peak_memory();
        times.sort_by(f64::total_cmp);
        let seconds = times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]);
        self.print(
            score(outputs),
            Run::Library(Timing {
                seconds,
                peak_bytes,
            }),
        );
    }

    /// Has `cargo xtask bench` time `mixwell ARGS`, which does `work` units, as a whole process.
    pub fn command<A: AsRef<OsStr>>(&self, work: f64, args: impl IntoIterator<Item = A>) {
        if self.bench.uses("command") {
            self.print(Score::new(work), Run::Command(strings(args)));
        }
    }

    /// Seconds per call in criterion's fastest sample.
    fn sample<T>(&self, mut call: impl FnMut() -> T) -> f64 {
        let mut criterion = Criterion::default()
            .sample_size(10)
            .nresamples(2000)
            .warm_up_time(Duration::from_millis(50))
            .measurement_time(Duration::from_millis(500));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let case = self.case.as_deref().unwrap_or("default");
        let mut least = f64::INFINITY;
        let mut group = criterion.benchmark_group(&self.name);
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(
            format!("{case}, {}, {cores} cores", self.bench.simd),
            |bencher| {
                bencher.iter_custom(|calls| {
                    let (seconds, ()) = timed(|| (0..calls).for_each(|_| drop(black_box(call()))));
                    least = least.min(seconds / calls as f64);
                    Duration::from_secs_f64(seconds)
                });
            },
        );
        group.finish();
        least
    }

    #[expect(
        clippy::print_stdout,
        reason = "records go to `xtask` as the peers' do"
    )]
    fn print(&self, score: Score, run: Run) {
        let record = Record {
            job: self.name.clone(),
            case: self.case.clone(),
            unit: self.unit.clone(),
            simd: self.bench.simd.to_owned(),
            peer_args: self.peer_args.clone(),
            score,
            run,
        };
        println!(
            "{}",
            serde_json::to_string(&record).expect("a record is plain data")
        );
    }
}

fn timed<T>(call: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let output = black_box(call());
    (start.elapsed().as_secs_f64(), output)
}

fn strings<A: AsRef<OsStr>>(args: impl IntoIterator<Item = A>) -> Vec<String> {
    args.into_iter()
        .map(|arg| arg.as_ref().to_string_lossy().into_owned())
        .collect()
}

/// Lowers Linux's high-water mark to the memory now resident. Other systems report no peak.
fn reset_peak_memory() {
    fs::write("/proc/self/clear_refs", "5").ok();
}

fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
}

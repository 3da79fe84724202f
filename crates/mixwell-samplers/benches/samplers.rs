//! Metropolis, ensemble, Gibbs and slice samplers, on the jobs of `xtask/peers/samplers.py`.

use mixwell_bench::{Bench, Job, Score, normals};
use mixwell_samplers::gibbs::{Finite, from_conditionals};
use mixwell_samplers::metropolis::from_delta_fn;
use mixwell_samplers::run::{Acceptance, Sampled, StepInfo};
use mixwell_samplers::{
    Chains, Ensemble, EnsembleMove, Gibbs, Kernel, MetropolisHastings, RandomWalk, Run, Set,
    Settings, Silent, Slice, Start, from_fn, sample,
};
use rand_distr::{Distribution, Gamma};

fn rosenbrock(x: &[f64]) -> f64 {
    -((1.0 - x[0]).powi(2) + 100.0 * (x[1] - x[0] * x[0]).powi(2)) / 20.0
}

/// The sum of squares as the Rust peer takes it, with partial sums so that it vectorises.
fn gaussian(x: &[f64]) -> f64 {
    let (chunks, rest) = x.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in chunks {
        for k in 0..16 {
            sums[k] += chunk[k] * chunk[k];
        }
    }
    -0.5 * (sums.iter().sum::<f64>() + rest.iter().map(|x| x * x).sum::<f64>())
}

fn starts(count: usize, dimension: usize) -> Start<'static, Vec<f64>> {
    let values = normals(11, count * dimension);
    Start::each(values.chunks(dimension).map(<[f64]>::to_vec).collect())
}

/// Runs chains without storing draws, as the peers do, and tallies what their steps report.
fn tallies<M, K>(
    model: &M,
    kernel: K,
    start: &Start<M::Point>,
    chains: usize,
    steps: usize,
) -> Vec<<K::Info as StepInfo>::Tally>
where
    M: Sampled<State: Send, Point: Sync> + Sync,
    K: Kernel<M, Info: StepInfo> + Clone + Send + Sync,
{
    #[derive(Clone, Default)]
    #[repr(align(128))]
    struct Alone<T>(T);

    let mut run = Chains::new(0..chains as u64, kernel, 1, |k, rng| {
        model.start(start, k, rng)
    })
    .unwrap();
    let mut tallies = vec![Alone::default(); chains];
    let recorders = tallies.iter_mut().map(|Alone(tally)| {
        move |_: &M::State, info: &K::Info| {
            info.tally(tally);
            Ok(())
        }
    });
    run.record(
        model,
        steps as u64,
        &mut recorders.collect::<Vec<_>>(),
        &Silent,
    )
    .unwrap();
    tallies.into_iter().map(|Alone(tally)| tally).collect()
}

fn time_proposals(job: &Job, call: impl FnMut() -> Vec<Acceptance>) {
    job.time_scored(call, |tallies| {
        let mut total = Acceptance::default();
        tallies.into_iter().for_each(|tally| total.merge(tally));
        Score::new(total.proposed as f64).figure("acceptance", total.rate())
    });
}

fn gradient_free(
    bench: &Bench,
    name: &str,
    density: impl Fn(&[f64]) -> f64 + Sync,
    dimension: usize,
    std_dev: f64,
    steps: usize,
) {
    let target = from_fn(density);
    let walk = || MetropolisHastings::new(RandomWalk::fixed(std_dev).unwrap());
    for chains in [4, 1024] {
        let name = format!("metropolis/{name}/{chains}-chains");
        if let Some(job) = bench.job(&name, "steps/s") {
            let start = starts(chains, dimension);
            time_proposals(&job, || {
                tallies(&target, walk(), &start, chains, steps / chains)
            });
        }
    }
    // The whole run, with a thousand draws kept from each chain and diagnosed.
    if let Some(job) = bench.case(
        &format!("metropolis/{name}/4-chains"),
        "diagnosed",
        "steps/s",
    ) {
        let (draws, job) = (1024, job.peer_args::<&str>([]));
        let settings = Settings::new()
            .warmup(0)
            .draws(draws)
            .thin(steps as u64 / 4 / draws);
        job.time(steps as f64, || {
            sample(&target, walk(), starts(4, dimension), &settings, 1, &Silent).unwrap()
        });
    }
    for walkers in [128, 1024]
        .into_iter()
        .filter(|walkers| *walkers >= 2 * dimension)
    {
        if let Some(job) = bench.job(&format!("stretch/{name}/{walkers}-walkers"), "steps/s") {
            let (ensemble, start) = (
                Ensemble::new(&target, walkers).unwrap(),
                starts(walkers, dimension),
            );
            time_proposals(&job, || {
                tallies(&ensemble, EnsembleMove::stretch(), &start, 1, 1000)
            });
        }
    }
}

/// Effective draws per second under default settings, warm-up and diagnostics included.
fn untuned(bench: &Bench, dimension: usize) {
    fn time<M, K>(job: Option<Job>, model: &M, kernel: K, dimension: usize)
    where
        M: Sampled<State: Send, Point = Vec<f64>> + Sync,
        K: Kernel<M, Info: StepInfo> + Clone + Send + Sync,
    {
        let Some(job) = job else { return };
        let call = |seed| {
            sample(
                model,
                kernel.clone(),
                Start::random(dimension),
                &Settings::new(),
                seed,
                &Silent,
            )
            .unwrap()
        };
        job.time_seeds(3, call, |runs| {
            let least = runs.iter().map(|run| {
                let all = run
                    .summary
                    .parameters
                    .iter()
                    .filter_map(|found| found.least_ess());
                all.fold(f64::INFINITY, f64::min)
            });
            let steps = runs.iter().map(|run| run.warmup + run.steps).sum::<u64>();
            Score::new(least.sum::<f64>() / 3.0).figure("steps", steps as f64 / 3.0)
        });
    }
    // A random walk of the coordinates: correlated, and with scales that grow.
    let target = from_fn(|x: &[f64]| {
        -0.5 * (x[0] * x[0]
            + x.windows(2)
                .map(|pair| (pair[1] - pair[0]).powi(2))
                .sum::<f64>())
    });
    let job = |kernel: &str| {
        bench.case(
            &format!("untuned/{kernel}"),
            &format!("walk-{dimension}"),
            "min ESS/s",
        )
    };
    time(
        job("random-walk"),
        &target,
        MetropolisHastings::random_walk(),
        dimension,
    );
    time(job("slice"), &target, Slice::new(), dimension);
}

fn time_sweeps<M, K>(job: Option<Job>, model: &M, kernel: K, start: M::Point, updates: usize)
where
    M: Sampled<State: Send, Point: Sync> + Sync,
    K: Kernel<M, Info = ()> + Clone + Send + Sync,
{
    let (start, sweeps) = (Start::from(start), (1 << 20) / updates);
    if let Some(job) = job {
        job.time((4 * sweeps * updates) as f64, || {
            tallies(model, kernel.clone(), &start, 4, sweeps)
        });
    }
}

fn gibbs(bench: &Bench) {
    let job = |name: &str| bench.job(&format!("gibbs/{name}"), "updates/s");
    let normal = from_conditionals(2, |x: &mut [f64; 2], i, rng| {
        x[i] = 0.6 * x[1 - i] + 0.8 * rng.normal();
    });
    time_sweeps(job("normal-2"), &normal, Gibbs::default(), [0.0; 2], 2);

    let gamma = Gamma::new(3.0, 1.0).unwrap();
    let gamma_normal = from_conditionals(2, |[x, y]: &mut [f64; 2], block, rng| match block {
        0 => *x = gamma.sample(rng) / (*y * *y + 4.0),
        _ => *y = 1.0 / (*x + 1.0) + rng.normal() / (2.0 * (*x + 1.0)).sqrt(),
    });
    time_sweeps(
        job("gamma-normal"),
        &gamma_normal,
        Gibbs::default(),
        [0.0; 2],
        2,
    );

    const SITES: usize = 100;
    let neighbours = |i: usize| [(i + SITES - 1) % SITES, (i + 1) % SITES];
    let ring = from_conditionals(SITES, |x: &mut [f64; SITES], i, rng| {
        x[i] = 0.45 * neighbours(i).map(|j| x[j]).iter().sum::<f64>() + rng.normal();
    });
    time_sweeps(
        job("normal-ring-100"),
        &ring,
        Gibbs::default(),
        [0.0; SITES],
        SITES,
    );

    let agreeing = |x: &[u8], i: usize, value: u8| {
        neighbours(i)
            .iter()
            .map(|&j| i32::from(x[j] == value))
            .sum::<i32>()
    };
    let potts = from_delta_fn(
        |x: &[u8]| 0.35 * f64::from((0..SITES).map(|i| agreeing(x, i, x[i])).sum::<i32>()),
        |x, &Set { index, value }| {
            0.7 * f64::from(agreeing(x, index, value) - agreeing(x, index, x[index]))
        },
    );
    let kernel = Gibbs::finite_local(Finite::all(0..4).unwrap());
    time_sweeps(job("potts-ring-100"), &potts, kernel, vec![0; SITES], SITES);
}

/// The peak memory of the two cases shows that it does not grow with the length of a run.
fn streaming(bench: &Bench) {
    for (case, steps) in [("1e7", 10_000_000), ("1e9", 1_000_000_000)] {
        if let Some(job) = bench.case("stream/rosenbrock-2", case, "steps/s") {
            let (target, settings) = (from_fn(rosenbrock), Settings::new().draws(steps / 4));
            job.time(steps as f64, || {
                let kernel = MetropolisHastings::random_walk();
                let mut run = Run::new(&target, kernel, starts(4, 2), &settings, 1).unwrap();
                let sink = |row: &[f64]| {
                    std::hint::black_box(row);
                    Ok(())
                };
                run.stream(&target, &mut [sink; 4], &Silent).unwrap()
            });
        }
    }
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    gradient_free(&bench, "rosenbrock-2", rosenbrock, 2, 1.0, 1 << 21);
    gradient_free(
        &bench,
        "gaussian-50",
        gaussian,
        50,
        2.38 / 50f64.sqrt(),
        1 << 19,
    );
    gradient_free(
        &bench,
        "gaussian-500",
        gaussian,
        500,
        2.38 / 500f64.sqrt(),
        1 << 17,
    );
    gibbs(&bench);
    untuned(&bench, 3);
    untuned(&bench, 20);
    streaming(&bench);
}

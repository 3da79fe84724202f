"""Random-walk Metropolis, the stretch move, Gibbs sweeps and NUTS.

The Rust peers take part when RUST_PEERS names the binary built from `rust/`.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from harness import (
    Floats,
    best_of,
    entered,
    jax_compile,
    normals,
    report,
    timed,
    uniforms,
    wanted,
)

import blackjax
import emcee
import jax
import jax.numpy as jnp
import numba
import numpy as np
from arviz_stats.base import array_stats
from numpyro.infer.hmc import hmc

LogDensity = Callable[[Any], Any]
RUST_PEERS = os.environ.get("RUST_PEERS")
NUTS_RS_VERSION = "0.19.1"
LAYOUTS = ("sequential", "vmap")
CHAINS, WARMUP, DRAWS, SEEDS = 4, 400, 1000, 5


def rosenbrock(x: Any) -> Any:
    return -((1.0 - x[..., 0]) ** 2 + 100.0 * (x[..., 1] - x[..., 0] ** 2) ** 2) / 20.0


def standard_gaussian(x: Any) -> Any:
    return -0.5 * (x * x).sum(axis=-1)


def eight_schools(x: jax.Array) -> jax.Array:
    """x = (mu, log tau, z[0..8]); mu ~ N(0, 5), tau ~ half-Cauchy(5), theta = mu + tau z."""
    effects = np.array([28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0])
    errors = np.array([15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0])
    mu, tau, z = x[0], jnp.exp(x[1]), x[2:]
    residuals = (effects - mu - tau * z) / errors
    return x[1] - jnp.log1p(tau**2 / 25.0) - mu**2 / 50.0 - 0.5 * jnp.sum(z**2 + residuals**2)


def ill_scaled(x: jax.Array) -> jax.Array:
    """Independent, centred, with standard deviations 10^(4 i / 99 - 2)."""
    return -0.5 * jnp.sum(x * x * np.logspace(-2, 2, 100) ** -2)


def logistic_regression(rows: int = 1000, columns: int = 25) -> LogDensity:
    """X = normals(8) by rows, w = normals(9) / 2, y = [uniforms(10) < sigmoid(X w)].

    The prior is standard normal. The gradient is written out, which beats autodiff.
    """
    design = normals(8, rows * columns).reshape(rows, columns)
    chance = 1.0 / (1.0 + np.exp(-design @ normals(9, columns) / 2.0))
    signed = design * np.where(uniforms(10, rows) < chance, 1.0, -1.0)[:, None]
    transposed = np.ascontiguousarray(signed.T)

    def value_and_gradient(w: jax.Array) -> tuple[jax.Array, jax.Array]:
        margin = w @ transposed
        e = jnp.exp(-jnp.abs(margin))
        # At most 1,000 factors in (1, 2] cannot overflow, so one logarithm is enough.
        value = jnp.minimum(margin, 0.0).sum() - jnp.log(jnp.prod(1.0 + e)) - 0.5 * w @ w
        return value, transposed @ (jnp.where(margin > 0.0, e, 1.0) / (1.0 + e)) - w

    density = jax.custom_vjp(lambda w: value_and_gradient(w)[0])
    density.defvjp(value_and_gradient, lambda gradient, scale: (scale * gradient,))
    return density


def over_chains(chain: Callable[..., Any], layout: str, key: jax.Array, start: jax.Array) -> Any:
    """Runs `chain(key, start)` for every row of `start`."""
    keys = jax.random.split(key, len(start))
    if layout == "vmap":
        return jax.vmap(chain)(keys, start)
    return jax.lax.map(lambda arguments: chain(*arguments), (keys, start))


def blackjax_metropolis(
    job: str, density: LogDensity, sigma: float, start: Floats, steps: int
) -> None:
    kernel = blackjax.normal_random_walk(density, sigma)

    def chain(key: jax.Array, start: jax.Array) -> tuple[jax.Array, jax.Array]:
        def step(carry: tuple[Any, jax.Array], key: jax.Array) -> tuple[Any, None]:
            state, info = kernel.step(key, carry[0])
            return (state, carry[1] + info.is_accepted), None

        initial = (kernel.init(start), jnp.zeros(()))
        (state, accepted), _ = jax.lax.scan(step, initial, jax.random.split(key, steps))
        return state.position, accepted / steps

    for layout, generator in product(LAYOUTS, ("threefry2x32", "unsafe_rbg")):
        if not entered(job, "blackjax", config := f"{layout}, {generator}"):
            continue
        key = jax.random.key(1, impl=generator)
        setup, run = jax_compile(partial(over_chains, chain, layout), key, start)
        seconds, (_, acceptance) = best_of(partial(run, key, start), budget=1.0)
        report(
            job,
            "blackjax",
            config,
            seconds,
            steps * len(start),
            "steps/s",
            acceptance=acceptance.mean(),
            compile_seconds=setup,
        )


def emcee_stretch(job: str, density: LogDensity, start: Floats, steps: int) -> None:
    def run() -> float:
        sampler = emcee.EnsembleSampler(*start.shape, density, vectorize=True)
        initial = emcee.State(start.copy(), random_state=np.random.RandomState(1).get_state())
        previous, moved = start[:, 0], 0
        for state in sampler.sample(
            initial, iterations=steps, store=False, skip_initial_state_check=True
        ):
            moved += int(np.count_nonzero(state.coords[:, 0] != previous))
            previous = state.coords[:, 0].copy()
        return moved / (steps * len(start))

    seconds, acceptance = best_of(run)
    report(
        job, "emcee", "vectorised", seconds, steps * len(start), "steps/s", acceptance=acceptance
    )


def gradient_free() -> None:
    """Chain c starts at normals(11)[dim c ..]. Draws are not stored."""
    for name, density, dim, sigma, total in (
        ("rosenbrock-2", rosenbrock, 2, 1.0, 2**21),
        ("gaussian-50", standard_gaussian, 50, 2.38 / np.sqrt(50), 2**19),
    ):
        for chains in (4, 1024):
            if wanted(job := f"metropolis/{name}/{chains}-chains"):
                start = normals(11, chains * dim).reshape(chains, dim)
                blackjax_metropolis(job, density, sigma, start, total // chains)
                if RUST_PEERS and entered(job, "mini-mcmc", "symmetric proposal"):
                    subprocess.run([RUST_PEERS, "metropolis", name, str(chains)], check=True)
        for walkers in (128, 1024):
            if wanted(job := f"stretch/{name}/{walkers}-walkers"):
                emcee_stretch(job, density, normals(11, walkers * dim).reshape(walkers, dim), 1000)


def sweep_normal(x: Floats, sweeps: int, rng: np.random.Generator) -> None:
    """Two standard normals with correlation 0.6."""
    a, b = x[0], x[1]
    for _ in range(sweeps):
        a = 0.6 * b + 0.8 * rng.standard_normal()
        b = 0.6 * a + 0.8 * rng.standard_normal()
    x[0], x[1] = a, b


def sweep_gamma_normal(x: Floats, sweeps: int, rng: np.random.Generator) -> None:
    """The density a^2 exp(-a b^2 - b^2 + 2 b - 4 a) for a > 0."""
    a, b = x[0], x[1]
    for _ in range(sweeps):
        a = rng.standard_gamma(3.0) / (b * b + 4.0)
        b = 1.0 / (a + 1.0) + rng.standard_normal() / np.sqrt(2.0 * (a + 1.0))
    x[0], x[1] = a, b


def sweep_normal_ring(x: Floats, sweeps: int, rng: np.random.Generator) -> None:
    """Given the rest, a site is normal around 0.45 times the sum of its two neighbours."""
    for _ in range(sweeps):
        for i in range(100):
            x[i] = 0.45 * (x[(i + 99) % 100] + x[(i + 1) % 100]) + rng.standard_normal()


def sweep_potts_ring(x: Any, sweeps: int, rng: np.random.Generator) -> None:
    """Four colours; the log density is 0.7 times the number of neighbours that agree.

    The conditionals come from the log density's terms, as they would for any finite model.
    """
    sums = np.empty(4)
    for _ in range(sweeps):
        for i in range(100):
            left, right, total = x[(i + 99) % 100], x[(i + 1) % 100], 0.0
            for colour in range(4):
                total += np.exp(0.7 * ((left == colour) + (right == colour)))
                sums[colour] = total
            level = total * rng.random()
            x[i] = (sums[0] <= level) + (sums[1] <= level) + (sums[2] <= level)


def gibbs() -> None:
    """Systematic sweeps from zero, with NumPy's fastest generator. Draws are not stored."""
    for name, sweep, state in (
        ("normal-2", sweep_normal, np.zeros(2)),
        ("gamma-normal", sweep_gamma_normal, np.zeros(2)),
        ("normal-ring-100", sweep_normal_ring, np.zeros(100)),
        ("potts-ring-100", sweep_potts_ring, np.zeros(100, np.uint8)),
    ):
        if wanted(job := f"gibbs/{name}") and entered(job, "numba"):
            compiled = numba.njit(fastmath=True, error_model="numpy")(sweep)
            rng, sweeps = np.random.Generator(np.random.SFC64(1)), 2**22 // len(state)
            setup, _ = timed(partial(compiled, state, 1, rng))
            seconds, _ = best_of(partial(compiled, state, sweeps, rng))
            work = sweeps * len(state)
            report(job, "numba", "SFC64", seconds, work, "updates/s", compile_seconds=setup)


@dataclass(frozen=True)
class NutsRun:
    seconds: float
    draws: Floats  # [chain, draw, parameter]
    gradients: float  # Warm-up included.
    divergences: float  # After warm-up.


Trace = tuple[jax.Array, jax.Array, jax.Array]


def blackjax_nuts(density: LogDensity, key: jax.Array, start: jax.Array) -> Trace:
    warmup_key, draw_key = jax.random.split(key)
    adaptation = blackjax.window_adaptation(
        blackjax.nuts, density, adaptation_info_fn=lambda _s, info, _a: info.num_integration_steps
    )
    (state, parameters), warmup_gradients = adaptation.run(warmup_key, start, WARMUP)
    kernel = blackjax.nuts(density, **parameters)

    def step(state: Any, key: jax.Array) -> tuple[Any, Trace]:
        state, info = kernel.step(key, state)
        return state, (state.position, info.num_integration_steps, info.is_divergent)

    _, (draws, gradients, divergent) = jax.lax.scan(step, state, jax.random.split(draw_key, DRAWS))
    return draws, warmup_gradients.sum() + gradients.sum(), divergent.sum()


def numpyro_nuts(density: LogDensity, key: jax.Array, start: jax.Array) -> Trace:
    initialise, transition = hmc(lambda x: -density(x), algo="NUTS")

    def step(state: Any, _: None) -> tuple[Any, Trace]:
        state = transition(state)
        return state, (state.z, state.num_steps, state.diverging)

    state = initialise(start, WARMUP, rng_key=key)
    _, (draws, gradients, divergent) = jax.lax.scan(step, state, length=WARMUP + DRAWS)
    return draws[WARMUP:], gradients.sum(), divergent[WARMUP:].sum()


def nuts_start(dim: int) -> Floats:
    return 4.0 * uniforms(12, CHAINS * dim).reshape(CHAINS, dim) - 2.0


def jax_nuts(chain: Callable[..., Trace], dim: int, layout: str) -> tuple[float, list[NutsRun]]:
    run = partial(over_chains, chain, layout)
    setup, compiled = jax_compile(run, jax.random.key(0), nuts_start(dim))
    runs = []
    for seed in range(SEEDS):
        call = partial(compiled, jax.random.key(seed), nuts_start(dim))
        seconds, (draws, gradients, divergences) = timed(call)
        runs.append(NutsRun(seconds, np.array(draws), int(gradients.sum()), int(divergences.sum())))
    return setup, runs


def rust_nuts(binary: str, model: str, config: str, seed: int) -> NutsRun:
    command = [binary, "nuts", model, config, str(seed)]
    values = np.frombuffer(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout, "<f8"
    )
    return NutsRun(values[0], values[3:].reshape(CHAINS, DRAWS, -1), values[1], values[2])


def report_nuts(job: str, peer: str, config: str, runs: list[NutsRun], **extra: Any) -> None:
    """Medians over seeds. The ESS of squared deviations exposes antithetic gains."""

    def least_ess(draws: Floats) -> float:
        return array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk").min()

    ess = np.median([least_ess(run.draws) for run in runs])
    squares = np.median([least_ess((run.draws - run.draws.mean((0, 1))) ** 2) for run in runs])
    seconds = float(np.median([run.seconds for run in runs]))
    gradients = np.median([run.gradients for run in runs])
    report(
        job,
        peer,
        config,
        seconds,
        ess,
        "min bulk ESS/s",
        min_ess=ess,
        min_ess_squares=squares,
        gradients=gradients,
        ess_per_gradient=ess / gradients,
        ns_per_gradient=1e9 * seconds / gradients,
        divergences=np.median([run.divergences for run in runs]),
        first_mean=np.mean([run.draws[..., 0] for run in runs]),
        last_sd=np.std([run.draws[..., -1] for run in runs]),
        **extra,
    )


def nuts() -> None:
    """Target acceptance 0.8 and depth at most 10, which every peer has as its default."""
    for model, density, dim in (
        ("eight-schools", eight_schools, 10),
        ("ill-scaled-100", ill_scaled, 100),
        ("logistic-1000x25", logistic_regression(), 25),
    ):
        if not wanted(job := f"nuts/{model}"):
            continue
        for peer, chain in (("blackjax", blackjax_nuts), ("numpyro", numpyro_nuts)):
            for layout in LAYOUTS:
                if entered(job, peer, layout):
                    setup, runs = jax_nuts(partial(chain, density), dim, layout)
                    report_nuts(job, peer, layout, runs, compile_seconds=setup)
        for config in ("diagonal", "diagonal-exact-normal", "low-rank"):
            if RUST_PEERS and entered(job, "nuts-rs", config):
                runs = [rust_nuts(RUST_PEERS, model, config, seed) for seed in range(SEEDS)]
                report_nuts(job, "nuts-rs", config, runs, peer_version=NUTS_RS_VERSION)


if __name__ == "__main__":
    if not RUST_PEERS:
        print("RUST_PEERS is not set: skipping nuts-rs and mini-mcmc", file=sys.stderr)
    gradient_free()
    gibbs()
    nuts()

"""Log evidence of Neal's (2001) 6-d Gaussian, mean 1 and sd 0.1, from a standard normal base.

The rate is 1 / (MSE x seconds per estimate), which does not depend on the budget once the
error falls as 1 / sqrt(work).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from harness import entered, jax_compile, report, timed, wanted

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import extend_params, resampling
from tensorflow_probability.substrates import jax as tfp

JOB = "evidence/neal-6"
DIM, SEEDS = 6, 100
LOG_EVIDENCE = 0.5 * DIM * np.log(2.0 * np.pi * 0.01)


def log_base(x: jax.Array) -> jax.Array:
    return -0.5 * (x * x).sum(-1) - 0.5 * DIM * np.log(2.0 * np.pi)


def log_target(x: jax.Array) -> jax.Array:
    return -50.0 * ((x - 1.0) ** 2).sum(-1)


def blackjax_smc(
    key: jax.Array, move: str, particles: int, moves: int, target_ess: float
) -> jax.Array:
    """Adaptive tempering. Moves are scaled by the particles' spread, never by the answer."""

    def random_walk(key: jax.Array, state: Any, density: Any, sigma: jax.Array) -> Any:
        return blackjax.normal_random_walk(density, sigma).step(key, state)

    def hamiltonian(key: jax.Array, state: Any, density: Any, sigma: jax.Array) -> Any:
        return blackjax.hmc(density, 0.8, sigma**2, 2).step(key, state)

    step, initialise, scale = {
        "hmc": (hamiltonian, blackjax.hmc.init, 1.0),
        "rwm": (random_walk, blackjax.rmh.init, 2.38 / np.sqrt(DIM)),
    }[move]
    kernel = blackjax.adaptive_tempered_smc.build_kernel(
        log_base,
        lambda x: log_target(x) - log_base(x),
        step,
        initialise,
        resampling.systematic,
        target_ess,
    )

    def temper(carry: tuple[jax.Array, Any, jax.Array]) -> tuple[jax.Array, Any, jax.Array]:
        key, state, total = carry
        key, step_key = jax.random.split(key)
        centred = state.particles - state.weights @ state.particles
        sigma = scale * jnp.sqrt(state.weights @ centred**2)
        state, info = kernel(step_key, state, moves, extend_params({"sigma": sigma}))
        return key, state, total + info.log_likelihood_increment

    key, start_key = jax.random.split(key)
    state = blackjax.adaptive_tempered_smc.init(jax.random.normal(start_key, (particles, DIM)))
    return jax.lax.while_loop(lambda c: c[1].tempering_param < 1.0, temper, (key, state, 0.0))[2]


def tfp_ais(key: jax.Array, particles: int, temperatures: int, step_size: float) -> jax.Array:
    """One HMC move at each temperature. TFP offers only a linear schedule."""
    key, start_key = jax.random.split(key)
    _, log_weights, _ = tfp.mcmc.sample_annealed_importance_chain(
        temperatures,
        log_base,
        log_target,
        jax.random.normal(start_key, (particles, DIM)),
        lambda density: tfp.mcmc.HamiltonianMonteCarlo(density, step_size, num_leapfrog_steps=3),
        seed=key,
    )
    return jax.nn.logsumexp(log_weights) - np.log(particles)


def measure(peer: str, estimator: Callable[..., jax.Array], **settings: Any) -> None:
    config = ", ".join([estimator.__name__, *(f"{k}={v}" for k, v in settings.items())])
    if not entered(JOB, peer, config):
        return
    setup, run = jax_compile(partial(estimator, **settings), jax.random.key(0))
    runs = [timed(partial(run, jax.random.key(seed))) for seed in range(SEEDS)]
    times, estimates = zip(*runs, strict=True)
    errors = np.array(estimates) - LOG_EVIDENCE
    mse = np.mean(errors**2)
    report(
        JOB,
        peer,
        config,
        float(np.median(times)),
        1.0 / mse,
        "1/(MSE s)",
        rmse=np.sqrt(mse),
        bias=errors.mean(),
        seeds=SEEDS,
        compile_seconds=setup,
    )


def main() -> None:
    if wanted(JOB):
        measure("blackjax", blackjax_smc, move="hmc", particles=2000, moves=1, target_ess=0.8)
        measure("blackjax", blackjax_smc, move="rwm", particles=1000, moves=10, target_ess=0.6)
        measure("tfp-nightly", tfp_ais, particles=32, temperatures=10_000, step_size=0.15)


if __name__ == "__main__":
    main()

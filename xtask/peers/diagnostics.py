"""Rank R-hat, bulk ESS, tail ESS and the MCSE of the mean, for every parameter."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import Floats, best_of, entered, jax_compile, normals, report, timed, wanted

import arviz
import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats
from blackjax import diagnostics as blackjax_stats

CHAINS = 4
Summary = tuple[Any, Any, Any, Any]


def autoregressive(draws: int, parameters: int) -> Floats:
    """Stationary AR(1) series indexed [parameter, chain, draw], the layout fastest for peers.

    With z = normals(4) in that order and rho = 0.9 p / (parameters - 1):
    x[0] = z[0] and x[t] = rho x[t-1] + sqrt(1 - rho^2) z[t].
    """
    x = normals(4, parameters * CHAINS * draws).reshape(parameters, CHAINS, draws)
    rho = np.linspace(0.0, 0.9, parameters)[:, None]
    scale = np.sqrt(1.0 - rho**2)
    for t in range(1, draws):
        x[..., t] = rho * x[..., t - 1] + scale * x[..., t]
    return x


def with_arviz(x: Floats) -> Summary:
    data = arviz.convert_to_dataset(x.transpose(1, 2, 0))
    return (
        arviz.rhat(data, method="rank").x.values,
        arviz.ess(data, method="bulk").x.values,
        arviz.ess(data, method="tail").x.values,
        arviz.mcse(data, method="mean").x.values,
    )


def with_arviz_stats(x: Floats) -> Summary:
    """The NumPy backend: in 0.8.0 the Numba backend raises an error on tail ESS."""
    return (
        array_stats.rhat(x, method="rank"),
        array_stats.ess(x, method="bulk"),
        array_stats.ess(x, method="tail", prob=(0.05, 0.95)),
        array_stats.mcse(x, method="mean"),
    )


def with_blackjax(x: jax.Array) -> Summary:
    def one(chains: jax.Array) -> Summary:
        halves = chains.reshape(2 * CHAINS, -1)
        return (
            blackjax_stats.rhat(chains),
            blackjax_stats.ess_bulk(chains),
            blackjax_stats.ess_tail(chains),
            chains.std(ddof=1) / jnp.sqrt(blackjax_stats.effective_sample_size(halves)),
        )

    return jax.lax.map(one, x)


def measure(
    job: str, peer: str, config: str, run: Callable[[Floats], Summary], x: Floats, setup: float
) -> None:
    seconds, (rhat, bulk, tail, mcse) = best_of(lambda: run(x))
    report(
        job,
        peer,
        config,
        seconds,
        x.size,
        "draws/s",
        compile_seconds=setup,
        max_rhat=rhat.max(),
        min_ess_bulk=bulk.min(),
        min_ess_tail=tail.min(),
        max_mcse=mcse.max(),
    )


def read_csv(job: str) -> None:
    """ArviZ's reader on a CmdStan file for each chain, with every digit of each number."""
    x = autoregressive(1000, 250)
    header = ",".join(f"x.{k + 1}" for k in range(len(x)))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"draws_{chain}.csv") for chain in range(CHAINS)]
        for chain, path in enumerate(paths):
            rows = (",".join(map(repr, row)) for row in x[:, chain].T.tolist())
            path.write_text("\n".join([header, *rows, ""]))
        seconds, _ = best_of(lambda: arviz.from_cmdstan([str(path) for path in paths]))
    report(job, "arviz", "from_cmdstan", seconds, x.size, "draws/s")


def main() -> None:
    if wanted(job := "diagnostics/read-csv") and entered(job, "arviz", "from_cmdstan"):
        read_csv(job)
    for draws, parameters in ((1000, 1000), (100_000, 10)):
        if not wanted(job := f"diagnostics/{CHAINS}x{draws}x{parameters}"):
            continue
        x = autoregressive(draws, parameters)
        for peer, config, run in (
            ("arviz", "dataset", with_arviz),
            ("arviz-stats", "numpy", with_arviz_stats),
        ):
            if entered(job, peer, config):
                setup, _ = timed(partial(run, x[:2, :, :100].copy()))
                measure(job, peer, config, run, x, setup)
        if entered(job, "blackjax", "jit"):
            setup, compiled = jax_compile(with_blackjax, x)
            measure(job, "blackjax", "jit", compiled, x, setup)


if __name__ == "__main__":
    main()

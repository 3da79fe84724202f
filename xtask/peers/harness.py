"""Shared inputs, timing and output for the peer benchmarks."""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, SupportsFloat, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
T = TypeVar("T")

# Set by `cargo xtask bench`: the jobs to time, each with the peers that count for its ratio.
ENTRANTS: dict[str, list[str]] | None = json.loads(os.environ.get("MIXWELL_ENTRANTS", "null"))

# JAX reads these on import, so every driver imports this module before any peer.
os.environ.setdefault("JAX_ENABLE_X64", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "0")
# The second flag compiles a whole loop into one kernel, instead of dispatching each
# operation of each iteration. It makes small scans several times faster.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000",
)


def uniforms(seed: int, n: int) -> Floats:
    """The first n SplitMix64 outputs z from state `seed`, as ((z >> 12) + 0.5) / 2^52."""
    z = np.arange(1, n + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return (((z ^ (z >> 31)) >> 12) + 0.5) / 2.0**52


def normals(seed: int, n: int) -> Floats:
    """Box-Muller on u = uniforms(seed, 2n): sqrt(-2 ln u[2k]) cos(2 pi u[2k+1])."""
    u = uniforms(seed, 2 * n)
    return np.sqrt(-2.0 * np.log(u[0::2])) * np.cos(2.0 * np.pi * u[1::2])


def timed(run: Callable[[], T]) -> tuple[float, T]:
    """Wall-clock seconds of one call, and its result."""
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def best_of(run: Callable[[], T], repeats: int = 5, budget: float = 2.0) -> tuple[float, T]:
    """The fastest of up to `repeats` calls; stops early once `budget` seconds are spent."""
    seconds, result = timed(run)
    times = [seconds]
    while len(times) < repeats and sum(times) < budget:
        times.append(timed(run)[0])
    return min(times), result


def jax_compile(function: Callable[..., T], *example: Any) -> tuple[float, Callable[..., T]]:
    """Seconds to trace and compile `function`, and a blocking call of the compiled code."""
    import jax

    seconds, compiled = timed(lambda: jax.jit(function).lower(*example).compile())
    return seconds, lambda *args: jax.block_until_ready(compiled(*args))


def wanted(job: str) -> bool:
    """Whether xtask asks for `job`, or else it contains a command-line word, if there are any."""
    if ENTRANTS is not None:
        return job in ENTRANTS
    return len(sys.argv) == 1 or any(word in job for word in sys.argv[1:])


def entered(job: str, peer: str, config: str = "") -> bool:
    """Whether to time this peer in this configuration: always, unless xtask names the entrants."""
    return ENTRANTS is None or not {peer, f"{peer}: {config}"}.isdisjoint(ENTRANTS.get(job, []))


def report(
    job: str,
    peer: str,
    config: str,
    seconds: float,
    work: float,
    unit: str,
    peer_version: str | None = None,
    **figures: SupportsFloat,
) -> None:
    """Prints one JSON line with rate = work / seconds."""
    line = {
        "job": job,
        "peer": peer,
        "version": peer_version or version(peer),
        "config": config,
        "seconds": float(f"{seconds:.4g}"),
        "rate": float(f"{work / seconds:.4g}"),
        "unit": unit,
    }
    line |= {name: float(f"{float(value):.10g}") for name, value in figures.items()}
    print(json.dumps(line), flush=True)

"""Monte Carlo and importance sampling with vectorised NumPy.

Each job gives an estimate and its standard error, from NumPy's fastest generator, in blocks that
stay in cache. The tail of the importance weights is not fitted.
"""

from collections.abc import Callable
from functools import partial

from harness import Floats, best_of, entered, report, wanted

import numpy as np
from numpy.random import SFC64, Generator

Draw = Callable[[Generator, int], Floats]
BLOCKS = (2**12, 2**15)


def pi(rng: Generator, n: int) -> Floats:
    x, y = rng.random((2, n))
    return (x * x + y * y < 1.0).astype(np.float64)


def box(rng: Generator, n: int) -> Floats:
    """The integral of 1 / (1 + |x|^2) over the unit cube in ten dimensions."""
    x = rng.random((10, n))
    squares: Floats = np.einsum("ij,ij->j", x, x)
    return 1.0 / (1.0 + squares)


def call_option(rng: Generator, n: int) -> Floats:
    return np.maximum(100.0 * np.exp(0.2 * rng.standard_normal(n) - 0.02) - 100.0, 0.0)


def normal_tail(rng: Generator, n: int) -> Floats:
    """P(x > 4) for a standard normal, from the proposal N(4, 1)."""
    z = rng.standard_normal(n)
    x = z + 4.0
    return np.exp(0.5 * (z * z - x * x)) * (x > 4.0)


def plain(draw: Draw, draws: int, block: int) -> tuple[float, float]:
    rng, total, squares = Generator(SFC64(1)), 0.0, 0.0
    for _ in range(draws // block):
        values = draw(rng, block)
        total += values.sum()
        squares += float(values @ values)
    mean = total / draws
    return mean, np.sqrt((squares / draws - mean**2) / (draws - 1))


def quartic(draws: int, block: int) -> tuple[float, float]:
    """The mean of x[0]^2 under exp(-sum x^4 / 4) in ten dimensions, from N(0, 0.9^2 I)."""
    rng, sums = Generator(SFC64(1)), np.zeros(5)
    for _ in range(draws // block):
        squares = np.square(rng.standard_normal((10, block)))
        fourths = np.einsum("ij,ij->j", squares, squares)
        w = np.exp(0.5 * squares.sum(axis=0) - 0.25 * 0.9**4 * fourths)
        wf = w * (0.9**2 * squares[0])
        sums += (w.sum(), wf.sum(), w @ w, w @ wf, wf @ wf)
    mean = sums[1] / sums[0]
    return mean, np.sqrt(sums[4] - 2.0 * mean * sums[3] + mean**2 * sums[2]) / sums[0]


def main() -> None:
    jobs: list[tuple[str, Callable[[int, int], tuple[float, float]], int]] = [
        ("monte-carlo/pi", partial(plain, pi), 2**24),
        ("monte-carlo/box-10", partial(plain, box), 2**22),
        ("monte-carlo/call-option", partial(plain, call_option), 2**23),
        ("importance/normal-tail", partial(plain, normal_tail), 2**23),
        ("importance/quartic-10", quartic, 2**21),
    ]
    for job, run, draws in jobs:
        for block in BLOCKS:
            if wanted(job) and entered(job, "numpy", config := f"blocks of {block}"):
                seconds, (value, error) = best_of(partial(run, draws, block), budget=1.0)
                report(
                    job, "numpy", config, seconds, draws, "draws/s", value=value, std_error=error
                )


if __name__ == "__main__":
    main()

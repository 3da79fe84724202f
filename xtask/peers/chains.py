"""Finite Markov chains: simulation, stationary distributions, fitting and passage times."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from harness import Floats, best_of, entered, report, timed, uniforms, wanted

import numpy as np
import quantecon
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as spla
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MarkovStateModel, MaximumLikelihoodMSM
from deeptime.markov.tools.analysis import committor, mfpt, stationary_distribution, timescales

Matrix: TypeAlias = Floats | sp.csr_matrix
Solver = tuple[str, str, Callable[..., Floats]]
STEPS = 10_000_000


def two_state() -> Floats:
    return np.array([[0.9, 0.1], [0.2, 0.8]])


def dense(n: int) -> Floats:
    """P[i, j] is proportional to uniforms(1)[n i + j]."""
    weights = uniforms(1, n * n).reshape(n, n)
    return weights / weights.sum(axis=1, keepdims=True)


def from_successors(successors: np.ndarray) -> sp.csr_matrix:
    """Successor k of d in row i has weight 0.5 + uniforms(3)[d i + k]; repeats add up."""
    n, d = successors.shape
    weights = 0.5 + uniforms(3, n * d).reshape(n, d)
    weights /= weights.sum(axis=1, keepdims=True)
    return sp.csr_matrix((weights.ravel(), (np.arange(n).repeat(d), successors.ravel())), (n, n))


def expander(n: int = 100_000) -> sp.csr_matrix:
    """Mixes fast. Successor 0 is i + 1 mod n; k = 1..7 is floor(n uniforms(2)[8 i + k])."""
    successors = (n * uniforms(2, 8 * n)).astype(np.int64).reshape(n, 8)
    successors[:, 0] = (np.arange(n) + 1) % n
    return from_successors(successors)


def grid(rows: int = 250, columns: int = 400) -> sp.csr_matrix:
    """Mixes slowly. From i = columns r + c: up, down, left, right, staying put at a wall."""
    r, c = np.divmod(np.arange(rows * columns), columns)
    successors = [
        np.clip(r + dr, 0, rows - 1) * columns + np.clip(c + dc, 0, columns - 1)
        for dr, dc in ((-1, 0), (1, 0), (0, -1), (0, 1))
    ]
    return from_successors(np.stack(successors, axis=1))


def simulate(job: str, p: Matrix, deeptime_steps: int) -> None:
    """One path from state 0, stored in full. Building the sampling tables is not timed."""
    chain = quantecon.MarkovChain(p)

    def path(steps: int) -> np.ndarray:
        return chain.simulate_indices(steps, init=0, random_state=np.random.default_rng(1))

    setup, _ = timed(lambda: path(2))
    seconds, states = best_of(lambda: path(STEPS))
    report(
        job,
        "quantecon",
        "simulate_indices, PCG64",
        seconds,
        STEPS,
        "steps/s",
        steps=STEPS,
        mean_state=states.mean(),
        setup_seconds=setup,
    )
    if deeptime_steps and entered(job, "deeptime", "simulate"):
        model = MarkovStateModel(p)
        seconds, states = best_of(lambda: model.simulate(deeptime_steps, start=0, seed=1))
        report(
            job,
            "deeptime",
            "simulate",
            seconds,
            deeptime_steps,
            "steps/s",
            steps=deeptime_steps,
            mean_state=states.mean(),
        )


def simulate_many(job: str, p: Matrix, paths: int = 100) -> None:
    """STEPS in all, over `paths` paths from state 0, stored in full."""
    chain = quantecon.MarkovChain(p)

    def run(steps: int) -> np.ndarray:
        return chain.simulate_indices(steps, 0, paths, np.random.default_rng(1))

    run(2)
    seconds, _ = best_of(lambda: run(STEPS // paths))
    report(job, "quantecon", "simulate_indices, PCG64", seconds, STEPS, "steps/s")


def ring_path(n: int, steps: int = 2_000_000) -> np.ndarray:
    """A walk on a ring of n states from 0; step t moves by floor(21 uniforms(4)[t]) - 10."""
    moves = (21 * uniforms(4, steps)).astype(np.int64) - 10
    return (np.append(0, moves.cumsum()) % n).astype(np.int32)


def fit(job: str, path: np.ndarray, reversible: bool) -> None:
    """From the path to the transition matrix, at lag 1."""

    def run(sparse: bool) -> MarkovStateModel:
        counts = TransitionCountEstimator(1, "sliding", sparse=sparse).fit_fetch(path)
        return MaximumLikelihoodMSM(reversible=reversible, sparse=sparse).fit_fetch(counts)

    for config, sparse in (("dense", False), ("sparse", True)):
        seconds, model = best_of(partial(run, sparse))
        entry = model.transition_matrix[0, 1]
        report(job, "deeptime", config, seconds, len(path) - 1, "steps/s", first_entry=entry)


def analyse(job: str, config: str, run: Callable[[], float]) -> None:
    seconds, answer = best_of(run)
    report(job, "deeptime", config, seconds, 1, "solves/s", answer=answer)


def passage(name: str, build: Callable[[], Matrix]) -> None:
    """The time from state 0 to the last, and state 1's committor between the two."""
    if wanted(job := f"passage/{name}"):
        p = build()
        analyse(job, "mfpt", lambda: mfpt(p, p.shape[0] - 1)[0])
    # deeptime makes a sparse matrix dense for a committor.
    if wanted(job := f"committor/{name}") and not sp.issparse(p := build()):
        analyse(job, "committor", lambda: committor(p, [0], [p.shape[0] - 1])[1])


def dense_lu(p: Floats) -> Floats:
    """Solves (P' - I) x = 0 with the last equation replaced by sum(x) = 1."""
    a = p.copy().T  # Column-major, so LAPACK works in place.
    a[np.diag_indices_from(a)] -= 1.0
    a[-1] = 1.0
    b = np.zeros(len(p))
    b[-1] = 1.0
    factors = scipy.linalg.lu_factor(a, overwrite_a=True, check_finite=False)
    return scipy.linalg.lu_solve(factors, b, check_finite=False)


def sparse_lu(p: sp.csr_matrix) -> Floats:
    """Fixes x[0] = 1 and solves for the rest; an M-matrix needs no pivoting."""
    a = (sp.identity(p.shape[0], format="csr") - p)[1:, 1:].T
    factors = spla.splu(
        a, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True}
    )
    return np.append(1.0, factors.solve(p[0, 1:].toarray().ravel()))


def arnoldi(p: Matrix) -> Floats:
    return spla.eigs(p.T, k=1, v0=np.ones(p.shape[0]), ncv=8, tol=1e-13)[1][:, 0].real


def power(p: Matrix) -> Floats:
    """Iterates x <- x P to an L1 change below 1e-14. Only for chains that mix fast."""
    transposed, x = p.T, np.full(p.shape[0], 1.0 / p.shape[0])
    while True:
        previous, x = x, transposed @ x
        if np.abs(x - previous).sum() < 1e-14:
            return x


def stationary(job: str, p: Matrix, solvers: list[Solver]) -> None:
    for peer, config, solve in solvers:
        if not entered(job, peer, config):
            continue
        seconds, x = best_of(partial(solve, p))
        x = x / x.sum()
        report(job, peer, config, seconds, 1, "solves/s", residual_l1=np.abs(p.T @ x - x).sum())


def main() -> None:
    # deeptime needs O(n) per step, so it gets a shorter path at n = 1000. It converts a
    # sparse matrix to a dense one (80 GB at n = 100,000), so it sits that job out.
    for job, build, deeptime_steps in (
        ("simulate/two-state", two_state, STEPS),
        ("simulate/dense-1000", partial(dense, 1000), STEPS // 20),
        ("simulate/expander-100k", expander, 0),
    ):
        if wanted(job):
            simulate(job, build(), deeptime_steps)
        if wanted(job := job.replace("simulate", "many-paths")):
            simulate_many(job, build())

    deeptime = partial(stationary_distribution, check_inputs=False)
    backward: Solver = ("deeptime", "inverse iteration", partial(deeptime, mode="backward"))
    iterative: list[Solver] = [("scipy", "ARPACK", arnoldi), ("scipy", "power iteration", power)]
    if wanted(job := "stationary/dense-2000"):
        quantecon.gth_solve(dense(4))  # Compiles.
        gth: Solver = ("quantecon", "GTH", quantecon.gth_solve)
        stationary(job, dense(2000), [gth, ("scipy", "LU", dense_lu), backward, *iterative])
    # LU fills in on the expander and iteration crawls on the grid: each gets what suits it.
    if wanted(job := "stationary/expander-100k"):
        eigenvector: Solver = ("deeptime", "ARPACK", partial(deeptime, mode="eigenvector", ncv=8))
        stationary(job, expander(), [eigenvector, *iterative])
    if wanted(job := "stationary/grid-100k"):
        stationary(job, grid(), [("scipy", "SuperLU", sparse_lu), backward])

    for job, reversible in (("fit/ring-500", False), ("fit/reversible-ring-500", True)):
        if wanted(job):
            fit(job, ring_path(500), reversible)
    passage("dense-2000", partial(dense, 2000))
    passage("grid-100k", grid)
    if wanted(job := "timescales/grid-10k"):
        p = grid(80, 125)
        analyse(job, "ARPACK", lambda: timescales(p, k=6)[1])


if __name__ == "__main__":
    main()

"""Peers for the RBM jobs: AIS and training in float32, exact log Z in float64.

usage: rbm.py ais MODEL.npz [RUNS STEPS] [--only PEER]
       rbm.py exact MODEL.npz
       rbm.py train DATA.npz [HIDDEN BATCH GIBBS_STEPS] [--only PEER]

Prints one JSON line per peer. Compile time is left out. A sweep is one chain's
visible and hidden update, plus its weight update in AIS.
"""

import argparse
import os
from collections.abc import Callable

os.environ.setdefault("JAX_ENABLE_X64", "0")

from harness import best_of, entered, report

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Job = Callable[[], Array]


def ais_numpy(w: Array, b: Array, c: Array, b0: Array, runs: int, steps: int) -> Job:
    wt, db = np.ascontiguousarray(w.T), b - b0

    def bernoulli(rng: np.random.Generator, logit: Array) -> Array:
        u = rng.random(logit.shape, dtype=np.float32)
        return (u * (1 + np.exp(-logit)) < 1).astype(np.float32)

    def job() -> Array:
        rng = np.random.Generator(np.random.SFC64(0))
        log_w = np.zeros(runs)
        v = bernoulli(rng, np.tile(b0, (runs, 1)))
        for step in range(steps):
            lo, hi = step / steps, (step + 1) / steps
            a = v @ w + c
            size = -np.abs(a)
            ratio = (1 + np.exp(hi * size)) / (1 + np.exp(lo * size))
            log_w += (hi - lo) * (v @ db + np.maximum(a, 0).sum(1)) + np.log(ratio).sum(1)
            v = bernoulli(rng, hi * (bernoulli(rng, hi * a) @ wt) + (b0 + hi * db))
        return log_w

    return job


def ais_jax(w: Array, b: Array, c: Array, b0: Array, runs: int, steps: int) -> Job:
    import jax
    import jax.numpy as jnp

    def bernoulli(key: jax.Array, logit: jax.Array) -> jax.Array:
        return (jax.random.uniform(key, logit.shape) < jax.nn.sigmoid(logit)).astype("float32")

    @jax.jit
    def run(key: jax.Array, w: jax.Array, wt: jax.Array) -> jax.Array:
        def step(state: tuple, x: tuple) -> tuple:
            (v, log_w), (k, lo, hi) = state, x
            k1, k2 = jax.random.split(k)
            a = v @ w + c
            size = -jnp.abs(a)
            ratio = (1 + jnp.exp(hi * size)) / (1 + jnp.exp(lo * size))
            log_w += (hi - lo) * (v @ (b - b0) + jnp.maximum(a, 0).sum(1)) + jnp.log(ratio).sum(1)
            v = bernoulli(k2, hi * (bernoulli(k1, hi * a) @ wt) + (b0 + hi * (b - b0)))
            return (v, log_w), None

        keys, betas = jax.random.split(key, steps + 1), jnp.linspace(0, 1, steps + 1)
        start = bernoulli(keys[0], jnp.tile(b0, (runs, 1))), jnp.zeros(runs)
        return jax.lax.scan(step, start, (keys[1:], betas[:-1], betas[1:]))[0][1]

    compiled = run.lower(key := jax.random.key(0), w, w.T).compile()
    return lambda: np.asarray(compiled(key, w, w.T))


def ais_torch(w: Array, b: Array, c: Array, b0: Array, runs: int, steps: int) -> Job:
    import torch
    from torch.nn.functional import softplus

    tw, twt, tc, tb0, db = (torch.tensor(np.ascontiguousarray(x)) for x in (w, w.T, c, b0, b - b0))

    def bernoulli(logit: torch.Tensor) -> torch.Tensor:
        return torch.rand_like(logit).lt_(logit.sigmoid())

    @torch.inference_mode()
    def job() -> Array:
        log_w, v = torch.zeros(runs, dtype=torch.float64), bernoulli(tb0.repeat(runs, 1))
        for step in range(steps):
            lo, hi = step / steps, (step + 1) / steps
            a = torch.addmm(tc, v, tw)
            log_w += (hi - lo) * (v @ db) + (softplus(hi * a) - softplus(lo * a)).sum(1)
            v = bernoulli(torch.addmm(tb0 + hi * db, bernoulli(hi * a), twt, alpha=hi))
        return log_w.numpy()

    return job


def ais(path: str, runs: int, steps: int, only: str | None) -> None:
    model = np.load(path)
    w, b, c = (model[k].astype(np.float32) for k in ("weights", "visible_bias", "hidden_bias"))
    b0 = b.copy()
    log_z0 = np.logaddexp(0, b0.astype(float)).sum() + len(c) * np.log(2)
    peers: dict[str, Callable[[], Job]] = {
        "numpy": lambda: ais_numpy(w, b, c, b0, runs, steps),
        "jax": lambda: ais_jax(w, b, c, b0, runs, steps),
        "torch": lambda: ais_torch(w, b, c, b0, runs, steps),
    }
    for peer in [only] if only else [peer for peer in peers if entered("rbm/ais", peer)]:
        seconds, log_w = best_of(peers[peer]())
        log_z = log_z0 + np.logaddexp.reduce(log_w.astype(float)) - np.log(runs)
        report("rbm/ais", peer, f"{runs} runs", seconds, runs * steps, "sweeps/s", log_z=log_z)


def exact(path: str) -> None:
    """Sums over the hidden layer in float64: exp is tabulated and log taken once per 32 units."""
    import numba

    model = np.load(path)
    w, b, c = (model[k].astype(float) for k in ("weights", "visible_bias", "hidden_bias"))
    low = min(len(c), 6)

    def states(n: int) -> np.ndarray:
        return (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(float)

    @numba.njit(fastmath=True)
    def add_softplus(out: np.ndarray, outer: np.ndarray, inner: np.ndarray) -> None:
        product = np.empty(inner.shape[1])
        for row in range(len(outer)):
            for first in range(0, len(inner), 32):
                product[:] = 1.0
                for unit in range(first, min(first + 32, len(inner))):
                    for j in range(len(product)):
                        product[j] *= 1.0 + outer[row, unit] * inner[unit, j]
                out[row] += np.log(product)

    def job() -> float:
        fast, slow = states(low), states(len(c) - low)
        terms = (slow @ c[low:])[:, None] + fast @ c[:low]
        add_softplus(terms, np.exp(slow @ w[:, low:].T + b), np.exp(w[:, :low] @ fast.T))
        return terms.max() + np.log(np.exp(terms - terms.max()).sum())

    job()
    seconds, log_z = best_of(job)
    report("rbm/exact", "numba", "float64", seconds, 2 ** len(c), "states/s", log_z=log_z)


def train_numpy(data: Array, hidden: int, batch: int, k: int) -> Job:
    def job() -> Array:
        rng = np.random.Generator(np.random.SFC64(0))
        w = 0.01 * rng.standard_normal((data.shape[1], hidden), dtype=np.float32)
        b, c = np.zeros(data.shape[1], np.float32), np.zeros(hidden, np.float32)
        q, rate = np.zeros((batch, hidden), np.float32), 0.05 / batch
        for start in range(0, len(data) - batch + 1, batch):
            x = data[start : start + batch]
            p = 1 / (1 + np.exp(-(x @ w + c)))
            for _ in range(k):
                h = (rng.random(q.shape, dtype=np.float32) < q).astype(np.float32)
                u = rng.random(x.shape, dtype=np.float32)
                v = (u * (1 + np.exp(-(h @ w.T + b))) < 1).astype(np.float32)
                q = 1 / (1 + np.exp(-(v @ w + c)))
            w += np.vstack([x, v]).T @ np.vstack([rate * p, -rate * q])
            b += rate * (x - v).sum(0)
            c += rate * (p - q).sum(0)
        return w

    return job


def train_sklearn(data: Array, hidden: int, batch: int) -> Job:
    from sklearn.neural_network import BernoulliRBM

    rbm = BernoulliRBM(hidden, learning_rate=0.05, batch_size=batch, n_iter=1, random_state=0)
    return lambda: rbm.fit(data).components_


def train(path: str, hidden: int, batch: int, k: int, only: str | None) -> None:
    data = np.load(path)["train"].astype(np.float32)
    peers: dict[str, Callable[[], Job]] = {"numpy": lambda: train_numpy(data, hidden, batch, k)}
    if k == 1:
        peers["scikit-learn"] = lambda: train_sklearn(data, hidden, batch)
    job = f"rbm/pcd-{k}"
    for peer in [only] if only else [peer for peer in peers if entered(job, peer)]:
        seconds, _ = best_of(peers[peer]())
        report(job, peer, f"batch {batch}", seconds, len(data), "rows/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=["ais", "exact", "train"])
    parser.add_argument("path")
    parser.add_argument("sizes", nargs="*", type=int)
    parser.add_argument("--only")
    args = parser.parse_args()
    np.seterr(over="ignore")
    if args.job == "ais":
        runs, steps = args.sizes or (128, 1000)
        ais(args.path, runs, steps, args.only)
    elif args.job == "exact":
        exact(args.path)
    else:
        hidden, batch, k = args.sizes or (500, 100, 1)
        train(args.path, hidden, batch, k, args.only)

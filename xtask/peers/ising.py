"""Ising models with energy -sum J[i, j] s[i] s[j]: fixed temperature and annealing."""

import sys
from dataclasses import dataclass
from typing import Any

from harness import Floats, best_of, entered, jax_compile, normals, report, uniforms, wanted

import dimod
import equinox
import jax
import jax.numpy as jnp
import networkx
import numpy as np
import thrml
from dwave.samplers import SimulatedAnnealingSampler
from thrml.models import IsingEBM, IsingSamplingProgram

CRITICAL_BETA = 0.5 * np.log(1.0 + np.sqrt(2.0))
SWEEPS = 1000


@dataclass(frozen=True)
class Model:
    size: int
    edges: np.ndarray
    couplings: Floats

    def energies(self, spins: np.ndarray) -> Floats:
        return -(spins[:, self.edges[:, 0]] * spins[:, self.edges[:, 1]]) @ self.couplings


def lattice(side: int) -> Model:
    """The periodic square ferromagnet, J = 1."""
    sites = np.arange(side * side).reshape(side, side)
    pairs = [np.stack([sites, np.roll(sites, -1, axis)], -1).reshape(-1, 2) for axis in (0, 1)]
    return Model(side * side, np.concatenate(pairs), np.ones(2 * side * side))


def spin_glass(size: int, mean_degree: int, real: bool) -> Model:
    """Of the pairs i < j in row order, those with the size mean_degree / 2 least uniforms(5).

    Edge k, again in row order, has J = +1 if uniforms(6)[k] < 0.5, else -1; or if `real`,
    J = normals(6)[k].
    """
    pairs = np.stack(np.triu_indices(size, 1), axis=1)
    count = size * mean_degree // 2
    edges = pairs[np.sort(np.argpartition(uniforms(5, len(pairs)), count)[:count])]
    signs = np.where(uniforms(6, count) < 0.5, 1.0, -1.0)
    return Model(size, edges, normals(6, count) if real else signs)


def gset(path: str) -> Model:
    """Max-cut on a G-set graph, with J = -weight."""
    size = int(np.loadtxt(path, max_rows=1)[0])
    rows = np.loadtxt(path, skiprows=1)
    return Model(size, rows[:, :2].astype(int) - 1, -rows[:, 2])


def random_spins(reads: int, size: int) -> np.ndarray:
    return np.where(uniforms(7, reads * size) < 0.5, 1, -1).astype(np.int8).reshape(reads, size)


def report_run(
    job: str,
    peer: str,
    config: str,
    seconds: float,
    model: Model,
    sweeps: int,
    spins: np.ndarray,
    **figures: Any,
) -> None:
    energies = model.energies(spins)
    report(
        job,
        peer,
        config,
        seconds,
        spins.size * sweeps,
        "updates/s",
        reads=len(spins),
        sweeps=sweeps,
        best_energy=energies.min(),
        mean_energy=energies.mean(),
        energy_per_spin=energies.mean() / model.size,
        **figures,
    )


def with_dwave(job: str, model: Model, betas: Floats | None, start: np.ndarray) -> None:
    """`seconds` is the sampler's own C++ time; `call_seconds` adds its Python conversions.

    Without `betas` it makes SWEEPS sweeps on its default schedule.
    """
    if not entered(job, "dwave-samplers"):
        return
    bqm = dimod.BQM.from_numpy_vectors(
        np.zeros(model.size), (*model.edges.T, -model.couplings), 0.0, dimod.SPIN
    )
    times: list[float] = []
    custom = {"beta_schedule_type": "custom", "beta_schedule": betas}
    schedule = {"num_sweeps": SWEEPS} if betas is None else custom

    def run() -> dimod.SampleSet:
        result = SimulatedAnnealingSampler().sample(
            bqm, initial_states=(start.copy(), range(model.size)), seed=1, **schedule
        )
        times.append(1e-9 * result.info["timing"]["sampling_ns"])
        return result

    call_seconds, result = best_of(run)
    spins = result.record.sample[:, np.argsort(list(result.variables))]
    report_run(
        job,
        "dwave-samplers",
        "sequential Metropolis",
        min(times),
        model,
        SWEEPS if betas is None else len(betas),
        spins,
        call_seconds=call_seconds,
    )


def with_thrml(job: str, model: Model, betas: Floats, start: np.ndarray) -> None:
    """Block Gibbs over a graph colouring, vectorised across reads."""
    if not entered(job, "thrml"):
        return
    graph = networkx.empty_graph(model.size)
    graph.add_edges_from(model.edges.tolist())
    colour_of = networkx.greedy_color(graph)
    colours = np.array([colour_of[i] for i in range(model.size)])
    groups = [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]
    nodes = [thrml.SpinNode() for _ in range(model.size)]
    edges = [(nodes[i], nodes[j]) for i, j in model.edges]
    ebm = IsingEBM(nodes, edges, jnp.zeros(model.size), jnp.array(model.couplings), jnp.array(1.0))
    program = IsingSamplingProgram(ebm, [thrml.Block([nodes[i] for i in g]) for g in groups], [])
    arrays, structure = equinox.partition(program, equinox.is_array)
    constant = bool(np.all(betas == betas[0]))

    def read(arrays: IsingSamplingProgram, key: jax.Array, up: jax.Array) -> jax.Array:
        def sweep(state: list[jax.Array], step: tuple[jax.Array, jax.Array]) -> tuple[list, None]:
            beta = betas[0] if constant else step[1]
            scaled = jax.tree.map(lambda a: beta * a if equinox.is_inexact_array(a) else a, arrays)
            at_beta = equinox.combine(scaled, structure)
            return thrml.sample_blocks(step[0], state, [], at_beta, [None] * len(groups))[0], None

        steps = (jax.random.split(key, len(betas)), betas)
        return jnp.concatenate(jax.lax.scan(sweep, [up[g] for g in groups], steps)[0])

    leaves, tree = jax.tree.flatten(arrays)

    def reads(leaves: list[jax.Array], keys: jax.Array, up: jax.Array) -> jax.Array:
        return jax.vmap(read, (None, 0, 0))(jax.tree.unflatten(tree, leaves), keys, up)

    inputs = (leaves, jax.random.split(jax.random.key(1), len(start)), jnp.array(start > 0))
    setup, run = jax_compile(reads, *inputs)
    seconds, up = best_of(lambda: run(*inputs))
    spins = np.where(up, 1, -1)[:, np.argsort(np.concatenate(groups))]
    report_run(
        job,
        "thrml",
        f"block Gibbs, {len(groups)} colours",
        seconds,
        model,
        len(betas),
        spins,
        compile_seconds=setup,
    )


def main() -> None:
    if sys.argv[1:2] == ["gset"]:
        model = gset(sys.argv[2])
        with_dwave("anneal/gset", model, None, random_spins(256, model.size))
        return
    if wanted(job := "ising/lattice-256"):  # From all up; the limit is -sqrt(2) per spin.
        model = lattice(256)
        for peer in (with_dwave, with_thrml):
            peer(job, model, np.full(SWEEPS, CRITICAL_BETA), np.ones((1, model.size), np.int8))
    for size, degree, hot, cold in ((800, 48, 0.1, 1.5), (2000, 6, 0.3, 4.0)):
        for kind in ("", "real-"):
            if wanted(job := f"anneal/{kind}n{size}-degree{degree}"):
                model = spin_glass(size, degree, real=bool(kind))
                for peer in (with_dwave, with_thrml):
                    peer(job, model, np.geomspace(hot, cold, SWEEPS), random_spins(32, size))


if __name__ == "__main__":
    main()

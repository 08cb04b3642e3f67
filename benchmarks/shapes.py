"""Generators of graphs with about n vertices. Each takes n and a random generator."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Edges(NamedTuple):
    """An edge list on the vertices 0 to n - 1. It may contain loops and duplicates."""

    n: int
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False


def _sample_power_law(
    rng: Generator, size: int, exponent: float, low: float, high: float
) -> np.ndarray:
    power = 1 - exponent
    return rng.uniform(high**power, low**power, size) ** (1 / power)


def generate_planted(n: int, rng: Generator) -> Edges:
    """Generate power-law degrees and community sizes, with 10 edges per vertex and mixing 0.3."""
    degrees = _sample_power_law(rng, n, 2.5, 7.3, 1000).round().astype(np.int64)
    min_size = min(100, n // 3 + 1)
    sizes = _sample_power_law(
        rng, n // min_size + 1, 1.5, min_size, max(min_size, min(10_000, n // 10))
    )
    first_vertex = np.unique(np.r_[0, np.cumsum(sizes).astype(np.int64).clip(max=n)])
    first_stub = np.r_[0, np.cumsum(degrees)][first_vertex]
    stubs = np.repeat(np.arange(n, dtype=np.int32), degrees)
    m = round(10.25 * n)  # The surplus compensates for duplicate edges.
    endpoints = rng.integers(len(stubs), size=(2, m))
    endpoints[0].sort()
    community = np.searchsorted(first_stub, endpoints[0], side="right") - 1
    intra_stubs = rng.integers(first_stub[community], first_stub[community + 1])
    np.copyto(endpoints[1], intra_stubs, where=rng.random(m) >= 0.3)
    return Edges(n, stubs[endpoints[0]], stubs[endpoints[1]])


def _sample_mixture(n: int, dimensions: int, rng: Generator) -> np.ndarray:
    """Sample points from 30 overlapping Gaussians of unequal size."""
    component = np.repeat(np.arange(30), rng.multinomial(n, rng.dirichlet(np.full(30, 2.0))))
    return rng.normal(0, 3, (30, dimensions))[component] + rng.normal(size=(n, dimensions))


def generate_knn(n: int, rng: Generator) -> Edges:
    """Generate the 15-nearest-neighbor graph of 5-dimensional points, with Gaussian weights."""
    from scipy.spatial import cKDTree

    k = min(15, n - 1)
    tree = cKDTree(_sample_mixture(n, 5, rng))
    points = tree.data[tree.indices]  # Querying in tree order improves cache locality.
    distances, neighbors = cKDTree(points).query(points, range(2, k + 2), workers=-1)
    weights = np.exp(-((distances / distances[:, -1:]) ** 2))
    return Edges(n, np.repeat(np.arange(n), k), neighbors.ravel(), weights.ravel())


def generate_hubs(n: int, rng: Generator) -> Edges:
    """Generate R-MAT with Graph500's probabilities and 10 edges per vertex, with ids modulo n."""
    m = round(10.6 * n)  # The surplus compensates for duplicate edges.
    sources, targets = np.zeros((2, m), np.int32)
    for _ in range(math.ceil(math.log2(n))):
        samples = rng.random(m, np.float32)
        sources = 2 * sources + (samples >= 0.76)
        targets = 2 * targets + ((samples >= 0.57) & (samples < 0.76) | (samples >= 0.95))
    return Edges(n, sources % n, targets % n)


def generate_coauthors(n: int, rng: Generator) -> Edges:
    """Generate overlapping cliques: papers of 2 to 60 authors, mostly from one lab or field."""
    sizes = _sample_power_law(rng, n, 3.2, 2, min(60, n)).astype(np.int64)
    paper = np.repeat(np.arange(n), sizes)
    lead = rng.integers(n, size=n)[paper]
    span = rng.choice([30, 3000, n], len(paper), p=[0.75, 0.2, 0.05])
    authors = (lead - lead % span + (span * rng.random(len(paper)) ** 2).astype(np.int64)) % n
    later = np.cumsum(sizes)[paper] - np.arange(len(paper)) - 1
    first = np.repeat(np.arange(len(paper)), later)
    second = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later) + first + 1
    return Edges(n, authors[first], authors[second])


def generate_citations(n: int, rng: Generator) -> Edges:
    """Generate a copying model: each paper cites a recent one and some of its references."""
    cited = np.zeros((n, 8), np.int64)
    start = 1
    while start < n:  # A batch cites only the papers before it.
        count = min(n - start, start // 200 + 1)
        model = (start * rng.random(count) ** 0.25).astype(np.int64)
        copied = rng.random((count, 8)) < 0.7
        batch = np.where(copied, cited[model], rng.integers(start, size=(count, 8)))
        batch[np.arange(count), rng.integers(8, size=count)] = model
        cited[start : start + count] = batch
        start += count
    return Edges(n, np.repeat(np.arange(n), 8), cited.ravel())


def generate_grid(n: int, rng: Generator) -> Edges:
    """Generate a square lattice."""
    side = math.isqrt(n)
    vertex = np.arange(n)
    horizontal = vertex[:-1][vertex[1:] % side != 0]
    vertical = vertex[:-side]
    return Edges(n, np.r_[horizontal, vertical], np.r_[horizontal + 1, vertical + side])


def generate_road(n: int, rng: Generator) -> Edges:
    """Generate a lattice with 25% of its edges removed and the rest subdivided into paths."""
    junctions, sources, targets, *_ = generate_grid(max(4, n // 5), rng)
    selected = rng.permutation(len(sources))[: math.ceil(0.75 * len(sources))]
    sources, targets = sources[selected], targets[selected]
    chain_vertices = np.arange(junctions, n)
    street = np.sort(rng.integers(len(selected), size=len(chain_vertices)))
    first = np.diff(street, prepend=-1) != 0
    last = sources.copy()
    np.maximum.at(last, street, chain_vertices)
    return Edges(
        n,
        np.r_[np.where(first, sources[street], chain_vertices - 1), last],
        np.r_[chain_vertices, targets],
    )


def generate_path(n: int, rng: Generator) -> Edges:
    """Generate a path."""
    return Edges(n, np.arange(n - 1), np.arange(1, n))


def generate_star(n: int, rng: Generator) -> Edges:
    """Generate a star."""
    return Edges(n, np.zeros(n - 1, np.int64), np.arange(1, n))


def generate_bipartite(n: int, rng: Generator) -> Edges:
    """Generate buyers of five items each, with a quarter as many items of skewed popularity."""
    items = max(1, n // 5)
    buyers = np.repeat(np.arange(items, n), 5)
    return Edges(n, buyers, (items * rng.random(len(buyers)) ** 3).astype(np.int64))


def generate_dense(n: int, rng: Generator) -> Edges:
    """Generate a complete weighted graph; for n > 30, one with about 10n edges."""
    n = min(n, max(30, math.isqrt(20 * n)))
    points = _sample_mixture(n, 2, rng)
    sources, targets = np.triu_indices(n, 1)
    distances = np.linalg.norm(points[sources] - points[targets], axis=1)
    return Edges(n, sources, targets, 1 / (1 + distances**2))


def generate_digraph(n: int, rng: Generator) -> Edges:
    """Generate five arcs per vertex, mostly within groups of 200 and rarely reciprocal."""
    sources = np.repeat(np.arange(n), 5)
    group = min(200, n // 3 + 1)
    intra_targets = (sources - sources % group + rng.integers(group, size=len(sources))) % n
    random_targets = rng.integers(n, size=len(sources))
    return Edges(
        n,
        sources,
        np.where(rng.random(len(sources)) < 0.8, intra_targets, random_targets),
        directed=True,
    )


def generate_components(n: int, rng: Generator) -> Edges:
    """Generate many small components: isolated vertices, pairs and short paths."""
    sources = np.flatnonzero(rng.random(n - 1) < 0.5)
    return Edges(n, sources, sources + 1)


def generate_random(n: int, rng: Generator) -> Edges:
    """Generate five edges per vertex with uniformly random endpoints."""
    return Edges(n, rng.integers(n, size=5 * n), rng.integers(n, size=5 * n))


Shape = Callable[[int, Generator], Edges]
SHAPES: dict[str, Shape] = {
    "road": generate_road,
    "grid": generate_grid,
    "path": generate_path,
    "star": generate_star,
    "bipartite": generate_bipartite,
    "dense": generate_dense,
    "digraph": generate_digraph,
    "components": generate_components,
    "random": generate_random,
}
"""The adversarial shapes, as opposed to those that resemble real large networks."""

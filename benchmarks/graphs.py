"""The benchmarks' graphs, public and generated, cached outside the repository.

``NEDGRAPH_DATA`` names the directory of the public graphs, and ``NEDGRAPH_CACHE`` the cache.
A name such as ``github+signed`` is a variant derived from the base graph.
"""

import csv
import inspect
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

import nedgraph as ng

from . import shapes

GENERATED = {
    "planted": shapes.generate_planted,
    "knn": shapes.generate_knn,
    "hubs": shapes.generate_hubs,
    **shapes.SHAPES,
}
_GENERATORS = {
    **GENERATED,
    "coauthors": shapes.generate_coauthors,
    "citations": shapes.generate_citations,
}
DEFAULT_SIZES = {"knn": 500_000, "hubs": 500_000, "citations": 500_000}
LARGE = ["web-cnr-2000", "planted", "knn", "hubs", "coauthors", "citations"]
HELD_OUT = {
    *("amazon-photo", "cond-mat", "email-enron", "facebook-combined", "polblogs", "pubmed"),
    *("power", "celegans-metabolic", "polbooks", "dream5-net1", "coauthors", "citations"),
}
"""No parameter is tuned on these graphs, and ``compare`` reports their mean separately."""
KINDS = ("signed", "bipartite", "directed")
NEGATIVE_FRACTION = 0.25
RECIPROCAL_FRACTION = 0.3
CHANGED_FRACTION = 0.01


class MissingDataError(LookupError):
    """The requested public graph is not in ``NEDGRAPH_DATA``."""


def get_cache_directory() -> Path:
    """Return the cache directory for generated graphs and files. It is safe to delete."""
    directory = Path(os.environ.get("NEDGRAPH_CACHE") or Path.home() / ".cache/nedgraph-benchmarks")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def read_public_sizes(column: str = "n") -> dict[str, int]:
    """Return each public graph's vertex count ("n") or edge count ("m"); empty without data."""
    if not os.environ.get("NEDGRAPH_DATA"):
        return {}
    with _get_data_path("SOURCES.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "graphs/" in row["name"]]
    return {row["name"].removeprefix("graphs/"): int(row[column]) for row in rows}


def list_planted_graphs() -> list[str]:
    """Return the names of the LFR graphs and the ring of cliques; empty without data."""
    paths = _get_data_path("planted").glob("*.npz") if os.environ.get("NEDGRAPH_DATA") else []
    return sorted(path.stem for path in paths if path.stem.startswith(("lfr", "ring")))


def load_truth(name: str) -> np.ndarray:
    """Return the ground-truth class of each vertex of a graph in ``NEDGRAPH_DATA``."""
    if name in list_planted_graphs():
        return np.load(_get_data_path("planted", f"{name}.npz"))["truth"]
    return np.loadtxt(_get_data_path("graphs", f"{name}.labels.gz"), str)


def get_base_name(name: str) -> str:
    """Return ``name`` without its "+kind" suffix."""
    return name.partition("+")[0]


def is_generated(name: str) -> bool:
    """Return whether the graph is generated, and so available at any size."""
    return get_base_name(name) in _GENERATORS


def exists(name: str) -> bool:
    """Return whether ``load`` accepts ``name``."""
    base_name, _, kind = name.partition("+")
    known = {*_GENERATORS, *read_public_sizes(), *list_planted_graphs()}
    return base_name in known and kind in ("", *KINDS)


def parse_shape(name: str) -> str:
    """Validate the name of a generated graph, as an argparse type."""
    if not (is_generated(name) and exists(name)):
        raise ValueError(name)
    return name


def get_cached_file(name: str, n: int | None, suffix: str, write: Callable[[Path], object]) -> Path:
    """Return the path of a file derived from a graph, calling ``write`` if it is not cached.

    The cache key includes the source of the graph's generator.
    """
    if is_generated(name):
        version = zlib.crc32(inspect.getsource(_GENERATORS[get_base_name(name)]).encode())
        name = f"{name}-{_get_size(name, n)}-{version:08x}"
    path = get_cache_directory() / f"{name}{suffix}"
    if not path.exists():
        temporary_path = path.with_name(f"{os.getpid()}-{path.name}")
        write(temporary_path)
        temporary_path.replace(path)
    return path


def load(name: str, n: int | None = None) -> ng.Graph:
    """Load a public graph, or a generated one of n vertices (default 500,000 or 1,000,000)."""
    base_name, _, kind = name.partition("+")
    if kind:
        return _derive_graph(load(base_name, n), kind)

    def write(path: Path) -> None:
        graph = _generate(name, _get_size(name, n)) if is_generated(name) else _read_public(name)
        matrix = graph.to_scipy()
        weights = matrix.data if graph.weighted else matrix.data.astype(np.int8)
        np.savez(path, weights, matrix.indices, matrix.indptr, graph.directed)

    with np.load(get_cached_file(name, n, ".npz", write)) as stored:
        weights, indices, indptr, directed = stored.values()
    matrix = sparse.csr_array((weights, indices, indptr), shape=(len(indptr) - 1,) * 2)
    return ng.Graph(matrix, directed=bool(directed))


def list_edges(graph: ng.Graph) -> sparse.coo_array:
    """Return a COO array with one entry per edge."""
    matrix = graph.to_scipy()
    return matrix.tocoo() if graph.directed else sparse.triu(matrix)


def perturb_edges(graph: ng.Graph, seed: int) -> ng.Graph:
    """Return ``graph`` with 1% of its edges moved to random vertex pairs."""
    rng, edges, n = np.random.default_rng(seed), list_edges(graph), graph.n_nodes
    endpoints = np.array([edges.row, edges.col])
    moved = rng.random(edges.nnz) < CHANGED_FRACTION
    endpoints[:, moved] = rng.integers(n, size=(2, moved.sum()))
    weights = edges.data if graph.weighted else None
    return ng.Graph.from_edges(*endpoints, weights, np.arange(n), graph.directed)


def _derive_graph(graph: ng.Graph, kind: str) -> ng.Graph:
    """Assign random signs or directions, or keep only the edges between even and odd vertices."""
    if kind == "bipartite":
        return ng.Graph(graph.to_scipy()[::2][:, 1::2], bipartite=True)
    edges, nodes = list_edges(graph), np.arange(graph.n_nodes)
    samples = np.random.default_rng(0).random(edges.nnz)
    if kind == "signed":
        weights = np.where(samples < NEGATIVE_FRACTION, -edges.data, edges.data)
        return ng.Graph.from_edges(edges.row, edges.col, weights, nodes, signed=True)
    mask = np.r_[samples < (1 + RECIPROCAL_FRACTION) / 2, samples > (1 - RECIPROCAL_FRACTION) / 2]
    endpoints = np.r_[edges.row, edges.col][mask], np.r_[edges.col, edges.row][mask]
    weights = np.tile(edges.data, 2)[mask] if graph.weighted else None
    return ng.Graph.from_edges(*endpoints, weights, nodes, directed=True)


def _get_data_path(*segments: str) -> Path:
    return Path(os.environ["NEDGRAPH_DATA"], *segments)


def _get_size(name: str, n: int | None) -> int:
    return n or DEFAULT_SIZES.get(get_base_name(name), 1_000_000)


def _generate(name: str, n: int) -> ng.Graph:
    """Generate a graph without loops. Ids are shuffled, unless they encode vertex age."""
    rng = np.random.default_rng(0)
    n, sources, targets, weights, directed = _GENERATORS[name](n, rng)
    ids = (np.arange(n) if name == "citations" else rng.permutation(n)).astype(np.int32)
    mask = sources != targets
    weights = None if weights is None else weights[mask]
    sources, targets = ids[sources[mask]], ids[targets[mask]]
    repeats = None if weights is None else "count"
    return ng.Graph.from_edges(sources, targets, weights, np.arange(n), directed, repeats=repeats)


def _read_public(name: str) -> ng.Graph:
    if name in list_planted_graphs():
        with np.load(_get_data_path("planted", f"{name}.npz")) as stored:
            return ng.Graph.from_edges(*stored["edges"].T, nodes=np.arange(stored["n"]))
    sizes = read_public_sizes()
    if name not in sizes:
        raise MissingDataError(f"{name} is not generated, and is not in NEDGRAPH_DATA")
    edges = np.loadtxt(_get_data_path("graphs", f"{name}.edges.gz"), np.int32)
    return ng.Graph.from_edges(*edges.T, nodes=np.arange(sizes[name]))

"""Disable each tuning parameter of the search, and measure the change on the held-out graphs."""

import argparse
import time
from typing import Any
from unittest.mock import patch

import numpy as np

import nedgraph as ng
from nedgraph.detect.engine.parameters import PRESETS

from . import graphs, report

AS_LARGE = {"large_entries": 0}
# For each field: the value that disables it, the call's arguments, and fields set in both runs.
ABLATIONS: dict[str, tuple[Any, dict[str, Any], dict[str, Any]]] = {
    "small_entries": (0, {}, {}),
    "large_entries": (0, {}, {}),
    "use_core_groups": (False, {}, {}),
    "high_resolution_factor": (1, {}, {}),
    "plateau_factor": (1, {"objective": "cpm", "resolution": 0.5}, {}),
    "max_initial_loss": (0, {}, AS_LARGE),
    "min_initial_value": (0, {}, AS_LARGE),
    "rough_passes": (1, {"resolution": "auto"}, {}),
    "coarsening_yield": (0, {}, {}),
    "uncoarsening_yield": (0, {}, {}),
    "min_link_ratio": (0, {"objective": "codelength"}, {}),
    "refinement_threshold": (0, {}, {}),
    "large_refinement_threshold": (0, {}, AS_LARGE),
    "tolerance": (1e9, {}, {}),
    "max_restart_nodes": (0, {}, {}),
    "combined_runs": (1, {"objective": "nedindex"}, {}),
    "max_attempts": (1, {"n_clusters": 4}, {}),
    "retry_work": (0, {"n_clusters": 4}, {}),
    "repair_work": (0, {"min_size": 20}, {}),
    "penalty_weights": ((100,), {"min_size": 20}, {}),
    "max_size_factor": (0, {"max_size": 30}, {}),
    "min_gain": (0, {"previous": "result"}, {}),
    "clear_gain": (0, {"previous": "labels"}, {}),
    "probe_factor": (1, {"resolution": "auto"}, {}),
    "min_codelength_lead": (-1e9, {"resolution": "auto"}, {}),
    "codelength_tolerance": (0, {"resolution": "auto"}, {}),
}


def measure_run(graph: ng.Graph, seed: int, options: dict[str, Any]) -> tuple[float, float]:
    """Return the CPU seconds and the score of one call. An update scores the ids that it keeps."""
    if "previous" in options:
        before, graph = ng.leiden(graph, seed=seed), graphs.perturb_edges(graph, seed)
        previous = before if options["previous"] == "result" else before.labels
        start = time.process_time()
        labels = ng.update(graph, previous, workers=1).labels
        return time.process_time() - start, np.mean(labels == before.labels)
    start = time.process_time()
    result = ng.leiden(graph, seed=seed, workers=1, **options)
    seconds = time.process_time() - start
    if options.get("resolution") == "auto" or result.objective == "codelength":
        return seconds, -ng.score(graph, result, extra="codelength").codelength
    return seconds, getattr(ng.score(graph, result, result.resolution), result.objective)


def measure_runs(
    inputs: list[ng.Graph], seeds: int, options: dict[str, Any], fields: dict[str, Any]
) -> np.ndarray:
    """Return the seconds and the scores, each by seed and graph, with ``fields`` overridden."""
    with patch.dict(PRESETS, {name: preset._replace(**fields) for name, preset in PRESETS.items()}):
        runs = [[measure_run(graph, seed, options) for graph in inputs] for seed in range(seeds)]
    return np.moveaxis(runs, 2, 0)


def main() -> None:
    held_out = sorted(graphs.HELD_OUT & set(graphs.read_public_sizes()))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", nargs="*", choices=ABLATIONS, help="default: all")
    parser.add_argument("--graphs", nargs="+", default=held_out, required=not held_out)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    inputs, rows = [graphs.load(name) for name in args.graphs], []
    for field in args.fields or ABLATIONS:
        value, options, fields = ABLATIONS[field]
        seconds, scores = measure_runs(inputs, args.seeds, options, fields)
        new_seconds, new_scores = measure_runs(inputs, args.seeds, options, fields | {field: value})
        changes = ((new_scores - scores) / abs(scores)).mean(axis=1)
        error = changes.std() / max(args.seeds - 1, 1) ** 0.5
        ratio = np.exp(np.log(new_seconds / seconds).mean())
        change = f"{changes.mean():+.2%} ± {error:.2%}"
        rows.append([f"{field}={value}", str(options or ""), change, f"{ratio:.2f}×"])
    print(report.format_table(["Ablation", "Arguments", "Score", "CPU time"], rows))


if __name__ == "__main__":
    main()

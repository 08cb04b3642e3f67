"""Reproduce the NEDindex paper and the DFC slides: print the tables and draw the figures.

It needs matplotlib, and scikit-learn for k-means. Girvan-Newman is run if igraph is installed.
Three sections need public data, and are skipped without it. Put these files, under their own names
and gzipped or not, anywhere below the directory that --data or NEDGRAPH_DATA names:

  0.edges        from facebook.tar.gz at https://snap.stanford.edu/data/ego-Facebook.html
  wiki-Vote.txt  from https://snap.stanford.edu/data/wiki-Vote.html
  DREAM4_GoldStandard_InSilico_Size100_1.tsv
                 from https://github.com/dreamtools/dreamtools (dream4/D4C2/goldstandard/100)
"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import nedgraph as ng

EXAMPLES = Path(__file__).parent
SCORES = ["nedindex", "modularity"]

# The slides' table for their example tree, with a row for each set of equivalent vertices.
PUBLISHED_IMPORTANCE = pd.DataFrame.from_dict(
    {
        1: (0.4444, 0.2454, 0.4734, 0.3268),
        2: (0.1111, -0.0701, 0.3330, 0.0137),
        5: (0.2222, -0.0701, 0.5292, 0.0805),
        6: (0.4444, 0.2103, 0.5292, 0.3465),
        7: (0.1111, -0.0701, 0.3600, 0.0148),
        9: (0.2222, 0.0000, 0.3915, 0.0870),
        10: (0.1111, -0.0350, 0.2907, 0.0221),
    },
    orient="index",
    columns=["degree", "information", "closeness", "importance"],
)


class MissingDataError(Exception):
    """A public file was not found."""


def read_public_graph(options, *names):
    """Read the graph in the first file of one of these names below the data directory."""
    file_names = {name + suffix for name in names for suffix in ("", ".gz")}
    for path in sorted(options.data.rglob("*")) if options.data else ():
        if path.name in file_names:
            return ng.read_graph(path)
    raise MissingDataError(f"{names[0]} was not found; --help says where to get it")


def print_table(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}")


def create_panels(count, width=6.0, height=4.0, sharey=False):
    figure = Figure(figsize=(count * width, height), layout="constrained")
    return figure, figure.subplots(1, count, sharey=sharey)


def compare_sweeps(name, graph, counts, fewer_counts=None, scores=SCORES):
    """Sweep by Algorithm 1 and by k-means, as the paper does, and by Leiden for comparison."""
    tables = {"Algorithm 1": ng.sweep(graph, "single", counts)}
    if find_spec("sklearn"):
        tables["k-means"] = ng.sweep(graph, "kmeans", fewer_counts or counts)
    tables["Leiden"] = ng.sweep(graph, "leiden", fewer_counts or counts)
    rows = pd.concat({method: table[scores] for method, table in tables.items()}, axis=1).dropna()
    print_table(f"{name}: {graph}", rows)
    print(f"NEDindex of one cluster: {tables['Leiden'].attrs['baseline']['nedindex']:.4f}")
    figure, axes = create_panels(len(tables), 4.4, sharey=True)
    for ax, (method, table) in zip(axes, tables.items(), strict=True):
        ng.plot.sweep(table, scores, ax=ax).set_title(f"{name}, {method}")
    return figure


def reproduce_three_cliques(options):
    graph = nx.union_all(nx.complete_graph(range(first, first + 4)) for first in (1, 5, 9))
    graph.add_edges_from([(3, 7), (3, 9), (7, 9)])
    partitions = {
        "1-4, 5-8, 9-12": "aaaabbbbcccc",
        "1-6, 7-12": "aaaaaabbbbbb",
        "1-8, 9-12": "aaaaaaaabbbb",
        "1-3, 4, 5-8, 9-12": "aaabccccdddd",
        "one cluster": "aaaaaaaaaaaa",
        "singletons": "abcdefghijkl",
    }
    labels = {name: list(letters) for name, letters in partitions.items()}
    print_table("NEDindex paper, Figure 2", ng.score_many(graph, labels)[SCORES])
    print("Published for the three cliques: NEDindex 0.7857, modularity 0.5238")
    rng = np.random.default_rng(0)
    random_partitions = [rng.permutation(np.arange(12) % 3) for _ in range(1000)] + [
        np.arange(12) // 4
    ]
    scores = ng.score_many(graph, dict(enumerate(random_partitions)))
    by_strength = scores.groupby((scores["coverage"] * graph.size()).round().astype(int))
    spread = by_strength["nedindex"].agg(["min", "mean", "max"]).rename_axis("inner edges")
    print_table("Figure 4: NEDindex of partitions into three clusters of four", spread.T)
    figure, (left, right) = create_panels(2, 5.0)
    cliques = labels["1-4, 5-8, 9-12"]
    ng.plot.clusters(graph, cliques, ax=left)
    ng.plot.sweep(ng.sweep(graph, "single", truth=cliques), ax=right).set_title("Algorithm 1")
    return figure


def reproduce_algorithm_1(options):
    club = ng.read_graph(EXAMPLES / "karate.csv")
    factions = ng.read_partition(EXAMPLES / "karate-factions.csv")
    tables = {
        "karate club": ng.sweep(club, "single", truth=factions),
        "wheel of 7": ng.sweep(nx.wheel_graph(7), "single"),
        "complete graph of 7": ng.sweep(nx.complete_graph(7), "single"),
    }
    figure, axes = create_panels(3, 4.4)
    for ax, (name, table) in zip(axes, tables.items(), strict=True):
        print_table(f"Algorithm 1, {name}", table[SCORES].head(14).T)
        ng.plot.sweep(table, ax=ax).set_title(name)
    wheels = {n: ng.sweep(nx.wheel_graph(n), "single", [2]).loc[2, SCORES] for n in range(5, 10)}
    print_table("Algorithm 1 at 2 clusters, on wheels of 5 to 9 vertices", pd.DataFrame(wheels))
    return figure


def reproduce_facebook(options):
    graph = read_public_graph(options, "0.edges")
    return compare_sweeps("Facebook ego 0", graph, range(10, 21), scores=[*SCORES, "conductance"])


def reproduce_wiki_vote(options):
    arcs = read_public_graph(options, "wiki-Vote.txt", "Wiki-Vote.txt", "wiki_vote.txt")
    graph = ng.Graph(arcs, directed=False, weight=None)
    return compare_sweeps("wiki-Vote", graph, range(50, 151), range(50, 151, 25))


def reproduce_dream4(options):
    arcs = read_public_graph(options, "DREAM4_GoldStandard_InSilico_Size100_1.tsv")
    graph = ng.Graph(arcs, directed=False, weight=None)
    return compare_sweeps("DREAM4", graph, range(2, 21, 2))


def reproduce_importance(options):
    tree = ng.Graph.from_edges([1, 1, 1, 1, 5, 6, 6, 6, 9], [2, 3, 4, 5, 6, 7, 8, 9, 10])
    published = PUBLISHED_IMPORTANCE
    actual = ng.importance(tree).loc[published.index, published.columns]
    print_table(
        "DFC's importance factor", pd.concat({"nedgraph": actual, "published": published}, axis=1)
    )
    print(f"Largest difference: {(actual - published).abs().max().max():.4f}")


def reproduce_dfc_karate(options):
    graph = ng.read_graph(EXAMPLES / "karate.csv")
    factions = ng.read_partition(EXAMPLES / "karate-factions.csv")
    field_only, default = ng.dfc(graph, refine=False), ng.dfc(graph)
    results = {"DFC, refine=False": field_only, "DFC, default": default}
    table = ng.score_many(graph, results)[["n_clusters", *SCORES]]
    table["accuracy"] = [ng.compare(result, factions).accuracy for result in results.values()]
    table["centers"] = [result.centers for result in results.values()]
    print_table("DFC on the karate club", table)
    figure, (left, right) = create_panels(2, 6.0, 4.2)
    ng.plot.clusters(graph, field_only, ax=left).set_title("DFC, refine=False")
    ng.plot.potential(graph, field_only, ax=right).set_title("Each cluster's own field")
    return figure


def reproduce_karate(options):
    graph = ng.read_graph(EXAMPLES / "karate.csv")
    figure = Figure(figsize=(12.5, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    ng.plot.clusters(graph, ng.dfc(graph), ax=left).set_title("DFC's clusters and their centers")
    ng.plot.sweep(ng.sweep(graph, "dfc", range(1, 13)), ax=right)
    return figure


def make_benchmark_graph(z_out, rng):
    """128 vertices in 4 groups, with mean degree 16, of which z_out leave the group."""
    groups = np.arange(128) // 32
    probabilities = np.where(groups[:, None] == groups, (16 - z_out) / 31, z_out / 96)
    upper = np.triu(rng.random(probabilities.shape) < probabilities, 1)
    return ng.Graph(upper | upper.T), groups


def run_girvan_newman(graph):
    """Cut where modularity peaks: a cut at 4 clusters often splits off only single vertices."""
    import igraph

    edges = np.argwhere(np.triu(graph.to_scipy().toarray())).tolist()
    return igraph.Graph(graph.n_nodes, edges).community_edge_betweenness().as_clustering()


def reproduce_dfc_accuracy(options):
    methods = {
        "DFC, refine=False": (lambda graph: ng.dfc(graph, 4, refine=False), options.graphs),
        "DFC, default": (lambda graph: ng.dfc(graph, 4), options.graphs),
        "Leiden": (lambda graph: ng.leiden(graph, 4), options.graphs),
    }
    if find_spec("igraph") and options.slow_graphs:
        methods["Girvan-Newman"] = (run_girvan_newman, options.slow_graphs)
    table = pd.DataFrame(index=pd.RangeIndex(1, 9, name="z_out"), columns=[*methods], dtype=float)
    for z_out in table.index:
        for name, (method, count) in methods.items():
            rng = np.random.default_rng(z_out)
            graphs = (make_benchmark_graph(z_out, rng) for _ in range(count))
            scores = [ng.compare(method(graph), groups).accuracy for graph, groups in graphs]
            table.loc[z_out, name] = np.mean(scores)
    print_table("Mean accuracy on the slides' benchmark", table)
    figure, ax = create_panels(1, 6.5)
    for name, style in zip(table, ["s-", "o-", "x--", "d-"], strict=False):
        ax.plot(table[name], style, label=name)
    ax.set(xlabel="z_out: edges that leave the group, of 16", ylabel="accuracy", ylim=(0.2, 1.02))
    ax.grid(alpha=0.25)
    ax.legend(loc="lower left")
    return figure


SECTIONS = {
    "three-cliques": reproduce_three_cliques,
    "algorithm-1": reproduce_algorithm_1,
    "facebook": reproduce_facebook,
    "wiki-vote": reproduce_wiki_vote,
    "dream4": reproduce_dream4,
    "importance": reproduce_importance,
    "dfc-karate": reproduce_dfc_karate,
    "karate": reproduce_karate,
    "dfc-accuracy": reproduce_dfc_accuracy,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=SECTIONS,
        metavar="SECTION",
        help=", ".join(SECTIONS),
    )
    add("--data", type=Path, default=os.environ.get("NEDGRAPH_DATA") or None, help="see above")
    add("--out", type=Path, default="figures", help="directory for figures (default: figures)")
    add("--graphs", type=int, default=100, help="benchmark graphs per z_out (default: 100)")
    add("--slow-graphs", type=int, default=10, help="the same for Girvan-Newman (default: 10)")
    options = parser.parse_args()
    if options.graphs < 1 or options.slow_graphs < 0:
        parser.error("--graphs must be at least 1, and --slow-graphs at least 0")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        try:
            figure = SECTIONS[name](options)
        except MissingDataError as error:
            print(f"\nSkipped {name}: {error}")
        else:
            if figure is not None:
                figure.savefig(options.out / f"{name}.png", dpi=80)


if __name__ == "__main__":
    main()

"""Seeded property tests: row order and added rows do not change how other rows are read.

A variant may raise an error, but two variants that are accepted must agree.
"""

import os
import random
import warnings

import pytest

import nedgraph as ng
from nedgraph.io.table import text

TRIAL_COUNT = int(os.environ.get("NEDGRAPH_FUZZ", "100"))
HEADERS = [
    None,
    None,
    ("source", "target", "weight"),
    ("From", "To", "count"),
    ("who", "whom", "n"),
]
NAME_POOLS = [
    ["0", "1", "2", "3", "4"],
    ["1", "2", "3", "99999", "1e+05"],
    ["1", "2", "3", "4", "X", "NA"],
    ["Ann", "Bob", "Cy", "Dee", "Total"],
    ["Ann Lee", "Bob Ray", "Cy", "Lee, A", "a;b", "a|b"],
    ["node1", "node2", "node3", "gene_a", "user", "friend"],
    ["007", "7", "0.5", "2020", "#tag"],
]
WEIGHT_POOLS = [
    [],
    ["1"],
    ["0", "1"],
    ["1", "2"],
    ["1", "2.5", "2005"],
    ["1", "0,5", "1,500", "1.500"],
]
TYPE_POOLS = [[], [], ["Directed", "Undirected"], ["", "", "", "Directed"], ["", "pp"]]


class RandomTable:
    """A random dialect, and rows that are drawn from small pools so that pairs repeat."""

    def __init__(self, seed, path):
        self.rng = rng = random.Random(seed)
        self.path, self.separator, header = path, rng.choice(",\t; "), rng.choice(HEADERS)
        names, weights, types = map(rng.choice, (NAME_POOLS, WEIGHT_POOLS, TYPE_POOLS))
        types = types if header and self.separator != " " else []
        self.pools = list(filter(None, [names, names, weights, types]))
        self.header = [[*header[: 2 + bool(weights)], *["Type"] * bool(types)]] if header else []
        self.rows = self.sample_rows(rng.randint(2, 10))

    def sample_rows(self, count):
        return [list(map(self.rng.choice, self.pools)) for _ in range(count)]

    def read_rows(self, rows):
        """Return the weight of each arc, or None after an error, and whether there is a warning."""
        lines = (
            self.separator.join(f'"{x}"' if self.separator in x else x for x in row)
            for row in self.header + rows
        )
        self.path.write_text("\n".join(lines) + "\n")
        with warnings.catch_warnings(record=True, action="always") as messages:
            try:
                graph = ng.read_graph(self.path, workers=1)
            except ValueError:
                return None, False
        names = [str(name).replace("100000", "1e+05") for name in graph.nodes]
        matrix = graph.to_scipy().todok()
        return {(names[u], names[v]): weight for (u, v), weight in matrix.items()}, bool(messages)


@pytest.fixture(params=[3, text.SAMPLE_ROW_COUNT])
def tables(request, tmp_path, monkeypatch):
    """Return random tables, which are longer or shorter than the sample."""
    monkeypatch.setattr(text, "SAMPLE_ROW_COUNT", request.param)
    return [RandomTable(seed, tmp_path / "edges") for seed in range(TRIAL_COUNT)]


def test_row_order_does_not_change_the_graph(tables):
    accepted_count = 0
    for table in tables:
        permutations = [table.rng.sample(table.rows, len(table.rows)) for _ in range(3)]
        results = [arcs for arcs, _ in map(table.read_rows, permutations) if arcs is not None]
        assert all(arcs == results[0] for arcs in results), (table.separator, permutations)
        accepted_count += len(results) > 1
    assert accepted_count > TRIAL_COUNT / 3


@pytest.mark.parametrize("added_count", [1, 6])
def test_added_rows_do_not_change_other_edges(tables, added_count):
    """Several rows together may turn reciprocal edges into arcs, but only with a warning."""
    accepted_count = 0
    for table in tables:
        added = table.sample_rows(added_count)
        (before, _), (after, has_warning) = map(table.read_rows, (table.rows, table.rows + added))
        if before is None or after is None or (has_warning and added_count > 1):
            continue
        accepted_count += 1
        changed = {frozenset(arc) for arc, _ in before.items() ^ after.items()}
        assert changed <= {frozenset(row[:2]) for row in added}, (table.rows, added)
    assert accepted_count > TRIAL_COUNT / 5

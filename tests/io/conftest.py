import pytest

from nedgraph.io import source, write_tables
from nedgraph.io.table import parse


@pytest.fixture
def write_input(tmp_path):
    """Return a function that writes text or bytes to a file and returns the path."""

    def write_file(content, name="input.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def get_edges():
    """Return a function that maps a graph to its weights by sorted pair of names."""

    def get_edge_weights(graph):
        entries, names = graph.to_scipy().tocoo(), graph.nodes.tolist()
        return {
            (names[u], names[v]): w
            for u, v, w in zip(entries.row, entries.col, entries.data, strict=True)
            if graph.directed or names[u] <= names[v]
        }

    return get_edge_weights


@pytest.fixture(params=["csv module", "arrow"])
def csv_backend(request, monkeypatch):
    """Run a test with the parser and writer for small files, and with those for large files."""
    if request.param == "arrow":
        monkeypatch.setattr(parse, "MIN_ARROW_SIZE", 16)
        monkeypatch.setattr(write_tables, "MIN_ARROW_ROWS", 0)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make files of a few kilobytes behave like large ones."""
    monkeypatch.setattr(source, "BLOCK_SIZE", 512)
    monkeypatch.setattr(parse, "MIN_ARROW_SIZE", 1)

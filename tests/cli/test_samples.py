"""Graphs that are computed from arrays: ``--vectors`` and ``--correlations``."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nedgraph as ng

RANDOM = np.random.default_rng(0)
POINTS = (RANDOM.normal(size=(60, 4)) + 12 * np.eye(4)[np.arange(60) // 20]).round(3)
NAMES = [f"p{i}" for i in range(60)]
FRAME = pd.DataFrame(POINTS, NAMES, list("wxyz"))
# Two modules of 8 genes, and 6 genes of noise.
SIGNAL = RANDOM.normal(size=(40, 3))[:, np.arange(22) // 8] * np.repeat([3, 0], [16, 6])
EXPRESSION = pd.DataFrame(SIGNAL + RANDOM.normal(size=(40, 22))).add_prefix("g").round(3)


@pytest.mark.parametrize(
    ("write", "flags", "names"),
    [
        (lambda: FRAME.to_csv("x"), "", NAMES),
        (lambda: FRAME.to_csv("x", header=False), "", NAMES),
        (lambda: FRAME.to_csv("x", index=False), "", range(60)),
        (lambda: FRAME.to_csv("x", sep="\t", index_label=False), "", NAMES),
        (lambda: FRAME.to_csv("x", sep=";", decimal=","), "", NAMES),
        (lambda: FRAME.T.to_csv("x"), "--transpose", NAMES),
        (
            lambda: FRAME.set_axis(range(100, 160)).to_csv("x", index_label="id"),
            "",
            range(100, 160),
        ),
        (lambda: FRAME.assign(key=NAMES).to_csv("x", index=False), "--name-column key", NAMES),
        (lambda: pd.DataFrame(POINTS).to_csv("x"), "", range(60)),
        (lambda: pd.DataFrame(POINTS).to_csv("x", index=False), "--header", range(60)),
        (lambda: np.savetxt("x", POINTS), "", range(60)),
        (lambda: FRAME.to_parquet("x"), "", NAMES),
        (lambda: FRAME.T.reset_index(names="axis").to_parquet("x"), "--transpose", NAMES),
        (
            lambda: pd.DataFrame({"id": range(5, 65), "v": list(POINTS)}).to_parquet("x"),
            "",
            range(5, 65),
        ),
    ],
)
def test_table_layouts_give_the_same_points(run, write, flags, names):
    write()
    outcome = run(f"cluster x --vectors --method leiden --json {flags}")
    assert outcome.json["nodes"] == list(names)
    assert outcome.json["modularity"] == ng.leiden(ng.Graph.from_vectors(POINTS)).modularity
    assert "60 points in 4 dimensions" in outcome.err


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_measurement_with_the_name_of_an_identifier_is_a_variable(run, suffix):
    getattr(FRAME.rename(columns={"w": "protein"}), f"to_{suffix}")("x", index=False)
    assert run("info x --correlations --json").json["n_nodes"] == 4


def test_vectors_are_tested_against_a_gaussian(run):
    np.save("x.npy", POINTS)
    outcome = run("cluster x.npy --vectors --json")
    assert (outcome.json["null_model"], outcome.json["sizes"]) == ("gaussian", [20, 20, 20])
    assert "null model: samples of one Gaussian" in outcome.err
    np.save("x.npy", np.random.default_rng(1).normal(size=(60, 4)))
    assert "no significant community structure" in run("cluster x.npy --vectors").err


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--n-neighbors 4", {"n_neighbors": 4}),
        ("--metric cosine", {"metric": "cosine"}),
        ("--min-similarity 0.99", {"metric": "cosine", "min_similarity": 0.99}),
    ],
)
def test_vector_options_match_the_constructor(run, flags, options):
    np.save("x.npy", POINTS.astype(">f8"))
    fields = run(
        f"info x --vectors --json {flags}", x=gzip.compress(Path("x.npy").read_bytes())
    ).json
    expected = ng.Graph.from_vectors(POINTS, **options)
    assert (fields["n_edges"], fields["total_weight"]) == (expected.n_edges, expected.total_weight)


def test_node_table_names_the_rows_of_an_array(run):
    np.save("x.npy", POINTS)
    pd.DataFrame({"id": NAMES, "kind": np.arange(60) // 20}).to_csv("n.csv", index=False)
    assert run("score x.npy kind --vectors --nodes n.csv --json").json["modularity"] > 0.6


def test_correlations_mark_the_variables_outside_modules(run):
    EXPRESSION.T.to_csv("x.csv")
    outcome = run("cluster x.csv --correlations --transpose --json")
    expected = ng.find_communities(ng.Graph.from_correlations(EXPRESSION))
    assert outcome.json["labels"] == expected.labels.tolist()
    assert outcome.json["in_module"] == [True] * 16 + [False] * 6
    assert outcome.json["eigengenes"]["0"] == pytest.approx(expected.eigengenes[0].tolist())
    assert "null model: data with each variable's observations permuted" in outcome.err
    assert "6 variables are in no module" in outcome.err
    assert run("cluster x.csv --correlations --transpose -o p.csv").status == 0
    assert pd.read_csv("p.csv")["in_module"].sum() == 16
    assert run("score x.csv p.csv --correlations --transpose --json").json["n_clusters"] == 3


def test_correlation_options_match_the_constructor(run):
    EXPRESSION.to_csv("x.csv", index=False)
    line = "info x.csv --correlations --correlation-method spearman --min-correlation 0.3 --json"
    expected = ng.Graph.from_correlations(EXPRESSION, "spearman", min_correlation=0.3)
    assert run(line).json["total_weight"] == pytest.approx(expected.total_weight)


def test_correlation_matrix_has_no_verdict(run):
    EXPRESSION.corr().round(6).to_csv("x.csv")
    outcome = run("cluster x.csv --signed --json")
    assert [outcome.json[key] for key in ("null_model", "is_significant", "p_value")] == [None] * 3
    assert "no verdict: " in outcome.err
    assert "--correlations" in outcome.err
    assert "warning" not in outcome.err


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.npy", lambda name: np.save(name, POINTS)),
        ("x.txt", lambda name: np.savetxt(name, POINTS)),
        ("x.csv", FRAME.to_csv),
        ("x.csv", lambda name: FRAME.to_csv(name, index=False)),
        ("x.csv", lambda name: EXPRESSION.to_csv(name, index=False)),
        ("x.parquet", FRAME.to_parquet),
    ],
)
def test_array_passed_as_a_graph_names_the_flags(run, name, write):
    write(name)
    error = run(f"cluster {name}").error
    assert "use --vectors" in error
    assert "use --correlations" in error


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("--metric cosine", "", "--metric needs --vectors"),
        ("--transpose", "", "--transpose needs --vectors or --correlations"),
        ("--vectors --correlations", "", "--correlations cannot be combined with --vectors"),
        ("--correlations --n-neighbors 3", "", "--n-neighbors cannot be combined with"),
        ("--vectors --unweighted", "", "--unweighted cannot be combined with --vectors"),
        ("--vectors --n-neighbors 3 --min-similarity 0.9", "", "not allowed with"),
        ("--vectors --min-similarity 0.9 --metric euclidean", "1,1\n", "requires --metric cosine"),
        ("--vectors", "", "the file is empty"),
        ("--vectors --header", "a,b\n", "no rows"),
        ("--vectors", "0,1,2\n0.5,1,2\n", "Pass --header or --no-header"),
        ("--vectors", "a,b\n1,2\n3,4\n5\n", "line 4: '5' has 1 field where 2"),
        ("--vectors", "a,b\n1,2\n3,\n", "line 3: column 'b' has '', which is not a number"),
        ("--vectors", "a,b\n1,2\nNA,4\n", "line 3: column 'a' has 'NA'"),
        ("--vectors", "a,b\n1,2\n3,inf\n", "the value inf in row 1, column 'b'"),
        ("--vectors --name-column c", "a,b\n1,2\n", "--name-column c is none of the columns"),
    ],
)
def test_invalid_input_prints_one_line(run, flags, text, message):
    assert message in run(f"cluster x {flags}", x=text).error


@pytest.mark.parametrize(
    ("array", "message"), [(np.ones(3), "of shape (3,)"), (np.array([[None]]), "Object arrays")]
)
def test_array_must_be_a_numeric_matrix(run, array, message):
    np.save("x.npy", array)
    assert message in run("cluster x.npy --vectors").error


def test_array_has_no_name_column(run):
    np.save("x.npy", POINTS)
    assert "does not apply to an array" in run("info x.npy --vectors --name-column 0").error

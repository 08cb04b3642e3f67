import re
import subprocess
import sys

import numpy as np
import pytest

import nedgraph as ng
from nedcore.text.delimited import parse_integer_lines
from nedcore.text.dictionary import Vocabulary, parse_integers
from nedgraph._utils.string_array import StringArray
from nedgraph.io.table import parse, text

PAIRS = np.random.default_rng(0).integers(300, size=(1500, 2)).tolist()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("{} {} {}", int),
        (" {}\t {}  {} ", int),
        ('"{}","{}",{}', int),
        ("gene {}\tgene {}\t{}", "gene {}".format),
        ('"é,""{}","é,""{}",{}', 'é,"{}'.format),
    ],
)
def test_regular_blocks_bypass_the_row_parser(
    write_input, get_edges, small_blocks, monkeypatch, row, name, newline
):
    monkeypatch.setattr(parse, "_parse_rows", None)
    path = write_input("".join(row.format(u, v, u / 4) + newline for u, v in PAIRS))
    sources, targets = ([name(pair[side]) for pair in PAIRS] for side in (0, 1))
    expected = ng.Graph.from_edges(sources, targets, [u / 4 for u, _ in PAIRS])
    for workers in (1, 3):
        graph = ng.read_graph(path, workers=workers)
        assert graph.nodes.tolist() == expected.nodes.tolist()
        assert get_edges(graph) == get_edges(expected)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_errors_in_later_blocks_have_line_numbers(write_input, small_blocks, newline):
    lines = [f"{u},{v},1" for u, v in PAIRS]
    lines[700:700] = ["", "# note", f'"two{newline}lines",7,1']
    lines[1400] = "5,6,-2"
    with pytest.raises(ValueError, match="line 1402: the edge from '5' to '6'"):
        ng.read_graph(write_input(newline.join(lines)))


def test_text_name_in_last_block_makes_all_names_text(write_input, small_blocks):
    graph = ng.read_graph(write_input("".join(f"{u} {v}\n" for u, v in PAIRS) + "7 007\n"))
    assert graph.nodes.tolist() == sorted({"007", *map(str, np.ravel(PAIRS))})


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_multiline_fields_cross_block_boundaries(write_input, small_blocks, monkeypatch, newline):
    rows = "".join(f'{u},{v},"a{newline}1,999,{newline}b"{newline}' for u, v in PAIRS)
    with pytest.raises(ValueError, match=f"line {2 + 3 * len(PAIRS)}: .* has no target"):
        ng.read_graph(write_input(f"source,target,note{newline}{rows}5,,c{newline}"))
    assert ng.read_graph(write_input(f"source,target,note{newline}{rows}")).nodes.max() == 299


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_the_rows_near_a_comment_are_parsed_in_python(
    write_input, get_edges, monkeypatch, newline
):
    lines = [f"{u},{v},{u + 1}" for u, v in PAIRS * 20]
    expected, row_parser_blocks, parse_rows = (
        ng.read_graph(write_input(newline.join(lines))),
        [],
        parse._parse_rows,
    )
    monkeypatch.setattr(
        parse, "_parse_rows", lambda *x: row_parser_blocks.append(x[0]) or parse_rows(*x)
    )
    lines.insert(20_000, "# a note")
    assert get_edges(ng.read_graph(write_input(newline.join(lines)))) == get_edges(expected)
    assert sum(map(len, row_parser_blocks)) <= 4 * parse.MIN_ARROW_SIZE
    lines[25_000] = "5,6,-2"
    with pytest.raises(ValueError, match="line 25001: "):
        ng.read_graph(write_input(newline.join(lines)))


def test_line_length_is_limited(write_input, small_blocks, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 5000)
    with pytest.raises(ValueError, match="longer than the limit"):
        ng.read_graph(write_input("a" * 20_000))


def test_small_files_import_no_large_library(write_input):
    path = write_input("".join(f"g{u},{i},2\n" for i, (u, _) in enumerate(PAIRS)))
    script = (
        "import sys, nedgraph as ng; g = ng.read_graph(sys.argv[1]);"
        "ng.write_partition(dict.fromkeys(g.nodes, 0), sys.argv[1]);"
        "print([name for name in ('pandas', 'scipy', 'pyarrow') if name in sys.modules])"
    )
    process = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert process.stdout.strip() == "[]", process.stderr


def test_kernels_agree_with_python():
    rng = np.random.default_rng(1)
    fields = ["".join(rng.choice(list("0019-é"), rng.integers(22))) for _ in range(3000)]
    fields += [str(sign * 2**bits + d) for sign in (1, -1) for bits in (31, 63) for d in (-1, 0)]
    for field in fields:
        is_valid = field.removeprefix("-").isdecimal() and str(int(field)) == field
        parsed = parse_integers(*StringArray.from_strings([field]))
        expected = [int(field)] if is_valid and -(2**63) <= int(field) < 2**63 else None
        assert (None if parsed is None else parsed.tolist()) == expected
    vocabulary, seen = Vocabulary(), {}
    for part in (fields[:1000], [], fields):
        codes = [seen.setdefault(field, len(seen)) for field in part]
        assert vocabulary.encode(*StringArray.from_strings(part)).tolist() == codes
    assert vocabulary.get_strings() == list(seen)


def test_integer_line_kernel_matches_python():
    rng, parsed = np.random.default_rng(2), 0
    fields = ["0", "7", "10", "999999999"] * 6 + ["", "07", "-1", "1.0", "4294967297", "1\r", "1\n"]
    for _ in range(2000):
        rows = [rng.choice(fields, rng.choice([2, 2, 2, 2, 1, 3])) for _ in range(2)]
        content = "".join(",".join(row) + rng.choice(["\n", "\n", "\r\n", ""]) for row in rows)
        is_valid = re.fullmatch(r"((0|[1-9]\d{0,8}),(0|[1-9]\d{0,8})\r?\n){2}", content)
        columns = parse_integer_lines(content.encode(), ord(","), 2, 2)
        expected = is_valid and list(map(int, re.findall(r"\d+", content)))
        assert (None if columns is None else columns.T.ravel().tolist()) == expected
        parsed += bool(is_valid)
    assert parsed > 100


@pytest.mark.parametrize("offsets", [[0, 9], [-1, 2], [2, 1], []])
def test_kernels_check_offsets(offsets):
    for kernel in (parse_integers, Vocabulary().encode):
        with pytest.raises(ValueError, match=r"offsets|expected an array"):
            kernel(np.array(offsets, np.int32), np.zeros(3, np.uint8))


@pytest.mark.parametrize("name", [int, "g {}".format, "{:04}".format])
@pytest.mark.parametrize("label", [int, "={}".format, lambda i: i or None])
def test_multi_block_partitions_round_trip(tmp_path, small_blocks, name, label):
    partition = {name(i): label(u % 50) for i, (u, _) in enumerate(PAIRS)}
    ng.write_partition(partition, tmp_path / "p.csv")
    assert ng.read_partition(tmp_path / "p.csv").to_dict() == partition


def test_int64_name_in_last_block_widens_the_dtype(write_input, small_blocks):
    graph = ng.read_graph(write_input("".join(f"{u} {v}\n" for u, v in PAIRS) + f"7 {2**40}\n"))
    assert graph.nodes.tolist() == [*range(300), 2**40]


@pytest.mark.parametrize("count", [0, 1, 20, 3000])
@pytest.mark.parametrize("prefix", ["", "https://example.org/people/"])
def test_vocabulary_ranks_match_python_sort_order(count, prefix):
    rng, letters = np.random.default_rng(count), ["a", "a", "a", "b", "\0", "é", "\U0001f600"]
    samples = (rng.integers(len(letters), size=size) for size in rng.integers(20, size=count))
    texts = [prefix + "".join(letters[i] for i in indices) for indices in samples]
    texts += ["a" * size for size in range(count)]
    vocabulary = Vocabulary()
    codes = vocabulary.encode(*StringArray.from_strings(texts))
    ranks = {text: rank for rank, text in enumerate(sorted(set(texts)))}
    assert vocabulary.compute_ranks()[codes].tolist() == [ranks[text] for text in texts]


@pytest.mark.parametrize("sep", [",", " ", "\t"])
def test_both_parsers_agree(write_input, get_edges, monkeypatch, sep):
    def read_or_get_error(path):
        try:
            return get_edges(ng.read_graph(path, sep=sep))
        except ValueError as error:
            return str(error)

    rng = np.random.default_rng(4)
    tokens = [" ", "\t", '"', '""', '"x y"', "#", "%", "\xa0", "\u3000", "é", "\r", "\n", sep, "\v"]
    prefix = "".join(sep.join(row) + "\n" for row in [("source", "target"), *[("b", "a")] * 3])
    for _ in range(150):
        cells = ["c", sep, "d", "\n"] if rng.random() < 0.8 else ["source", sep, "target"]
        for _ in range(rng.integers(3)):
            cells.insert(rng.integers(len(cells) + 1), tokens[rng.integers(len(tokens))])
        path = write_input(prefix + "".join(cells))
        with monkeypatch.context() as patch:
            patch.setattr(parse, "MIN_ARROW_SIZE", 1)
            actual = read_or_get_error(path)
        assert actual == read_or_get_error(path), cells

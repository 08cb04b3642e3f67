"""The matrix formats that SciPy parses: Matrix Market (math.nist.gov/MatrixMarket) and .npz."""

import io
import math
import re
import zipfile
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from scipy.io import mmread
from scipy.sparse import coo_array, load_npz, tril, triu

from nedgraph._utils.errors import Option
from nedgraph._utils.text import pluralize
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.matrices import from_adjacency
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats import records
from nedgraph.io.formats.strings import COMMA_HINT, NUMBER, match_strings, parse_count
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source, check_declared_count, truncate_repr

_HEADER = re.compile(
    rb"\s*+%++ *+MatrixMarket\s++matrix\s++(coordinate|array)"
    rb"\s++(pattern|integer|unsigned-integer|real|double)"
    rb"\s++(general|symmetric|hermitian|skew-symmetric)\b.*+(?:\s++|%.*+)*+(.*+)",
    re.I,
)


def read_matrix_market(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read a graph on the vertices 1 to n. An asymmetric matrix is a digraph."""
    check_weight_absent(options.weight, [])
    options.reject_options("a Matrix Market file", "nodes", "repeats")
    content = source.content()
    if (header := _HEADER.match(content)) is None:
        banner = truncate_repr(content[:400].partition(b"\n")[0].decode(errors="ignore"))
        fields = "coordinate or array, pattern, integer or real, and general or symmetric"
        raise FileError(f"expected %%MatrixMarket matrix, {fields}, not {banner}", 1)
    layout, field, symmetry, size_text = (group.decode().lower() for group in header.groups())
    line, is_sparse = content.count(b"\n", 0, header.end()) + 1, layout == "coordinate"
    sizes = [parse_count(size, line, "a matrix size") for size in size_text.split()]
    if len(sizes) != 2 + is_sparse:
        raise FileError(f"expected {2 + is_sparse} sizes, not {truncate_repr(size_text)}", line)
    n, shape = sizes[0], (sizes[0], sizes[1])
    sign = {"general": 0, "skew-symmetric": -1}.get(symmetry, 1)  # of the mirrored entries
    if n != shape[1] and (sign or not options.bipartite):
        hint = "; if rows and columns are different vertices, pass ", Option("bipartite", True)
        problem = f"the matrix is not square, but {n:,} by {shape[1]:,}"
        raise FileError(problem if sign else (problem, *hint), line)
    check_declared_count(max(shape), len(content), line)
    count = sizes[2] if is_sparse else n * (n + sign) // 2 if sign else n * shape[1]
    body = content[header.end() :] + b"\n"  # It starts with the newline after the sizes.
    body = re.sub(rb"\n[ \t]*+%.*", b"\n", body) if b"%" in body else body
    del content, header

    def get_line(entry: int) -> int:
        lines = (number for number, text in enumerate(io.BytesIO(body), line) if text.strip())
        return next(islice(lines, entry, None))

    if is_sparse:
        matrix = _parse_entries(body, line, field == "pattern", (*shape, count))
    else:
        values = _parse_entries(body, line, False, (count, 1)).ravel()
        indices = np.triu_indices(n, sign < 0) if sign else np.divmod(np.arange(count), n or 1)
        matrix = coo_array((values, indices[::-1]), shape)
    names = records.make_numbered_index(max(shape))
    matrix.data = records.check_weights(_to_edges(matrix), names, get_line, options).weights
    summary_weights = matrix.data if is_sparse else None
    matrix = _fold_triangles(matrix, sign if options.weight is not None else 1) if sign else matrix
    if sign > 0 and not options.bipartite:
        data = records.assemble_edges(_to_edges(matrix), names, False, options, summary)
        data = records.apply_read_options(data, options)
    else:
        matrix = matrix + sign * tril(matrix, -1).T if sign else matrix
        detect_direction = options.directed is None and not options.bipartite
        options = replace(options, directed=True) if detect_direction else options
        data = from_adjacency(matrix, options, *map(records.make_numbered_index, shape))
        data = data.replace(directed=False) if detect_direction and data.is_symmetric else data
    summary.record_counts(count if is_sparse else data.n_edges, summary_weights)
    return data


def _parse_entries(body: bytes, line: int, is_pattern: bool, sizes: tuple[int, ...]) -> Any:
    """Parse ``body`` as a general matrix: a coordinate one if there are three ``sizes``."""
    is_sparse = len(sizes) == 3
    fields = [r"\d+"] * (2 * is_sparse) + [NUMBER] * (not is_pattern)
    entry = r"[ \t]*(?:" + r"[ \t]+".join(fields) + r"[ \t]*)?\n"
    # Validate first: SciPy reads 1,5 as 1, ignores extra fields and allocates the declared count.
    buffers = [None, pa.py_buffer(np.array([0, len(body)], np.int64)), pa.py_buffer(body)]
    if not match_strings(pa.Array.from_buffers(pa.large_binary(), 1, buffers), f"(?:{entry})*")[0]:
        for number, text in enumerate(body.decode().split("\n"), line):
            if not re.fullmatch(entry, text + "\n", re.A):
                problem = f"{truncate_repr(text)} should have {pluralize(len(fields), 'number')}"
                raise FileError(problem + COMMA_HINT * ("," in text), number)
    count = sizes[2] if is_sparse else sizes[0]
    layout = f"{'coordinate' if is_sparse else 'array'} {'pattern' if is_pattern else 'real'}"
    header = f"%%MatrixMarket matrix {layout} general\n{' '.join(map(str, sizes))}".encode()
    if count >= body.count(b"\n"):
        raise FileError(f"the file declares {count:,} entries, but has fewer", line)
    if not is_sparse and not count:
        return np.empty(0)
    try:
        return mmread(io.BytesIO(header + body.replace(b"+", b"")), spmatrix=False)
    except (ValueError, OverflowError) as error:
        match = re.match(r"Line (\d+): (.*)", str(error))
        problem = f"the file declares {count:,} entries; {match[2] if match else error}"
        raise FileError(problem, line + int(match[1]) - 2 if match else line) from None


def _to_edges(matrix: Any) -> records.Edges:
    sources, targets = (indices.astype(np.int32, copy=False) for indices in matrix.coords)
    return records.Edges(sources, targets, matrix.data, np.zeros(len(sources), bool))


def _fold_triangles(matrix: Any, sign: int) -> Any:
    """Move upper-triangle entries to the lower. An entry listed in both triangles counts once."""
    if not (matrix.row < matrix.col).any():
        return matrix
    lower, upper = tril(matrix).tocsr(), sign * triu(matrix, 1).T.tocsr()
    duplicates = upper.multiply(lower != 0)
    for row, column in zip(*(duplicates != lower.multiply(upper != 0)).nonzero(), strict=True):
        problem = f"the entries ({row + 1}, {column + 1}) and ({column + 1}, {row + 1}) contradict"
        raise FileError(f'{problem} the declared symmetry; write "general" in the first line')
    return (lower + (upper - duplicates)).tocoo()


def read_npz(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read a graph on the vertices 0 to n - 1, as ``scipy.sparse.save_npz`` writes it."""
    content = b"".join(source.iter_chunks())
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "format.npy" not in archive.namelist():
                raise FileError("this is a zip archive, but not a sparse matrix from SciPy")
            size = sum(_check_array_size(archive, member) for member in archive.infolist())
            check_declared_count(int(np.load(archive.open("shape.npy")).max()), size)
        matrix = load_npz(io.BytesIO(content))
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    except FileError, MemoryError:
        raise
    except Exception as error:  # zipfile and NumPy raise many exception types for corrupt data.
        raise FileError(f"this is not a valid .npz file ({error})") from None
    data = from_adjacency(matrix, options)
    summary.record_counts(data.n_edges, None)
    return data


def _check_array_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Return an array's declared byte count, which must not exceed what ``member`` can hold."""
    with archive.open(member) as file:
        is_version_1 = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    size = math.prod(shape) * dtype.itemsize
    if size > min(member.file_size, 1100 * member.compress_size):  # Deflate's maximum is 1032:1.
        raise FileError(f"{member.filename} declares {size:,} bytes, more than the file holds")
    return size

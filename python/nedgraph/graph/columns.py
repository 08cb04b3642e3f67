"""Select the source, target and weight columns of a table in any container.

Arguments and column names select the columns. The sampled values can only raise an error that
names the argument to pass. docs/files.md states the rules.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.numerals import drop_missing, is_counter, is_numeral, is_numeric
from nedgraph.graph.data import check_weight_absent
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.origin import ARRAY_HINT

SAMPLE_ROW_COUNT = 1000

# In order of priority: in a table with "regulator" and "target", "source" is the data source.
_ENDPOINT_PAIRS = (
    "regulator/target tf/target source/target from/to src/dst src/dest src/tgt origin/destination "
    "origin/dest source/destination source/dest head/tail subject/object sender/receiver "
    "sender/recipient citing/cited follower/followee parent/child bait/prey ego/alter "
    "caller/callee ligand/receptor start/end u/v 1/2 a/b"
)
# These pairs need an affix, and do not apply if the third element of the series is a column too.
_SERIES_CONTINUATIONS = {"start": "", "1": "3", "a": "c"}
_AFFIX = re.compile(r"(.*(node|vertex|id|name|gene|protein|symbol|interactor|user|entity)s?)?")
_PREFERRED_AFFIX = re.compile("official|^iid")  # BioGRID's gene symbols and PLINK's individuals
_MAX_KEY_LENGTH = 200  # bounds the cost of matching when the "column names" are arbitrary text

# Patterns for keys, as ``normalize_column_name`` returns them.
_WEIGHT_KEY = re.compile(
    r"(edge|link|tie|total|combined|interaction|confidence|similarity|stringdb)?(w|wt|n|value|count"
    r"|score|countstar|freq|corr?|confidence|importance|rating|sign|amount|volume|flow|trip|gewicht"
    r"|peso|poid|.*(frequency|strength|similarity|correlation))s?"
)
_ROW_NUMBER_KEY = re.compile(r"|unnamed\d+|index|indexlevel\d+|rowid|edge|edgeid")
_ANNOTATION_KEY = re.compile(r"t|type|relation|predicate|interaction|label|notes?|comments?")
_ITEM_KEY = re.compile(r"(item|movie|product|book|paper|song|artist|tag|group|event)s?")
_POSITION_PREFIX = re.compile(r"^([vxcf]|col|column|var|field)(?=\d)")
# Patterns for the words of a column name.
_AGGREGATE_WORD = re.compile(r"n|num|number|cnt|count|len|size|sum|total|score")
_TIME_OR_DISTANCE_WORD = re.compile(
    r"(timestamp|time|datetime|date|year|month|day|ts|at|when|distance|dist|duration|length|cost)s?"
)

# Patterns for sampled values.
_YEAR = r"(19|20)\d\d"
_TIME_VALUE = re.compile(rf"({_YEAR}(\d{{4}})?|([3-9]\d{{8}}|[12]\d{{9}})(\d{{3}})*+)(\.\d++)?")
_INVALID_ENDPOINT_VALUES = {
    "fractions": re.compile(r"-?\d*+[.,]0*+[1-9]\d*+(e-?\d++)?"),
    "dates": re.compile(r"(\d++[-/.]\d++[-/.]\d++|\d\d?:\d\d)([ T:].*)?"),
    "edge names, so one column has both endpoints": re.compile(r"[^(]++(?<= )\([^()]++\) .+"),
}


class TableSample:
    """The column names of a table, and up to ``SAMPLE_ROW_COUNT`` values per column as text.

    Without a header the column names are 0, 1, 2 and so on. ``row_count`` is None if unknown.
    """

    def __init__(
        self,
        column_names: Sequence[Hashable],
        get_values: Callable[[int], list[str]],
        row_count: int | None,
    ) -> None:
        self.column_names, self.row_count = list(column_names), row_count
        self.get_values = cache(get_values)
        self.keys = list(map(normalize_column_name, column_names))
        self.has_names = self.keys != [str(i) for i in range(len(self.keys))]

    @cached_property
    def has_row_ids(self) -> bool:
        """Whether the first of three or more columns is an exported row index or edge id."""
        if len(self.keys) < 3 or not _ROW_NUMBER_KEY.fullmatch(self.keys[0]):
            return False
        return self.keys[0].startswith("edge") or all(map(str.isdecimal, self.get_values(0)))

    @cached_property
    def is_positional(self) -> bool:
        """Whether the column names are absent or generated, such as V1, V2 and V3."""
        return is_counter([_POSITION_PREFIX.sub("", key) for key in self.keys[self.has_row_ids :]])

    @cached_property
    def data_columns(self) -> list[int]:
        """The indices of all columns except empty ones that have no name."""
        return [
            i
            for i, key in enumerate(self.keys)
            if (key and self.has_names) or any(values := self.get_values(i)) or not values
        ]

    def describe_column(self, index: int) -> str:
        """Return the name of a column for use in messages."""
        return str(self.column_names[index]).lstrip("#") if self.has_names else f"column {index}"

    def list_numeric_columns(self, excluded: Sequence[int | None]) -> list[str]:
        """Return the names of the numeric edge attributes whose index is not in ``excluded``."""
        indices = [i for i in _list_edge_attributes(self, excluded) if self.keys[i]]
        return [self.describe_column(i) for i in indices if is_numeric(self.get_values(i))]


class EdgeColumns(NamedTuple):
    """The column indices of an edge table."""

    source: int
    target: int
    weight: int | None


def normalize_column_name(name: Hashable) -> str:
    """Return the key of a column name: in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)[:_MAX_KEY_LENGTH]).casefold()


def split_words(name: Hashable) -> list[str]:
    """Split a snake_case, CamelCase or spaced column name into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def format_names(names: Sequence[Hashable]) -> str:
    """Format up to 20 names for a message."""
    return ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)


def find_column(column_names: Sequence[Hashable], name: Hashable) -> int | None:
    """Return the index of the column ``name``, which is case-insensitive or a position."""
    matches = [i for i, candidate in enumerate(column_names) if candidate == name]
    if not matches and type(name) is int:
        return name if 0 <= name < len(column_names) else None
    key = normalize_column_name(name)
    matches = matches or [i for i, x in enumerate(column_names) if normalize_column_name(x) == key]
    if len(matches) > 1:
        raise ValueError(f"{len(matches)} columns are named {name!r}")
    return matches[0] if matches else None


def require_column(column_names: Sequence[Hashable], name: Hashable, option: str) -> int:
    """Return the index of the column that the argument ``option`` names, or raise."""
    index = find_column(column_names, name)
    if index is None:
        available = format_names(column_names)
        raise OptionError(Option(option, name), f" is none of the columns, which are {available}")
    return index


def find_endpoint_pair(column_names: Sequence[Hashable]) -> tuple[int, int] | None:
    """Return the indices of a known pair of column names, such as from_id and to_id."""
    return _find_endpoint_pair(tuple(map(normalize_column_name, column_names)))


@lru_cache(64)
def _find_endpoint_pair(keys: tuple[str, ...]) -> tuple[int, int] | None:
    indices = {key: i for i, key in reversed(list(enumerate(keys)))}
    for source, target in (pair.split("/") for pair in _ENDPOINT_PAIRS.split()):
        matches, third = [], _SERIES_CONTINUATIONS.get(source)
        for key in (key for key in indices if source in key):
            for prefix, _, suffix in (key.partition(source), key.rpartition(source)):
                partner, is_bare = indices.get(prefix + target + suffix), key == source
                if partner is None or not (_AFFIX.fullmatch(prefix) and _AFFIX.fullmatch(suffix)):
                    continue
                if third is not None and (is_bare or prefix + third + suffix in indices):
                    continue
                if is_bare or prefix or len(source) > 1:  # excludes uid and vid
                    rank = not is_bare, not _PREFERRED_AFFIX.search(key)
                    matches.append((rank, indices[key], partner))
        if matches:
            return min(matches)[1:]
    return None


def find_endpoint_columns(sample: TableSample, weight: int | None = None) -> tuple[int, int] | None:
    """Return the source and target columns, or None if the column names do not determine them."""
    if pair := find_endpoint_pair(sample.column_names):
        return pair
    candidates = _list_endpoint_candidates(sample, weight)
    if sample.is_positional and weight is None and len(candidates) == 3:
        candidates.pop()
    if len(candidates) > 2 and not sample.is_positional:
        first, second = (sample.keys[i] for i in candidates[:2])
        pairs = (pair.split("/") for pair in _ENDPOINT_PAIRS.split())
        # Any suffix is allowed after a word, as in origin_airport and destination_airport.
        suffixes = ((first.removeprefix(a), b) for a, b in pairs if len(a) > 1)
        if any(suffix not in ("", first) and second == b + suffix for suffix, b in suffixes):
            del candidates[2:]
    return (candidates[0], candidates[1]) if len(candidates) == 2 else None


def select_edge_columns(sample: TableSample, options: GraphOptions) -> EdgeColumns:
    """Return the columns of the endpoints and weights, or raise if they are ambiguous."""
    names, is_explicit = sample.column_names, options.source is not None
    if is_explicit != (options.target is not None):
        raise OptionError("pass both ", Option("source"), " and ", Option("target"), ", or neither")
    weight = None if options.weight is None else find_column(names, options.weight)
    if weight is None:
        check_weight_absent(options.weight, names)
    if is_explicit:
        source = require_column(names, options.source, "source")
        endpoints = source, require_column(names, options.target, "target")
    else:
        endpoints = find_endpoint_columns(sample, weight) or _raise_undetermined(sample, weight)
        _check_endpoint_values(sample, endpoints, options)
    if weight is None and options.weight is not None:
        find_weight = _find_positional_weight if sample.is_positional else _find_named_weight
        weight = find_weight(sample, endpoints, is_explicit)
    if len({*endpoints, weight}) < 3:
        raise ValueError("the source, the target and the weight must be different columns")
    return EdgeColumns(*endpoints, weight)


def check_not_complete(
    sample: TableSample,
    columns: EdgeColumns,
    options: GraphOptions,
    node_count: int,
    pair_count: int,
) -> None:
    """Raise if the table lists every vertex pair and has an unused numeric column."""
    if columns.weight is not None or options.weight is None or options.source is not None:
        return
    is_complete = pair_count == node_count * (node_count - 1) // (1 if options.directed else 2)
    is_suspect = is_complete and node_count > 3 and not options.repeats
    if is_suspect and (unused := sample.list_numeric_columns(columns)):
        raise _make_weight_error(f"the table lists every pair, so {format_names(unused)}")


def _list_edge_attributes(sample: TableSample, excluded: Sequence[int | None]) -> list[int]:
    """Return the columns other than ``excluded`` and vertex attributes like source_cluster."""
    names = set(map(str, sample.column_names))
    attributes = {name.removeprefix("source_") for name in names if name.startswith("source_")}
    pairs = [{f"source_{attribute}", f"target_{attribute}"} for attribute in attributes]
    skipped = set().union(*(pair for pair in pairs if pair <= names))
    return [i for i, x in enumerate(sample.column_names) if i not in excluded and x not in skipped]


def _is_time_or_distance(name: Hashable) -> bool:
    return any(map(_TIME_OR_DISTANCE_WORD.fullmatch, split_words(name)[-1:]))


def _is_weight_column(sample: TableSample, index: int) -> bool:
    key = sample.keys[index]
    is_unnamed_series = key == "0" and index == len(sample.keys) - 1 > 1  # exported by pandas
    is_weight = DEFAULT_WEIGHT in key or _WEIGHT_KEY.fullmatch(key) or is_unnamed_series
    return bool(is_weight) and not _is_time_or_distance(sample.column_names[index])


def _list_endpoint_candidates(sample: TableSample, weight: int | None) -> list[int]:
    indices = [i for i in sample.data_columns if i != weight]
    if not sample.is_positional:
        indices = [i for i in indices if not _is_time_or_distance(sample.column_names[i])]
        indices = [i for i in indices if not _is_weight_column(sample, i)]
    if len(indices) > 2 and indices[0] == 0 and sample.has_row_ids:
        del indices[0]
    if len(indices) > 2:
        indices = [i for i in indices if not _ANNOTATION_KEY.fullmatch(sample.keys[i])]
    if len(indices) == 3 and not sample.is_positional:
        indices = [i for i in indices if not _AGGREGATE_WORD.fullmatch(sample.keys[i])]
    return indices


def _raise_undetermined(sample: TableSample, weight: int | None) -> tuple[int, int]:
    names, hint = format_names(sample.column_names), (Option("source"), " and ", Option("target"))
    if len(_list_endpoint_candidates(sample, weight)) < 2:
        problem = f"at most one column of {names} names vertices, but an edge table needs a "
        raise OptionError(problem, "source and a target column. Add one, or pass ", *hint)
    problem = f"the column names {names} do not identify the endpoints. Pass "
    matrix_rule = ". A matrix must be square, with the rows' names first, unless you pass "
    matrix_hint = matrix_rule, Option("bipartite", True), ARRAY_HINT
    is_matrix = sum(not is_numeric(sample.get_values(i)) for i in sample.data_columns[:30]) < 2
    weight_hint = ", and for weights ", Option("weight")
    raise OptionError(problem, *hint, *weight_hint, *matrix_hint * is_matrix)


def _match_all(pattern: re.Pattern[str], values: list[str]) -> bool:
    return bool(values) and all(map(pattern.fullmatch, values))


def _check_endpoint_values(
    sample: TableSample, endpoints: tuple[int, int], options: GraphOptions
) -> None:
    """Raise if the sampled values contradict endpoints that no unambiguous names identify."""
    keys, is_known_pair = sample.keys, find_endpoint_pair(sample.column_names) is not None
    if is_known_pair and keys[endpoints[0]] != "from":  # "from" and "to" may be an interval.
        return
    hint = ". Pass ", Option("source"), " and ", Option("target")
    patterns = dict(_INVALID_ENDPOINT_VALUES)
    if is_known_pair and len(keys) > 3:
        patterns["years"] = re.compile(_YEAR)
    for index in endpoints:
        for description, pattern in patterns.items():
            if _match_all(pattern, sample.get_values(index)):
                raise OptionError(f"{sample.describe_column(index)!r} has {description}", *hint)
    first, second = (set(sample.get_values(index)) for index in endpoints)
    if sample.is_positional and (index := sample.data_columns[-1]) > endpoints[1]:
        third = set(sample.get_values(index))
        overlaps = 2 * len(second & third) >= max(len(second), len(third), 10)
        has_text = bool(drop_missing(third)) and not any(map(is_numeral, third))
        if has_text or (overlaps and 2 * len(first & second) < len(first)):
            raise OptionError(f"{sample.describe_column(index)!r} may be an endpoint", *hint)
    source, target = (keys[index].removesuffix("id") for index in endpoints)
    are_ids = all(keys[index].endswith("id") for index in endpoints) and source not in target
    may_differ = not is_known_pair and (are_ids or _ITEM_KEY.fullmatch(target))
    if may_differ and options.bipartite is None and is_numeric(first | second):
        names = format_names([sample.column_names[index] for index in endpoints])
        raise OptionError(
            f"{names} may be ids of different entity types. If so, pass ",
            Option("bipartite", True),
            "; if equal ids are the same vertex, ",
            Option("bipartite", False),
        )


def _make_weight_error(subject: str) -> OptionError:
    hint = Option("weight"), " with the column, or ", Option("weight", None)
    return OptionError(f"{subject} may be the weights. Pass ", *hint)


def _find_named_weight(
    sample: TableSample, endpoints: tuple[int, int], is_explicit: bool
) -> int | None:
    def select_numeric(indices: list[int]) -> list[int]:
        return [i for i in indices if any(map(is_numeral, sample.get_values(i)))]

    names, attributes = sample.column_names, _list_edge_attributes(sample, endpoints)
    if "interactor" in sample.keys[endpoints[0]]:  # BioGRID's scores are sparse and incomparable.
        attributes = [i for i in attributes if sample.keys[i] != "score"]
    matches = select_numeric([i for i in attributes if _is_weight_column(sample, i)])
    matches = [i for i in matches if re.search("weight|combined", sample.keys[i])] or matches
    if len(matches) == 1:
        return matches[0]
    if not matches and not is_explicit:
        matches = select_numeric(
            [i for i in attributes if any(map(_AGGREGATE_WORD.fullmatch, split_words(names[i])))]
        )
    if matches:
        raise _make_weight_error(format_names([names[i] for i in matches]))
    return None


def _find_positional_weight(
    sample: TableSample, endpoints: tuple[int, int], is_explicit: bool
) -> int | None:
    """Return the column after the endpoints if it is the last one."""
    following = [i for i in sample.data_columns if i > max(endpoints)]
    numeric = [i for i in following if any(map(is_numeral, sample.get_values(i)))]
    if not numeric:
        return None
    if len(following) > 1:
        raise _make_weight_error(" or ".join(map(sample.describe_column, numeric)))
    if _match_all(_TIME_VALUE, sample.get_values(numeric[0])):
        raise _make_weight_error(f"{sample.describe_column(numeric[0])} may be times, or it")
    return numeric[0]

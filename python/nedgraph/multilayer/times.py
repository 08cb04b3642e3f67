"""Assign the rows of a table to layers: by time window, or by the keys in a column."""

import re
from datetime import date, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, is_missing, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.numerals import is_number

MAX_WINDOWS = 100_000
_MAX_UNIX_SECONDS = 1e11  # the year 5138, or 1973 in milliseconds
_CALENDAR_WINDOW = re.compile(r"([1-9]\d{0,5})? ?(MS?|mo|months?|QS?|quarters?|YS?|y|years?)")
_MONTHS_BY_INITIAL = {"m": 1, "q": 3, "y": 12}
_DAY = pd.Timedelta(days=1)


class LayerAssignment(NamedTuple):
    """Each row's index into ``keys``, and whether the layers form a sequence."""

    codes: np.ndarray
    keys: np.ndarray
    ordered: bool


def parse_times(values: Any) -> pd.Index:
    """Convert values to numbers, dates or durations, like the first. Invalid ones are missing."""
    index = pd.Index(values, tupleize_cols=False)
    if isinstance(index.dtype, pd.CategoricalDtype | pd.ArrowDtype):
        index = pd.Index(index.to_numpy(), tupleize_cols=False)
    if index.dtype.kind in "iufmM":
        return index
    first = next((value for value in index if not is_missing(value)), "")
    text = str(first)
    if is_number(text):
        return pd.to_numeric(index, errors="coerce")
    if isinstance(first, timedelta | np.timedelta64) or re.match(r"\d+( days?|:\d\d)", text):
        texts = index.astype(str).str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        return pd.to_timedelta(texts, errors="coerce")
    if not isinstance(first, date | np.datetime64 | str):
        return pd.Index(np.full(len(index), np.nan))
    try:
        return pd.to_datetime(index, errors="coerce", format="ISO8601")
    except ValueError:  # The UTC offsets differ.
        return pd.to_datetime(index, errors="coerce", format="ISO8601", utc=True)


def assign_windows(column: Any, window: Any) -> LayerAssignment:
    """Return a layer for each window that contains a time. Its key is the window's start."""
    times = parse_times(column)
    is_invalid = times.isna() | (
        times.isin([np.inf, -np.inf]) if times.dtype.kind == "f" else False
    )
    if is_invalid.any():
        row = int(is_invalid.argmax())
        value = pd.Index(column, tupleize_cols=False)[row]
        problem = "no time" if is_missing(value) or value == "" else f"the time {str(value)!r}"
        raise OptionError(
            f"the edge in row {row} (from 0) has {problem}; the column of ",
            Option("time"),
            " needs a number, an ISO 8601 date or a duration in every row",
        )
    if times.dtype.kind == "M":
        codes, keys = _assign_date_windows(times, window)
    elif times.dtype.kind == "m":
        duration = _parse_duration(window)
        codes, numbers = _encode_windows(times // duration, window)
        keys = pd.Index(numbers) * duration
    else:
        codes, keys = _assign_number_windows(times.to_numpy(), window)
    return LayerAssignment(codes, to_value_array(keys.tolist()), True)


def _parse_duration(window: Any) -> pd.Timedelta:
    duration = pd.NaT
    if isinstance(window, timedelta | np.timedelta64 | str) and not is_number(str(window)):
        value = window
        if isinstance(window, str):  # pandas deprecates the units "d" and "w" for "D" and "W".
            value = re.sub(r"(?<=[\d ])[dw]\b", lambda unit: unit[0].upper(), window)
        duration = pd.to_timedelta(value, errors="coerce")
    if not duration > pd.Timedelta(0):
        raise OptionError(
            Option("window", window),
            ' must be a positive duration such as "15min", "1h" or "7D"; for dates also "1M" or '
            '"1Y", and for numeric times a positive number',
        )
    return duration


def _encode_windows(numbers: Any, window: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the rank of each window number, and the distinct numbers."""
    numbers = np.asarray(numbers)
    count = float(numbers.max()) - float(numbers.min()) + 1
    if not (count <= MAX_WINDOWS and abs(float(numbers[0])) < 2**62):
        raise OptionError(
            Option("window", window),
            f" would make {count:,.0f} layers, and the limit is {MAX_WINDOWS:,}; pass a longer "
            "window, or remove outlying times",
        )
    (codes,), distinct = factorize(numbers.astype(np.int64))
    return codes, distinct


def _assign_number_windows(times: np.ndarray, window: Any) -> tuple[np.ndarray, np.ndarray]:
    is_numeric = isinstance(window, Real) and not isinstance(window, bool | np.timedelta64)
    width = float(window) if is_numeric or is_number(str(window)) else 0.0
    if not 0 < width < np.inf:
        width = _parse_duration(window).total_seconds()
        if times.max() > _MAX_UNIX_SECONDS:
            raise OptionError(
                Option("window", window),
                f" reads numeric times as seconds, but {times.max()} is too large for that; pass "
                "the window as a number in the unit of the times",
            )
    if width.is_integer() and width < 2**62:
        wide_times = times.astype(np.float64 if times.dtype.kind == "f" else np.int64)
        codes, numbers = _encode_windows(wide_times // int(width), window)
        return codes, numbers * int(width)
    # Rounding puts the time 0.3 at the start of a window of 0.1, not at the end of the previous.
    codes, numbers = _encode_windows(np.floor(np.round(times / width, 9)), window)
    return codes, np.array([float(f"{start:.15g}") for start in numbers * width])


def _assign_date_windows(times: pd.DatetimeIndex, window: Any) -> tuple[np.ndarray, pd.Index]:
    local_times = times.tz_localize(None)
    if match := _CALENDAR_WINDOW.fullmatch(str(window)):
        width = int(match[1] or 1) * _MONTHS_BY_INITIAL[match[2][0].lower()]
        months = local_times.to_numpy().astype("datetime64[M]").astype(np.int64)
        codes, numbers = _encode_windows(months // width, window)
        starts = pd.DatetimeIndex((numbers * width).astype("datetime64[M]"))
    else:
        duration, first = _parse_duration(window), local_times.min()
        origin = first.normalize()
        if duration % (7 * _DAY) == pd.Timedelta(0):
            origin -= first.day_of_week * _DAY
        if duration < _DAY:  # Elapsed time keeps apart the hour that daylight saving time repeats.
            origin = times.min() - (first - origin)
            codes, numbers = _encode_windows((times - origin) // duration, window)
            return codes, origin + pd.Index(numbers) * duration
        codes, numbers = _encode_windows((local_times - origin) // duration, window)
        starts = origin + pd.Index(numbers) * duration
    is_first_occurrence = np.ones(len(starts), bool)
    return codes, starts.tz_localize(times.tz, is_first_occurrence, "shift_forward")


def assign_layers(column: Any, layers: Any, ordered: bool | None) -> LayerAssignment:
    """Return a layer for each distinct key, in the order of ``layers`` or of the keys."""
    (codes,), keys = factorize(column)
    if keys.dtype == object and isinstance(keys[0] if len(keys) else None, np.generic):
        keys = to_value_array(pd.Index(keys.tolist()).tolist())  # datetime64 to Timestamp
    if (is_absent := np.append(keys == "", [True])[codes]).any():
        raise ValueError(f"the edge in row {is_absent.argmax()} (from 0) has no layer")
    if layers is None and getattr(getattr(column, "dtype", None), "ordered", False):
        layers = getattr(column.dtype, "categories", None)
    positions = None
    if layers is not None:
        positions = locate_layers(NodeIndex.from_names(to_value_array(list(layers))), keys)
        if positions.min() < 0:
            key = keys.item(positions.argmin())
            raise OptionError(f"the layer {key!r} is not listed in ", Option("layers"))
    elif are_times(keys):
        positions = parse_times(keys)
    elif ordered:
        positions = _parse_key_numbers(keys)
    ordered = positions is not None if ordered is None else ordered
    if positions is None:
        return LayerAssignment(codes, keys, False)
    order = np.asarray(positions.argsort())
    return LayerAssignment(np.argsort(order)[codes], keys[order], ordered)


def are_times(keys: np.ndarray) -> bool:
    """Return whether all layer keys are numbers, dates or durations."""
    return not parse_times(keys).hasnans


def _parse_key_numbers(keys: np.ndarray) -> np.ndarray:
    """Return the number in each key, if the keys differ in nothing else, like "week 9"."""
    fields = [re.split(r"(\d+)", str(key)) for key in keys]
    if len(keys) > 1 and (len(fields[0]) != 3 or any(x[::2] != fields[0][::2] for x in fields)):
        raise OptionError(
            f"the layers {keys.item(0)!r} and {keys.item(-1)!r} have no evident order; list all "
            "layers in order in ",
            Option("layers"),
        )
    return np.array([float(x[1]) if len(x) > 1 else 0.0 for x in fields])


def locate_layers(layer_index: NodeIndex, keys: np.ndarray) -> np.ndarray:
    """Return the index of each key, or -1. A time also matches its text and other time types."""
    indices = layer_index.locate(keys, as_text=True)
    if indices.min(initial=0) < 0 and are_times(layer_index.array):
        times = parse_times(layer_index.array)
        if times.is_unique:
            return np.where(indices < 0, times.get_indexer(parse_times(keys)), indices)
    return indices

"""The public attributes of an object as JSON values, for comparison across releases."""

import inspect

import numpy as np
import pandas as pd


def to_json_value(value):
    """Convert arrays, tables and results recursively. Floats are rounded to 9 decimals."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return to_json_value(value.reset_index().to_dict("list"))
    if isinstance(value, np.ndarray | np.generic):
        return to_json_value(value.tolist())
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, set):
        return sorted(map(str, value))
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, float):
        return "nan" if np.isnan(value) else round(value, 9)
    if value is None or value is pd.NA:
        return None
    if isinstance(value, int | str):
        return value
    if hasattr(value, "toarray"):
        return to_json_value(value.toarray())
    return take_snapshot(value)


def take_snapshot(result):
    """Return every public attribute and ``to_*`` conversion that the object defines."""
    snapshot = {}
    for name in dir(result):
        try:
            value = getattr(result, name) if name[0] != "_" and name != "data" else len
        except AttributeError, ValueError:
            continue  # such as the NMI of two covers
        if name.startswith("to_"):
            snapshot[name] = to_json_value(value())
        elif not inspect.isroutine(value):
            snapshot[name] = to_json_value(value)
    return snapshot

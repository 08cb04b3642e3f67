"""A pytest plugin for networkx's test suite that records which tests call the backend."""

import json
import os
from functools import wraps
from pathlib import Path

from nedgraph.interop.networkx_backend import Backend
from nedgraph.interop.networkx_info import get_info

CALLS = {}


def record_calls(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        result = function(*args, **kwargs)
        CALLS.setdefault(function.__name__, []).append(os.environ["PYTEST_CURRENT_TEST"])
        return result

    return staticmethod(wrapper)


def pytest_configure():
    for name in get_info()["functions"]:
        setattr(Backend, name, record_calls(getattr(Backend, name)))


def pytest_unconfigure():
    Path("calls.json").write_text(json.dumps(CALLS))

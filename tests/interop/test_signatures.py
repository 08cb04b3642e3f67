import inspect
from importlib import import_module

import pytest


@pytest.mark.parametrize("name", ["plot", "scanpy", "sklearn"])
def test_public_callables_have_evaluable_signatures(name):
    if name == "sklearn":
        pytest.importorskip("sklearn")
    module = import_module(f"nedgraph.{name}")
    for public_name in module.__all__:
        assert inspect.signature(getattr(module, public_name)).parameters

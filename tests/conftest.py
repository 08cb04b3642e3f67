from importlib import import_module
from importlib.util import find_spec

from hypothesis import settings

# Property tests draw the same examples in every run, and a busy machine does not fail them.
settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")

# faiss and infomap share SWIG's type table, and infomap crashes if faiss is imported after it.
if find_spec("faiss") and find_spec("infomap"):
    import_module("faiss")

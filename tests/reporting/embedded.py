"""Read the content of a rendered report."""

import base64
import json
import re
import zlib
from itertools import accumulate


def read_embedded(page, name):
    text = re.search(rf'<script id="{name}"[^>]*>(.*?)</script>', page.html)[1]
    return json.loads(text if name == "data" else zlib.decompress(base64.b64decode(text)))


def get_visible_text(page):
    body = page.html.partition("<main>")[2].partition("</main>")[0]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def read_edges(page):
    """Return the embedded edge list as a dict from vertex pairs to weights."""
    content = read_embedded(page, "edges")
    sources, targets = (list(accumulate(content[f"{end}_deltas"])) for end in ("source", "target"))
    weights = content["weights"] or [1] * len(sources)
    edges = dict(zip(map(frozenset, zip(sources, targets, strict=True)), weights, strict=True))
    assert len(edges) == len(sources)
    return edges

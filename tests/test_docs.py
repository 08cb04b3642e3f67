"""Every example in the docstrings, the README and the manual runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shutil
import textwrap
from pathlib import Path

import pytest

import nedgraph

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = ["nedgraph"] + [
    module.name
    for module in pkgutil.walk_packages(nedgraph.__path__, "nedgraph.")
    if not module.name.endswith("__main__")
]
FENCE = re.compile(r"^( *)```(?:python|pycon)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# A page runs up to the first of these that it imports and that is not installed.
PEERS = {"anndata", "scanpy"}
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (nedgraph, nedgraph.io, nedgraph.plot, nedgraph.scanpy, nedgraph.sklearn)
    for name in module.__all__
}
# These implement a published method.
PUBLISHED = [
    "compare",
    "dfc",
    "importance",
    "infomap",
    "leiden",
    "linkage",
    "modularity",
    "nedindex",
    "plot.flow",
    "roles",
    "score",
]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def check(example):
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    failed, _ = runner.run(example, out=report.append, clear_globs=False)
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    # An example gets no names from its module: it must run as a reader would paste it.
    for example in doctest.DocTestFinder().find(importlib.import_module(name), globs={}):
        if any("anndata" in statement.source for statement in example.examples):
            pytest.importorskip("anndata")
        check(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for match in FENCE.finditer(text):
        source, line = textwrap.dedent(match[2]), text.count("\n", 0, match.start(2))
        for peer in PEERS.intersection(re.findall(r"^(?:from|import) (\w+)", source, re.MULTILINE)):
            pytest.importorskip(peer)
        if source.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), line)
            example.globs = namespace
            check(example)
        else:
            exec(compile("\n" * line + source, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", read_prose(page))
    assert [
        link for link in links if is_broken(page.parent / (link[0] or page.name), link[1])
    ] == []


def test_pages_that_the_code_names_exist():
    sources = [
        ROOT / "pyproject.toml",
        *(ROOT / "nedcore").rglob("*.p[xy][dx]"),
        *(
            p
            for folder in ("python", "benchmarks", "examples")
            for p in (ROOT / folder).rglob("*.py")
        ),
    ]
    text = "\n".join(source.read_text(encoding="utf-8") for source in sources)
    links = re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", text)
    assert links
    assert [link for link in links if is_broken(ROOT / link[0], link[1])] == []


def is_broken(target, anchor):
    return not target.exists() or (anchor != "" and anchor not in list_anchors(target))


def read_prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES if page.name != "README.md"]
    assert [path for path in paths if f"]({path})" not in readme] == []


def has_section(name, title):
    return f"\n{title}\n{'-' * len(title)}\n" in inspect.getdoc(PUBLIC[name])


def test_every_public_name_is_documented():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []


def test_every_public_function_says_what_it_returns():
    returning = [
        name
        for name, value in PUBLIC.items()
        if inspect.isfunction(value) and value.__annotations__["return"] not in (None, "None")
    ]
    assert [name for name in returning if not has_section(name, "Returns")] == []


def test_published_methods_cite_their_source():
    assert [name for name in PUBLISHED if not has_section(f"nedgraph.{name}", "References")] == []

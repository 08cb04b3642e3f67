"""Render the page's templates, with the stylesheet, scripts and Plotly inlined."""

import math
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

from nedgraph._utils.text import escape_text, pluralize

_EPSILON = 1e-12  # Smaller scores are rounding errors.


def require_extra() -> None:
    """Raise an error with the install command if Jinja or Plotly is missing."""
    for name in ("jinja2", "plotly"):
        if find_spec(name) is None:
            message = f"a report requires {name}: pip install 'nedgraph[report]'"
            raise ModuleNotFoundError(message, name=name)


def read_plotly_script() -> str:
    """Return plotly.js, with its license, from the installed package."""
    return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


def render_template(name: str, /, **values: Any) -> str:
    """Return a template's HTML. Values are escaped unless the template marks them as safe."""
    return _create_environment().get_template(name).render(values)


@cache
def _create_environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        pluralize=pluralize,
        escape_text=escape_text,
        number="{:,}".format,
        score=_format_score,
        p_value=_format_p_value,
    )
    return environment


def _format_p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _format_score(value: float | None, spec: str = ".3f") -> str:
    if value is None or math.isnan(value):
        return "–"
    return "<0.001" if spec == ".3f" and _EPSILON < value < 0.0005 else format(value, "z" + spec)

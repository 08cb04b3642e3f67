"""Print the build and run requirements of pyproject.toml, with those of the named extras."""

import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

METADATA = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))
PROJECT = METADATA["project"]


def expand_extras(extras: list[str]) -> Iterator[str]:
    """Yield the extras' requirements, and those of the extras that they name."""
    for extra in extras:
        for requirement in PROJECT["optional-dependencies"][extra.strip()]:
            name, _, nested = requirement.partition("[")
            if name == PROJECT["name"]:
                yield from expand_extras(nested.rstrip("]").split(","))
            else:
                yield requirement


requirements = [*METADATA["build-system"]["requires"], *PROJECT["dependencies"]]
print(*requirements, *expand_extras(sys.argv[1:]), sep="\n")

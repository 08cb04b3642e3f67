"""The error type of the file readers."""

from typing import Any

from nedgraph._utils.errors import OptionError


class FileError(OptionError):
    """A file is invalid or ambiguous. ``line`` counts from 1, and is None if unknown.

    ``problem`` is text, or a tuple of text and the options that it names.
    """

    def __init__(
        self, problem: str | tuple[object, ...], line: int | None = None, path: str | None = None
    ) -> None:
        self.parts = (problem,) if isinstance(problem, str) else problem
        self.problem, self.line, self.path = "".join(map(str, self.parts)), line, path
        location = ", ".join(filter(None, [path, f"line {line}" if line else ""]))
        super().__init__(location and f"{location}: ", *self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts, self.line, self.path)


def truncate_repr(text: str) -> str:
    """Return the ``repr`` of ``text``, truncated for use in a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")

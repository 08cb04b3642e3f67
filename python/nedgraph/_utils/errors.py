"""Errors whose messages refer to options, which the CLI formats as command-line flags."""

from collections.abc import Callable
from typing import NamedTuple


class Option(NamedTuple):
    """A keyword argument in an error message: its name and, optionally, a suggested value."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        if self.value is ...:
            return f"{self.name}="
        literal = f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        return f"{self.name}={literal}"


class OptionError(ValueError):
    """A ValueError whose message is the concatenation of strings and ``Option`` objects.

    >>> from nedgraph._utils.errors import Option, OptionError
    >>> str(OptionError("the matrix is not symmetric; pass ", Option("directed", True)))
    'the matrix is not symmetric; pass directed=True'
    """

    @property
    def option(self) -> str | None:
        """The name of the first option in the message."""
        return next((part.name for part in self.args if isinstance(part, Option)), None)

    def format_message(self, format_option: Callable[[Option], str]) -> str:
        """Return the message, with each option formatted by ``format_option``."""
        return "".join(
            format_option(part) if isinstance(part, Option) else str(part) for part in self.args
        )

    def __str__(self) -> str:
        # A leading option without a value is the message's subject, so it has no "=".
        return self.format_message(
            lambda part: part.name if part is self.args[0] and part.value is ... else str(part)
        )

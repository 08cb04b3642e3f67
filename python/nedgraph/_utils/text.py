"""Escaping and formatting of user-supplied text for terminals and plots."""

import re

# Control codes, line separators, bidirectional overrides, surrogates and noncharacters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_text(value: object, width: int | None = None) -> str:
    """Return ``str(value)`` with unprintable characters escaped, truncated to ``width``."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))
    return text if width is None or len(text) <= width else text[: width - 3] + "..."


def escape_lines(text: str) -> str:
    """Escape unprintable characters other than newlines and tabs."""
    return _UNPRINTABLE.sub(
        lambda match: match[0] if match[0] in "\n\t" else escape_text(match[0]), text
    )


def pluralize(count: int, singular: str, plural: str | None = None) -> str:
    """Format a count with its noun: "1 edge", "1,200 edges"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"

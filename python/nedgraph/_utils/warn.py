"""Warnings about the caller's input."""

import os
import warnings

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__))


def warn_caller(message: str) -> None:
    """Issue a warning that is attributed to the first frame outside the package."""
    warnings.warn(message, skip_file_prefixes=(_PACKAGE_DIRECTORY,), stacklevel=2)

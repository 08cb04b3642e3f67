"""The nested elements of XML or GML, with their attributes in columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from nedcore.text.tree import find_ancestors
from nedgraph.io.formats.records import Column, merge_columns
from nedgraph.io.formats.strings import make_strings, wrap_strings


@dataclass(frozen=True)
class Tree:
    """A file's content and the result of its scanner. Elements are numbered in preorder."""

    content: bytes
    offsets: np.ndarray
    tags: np.ndarray
    parents: np.ndarray
    tag_codes: dict[str, int]
    columns: dict[str, dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]]

    def has_tag(self, tag: str) -> np.ndarray:
        """Return whether each element has ``tag``."""
        return self.tags == self.tag_codes.get(tag, -1)

    def find_enclosing(self, tag: str) -> np.ndarray:
        """Return each element's nearest ancestor with ``tag``, or -1."""
        return find_ancestors(self.parents, self.has_tag(tag).view(np.uint8))

    def select(self, tag: str, mask: np.ndarray | bool = True) -> Elements:
        """Return the elements with ``tag`` for which ``mask`` is true."""
        return Elements(self, tag, np.flatnonzero(self.has_tag(tag) & mask))


@dataclass(frozen=True)
class Elements:
    """A table with a row for each of some elements with one tag."""

    tree: Tree
    tag: str
    indices: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each element of the tree, or -1. The last entry maps element -1 to -1."""
        rows = np.full(len(self.tree.parents) + 1, -1, np.int32)
        rows[self.indices] = np.arange(len(self))
        return rows

    @property
    def parents(self) -> np.ndarray:
        """The parent element of each row."""
        return self.tree.parents.take(self.indices)

    def get_line(self, row: int) -> int:
        """Return the line on which a row's element starts."""
        return 1 + self.tree.content.count(b"\n", 0, self.tree.offsets[self.indices[row]])

    def get_column(self, name: str) -> Column:
        """Return the attribute ``name`` as a sparse column."""
        if name not in self.tree.columns.get(self.tag, ()):
            return Column(np.empty(0, np.int32), make_strings([]))
        elements, offsets, data = self.tree.columns[self.tag][name]
        return Column(elements, wrap_strings(offsets, data)).remap_rows(self.rows)

    def get_values(self, *names: str, default: str | None = None) -> pa.Array:
        """Return each row's value of the first of ``names`` that it has, or ``default``."""
        return merge_columns(list(map(self.get_column, names[::-1])), len(self), default)

"""Lines as rows with a variable number of fields, for Pajek, METIS, SIF and adjacency lists."""

import re
from collections.abc import Buffer, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nedcore.text.fields import split_lines
from nedgraph._utils.string_array import StringArray
from nedgraph.io.formats import strings
from nedgraph.io.formats.strings import find_first, parse_count, take_strings
from nedgraph.io.source import FileError

BLOCK_SIZE = 1 << 19  # in bytes; it bounds the temporary arrays
_NEWLINE = re.compile(rb"\n")


@dataclass(frozen=True, slots=True)
class Rows:
    """Row k is on ``lines[k]``, and has ``sizes[k]`` fields from the index ``starts[k]``."""

    fields: StringArray
    integers: np.ndarray  # the value of each field, or NaN if it is not an integer
    starts: np.ndarray
    sizes: np.ndarray
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def get_line(self, row: int) -> int:
        """Return the line number of a row."""
        return int(self.lines[row])

    def get_text(self, row: int) -> str:
        """Return the fields of a row, joined by spaces."""
        return " ".join(self.filter(np.arange(len(self)) == row).explode()[0].get_texts(0))

    def get_texts(self, index: int) -> list[str]:
        """Return the field at ``index`` as Python strings."""
        offsets, data = self.fields.offsets, self.fields.data.tobytes()
        starts, ends = (offsets[self.starts + i].tolist() for i in (index, index + 1))
        return [data[start:end].decode() for start, end in zip(starts, ends, strict=True)]

    def get_column(self, index: int) -> strings.Strings:
        """Return the field at ``index``, which every row must have."""
        return take_strings(strings.wrap_strings(*self.fields), self.starts + index)

    def get_bytes(self, index: int, position: Literal[0, -1]) -> np.ndarray:
        """Return the first or last byte of the field at ``index``."""
        offsets, data = self.fields
        return data.take(offsets.take(self.starts + (index - position)) + position)

    def filter(self, mask: np.ndarray) -> Rows:
        """Return the rows where ``mask`` is true."""
        if mask.all():
            return self
        return replace(
            self, starts=self.starts[mask], sizes=self.sizes[mask], lines=self.lines[mask]
        )

    def skip_fields(self, count: int | np.ndarray) -> Rows:
        """Return the rows without their first ``count`` fields."""
        return replace(self, starts=self.starts + count, sizes=np.maximum(self.sizes - count, 0))

    def explode(self, width: int = 1) -> tuple[Rows, np.ndarray]:
        """Return a new row for each ``width`` fields, and the index of its original row."""
        counts = self.sizes // width
        parents = np.repeat(np.arange(len(self), dtype=np.int32), counts)
        shifts = self.starts - width * (np.cumsum(counts) - counts)
        starts = shifts.take(parents) + width * np.arange(len(parents))
        sizes = np.broadcast_to(width, len(parents))
        return replace(self, starts=starts, sizes=sizes, lines=self.lines.take(parents)), parents

    def parse_numbers(self, index: int, role: str = "the weight") -> np.ndarray:
        """Return the field at ``index`` as float64. ``role`` describes it in error messages."""
        if not np.isnan(numbers := self.integers.take(self.starts + index)).any():
            return numbers
        return strings.parse_numbers(self.get_column(index), self.get_line, role)

    def parse_vertices(self, index: int, n: int, ignore_sign: bool = False) -> np.ndarray:
        """Convert the vertex number at ``index``, from 1 to n, to an int32 index."""
        numbers = self.integers.take(self.starts + index)
        numbers = abs(numbers) if ignore_sign else numbers
        if (row := find_first(~((numbers >= 1) & (numbers <= n)))) is not None:
            line = self.get_line(row)
            number = parse_count(self.get_texts(index)[row], line, "a vertex number")
            raise FileError(f"there is no vertex {number}: they are numbered from 1 to {n}", line)
        return numbers.astype(np.int32) - 1


def split_rows(
    content: Buffer, comment_markers: bytes, line: int = 1, quotes: bool = False, tabs: bool = False
) -> Iterator[Rows]:
    """Yield at least one block of rows, with blank lines but no comments. See ``split_lines``."""
    data, start = np.frombuffer(content, np.uint8), 0
    while start <= len(data):
        newline = _NEWLINE.search(content, start + BLOCK_SIZE)
        end = newline.start() if newline else len(data)
        block = data[start:end]
        offsets, text, integers, starts, sizes = split_lines(block, comment_markers, quotes, tabs)
        lines = np.arange(line, line + len(starts))
        yield Rows(StringArray(offsets, text), integers, starts, sizes, lines).filter(sizes >= 0)
        start, line = end + 1, line + len(starts)

"""Dictionary-encode text columns block by block, without a Python string per row."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nedcore.text.dictionary import Vocabulary, parse_integers
from nedgraph._utils.factorize import factorize
from nedgraph._utils.string_array import StringArray, sort_by_rank
from nedgraph._utils.warn import warn_caller
from nedgraph.io.errors import truncate_repr
from nedgraph.io.names import (
    clean_fields,
    describe_similar_names,
    expand_exponents,
    find_suspect_name,
    infer_name_type,
    report_suspect_row,
)


class GrowableArray:
    """An array that is resized in place. Concatenating blocks would fragment the heap."""

    def __init__(self, dtype: Any) -> None:
        self._array, self._size = np.empty(0, dtype), 0

    def extend(self, values: np.ndarray) -> None:
        """Append ``values``, widening the dtype if necessary."""
        self._array = self._array.astype(np.result_type(self._array, values), copy=False)
        start, self._size = self._size, self._size + len(values)
        if self._size > len(self._array):
            self._array.resize(self._size + self._size // 8, refcheck=False)
        self._array[start : self._size] = values

    def release(self) -> np.ndarray:
        """Return the values. The instance must not be used afterward."""
        array = self._array
        del self._array
        array.resize(self._size, refcheck=False)
        return array


class DictionaryEncoder:
    """Accumulates columns that share one dictionary.

    After ``finish``, ``columns`` holds indices into ``texts``. If all fields are canonical
    integers, ``texts`` is None and ``columns`` holds the integers.
    """

    def __init__(self, column_count: int, is_native_name: Callable[[str, list[str]], bool]) -> None:
        self._is_native_name = is_native_name  # whether a suspect name only causes a warning
        self._buffers = [GrowableArray(np.int32) for _ in range(column_count)]
        self._vocabulary: Vocabulary | None = None
        self._ranks: np.ndarray | None = None  # the sort order of ``texts``, if all are distinct
        self.columns: list[np.ndarray] = []
        self.texts: list[str] | None = None

    def extend(self, blocks: Sequence[np.ndarray | StringArray]) -> None:
        """Append one block of integers or text to each column."""
        if self._vocabulary is None:
            parsed = [parse_integers(*x) if isinstance(x, StringArray) else x for x in blocks]
            integers = [block for block in parsed if block is not None]
            if len(integers) == len(blocks):
                blocks = integers
            else:
                previous = [buffer.release() for buffer in self._buffers]
                self._buffers = [GrowableArray(np.int32) for _ in previous]
                self._vocabulary = Vocabulary()
                self.extend(previous)
        for buffer, block in zip(self._buffers, blocks, strict=True):
            buffer.extend(self._encode_block(block))

    def _encode_block(self, block: Any) -> np.ndarray:
        if self._vocabulary is None:
            return block
        if isinstance(block, StringArray):
            return self._vocabulary.encode(*block)
        (codes,), values = factorize(block)
        return self._encode_block(StringArray.from_strings(list(map(str, values.tolist()))))[codes]

    def finish(self) -> None:
        """Set ``columns`` and ``texts``."""
        self.columns = [buffer.release() for buffer in self._buffers]
        if self._vocabulary is not None:
            fields = self._vocabulary.get_strings()
            self.texts = clean_fields(fields)
            self._ranks = self._vocabulary.compute_ranks() if self.texts == fields else None
            self._vocabulary = None

    def find_row(self, text: str) -> int:
        """Return the first row in which a column has ``text``."""
        is_match = np.array([candidate == text for candidate in self.texts or ()])
        return int(np.logical_or.reduce([is_match[codes] for codes in self.columns]).argmax())

    def validate_names(
        self, get_line: Callable[[int], int], is_quoted: bool, is_na_missing: bool, warn: bool
    ) -> None:
        """Raise or ``warn`` for a name that is probably an export artifact.

        Unless ``is_quoted``, integers in exponent notation are expanded first.
        """
        if self.texts is None:
            return
        suspect = None
        if not is_quoted:
            if (expanded := expand_exponents(self.texts)) is not self.texts:
                self.texts, self._ranks = expanded, None
                return
            suspect = find_suspect_name(self.texts)
            if not suspect and (message := describe_similar_names(self.texts)):
                warn_caller(message)
        if is_na_missing and "NA" in self.texts:
            suspect = "NA", "a missing-value marker, because it is not quoted"
        if suspect is not None:
            name, reason = suspect
            problem, line = (
                f"{truncate_repr(name)} is probably {reason}",
                get_line(self.find_row(name)),
            )
            report_suspect_row(problem, line, warn or self._is_native_name(name, self.texts))

    def sort_names(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Return an int32 code array per column, and the sorted distinct names."""
        columns, self.columns = self.columns, []
        if self.texts is None:
            return factorize(*columns)
        if self._ranks is None:
            (ranks,), names = factorize(infer_name_type(self.texts))
        else:
            ranks, names = self._ranks, sort_by_rank(self.texts, self._ranks)
        return [ranks[columns.pop(0)] for _ in range(len(columns))], names

    def decode_column(self, convert: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """Return the only column, as int64 or with ``convert`` applied to its dictionary."""
        if self.texts is None:
            return self.columns[0].astype(np.int64)
        return convert(self.texts)[self.columns[0]]

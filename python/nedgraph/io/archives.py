"""Extract the file in a zip archive, or a workbook's sheet as text."""

import csv
import io
import os
import re
import zipfile
import zlib
from contextlib import suppress
from typing import IO, Any, NamedTuple

from nedgraph._utils.errors import Option, OptionError
from nedgraph.graph.columns import format_names
from nedgraph.io.errors import FileError

# An archive may expand to MAX_EXPANSION times its size, plus EXTRA_BYTES.
MAX_EXPANSION = 100
EXTRA_BYTES = 100_000_000
MAX_CELLS = 50_000_000  # Calamine allocates the bounding rectangle of a sheet's nonempty cells.
CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)

_MAX_EXACT_INTEGER = 1e15  # Spreadsheets store 15 significant digits.
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DOCUMENTATION_SHEET = re.compile(r"read ?me|notes?|about|info|legend|description|cover", re.I)
_NONEMPTY_CELL = re.compile(rb""" r=["']([A-Z]{1,9})(\d{1,18})["'][^<>]{0,200}+(?<!/)>(?!</)""")


class Content(NamedTuple):
    """An extracted stream, with its member name or, for a sheet, its field separator."""

    stream: IO[bytes]
    name: str | None = None
    separator: str | None = None


def extract_content(file: IO[bytes], sheet: str | int | None, sheet_pattern: str) -> Content:
    """Extract the only member or the selected sheet. Return SciPy's .npz unchanged."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(2) != b"PK":
        return _convert_sheet(file, sheet, sheet_pattern)
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MAC)", name)]
    if any(name.endswith(".npy") for name in names):
        file.seek(0)
        return Content(file)
    expanded_size = sum(member.file_size for member in archive.infolist())
    if expanded_size > MAX_EXPANSION * size + EXTRA_BYTES:
        raise FileError(
            f"the file unpacks to {expanded_size:,} bytes; the limit is {MAX_EXPANSION} times its "
            f"size and {EXTRA_BYTES:,} more. Extract it first, or save the sheet as CSV"
        )
    if _WORKBOOK_MEMBERS.intersection(names):
        for member in archive.infolist():
            _check_cell_range(archive.open(member))
        return _convert_sheet(file, sheet, sheet_pattern)
    if len(names) != 1:
        raise FileError(f"a zip must hold one file; extract one of {format_names(names)}")
    return Content(archive.open(names[0]), names[0])


def _check_cell_range(member: IO[bytes]) -> None:
    """Raise if a sheet exceeds ``MAX_CELLS``. Reading also verifies the member's declared size."""
    row_count = column_count = 0
    overlap = b""
    while chunk := member.read(1 << 21):
        if cells := _NONEMPTY_CELL.findall(overlap + chunk):
            letters, numbers = zip(*cells, strict=True)
            row_count = max(row_count, *map(int, numbers))
            column_count = max(column_count, *map(_parse_column_letters, set(letters)))
        overlap = chunk[-256:]
    if row_count * column_count > MAX_CELLS:
        size = f"{row_count:,} rows and {column_count:,} columns"
        raise FileError(f"a sheet spans {size}; the limit is {MAX_CELLS:,} cells")


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters[::-1]))


def _convert_sheet(file: IO[bytes], sheet: str | int | None, sheet_pattern: str) -> Content:
    """Convert a sheet to TSV. A merged cell's value is repeated in each of its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        name = _select_sheet(workbook, sheet, sheet_pattern)
        cells = workbook.get_sheet_by_name(name, load_merged_cells=True)
        rows: list[Any] = cells.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise FileError(f"this is not a valid workbook ({error})") from None
    with suppress(CalamineError):  # OpenDocument sheets do not report merged cells.
        for (top, left), (bottom, _) in cells.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_format_cell, row) for row in rows)
    return Content(io.BytesIO(text.getvalue().encode()), separator="\t")


def _format_cell(cell: Any) -> Any:
    if isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer()):
        return int(cell) if abs(cell) < _MAX_EXACT_INTEGER else f"{cell:.14E}"
    return getattr(cell, "value", cell)  # Only an error cell has this attribute.


def _select_sheet(workbook: Any, sheet: str | int | None, sheet_pattern: str) -> str:
    names = workbook.sheet_names
    if sheet is not None and str(sheet) in names:
        return str(sheet)
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if sheet is not None:
        raise OptionError(Option("sheet", sheet), f" is none of the sheets {format_names(names)}")
    if len(names) > 1:
        nonempty = [
            n for n in names if workbook.get_sheet_by_name(n, load_merged_cells=False).height
        ]
        names = [n for n in nonempty if not _DOCUMENTATION_SHEET.fullmatch(n)] or nonempty or names
        pattern = re.compile(rf"(?<![a-z])({sheet_pattern})(s|list)?(?![a-z])", re.I)
        names = list(filter(pattern.search, names)) or names
    if len(names) != 1:
        available = format_names(names)
        raise OptionError("pass ", Option("sheet"), f" with one of the sheets {available}")
    return names[0]

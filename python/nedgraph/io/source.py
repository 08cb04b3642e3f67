"""Open an input file or stream, and decompress and decode it."""

import codecs
import glob
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from io import BytesIO
from typing import Any

from nedgraph._utils.checks import check_node_count
from nedgraph._utils.errors import Option, OptionError
from nedgraph.io.errors import FileError as FileError
from nedgraph.io.errors import truncate_repr as truncate_repr

type PathLike = str | os.PathLike[str]

BLOCK_SIZE = 1 << 21
MAX_UNLISTED_NODES = 10_000_000
COMPRESSORS = {"gz": "gzip", "bz2": "bz2", "xz": "lzma"}

_HEAD_SIZE = 4096
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_HINT = "; pass ", Option("encoding"), " with the encoding of the file"
_XML_ENCODING = re.compile(rb"""\s*+<\?xml[^>]*?encoding\s*+=\s*+["']((?!utf)[\w.-]++)""", re.I)
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY&SY|\x17rE8P)", "lzma": rb"\xfd7zXZ"}
_ARCHIVE_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # zip (also .xlsx and .npz), and .xls
# These directories keep obsolete Parquet files, which only their transaction log identifies.
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}


def split_suffixes(path: PathLike) -> list[str]:
    """Split the lower-case file name at its dots, and drop a compression suffix."""
    parts = os.path.basename(path).lower().split(".")
    return parts[:-1] if len(parts) > 1 and parts[-1] in COMPRESSORS else parts


def check_declared_count(count: int, file_size: int, line: int | None = None) -> None:
    """Raise if a file of ``file_size`` bytes declares an implausible vertex count."""
    if count > file_size + MAX_UNLISTED_NODES:
        limit = f"{MAX_UNLISTED_NODES:,} more than its {file_size:,} bytes"
        raise FileError(f"the file declares {count:,} vertices; the limit is {limit}", line)
    check_node_count(count)


class _PeekableStream:
    """A stream with unlimited lookahead."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.head = self._buffer = stream.read(_HEAD_SIZE)

    def peek(self, size: int) -> bytes:
        self._buffer = self.read(max(size, len(self._buffer)))
        return self._buffer

    def read(self, size: int) -> bytes:
        buffered, self._buffer = self._buffer[:size], self._buffer[size:]
        return buffered + self._stream.read(size - len(buffered))


class Source:
    """The content of a file, which can be read once.

    ``head`` has the first bytes. A zip archive of one file is replaced by that file, and a workbook
    by one sheet as text, delimited by ``separator``. For a directory or a glob pattern,
    ``part_paths`` lists the files.
    """

    def __init__(
        self,
        stream: Any,
        path: PathLike,
        encoding: str | None,
        sheet: str | int | None = None,
        sheet_pattern: str = "",
    ) -> None:
        self.path, self.name_parts = path, split_suffixes(path)
        self.separator: str | None = None
        self.part_paths: list[str] = []
        self.is_plain_file = path != "-" and os.path.isfile(path)
        self._stream = _PeekableStream(stream)
        self._corruption_errors: tuple[type[Exception], ...] = ()
        with self._translate_errors():
            if self._stream.head.startswith(_ARCHIVE_SIGNATURES):
                self._extract_archive(stream, sheet, sheet_pattern)
            for name, signature in _SIGNATURES.items():
                if re.match(signature, self._stream.head):
                    module = import_module(name)
                    codec_error = getattr(module, "LZMAError", zlib.error)
                    self._corruption_errors += (OSError, EOFError, codec_error)
                    self._stream = _PeekableStream(module.open(self._stream))
                    self.is_plain_file = False
                    break
        if sheet is not None and self.separator is None:
            raise OptionError(Option("sheet"), " is for workbooks, and this file is not one")
        self.head: bytes = self._stream.head
        if encoding is None and (declaration := _XML_ENCODING.match(self.head)):
            encoding = declaration[1].decode()
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise OptionError(Option("encoding", encoding), " is not a known encoding") from None
        if encoding or self.separator:
            self.encoding = codecs.lookup("utf-8" if self.separator else str(encoding)).name

    def _extract_archive(self, stream: Any, sheet: str | int | None, sheet_pattern: str) -> None:
        from nedgraph.io import archives

        self._corruption_errors = archives.CORRUPTION_ERRORS
        file = stream if self.is_plain_file else BytesIO(b"".join(self.iter_chunks()))
        stream, name, self.separator = archives.extract_content(file, sheet, sheet_pattern)
        self._stream, self.is_plain_file = _PeekableStream(stream), False
        self.name_parts = split_suffixes(name) if name else self.name_parts

    @cached_property
    def encoding(self) -> str:
        """The encoding of the first block, unless the caller or the file declares one."""
        from charset_normalizer import from_bytes

        sample = self.peek(BLOCK_SIZE)
        size = len(sample)  # A full block is cut after two aligned ASCII bytes, between characters.
        while len(sample) >= BLOCK_SIZE and not sample[size - 2 : size].isascii():
            size -= 2
        # A table is not prose: chunk_size=0 disables the language statistics.
        match = from_bytes(
            sample[:size], 1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise FileError(("the text is not UTF-8, UTF-16 or Windows-1252", *_ENCODING_HINT))
        return codecs.lookup(match.encoding).name

    @cached_property
    def opening(self) -> str:
        """The decoded ``head``, with ``\\n`` for line terminators."""
        return self.head.decode(self.encoding, "replace").lstrip("\ufeff").replace("\r", "\n")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except self._corruption_errors as error:
            raise FileError(f"the compressed data is damaged or cut short ({error})") from None

    def peek(self, size: int) -> bytes:
        """Return at least the next ``size`` bytes, if available, without consuming them."""
        with self._translate_errors():
            return self._stream.peek(size)

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the bytes in blocks of ``BLOCK_SIZE``."""
        with self._translate_errors():
            while chunk := self._stream.read(BLOCK_SIZE):
                yield chunk

    def iter_text(self) -> Iterator[str]:
        """Yield the decoded text in chunks, without a byte-order mark."""
        problem = f"the text is not {self.encoding.upper()}"
        try:
            for index, text in enumerate(codecs.iterdecode(self.iter_chunks(), self.encoding)):
                if "\0" in text:
                    raise FileError((f"{problem}, or is binary: it has a NUL", *_ENCODING_HINT))
                yield text if index else text.lstrip("\ufeff")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                problem += f" at {error.object[max(0, error.start - 12) : error.end + 8]!r}"
            raise FileError((problem, *_ENCODING_HINT)) from None

    def content(self) -> bytes:
        """Return the whole text in UTF-8, with ``\\n`` for line terminators."""
        buffer = BytesIO()
        buffer.writelines(map(str.encode, self.iter_text()))  # join would hold the text twice
        content = buffer.getvalue()
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return content


@contextmanager
def open_source(
    path: PathLike, encoding: str | None, sheet: str | int | None = None, sheet_pattern: str = ""
) -> Iterator[Source]:
    """Open a file, a directory of Parquet files, a glob pattern, or standard input for "-".

    A ``ValueError`` in the block becomes a ``FileError`` with the path. Without ``sheet``, a
    workbook's sheet is the only one, or the one whose name has a word that ``sheet_pattern``
    matches.
    """
    path = os.fspath(path)
    try:
        with ExitStack() as stack:
            part_paths = [] if path == "-" else _list_part_paths(path)
            first_path = part_paths[0] if part_paths else path
            stream = (
                sys.stdin.buffer if path == "-" else stack.enter_context(open(first_path, "rb"))
            )
            source = Source(stream, first_path, encoding, sheet, sheet_pattern)
            if len(part_paths) > 1 and not source.head.startswith(b"PAR1"):
                source = Source(_concatenate_text(part_paths, encoding), first_path, "utf-8")
            source.path, source.part_paths = path, part_paths
            yield source
    except ValueError as error:
        name = "standard input" if path == "-" else path
        if isinstance(error, FileError):
            raise FileError(error.parts, error.line, name) from None
        problem = error.args if isinstance(error, OptionError) else str(error)
        raise FileError(problem, None, name) from None


def _list_part_paths(path: str) -> list[str]:
    """Return the nonempty files of a Parquet directory or a glob pattern, in natural order."""
    if os.path.isdir(path):
        paths = glob.glob("**", root_dir=path, recursive=True)
        # Writers prefix temporary directories with an underscore.
        paths = [p for p in paths if not re.search(r"(^|[/\\])_[^=/\\]*+([/\\]|$)", p)]
        paths = [os.path.join(path, p) for p in paths if p.endswith((".parquet", ".parq", ".pq"))]
        for directory, format in _TABLE_LOGS.items():
            if paths and os.path.isdir(os.path.join(path, directory)):
                problem = f"this is a {format} table, whose directory may include removed files"
                raise FileError(f"{problem}. Load it with a {format} reader and pass the table")
    else:
        paths = [] if os.path.lexists(path) else glob.glob(path, recursive=True)
    paths = [p for p in paths if os.path.isfile(p) and os.path.getsize(p)]
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda match: match[0].zfill(20), p))


def _concatenate_text(paths: list[str], encoding: str | None) -> BytesIO:
    contents = []
    for path in paths:
        with open(path, "rb") as file:
            contents.append(Source(file, path, encoding).content().removesuffix(b"\n"))
    return BytesIO(b"\n".join(contents))

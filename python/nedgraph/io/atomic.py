"""Write files atomically, so that a failure leaves the previous file intact."""

import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO, Any

from nedgraph.io.source import COMPRESSORS, PathLike

_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_temporary_paths: set[str] = set()  # removed if a signal terminates the process


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise if ``path`` is not writable, or is the same file as one of ``inputs``."""
    name = os.fspath(path)
    if name == "-":
        return
    if not name:
        raise ValueError("the name of the file to write is empty")
    if os.path.isdir(name):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    if not os.path.isdir(os.path.dirname(name) or "."):
        raise FileNotFoundError(errno.ENOENT, "No such directory", os.path.dirname(name))
    directory = os.path.dirname(os.path.realpath(name))
    if not _is_stream(name) and not os.access(directory, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), directory)
    if os.path.isfile(name):
        for input_path in inputs:
            if (
                input_path != "-"
                and os.path.exists(input_path)
                and os.path.samefile(name, input_path)
            ):
                raise ValueError(f"{name} is also an input; write to another file")
        if not os.access(name, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)


@contextmanager
def atomic_write(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces ``path`` only if the block raises no error.

    ``"-"`` is standard output. A name that ends in .gz, .bz2 or .xz is compressed. A link is
    followed, and an old file's permissions are kept. A path among ``inputs`` is refused.
    """
    check_output(path, inputs)
    compressor = COMPRESSORS.get(os.path.splitext(path)[1][1:].lower())
    with _open_replacement(os.fspath(path)) as file:
        if compressor is None:
            yield file
            return
        module = import_module(compressor)
        # gzip would record the time and the temporary name.
        is_gzip = compressor == "gzip"
        with (
            module.GzipFile("", "wb", 6, file, 0) if is_gzip else module.open(file, "wb") as stream
        ):
            yield stream


def _is_stream(path: str) -> bool:
    """Return whether ``path`` is a pipe or a device, which cannot be replaced."""
    return path == "/dev/stdout" or (os.path.exists(path) and not os.path.isfile(path))


class _TextOutput:
    """Adapts a standard output without a binary buffer, as in a notebook, to UTF-8 bytes."""

    def write(self, data: bytes) -> int:
        return sys.stdout.write(bytes(data).decode())


@contextmanager
def _remove_on_signal(temporary_path: str) -> Iterator[None]:
    """Remove a file if a signal terminates the process, which skips ``finally`` blocks.

    Only the main thread can install handlers. Existing handlers are not replaced.
    """

    def handle_signal(number: int, _: object) -> None:
        for name in list(_temporary_paths):
            with suppress(OSError):
                os.unlink(name)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    signals = [s for s in _TERMINATION_SIGNALS if is_main and signal.getsignal(s) == signal.SIG_DFL]
    _temporary_paths.add(temporary_path)
    try:
        for number in signals:
            signal.signal(number, handle_signal)
        yield
    finally:
        _temporary_paths.discard(temporary_path)
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _open_replacement(path: str) -> Iterator[Any]:
    if path == "-":
        sys.stdout.flush()
        yield getattr(sys.stdout, "buffer", None) or _TextOutput()
        sys.stdout.flush()
        return
    if _is_stream(path):
        with open(path, "ab") as file:
            yield file
        return
    target = os.path.realpath(path)
    temporary_path = os.path.join(os.path.dirname(target), f".nedgraph-{os.urandom(8).hex()}.tmp")
    try:
        with _remove_on_signal(temporary_path), open(temporary_path, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary_path, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            os.replace(temporary_path, target)
    except OSError as error:
        if error.filename == temporary_path:
            raise OSError(error.errno, error.strerror, path) from None
        raise
    finally:
        with suppress(OSError):
            os.unlink(temporary_path)

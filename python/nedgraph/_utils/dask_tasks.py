"""Run Dask tasks on the current ``Client``, or without one on this machine, out of core.

A cluster keeps intermediate results as futures, which Dask spills and recomputes. Dask's local
schedulers never spill, so without a cluster they are files in a temporary directory.
"""

import errno
import pickle
import warnings
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import pandas as pd
import partd
import pyarrow as pa
from dask.base import get_scheduler
from dask.delayed import Delayed, delayed

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import is_instance
from nedgraph._utils.thread_pool import count_workers

type Handle = Any  # Keeps a stored value alive.

_FAN_IN = 4
_POLL_SECONDS = 0.1
_MAX_DEFAULT_THREADS = 8  # Each thread has the working memory of one task.
_BINARY_TYPE = pd.ArrowDtype(pa.large_binary())  # Dask would convert an object column to text.
_MESSAGE_SCHEMA = {"receiver": "i8", "sender": "i8", "payload": _BINARY_TYPE}


def broadcast_value(value: Any) -> Delayed:
    """Wrap ``value`` so that each worker fetches it once. It survives the loss of a worker."""
    return delayed(value, name=f"shared-{uuid4().hex}", traverse=False)


class Session(ABC):
    """The computations and stored values of one call. No result depends on the task order."""

    def __init__(self, pool: ThreadPool) -> None:
        self.pool, self._progress_goal, self._progress_step = pool, 0.0, 1.0

    def set_progress_goal(self, goal: float, step: float = 1.0) -> None:
        """Let each later computation advance by ``step`` times the remaining way to ``goal``."""
        self._progress_goal, self._progress_step = goal, step

    def reduce_tree(self, leaves: list[Delayed], merge: Callable[..., Any]) -> Any:
        """Compute ``leaves`` and merge them in a fixed tree, so that rounding is deterministic."""
        level = leaves
        while len(level) > 1:
            level = [delayed(merge)(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        # Sentinels track the progress: requesting a leaf itself would pin its result in memory.
        return self.compute_tasks([*level, *map(delayed(callable), leaves)])[0]

    @abstractmethod
    def compute_tasks(self, tasks: list[Delayed]) -> list[Any]:
        """Return the results of ``tasks``."""

    @abstractmethod
    def store_results(
        self, tasks: list[Delayed], value_count: int
    ) -> tuple[list[Any], list[list[Handle]]]:
        """Run tasks that return (summary, *values). Return the summaries and value handles."""

    @abstractmethod
    def load_value(self, handle: Handle) -> Any:
        """Return a stored value as an argument for a delayed function."""

    @abstractmethod
    def shuffle_messages(self, senders: list[Delayed], receiver_count: int) -> list[Delayed]:
        """Transpose lists with a message per receiver. Each result may be computed only once."""

    def map_values(
        self, function: Callable[..., Any], handles: Sequence[Handle], *arguments: Any
    ) -> list[Any]:
        """Return ``function(value, *arguments)`` for each stored value."""
        shared, call = broadcast_value(arguments), delayed(_call_function)
        return self.compute_tasks([call(self.load_value(h), function, shared) for h in handles])

    def _make_reporter(self) -> Callable[[float], None]:
        """Return a function that reports the completed fraction of the next computation."""
        start = self.pool.progress
        span = self._progress_step * (self._progress_goal - start)
        return lambda fraction: self.pool.report_progress(start + span * fraction)


def _call_function(value: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(value, *arguments)


class _LocalSession(Session):
    def __init__(self, pool: ThreadPool, directory: Path, executor: ThreadPoolExecutor) -> None:
        super().__init__(pool)
        self._directory, self._executor = directory, executor

    def compute_tasks(self, tasks: list[Delayed]) -> list[Any]:
        report = self._make_reporter()

        def report_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            report(len(state["finished"]) / len(state["dependencies"]))

        callbacks = [(None, None, None, report_task, None)]
        return list(dask.compute(*tasks, pool=self._executor, callbacks=callbacks))

    def store_results(
        self, tasks: list[Delayed], value_count: int
    ) -> tuple[list[Any], list[list[Handle]]]:
        files = [[_TemporaryFile(self._directory) for _ in range(value_count)] for _ in tasks]
        writes = [
            delayed(_write_values)(task, *(file.path for file in row))
            for task, row in zip(tasks, files, strict=True)
        ]
        return self.compute_tasks(writes), files

    def load_value(self, handle: Handle) -> Delayed:
        return delayed(_read_value)(handle.path)

    def shuffle_messages(self, senders: list[Delayed], receiver_count: int) -> list[Delayed]:
        # Dask's own disk shuffle uses the same store, but behind a memory buffer of 2 GB.
        store = broadcast_value(partd.Pickle(str(self._directory / uuid4().hex)))
        self.compute_tasks(
            [delayed(_append_messages)(store, i, messages) for i, messages in enumerate(senders)]
        )
        return [delayed(_pop_messages)(store, i, len(senders)) for i in range(receiver_count)]


class _TemporaryFile:
    """A unique path, whose file is deleted with this object."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / uuid4().hex
        weakref.finalize(self, self.path.unlink, missing_ok=True)


def _write_values(result: tuple[Any, ...], *paths: Path) -> Any:
    for value, path in zip(result[1:], paths, strict=True):
        with path.open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return result[0]


def _read_value(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _append_messages(store: Any, sender: int, messages: list[Any]) -> None:
    store.append({receiver: [(sender, message)] for receiver, message in enumerate(messages)})


def _pop_messages(store: Any, receiver: int, sender_count: int) -> list[Any]:
    messages = dict(store.get(receiver))
    if len(messages) != sender_count:  # partd treats an unreadable file as empty.
        raise OSError(f"cannot read the temporary files in {store.partd.path}")
    store.delete([receiver])
    return [messages[sender] for sender in range(sender_count)]


class _ClusterSession(Session):
    def __init__(self, pool: ThreadPool, client: Any) -> None:
        super().__init__(pool)
        self._client = client
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()

    def compute_tasks(self, tasks: list[Delayed]) -> list[Any]:
        return self._client.gather(self._wait_for_futures(self._client.compute(tasks)))

    def store_results(
        self, tasks: list[Any], value_count: int
    ) -> tuple[list[Any], list[list[Handle]]]:
        width = value_count + 1
        items = [task[i] for task in tasks for i in range(width)]
        futures = self._wait_for_futures(self._client.compute(items))
        handles = [futures[i + 1 : i + width] for i in range(0, len(futures), width)]
        return self._client.gather(futures[::width]), handles

    def load_value(self, handle: Handle) -> Any:
        return handle

    def shuffle_messages(self, senders: list[Delayed], receiver_count: int) -> list[Delayed]:
        # Dask shuffles a few long rows far faster than it would the items in them.
        frames = [delayed(_pack_messages)(i, messages) for i, messages in enumerate(senders)]
        shuffled = dd.from_delayed(frames, meta=_MESSAGE_SCHEMA, verify_meta=False).set_index(
            "receiver", divisions=list(range(receiver_count + 1)), shuffle_method="p2p"
        )
        return [delayed(_unpack_messages)(frame) for frame in shuffled.to_delayed()]

    def map_values(
        self, function: Callable[..., Any], handles: Sequence[Handle], *arguments: Any
    ) -> list[Any]:
        # Without a preferred worker, Dask would move the values to the larger arguments.
        client, locations = self._client, self._client.who_has(handles)
        shared = client.compute(broadcast_value(arguments))
        self._futures.add(shared)
        futures = [
            client.submit(
                _call_function,
                handle,
                function,
                shared,
                key=f"{function.__name__}-{uuid4().hex}",
                workers=(addresses := list(locations.get(handle.key, ()))) or None,
                allow_other_workers=bool(addresses),
            )
            for handle in handles
        ]
        return client.gather(self._wait_for_futures(futures))

    def cancel_futures(self) -> None:
        """Stop all tasks and free all stored values, even if a traceback refers to them."""
        if self._client.status == "running":
            self._client.cancel(list(self._futures))

    def _wait_for_futures(self, futures: list[Any]) -> list[Any]:
        """Return ``futures`` once all have finished, or raise the first error."""
        self._futures.update(futures)
        report = self._make_reporter()
        while pending := [future for future in futures if future.status != "finished"]:
            report(1 - len(pending) / len(futures))
            with suppress(TimeoutError):
                future = next((future for future in pending if future.done()), pending[-1])
                error = future.exception(timeout=_POLL_SECONDS)
                if error is not None:
                    raise error
        report(1)
        return futures


def _pack_messages(sender: int, messages: list[Any]) -> pd.DataFrame:
    payloads = [pickle.dumps(message, pickle.HIGHEST_PROTOCOL) for message in messages]
    columns = range(len(payloads)), sender, pd.array(payloads, _BINARY_TYPE)
    return pd.DataFrame(dict(zip(_MESSAGE_SCHEMA, columns, strict=True)))


def _unpack_messages(frame: pd.DataFrame) -> list[Any]:
    return [pickle.loads(payload) for payload in frame.sort_values("sender")["payload"]]


@contextmanager
def open_session(pool: ThreadPool, workers: int | None) -> Iterator[Session]:
    """Yield a session that reports progress to ``pool``, and finally free all that it stored."""
    thread_count = count_workers(workers)
    client = getattr(get_scheduler(), "__self__", None)
    with ExitStack() as stack:
        if is_instance(client, "distributed", "Client"):
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Sending large graph")  # from broadcast values
            session = _ClusterSession(pool, client)
            stack.callback(session.cancel_futures)
            yield session
            return
        parent = dask.config.get("temporary-directory", None)
        directory = Path(stack.enter_context(TemporaryDirectory(prefix="nedgraph-", dir=parent)))
        if workers is None:
            thread_count = dask.config.get("num_workers", min(thread_count, _MAX_DEFAULT_THREADS))
        # Running tasks must end before the directory is removed, or they would create it again.
        executor = stack.enter_context(ThreadPoolExecutor(thread_count, "nedgraph"))
        try:
            yield _LocalSession(pool, directory, executor)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise OSError(
                error.errno,
                f"no disk space is left for temporary files in {directory.parent}; free some, or "
                "set DASK_TEMPORARY_DIRECTORY to another directory",
            ) from error

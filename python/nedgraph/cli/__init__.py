"""The ``nedgraph`` command. NumPy and the kernels are imported only after argument parsing."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence

from nedgraph._utils.text import escape_text
from nedgraph.cli.errors import UsageError, format_error
from nedgraph.cli.parser import parse_arguments

_USAGE_ERROR, _OUT_OF_MEMORY, _INTERRUPTED, _BROKEN_PIPE = 2, 1, 130, 141
_GC_THRESHOLD = 200_000  # more objects than the imports of a basic command allocate


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default that of ``sys.argv``, and return its exit status."""
    if argv is not None:
        return _run_with_status(argv)
    # Process-wide settings. No kernel uses BLAS, whose threads busy-wait while NumPy loads, and
    # garbage collection during imports and at exit takes longer than clustering a small graph.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_GC_THRESHOLD)
    status = _run_with_status(sys.argv[1:])
    gc.freeze()
    return status


def _run_with_status(argv: Sequence[str]) -> int:
    try:
        _run_command(argv)
    except BrokenPipeError:
        _discard_stdout()
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return _report_failure("interrupted", _INTERRUPTED)
    except MemoryError as error:
        return _report_failure(f"error: not enough memory. {error}".rstrip(), _OUT_OF_MEMORY)
    except (UsageError, ValueError, TypeError, OSError, ModuleNotFoundError) as error:
        return _report_failure(f"error: {format_error(error)}", _USAGE_ERROR)
    return 0


def _run_command(argv: Sequence[str]) -> None:
    args = parse_arguments(argv)
    from nedgraph.cli import commands, input_kinds, outputs

    outputs.check_paths(args)
    args.input_kind = input_kinds.select_input_kind(args)
    with warnings.catch_warnings(record=True) as caught_warnings:
        # These warnings are part of the summary, whatever the interpreter's filters are.
        warnings.filterwarnings("always", category=UserWarning, module="nedgraph")
        result = getattr(commands, f"run_{args.command}")(args)
        outputs.write_outputs(result, args)
    if not args.quiet:
        messages = dict.fromkeys(f"warning: {warning.message}" for warning in caught_warnings)
        _print_stderr(*result.summary, *list(messages)[:3])


def _print_stderr(*lines: str) -> None:
    if sys.stderr is not None:
        sys.stderr.writelines(escape_text(line) + "\n" for line in lines)


def _report_failure(message: str, status: int) -> int:
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        _discard_stdout()
    _print_stderr(f"nedgraph: {message}")
    return status


def _discard_stdout() -> None:
    """Redirect stdout to the null device, so that the flush at exit does not fail again."""
    with open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), sys.stdout.fileno())

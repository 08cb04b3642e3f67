"""Behavior that requires a subprocess: imports, pipes and terminals."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nedgraph as ng

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and terminals")


def run_process(line, *python_flags, **streams):
    command = [sys.executable, *python_flags, "-m", "nedgraph", *line.split()]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, timeout=120, **streams)


def list_imports(line):
    process = run_process(line, "-X", "importtime")
    assert process.returncode == 0
    return set(re.findall(r"\| +(\w+)$", process.stderr.decode(), re.MULTILINE))


def test_commands_import_only_required_libraries():
    assert list_imports("--help") & {"argparse", "numpy"} == {"argparse"}
    heavy = {"numpy", "pandas", "pyarrow", "scipy", "matplotlib", "networkx", "tqdm"}
    # The rewiring test imports SciPy.
    assert list_imports("cluster karate.csv --confidence -o p.csv") & heavy <= {"numpy", "scipy"}
    assert list_imports("score karate.csv p.csv") & heavy == {"numpy"}
    assert list_imports("compare p.csv p.csv") & heavy == {"numpy"}
    assert list_imports("cluster karate.csv --previous p.csv") & heavy == {"numpy"}


def test_version_flag_prints_the_version():
    assert run_process("--version").stdout.decode().split() == ["nedgraph", ng.__version__]


def test_output_is_utf8_in_any_locale():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = run_process("cluster -", input="source,target\nβ,γ\n".encode(), env=environment)
    assert (process.returncode, process.stdout.decode()) == (0, "node,cluster\nβ,0\nγ,0\n")


@posix
def test_a_file_on_standard_input_is_not_overwritten():
    with open("karate.csv") as file:
        assert b"also an input" in run_process("cluster - -o karate.csv", stdin=file).stderr


@posix
def test_broken_pipe_exits_silently():
    reader, writer = os.pipe()
    os.close(reader)
    process = run_process("cluster karate.csv", stdout=writer)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_disk_prints_one_error_line():
    with open("/dev/full", "w") as full:
        process = run_process("cluster karate.csv", stdout=full)
    assert (process.returncode, process.stderr) == (
        2,
        b"nedgraph: error: No space left on device\n",
    )


@posix
def test_terminal_shows_progress_and_escapes_control_characters():
    import termios

    Path("g").write_text("source,target\na\x1b[2J,b\n")
    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    assert run_process("cluster g", stdout=terminal, stderr=terminal).returncode == 0
    output = os.read(controller, 1 << 16)
    os.close(controller)
    os.close(terminal)
    assert b"0%|" in output
    assert rb"a\x1b[2J,0" in output
    assert b"\x1b[2J" not in output


def test_documented_commands_succeed(run):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    lines = re.findall(r"^(?:\$ )?nedgraph (\w+ examples/.*)$", page, re.MULTILINE)
    assert len(lines) >= 5
    for line in lines:
        outcome = run(shlex.join(shlex.split(line, comments=True)))
        assert outcome.status == 0, outcome.err

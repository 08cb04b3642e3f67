import csv
import io
import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from nedgraph.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The single stderr line of a usage error."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        assert self.err.startswith("nedgraph: error: ")
        return self.err


@pytest.fixture(autouse=True)
def copy_karate_files(tmp_path, monkeypatch):
    examples = Path(__file__).parents[2] / "examples"
    shutil.copy(examples / "karate.csv", tmp_path)
    shutil.copy(examples / "karate-factions.csv", tmp_path / "factions.csv")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command line, after writing each keyword's text to a file of that name."""

    def run(line, **files):
        for name, text in files.items():
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Outcome(main(shlex.split(line)), *capsys.readouterr())

    return run

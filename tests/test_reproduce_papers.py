"""The script that reproduces the papers runs, and prints the published values."""

import runpy
import sys
from pathlib import Path

import pytest
from support import get_data_path

SCRIPT = Path(__file__).parents[1] / "examples" / "reproduce_papers.py"


@pytest.fixture
def run_script(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--out", str(tmp_path), *arguments])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


def test_sections_that_need_missing_data_are_skipped(run_script, tmp_path):
    lines = run_script("--data", str(tmp_path), "--graphs", "1", "--slow-graphs", "0")
    assert "1-4, 5-8, 9-12 0.7857 0.5238" in lines
    assert "Largest difference: 0.0004" in lines
    assert "DFC, refine=False 2 0.4494 0.3715 0.9706 [34, 1]" in lines
    assert sum(line.startswith("Skipped") for line in lines) == 3
    assert len(list(tmp_path.glob("*.png"))) == 5


def test_public_data_is_found_below_the_directory(run_script, tmp_path):
    lines = run_script("--data", str(get_data_path("papers").parent), "--only", "dream4")
    assert "DREAM4: <Graph with 100 vertices and 169 edges>" in lines
    assert (tmp_path / "dream4.png").exists()

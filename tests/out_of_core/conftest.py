import pytest


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path):
    """Run on the synchronous scheduler, and check that no temporary file remains."""
    directory = tmp_path / "temporary"
    directory.mkdir()
    settings = {"scheduler": "synchronous", "temporary-directory": str(directory)}
    with pytest.importorskip("dask").config.set(settings):
        yield directory
    assert not list(directory.iterdir())

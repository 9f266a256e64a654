import pytest

from infometer.sources.chunks import files
from infometer.sources.files import large
from tests.chunks.tables import mixed_table


@pytest.fixture(scope="session")
def frame():
    return mixed_table(100_000)


@pytest.fixture
def streaming(monkeypatch):
    """Every file is streamed, in short chunks."""
    for limit in ("STREAMED_VALUES", "STREAMED_TEXT_BYTES", "SMALL_BYTES"):
        monkeypatch.setattr(large, limit, 0)
    monkeypatch.setattr(files, "CHUNK_ROWS", 30_000)

import pytest

from infometer.sources.files.options import ReadOptions
from infometer.sources.files.read import read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file and read it with the given options."""
    path = tmp_path_factory.mktemp("files") / "table"

    def save_and_read(content, **options):
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options))

    return save_and_read

import pytest

from isthmus.models.inputs.ultrasound.reader import read_ultrasound


@pytest.fixture
def read(tmp_path):
    """Reads bytes as a file whose name says nothing."""

    def read_bytes(content):
        (tmp_path / "upload").write_bytes(content)
        return read_ultrasound(tmp_path / "upload")

    return read_bytes

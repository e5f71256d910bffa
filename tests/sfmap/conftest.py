import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def open_folder():
    """A folder that any user can reach and write, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)

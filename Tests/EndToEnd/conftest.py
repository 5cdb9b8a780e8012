import tempfile
from pathlib import Path

import pytest
from harness import Rig


@pytest.fixture
def rig():
    """A rig that is not yet started. Its folder is short, because socket paths must be."""
    with tempfile.TemporaryDirectory(prefix="taprig-") as root:
        rig = Rig(Path(root))
        yield rig
        rig.close()

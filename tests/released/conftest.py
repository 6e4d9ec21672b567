import shutil
from pathlib import Path

import pytest

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def released(request, tmp_path):
    """A folder with all that write.py made under a release."""
    shutil.unpack_archive(request.param, tmp_path / "released")
    return tmp_path / "released"

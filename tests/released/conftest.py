import shutil
from pathlib import Path

import pytest

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=[path.name.removesuffix(".tar.xz") for path in ARCHIVES])
def release(request):
    return request.param


@pytest.fixture
def released(release, tmp_path):
    """A folder with all that write.py made under a release."""
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.tar.xz"), tmp_path / "released")
    return tmp_path / "released"

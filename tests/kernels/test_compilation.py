import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulcore


@pytest.fixture
def install(tmp_path):
    """A copy of the package with nothing compiled."""
    copy = tmp_path / "rulcore"
    shutil.copytree(Path(rulcore.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def first_entropy(install, **variables):
    code = "import rulcore; print(round(rulcore.permutation_entropy([4, 7, 9, 10, 6, 11, 3]), 3))"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-c", code]
    run = subprocess.run(command, cwd=install.parent, env=environment, capture_output=True, text=True, check=True)
    return float(run.stdout), run.stderr


def test_kernels_compile_once_and_again_when_a_callee_in_another_file_changes(install):
    assert first_entropy(install) == (1.055, "rulcore: compiling kernels for this machine, once per install.\n")
    assert first_entropy(install) == (1.055, "")
    callee = install / "kernels" / "entropy" / "patterns.py"
    callee.write_text(callee.read_text().replace("return (entropy +", "return -(entropy +"))
    assert first_entropy(install)[0] == -1.055


def test_an_install_with_nowhere_to_write_runs(install):
    blocked = install / "kernels" / "entropy" / "__pycache__"
    blocked.touch()  # A file where a folder must go stops even root.
    entropy, notice = first_entropy(install, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert entropy == 1.055
    assert "NUMBA_CACHE_DIR" in notice


def test_damaged_compiled_files_are_made_again(install):
    first_entropy(install)
    for pattern, share in (("*.nbi", 0), ("*.nbc", 0.5)):
        files = list(install.rglob(pattern))
        assert files
        for file in files:
            os.truncate(file, int(share * file.stat().st_size))
        assert first_entropy(install)[0] == 1.055
    assert first_entropy(install) == (1.055, "")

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


def run(install, code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=install.parent, env=environment, capture_output=True, text=True, check=True)


def first_entropy(install, **variables):
    code = "import rulcore; print(round(rulcore.permutation_entropy([4, 7, 9, 10, 6, 11, 3]), 3))"
    process = run(install, code, **variables)
    return float(process.stdout), process.stderr


def test_kernels_compile_once_and_again_when_a_callee_in_another_file_changes(install):
    assert first_entropy(install) == (1.055, "rulcore: compiling kernels for this machine, once per install.\n")
    assert first_entropy(install) == (1.055, "")
    callee = install / "kernels" / "entropy" / "symbol_words.py"
    callee.write_text(callee.read_text().replace("return (entropy +", "return -(entropy +"))
    assert first_entropy(install)[0] == -1.055


IMPORTS = {
    "from rulcore.far.callee import step": "step()",
    "from rulcore.far.callee import STEP": "STEP",
    "from rulcore.far.callee import *": "step()",
    "from rulcore.far import callee": "callee.step()",
    "from rulcore.far import (  # (two)\n    empty,\n    callee as other,\n)": "other.step()",
    "from rulcore.far import empty, \\\n    callee": "callee.step()",
    "import rulcore.far.callee": "rulcore.far.callee.step()",
    "import math, rulcore.far.callee as other": "other.step()",
    "import math; from rulcore.far import callee": "callee.step()",
    "from ..far import callee": "callee.step()",
    "from . import relay": "relay.step()",
    "from .relay import step": "step()",
    "from rulcore.front import step": "step()",
    "if True:\n    from rulcore.far.callee import step": "step()",
}


def test_an_edit_in_any_folder_is_noticed_however_it_is_imported(install):
    kernel = "from rulcore.kernels.compilation import kernel\n{}\n@kernel\ndef {}():\n    return {}\n".format
    sources = {
        "far/__init__.py": "",
        "far/empty.py": "",
        "far/callee.py": kernel("STEP = 1\ndef later():\n    import rulcore.near.relay", "step", "STEP"),
        "front/__init__.py": "from rulcore.far.callee import step",
        "near/__init__.py": "",
        "near/relay.py": "from rulcore.far.callee import step",
        **{f"near/caller{n}.py": kernel(line, "call", call) for n, (line, call) in enumerate(IMPORTS.items())},
    }
    for name, source in sources.items():
        (install / name).parent.mkdir(exist_ok=True)
        (install / name).write_text(source)
    code = "\n".join(f"from rulcore.near.caller{n} import call; print(call())" for n in range(len(IMPORTS)))

    def results():
        return dict(zip(IMPORTS, run(install, code).stdout.split(), strict=True))

    assert results() == dict.fromkeys(IMPORTS, "1")
    (install / "far/callee.py").write_text(sources["far/callee.py"].replace("STEP = 1", "STEP = 20"))
    assert results() == dict.fromkeys(IMPORTS, "20")
    (install / "simulation.py").write_text("")
    assert run(install, code).stderr == "", "an edit to a module that no kernel imports compiles nothing"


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

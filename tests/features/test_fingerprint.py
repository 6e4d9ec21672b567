import os
import subprocess
import sys

import pytest
from scipy.stats import norm

from rulcore.features.fingerprint import Fingerprint

CELL = '''
import functools, logging, numba, threading
import numpy as np
import helpers
from scipy.signal import butter

GAIN, BANDS, TAPS, FILTER = 1.5, {"low": [10, 20]}, np.array([0.25, 0.5]), functools.partial(butter, 4)
memo, calls, count, log, lock = {}, [], 0, logging.getLogger("mine"), threading.Lock()

class Scale:
    def __init__(self, size): self.size = size
    def apply(self, x): return x * self.size

scale = Scale(7)

@numba.njit
def compiled(x): return x + 11

@functools.cache
def remembered(x): return x + 13

def make(power):
    def mine(x, shift=17):
        """Words."""
        global count
        import late
        count += 1
        calls.append(x)
        memo[x] = TAPS[0]
        with lock: log.debug("x")
        inner = [value + 19 for value in BANDS["low"] if "a" in {"a", "b", "c"}]
        scaled = scale.apply(x) ** power
        return GAIN, inner, FILTER, scaled, compiled, remembered(x), helpers.used(), late.SIZE, np.sin(x)
    return mine

mine = make(23)
'''
FILES = {
    "helpers": "def used(): return deeper()\ndef deeper(): return 29\ndef unused(): return 31",
    "late": "SIZE = 37",
}


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Run the cell as a notebook would, with one piece of text changed in it or in the modules that it uses."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def define(old="", new=""):
        assert old in CELL + "".join(FILES.values())
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        names = {"__name__": "__main__"}
        exec(compile(CELL.replace(old, new), "<cell>", "exec"), names)
        return names["mine"]

    return define


@pytest.mark.parametrize(
    "edit",
    [(str(number), "99") for number in (1.5, 20, 0.25, 11, 13, 17, 19, 23, 29, 37)]
    + [("butter, 4", "butter, 5"), ("Scale(7)", "Scale(8)"), ("x * self", "x / self"), ("np.sin", "np.cos")],
)
def test_an_edit_to_anything_that_the_function_uses_is_noticed(define, edit):
    assert Fingerprint(define()).digest != Fingerprint(define(*edit)).digest


@pytest.mark.parametrize("edit", [("31", "99"), ("Words.", "Others."), ("def make", "# A remark.\n\ndef make")])
def test_other_edits_cost_no_work(define, edit):
    assert Fingerprint(define()).digest == Fingerprint(define(*edit)).digest


def test_running_the_function_or_another_process_changes_nothing(define, tmp_path):
    function = define()
    before = Fingerprint(function).digest
    function(2)
    assert Fingerprint(function).digest == before
    script = f"{CELL}\nfrom rulcore.features.fingerprint import Fingerprint\nprint(Fingerprint(mine).digest)"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.strip() == before, run.stderr


ROUNDABOUT = {
    "attribute": "def mine(x): return mine.level\nmine.level = 7",
    "named tuple": "class C(typing.NamedTuple):\n def get(self): return 7\nc = C()\ndef mine(x): return c.get()",
    "factory": "c = collections.defaultdict(lambda: 7)\ndef mine(x): return c[x]",
    "dispatch": "mine = functools.singledispatch(lambda x: 0)\nmine.register(int, lambda x: 7)",
    "decorator": "class D:\n def __init__(self, k): self.__wrapped__, self.k = abs, k\nmine = D(7)",
    "submodule": "def mine(x):\n from lab import part\n return part.get()",
    "relative": "def mine(x):\n from .part import get\n return get()",
    "getattr": "import lab.part as part\ndef mine(x, way): return getattr(part, way)()",
}


@pytest.mark.parametrize("way", ROUNDABOUT)
def test_an_edit_is_noticed_however_the_function_reaches_it(way, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab").mkdir()
    digests = []
    for value in "778":
        (tmp_path / "lab" / "part.py").write_text(f"def get(): return {value}")
        names = {"__name__": "__main__", "__package__": "lab"}
        exec("import collections, functools, typing\n" + ROUNDABOUT[way].replace("7", value), names)
        digests.append(Fingerprint(names["mine"]).digest)
        for name in ("lab", "lab.part"):
            sys.modules.pop(name, None)
    assert digests[0] == digests[1] != digests[2]


def test_the_global_random_state_is_no_part_of_a_function():
    before = Fingerprint(lambda x: norm.cdf(x)).digest
    norm.rvs()
    assert Fingerprint(lambda x: norm.cdf(x)).digest == before

import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import rulcore
from rulcore.models import backend

SCRIPT = """
import logging, pickle, sys
import numpy as np
import rulcore
logging.getLogger("rulcore").addHandler(logging.StreamHandler())
logging.getLogger("rulcore").setLevel(logging.INFO)
with open("lives.pickle", "rb") as file:
    *lives, unseen = pickle.load(file)
np.save("loaded.npy", rulcore.load_model("model.h5").predict(unseen).fraction)
np.save("retrained.npy", rulcore.train(lives, model="ceemdan-cnn-abilstm", seed=3).predict(unseen).fraction)
"""


def run(script, folder):
    environment = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    return subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True)


def test_a_new_process_repeats_a_saved_model_and_a_seed_and_prints_only_the_device(make_life, tmp_path):
    lives = [make_life(seed, 80 + seed) for seed in range(3)]
    model = rulcore.train(lives[:2], model="ceemdan-cnn-abilstm", seed=3)
    model.save(tmp_path / "model.h5")
    (tmp_path / "lives.pickle").write_bytes(pickle.dumps(lives))
    result = run(SCRIPT, tmp_path)
    assert result.returncode == 0, result.stderr
    (line,) = (result.stdout + result.stderr).splitlines()
    assert line.startswith("Training on ")
    expected = model.predict(lives[2]).fraction
    np.testing.assert_array_equal(np.load(tmp_path / "loaded.npy"), expected)
    if "cpu" in line:
        np.testing.assert_array_equal(np.load(tmp_path / "retrained.npy"), expected)


def test_what_a_failing_start_printed_is_shown(tmp_path):
    (tmp_path / "keras.py").write_text("import os\nos.write(2, b'no driver')\nraise ImportError('cannot start')")
    result = run("import rulcore.models", tmp_path)
    assert "no driver" in result.stderr
    assert "cannot start" in result.stderr


MEMORY = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@pytest.mark.parametrize("chosen", [{}, {"TF_FORCE_GPU_ALLOW_GROWTH": "false", "XLA_PYTHON_CLIENT_PREALLOCATE": "1"}])
def test_memory_is_set_to_grow_before_keras_starts_unless_the_user_chose(chosen, tmp_path, monkeypatch):
    for name in MEMORY:
        monkeypatch.delenv(name, raising=False)
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "keras.py").write_text(f"import os\nprint(*map(os.getenv, {list(MEMORY)}))")
    assert run("import rulcore.models", tmp_path).stdout.split() == list((MEMORY | chosen).values())


@pytest.mark.parametrize(("growth", "variable"), [(None, "true"), (False, None)])
def test_a_choice_made_through_tensorflows_functions_stands(growth, variable, monkeypatch):
    experimental = SimpleNamespace(get_memory_growth=lambda gpu: growth)
    config = SimpleNamespace(experimental=experimental, list_physical_devices=lambda kind: ["a GPU"])
    monkeypatch.setitem(sys.modules, "tensorflow", SimpleNamespace(config=config))
    monkeypatch.setattr(os, "environ", {})
    backend._let_memory_grow()
    assert os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH") == variable


@pytest.mark.parametrize(("installed", "extra"), [("jax", "jax"), ("tensorflow", "models"), ("neither", "models")])
def test_the_installed_back_end_is_chosen_and_its_extra_is_named(installed, extra, tmp_path, monkeypatch):
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    (tmp_path / f"{installed}.py").touch()
    absent = sorted({"jax", "tensorflow"} - {installed})
    (tmp_path / "keras.py").write_text("import a_missing_part")
    script = f"import sys, rulcore; sys.modules.update(dict.fromkeys({absent}))\n"
    assert f'pip install ".[{extra}]"' in run(script + "import rulcore.models", tmp_path).stderr

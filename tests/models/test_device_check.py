"""`benchmarks.training` on small networks. The CPU stands in for the GPU, with or without a fault."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks import training
from rulcore.models.network import Network

ARGUMENTS = ["--models", "spectrum-bilstm", "--steps", "200"]


@pytest.fixture(autouse=True)
def compact(monkeypatch):
    as_estimator = training.as_estimator
    monkeypatch.setattr(training, "as_estimator", lambda name, _, settings: as_estimator(name, "compact", settings))
    monkeypatch.setattr(training, "device", lambda: "cpu:0")


@pytest.fixture
def supposed_gpu(monkeypatch):
    """The main thread is the GPU, and another the CPU. The returned function tells which is running."""
    monkeypatch.setattr(training, "has_gpu", lambda: True)
    monkeypatch.setattr(training, "cpu_process", ThreadPoolExecutor)
    return lambda: threading.current_thread() is threading.main_thread()


def report(capsys, status):
    assert training.main([*ARGUMENTS, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_without_a_gpu_it_says_that_nothing_is_proved(capsys):
    assert training.main(ARGUMENTS) == 0
    assert "No GPU was found" in capsys.readouterr().out
    assert not report(capsys, 0)["proved"]
    with pytest.raises(SystemExit, match="No GPU"):
        training.main(["--require-gpu"])


def test_a_sound_device_is_proved_with_both_times(supposed_gpu, capsys):
    result = report(capsys, 0)
    assert result["proved"]
    assert result["rows"][0]["cpu"].keys() == result["rows"][0]["gpu"].keys() >= {"training", "prediction"}


@pytest.mark.parametrize("error", [0.01, np.nan])
def test_a_device_that_predicts_wrongly_fails(error, supposed_gpu, monkeypatch, capsys):
    call = Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *given: call(*given) + (error if supposed_gpu() else 0))
    assert training.main(ARGUMENTS) == 1
    assert "FAILED: spectrum-bilstm" in capsys.readouterr().out


def test_a_device_that_predicts_rightly_but_does_not_learn_fails(supposed_gpu, monkeypatch, capsys):
    fit = Network.fit

    def faulty_fit(network, lives, settings, seed):
        return fit(network, lives, replace(settings, learning_rate=1e-6) if supposed_gpu() else settings, seed)

    monkeypatch.setattr(Network, "fit", faulty_fit)
    result = report(capsys, 1)
    assert not result["proved"]
    assert result["rows"][0]["same_weights"] == 0


def test_gpus_are_hidden_from_the_cpus_process_alone(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with training.cpu_process() as process:
        assert process.submit(os.getenv, "CUDA_VISIBLE_DEVICES").result() == "-1"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "0"


def test_it_needs_few_of_rulcores_dependencies():
    absent = ["click", "cloudpickle", "filelock", "jinja2", "matplotlib", "natsort", "pandas", "polars", "tabulate"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'threadpoolctl', 'sklearn']}))\n"
        "from benchmarks import training; [training.network(name, 1) for name in training.NETWORKS]"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(training.__file__).parents[1], check=True)

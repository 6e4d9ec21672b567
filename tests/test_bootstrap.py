import os

import pytest

import bootstrap
from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Stands in for pip and the programs. `train` needs the models extra, and `available` lists what pip can get."""

    class Machine:
        def __init__(self):
            self.available, self.installed, self.finished = {"formats", "test", "models"}, [], []

        def call(self, command, env=os.environ, **options):
            if "pip" in command:
                extra = command[-1].strip(".[]")
                self.installed += [extra] * (extra in self.available)
                return int(extra not in self.available)
            if "train" in command and "models" not in self.installed:
                with monkeypatch.context() as patch, pytest.raises(RulcoreError):
                    patch.setattr(os, "environ", env)
                    import_extra("no_such_module", "models")
                return 1
            self.finished.append(command[-1])
            return 0

    machine = Machine()
    monkeypatch.setattr(bootstrap, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(bootstrap.venv, "create", lambda *arguments, **options: None)
    monkeypatch.setattr(bootstrap.subprocess, "call", machine.call)
    return machine


def test_tensorflow_is_installed_only_for_a_command_that_needs_it(machine):
    assert (bootstrap.main(["demo"]), machine.installed) == (0, ["formats"])
    assert (bootstrap.main(["train"]), machine.installed) == (0, ["formats", "models"])
    assert machine.finished == ["demo", "train"]


def test_a_machine_without_tensorflow_runs_all_but_the_networks(machine):
    machine.available.remove("models")
    assert (bootstrap.main(["demo"]), bootstrap.main(["test"])) == (0, 0)
    with pytest.raises(SystemExit, match="Intel Macs"):
        bootstrap.main(["train"])

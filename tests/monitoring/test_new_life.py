"""A monitor starts a new life at a replacement, however and whenever it is told."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import rulcore
from rulcore.monitoring import arrivals


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("how", ["planned", "toml", "mark", "mark afterwards"])
def test_a_running_monitor_honours_a_replacement(tmp_path, monkeypatch, how, timed):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0)
    folder, cache = tmp_path / "plant/pump", rulcore.Cache(tmp_path / "cache")
    folder.mkdir(parents=True)
    plain, toml = "sample_rate = 10000\ninterval = 60\nprior_hours = 1\n", folder.parent / "rulcore.toml"
    replaced = f"{plain}[[replacements]]\nat = {'2099-01-01T00:08:30' if timed else 9}\nfailed = true"
    toml.write_text(replaced if how == "planned" else plain)

    def ages_of(*numbers):
        for number in numbers:
            np.save(folder / ".writing.npy", np.random.default_rng(number).normal(size=512))
            (folder / ".writing.npy").rename(folder / f"{f'2099-01-01_00-{number:02}-00' if timed else number}.npy")
        return [reading.age_minutes for reading in islice(readings, len(numbers))]

    with closing(rulcore.follow(None, folder, cache=cache)) as readings:
        assert ages_of(*range(1, 7)) + ages_of(7) == list(range(60, 67))
        if timed:  # Otherwise only the monitor knows the bearing.
            rulcore.extract(folder, cache=cache, features=[], progress=False)
        assert ages_of(8) == [67]
        if how == "toml":
            toml.write_text(replaced)
        elif how == "mark":
            cache.mark("pump", replaced=True, failed=True)
        assert ages_of(9) == [68 if how == "mark afterwards" else 0]
        if how == "mark afterwards":
            cache.mark("pump", replaced=True, failed=True, at=9)
        assert ages_of(10) + ages_of(11) == [1, 2]
    assert [one.status == "failed" for one in rulcore.fleet_status(cache)] == [False, True]
    rulcore.extract(folder, cache=cache, features=[], progress=False)
    assert {bearing.facts.outcome: len(bearing) for bearing in cache} == {"failed": 8, "running": 3}

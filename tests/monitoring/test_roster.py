"""What other commands see of the bearings that only a monitor has met."""

import json
import shutil
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from tests.monitoring.plants import add, save
from tests.monitoring.readings import RUNNING
from tests.rigs import simulated


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def answer(cache, *words):
    result = CliRunner().invoke(main, [*map(str, words), "--json", "--cache", str(cache)], catch_exceptions=False)
    return json.loads(result.stdout)


def statuses(cache):
    return {one.bearing: one.status for one in rulcore.fleet_status(cache)}


def test_health_and_diagnose_reach_as_far_as_the_monitor_and_know_the_machine(plant, follow, cache, tmp_path):
    (plant / "rulcore.toml").write_text(f'machine = "pump"\n{RUNNING}')
    life = simulated(14, 8192, seed=3, onset=9, severity=30).snapshots
    take = follow()
    for rows in (range(7), range(7, 14)):
        for row in rows:
            save(plant / "a" / f"{row + 1}.npy", life[row] / 3), save(plant / "b" / f"{row + 1}.npy", life[row])
        last = {one["bearing"]: one for one in take(14)}
        if not rows[0]:
            rulcore.extract(plant / "b", cache=cache, features=["statistics"], progress=False)
    for name in "ab":
        health = answer(cache, "health", name)
        assert (health["state"], health["reason"]) == ("alarm", last[f"plant/{name}"]["reason"])
        assert health["spectrum_checks"][1]["diagnosis"]["heard_from"] == ("b" if name == "a" else None)
    assert answer(cache, "diagnose", "a", "--geometry", "8,7.92,34.55")["heard_from"] == "b"
    assert answer(cache, "diagnose", "b", "--plot", tmp_path / "b.png")["fault"] == "outer_race"


def test_a_bearing_that_only_a_monitor_has_seen_can_be_removed(plant, follow, cache):
    add(plant / "a", [1, 2]), add(plant / "b", [1, 2], seed=1)
    follow(once=True)()
    with pytest.raises(rulcore.RulcoreError, match="Only a monitor has seen plant/a"):
        rulcore.Cache(cache)["a"]
    with pytest.raises(rulcore.RulcoreError, match=r"no bearing 'c'\. It holds: plant/., plant/."):
        rulcore.Cache(cache).remove("a", "c")
    assert rulcore.Cache(cache).remove("a") == ["plant/a"]
    assert list(statuses(cache)) == ["plant/b"]


@pytest.mark.parametrize("files", [["rulcore.toml"], ["1.npy", "2.npy"]])
@pytest.mark.parametrize("is_mended", [True, False])
def test_status_names_a_bearing_that_could_never_be_followed(plant, follow, cache, files, is_mended):
    add(plant / "a", [1, 2]), add(plant / "b", [1, 2], seed=1)
    for file in files:
        (plant / "a" / file).write_text("garbage")
    with pytest.raises(rulcore.RulcoreError) if "rulcore.toml" in files else nullcontext():
        follow(once=True)()
    first = rulcore.fleet_status(cache)[0]
    assert (first.bearing, first.status, files[0] in first.reason) == ("plant/a", "unknown", True)
    assert first.next_step.startswith("Mend that")
    shutil.rmtree(plant / "a")
    if is_mended:
        add(plant / "a", [1, 2])
        follow(once=True)()
    assert statuses(cache) == {"plant/b": "learning"} | ({"plant/a": "learning"} if is_mended else {})


def test_a_monitor_that_is_refused_outright_leaves_nothing_behind(plant, follow, cache):
    add(plant / "a", [1, 2])
    (plant / "rulcore.toml").write_text("")
    with pytest.raises(rulcore.RulcoreError, match="sample rate"):
        follow()()
    assert not cache.exists()

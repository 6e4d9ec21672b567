import json
import weakref
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from rulcore.monitoring.fleet import ranked_fleet
from rulcore.monitoring.status import EXIT_STATUSES, Status
from tests.lives import noisy
from tests.monitoring.statuses import NOW, by_name, status
from tests.rigs import simulated

HEALTHY, WORN = np.ones(120), np.append(np.ones(90), np.geomspace(1, 4, 30))


def add(cache, name, level, *, end=NOW, step="1h", failed=False, times=None, **columns):
    """A bearing of the data set "plant", whose RMS scatters about `level`."""
    times = pd.date_range(end=end, periods=len(level), freq=step) if times is None else times
    rms = level * noisy(len(level), list(name.encode()))
    table = pd.DataFrame({"bearing": name, "time": times, "x_rms": rms, **columns})
    table.to_csv(path := cache.parent / f"{name}.csv", index=False)
    rulcore.import_table(path, dataset="plant", failed=failed, cache=cache)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    cache = tmp_path_factory.mktemp("plant") / "cache"
    add(cache, "a-broken", WORN, end=NOW - pd.Timedelta(days=30), failed=True)
    add(cache, "b-fine", HEALTHY)
    add(cache, "c-resting", np.append(HEALTHY, np.full(6, 0.02)), speed_rpm=[1500] * 120 + [0] * 6)
    add(cache, "d-new", np.ones(2))
    add(cache, "e-forgotten", HEALTHY, end=NOW - pd.Timedelta(days=5))
    add(cache, "f-deaf", np.append(HEALTHY, np.zeros(6)))
    add(cache, "g-wearing", WORN[:-12])
    add(cache, "h-worn", WORN)
    return cache


def test_the_most_urgent_come_first_and_the_failed_last(plant):
    result = status(plant, "--json")
    bearings = json.loads(result.stdout)["bearings"]
    assert [(one["bearing"][8:], one["status"], one["state"], one["running"]) for one in bearings] == [
        ("worn", "alarm", "alarm", True),
        ("wearing", "alarm", "alarm", True),
        ("deaf", "no signal", "ok", True),
        ("forgotten", "no data", "ok", True),
        ("new", "learning", "learning", True),
        ("resting", "stopped", "ok", False),
        ("fine", "ok", "ok", True),
        ("broken", "failed", "alarm", False),
    ]
    assert result.exit_code == json.loads(result.stdout)["exit_status"] == 5
    assert all(one["reason"] and one["next_step"] for one in bearings)


def test_a_status_repeats_health_and_the_held_out_prediction(plant):
    one, store = by_name(plant)["h-worn"], rulcore.Cache(plant)
    health = rulcore.health_index(store["h-worn"])
    assert (one.since, one.reason) == (health.since, health.reason)
    assert pd.Timestamp(one.since_time) == NOW - pd.Timedelta(hours=len(WORN) - health.since)
    assert one.minutes_left == rulcore.evaluation.held_out_prediction(store["h-worn"], store).minutes_left[-1]
    assert "1 failed bearing" in one.basis


def test_the_text_gives_reasons_steps_and_no_thousands_of_minutes(plant):
    text = " ".join(status(plant).stdout.split())
    assert text.startswith("7 in service: 2 alarm, 1 no signal, 1 no data, 1 learning, 1 stopped, 1 ok.")
    assert "No snapshot for 5 days" in text
    assert "Next step: Check the sensor" in text
    assert not pd.Series([text]).str.contains(r"\d,?\d{3} min").item()


def test_the_exit_status_clears_with_its_cause(cache):
    assert status(cache).exit_code == 1
    assert status(cache, "--mistake").exit_code == 2
    assert not {1, 2} & set(EXIT_STATUSES.values())
    add(cache, "fine", HEALTHY)
    add(cache, "worn", WORN)
    add(cache, "gone", HEALTHY, end=NOW - pd.Timedelta(days=3))
    codes = [status(cache).exit_code]
    for name, outcome in (("worn", "--failed"), ("gone", "--replaced")):
        assert CliRunner().invoke(main, ["mark", name, outcome, "--cache", str(cache)]).exit_code == 0
        codes.append(status(cache).exit_code)
    assert codes == [5, 3, 0]


def test_a_healthy_plant_with_no_failure_has_no_estimate(cache):
    add(cache, "fine", HEALTHY)
    (one,) = rulcore.fleet_status(cache)
    assert (one.status, one.minutes_left) == ("ok", None)
    assert "No estimate" in status(cache).stdout


def test_an_alarm_outlasts_a_stop_and_a_dead_logger(cache):
    add(cache, "halted", np.append(WORN, np.full(6, 0.02)), speed_rpm=[1500] * 120 + [0] * 6)
    add(cache, "lost", WORN, end=NOW - pd.Timedelta(days=4))
    found = by_name(cache)
    assert [(found[name].status, found[name].running) for name in ("halted", "lost")] == [
        ("alarm", False),
        ("alarm", True),
    ]
    assert "No snapshot for 4 days" in found["lost"].reason


def test_a_whole_plant_can_be_overdue_but_an_old_record_is_history(cache, tmp_path):
    add(cache, "fine", HEALTHY, end=NOW - pd.Timedelta(days=20))
    assert by_name(cache)["fine"].status == "no data"
    add(old := tmp_path / "old", "fine", HEALTHY, end="2004-02-19")
    add(old, "lost", HEALTHY, end="2004-02-10")
    found = by_name(old)
    assert (found["fine"].status, found["lost"].status) == ("ok", "no data")
    assert "end on 2004-02-19" in found["fine"].reason


def test_usual_pauses_and_monthly_rounds_are_not_overdue(cache):
    hours = np.arange(4 * 168)
    weekdays = NOW - pd.to_timedelta(4 * 168 - hours[hours % 168 < 120], "h")
    add(cache, "weekdays", np.ones(len(weekdays)), times=weekdays)
    add(cache, "monthly", np.ones(40), end=NOW - pd.Timedelta(days=35), step="30D")
    assert {one.status for one in rulcore.fleet_status(cache)} == {"ok"}


def test_one_dead_channel_of_two_is_named_but_not_one_that_was_never_used(cache):
    add(cache, "half", HEALTHY, y_rms=np.append(noisy(110), np.zeros(10)))
    add(cache, "spare", HEALTHY, y_rms=0.0)
    found = by_name(cache)
    assert (found["half"].status, found["spare"].status) == ("no signal", "ok")
    assert "No signal on y." in found["half"].reason


@pytest.mark.parametrize(("file", "expected"), [("bearing.h5", "unknown"), ("envelope.h5", "alarm")])
def test_a_damaged_entry_hides_neither_the_others_nor_its_own_alarm(file, expected, cache):
    for seed in (1, 2):
        life = simulated(20, 1024, seed)
        facts = replace(life.facts, name=f"B{seed}", failed=False)
        rulcore.extract_arrays(life.snapshots, facts, cache=cache, features=["envelope"])
    (cache / "simulated" / "B1" / file).write_bytes(b"garbage")
    found = by_name(cache)
    assert (found["B1"].status, found["B2"].status) == (expected, "alarm")
    assert file in found["B1"].reason
    rulcore.write_report(page := cache.parent / "report.html", cache)
    assert file in page.read_text()


def test_a_model_never_predicts_a_bearing_that_it_was_trained_on(cache):
    add(cache, "seen", WORN, failed=True)
    add(cache, "unseen", WORN)
    rulcore.train([rulcore.Cache(cache)["seen"]], model="similarity").save(file := cache.parent / "model.h5")
    rulcore.Cache(cache).mark("seen", failed=False)
    found = by_name(cache, model=file)
    assert found["seen"].minutes_left == by_name(cache)["seen"].minutes_left
    assert "trained on this bearing" in found["seen"].basis
    assert (
        found["unseen"].minutes_left
        == rulcore.load_model(file).predict(rulcore.Cache(cache)["unseen"]).minutes_left[-1]
    )


def test_a_bearing_that_hears_its_neighbour_says_whose_and_comes_after_it(cache):
    life, quiet = simulated(24, 4096), simulated(24, 4096, 1, fault=None)
    for name, samples in {"a": quiet.snapshots * 0.2 + life.snapshots * 0.4, "b": life.snapshots}.items():
        facts = replace(life.facts, name=name, machine="pump", failed=False)
        rulcore.extract_arrays(samples, facts, cache=cache, features=["envelope"])
    source, listener = rulcore.fleet_status(cache)
    assert (source.bearing, source.fault, source.heard_from) == ("simulated/b", "outer_race", None)
    assert (listener.fault, listener.heard_from) == (None, "simulated/b")
    assert "simulated/b" in listener.reason
    assert "simulated/b first" in listener.next_step


def test_a_replacement_ends_the_alarm_of_the_old_life(cache):
    add(cache, "pump", np.append(WORN, HEALTHY))
    rulcore.Cache(cache).mark("pump", replaced=True, at=len(WORN) + 1)
    new, old = rulcore.fleet_status(cache)
    assert (new.bearing, new.status, old.status, old.state) == ("plant/pump", "ok", "replaced", "alarm")
    assert new.since > len(WORN)


def test_a_deadline_s_date_allows_for_the_hours_at_rest(cache):
    runs = np.arange(2400) % 24 >= 12
    level = np.append(np.ones(2200), np.geomspace(1, 2, 200))
    add(cache, "nights", np.where(runs, level, 0.02), speed_rpm=1500 * runs)
    (one,) = rulcore.fleet_status(cache)
    due = pd.Timestamp(one.next_step.removesuffix(".")[-10:]) + pd.Timedelta(hours=12)
    assert abs(due - NOW - pd.Timedelta(minutes=2 * one.minutes_low)) < pd.Timedelta(hours=14)


def test_a_copy_is_ranked_and_not_said_to_be_left_out(cache):
    for name in ("a", "b"):
        life = simulated(24, 1024)
        rulcore.extract_arrays(life.snapshots, replace(life.facts, name=name, failed=False), cache=cache, features=[])
    result = status(cache)
    assert result.stdout.startswith("2 in service")
    assert "as one life" in result.stderr


def test_without_an_estimate_a_named_fault_comes_first():
    watched = partial(Status, bearing="", status="watch", reason="", next_step="")
    assert watched(fault="ball", index=0).rank < watched(index=0.5).rank


def test_a_ranking_holds_on_to_no_bearings_spectra(simulated_cache):
    def watched(found):
        return weakref.ref(found.entry.bearing["horizontal_modulation_depth"])

    fleet = ranked_fleet(simulated_cache, None, None, watched, predict_ended=True)
    assert [(found.diagnosis.fault, spectra()) for _, found, spectra in fleet] == [("outer_race", None)] * 5

"""A monitor beside an operation log."""

from unittest.mock import Mock

import numpy as np
import pytest

from rulcore.recordings import log_rows, operation_log
from tests.monitoring.plants import add, extracted, save
from tests.monitoring.readings import RUNNING, assert_same_readings, batch_readings, shifts


@pytest.mark.parametrize("by", ["time", "snapshot"])
def test_lines_equal_the_batch_through_stops_and_changes_of_speed(plant, follow, model, when_idle, extractions, by):
    (plant / "rulcore.toml").write_text('operation = "log.csv"\n' + RUNNING.replace("interval = 60", "interval = 600"))
    (log := plant / "log.csv").write_text("snapshot," * (by == "snapshot") + "time,speed_rpm\n")
    seen, take = [], None

    def write(row):
        with log.open("a") as file:
            return file.write(row)

    for number, (time, speed, samples) in enumerate(shifts(), start=1):
        save(plant / "a" / (f"{time:%Y-%m-%d_%H-%M}.npy" if by == "time" else f"{number}.npy"), samples)
        row = f"{number}," * (by == "snapshot") + f"{time},{speed}\n"
        if number in (10, 21, 40):  # The file comes before its row.
            when_idle += [lambda: True, lambda: True, lambda row=row: write(row)]
        else:
            write(row)
        if number == 35:
            take = follow(model)
            take(1)  # The last line before the restart was never confirmed.
        if number >= 6:
            take = take or follow(model)
            seen += take(number - len(seen))
    assert_same_readings(seen, batch_readings(*extracted(plant), model))
    assert {one["state"] for one in seen} >= {"learning", "ok", "alarm"}
    assert [one["running"] for one in seen].count(False) == 6
    assert len(extractions) == 2


def test_a_log_that_catches_up_late_corrects_the_later_lines(plant, follow, monkeypatch):
    monkeypatch.setattr("rulcore.monitoring.arrivals.SETTLE_SECONDS", 0)
    (plant / "rulcore.toml").write_text(f'operation = "log.csv"\n{RUNNING}')
    rows = ["snapshot,speed_rpm", *(f"{number},{0 if number in (7, 8) else 2100}" for number in range(1, 11)), ""]
    (plant / "log.csv").write_text("\n".join([*rows[:7], ""]))
    add(plant / "a", range(1, 8))
    take = follow()
    take(7)
    add(plant / "a", [8])
    assert take(1)[0]["age_minutes"] == 7
    (plant / "log.csv").write_text("\n".join(rows))
    add(plant / "a", [9])
    assert take(1)[0]["age_minutes"] == 6


def test_lines_count_what_the_log_shows_between_snapshots(plant, follow, extractions):
    (plant / "rulcore.toml").write_text('operation = "log.csv"\n' + RUNNING.replace("interval = 60", "interval = 600"))
    start = np.datetime64("2024-03-15T06:00")
    rows = (f"{start + minute},{0 if 3300 <= minute < 3400 else 2100}\n" for minute in range(4000))
    (plant / "log.csv").write_text("time,speed_rpm\n" + "".join(rows))
    seen, take = [], None
    for row, minute in enumerate([*range(3000, 3080, 10), 3500, 3900]):
        name = str(start + minute).replace("T", "_").replace(":", "-")
        save(plant / "a" / f"{name}.npy", np.random.default_rng(row).normal(size=(2, 2048)))
        if row >= 6:
            take = take or follow()
            seen += take(row + 1 - len(seen))
    assert [one["age_minutes"] for one in seen[-3:]] == pytest.approx([70, 400, 800])
    assert len(extractions) == 1
    assert_same_readings(seen, batch_readings(*extracted(plant)))


def test_lines_equal_the_batch_through_the_repeated_hour(plant, follow, extractions):
    toml = 'operation = "log.csv"\ntime_zone = "Europe/Berlin"\n'
    (plant / "rulcore.toml").write_text(toml + RUNNING.replace("interval = 60", "interval = 600"))
    (log := plant / "log.csv").write_text("time,speed_rpm\n")
    start, seen, take = np.datetime64("2024-10-26T23:00"), [], None
    for minute in range(210):
        with log.open("a") as file:  # It stands from 02:20 to 02:40, once the clock has been put back.
            file.write(f"{start + minute + (120 if minute < 120 else 60)},{0 if 140 <= minute < 160 else 2100}\n")
        if minute % 10 == 5:
            name = str(start + minute).replace(":", "-")
            save(plant / "a" / f"{name}Z.npy", np.random.default_rng(minute).normal(size=(2, 2048)))
            if minute > 60:
                take = take or follow()
                seen += take(minute // 10 + 1 - len(seen))
    assert [row for row, one in enumerate(seen) if not one["running"]] == [14, 15]
    assert (seen[-1]["age_minutes"], len(extractions)) == (pytest.approx(180), 1)
    assert_same_readings(seen, batch_readings(*extracted(plant)))


def test_a_long_shared_log_is_read_from_its_end(plant, follow, when_idle, extractions, monkeypatch):
    monkeypatch.setattr(operation_log, "_END_BYTES", (600,))
    monkeypatch.setattr(log_rows, "_START_BYTES", 600)
    (plant / "rulcore.toml").write_text(f'operation = "log.csv"\n{RUNNING}')
    (log := plant / "log.csv").write_text("bearing,snapshot,time,speed_rpm\n")

    def write(name, number):
        time = np.datetime64("2024-03-15T06:00:00") + np.timedelta64(60 * number + number**2 % 7, "s")
        with log.open("a") as file:
            return file.write(f"{name},{number},{time},{2100 - number}\n")

    for number in range(1, 41):
        write("a", number), write("other", number)
    add(plant / "a", range(1, 41))
    take = follow()
    seen = take(40)
    monkeypatch.setattr(log_rows, "read_sheets", read_whole := Mock(wraps=log_rows.read_sheets))
    for number in (41, 42, 43):
        write("other", number), add(plant / "a", [number])
        when_idle += [lambda: True, lambda: True, lambda number=number: write("a", number)]
        seen += take(1)
    assert (read_whole.call_count, len(extractions)) == (0, 1)
    assert_same_readings(seen, batch_readings(*extracted(plant)))

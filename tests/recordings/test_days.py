import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import discover
from tests.recordings.test_dates import START, spelt

STEP = 6 * 3600
TIMES = [START.replace(day=30) + timedelta(seconds=STEP * step) for step in range(14)]


@pytest.fixture
def lay(write):
    def lay(folder, paths):
        for path in map(Path, paths):
            write(folder / path.parent, path.name)
        return write(folder, [])

    return lay


def found(data, **options):
    return {one.facts.full_name: len(one.snapshots) for one in discover(data, sample_rate=1000, **options)}


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d/%Y-%m-%d_%H-%M-%S",
        "%Y-%m-%d/%Y%m%d%H%M%S",
        "%Y-%m-%d/%d-%m-%y_%H-%M",
        "%Y-%m-%d/{unix:.0f}",
        "%Y-%m-%d/acc_%H-%M-%S",
        "%Y%m%d/%H%M%S",
        "%y%m%d/%H%M",
        "%d-%m-%y/%d-%m-%y_%H-%M-%S",
        "%a %d %b %Y/%Hh%M",
        "data_%d.%m.%Y/%H.%M",
        "%Y/%m/%d/%H-%M-%S",
        "%Y/%B/%d/%H%M",
        "%Y/%Y-%m/%Y-%m-%d/%H%M",
        "%Y-%m/%d/%H-%M",
        "%Y-%m/%Y-%m-%d_%H-%M",
        "%Y/%m/%d/%H/%H-%M-%S",
        "%Y-%m-%d/{count:04}",
        "%d-%m-%Y/rec{count}",
        "%Y/%m/%d/{count:03}",
        "day{day}/{count}",
    ],
)
def test_a_folder_per_day_is_one_bearing_even_when_days_are_archived(lay, layout):
    paths = [
        time.strftime(layout.format(unix=time.timestamp(), count=row % 4 + 1, day=row // 4 + 9)) + ".csv"
        for row, time in enumerate(TIMES)
    ]
    pump = lay("rig/pump", paths)
    (whole,) = discover(pump.parent, sample_rate=1000, interval=STEP)
    assert (whole.facts.full_name, whole.folder, whole.notes) == ("rig/pump", pump, ())
    assert [(one.file, one.age_seconds) for one in whole.snapshots] == [(p, STEP * n) for n, p in enumerate(paths)]
    assert whole.read(whole.snapshots[-1]).shape == (2, 200)
    for folder in {Path(path).parent for path in paths[:8]}:
        shutil.rmtree(pump / folder)
    (rest,) = discover(pump, sample_rate=1000, interval=STEP)
    assert rest.relist(paths[:8]) == whole


def test_the_first_day_and_files_not_yet_filed_belong_to_the_bearing(lay):
    assert found(lay("rig/pump", spelt("%Y-%m-%d/%Y%m%d_%H%M.csv", TIMES[:4]))) == {"rig/pump": 4}
    assert found(lay("rig/pump", spelt("%Y%m%d_%H%M.csv", TIMES[4:6]))) == {"rig/pump": 6}


def test_bearings_within_the_days_are_joined_by_name(lay):
    rig = lay("rig", [path for name in ("fan", "pump") for path in spelt(f"%Y-%m-%d/{name}/%H-%M.csv", TIMES)])
    assert found(rig) == {"rig/fan": 14, "rig/pump": 14}


@pytest.mark.parametrize(
    "folders",
    [
        ("run1", "run2"),
        ("2024-03-01_outer", "2024-03-02_inner"),
        ("test_2024-03-01", "test_2024-03-02"),
        ("2001", "2002"),
        ("2024/01", "2024/02"),
        ("2024-03-01/01", "2024-03-01/02"),
        ("2024-03-01/pump", "2024-03-02/pump"),
    ],
)
def test_separate_runs_stay_apart(lay, folders):
    rig = lay("rig", [f"{folder}/{number}.csv" for folder in folders for number in range(1, 7)])
    assert list(found(rig, interval=60).values()) == [6, 6]


def test_runs_named_by_their_first_day_stay_apart_if_long_or_described(lay, write):
    rig = lay("rig", [f"{day}/{number}.csv" for day in ("2024-03-01", "2024-05-10") for number in range(1, 10)])
    apart = {"rig/2024-03-01": 9, "rig/2024-05-10": 9}
    assert found(rig, interval=STEP) == apart
    (joined,) = discover(rig, sample_rate=1000, interval=60)
    assert "taken for one run" in joined.notes[0]
    assert joined.snapshots[9].age_seconds == 70 * 86_400
    write("rig", "rulcore.toml", "[bearings.2024-03-01]\nfailed = true")
    assert found(rig, interval=60) == apart


def test_days_that_cannot_be_ordered_are_not_taken_for_bearings(lay):
    pump = lay("pump", [f"{day}/{number}.csv" for day in ("01-03-2024", "02-01-2024") for number in (1, 2)])
    with pytest.raises(RulcoreError, match="--time-format"):
        found(pump, interval=60)
    (recording,) = discover(pump, sample_rate=1000, interval=60, time_format="%d-%m-%Y")
    assert recording.snapshots[0].file == "02-01-2024/1.csv"

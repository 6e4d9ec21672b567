from datetime import timedelta, timezone

import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings import discover
from tests.recordings.test_dates import SPELLINGS, START, TIMES, seconds, spelt


def assert_read(folder, names, times, **options):
    (recording,) = discover(folder, sample_rate=1000, **options)
    found = [(snapshot.file, snapshot.time, snapshot.age_seconds) for snapshot in recording.snapshots]
    assert found == [(name, time, time - times[0]) for name, time in zip(names, times, strict=True)]


@pytest.mark.parametrize("frame", ["{}.csv", "pump3_{}_ch1.csv", "SN1234 1500rpm {} raw.txt", "{count:04}_{}.csv"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_in_names_give_order_and_time(write, spelling, frame):
    texts = [text.replace("/", "-").replace(":", "-") for text in spelt(spelling)]
    names = [frame.format(text, count=count) for count, text in enumerate(texts, 1)]
    assert_read(write("a", names), names, seconds())


@pytest.mark.parametrize(
    ("hours", "offsets"), [(0, ("Z", "+0100")), (1, ("+01-00", "+02-00")), (-5, ("-0500", "-0400"))]
)
def test_the_hour_that_comes_twice_in_autumn_keeps_its_order(write, hours, offsets):
    times = [START + timedelta(minutes=20 * step) for step in range(8)]
    local = [time.astimezone(timezone(timedelta(hours=hours + (row < 4)))) for row, time in enumerate(times)]
    names = [f"{time:%Y-%m-%dT%H-%M-%S}{offsets[row < 4]}.csv" for row, time in enumerate(local)]
    assert_read(write("a", names), names, seconds(times))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d_%H",
        "%Y%m%d%H",
        "%Y-%m-%d_pump1_%H%M",
        "test20240101_%Y%m%d_%H%M",
        "pump_02_%d_%m_%y_%H-%M",
        "{t.month}_{t.day}_%Y_%H_%M",
    ],
)
def test_a_time_is_told_from_the_numbers_around_it(write, spelling):
    times = [START + timedelta(hours=4 * step) for step in range(12)]
    names = spelt(f"{spelling}.csv", times)
    assert_read(write("a", names), names, seconds(times), interval=14_400)


def test_one_day_gives_ages_but_no_times_while_its_date_is_open(write):
    (recording,) = discover(write("a", ["01-03-24_09-50.csv", "01-03-24_10-00.csv"]), sample_rate=1000)
    assert [(snapshot.age_seconds, snapshot.time) for snapshot in recording.snapshots] == [(0, None), (600, None)]


@pytest.mark.parametrize("time_format", ["%Y_%j_%H%M", "%Y-%d-%m_%H%M"])
def test_a_format_reads_any_spelling_and_leaves_numbered_bearings_alone(write, time_format):
    names = spelt(f"rec_{time_format}.csv")
    folder = write("rig/a", names)
    with pytest.raises(RulcoreError):
        discover(folder, sample_rate=1000, interval=60)
    assert_read(folder, names, seconds(), time_format=time_format)
    write("rig/b", ["1.csv", "2.csv"])
    rig = write("rig", "rulcore.toml", f'time_format = "{time_format}"')
    assert [len(one.snapshots) for one in discover(rig, sample_rate=1000, interval=60)] == [len(TIMES), 2]


def test_a_format_for_the_date_alone_is_enough(write):
    times = [START.replace(day=day, hour=hour) for day in (1, 4) for hour in (9, 10)]
    names = spelt("%d-%m-%Y_%H-%M.csv", times)
    assert_read(write("a", names), names, seconds(times), time_format="%d-%m-%Y")


@pytest.mark.parametrize("time_format", ["dd-mm-yyyy", "%d-%d", "%Q", "%Y%"])
def test_a_format_that_is_none_is_refused(write, time_format):
    with pytest.raises(RulcoreError, match="time_format must be strptime codes"):
        discover(write("a", "1.csv"), time_format=time_format)

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings.dates.series import read_times

START = datetime(2024, 3, 28, 1, tzinfo=UTC)
TIMES = [START + step * timedelta(hours=5, minutes=7) for step in range(30)]
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y/%m/%d %H:%M",
    "%Y-%m-%d at %H.%M.%S",
    "%Y_%m_%d_%H_%M_%S",
    "%Y.%m.%d.%H.%M.%S",
    "%Y-%m-%d_%Hh%Mm%Ss",
    "%Y-%m-%d_%Hh%M",
    "%Y年%m月%d日%H时%M分",
    "%Y年%m月%d日 %H時%M分%S秒",
    "%Y%m%dT%H%M%SZ",
    "%Y%m%d%H%M",
    "%Y%m%d%H%M%S%f",
    "%Y-%b-%d %H-%M",
    "%d.%m.%Y %H:%M:%S,%f",
    "%d_%m_%Y_%H_%M",
    "%d-%m-%Y-%H-%M-%S",
    "%d%m%Y_%H%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%m-%d-%y_%I-%M%p",
    "%d-%m-%y_%H-%M",
    "%y-%m-%d-%H-%M-%S",
    "%y%m%d_%H%M%S",
    "%d%m%y%H%M%S",
    "%d %B %Y %H.%M",
    "%d%b%Y_%H%M",
    "%d-%b-%y %H-%M-%S",
    "%B %d, %Y %I.%M %p",
    "%a %b %d %H-%M-%S %Y",
    "%A, %d %b %Y %H:%M:%S GMT",
    "%H-%M-%S_%d-%m-%Y",
    "{t.month}/{t.day}/{t.year} {t.hour}:%M",
    "{t.year}-{t.month}-{t.day}_{t.hour}-{t.minute}-{t.second}",
    "{t.day}.{t.month}.%y {t.hour}.%M",
    "%d %B %Y-%H-%M",
    "%Y-%m-%d_{t.hour}_%M",
    "%Y%m%d_{t.hour}%M",
    "{unix:.0f}",
    "{unix:.0f}000",
]


def spelt(spelling, times=TIMES):
    return [time.strftime(spelling.format(t=time, unix=time.timestamp())) for time in times]


def seconds(times=TIMES):
    return [time.timestamp() for time in times]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_common_spellings_give_the_true_times_in_any_order(spelling):
    assert read_times(spelt(spelling)[::-1], where="here")[0].tolist() == seconds()[::-1]


@pytest.mark.parametrize(
    ("hours", "winter", "summer"),
    [
        (1, "+01:00", "+02:00"),
        (1, " +0100", " +0200"),
        (0, "Z", "+01"),
        (1, " CET", " CEST"),
        (1, " GMT+1", " GMT+2"),
        (-5, "-0500", "-0400"),
        (-5, " UTC-5", " UTC-4"),
        (9.5, "+09-30", "+10-30"),
    ],
)
@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H-%M-%S", "%Y%m%dT%H%M"])
def test_offsets_hold_across_a_change_of_the_clocks(spelling, hours, winter, summer):
    local = [time.astimezone(timezone(timedelta(hours=hours + (row > 9)))) for row, time in enumerate(TIMES)]
    texts = [time.strftime(spelling) + (summer if row > 9 else winter) for row, time in enumerate(local)]
    assert read_times(texts, where="here")[0].tolist() == seconds()


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%y %H:%M"])
def test_days_below_13_are_settled_by_the_pace_or_the_interval_or_the_format(spelling):
    steady, daily = ([START.replace(day=1) + step * timedelta(hours=hours) for step in range(9)] for hours in (6, 24))
    assert read_times(spelt(spelling, steady), where="here")[0].tolist() == seconds(steady)
    with pytest.raises(RulcoreError, match=r"here: .* may be .*March 2024.*--time-format"):
        read_times(spelt(spelling, daily), where="here", ages_only=True)
    for known in ({"interval": 86_400}, {"time_format": spelling}):
        assert read_times(spelt(spelling, daily), where="here", **known)[0].tolist() == seconds(daily)


def test_one_day_gives_ages_though_its_date_is_open():
    texts = ["01.03.24 10:00", "01.03.24 10:10"]
    assert np.diff(read_times(texts, where="here", ages_only=True)[0]) == 600
    with pytest.raises(RulcoreError, match="may be"):
        read_times(texts, where="here")


def test_a_spreadsheet_may_leave_out_midnight_and_seconds():
    times, _ = read_times(["13.03.2024", "13.03.2024 00:01", "13.03.2024 00:01:30"], where="here")
    assert np.diff(times).tolist() == [60, 30]


@pytest.mark.parametrize(
    ("texts", "time_format", "message"),
    [
        (["2024-03-01", "soon"], None, "'soon' is not a date spelt like '2024-03-01'"),
        (["2024-03-01", ""], None, "'' is not a date"),
        (["1", "2"], None, "'1' is not a date"),
        (["10:00:00", "10:10:00"], None, "is not a date"),
        (["2024-02-28", "2024-02-30"], None, "'2024-02-30' is no date of the calendar"),
        (["13/01/2024", "01/13/2024"], None, "no date of the calendar"),
        (["2024-03-01 25:00"], None, "is not a date"),
        (["2024-03-01T10:00Z", "2024-03-01T11:00"], None, "has a UTC offset"),
        (["2024-03-01"], "%d.%m.%Y", "does not fit"),
        (["23:50", "00:00"], "%H:%M", "have no date"),
        (["31 Dec", "01 Jan"], "%d %b", "have no year"),
    ],
)
def test_what_is_no_series_of_dates_is_named(texts, time_format, message):
    with pytest.raises(RulcoreError, match=message):
        read_times(texts, where="here", time_format=time_format)

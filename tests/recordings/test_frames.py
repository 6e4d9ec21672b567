import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulcore
from rulcore.recordings import read_feature_table

RMS = np.array([0.1, 1 / 3, 0.7, 0.2])
TIMES = pd.to_datetime(["2024-03-01 10:00", "2024-03-01 10:10", "2024-03-01 10:20", "2024-03-01 11:00"])
AGES = [0, 10, 20, 60]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"rms": RMS}, TIMES),
        pd.DataFrame({"rms": RMS}, TIMES.tz_localize("Asia/Kolkata").rename("when")),
        pd.DataFrame({"rms": RMS}, TIMES - TIMES[0]),
        pd.DataFrame({"rms": RMS}, TIMES.to_period("min")),
        pd.DataFrame({"time": TIMES, "rms": pd.array(RMS, "Float64")})[::-1],
        pd.DataFrame({"time": TIMES, "rms": RMS}).set_index("time", drop=False),
        pd.DataFrame({"bearing": "table", "snapshot": [1, 2, 3, 7], "rms": RMS}).set_index(["bearing", "snapshot"]),
        pl.DataFrame({"time": TIMES.to_numpy(), "rms": RMS}),
        pl.DataFrame({"time": (TIMES - TIMES[0]).to_numpy(), "rms": RMS}).lazy(),
    ],
)
def test_a_frame_keeps_its_values_and_times(frame):
    (run,) = read_feature_table(frame, interval=600)
    assert (run.bearing.facts.full_name, run.bearing.source) == ("table/table", "")
    assert run.bearing["channel1_rms"].tolist() == RMS.tolist()
    assert run.bearing.age_minutes.tolist() == AGES


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_is_imported_again_like_a_file(library, tmp_path):
    columns = {"bearing": [7] * 4, "snapshot": [1, 2, 3, 4], "x_rms": [0.1, None, 0.7, 0.2], "failed": [True] * 4}
    for rows in (4, 3):
        (bearing,) = rulcore.import_table(library.DataFrame(columns)[:rows], interval=60, dataset="rig", cache=tmp_path)
        assert (bearing.facts.full_name, bearing.facts.failed, bearing.source) == ("rig/7", True, "")
        np.testing.assert_array_equal(bearing["x_rms"], [0.1, np.nan, 0.7, 0.2])


def test_the_levels_of_a_heading_are_joined():
    frame = pd.DataFrame({("x", "rms"): RMS, ("y", "rms"): RMS.astype(np.float32)}, TIMES)
    assert read_feature_table(frame)[0].bearing.facts.channels == ("x", "y")


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pd.DataFrame({"snapshot": [1, 2], "rms": [1, np.inf]}), "The frame, row 1: 'inf'"),
        (pl.DataFrame({"snapshot": [1, 1], "rms": [1, 2]}), "already on row 0"),
        (pd.DataFrame({"rms": RMS}), "snapshot or time"),
        (pd.DataFrame(), "snapshot or time"),
        (pd.DataFrame(columns=["snapshot", "rms"]), "no rows"),
        (RMS, "pandas or polars frame, not a ndarray"),
    ],
)
def test_a_frame_gets_the_checks_of_a_file(frame, cause):
    with pytest.raises(rulcore.RulcoreError, match=cause):
        read_feature_table(frame, interval=60)

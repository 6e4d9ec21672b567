import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from tests.extraction.test_archiving import NAMES, START, Logger
from tests.rigs import cache_contents

OIL = [41.5, 44.0, 43.5, 47.25]


@pytest.fixture
def logger(tmp_path):
    logger = Logger(tmp_path, NAMES["times"]).write([0, 1, 3, 4, 5])
    logger.extract(features=[])
    return logger


def join(logger, **columns):
    return rulcore.join_table(pd.DataFrame({"bearing": "pump"} | columns), cache=logger.cache)[0]


def test_joined_columns_stay_with_their_snapshots_through_reruns(logger, tmp_path):
    pd.DataFrame({"bearing": "pump", "snapshot": [1, 2, 3, 5], "Oil": OIL}).to_csv(tmp_path / "oil.csv", index=False)
    result = CliRunner().invoke(main, ["join", str(tmp_path / "oil.csv"), "--cache", str(logger.cache)])
    assert result.stdout == "rig/pump: Oil\n"
    logger.description.write_text("scale = 2\n" + logger.description.read_text())
    logger.write([2, 6]).extract(features=["entropy"])
    np.testing.assert_array_equal(logger.bearing["Oil"], [41.5, 44.0, np.nan, 43.5, np.nan, 47.25, np.nan])
    bearing = join(logger, snapshot=[3, 7], Oil=[1.0, 2.0], torque=[3.0, 4.0])
    np.testing.assert_array_equal(bearing["Oil"], [41.5, 44.0, 1, 43.5, np.nan, 47.25, 2])
    assert list(bearing.group("joined").columns) == ["Oil", "torque"]


def test_by_time_a_snapshot_takes_no_later_row(logger):
    times = [START + pd.Timedelta(seconds=seconds) for seconds in (30, 61, 181, 250)]
    np.testing.assert_array_equal(join(logger, time=times, oil=OIL)["oil"], [np.nan, 44.0, 44.0, 43.5, 47.25])


def test_damaged_joined_columns_are_asked_for_again(logger):
    join(logger, snapshot=[1, 2, 3, 4], oil=OIL)
    (logger.cache / "rig" / "pump" / "joined.h5").write_text("garbled")
    with pytest.raises(rulcore.RulcoreError, match="Repeat the `rulcore join`"):
        logger.extract()
    assert join(logger, snapshot=[1, 2, 3, 4], oil=OIL)["oil"][0] == OIL[0]


def test_a_feature_never_replaces_a_joined_group(logger):
    join(logger, snapshot=[1, 2, 3, 4], oil=OIL)
    logger.assert_refused(rulcore.RulcoreError, "has a joined group", features=[rulcore.feature(np.ptp, name="joined")])


def test_a_label_is_not_joined(logger):
    assert list(join(logger, snapshot=[1, 2, 3, 4], oil=OIL, RUL=[3, 2, 1, 0]).group("joined").columns) == ["oil"]


def test_joined_columns_outlast_a_new_import(tmp_path):
    table = pd.DataFrame({"bearing": "A", "snapshot": [1, 2, 3, 4], "rms": [1.5, 1.25, 1.75, 3]})
    rulcore.import_table(table[:3], interval=60, cache=tmp_path)
    rulcore.join_table(table[["bearing", "snapshot"]].assign(oil=OIL), cache=tmp_path)
    (bearing,) = rulcore.import_table(table, interval=60, cache=tmp_path)
    np.testing.assert_array_equal(bearing["oil"], [*OIL[:3], np.nan])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"bearing": ["pump", "pump", "fan", "fan"]}, "no bearing 'fan'"),
        ({"vertical_rms": OIL}, "both have a column vertical_rms"),
        ({"snapshot": [11, 12, 13, 14]}, "no new values"),
    ],
)
def test_a_table_that_does_not_fit_changes_nothing(logger, columns, message):
    before = cache_contents(logger.cache)
    with pytest.raises(rulcore.RulcoreError, match=message):
        join(logger, **{"snapshot": [1, 2, 3, 4], "oil": OIL} | columns)
    np.testing.assert_equal(cache_contents(logger.cache), before)

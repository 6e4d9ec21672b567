import numpy as np
import pytest

from rulcore.models.windows import Blockwise
from rulcore.prognosis.windows import pad, windows


def test_early_windows_repeat_the_first_snapshot():
    rows = np.array([[1.0], [2.0]])
    assert windows(pad(rows, 2), 3)[:, :, 0].tolist() == [[1, 1, 1], [1, 1, 2]]


@pytest.mark.parametrize("snapshots", [1, 3, 8, 9, 30])
def test_blocks_give_what_one_pass_gives(snapshots):
    rows = np.random.default_rng(0).integers(100, size=(snapshots, 2))
    sums = Blockwise(lambda block: windows(block, 5).sum(axis=1), history=4, block=8)
    expected = [sum(rows[max(row - back, 0)] for back in range(5)) for row in range(snapshots)]
    np.testing.assert_array_equal(sums(rows), expected)


def test_a_new_snapshot_costs_one_block_and_a_changed_one_is_not_served_stale():
    computed = []

    def newest(block):
        computed.append(block)
        return block[1:]

    blockwise, rows = Blockwise(newest, history=1, block=8), np.arange(100.0)[:, None]
    blockwise(rows[:99])
    computed.clear()
    blockwise(rows)
    assert len(computed) == 1
    rows[20] = -1
    np.testing.assert_array_equal(blockwise(rows), rows)

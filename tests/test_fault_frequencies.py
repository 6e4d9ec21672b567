import pytest

from rulcore import Geometry, RulcoreError, fault_frequencies

UER204 = Geometry(8, 7.92, 34.55)


@pytest.mark.parametrize(
    ("speed", "published"),
    [
        (2100, (107.907, 172.093, 72.330, 13.488)),
        (2250, (115.615, 184.385, 77.496, 14.452)),
        (2400, (123.323, 196.677, 82.663, 15.415)),
    ],
)
def test_xjtu_sy(speed, published):
    rates = fault_frequencies(UER204, speed)
    assert (rates.bpfo, rates.bpfi, rates.bsf, rates.ftf) == pytest.approx(published, abs=5e-4)


def test_the_contact_angle_counts():
    assert fault_frequencies(Geometry(16, 8.407, 71.501, 15.17), 2000).bpfo == pytest.approx(236.4, abs=0.05)


@pytest.mark.parametrize(
    ("geometry", "speed", "cause"),
    [(UER204, 0, "speed_rpm"), (UER204, float("nan"), "speed_rpm"), (Geometry(8, 34.55, 7.92), 2100, "pitch")],
)
def test_impossible_facts_are_refused(geometry, speed, cause):
    with pytest.raises(RulcoreError, match=cause):
        fault_frequencies(geometry, speed)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulcore import RulcoreError, resample_by_angle

RATE = 10_000
T = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(T))


def turns_at(t):
    """A run-up from 600 to 2,040 rpm, with some hunting."""
    return 10 * t + 3 * t**2 + 0.1 * np.sin(2 * t)


def rpm_at(t):
    return 60 * (10 + 6 * t + 0.2 * np.cos(2 * t))


TURNS = turns_at(T)
PULSES = 5.0 * (TURNS % 1 < 0.1)
TACHOMETERS = {
    "clean": PULSES,
    "inverted": 24 - PULSES,
    "noisy": PULSES + 0.4 * NOISE,
    "one sample wide": np.diff(np.floor(TURNS), prepend=0) + 0.03 * NOISE,
    "sine": np.sin(2 * np.pi * TURNS),
    "noisy sine": np.sin(2 * np.pi * TURNS) + 0.1 * NOISE,
    "growing with speed": np.sin(2 * np.pi * TURNS) * rpm_at(T),
    "missed": PULSES * ~np.isin(TURNS // 1, (1, 20, 40, 41, 42, 86)),
    "doubled": np.maximum(PULSES, 5 * np.isin((TURNS * 50) // 1, (25, 1025, 2043, 3010))),
    "bouncing once": PULSES * ~((TURNS > 30.03) & (TURNS < 30.06)),
    "spike": PULSES + 90 * (T == 2.0),
    "slower rate": PULSES[::2],
}


def assert_follows(found, turns=turns_at, rpm=rpm_at, tolerance=0.01):
    drift = turns(found.seconds) - np.arange(len(found.seconds)) / found.samples_per_turn
    assert np.ptp(drift) < 2 * tolerance
    np.testing.assert_allclose(found.speed_rpm, rpm(found.seconds), rtol=2 * tolerance)
    assert np.diff(found.seconds).max() < 1.001 / RATE


@pytest.mark.parametrize("name", TACHOMETERS)
def test_the_angle_is_right_whatever_the_pulses(name):
    found = resample_by_angle(NOISE, RATE, tachometer=TACHOMETERS[name])
    assert_follows(found, tolerance=0.02 if name == "noisy sine" else 0.01)
    assert np.ptp(found.seconds) > 3.4


@pytest.mark.parametrize("pulses_per_turn", [0.5, 2, 2.5, 16, 60])
def test_pulses_per_turn(pulses_per_turn):
    tachometer = ((TURNS * pulses_per_turn) % 1 < 0.5) & ((TURNS * pulses_per_turn) // 1 != 17)
    assert_follows(resample_by_angle(NOISE, RATE, tachometer=tachometer, pulses_per_turn=pulses_per_turn))


@pytest.mark.parametrize("speed", [rpm_at(T), -rpm_at(T), rpm_at(T) + 20 * NOISE, rpm_at(T[50::100])])
def test_a_speed_channel_serves_too(speed):
    assert_follows(resample_by_angle(NOISE, RATE, speed_rpm=speed))


@settings(max_examples=20)
@given(hertz=st.floats(1, 4200), start=st.floats(8, 40), end=st.floats(8, 40))
def test_samples_are_the_signal_at_their_times_up_to_high_frequencies(hertz, start, end):
    found = resample_by_angle(np.sin(2 * np.pi * hertz * T) + 50, RATE, speed_rpm=60 * np.linspace(start, end, 999))
    np.testing.assert_allclose(found.samples, np.sin(2 * np.pi * hertz * found.seconds) + 50, atol=2e-3)


def test_a_run_up_gives_sharp_orders_and_a_resonance_does_not_alias_onto_them():
    signals = [np.sin(2 * np.pi * 5 * TURNS), np.sin(2 * np.pi * 4000 * T)]
    found = resample_by_angle(signals, RATE, tachometer=PULSES)
    amplitudes = 2 * np.abs(np.fft.rfft(found.samples, norm="forward"))
    orders = np.fft.rfftfreq(found.samples.shape[1], 1 / found.samples_per_turn)
    assert (orders[amplitudes[0].argmax()], amplitudes[0].max()) == pytest.approx((5, 1), abs=0.01)
    assert amplitudes[1, orders < 100].max() < 1e-3


def test_standstill_and_a_long_dropout_are_left_out():
    def turns(t):
        return 5 * (t - 1).clip(0) ** 2

    for options in ({"tachometer": turns(T) % 1 > 0.9}, {"speed_rpm": 600 * (T - 1).clip(0)}):
        found = resample_by_angle(NOISE, RATE, **options)
        assert 1.3 < found.seconds[0] < 2.1
        assert_follows(found, turns, lambda t: 600 * (t - 1))
    for spoilt in (0 * T, 5.0 * (TURNS % 0.5 < 0.1), 5.0 * (TURNS % 2 < 0.1)):
        found = resample_by_angle(NOISE, RATE, tachometer=np.where((T < 1) | (T > 2), PULSES, spoilt))
        assert found.seconds[0] > 1.9
        assert_follows(found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either"),
        ({"tachometer": PULSES, "speed_rpm": T}, "not as both"),
        ({"tachometer": 0 * T}, "no regular pulses"),
        ({"tachometer": NOISE}, "no regular pulses"),
        ({"tachometer": np.convolve(NOISE, np.ones(50), "same")}, "no regular pulses"),
        ({"tachometer": [0, 1, 0]}, "no regular pulses"),
        ({"tachometer": np.isin((TURNS % 1 * 10).astype(int), (0, 3))}, "no regular pulses"),
        ({"tachometer": PULSES, "pulses_per_turn": 1024}, "1024 a turn"),
        ({"tachometer": PULSES, "pulses_per_turn": 0}, "positive"),
        ({"tachometer": [PULSES, PULSES]}, "single channel"),
        ({"speed_rpm": rpm_at(T) / 60}, "Is it in rpm"),
        ({"speed_rpm": [1200, np.nan]}, "finite"),
    ],
)
def test_what_gives_no_angle_is_refused(options, cause):
    with pytest.raises(RulcoreError, match=cause):
        resample_by_angle(NOISE, RATE, **options)

"""Checking a stated speed against the recording, whose shaft harmonics and sidebands lie one turn's rate apart."""

from dataclasses import dataclass, replace

import numpy as np

from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.lines import Lines

SPEED_ERROR = 0.04
"""A stated speed may be this far off, as an induction motor's is from its plate."""
SLIP = 0.035
"""Slip, thrust and clearance move a fault's rate this far from that of pure rolling."""
FURTHEST = 2.2
"""Other speeds are looked for up to this factor from the stated one."""
BENEFIT_OF_DOUBT = 1.5
"""Another speed must have this multiple of the stated one's support."""
FAINT = 0.05
"""The least support that counts: that of two neighbouring lines of this depth, or of a tone ten times the floor."""
_TURNS = np.array([[0, 1, 2, 3, 4, 5, 6], [-3, -2, -1, 0, 1, 2, 3]])


@dataclass(frozen=True)
class ShaftSpeed:
    """The shaft turned from `low` to `high` times a second. They lie close if the recording has `confirmed` it.

    Its lines may point to an `alternative` speed. That is clear if it explains as much as the deepest line.
    """

    low: float
    high: float
    confirmed: bool = False
    alternative: float | None = None
    alternative_is_clear: bool = False

    @property
    def hertz(self) -> float:
        return (self.low + self.high) / 2

    @property
    def is_range(self) -> bool:
        return self.high / self.low > 1 + 3 * SPEED_ERROR


def check_speed(lines: Lines, tones: Lines, stated: ShaftSpeed, orders: FaultFrequencies) -> ShaftSpeed:
    """`orders` are the fault frequencies at one turn a second."""
    if not len(lines.depths):
        return stated
    slowest = stated.low / FURTHEST
    speeds, errors, support = _supported_speeds(lines, tones, slowest * orders.ftf, stated.high * FURTHEST)

    def near(order: float, slip: float = 0) -> np.ndarray:
        return (stated.low * order * (1 - slip) <= speeds) & (speeds <= stated.high * order * (1 + slip))

    # The bearing's own lines are no shaft's, and a misaligned shaft shows its even harmonics best.
    if (of_cage := support * near(orders.ftf, SLIP)).any():
        cage = speeds[of_cage.argmax()]
        turns = np.rint(speeds / cage)
        is_harmonic = np.abs(speeds - turns * cage) <= 0.01 * speeds + 0.1 * lines.resolution * turns
        support *= ~is_harmonic | (support > BENEFIT_OF_DOUBT * of_cage.max())
    of_bearing = near(orders.bsf, SLIP) | near(orders.bpfo, SLIP)
    own = support * near(1)
    rivals = support * ((support > of_cage.max(initial=0)) & ~near(1) & ~of_bearing) / np.where(near(2), 2, 1)
    alternative = float(speeds[rivals.argmax()]) if rivals.max(initial=0) > own.max(initial=0) else None
    if alternative and alternative < slowest:  # So close a spacing is that of a ball's sidebands.
        alternative /= orders.ftf
    if own.any() and BENEFIT_OF_DOUBT * own.max() >= rivals.max():
        found, error = float(speeds[own.argmax()]), float(errors[own.argmax()])
        return ShaftSpeed(found - error, found + error, confirmed=True, alternative=alternative)
    return replace(
        stated, alternative=alternative, alternative_is_clear=bool(rivals.max(initial=0) >= lines.depths.max())
    )


def _supported_speeds(lines: Lines, tones: Lines, lowest: float, highest: float) -> tuple[np.ndarray, ...]:
    """Speeds, their errors, and how deep a row of lines each would explain: from 0 Hz, and about the deepest line."""
    deepest = lines.frequencies[lines.depths.argmax()]
    harmonics = np.append(lines.frequencies, tones.frequencies)[:, None] / [1, 2, 3]
    speeds = np.append(harmonics, np.abs(lines.frequencies - deepest))
    speeds = speeds[(max(lowest, 2 * lines.resolution) <= speeds) & (speeds <= highest)]
    origins = np.array([[0], [deepest]])
    found, depths, heights = lines.at(np.abs(origins + speeds[:, None, None] * _TURNS))
    depths[:, 0, 0] = 1  # The mean.
    depths *= depths >= lines.depths.max() / 10  # The rest may be its distortion.
    pairs = np.minimum(depths[..., 1:], depths[..., :-1]).reshape(len(speeds), 2 * (_TURNS.shape[1] - 1))
    support = pairs.sum(axis=1) - pairs.max(axis=1)  # Any two lines have a spacing, so one pair proves nothing.
    # Mains hum and alternative machines make tones too, so these count for little.
    tone, _, tone_heights = tones.at(speeds[:, None] * _TURNS[0, 1:4])
    tone_heights *= tone_heights[:, :1] > 0
    support += FAINT * np.log10(np.clip(tone_heights, 1, 100)) @ (1 / _TURNS[0, 1:4])

    # Further out, a shaft harmonic and a fault's sideband may share a line.
    weights = heights * (origins + speeds[:, None, None] * _TURNS > 0) * _TURNS * (np.abs(_TURNS) <= 2)
    moments = (weights * (found - origins)).sum(axis=(1, 2)) + (tone_heights * tone) @ _TURNS[0, 1:4]
    refined = moments / np.maximum((weights * _TURNS).sum(axis=(1, 2)) + tone_heights @ _TURNS[0, 1:4] ** 2, 1e-9)
    sharpness = np.hypot(np.linalg.norm(weights, axis=(1, 2)), np.linalg.norm(tone_heights * _TURNS[0, 1:4], axis=1))
    return refined, 2 * lines.resolution / np.maximum(sharpness, 1), support * (support >= FAINT)

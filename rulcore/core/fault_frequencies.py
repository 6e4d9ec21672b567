"""The rates at which a defect is struck, from a bearing's geometry and speed."""

import math
from dataclasses import dataclass

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import FaultOrders, Geometry

FAULTS = ("outer_race", "inner_race", "ball", "cage")


@dataclass(frozen=True)
class FaultFrequencies:
    """In Hz: the shaft, ball pass on the outer and the inner race, ball spin, and the cage (fundamental train)."""

    shaft: float
    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    @property
    def impact_rates(self) -> dict[str, float]:
        """Impacts per second, by fault. A ball's defect strikes both races in each spin."""
        return dict(zip(FAULTS, (self.bpfo, self.bpfi, 2 * self.bsf, self.ftf), strict=True))


def fault_frequencies(geometry: Geometry | FaultOrders, speed_rpm: float) -> FaultFrequencies:
    """The fault frequencies in Hz (`bpfo`, `bpfi`, `bsf`, `ftf`) of a bearing whose balls roll without slip.

    Parameters
    ----------
    geometry : Geometry or FaultOrders
        The bearing's dimensions, or the orders that its maker publishes.
    speed_rpm : float
        The speed of the inner race. The outer race stands still.

    Examples
    --------
    >>> round(rulcore.fault_frequencies(rulcore.Geometry(8, 7.92, 34.55), 2100).bpfo, 3)
    107.907
    """
    if not 0 < speed_rpm < math.inf:
        raise RulcoreError(f"speed_rpm must be a positive number, got {speed_rpm!r}.")
    shaft = speed_rpm / 60
    if isinstance(geometry, FaultOrders):
        return FaultFrequencies(shaft, **{name: shaft * order for name, order in vars(geometry).items()})
    if not isinstance(geometry, Geometry):
        raise RulcoreError(f"geometry must be a rulcore.Geometry or rulcore.FaultOrders, got {geometry!r:.60}.")
    ball, pitch = geometry.ball_diameter_mm, geometry.pitch_diameter_mm
    if not (geometry.balls >= 1 and 0 < ball < pitch < math.inf and 0 <= geometry.contact_angle_degrees <= 90):
        raise RulcoreError(
            "A bearing needs at least one ball, a ball diameter above 0 and below the pitch diameter, and a contact "
            f"angle from 0 to 90 degrees, got {geometry}."
        )
    ratio = ball / pitch * math.cos(math.radians(geometry.contact_angle_degrees))
    cage = shaft * (1 - ratio) / 2
    return FaultFrequencies(
        shaft=shaft,
        bpfo=geometry.balls * cage,
        bpfi=geometry.balls * (shaft - cage),
        bsf=shaft * pitch / (2 * ball) * (1 - ratio**2),
        ftf=cage,
    )


def fault_label(fault: str) -> str:
    return fault.replace("_", " ")

"""What is known about a bearing and its rig, apart from the vibration."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from rulcore.core.errors import RulcoreError

UNKNOWN_UNITS = "a.u."
MachineClass = Literal["large-rigid", "large-flexible", "medium-rigid", "medium-flexible"]
"""ISO 20816-3's group 1 (over 300 kW) or group 2 (15 to 300 kW), and the kind of support."""


@dataclass(frozen=True)
class Geometry:
    """The dimensions that set a bearing's fault frequencies.

    Parameters
    ----------
    balls : int
        The number of balls or rollers in one row.
    ball_diameter_mm, pitch_diameter_mm : float
        The diameter of a ball, and of the circle through the balls' centres.
    contact_angle_degrees : float
        0 for a deep-groove bearing under radial load.

    Examples
    --------
    >>> rulcore.Geometry(balls=8, ball_diameter_mm=7.92, pitch_diameter_mm=34.55).contact_angle_degrees
    0.0
    """

    balls: int
    ball_diameter_mm: float
    pitch_diameter_mm: float
    contact_angle_degrees: float = 0.0


@dataclass(frozen=True, kw_only=True)
class FaultOrders:
    """A bearing's fault frequencies per turn of the shaft, as makers publish them. They stand in for its `Geometry`.

    Orders that no bearing can have together are refused. A thrust bearing needs its `Geometry`.

    Parameters
    ----------
    bpfo, bpfi : float
        Ball pass on the outer and on the inner race.
    bsf : float
        The ball's spin, or twice that, which some makers list as the rolling element's defect. The races' orders show
        which it is, and the spin is kept.
    ftf : float, optional
        The cage. By default it follows from `bpfo`.

    Examples
    --------
    >>> orders = rulcore.FaultOrders(bpfo=3.585, bpfi=5.415, bsf=4.714)
    >>> orders.bsf, round(orders.ftf, 3)
    (2.357, 0.398)
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float = 0.0

    def __post_init__(self) -> None:
        for name, order in vars(self).items():
            if not (isinstance(order, Real) and (0 < float(order) < 1e6 or (name == "ftf" and order == 0))):
                raise RulcoreError(f"{name} must be a positive number, got {order!r}.")
            object.__setattr__(self, name, float(order))
        if self.bpfo >= self.bpfi:
            raise RulcoreError("bpfo must be less than bpfi. Swap them or, for a thrust bearing, give its dimensions.")
        total = self.bpfo + self.bpfi
        # The difference is the sum of the balls' diameters over the pitch diameter, so they fit only below pi.
        if abs(total - round(total)) > 0.11 or total < 2.5 or self.bpfi - self.bpfo > 1.1 * math.pi:
            raise RulcoreError(
                f"No bearing has bpfo {self.bpfo:g} and bpfi {self.bpfi:g}: they add up to its number of balls, and "
                "differ by about 3 at most. Check them, and divide any in Hz by the shaft's turns per second."
            )
        cage, ratio = self.bpfo / round(total), (self.bpfi - self.bpfo) / total
        if self.ftf and abs(self.ftf - cage) > 0.02:
            raise RulcoreError(f"With these races' orders ftf is {cage:.3f}, not {self.ftf:g}. Check all three.")
        # The races give the spin but for the cosine of the contact angle, which is over 0.6 in a radial bearing.
        spin = (1 - ratio**2) / (2 * ratio)
        turns = next((turns for turns in (1, 2) if 0.6 <= self.bsf / (turns * spin) <= 1.1), None)
        if turns is None:
            raise RulcoreError(
                f"With these races' orders bsf is about {spin:.3g} or twice that, not {self.bsf:g}. Check it or, for a "
                "thrust bearing, give its dimensions."
            )
        object.__setattr__(self, "bsf", self.bsf / turns)
        object.__setattr__(self, "ftf", self.ftf or cage)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of one run of one bearing. None stands for a fact that nobody gave.

    Parameters
    ----------
    dataset, name : str
        Together they make the bearing's `full_name`.
    interval : float
        The seconds between snapshots.
    channels : tuple of str
        The sensors' names, in the order of a snapshot's rows.
    sample_rate : float, optional
        In Hz.
    condition : str
        Bearings of one condition ran at the same speed and load.
    units : str
        Those of the samples.
    speed_rpm : float, optional
        The shaft's speed. Diagnosis needs it.
    load_newtons, load_rating_newtons : float, optional
        The load and the bearing's dynamic load rating, which give its rated life.
    geometry : Geometry or FaultOrders, optional
        Diagnosis needs it.
    machine : str
        Bearings of one data set that name the same machine share a structure, and hear each other.
    machine_class : str
        For the zones of ISO 20816-3: "large-rigid", "large-flexible", "medium-rigid" or "medium-flexible".
    prior_hours : float
        How long the bearing had run when its record began. They count in its age.
    expected_life_hours : float, optional
        The running time that such a bearing usually lasts there.
    failed : bool
        Only a run that ended in failure has a known life, and can be trained on.
    replaced : bool
        Whether the bearing has been taken out of its machine, failed or not.
    follows_replacement : bool
        Whether it took another's place while the record went on. Then its age starts at its first snapshot.

    Examples
    --------
    >>> rulcore.Facts(dataset="plant", name="pump", interval=600, channels=("x",), sample_rate=25_600).full_name
    'plant/pump'
    """

    dataset: str
    name: str
    interval: float
    channels: tuple[str, ...]
    sample_rate: float | None = None
    condition: str = ""
    units: str = "g"
    speed_rpm: float | None = None
    load_newtons: float | None = None
    load_rating_newtons: float | None = None
    geometry: Geometry | FaultOrders | None = None
    machine: str = ""
    machine_class: MachineClass | Literal[""] = ""
    prior_hours: float = 0.0
    expected_life_hours: float | None = None
    failed: bool = False
    replaced: bool = False
    follows_replacement: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.dataset}/{self.name}"

    @property
    def outcome(self) -> str:
        return "failed" if self.failed else "replaced" if self.replaced else "running"

    def is_neighbour_of(self, other: "Facts") -> bool:
        """Whether this is another bearing of the same machine, measured in the same units."""
        is_alike = (self.dataset, self.machine, self.units) == (other.dataset, other.machine, other.units)
        return bool(self.machine) and is_alike and self.name != other.name


def restored_facts(fields: dict[str, Any]) -> Facts:
    """Facts that went through `asdict` and JSON."""
    if geometry := fields["geometry"]:
        geometry = (FaultOrders if "bpfo" in geometry else Geometry)(**geometry)
    restored: dict[str, Any] = fields | {"channels": tuple(fields["channels"]), "geometry": geometry}
    return Facts(**restored)

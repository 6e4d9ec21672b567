"""What is known about a bearing and its rig, apart from the vibration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """The dimensions that set a bearing's fault frequencies. `balls` counts rollers too."""

    balls: int
    ball_diameter_mm: float
    pitch_diameter_mm: float
    contact_angle_degrees: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Facts:
    """One run of one bearing. None stands for a fact that nobody gave.

    `interval` is the seconds between snapshots and `sample_rate` is in Hz. Bearings of one `condition` ran at the
    same speed and load. Only a run that is said to have `failed` has a known life, and can be trained on.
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
    geometry: Geometry | None = None
    failed: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.dataset}/{self.name}"

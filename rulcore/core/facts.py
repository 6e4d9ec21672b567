"""What is known about a bearing and its rig, apart from the vibration."""

from dataclasses import dataclass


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
    geometry : Geometry, optional
        Diagnosis needs it.
    failed : bool
        Only a run that ended in failure has a known life, and can be trained on.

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
    geometry: Geometry | None = None
    failed: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.dataset}/{self.name}"

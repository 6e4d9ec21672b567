"""The report's pictures, each as an address that holds the image itself."""

import base64

from matplotlib.figure import Figure

from rulcore.core.bearing import Bearing
from rulcore.diagnosis import Diagnosis
from rulcore.health import HealthIndex
from rulcore.prognosis.prediction import Prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import add_shared_legend, new_figure, render
from rulcore.reporting.findings import Missing, SnapshotModes
from rulcore.reporting.snapshot_panels import SpectrumView, draw_envelope, draw_modes

WIDTH = 11.0
"""Of a figure across the page, in inches."""


def trends(bearing: Bearing, features: list[str], health: HealthIndex | Missing) -> str:
    figure, panels = new_figure(WIDTH, 2.3, columns=len(features))
    for axes, feature in zip(panels, features, strict=True):
        life.draw_trends(axes, bearing, [feature], None if isinstance(health, Missing) else health.onset)
    add_shared_legend(figure, panels[0], "outside upper left")
    return _address(figure)


def health(bearing: Bearing, index: HealthIndex) -> str:
    figure, (axes,) = new_figure(WIDTH / 2, 2.6)
    life.draw_health(axes, bearing, index)
    return _address(figure)


def remaining_life(bearing: Bearing, prediction: Prediction) -> str:
    figure, (axes,) = new_figure(WIDTH / 2, 2.6)
    (life.draw_fraction if prediction.minutes_left is None else life.draw_minutes_left)(axes, bearing, prediction)
    return _address(figure)


def envelope(bearing: Bearing, view: SpectrumView, diagnosis: Diagnosis | Missing) -> str:
    figure, (axes,) = new_figure(WIDTH, 2.7)
    draw_envelope(axes, bearing, view, None if isinstance(diagnosis, Missing) else diagnosis)
    return _address(figure)


def modes(bearing: Bearing, snapshot: SnapshotModes) -> str:
    figure, (axes,) = new_figure(WIDTH, 3.3)
    draw_modes(axes, bearing, snapshot.signal, snapshot.modes, snapshot.selected)
    return _address(figure)


def _address(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(render(figure)).decode()}"

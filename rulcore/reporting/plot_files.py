"""Plots written straight to a file, as the commands' ``--plot`` does."""

from pathlib import Path

from rulcore.core.bearing import Bearing
from rulcore.diagnosis import Diagnosis
from rulcore.evaluation import Evaluation
from rulcore.health import HealthIndex
from rulcore.prognosis.prediction import Prediction
from rulcore.reporting.canvas import save_figure
from rulcore.reporting.evaluation_plot import plot_evaluation
from rulcore.reporting.plots import plot_diagnosis, plot_health, plot_prediction


def save_health_plot(path: str | Path, bearing: Bearing, health: HealthIndex) -> None:
    """Save `plot_health`.

    Parameters
    ----------
    path : path
        A .png, .svg or .pdf file.
    bearing : Bearing
    health : HealthIndex

    Examples
    --------
    >>> bearing = rulcore.Cache("data_cache")["Bearing1"]
    >>> save_health_plot("health.png", bearing, rulcore.health_index(bearing))
    """
    save_figure(path, plot_health(bearing, health))


def save_diagnosis_plot(path: str | Path, bearing: Bearing, diagnosis: Diagnosis) -> None:
    """Save `plot_diagnosis`.

    Parameters
    ----------
    path : path
        A .png, .svg or .pdf file.
    bearing : Bearing
    diagnosis : Diagnosis
    """
    save_figure(path, plot_diagnosis(bearing, diagnosis))


def save_prediction_plot(path: str | Path, bearing: Bearing, prediction: Prediction) -> None:
    """Save `plot_prediction`.

    Parameters
    ----------
    path : path
        A .png, .svg or .pdf file.
    bearing : Bearing
    prediction : Prediction
    """
    save_figure(path, plot_prediction(bearing, prediction))


def save_evaluation_plot(path: str | Path, evaluation: Evaluation) -> None:
    """Save `plot_evaluation`.

    Parameters
    ----------
    path : path
        A .png, .svg or .pdf file.
    evaluation : Evaluation
    """
    save_figure(path, plot_evaluation(evaluation))

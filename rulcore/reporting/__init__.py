"""Plots and the HTML report."""

from rulcore.reporting.diagnosis_plots import plot_signal_diagnosis
from rulcore.reporting.evaluation_plot import plot_evaluation
from rulcore.reporting.plot_files import (
    save_diagnosis_plot,
    save_evaluation_plot,
    save_health_plot,
    save_prediction_plot,
)
from rulcore.reporting.plots import plot_diagnosis, plot_features, plot_health, plot_prediction
from rulcore.reporting.report import write_report
from rulcore.reporting.signal_plots import plot_coherence, plot_kurtogram, plot_prewhitening

__all__ = [
    "plot_coherence",
    "plot_diagnosis",
    "plot_evaluation",
    "plot_features",
    "plot_health",
    "plot_kurtogram",
    "plot_prediction",
    "plot_prewhitening",
    "plot_signal_diagnosis",
    "save_diagnosis_plot",
    "save_evaluation_plot",
    "save_health_plot",
    "save_prediction_plot",
    "write_report",
]

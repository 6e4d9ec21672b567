"""Paper 2's networks on trends of scalar features: the CEEMDAN-CNN-ABiLSTM and the four it is compared with."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health import alarm_onset
from rulcore.models.blocks import Recurrence, build_sequence_network
from rulcore.models.network import Network
from rulcore.models.settings import Size, TrainingSettings, presets_of
from rulcore.models.training import Series
from rulcore.models.trend_inputs import Decomposition, TrendInputs, damage_statistics, input_columns
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.estimators.degradation import degradation_columns

# At the paper's learning rate of 0.01, a network of this size collapses to a constant.
PAPER = {"epochs": 350, "epoch_steps": 0, "learning_rate": 0.001, "window": 150, "units": 128}
PAPER |= {"convolutions": 4, "filters": 256}


class TrendSettings(TrainingSettings):
    """`start` is the snapshot at which the network takes over; None stands for the default alarm."""

    start: Annotated[int, Meta(ge=1, le=100_000_000)] | None = None
    average: Annotated[int, Meta(ge=1, le=1_000)] = 5
    window: Size = 16
    units: Size = 16
    attention: bool = False
    decomposition: Decomposition = "none"


class ConvolutionSettings(TrendSettings):
    convolutions: Annotated[int, Meta(ge=0, le=8)] = 2
    filters: Size = 16


class TrendNetwork(Estimator):
    """A network learns and predicts from the start-prediction point on. Before it, the prediction is a constant.

    That constant, `healthy_fraction`, is the training bearings' mean label up to their own starts.

    Parameters
    ----------
    preset : str
        "compact", or "paper" for the published sizes.
    epochs, epoch_steps, batch_size, learning_rate, l2
        How it trains.
    start, average, decomposition
        What it reads: from which snapshot, under how long a trailing mean, and with which CEEMDAN features.
    window, units, attention, convolutions, filters
        Its layers. The last two go only with a network that has convolutions.

    Examples
    --------
    >>> Gru(window=32, name="long-gru")
    Gru(window=32)
    """

    recurrence: ClassVar[Recurrence] = "bilstm"
    settings: TrendSettings
    default_pool = "condition"  # As in the paper.
    reads_spectra = False

    def groups(self) -> tuple[str, ...]:
        return ("statistics", "ceemdan") if self.settings.decomposition == "snapshot" else ("statistics",)

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return [*input_columns(bearings, self.settings.decomposition), *degradation_columns(bearings)]

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        self.start = self.settings.start
        bearings = [life.bearing for life in lives]
        if self.start is None and not (damage_statistics(bearings) and any(map(alarm_onset, bearings))):
            self.start = 1  # With no alarm to learn from, the network covers the whole life.
        starts = [(life, max(self._start_row(life.bearing), life.first_row)) for life in lives]
        if all(row == len(life.bearing) for life, row in starts):
            last = max(life.bearing.snapshots[-1] for life in lives)
            raise RulcoreError(f"The setting start is {self.start}, but the training data ends at snapshot {last}.")
        self.healthy_fraction = float(np.mean([life.fraction[life.first_row : row + 1].mean() for life, row in starts]))

        self._build(TrendInputs.fit(lives, self.settings.average, self.settings.decomposition))
        series = [
            Series.labelled(self.inputs(life.bearing), life, row) for life, row in starts if row < len(life.bearing)
        ]
        self.network.fit(series, self.settings, seed)

    def predict(self, bearing: Bearing) -> Prediction:
        fraction = self.network(self.inputs(bearing))[:, 0].astype(float)
        fraction[: self._start_row(bearing)] = self.healthy_fraction
        return Prediction(bearing.snapshots, fraction)

    def weight_count(self) -> int:
        return self.network.weight_count

    def state(self) -> dict[str, np.ndarray]:
        start = {"start": np.array(self.start or 0), "healthy_fraction": np.array(self.healthy_fraction)}
        return start | self.inputs.state() | self.network.state("regressor")

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.start, self.healthy_fraction = int(state["start"]) or None, float(state["healthy_fraction"])
        self._build(TrendInputs.restore(state, self.settings.average, self.settings.decomposition))
        self.network.restore(state, "regressor")

    def _start_row(self, bearing: Bearing) -> int:
        """The first row that the network predicts, or the number of rows if the start has not come."""
        start = self.start or alarm_onset(bearing)
        return len(bearing) if start is None else int(np.searchsorted(bearing.snapshots, start))

    def _build(self, inputs: TrendInputs) -> None:
        settings = self.settings
        convolutions = (
            (settings.convolutions, settings.filters) if isinstance(settings, ConvolutionSettings) else (0, 0)
        )
        sizes = (len(inputs.low), settings.window, settings.units)
        self.inputs = inputs
        self.network = Network(build_sequence_network, *sizes, self.recurrence, *convolutions, settings.attention)


class CeemdanCnnAbilstm(TrendNetwork):
    """Convolutions, a BiLSTM and attention, on statistics and CEEMDAN features."""

    name = "ceemdan-cnn-abilstm"
    presets: ClassVar = presets_of(ConvolutionSettings(decomposition="snapshot", attention=True), PAPER)


class CnnBilstm(TrendNetwork):
    """Convolutions along time, then a BiLSTM."""

    name = "cnn-bilstm"
    presets: ClassVar = presets_of(ConvolutionSettings(), PAPER)


class Bilstm(TrendNetwork):
    name = "bilstm"
    presets: ClassVar = presets_of(TrendSettings(), PAPER)


class Lstm(Bilstm):
    name = "lstm"
    recurrence = "lstm"


class Gru(Bilstm):
    name = "gru"
    recurrence = "gru"

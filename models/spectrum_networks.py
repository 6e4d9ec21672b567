"""Paper 1's networks on spectra: the CAE-BiLSTM, and each of its halves alone."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

import keras
import numpy as np
from keras import layers
from msgspec import Meta
from scipy.signal import lfilter

from rulcore.core.bearing import Bearing
from rulcore.models.blocks import KERNEL, Conv1D, Conv1DTranspose, Dense, build_dense_network, build_sequence_network
from rulcore.models.network import Design, Network
from rulcore.models.settings import Size, TrainingSettings, presets_of
from rulcore.models.spectrum_inputs import Spectrum, SpectrumInputs
from rulcore.models.training import Series
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction


class SpectrumSettings(TrainingSettings):
    spectrum: Spectrum = "envelope"
    bands: Annotated[int, Meta(ge=1, le=1_024)] = 32
    units: Size = 16
    ewma: Annotated[float, Meta(ge=0.0, le=0.999)] = 0.9


class SpectrumBilstmSettings(SpectrumSettings):
    window: Size = 16


class CaeSettings(SpectrumSettings):
    convolutions: Annotated[int, Meta(ge=1, le=8)] = 2
    filters: Annotated[int, Meta(ge=1, le=128)] = 8
    code: Annotated[int, Meta(ge=1, le=256)] = 8


class CaeBilstmSettings(CaeSettings, SpectrumBilstmSettings):
    pass


PAPER = {"epochs": 200, "epoch_steps": 0, "batch_size": 50, "learning_rate": 1e-3}
PAPER |= {"bands": 256, "units": 64, "window": 32, "convolutions": 3, "filters": 16, "code": 32}  # It gives no sizes.


def build_convolutional_autoencoder(bands: int, channels: int, convolutions: int, filters: int, code: int) -> Design:
    """Strided convolutions along frequency down to a code, and their mirror image back up."""
    rows = keras.Input((1, bands * channels))
    maps = layers.Reshape((bands, channels))(rows)
    for _ in range(convolutions):
        maps = Conv1D(filters, KERNEL, strides=2, padding="same", activation="elu")(maps)
    codes = Dense(code)(layers.Reshape((1, -1))(maps))
    maps = layers.Reshape(maps.shape[1:])(Dense(math.prod(maps.shape[1:]), activation="elu")(codes))
    for _ in range(convolutions):
        maps = Conv1DTranspose(filters, KERNEL, strides=2, padding="same", activation="elu")(maps)
    rebuilt = layers.Reshape((1, -1))(Dense(channels)(maps[:, :bands]))
    return Design(keras.Model(rows, rebuilt), keras.Model(rows, codes))


def ewma(values: np.ndarray, memory: float) -> np.ndarray:
    """Equation 9, starting from the first value."""
    return lfilter([1 - memory], [1, -memory], values, zi=memory * values[:1])[0]


class SpectrumNetwork(Estimator):
    """Spectra, through an autoencoder if the settings have one, to a BiLSTM if they have a window.

    Parameters
    ----------
    preset : str
        "compact", or "paper" for larger sizes and the published training.
    epochs, epoch_steps, batch_size, learning_rate, l2
        How it trains.
    spectrum : str
        What it reads: "envelope" spectra, or "hht" for Hilbert-Huang marginal spectra. Each is a feature group.
    bands, units, ewma
        The bands of a spectrum, the width of its layers, and the smoothing of its output.
    convolutions, filters, code, window
        The sizes of the autoencoder and the length of the BiLSTM's window, where it has those.

    Examples
    --------
    >>> CaeBilstm(bands=64, code=4)
    CaeBilstm(bands=64, code=4)
    """

    settings: SpectrumSettings
    default_pool = "condition"  # As in the paper.

    def groups(self) -> tuple[str, ...]:
        return (self.settings.spectrum,)

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return []

    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        self._build(SpectrumInputs.fit(lives, self.settings.spectrum, self.settings.bands))
        rows = [self.inputs(life.bearing) for life in lives]
        if encoder := self.networks.get("encoder"):
            spectra = [Series(values, values, life.first_row) for values, life in zip(rows, lives, strict=True)]
            encoder.fit(spectra, self.settings, seed)
            rows = [encoder(values) for values in rows]
        series = [Series.labelled(values, life) for values, life in zip(rows, lives, strict=True)]
        self.networks["regressor"].fit(series, self.settings, seed)

    def predict(self, bearing: Bearing) -> Prediction:
        rows = self.inputs(bearing)
        for network in self.networks.values():
            rows = network(rows)
        raw = rows[:, 0].astype(float)
        return Prediction(bearing.snapshots, ewma(raw, self.settings.ewma).clip(0, 1), raw_fraction=raw)

    def weight_count(self) -> int:
        return sum(network.weight_count for network in self.networks.values())

    def state(self) -> dict[str, np.ndarray]:
        state = self.inputs.state()
        for name, network in self.networks.items():
            state |= network.state(name)
        return state

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._build(SpectrumInputs.restore(state, self.settings.spectrum))
        for name, network in self.networks.items():
            network.restore(state, name)

    def _build(self, inputs: SpectrumInputs) -> None:
        settings, channels = self.settings, len(inputs.channels)
        self.inputs, self.networks = inputs, {}
        columns = settings.bands * channels
        if isinstance(settings, CaeSettings):
            sizes = (settings.convolutions, settings.filters, settings.code)
            self.networks["encoder"] = Network(build_convolutional_autoencoder, settings.bands, channels, *sizes)
            columns = settings.code
        if isinstance(settings, SpectrumBilstmSettings):
            self.networks["regressor"] = Network(build_sequence_network, columns, settings.window, settings.units)
        else:
            self.networks["regressor"] = Network(build_dense_network, columns, settings.units)


class CaeBilstm(SpectrumNetwork):
    """A BiLSTM over the trailing codes of an unsupervised convolutional autoencoder."""

    name = "cae-bilstm"
    presets: ClassVar = presets_of(CaeBilstmSettings(), PAPER)


class Cae(SpectrumNetwork):
    """Dense layers on the code of one snapshot."""

    name = "cae"
    presets: ClassVar = presets_of(CaeSettings(), PAPER)


class SpectrumBilstm(SpectrumNetwork):
    """A BiLSTM over the trailing spectra themselves."""

    name = "spectrum-bilstm"
    presets: ClassVar = presets_of(SpectrumBilstmSettings(), PAPER)

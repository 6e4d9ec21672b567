"""Any Keras model over trailing windows as a model of remaining life. Keras itself is in `rulcore.models`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra
from rulcore.core.settings import Positive
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.estimators.windowed import WindowedEstimator
from rulcore.prognosis.windows import WindowSettings


class KerasSettings(WindowSettings):
    epochs: Annotated[int, Meta(ge=1, le=100_000)] = 20
    batch_size: Annotated[int, Meta(ge=1, le=65_536)] = 32
    learning_rate: Positive | None = None


class KerasRegressor(WindowedEstimator):
    """A Keras model that learns the life fraction from trailing windows of some columns.

    It maps ``(batch, window, columns)`` to one number per window, which is clipped to between 0 and 1. Each training
    starts from fresh weights and standardises the columns by its own bearings. A compiled model keeps its optimizer and
    loss; any other gets Adam and the mean squared error. After training, `fitted_model` is the trained Keras model.

    Parameters
    ----------
    model : keras.Model or function
        A model, which is copied and never trained itself; layers with ``trainable=False`` keep their weights. Or a
        function that builds one, given nothing, the shape ``(window, columns)``, or those two numbers.
    columns : list of str, optional
        Scalar columns, whole feature groups, "age_minutes" or "snapshot". By default, every feature that all training
        bearings have.
    window : int
        The number of snapshots that it sees at once.
    epochs : int
        Each draws as many windows as there are training snapshots, equally many from every life.
    batch_size : int
        The number of windows in a step.
    learning_rate : float, optional
        By default, the optimizer's own.
    name : str
        What tables call the model.

    Examples
    --------
    >>> import keras
    >>> layers = [keras.layers.Flatten(), keras.layers.Dropout(0.1), keras.layers.Dense(1, "sigmoid")]
    >>> network = rulcore.KerasRegressor(keras.Sequential(layers), columns=["horizontal_std"], window=4, epochs=2)
    >>> subject, *others = rulcore.Cache("data_cache").bearings()
    >>> rulcore.train(others, model=network).save("network.h5")
    >>> rulcore.load_model("network.h5").predict(subject).fraction.shape
    (28,)
    """

    presets: ClassVar = {"compact": KerasSettings()}

    def __init__(
        self,
        model: Any,
        columns: str | Sequence[str] | None = None,
        window: int = 1,
        *,
        epochs: int = KerasSettings.epochs,
        batch_size: int = KerasSettings.batch_size,
        learning_rate: float | None = None,
        name: str = "keras",
    ) -> None:
        if not callable(model):
            raise RulcoreError(f"KerasRegressor needs a Keras model or a function that builds one, not {model!r}.")
        self.model = model
        training: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
        super().__init__(name=name, columns=columns, window=window, **training)

    @classmethod
    def awaiting_restore(cls) -> Self:
        """What a model file is loaded into: `restore` brings the network."""
        return cls(lambda: None)

    def unfitted(self) -> Self:
        """`fit` copies the Keras model, so copies of the wrapper can share it."""
        copy = type(self).__new__(type(self))
        vars(copy).update(vars(self), columns=None, network=None)
        return copy

    def fit(self, lives: Sequence[LabelledLife], seed: int = 0) -> None:
        training = self._training_windows(lives, np.float64)
        latest = training.inputs[:, -1]
        self.centre, self.spread = latest.mean(axis=0), np.where(np.ptp(latest, axis=0) > 0, latest.std(axis=0), np.inf)
        inputs = training.inputs
        inputs -= self.centre
        inputs /= self.spread
        self.network = _network_class().trained(self.model, training, self.settings, seed)

    def predict(self, bearing: Bearing) -> np.ndarray:
        rows = self._rows(bearing)
        return self.network((rows - self.centre) / self.spread).clip(0, 1)

    @property
    def fitted_model(self) -> Any:
        return self.network.model

    def weight_count(self) -> int:
        return self.fitted_model.count_params()

    def state(self) -> dict[str, np.ndarray]:
        scaling = {"columns": np.array(self.columns), "fill": self.fill, "centre": self.centre, "spread": self.spread}
        return scaling | self.network.state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.columns = state["columns"].tolist()
        self.fill, self.centre, self.spread = state["fill"], state["centre"], state["spread"]
        self.network = _network_class().restored(state, (self.settings.window, len(self.fill)))
        self.model = self.fitted_model

    def _change_parameters(self, changes: Mapping[str, Any]) -> None:
        """It has none beside its settings."""


def _network_class() -> Any:
    return import_extra("rulcore.models.user_network", "models").UserNetwork

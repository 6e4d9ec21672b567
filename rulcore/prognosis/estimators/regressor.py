"""Any scikit-learn regressor as a model of remaining life."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.estimators.windowed import WindowedEstimator
from rulcore.prognosis.parameters import from_shell, unfitted_copy
from rulcore.prognosis.windows import WindowSettings, pad, windows

VALUES_AT_ONCE = 2**24


class RegressorSettings(WindowSettings):
    weigh_lives: bool = True


class Regressor(WindowedEstimator):
    """A scikit-learn regressor or pipeline that learns the life fraction from trailing windows of some columns.

    It is given an array with ``window * len(columns)`` values per snapshot, oldest first and not scaled. Its output is
    clipped to between 0 and 1. After training, `fitted_regressor` is the fitted clone. It cannot be saved.

    Parameters
    ----------
    regressor : object with `fit` and `predict`
        It is cloned, never fitted itself. A `random_state` of None takes the seed. Its parameters are settings too.
    columns : list of str, optional
        Scalar columns, whole feature groups, "age_minutes" or "snapshot". By default, every feature that all training
        bearings have.
    window : int
        The number of snapshots that it sees at once.
    weigh_lives : bool
        Whether every life counts the same, however long. This needs a regressor that takes `sample_weight`.
    name : str, optional
        What tables call the model. By default, the regressor's class.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> ridge = rulcore.Regressor(Ridge(), columns=["horizontal_std", "age_minutes"], window=5, name="ridge")
    >>> subject, *others = rulcore.Cache("data_cache").bearings()
    >>> model = rulcore.train(others, model=ridge, settings={"alpha": 10})
    >>> model.predict(subject).fraction.shape, model.estimator.fitted_regressor.coef_.shape
    ((28,), (10,))
    """

    presets: ClassVar = {"compact": RegressorSettings()}

    def __init__(
        self,
        regressor: Any,
        columns: str | Sequence[str] | None = None,
        window: int = 1,
        *,
        weigh_lives: bool = True,
        name: str | None = None,
    ) -> None:
        predicts = hasattr(regressor, "predict") or hasattr(type(regressor), "predict")  # Some hide it until fitted.
        if isinstance(regressor, type) or not (hasattr(regressor, "fit") and predicts):
            raise RulcoreError(
                f"Regressor needs an object with `fit` and `predict`, such as Ridge(), not {regressor!r}."
            )
        if isinstance(regressor, Estimator) or (hasattr(regressor, "layers") and hasattr(regressor, "compile")):
            raise RulcoreError("Regressor is for scikit-learn. Use KerasRegressor, or pass an Estimator as it is.")
        self.regressor = regressor
        last = regressor.steps[-1][1] if hasattr(regressor, "steps") else regressor
        super().__init__(name=name or type(last).__name__, columns=columns, window=window, weigh_lives=weigh_lives)

    def __repr__(self) -> str:
        columns = self.settings.columns and list(self.settings.columns)
        return f"Regressor({self.regressor!r}, columns={columns}, window={self.settings.window}, name={self.name!r})"

    def fit(self, lives: Sequence[LabelledLife], seed: int = 0) -> None:
        training = self._training_windows(lives, float)
        regressor = unfitted_copy(self.regressor, Estimator)
        unset = [key for key, value in _parameters_of(regressor).items() if value is None]
        if seeds := {key: seed for key in unset if key.rpartition("__")[2] == "random_state"}:
            regressor.set_params(**seeds)
        keyword = _weight_keyword(regressor) if self.settings.weigh_lives else None
        weights = {keyword: training.weights} if keyword else {}
        try:
            regressor.fit(training.inputs.reshape(len(training), -1), training.fraction, **weights)
        except ValueError as error:
            raise RulcoreError(f"The {self.name} model cannot be fitted. {error}") from error
        self.fitted_regressor = regressor

    def predict(self, bearing: Bearing) -> np.ndarray:
        cut = windows(pad(self._rows(bearing), self.settings.window - 1), self.settings.window)
        parts = np.array_split(cut, 1 + cut.size // VALUES_AT_ONCE)
        answers = [self.fitted_regressor.predict(np.array(part).reshape(len(part), -1)) for part in parts]
        return np.concatenate(answers).clip(0, 1)

    def _parameters(self) -> dict[str, Any]:
        return {"regressor": type(self.regressor).__name__} | _parameters_of(self.regressor)

    def _change_parameters(self, changes: Mapping[str, Any]) -> None:
        present = _parameters_of(self.regressor)
        try:
            self.regressor.set_params(**{key: from_shell(value, present.get(key)) for key, value in changes.items()})
        except (AttributeError, ValueError) as error:
            raise RulcoreError(f"Cannot change {', '.join(changes)} of the {self.name} model. {error}") from error


def _parameters_of(regressor: Any) -> dict[str, Any]:
    return regressor.get_params() if hasattr(regressor, "get_params") else {}


def _weight_keyword(regressor: Any) -> str | None:
    """The keyword by which sample weights reach the final regressor, if they can."""
    parameters = inspect.signature(regressor.fit).parameters
    if hasattr(regressor, "steps"):
        step, last = regressor.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    members = [member for _, member in getattr(regressor, "estimators", ()) if member != "drop"]
    members += [inner for key in ("estimator", "regressor") if (inner := getattr(regressor, key, None)) is not None]
    keywords = {_weight_keyword(member) for member in members}
    if "sample_weight" in parameters:  # An ensemble hands them to its members.
        return "sample_weight" if keywords <= {"sample_weight"} else None
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return keywords.pop() if passes_on and len(keywords) == 1 else None

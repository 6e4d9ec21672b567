"""The models' names, and the one door through which any model comes."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra, import_object
from rulcore.prognosis.estimator import Estimator

ESTIMATORS = {
    "default": "rulcore.prognosis.estimators.survival.model:SurvivalModel",
    "similarity": "rulcore.prognosis.estimators.similarity:SimilarityModel",
    "exponential": "rulcore.prognosis.estimators.exponential:ExponentialModel",
    "constant": "rulcore.prognosis.estimators.baselines:Constant",
    "age": "rulcore.prognosis.estimators.baselines:AgeOnly",
    "cae-bilstm": "rulcore.models.spectrum_networks:CaeBilstm",
    "cae": "rulcore.models.spectrum_networks:Cae",
    "spectrum-bilstm": "rulcore.models.spectrum_networks:SpectrumBilstm",
    "ceemdan-cnn-abilstm": "rulcore.models.trend_networks:CeemdanCnnAbilstm",
    "cnn-bilstm": "rulcore.models.trend_networks:CnnBilstm",
    "bilstm": "rulcore.models.trend_networks:Bilstm",
    "lstm": "rulcore.models.trend_networks:Lstm",
    "gru": "rulcore.models.trend_networks:Gru",
}
"""Each is imported on first use, so that Keras loads only for a network."""


def as_estimator(
    model: str | Estimator | type[Estimator], preset: str = "compact", settings: Mapping[str, Any] | None = None
) -> Estimator:
    """A new, unfitted estimator. The object that is passed in is never changed.

    Parameters
    ----------
    model : str or Estimator
        A built-in model's name, ``"module:name"`` for your own object, or an estimator or its class.
    preset : str
        The preset to start from. "compact" leaves an object's own as it is.
    settings : dict, optional
        Settings to change. Values may be text, as typed in a shell.

    Examples
    --------
    >>> as_estimator("similarity", settings={"use_all": "true"})
    SimilarityModel(use_all=True)
    """
    found: Any = model
    if isinstance(model, str):
        found = import_object(model) if ":" in model else _named(model)
    if isinstance(found, type) and issubclass(found, Estimator):
        found = _built(found)
    if not isinstance(found, Estimator):
        raise RulcoreError(f"A {type(found).__name__} is no model that rulcore can train. {_remedy(found)}")
    check_not_moved(settings or {}, [found])
    return found.with_settings(settings or {}, None if preset == "compact" else preset)


def check_not_moved(keys: Iterable[str], estimators: Collection[Estimator]) -> None:
    """Say where the setting went that the default model had in release 0.1.0."""
    if "use_all" in keys and all(registered_name(own) == "default" for own in estimators):
        raise RulcoreError(
            "use_all is a setting of the similarity model, which was the default in release 0.1.0. Name that model, as "
            'in model="similarity" or --model similarity, or leave the setting out.'
        )


def registered_name(estimator: Estimator) -> str | None:
    """The name under which `ESTIMATORS` holds the estimator's class, if it does."""
    location = f"{type(estimator).__module__}:{type(estimator).__qualname__}"
    return next((name for name in (estimator.name, *ESTIMATORS) if ESTIMATORS.get(name) == location), None)


def _named(name: str) -> Estimator:
    if name not in ESTIMATORS:
        raise RulcoreError(
            f"There is no model {name!r}. Choose from: {', '.join(ESTIMATORS)}. Or give your own as MODULE:NAME."
        )
    module, _, kind = ESTIMATORS[name].partition(":")
    estimator = _built(getattr(import_extra(module, "models"), kind))
    vars(estimator)["name"] = name
    return estimator


def _built(kind: type[Estimator]) -> Estimator:
    parameters = list(inspect.signature(kind.__init__).parameters.values())[1:]
    needs_argument = any(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
    try:
        return kind(kind.settings) if needs_argument and kind.presets is not Estimator.presets else kind()
    except TypeError as error:
        raise RulcoreError(f"Cannot build a {kind.__name__}: {error}.") from error


def _remedy(found: Any) -> str:
    if isinstance(getattr(found, "estimator", None), Estimator):
        return "It is already trained. To train its like, pass its `estimator`."
    if hasattr(found, "get_params"):
        return "Wrap it, as in rulcore.Regressor(regressor, columns=[...])."
    if hasattr(found, "layers") or inspect.isfunction(found):
        return "Wrap a Keras model, or a function that builds one, as in rulcore.KerasRegressor(model, columns=[...])."
    return "Give a model's name, or an object of a subclass of rulcore.Estimator with `fit` and `predict`."

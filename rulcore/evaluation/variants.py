"""The rows of an evaluation: each model under each combination of a sweep, and the baselines beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, get_type_hints

from rulcore.core.errors import RulcoreError
from rulcore.core.settings import converted, setting_text
from rulcore.evaluation.folds import default_pool
from rulcore.prognosis.estimator import Estimator
from rulcore.prognosis.estimators.baselines import BASELINES
from rulcore.prognosis.registry import as_estimator

Sweep = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]
MAX_COMBINATIONS = 1000


@dataclass(frozen=True)
class Split:
    """The choices that decide what trains. They can be swept like a model's settings."""

    pool: str | None = None
    train_from: int | None = None
    train_until: int | None = None


@dataclass(frozen=True)
class Variant:
    """One model with one set of settings. `swept` holds the values that the sweep gave it."""

    model: str
    preset: str
    settings: Mapping[str, Any]
    split: Split
    swept: Mapping[str, Any] = field(default_factory=dict)
    shuffled: bool = False

    @property
    def label(self) -> str:
        words = [f"{key}={setting_text(value)}" for key, value in self.swept.items()]
        return " ".join([self.model, *words, *(["shuffled"] if self.shuffled else [])])

    @property
    def pool(self) -> str:
        """Pooling weakens the age baseline, which therefore picks its own bearings from all that it may see."""
        if self.model in BASELINES and self.split.pool == "condition":
            return "dataset"
        return self.split.pool or default_pool(self.model)

    def estimator(self) -> Estimator:
        return as_estimator(self.model, self.preset, self.settings)

    def baseline(self, model: str) -> "Variant":
        """A baseline under the same split."""
        swept = {key: value for key, value in self.swept.items() if key in _SPLIT_KEYS}
        return Variant(model, "compact", {}, self.split, swept)


_SPLIT_KEYS = get_type_hints(Split)


def list_variants(
    models: Sequence[str], preset: str, settings: Mapping[str, Any], split: Split, sweep: Sweep, shuffled: bool
) -> list[Variant]:
    """Every row to run, each checked before any is trained. A setting or preset applies to the models that have it."""
    if not models:
        raise RulcoreError("Name at least one model.")
    combinations = _combinations(sweep)
    known = list(dict.fromkeys(name for model in models for name in as_estimator(model).setting_values()))
    for key in [*settings, *(key for combination in combinations for key in combination if key not in _SPLIT_KEYS)]:
        if key not in known:
            raise RulcoreError(
                f"{key!r} is no setting of {', '.join(models)}. There are: {', '.join(known) or 'none'}."
            )
    with_preset = [model for model in models if preset in as_estimator(model).presets] or models

    variants = []
    for model, combination in product(models, combinations):
        own = {
            key: value
            for key, value in {**settings, **combination}.items()
            if key in as_estimator(model).setting_values()
        }
        own_preset = preset if model in with_preset else "compact"
        resolved = as_estimator(model, own_preset, own).setting_values()
        choices = {
            key: converted(key, combination[key], kind) for key, kind in _SPLIT_KEYS.items() if key in combination
        }
        swept = {key: (resolved | choices)[key] for key in combination if key in resolved | choices}
        variants.append(Variant(model, own_preset, resolved, replace(split, **choices), swept))
    controls = [replace(variant, shuffled=True) for variant in variants if shuffled and variant.model not in BASELINES]
    baselines = [variant.baseline(model) for model in BASELINES for variant in variants]
    return list({variant.label: variant for variant in [*variants, *controls, *baselines]}.values())


def _combinations(sweep: Sweep) -> Sequence[Mapping[str, Any]]:
    if not isinstance(sweep, Mapping):
        return sweep or [{}]
    count = 1
    for key, values in sweep.items():
        count *= len(values)
        if not count:
            raise RulcoreError(f"The sweep gives no values for {key}.")
    if count > MAX_COMBINATIONS:
        raise RulcoreError(f"The sweep has {count} combinations, and the limit is {MAX_COMBINATIONS}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]

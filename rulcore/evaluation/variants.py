"""The rows of an evaluation: each model under each combination of a sweep, and the baselines beside them."""

from collections.abc import Iterator, Mapping, MappingView, Sequence, Set, Sized
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, get_type_hints

from rulcore.core.errors import RulcoreError
from rulcore.core.settings import converted, setting_text
from rulcore.prognosis.estimator import Estimator
from rulcore.prognosis.estimators.baselines import BASELINES
from rulcore.prognosis.registry import as_estimator, check_not_moved, registered_name

Models = str | Estimator | Sequence[str | Estimator]
Sweep = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]
MAX_COMBINATIONS = 1000


@dataclass(frozen=True)
class Split:
    """The choices that decide what trains. They can be swept like a model's settings."""

    pool: str | None = None
    train_from: int | None = None
    train_until: int | None = None


@dataclass(frozen=True, eq=False)
class Variant:
    """One model with one set of settings. Only copies of `estimator` are fitted. `swept` is what the sweep gave it."""

    estimator: Estimator
    split: Split
    swept: Mapping[str, Any] = field(default_factory=dict)
    shuffled: bool = False

    @property
    def model(self) -> str:
        return self.estimator.name

    @property
    def row_name(self) -> str:
        words = [f"{key}={setting_text(value)}" for key, value in self.swept.items()]
        return " ".join([self.model, *words, *(["shuffled"] if self.shuffled else [])])

    @property
    def pool(self) -> str:
        """Pooling weakens the age baseline, which therefore picks its own bearings from all that it may see."""
        if self.model in BASELINES and self.split.pool == "condition":
            return "dataset"
        return self.split.pool or self.estimator.default_pool

    def baseline(self, model: str) -> "Variant":
        """A baseline under the same split."""
        swept = {key: value for key, value in self.swept.items() if key in _SPLIT_KEYS}
        return Variant(as_estimator(model), self.split, swept)


_SPLIT_KEYS = get_type_hints(Split)


def list_variants(
    models: Models, preset: str, settings: Mapping[str, Any], split: Split, sweep: Sweep, shuffled: bool
) -> list[Variant]:
    """Every row to run, each checked before any is trained. A setting or preset applies to the models that have it."""
    estimators, combinations = _estimators(models), _combinations(sweep)
    keys = {name: list(estimator.setting_values()) for name, estimator in estimators.items()}
    known = list(dict.fromkeys(key for own in keys.values() for key in own))
    for key in [*settings, *(key for combination in combinations for key in combination if key not in _SPLIT_KEYS)]:
        check_not_moved([key], estimators.values())
        if key not in known:
            raise RulcoreError(f"{key!r} is no setting of {', '.join(keys)}. There are: {', '.join(known) or 'none'}.")
    with_preset = [name for name, estimator in estimators.items() if preset in estimator.presets] or list(estimators)

    variants = []
    for name, combination in product(estimators, combinations):
        own = {key: value for key, value in {**settings, **combination}.items() if key in keys[name]}
        if registered_name(estimators[name]) == "default":  # No estimate cannot be scored.
            own = {"other_rigs": True} | own
        estimator = as_estimator(estimators[name], preset if name in with_preset else "compact", own)
        choices = {
            key: converted(key, combination[key], kind) for key, kind in _SPLIT_KEYS.items() if key in combination
        }
        resolved = estimator.setting_values() | choices
        swept = {key: resolved[key] for key in combination if key in resolved}
        variants.append(Variant(estimator, replace(split, **choices), swept))
    controls = [replace(variant, shuffled=True) for variant in variants if shuffled and variant.model not in BASELINES]
    baselines = [variant.baseline(model) for model in BASELINES for variant in variants]
    rows: dict[str, Variant] = {}
    for variant in (*variants, *controls, *baselines):
        if rows.setdefault(variant.row_name, variant).model != variant.model:
            raise _same_name(variant.row_name)
    return list(rows.values())


def _estimators(models: Any) -> dict[str, Estimator]:
    """By name. A model that is given twice counts once."""
    # Not every iterable is a list of models: a random forest yields its trees.
    several = isinstance(models, Sequence | Set | Iterator | MappingView) and not isinstance(models, str)
    given = {model if isinstance(model, str) else id(model): model for model in (models if several else [models])}
    estimators: dict[str, Estimator] = {}
    for model in given.values():
        estimator = as_estimator(model)
        if (name := estimator.name) in estimators or (name in BASELINES and registered_name(estimator) != name):
            raise _same_name(name)
        estimators[name] = estimator
    if not estimators:
        raise RulcoreError("Name at least one model.")
    return estimators


def _same_name(name: str) -> RulcoreError:
    return RulcoreError(f'Two models are called {name!r}. Give each its own name, as with name="{name}-2".')


def _combinations(sweep: Sweep) -> Sequence[Mapping[str, Any]]:
    if not isinstance(sweep, Mapping):
        return sweep or [{}]
    count = 1
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Sized):
            raise RulcoreError(f"The sweep needs a list of values for {key}, not {values!r}.")
        count *= len(values)
        if not count:
            raise RulcoreError(f"The sweep gives no values for {key}.")
    if count > MAX_COMBINATIONS:
        raise RulcoreError(f"The sweep has {count} combinations, and the limit is {MAX_COMBINATIONS}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]

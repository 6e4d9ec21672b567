"""What every way of predicting remaining life provides, from the baselines to a user's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.settings import Settings, annotations_of, check_keys, converted
from rulcore.prognosis.parameters import constructor_call, from_shell, json_value, named_arguments, unfitted_copy
from rulcore.prognosis.prediction import Prediction

Follower = Callable[[Bearing], Prediction]
"""Takes the next rows of one bearing, as a `Bearing` that holds those alone, and predicts at them."""


@dataclass(frozen=True)
class LabelledLife:
    """A bearing to learn from, with its labels. ``life[column]`` and ``life.age_minutes`` are the bearing's.

    Parameters
    ----------
    bearing : Bearing
        The features, without any column that is a label.
    fraction, minutes_left : array
        The true life fraction and remaining minutes at each snapshot. Learn these, not the bearing's own, since a
        protocol may define others.
    first_row : int
        Rows before this one are history only. It is 0 except in the within-bearing split.
    """

    bearing: Bearing
    fraction: np.ndarray
    minutes_left: np.ndarray
    first_row: int = 0

    @classmethod
    def of(cls, bearing: Bearing) -> "LabelledLife":
        return cls(bearing, bearing.fraction, bearing.minutes_left)

    def __len__(self) -> int:
        return len(self.bearing)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.bearing[column]

    def __contains__(self, column: str) -> bool:
        return column in self.bearing

    def __getattr__(self, name: str) -> Any:
        if name not in ("age_minutes", "snapshots", "facts", "groups", "group", "trend", "vibration"):
            raise AttributeError(f"A LabelledLife has no {name!r}. Its features are in its `bearing`.")
        return getattr(self.bearing, name)


class Estimator(ABC):
    """A way of predicting remaining life. A subclass needs only `fit` and `predict`.

    Its settings are the parameters of its own ``__init__``, if it has one, and the fields of the frozen dataclasses in
    its `presets`, if it has those. `train` and `evaluate` fit copies, so the object that you pass stays as it is.

    Parameters
    ----------
    settings : dataclass, optional
        All settings at once, in place of a preset.
    preset : str
        The key in `presets` to start from.
    name : str, optional
        What tables call the model. By default, the name of its class.
    **changes
        Single settings.

    Examples
    --------
    >>> class MeanLife(rulcore.Estimator):
    ...     def fit(self, lives, seed):
    ...         self.minutes = np.mean([life.minutes_left[0] for life in lives])
    ...     def predict(self, bearing):
    ...         return np.clip(1 - bearing.age_minutes / self.minutes, 0, 1)
    >>> subject, *others = rulcore.Cache("data_cache").bearings()
    >>> rulcore.train(others, model=MeanLife()).predict(subject).describe(row=0)
    '100% of the life left'
    """

    name: str
    settings: Any = Settings()
    preset: str = "compact"
    presets: ClassVar[Mapping[str, Any]] = {"compact": settings}
    default_pool: ClassVar[str] = "dataset"
    """Which of the other bearings train it in an evaluation."""
    channels_by_name: ClassVar[bool] = True
    """Whether a bearing must have the channels that the training bearings shared."""
    reads_spectra: ClassVar[bool] = True
    """Whether it may read more than scalars. If not, the digests of its data leave the spectra on disk."""
    learns_from_running: ClassVar[bool] = False
    """Whether `fit` takes the bearings that have not failed as its keyword ``running``. It may then get no life."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if "presets" in vars(cls) and "settings" not in vars(cls):
            cls.settings = cls.presets.get("compact")

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        estimator = super().__new__(cls)
        vars(estimator)["_constructed_with"] = (arguments, keywords)
        return estimator

    def __init__(self, settings: Any = None, *, preset: str = "compact", name: str | None = None, **changes: Any):
        if name is not None:
            self.name = name
        self.preset = preset
        base = self._preset(preset) if settings is None else settings
        check_keys(f"The {self.name} model", changes, _fields(base))
        self.settings = vars(self).get("_settings_in_force") or _replaced(base, changes)

    def __repr__(self) -> str:
        preset = json_value(_values(self.presets.get("compact")))
        changes = {key: value for key, value in self.setting_values().items() if preset.get(key, ...) != value}
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in changes.items())})"

    @abstractmethod
    def fit(self, lives: Sequence[LabelledLife], seed: int) -> None:
        """Learn from these lives and nothing else. A model that draws no random numbers may leave out `seed`."""

    @abstractmethod
    def predict(self, bearing: Bearing) -> Prediction | ArrayLike:
        """The life fraction at every snapshot, each from that snapshot and earlier ones, or a whole `Prediction`."""

    def follow(self, facts: Facts) -> Follower | None:
        """A way to predict new rows as `predict` would, at a cost that does not grow with the past, if it has one."""
        return None

    def groups(self) -> tuple[str, ...]:
        """The feature groups it reads: before fitting, those it cannot do without; after, all that it uses.

        Unless a subclass says, they are those that `fit` was seen to read.
        """
        return vars(self).get("_groups_read", ())

    def groups_needed(self, bearings: Sequence[Bearing]) -> tuple[str, ...]:
        """`groups`, for a model that needs to see the bearings to tell."""
        return self.groups() if callable(self.groups) else Estimator.groups(self)  # A subclass may reuse the word.

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str] | None:
        """The scalar columns that it would read if it were trained on these bearings, or None if it does not say."""
        return None

    def state(self) -> dict[str, np.ndarray]:
        """All that was learnt, as arrays of numbers or text. Only a model with this and `restore` can be saved."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take back what `state` gave."""
        raise NotImplementedError

    def weight_count(self) -> int | None:
        """The number of weights that were fitted, for models that have weights."""
        return None

    @property
    def is_built_in(self) -> bool:
        """Whether it runs rulcore's code alone, which is tested never to look ahead."""
        return type(self).__module__.startswith("rulcore.")

    def setting_values(self) -> dict[str, Any]:
        """Every setting as a JSON value. One that has no such form, such as a function, is given as text."""
        return json_value(self._parameters() | _values(self.settings))

    def unfitted(self) -> Self:
        """A copy that has learnt nothing and shares nothing with this one."""
        if self.is_built_in:
            copy = type(self)(self.settings)
            vars(copy).update(preset=self.preset, name=self.name)
            return copy
        return unfitted_copy(vars(self).get("_before_fit", self), Estimator)

    def with_settings(self, changes: Mapping[str, Any], preset: str | None = None) -> Self:
        """An unfitted copy with other settings, which may be text as typed in a shell, on top of another preset."""
        present, copy = self.setting_values(), self.unfitted()
        check_keys(f"The {self.name} model", changes, present)
        if preset not in (None, self.preset):
            usual = _values(self.presets[self.preset])
            kept = {key: value for key, value in _values(self.settings).items() if value != usual[key]}
            vars(copy).update(preset=preset, settings=self._preset(str(preset)))
            copy._change(kept | dict(changes))
        elif changes := {key: value for key, value in changes.items() if repr(value) != repr(present[key])}:
            copy._change(changes)
        return copy

    def _change(self, changes: Mapping[str, Any]) -> None:
        own = {key: value for key, value in changes.items() if key in _fields(self.settings)}
        vars(self)["settings"] = _replaced(self.settings, own)
        self._change_parameters({key: value for key, value in changes.items() if key not in own})

    def _change_parameters(self, changes: Mapping[str, Any]) -> None:
        """Run a subclass's own ``__init__`` again, since it may derive other things from what has changed."""
        if type(self).__init__ is Estimator.__init__:
            return
        call, present = constructor_call(self), self._parameters()
        for key, value in named_arguments(call).items():
            if key in changes:
                call.arguments[key] = from_shell(changes[key], present[key])
            elif is_dataclass(value) and type(value) is type(self.settings):
                call.arguments[key] = self.settings
        kept = {"name": self.name, "preset": self.preset, "_constructed_with": (call.args, call.kwargs)}
        vars(self)["_settings_in_force"] = self.settings
        type(self).__init__(self, *call.args, **call.kwargs)
        del vars(self)["_settings_in_force"]
        vars(self).update(kept)

    def _parameters(self) -> dict[str, Any]:
        """The settings that are no fields of `settings`: the arguments of a subclass's own ``__init__``."""
        arguments = named_arguments(constructor_call(vars(self).get("_before_fit", self)))
        return {
            key: value
            for key, value in arguments.items()
            if key not in ("name", "preset", "settings") and type(value) is not type(self.settings)
        }

    def _preset(self, preset: str) -> Any:
        if preset not in self.presets:
            choices = ", ".join(self.presets)
            raise RulcoreError(f"The {self.name} model has no preset {preset!r}. Choose from: {choices}.")
        return self.presets[preset]


def _fields(settings: Any) -> dict[str, Any]:
    return annotations_of(type(settings)) if is_dataclass(settings) else {}


def _values(settings: Any) -> dict[str, Any]:
    return {key: getattr(settings, key) for key in _fields(settings)}


def _replaced(settings: Any, changes: Mapping[str, Any]) -> Any:
    checked = {key: converted(key, value, _fields(settings)[key]) for key, value in changes.items()}
    return replace(settings, **checked) if checked else settings

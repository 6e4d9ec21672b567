"""Which feature groups a bearing gets, and with which settings.

A setting comes from the call, or else from an earlier call on that bearing, or else from ``rulcore.toml``.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rulcore.cache.layout import RESERVED_NAMES
from rulcore.core.errors import RulcoreError
from rulcore.core.group_names import DEFAULT_GROUPS, built_in_kind
from rulcore.core.optional import import_object
from rulcore.core.settings import converted
from rulcore.features import GROUPS, FeatureGroup, FunctionGroup, feature
from rulcore.features.group import Samples
from rulcore.recordings.recording import Options

Feature = str | FeatureGroup | Callable[..., Any]
Features = Feature | Iterable[Feature] | None
Choices = dict[str, dict[str, Any]]
"""As the cache holds them. By group: its built-in `kind` or None, and the `given` and `described` of `Options`."""


@dataclass(frozen=True)
class _Wish:
    """A group as a call names it. An object states all its settings, while a name leaves the rest as they were."""

    group: FeatureGroup | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    is_whole: bool = False


class FeatureChoice:
    """What one call says about feature groups. `statistics` is always in, as it costs nothing and identifies a run."""

    def __init__(
        self, features: Features = None, samples: Samples = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self._samples = converted("samples", samples, Samples)
        if isinstance(features, Mapping) or not isinstance(settings or {}, Mapping):
            raise RulcoreError('Give features as a list, and their settings as in settings={"entropy.m": 3}.')
        self._is_open = features is None
        self._wishes: dict[str, _Wish] = {}
        for item in [features] if isinstance(features, str | FeatureGroup) or callable(features) else features or ():
            name, wish = _wish_of(item)
            if self._wishes.setdefault(name, wish) != wish:
                raise RulcoreError(f"Two of the features are called {name}. Give one a tag, or another name.")
        for name, changes in _by_group(settings or {}).items():
            self._change(name, changes)

    def _change(self, name: str, changes: dict[str, Any]) -> None:
        wish = self._wishes.get(name, _Wish())
        if tag := changes.pop("tag", ""):
            group = (wish.group or _built_in(name, built_in_kind(name))).changed({"tag": tag})
            self._wishes.pop(name, None)
            name, wish = group.name, _Wish(group, wish.given, wish.is_whole)
        self._wishes[name] = _Wish(wish.group, {**wish.given, **changes}, wish.is_whole)

    def choose(
        self, earlier: Choices, described: Mapping[str, Mapping[str, Any]] | None = None
    ) -> tuple[list[FeatureGroup], Choices]:
        """The groups to compute, and all choices to remember. A user's group is `absent` if the call lacks its code."""
        described = described or {}
        usual = [*(earlier or DEFAULT_GROUPS), *described] if self._is_open else []
        groups, choices = [], {name: choice | {"absent": not choice["kind"]} for name, choice in earlier.items()}
        for name in dict.fromkeys(["statistics", *usual, *self._wishes]):
            wish, before = self._wishes.get(name, _Wish()), earlier.get(name)
            kind = before["kind"] if before else built_in_kind(name)
            if not (wish.group or kind):
                if name not in self._wishes:
                    if not before:
                        logging.getLogger("rulcore").warning(
                            "rulcore.toml has settings for %s, which is no feature here.", name
                        )
                    continue
                raise _unknown(name, is_users=bool(before))
            if not (wish.group or before or wish.given or name in GROUPS or name in described):
                raise _unknown(name, is_users=False)
            group, stated = wish.group or _built_in(name, kind), dict(described.get(name, {}))
            given = Options(before["given"], before["described"]).still_in_force(stated) if before else {}
            given = {key: value for key, value in given.items() if key in group.setting_values()}  # Code may change.
            if wish.is_whole:
                given = {key: value for key, value in given.items() if key == "samples" and group.is_built_in}
            if self._samples and group.is_built_in and "samples" in group.setting_values():
                given["samples"] = self._samples
            given |= wish.given
            if "tag" in stated:
                raise RulcoreError(
                    f"In rulcore.toml, put a tag into the heading, as in [features.{name}_{stated['tag']}]."
                )
            try:
                groups.append(group := group.changed(stated | given, f"The {name} group"))
            except RulcoreError as error:
                raise RulcoreError(f"{error} That is for the feature group {name}.") from None
            choices[name] = {
                "kind": group.kind if group.is_built_in else None,
                "given": {key: group.setting_values()[key] for key in given},
                "described": {key: stated[key] for key in given if key in stated},
                "absent": False,
            }
        return groups, json.loads(json.dumps(choices))


def _wish_of(item: Feature) -> tuple[str, _Wish]:
    if isinstance(item, str) and ":" not in item:
        return item, _Wish()
    found: Any = import_object(item) if isinstance(item, str) else item
    if not (callable(found) or isinstance(found, FeatureGroup)):
        raise RulcoreError(f"A feature is a group's name, a FeatureGroup or a function, not {found!r:.60}.")
    if isinstance(found, type) and issubclass(found, FeatureGroup):
        found = found()
    group: FeatureGroup = found if isinstance(found, FeatureGroup) else feature(found)
    if not group.is_built_in and group.name.lower() in (*GROUPS, *RESERVED_NAMES):
        raise RulcoreError(f"The name {group.name} is taken. Use rulcore.feature(function, name=...).")
    if isinstance(group, FunctionGroup):
        return group.name, _Wish(group, group.options, is_whole=not isinstance(item, str))
    given = {key: value for key, value in group.setting_values().items() if (key, value) != ("samples", None)}
    return group.name, _Wish(group, given, is_whole=True)


def _by_group(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """From ``{"entropy.m": 3}`` or ``{"entropy": {"m": 3}}``."""
    groups: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        name, dot, setting = key.partition(".")
        if not (dot or isinstance(value, Mapping)):
            raise RulcoreError(f"Say which feature group {key} belongs to, as in entropy.m or ceemdan.trials.")
        groups.setdefault(name, {}).update({setting: value} if dot else value)
    return groups


def _built_in(name: str, kind: str | None) -> FeatureGroup:
    if kind not in GROUPS:
        raise _unknown(name, is_users=False)
    return GROUPS[kind](tag=name[len(kind) + 1 :])


def _unknown(name: str, *, is_users: bool) -> RulcoreError:
    if is_users:
        return RulcoreError(f"The group {name} comes from a function. Give that among the features, as MODULE:NAME.")
    return RulcoreError(
        f"There is no feature group {name!r}. Choose from: {', '.join(GROUPS)}; give a tagged variant a setting, as in "
        "entropy_m3.m=3; or name a function of your own as MODULE:NAME."
    )


def as_recorded(name: str, settings: Mapping[str, Any]) -> FeatureGroup | None:
    """The built-in group that the cache or a model describes by these settings; None for a user's or a table's."""
    if "code" in settings or "version" not in settings or not (kind := built_in_kind(name)):
        return None
    return _built_in(name, kind).changed({key: value for key, value in settings.items() if key != "version"})


@dataclass(frozen=True)
class Request:
    """`data` is the path that was given, and empty for arrays in memory. The flags are `extract`'s options.

    `usual` stands in for the earlier choices of a bearing that is new. `is_live` says that a logger is writing the
    files, so that a change to the first is a new start.
    """

    features: FeatureChoice
    data: str = ""
    skip_bad: bool = False
    same_run: bool = False
    states_outcome: bool = False
    usual: Choices = field(default_factory=dict)
    is_live: bool = False

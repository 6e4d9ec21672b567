"""What a feature group provides."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from rulcore.core.facts import Facts
from rulcore.core.settings import Settings, annotations_of
from rulcore.features.fingerprint import Fingerprint
from rulcore.recordings.recording import MAX_SAMPLES

MIN_SAMPLES = 64

Samples = Annotated[int, Meta(ge=MIN_SAMPLES, le=MAX_SAMPLES)] | Literal["all"] | None
Tag = Annotated[str, Meta(pattern=r"^\w*\Z", max_length=40, description="up to 40 letters, digits and underscores")]


@dataclass(frozen=True)
class Rig:
    """What a group may know of a bearing: its facts, and the `length` that its snapshots have to within 2%."""

    facts: Facts
    length: int


class FeatureGroup(Settings):
    """Features that are computed together from one channel of one snapshot. Its fields are its settings.

    A `tag` keeps a variant beside the untagged group: it ends the names of the group and of its columns.
    """

    kind: ClassVar[str]
    version: ClassVar[int]
    """Raise it whenever the values change, so that cached ones are computed again. A new feature goes in `added`."""
    spectrum_types: ClassVar[dict[str, type]] = {}
    """Of the spectra that are not float32. One of whole numbers has 0 where another has NaN."""
    uses_reference: ClassVar[bool] = False
    measures_flat_signals: ClassVar[bool] = False
    """If not, a flat channel gets NaN and never reaches `compute`."""

    tag: Tag = ""

    @property
    def name(self) -> str:
        return self.tagged(self.kind)

    def tagged(self, name: str) -> str:
        return f"{name}_{self.tag}" if self.tag else name

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith("rulcore.")

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """That of a user's code, as it was when first asked for."""
        return Fingerprint(type(self))

    def setting_values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in annotations_of(type(self)) if key != "tag"}

    def recorded(self, length: int) -> dict[str, Any]:
        """The choices behind the values, as the cache holds them. A model refuses features made with others."""
        settings = {"version": self.version} | self.setting_values()
        if self.is_built_in and "samples" in settings:
            settings["samples"] = self.used_samples(length)
        return json.loads(json.dumps(settings if self.is_built_in else settings | {"code": self.fingerprint.digest}))

    def used_samples(self, length: int) -> int:
        """How many of a snapshot's first samples count."""
        return length

    def cost(self, length: int) -> int:
        """The work on a snapshot, in samples of a typical kernel."""
        return length

    def inputs(self, rig: Rig) -> dict[str, Any]:
        """The facts that the values depend on. The cache recomputes when they change; models may mix them."""
        return {} if self.is_built_in else {"sample_rate": rig.facts.sample_rate}

    def added(self, rig: Rig) -> dict[str, dict[str, Any]]:
        """The features that this `version` at first lacked, each with the facts that it depends on beyond `inputs`.

        The cache fills these in, or replaces them when those facts change, and leaves the other values as they are.
        """
        return {}

    def column(self, channel: str, feature: str) -> str:
        return self.tagged(f"{channel}_{feature}")

    def units(self, rig: Rig) -> dict[str, str]:
        """The features that are known beforehand, in order, with their units; "1" for a pure number."""
        return {}

    def frequencies(self, rig: Rig) -> dict[str, np.ndarray]:
        """The axis, in Hz, of each feature that is a spectrum."""
        return {}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        """The features of a finite signal. `reference` is the same channel at the start of the bearing's life."""
        raise NotImplementedError(f"{type(self).__name__} needs a method compute(signal, reference, rig).")


def samples_within(samples: Samples, length: int) -> int:
    return min(samples, length) if isinstance(samples, int) else length

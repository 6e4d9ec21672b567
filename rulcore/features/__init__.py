"""Feature groups: the built-in ones, each an object with settings, and the decorator that makes one of a function."""

from rulcore.features.ceemdan import Ceemdan
from rulcore.features.entropy import Entropy
from rulcore.features.envelope import Envelope
from rulcore.features.function import FunctionGroup, feature
from rulcore.features.group import FeatureGroup, Rig
from rulcore.features.hht import Hht
from rulcore.features.multiscale import Multiscale
from rulcore.features.statistics import Statistics
from rulcore.features.vmd import Vmd

GROUPS: dict[str, type[FeatureGroup]] = {
    group.kind: group for group in (Statistics, Entropy, Envelope, Ceemdan, Hht, Multiscale, Vmd)
}
"""In the order of `rulcore.core.group_names.BUILT_IN_GROUPS`."""

__all__ = [
    "GROUPS",
    "Ceemdan",
    "Entropy",
    "Envelope",
    "FeatureGroup",
    "FunctionGroup",
    "Hht",
    "Multiscale",
    "Rig",
    "Statistics",
    "Vmd",
    "feature",
]

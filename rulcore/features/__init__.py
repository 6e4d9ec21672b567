"""The feature groups. A new one is a `FeatureGroup` in its own file, and a line here."""

from rulcore.features.ceemdan import Modes
from rulcore.features.entropy import Entropies
from rulcore.features.envelope import Spectra
from rulcore.features.group import FeatureGroup
from rulcore.features.statistics import Statistics

GROUPS: dict[str, type[FeatureGroup]] = {
    "statistics": Statistics,
    "entropy": Entropies,
    "envelope": Spectra,
    "ceemdan": Modes,
}

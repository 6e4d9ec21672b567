"""What files of format 1 left unsaid. Its feature groups had fixed settings, of which it recorded only some."""

from collections.abc import Mapping
from typing import Any

_FIXED_SETTINGS: dict[str, dict[str, Any]] = {
    "statistics": {"rail_samples": 4},
    "entropy": {
        "measures": ["approximate", "sample", "fuzzy", "permutation", "dispersion", "symbolic_dynamic", "relative"],
        "m": 2,
        "r": 0.2,
        "n": 2.0,
        "delay": 1,
        "permutation_m": 3,
        "dispersion_m": 2,
        "classes": 6,
        "symbolic_m": 2,
        "symbols": 6,
        "weighted": False,
        "normalize": False,
        "bins": 64,
    },
    "envelope": {
        "band": None,
        "band_counts": [2, 4, 8, 16, 32],
        "top_hz": None,
        "bpfi_multiple": 5.25,
        "pooled_lines": 512,
        "level_edges": [0.125, 0.5],
    },
    "ceemdan": {"s_number": None, "max_sifts": 1000},
}


def completed_settings(group: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A group's settings from a file of format 1, as they are recorded today. A table's have no version."""
    return (_FIXED_SETTINGS.get(group, {}) if "version" in settings else {}) | dict(settings)

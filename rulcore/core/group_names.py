"""The names of the built-in feature groups, for code that must not load their kernels."""

DEFAULT_GROUPS = ("statistics", "entropy", "envelope", "ceemdan")
"""What a first extraction computes if it names no features."""

OPTIONAL_GROUPS = ("hht", "multiscale", "vmd")
"""Computed only once a call or ``rulcore.toml`` names them."""

BUILT_IN_GROUPS = (*DEFAULT_GROUPS, *OPTIONAL_GROUPS)


def built_in_kind(name: str) -> str | None:
    """The built-in group of which `name` is the plain or a tagged form: "entropy" for "entropy_m3"."""
    kind = name.partition("_")[0]
    return kind if kind in BUILT_IN_GROUPS else None

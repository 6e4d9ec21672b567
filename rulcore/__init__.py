"""Remaining useful life of rolling bearings from vibration.

The public names are listed in ``__init__.pyi`` and load on first use, which keeps start-up short.
"""

import lazy_loader

from rulcore.core import forks as _forks  # noqa: F401 (it has to be loaded to see a fork)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

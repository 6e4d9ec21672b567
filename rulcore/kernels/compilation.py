"""How every kernel is compiled: serial, free of the interpreter lock, and cached on disk."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event

from rulcore.kernels.dependencies import imports_checksum


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate as ``@kernel`` or ``@kernel(fastmath=...)``, with the options of ``numba.njit``."""
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    # Numba files a kernel under this name and watches only its own source, though its callees are compiled into it.
    function.__qualname__ += f"_{imports_checksum(Path(function.__code__.co_filename)):08x}"
    dispatcher = numba.njit(function, **options)
    try:
        dispatcher._cache = _RenewingCache(function)  # As ``cache=True`` does with Numba's own class.
    except RuntimeError:  # Numba found no writable folder for its cache.
        _NOTICE.text = "rulcore: compiling kernels. Set NUMBA_CACHE_DIR to a writable folder to do this only once."
    return dispatcher


class _RenewingCache(caching.FunctionCache):
    """Compiles again where Numba would stop: at a file that a crash left empty or cut short, or at a full disk."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


class _CompilationNotice(event.Listener):
    """Explains the pause before the first result of a new install."""

    text = "rulcore: compiling kernels for this machine, once per install."
    told = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.told and str(compilation.data["dispatcher"].py_func.__module__).startswith("rulcore."):
            self.told = True
            from tqdm import tqdm

            tqdm.write(self.text, file=sys.stderr)  # On a line of its own, above any progress bar.

    def on_end(self, compilation: event.Event) -> None:
        pass


_NOTICE = _CompilationNotice()
event.register("numba:compile", _NOTICE)

"""Using polars in a forked child.

Polars starts its threads once. A forked child has none of them, and would wait for them for ever. So if the parent had
loaded polars, whether for rulcore or for itself, the child has a fresh process make those calls.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import partial, wraps
from operator import call
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LANES = 4


class _Helper:
    """A helper process, started on first use, and again if the working directory has changed or a call broke off."""

    _process: "Popen[bytes]"

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._folder: Path | None = None

    def run(self, task: Callable[[], Result]) -> Result:
        from rulcore.core.helper_process import ask, start_helper

        with self._lock:
            if self._folder != Path.cwd() or self._process.poll() is not None:
                self._process, pipes = start_helper(_LANES)
                self._folder, self._free = Path.cwd(), SimpleQueue[Any]()
                for pipe in pipes:
                    self._free.put(pipe)
            free = self._free
        pipe = free.get()
        try:
            return ask(pipe, call, task)
        except (KeyboardInterrupt, SystemExit):  # The pipe's next answer would be this call's.
            self._folder = None
            pipe.close()
            raise
        finally:
            free.put(pipe)


_helper: _Helper | None = None


def _after_fork() -> None:
    global _helper
    _helper = _Helper() if "polars" in sys.modules else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
    _processes = sys.modules.get("multiprocessing")
    if _processes and _processes.parent_process() and _processes.get_start_method() != "spawn":
        _after_fork()  # Only the child imports rulcore.


def uses_polars(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a module's function safe in a forked child. Its arguments and result must pickle, and hold no frame."""

    @wraps(function)
    def safely(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if _helper is None:
            return function(*arguments, **options)
        return _helper.run(partial(safely, *arguments, **options))

    return safely

"""Spreading calls that hold the interpreter lock, such as folds and plots, over helper processes."""

import io
import logging
import os
import pickle
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import FunctionType
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from rulcore.core.helper_process import ask, start_helper

Result = TypeVar("Result")
_Answer = tuple[Any, list[logging.LogRecord], list[tuple[str, type[Warning], str, int]]]
"""A call's result, with its notes and warnings."""

WARM_UP_SECONDS = 0.7
"""The first calls spend about this long on imports and on loading kernels, which says nothing of the rest."""
SECONDS_PER_HELPER = 2.5
"""A helper takes a second to start, so there is one for each such stretch of work that is left."""
MOST_HELPERS = 7
HELPER_BYTES, MOST_BYTES = 200 * 2**20, 2 * 2**30
"""What a helper takes beside its copy of the calls, and what all may take together."""
ROUND_SECONDS, MOST_PER_ROUND = 0.4, 8
"""A helper is given several short calls at once, as each exchange waits for this process's interpreter lock."""
LIBRARIES = ("rulcore", "numpy", "scipy", "sklearn")
PLAIN_MODULES = ("builtins", "collections", "copyreg", "datetime", "functools", "operator", "_operator", "pathlib")

log = logging.getLogger("rulcore")


def on_all_cores(calls: Sequence[Callable[[], Result]]) -> Generator[Result]:
    """The result of each call, in order. This thread makes them, and helpers join in if they are long and portable.

    Notes and errors come as if this thread had made every call, and warnings pass its filters. BLAS and OpenMP get one
    thread meanwhile, so that no result depends on the number of cores.
    """
    pool, started = _Pool(calls), time.monotonic()
    try:
        with _single_threaded():
            for index in range(len(calls)):
                if index:
                    pool.start_helpers((time.monotonic() - started - WARM_UP_SECONDS) / index * (len(calls) - index))
                result, notes, warned = pool.answer(index)
                for note in notes:
                    if log.isEnabledFor(note.levelno):
                        log.handle(note)
                for warning in warned:
                    _warn(*warning)
                yield result
    finally:
        pool.close()


def is_portable(thing: object) -> bool:
    """Whether it would do the same in another process. A user's code may rest on any state of this one."""
    return _packed(thing) is not None


_blas_users: list[object] = []
_blas_limits = ExitStack()


@contextmanager
def _single_threaded() -> Iterator[None]:
    """OpenMP's limit is this thread's own. BLAS's is the process's, so the last thread that needs it lifts it."""
    libraries = ThreadpoolController()
    _blas_users.append(libraries)
    try:
        _blas_limits.enter_context(libraries.select(user_api="blas").limit(limits=1))
        with libraries.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        _blas_users.remove(libraries)
        if not _blas_users:
            _blas_limits.close()


def _warn(text: str, category: type[Warning], filename: str, line: int) -> None:
    """As from the module that warned in a helper, so that filters on its name hold and a repeat is known."""
    namespaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    names = next((one for one in namespaces if one.get("__file__") == filename), globals())
    registry = names.setdefault("__warningregistry__", {})
    warnings.warn_explicit(text, category, filename, line, names["__name__"], registry)


class _Pool:
    def __init__(self, calls: Sequence[Callable[[], Any]]) -> None:
        self._calls, self._waiting = calls, deque(range(len(calls)))
        self._answers: dict[int, _Answer | None] = {}  # None if the call failed.
        self._arrival = threading.Condition()
        self._helpers: list[Any] | None = None

    def start_helpers(self, seconds_left: float) -> None:
        if self._helpers is not None or seconds_left < SECONDS_PER_HELPER:
            return
        from rulcore.kernels.parallel import worker_count  # It loads Numba.

        self._helpers = []
        count = min(worker_count() - 1, len(self._waiting) - 1, int(seconds_left / SECONDS_PER_HELPER), MOST_HELPERS)
        if count > 0 and os.name == "posix" and (packed := _packed(self._calls)):
            for _ in range(min(count, MOST_BYTES // (HELPER_BYTES + len(packed)))):
                with suppress(OSError):  # The system may allow no further process.
                    process, (pipe,) = start_helper(1)
                    self._helpers.append(process)
                    threading.Thread(target=self._feed, args=[pipe, [packed], count + 1], daemon=True).start()

    def answer(self, index: int) -> _Answer:
        """While a helper is at this call, go on with later ones. One that failed is made again here, to raise."""
        while index not in self._answers and (taken := self._take(1)):
            if taken == [index]:
                return self._calls[index](), [], []
            self._answers[taken[0]] = _attempt(self._calls[taken[0]])
        with self._arrival:
            self._arrival.wait_for(lambda: index in self._answers)
        return self._answers.pop(index) or (self._calls[index](), [], [])

    def close(self) -> None:
        self._waiting.clear()
        for process in self._helpers or ():
            process.kill()
            process.wait()

    def _take(self, most: int) -> list[int]:
        with self._arrival:
            return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def _feed(self, pipe: Any, packed: list[bytes], processes: int) -> None:
        """If the helper dies, this process makes its calls."""
        with pipe, suppress(Exception):
            ask(pipe, _unpack, packed.pop())
            size = 1
            while taken := self._take(max(min(size, MOST_PER_ROUND, len(self._waiting) // (2 * processes)), 1)):
                started, answers = time.monotonic(), [None] * len(taken)
                try:
                    answers = ask(pipe, _attempt_each, taken)
                finally:
                    with self._arrival:
                        self._answers.update(zip(taken, answers, strict=True))
                        self._arrival.notify()
                size = int(ROUND_SECONDS * len(taken) / (time.monotonic() - started))


def _attempt(call: Callable[[], Any]) -> _Answer | None:
    """Make a call out of turn, and hold back its notes. Warnings cannot be held for one thread alone."""
    notes, thread = list[logging.LogRecord](), threading.get_ident()

    def hold(note: logging.LogRecord) -> bool:
        if is_own := threading.get_ident() == thread:
            notes.append(note)
        return not is_own

    log.filters.insert(0, hold)  # Before other filters see the note.
    try:
        with suppress(Exception):
            return call(), notes, []
        return None
    finally:
        log.removeFilter(hold)


class _Packer(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type | FunctionType):
            module = thing.__module__
            is_known = module.partition(".")[0] in (*LIBRARIES, *PLAIN_MODULES)
            if not is_known or module.startswith("rulcore.models"):  # Keras fills the cores or the GPU by itself.
                raise pickle.PicklingError(module)
        elif getattr(thing, "__dict__", {}).get("n_jobs") not in (None, 1):  # Its workers would outlive a helper.
            raise pickle.PicklingError("n_jobs")
        return NotImplemented


def _packed(thing: object) -> bytes | None:
    try:
        _Packer(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(thing)
    except Exception:  # Pickling can raise anything.
        return None
    return file.getvalue()


_helper_calls: list[Callable[[], Any]] = []


def _unpack(packed: bytes) -> None:
    _helper_calls[:] = pickle.loads(packed)
    log.setLevel(logging.INFO)
    threadpool_limits(1)


def _attempt_each(indices: list[int]) -> list[_Answer | None]:
    answers = []
    for index in indices:
        with warnings.catch_warnings(record=True, action="default") as warned:
            answers.append(answer := _attempt(_helper_calls[index]))
        if answer:
            answer[2].extend((str(one.message), one.category, one.filename, one.lineno) for one in warned)
    return answers

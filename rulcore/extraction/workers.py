"""Who computes the batches: threads on this machine, or the workers of a Dask cluster."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from operator import call
from pathlib import Path
from typing import Any

import numba
import numpy as np

from rulcore.core.optional import import_extra
from rulcore.extraction.relay import Function, relay
from rulcore.kernels.parallel import worker_count
from rulcore.kernels.signals import check_integer

THREADS_PER_PROCESS = 6
"""A worker holds the interpreter lock for up to a tenth of its time, so more than these would queue for it."""
_MOST_PROCESSES = 3  # Each takes about 250 MB.
_MOST_PYTHON_PROCESSES = 16
_START_SECONDS = 1.0
_MOST_WORKERS = 1024
_RETAINED_BYTES = 8 * 2**20
_QUEUED_PER_WORKER = 8
"""Enough that no worker runs dry while the caller writes files."""
_WORKING_MEMORY = 400 * 2**20
"""What is left of 1 GB beside the interpreter and CEEMDAN's noise."""


@dataclass(frozen=True)
class Workers:
    """`memory` is the bytes that they may use together, or None if the user chose their number.

    `processes` is how many this machine's cores call for, where batches are light. They are started once
    the work has lasted `patience` seconds.
    """

    executor: Executor
    count: int
    memory: int | None = None
    processes: int = 1
    patience: float = 0.0
    is_remote: bool = False

    def for_python_code(self) -> "Workers":
        """With a process per core, for work that is long enough to be worth their start."""
        if self.is_remote or os.name != "posix":
            return self
        processes = min(self.count, numba.config.NUMBA_DEFAULT_NUM_THREADS, _MOST_PYTHON_PROCESSES)
        return replace(self, processes=processes, patience=_START_SECONDS)

    def in_order(
        self, calls: Iterable[tuple[Function, Any]], bytes_each: int = 1, *, light: bool = False
    ) -> Generator[Any]:
        """The result of each ``function(argument)``, computed a bounded distance ahead of the caller.

        No more run at once than fit in `memory`. `light` calls can be pickled, and are short enough to spend a notable
        share of their time in Python.
        """
        fitting = self.memory // bytes_each if self.memory else self.count
        ahead = fitting if self.memory and fitting <= self.count else _QUEUED_PER_WORKER * self.count
        pending: deque[Future[Any]] = deque()
        is_relayed = light and self.processes > 1
        with relay(self.count + 1, self.processes, self.patience) if is_relayed else nullcontext(call) as lane:
            for function, argument in calls:
                pending.append(self.executor.submit(lane, function, argument))
                if len(pending) >= ahead:
                    yield _result(pending.popleft())
            while pending:
                yield _result(pending.popleft())


def _result(future: Future[Any]) -> Any:
    while not future.done():
        wait([future], 0.1)  # Under polars' signal handler, Ctrl-C does not end a wait that has no timeout.
    return future.result()


def borrow_workers(scheduler: str, data: Path) -> AbstractContextManager[Workers]:
    return import_extra("rulcore.extraction.cluster", "cluster").connect(scheduler, data)


def check_workers(count: int | None) -> int:
    return worker_count() if count is None else check_integer("workers", count, 1, _MOST_WORKERS)


@contextmanager
def start_workers(count: int | None) -> Iterator[Workers]:
    memory = _WORKING_MEMORY if count is None else None
    count = check_workers(count)
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS
    processes = min(math.ceil(min(count, cores) / THREADS_PER_PROCESS), _MOST_PROCESSES)
    # Given every core, a spare thread fills the gaps in which another waits for the disk or the parser.
    spare = count == cores
    # Once glibc has freed a block this large, it keeps a snapshot's buffers instead of faulting them in for every file.
    np.empty(_RETAINED_BYTES, np.uint8)
    executor = ThreadPoolExecutor(count + spare, thread_name_prefix="rulcore-extract")
    try:
        yield Workers(executor, count, memory, processes if os.name == "posix" else 1)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)

"""Passing calls on to helper processes, where one interpreter lock would be too few for the cores."""

import operator
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from rulcore.core.helper_process import ask, start_helper

Function = Callable[[Any], Any]
Lane = Callable[[Function, Any], Any]
"""Gives ``function(argument)``, computed somewhere."""


@contextmanager
def relay(lanes: int, processes: int, patience: float = 0.0) -> Iterator[Lane]:
    """Yield a function for `lanes` threads to call. They are shared out among `processes`, of which this is one.

    For the first `patience` seconds this one does all.
    """
    free: SimpleQueue[Lane] = SimpleQueue()
    *theirs, ours = (len(range(first, lanes, processes)) for first in range(processes))
    for _ in range(ours):
        free.put(operator.call)
    helpers, lock, due = ExitStack(), threading.Lock(), time.monotonic() + patience

    def call(function: Function, argument: Any) -> Any:
        if time.monotonic() < due:
            return function(argument)
        with lock:
            while theirs:
                for pipe in helpers.enter_context(_helper(theirs.pop())):
                    free.put(partial(ask, pipe))
        lane = free.get()
        try:
            return lane(function, argument)
        finally:
            free.put(lane)

    try:
        yield call
    finally:
        with lock:
            theirs.clear()
            helpers.close()


@contextmanager
def _helper(lanes: int) -> Iterator[tuple[Connection, ...]]:
    process, pipes = start_helper(lanes)
    with process:
        try:
            yield pipes
        finally:
            process.kill()

"""Passing calls on to helper processes, where one interpreter lock would be too few for the cores."""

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
def relay(lanes: int, processes: int) -> Iterator[Lane]:
    """Yield a function for `lanes` threads to call. They are shared out among `processes`, of which this is one."""
    free: SimpleQueue[Lane] = SimpleQueue()

    def call(function: Function, argument: Any) -> Any:
        lane = free.get()
        try:
            return lane(function, argument)
        finally:
            free.put(lane)

    *theirs, ours = (len(range(first, lanes, processes)) for first in range(processes))
    for _ in range(ours):
        free.put(lambda function, argument: function(argument))
    with ExitStack() as helpers:
        for count in theirs:
            for pipe in helpers.enter_context(_helper(count)):
                free.put(partial(ask, pipe))
        yield call


@contextmanager
def _helper(lanes: int) -> Iterator[tuple[Connection, ...]]:
    process, pipes = start_helper(lanes)
    with process:
        try:
            yield pipes
        finally:
            process.kill()

"""Passing calls on to helper processes, where one interpreter lock would be too few for the cores.

A helper is a plain subprocess with a pipe per thread. Unlike multiprocessing's, it neither forks nor imports the
caller's script, and it ends as soon as its pipes close, even if the caller is killed.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from rulcore.core.errors import RulcoreError

Function = Callable[[Any], Any]
Lane = Callable[[Function, Any], Any]
"""Gives ``function(argument)``, computed somewhere."""

_HELPER = "import sys; sys.path[:] = {path!r}; from rulcore.extraction.relay import serve; serve({pipes!r})"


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
                free.put(partial(_ask, pipe))
        yield call


@contextmanager
def _helper(lanes: int) -> Iterator[tuple[Connection, ...]]:
    near, far = zip(*(Pipe() for _ in range(lanes)), strict=True)
    pipes = [pipe.fileno() for pipe in far]
    command = [sys.executable, "-c", _HELPER.format(path=list(map(str, sys.path)), pipes=pipes)]
    # Detached from the terminal, it leaves Ctrl-C to the caller.
    with subprocess.Popen(command, pass_fds=pipes, stdin=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            for pipe in far:
                pipe.close()
            yield near
        finally:
            process.kill()


def _ask(pipe: Connection, function: Function, argument: Any) -> Any:
    try:
        pipe.send((function, argument))
        answer = pipe.recv()
    except (EOFError, OSError) as error:
        raise RulcoreError("A worker process was stopped. Finished work is kept: run again.") from error
    if isinstance(answer, Exception):
        raise answer
    return answer


def serve(pipes: list[int]) -> None:
    """The helper's side. Its main thread stays, since Python starts no more threads once that has ended."""
    threads = [threading.Thread(target=_answer, args=[Connection(pipe)]) for pipe in pipes]
    for thread in threads:
        thread.start()
    threads[0].join()


def _answer(pipe: Connection) -> None:
    try:
        while True:
            function, argument = pipe.recv()
            try:
                answer = function(argument)
            except Exception as error:
                answer = error
            pipe.send(answer)
    finally:
        os._exit(0)

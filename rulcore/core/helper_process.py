"""A process that makes calls for this one.

It is a plain subprocess with a pipe per thread. Unlike multiprocessing's, it neither forks nor imports the caller's
script, and it ends as soon as its pipes close, even if the caller is killed.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

from rulcore.core.errors import RulcoreError

_PROGRAM = "import sys; sys.path[:] = {path!r}; from rulcore.core.helper_process import serve; serve({pipes!r})"


def start_helper(lanes: int) -> tuple[subprocess.Popen[bytes], tuple[Connection, ...]]:
    """The process, and a pipe for each thread that is to `ask` it."""
    near, far = zip(*(Pipe() for _ in range(lanes)), strict=True)
    pipes = [pipe.fileno() for pipe in far]
    command = [sys.executable, "-c", _PROGRAM.format(path=list(map(str, sys.path)), pipes=pipes)]
    # Detached from the terminal, it leaves Ctrl-C to the caller.
    process = subprocess.Popen(command, pass_fds=pipes, stdin=subprocess.DEVNULL, start_new_session=True)
    for pipe in far:
        pipe.close()
    return process, near


def ask(pipe: Connection, function: Callable[[Any], Any], argument: Any) -> Any:
    """``function(argument)``, as the helper computes it."""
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

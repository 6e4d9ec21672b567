"""Borrowing the workers of a Dask distributed cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path

from distributed import Client, KilledWorker
from distributed.utils import silence_logging_cmgr

from rulcore.core.errors import RulcoreError
from rulcore.extraction.workers import Workers
from rulcore.features import GROUPS

_CONNECT_SECONDS = 10


def group_versions() -> dict[str, int]:
    return {name: group.version for name, group in GROUPS.items()}


@contextmanager
def connect(address: str, data: Path) -> Iterator[Workers]:
    """The scheduler gives a lost worker's batches to the others, so only the loss of the cluster is an error."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RulcoreError(f"No Dask scheduler answers at {address} ({error}). Start one: dask scheduler") from error
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask would log a traceback for a lost scheduler.
        if not client.nthreads():
            logging.getLogger("rulcore").info("Waiting for a worker. Start one: dask worker %s", address)
            client.wait_for_workers(1)
        for worker, versions in client.run(group_versions, on_error="return").items():
            if versions != group_versions():
                raise RulcoreError(f"Dask worker {worker} lacks this version of rulcore. Install it there.")
        for worker, sees_data in client.run(Path.exists, data.resolve(), on_error="return").items():
            if sees_data is not True:
                raise RulcoreError(f"Dask worker {worker} does not see {data.resolve()}. Mount it there at that path.")
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()), is_remote=True)
        except (KilledWorker, CancelledError) as error:
            raise RulcoreError(
                f"The cluster at {address} dropped a batch. Finished work is kept: check the cluster and run again."
            ) from error

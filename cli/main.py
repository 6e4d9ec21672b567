"""The entry point. Command modules import only click and the lazy `rulcore`, so that ``--help`` is quick."""

import atexit
import gc
import logging
import os
import sys
from typing import Any

import click

from rulcore.cli import caching, condition, diagnosis, evaluation, monitoring, prognosis, reporting, status
from rulcore.core.errors import RulcoreError

INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (RulcoreError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished work is kept.", err=True)
            sys.stdout.flush()
            os._exit(INTERRUPTED)  # A normal exit would wait for kernels that are still running.


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _spare_live_objects() -> None:
    """Garbage goes first: if frozen, an HDF5 handle in it would be closed by a call into a Python that has ended."""
    gc.collect()
    gc.freeze()


_NOTES = _Notes()
_MODULES = (caching, condition, diagnosis, prognosis, evaluation, monitoring, status, reporting)


@click.group(cls=_Commands, commands=[command for module in _MODULES for command in module.COMMANDS])
@click.version_option(package_name="rulcore")
def main() -> None:
    """Predict the remaining useful life of rolling bearings from vibration."""
    # Searching the libraries' long-lived objects for garbage, at start-up and at exit, would cost a third of a second.
    gc.set_threshold(100_000)
    atexit.register(_spare_live_objects)
    log = logging.getLogger("rulcore")
    log.setLevel(logging.INFO)
    log.addHandler(_NOTES)
    log.propagate = False

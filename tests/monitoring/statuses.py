"""Asking for the status of a fleet."""

import pandas as pd
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from tests.rigs import DESCRIPTION

NOW = pd.Timestamp.now().floor("h")
RUNNING = DESCRIPTION.replace("failed = true", "")


def status(cache, *options):
    return CliRunner().invoke(main, ["status", "--cache", str(cache), *map(str, options)])


def by_name(cache, **options):
    return {one.bearing.split("/")[1]: one for one in rulcore.fleet_status(cache, **options)}

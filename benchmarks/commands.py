"""Timing whole processes, start-up included."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import click

PROGRAMS = Path(sys.executable).parent
RULCORE = PROGRAMS / "rulcore"

data_argument = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
release_option = click.option(
    "--release",
    "python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="PYTHON",
    help="Also time against release 0.1.0, given the interpreter of an environment that has it.",
)
json_file_option = click.option(
    "--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Also write the figures here."
)


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_megabytes: float
    output: str


# A child's peak memory starts from its parent's, so a small process stands between ours and the one measured.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print("\\n", time.perf_counter() - started, peak_bytes / 1e6, end="")
sys.exit(status != 0)
"""


def run(*words: object, **environment: str) -> Usage:
    command = list(map(str, words))
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    result = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode:
        raise click.ClickException(f"{' '.join(command)} failed:\n{result.stderr}")
    output, _, measured = result.stdout.rpartition("\n")
    return Usage(*map(float, measured.split()), output=output)


class Figures(dict[str, float]):
    """Named measurements, printed as they are taken."""

    def add(self, name: str, value: float) -> None:
        self[name] = value
        click.echo(f"{name:<70} {value:>10.{0 if value >= 1000 else 2}f}")

    def add_extraction(self, name: str, *options: object) -> Usage:
        """Run ``rulcore extract`` and add its times and memory."""
        usage = run(RULCORE, "extract", *options, "--json")
        self.add(f"{name}: seconds", usage.seconds)
        if computed := json.loads(usage.output)["computed"]:
            self.add(f"{name}: ms per snapshot, of {computed:,}", 1e3 * usage.seconds / computed)
            self.add(f"{name}: peak MB", usage.peak_megabytes)
        return usage

    def save(self, path: Path | None) -> None:
        if path:
            path.write_text(json.dumps(self, indent=2) + "\n")

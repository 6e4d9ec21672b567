"""An extraction of XJTU-SY's full size: ``python -m benchmarks.full_size DATA``.

The 9,216 snapshots are links that repeat the real files under DATA, in the published layout. They come from the page
cache, so the figures leave out the disk.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.commands import RULCORE, Figures, data_argument, json_file_option, run
from benchmarks.recordings import find_bearing

LIVES = {
    "35Hz12kN": (123, 161, 158, 122, 52),
    "37.5Hz11kN": (491, 161, 533, 42, 339),
    "40Hz10kN": (2538, 2496, 371, 1515, 114),
}
_LOAD_SCALARS = """
import sys, time
from rulcore import Cache
started = time.perf_counter()
columns = [b[name] for b in Cache(sys.argv[1]).bearings() for table in b.groups.values() for name in table.scalars]
print(time.perf_counter() - started)
"""


def lay_out(folder: Path, condition_folder: Path, share: float) -> Path:
    """XJTU-SY's layout with `share` of each life, as links to the files of one real condition."""
    originals = itertools.cycle(sorted(condition_folder.glob("Bearing*/*.csv")))
    for condition, (name, lives) in enumerate(LIVES.items(), start=1):
        for number, life in enumerate(lives, start=1):
            bearing = folder / name / f"Bearing{condition}_{number}"
            bearing.mkdir(parents=True)
            for snapshot in range(1, round(life * share) + 1):
                (bearing / f"{snapshot}.csv").symlink_to(next(originals).resolve())
    return folder


@click.command(help=__doc__)
@data_argument
@click.option("--samples", metavar="N|all", help="As for rulcore extract.")
@json_file_option
def main(data: Path, samples: str | None, json_file: Path | None) -> None:
    bearing = find_bearing(data)
    condition = bearing[0].parent.parent
    figures = Figures()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        whole, cache = lay_out(scratch / "whole", condition, 1), scratch / "cache"
        run(RULCORE, "extract", bearing[0].parent, "--cache", scratch / "warm-up")
        figures.add_extraction("Full size", whole, "--cache", cache, *(("--samples", samples) if samples else ()))
        figures.add("Full size: cache MB", sum(path.stat().st_size for path in cache.rglob("*.h5")) / 1e6)
        figures.add_extraction("Full size, up to date", whole, "--cache", cache)
        figures.add(
            "Loading every scalar feature: seconds", float(run(sys.executable, "-c", _LOAD_SCALARS, cache).output)
        )
    figures.save(json_file)


if __name__ == "__main__":
    main()

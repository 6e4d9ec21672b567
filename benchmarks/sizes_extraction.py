"""Size cases of extraction."""

from functools import cache, partial
from pathlib import Path

import rulcore
from benchmarks.recordings import SNAPSHOT
from benchmarks.sizes_case import SAMPLE_RATE, SHORT_SAMPLES, Call, case, command, copy_of, shared_folder, write_life

_FACTS = f"""
sample_rate = {SAMPLE_RATE}
interval = 60
channels = ["horizontal", "vertical"]
units = "g"
failed = true
"""
_OWN_FEATURE = """
import numpy, rulcore

@rulcore.feature(version=1)
def crossings(x, sample_rate):
    return {"zero_crossings": numpy.count_nonzero(numpy.diff(numpy.signbit(x)))}
"""


@cache
def recordings(bearings: int, snapshots: int, samples: int = SHORT_SAMPLES) -> Path:
    """A folder for each bearing, with a file for each snapshot."""
    data = shared_folder() / "rig"
    for seed in range(bearings):
        write_life(data / f"Bearing{seed + 1}", snapshots=snapshots, samples=samples, seed=seed)
    (data / "rulcore.toml").write_text(_FACTS)
    return data


@cache
def _cache_of(data: Path, but_last: bool = False) -> Path:
    folder = shared_folder()
    last = max((data / "Bearing1").iterdir(), key=lambda path: int(path.stem))
    aside = last.rename(folder / last.name) if but_last else last
    rulcore.extract(data, cache=folder / "cache", features=["envelope"], progress=False)
    aside.rename(last)
    return folder / "cache"


@case("rulcore extract", 20, "long snapshots", "extract")
def first_run(snapshots: int) -> Call:
    return command("extract", recordings(1, snapshots, SNAPSHOT))


@case("rulcore extract, one long life", 200, "short snapshots")
def long_life(snapshots: int) -> Call:
    return command("extract", recordings(1, snapshots), "--features", "envelope")


@case("rulcore extract, many short lives", 20, "bearings")
def short_lives(bearings: int) -> Call:
    return command("extract", recordings(bearings, 6), "--features", "envelope")


@case("extract, nothing to do", 20, "bearings")
def nothing_to_do(bearings: int) -> Call:
    return partial(rulcore.extract, data := recordings(bearings, 6), cache=_cache_of(data), progress=False)


@case("extract, one new file", 200, "short snapshots")
def one_new_file(snapshots: int) -> Call:
    copy_of(_cache_of(data := recordings(1, snapshots), but_last=True))
    return partial(rulcore.extract, data, progress=False)


@case("rulcore extract, a user's function", 200, "short snapshots", "feature")
def own_function(snapshots: int) -> Call:
    Path("own.py").write_text(_OWN_FEATURE)
    return command("extract", recordings(1, snapshots), "--features", "own:crossings")


@case("extract, tagged variants", 2, "variants")
def tagged_variants(variants: int) -> Call:
    settings = {f"entropy_r{step}.r": step / 50 for step in range(5, 5 + variants)}
    return partial(rulcore.extract, recordings(1, 20), features=[], settings=settings, progress=False)


@case("extract_arrays", 20, "short snapshots")
def extract_arrays(snapshots: int) -> Call:
    life = rulcore.simulate_bearing(snapshots=snapshots, samples=SHORT_SAMPLES)
    return partial(rulcore.extract_arrays, life.snapshots, life.facts)


@case("Cache.signal", 200, "short snapshots")
def read_signal(snapshots: int) -> Call:
    store = rulcore.Cache(_cache_of(recordings(1, snapshots), but_last=True))
    return partial(store.signal, store["Bearing1"], snapshots // 2)

import h5py
import numpy as np
import pytest

import rulcore
from rulcore.cache.layout import CACHE_FORMAT
from tests.rigs import contents


def values_in(cache):
    bearings = rulcore.Cache(cache).bearings()
    return {f"{b.facts.name}:{name}": values for b in bearings for name, values in contents(b).items()}


def test_a_released_cache_opens_whole(released):
    then, now = dict(np.load(released / "cached.npz")), values_in(released / "cache")
    np.testing.assert_equal({name: now[name] for name in then}, then)
    assert {bearing.facts.failed for bearing in rulcore.Cache(released / "cache").bearings()} == {True}


def test_a_rerun_brings_a_released_cache_to_todays_format_and_keeps_every_value(released):
    for row in range(1, 4):
        (released / "rig" / "pump" / f"{row + 10}.npy").unlink()
    rulcore.extract(released / "rig", cache=released / "cache")
    assert rulcore.extract(released / "rig", cache=released / "cache").computed == 0
    rulcore.import_table(released / "table.csv", interval=600, failed=True, cache=released / "cache")
    test_a_released_cache_opens_whole(released)
    for path in (released / "cache").glob("[rt]*/*/*.h5"):
        with h5py.File(path) as file:
            assert file.attrs["format_version"] == CACHE_FORMAT.version


@pytest.mark.parametrize("release", ["0.1.0"])  # Its files have no checksum over all their bytes.
def test_a_garbled_spectrum_of_a_released_cache_is_rebuilt(released):
    path = released / "cache" / "rig" / "pump" / "envelope.h5"
    with h5py.File(path) as file:
        offset = file["features/vertical_envelope"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset + 9] ^= 1
    path.write_bytes(content)
    assert rulcore.extract(released / "rig", cache=released / "cache").computed == 23


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_cache_diagnoses_and_names_the_command_that_adds_the_new_spectra(released):
    def summary():
        known = {"speed_rpm": 600, "geometry": rulcore.Geometry(8, 7.92, 34.55)}
        return rulcore.diagnose(rulcore.Cache(released / "cache")["pump"], **known).summary

    assert "plain envelope spectra" in summary()
    assert "rulcore extract" in summary()
    rulcore.extract(released / "rig", cache=released / "cache")
    assert "plain envelope spectra" not in summary()

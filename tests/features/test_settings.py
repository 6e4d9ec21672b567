"""Every setting of every group reaches its kernel, from Python, ``--set`` and ``rulcore.toml`` alike."""

from dataclasses import fields

import numpy as np
import pytest
from click.testing import CliRunner

import rulcore
from rulcore.cli.main import main
from rulcore.core.group_names import BUILT_IN_GROUPS
from rulcore.core.settings import setting_text
from rulcore.features import GROUPS, Ceemdan, Entropy, Envelope
from tests.in_memory import compute_bearing
from tests.rigs import assert_same_caches, contents, simulated

OTHER_VALUES = {
    "statistics": {"rail_samples": 500},
    "entropy": {"m": 3, "r": 0.3, "n": 3, "delay": 2, "permutation_m": 4, "dispersion_m": 3, "classes": 4}
    | {"symbolic_m": 3, "symbols": 4, "weighted": True, "normalize": True, "bins": 8, "samples": 200}
    | {"measures": ["sample", "relative"]},
    "envelope": {"band": [2000, 6000], "band_counts": [3], "top_hz": 3000, "bpfi_multiple": 20}
    | {"pooled_lines": 64, "level_edges": [0.2, 0.3]},
    "ceemdan": {"max_imfs": 3, "trials": 4, "noise": 0.1, "sifts": 3, "s_number": 2, "max_sifts": 2, "seed": 1}
    | {"variant": "colominas", "selection": "distance", "samples": 200},
    "hht": {"decomposition": "ceemdan", "max_imfs": 3, "lines": 64, "samples": 200},
    "multiscale": {"measures": ["fuzzy"], "scales": 3, "method": "composite", "m": 3, "r": 0.3, "n": 3, "delay": 2}
    | {"permutation_m": 4, "dispersion_m": 3, "classes": 4, "fixed_classes": True, "normalize": True, "samples": 200},
    "vmd": {"modes": 3, "alpha": 500, "tau": 0.1, "tol": 0.1, "samples": 200},
}
RUN = simulated(snapshots=2, samples=1024)
CLIPPED = RUN.snapshots.clip(-1, 1)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_the_names_are_those_of_the_groups():
    assert tuple(GROUPS) == BUILT_IN_GROUPS


@pytest.mark.parametrize("kind", GROUPS)
def test_every_setting_changes_the_values_and_is_recorded(kind):
    assert set(OTHER_VALUES[kind]) == {field.name for field in fields(GROUPS[kind])} - {"tag"}
    for key, value in OTHER_VALUES[kind].items():
        usual = GROUPS[kind](**{"s_number": 2} if key == "max_sifts" else {})
        before, after = (
            compute_bearing(CLIPPED, RUN.facts, features=one) for one in (usual, usual.changed({key: value}))
        )
        assert after.group(kind).settings[key] == value
        with pytest.raises(AssertionError):
            np.testing.assert_equal(contents(before), contents(after))


def test_a_tagged_variant_stands_beside_the_default(cache):
    features = ["entropy", Entropy(m=3, r=0.15, tag="m3"), Envelope(band=(2000, 6000), tag="low")]
    bearing, x = rulcore.extract_arrays(RUN.snapshots, RUN.facts, cache=cache, features=features), RUN.snapshots[:, 0]
    assert list(bearing.groups) == ["statistics", "entropy", "entropy_m3", "envelope_low"]
    np.testing.assert_array_equal(bearing["horizontal_sample_entropy"], rulcore.sample_entropy(x))
    np.testing.assert_array_equal(bearing["horizontal_sample_entropy_m3"], rulcore.sample_entropy(x, m=3, r=0.15))
    np.testing.assert_array_equal(bearing["horizontal_fuzzy_entropy_m3"], rulcore.fuzzy_entropy(x, m=3, r=0.15))
    spectra = bearing["horizontal_band_envelope_low"]
    expected = rulcore.envelope_spectrum(x, 25_600, band=(2000, 6000)).amplitudes[:, : spectra.shape[1]]
    np.testing.assert_allclose(spectra, expected, atol=1e-5)


def test_python_the_command_and_the_description_agree(rig, tmp_path):
    settings = {"m": 3, "r": 0.25, "measures": ["sample", "fuzzy"], "normalize": True}
    rulcore.extract(rig, cache=tmp_path / "python", features=[Entropy(**settings, tag="m3")])
    for way, group, extra in (("name", "entropy_m3", []), ("tag", "entropy", ["--set", "entropy.tag=m3"])):
        words = [word for key, value in settings.items() for word in ("--set", f"{group}.{key}={setting_text(value)}")]
        result = CliRunner().invoke(
            main, ["extract", str(rig), "--features", group, *words, *extra, "--cache", str(tmp_path / way)]
        )
        assert result.exit_code == 0, result.output
        assert_same_caches(tmp_path / way, tmp_path / "python")
    with (rig / "rulcore.toml").open("a") as file:
        file.write('[features.entropy_m3]\nm = 3\nr = 0.25\nmeasures = ["sample", "fuzzy"]\nnormalize = true\n')
    rulcore.extract(rig, cache=tmp_path / "toml", features=["entropy_m3"])
    assert_same_caches(tmp_path / "toml", tmp_path / "python")
    assert rulcore.extract(rig, cache=tmp_path / "python").computed == 0


def test_a_name_keeps_the_settings_that_an_object_states_anew(rig, cache):
    def extract(**options):
        rulcore.extract(rig, cache=cache, **options)
        settings = rulcore.Cache(cache)["B1"].group("entropy").settings
        return settings["m"], settings["r"]

    description = rig / "rulcore.toml"
    plain = description.read_text()
    assert extract(features=[Entropy(m=3)]) == extract() == extract(features=["entropy"]) == (3, 0.2)
    assert extract(settings={"entropy.r": 0.3}) == (3, 0.3)
    description.write_text(plain + "[features.entropy]\nm = 4\n")
    assert extract() == (4, 0.3)
    description.write_text(plain)
    assert extract() == (2, 0.3)
    assert extract(features=[Entropy()]) == (2, 0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"entropy.mm": 3}}, "no setting 'mm'. Did you mean m"),
        ({"settings": {"entropy.m": 0}}, "m must be a whole number from 1 to 32"),
        ({"settings": {"m": 3}}, "as in entropy.m"),
        ({"features": ["entropy_m3"]}, "no feature group 'entropy_m3'"),
        ({"features": [Entropy(), Entropy(m=3)]}, "Give one a tag"),
        ({"features": [Entropy(dispersion_m=60)]}, "group entropy failed on channel horizontal"),
        ({"features": [Envelope(band=(100, 20_000))]}, "end by 12800 Hz"),
        ({"features": [Ceemdan(s_number=3, sifts=4)]}, "s_number replaces"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_the_cache_as_it_was(rig, cache, tmp_path, options, message):
    for folder in (cache, tmp_path / "clean"):
        rulcore.extract(rig, cache=folder, features=["entropy"])
    with pytest.raises(rulcore.RulcoreError, match=message):
        rulcore.extract(rig, cache=cache, **options)
    assert_same_caches(cache, tmp_path / "clean")
    assert rulcore.extract(rig, cache=cache).computed == 0


def test_a_removed_group_is_not_kept_up(rig, cache):
    rulcore.extract(rig, cache=cache, features=[Entropy(tag="a"), Entropy(tag="b")])
    assert CliRunner().invoke(main, ["remove", "B1", "--features", "entropy_a", "--cache", str(cache)]).exit_code == 0
    rulcore.extract(rig, cache=cache)
    assert list(rulcore.Cache(cache)["B1"].groups) == ["statistics", "entropy_b"]

"""The command that a refusal names makes the features that the model wants."""

import re
import shlex

import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

import rulcore
from rulcore.cli.main import main
from rulcore.features import Entropy, Envelope
from tests.lives import bearing_of
from tests.rigs import simulated, write_bearing


@rulcore.feature
def above(x, level=0.0, samples=100):
    return (x[:samples] > level).mean()


CASES = {
    "absent": ([], Entropy(m=3), "sample_entropy", "--features entropy --set entropy.m=3 --samples 256"),
    "other setting": ([Entropy(r=0.3)], Entropy(), "sample_entropy", "--set entropy.r=0.2 --samples 256"),
    "tagged": ([], Entropy(measures=["sample", "fuzzy"], tag="two"), "sample_entropy_two", "=sample+fuzzy"),
    "tagged defaults": ([], Envelope(tag="again"), "envelope_line_again", "--features envelope_again --set"),
    "back to none": ([Envelope(band=(1e3, 5e3))], Envelope(), "band_kurtosis", "--set envelope.band=null"),
    "function": ([], above.with_settings(level=0.5), "above", "MODULE:NAME --set above.level=0.5"),
    "function's setting": ([above], above.with_settings(samples=50), "above", "NAME --set above.samples=50"),
}


@pytest.mark.parametrize(("held", "wanted", "feature", "words"), CASES.values(), ids=CASES)
def test_the_advised_command_works(held, wanted, feature, words, tmp_path):
    for seed, (name, features) in enumerate({"old rig": [wanted], "new rig": held}.items()):
        write_bearing(tmp_path / name / "B", simulated(8 + seed, 256, seed).snapshots)
        rulcore.extract(tmp_path / name, cache=tmp_path / "cache", features=["statistics", *features], progress=False)
    cache = rulcore.Cache(tmp_path / "cache")
    column = f"{cache['old rig/B'].facts.channels[0]}_{feature}"
    model = rulcore.train([cache["old rig/B"]], model=rulcore.Regressor(Ridge(), columns=[column]))
    with pytest.raises(rulcore.RulcoreError, match=re.escape(words)) as refusal:
        model.predict(cache["new rig/B"])

    command = re.search("`rulcore (.*)`", str(refusal.value))[1].replace("MODULE:NAME", f"{__name__}:above")
    result = CliRunner().invoke(main, [*shlex.split(command), "--cache", str(cache.folder)])
    assert result.exit_code == 0, result.output
    assert len(model.predict(cache["new rig/B"]).fraction) == 9


@pytest.mark.parametrize(
    ("group", "words"), [("oil", "join TABLE --group oil"), ("entropy_m3", "entropy_m3.KEY=VALUE")]
)
def test_a_group_of_unknown_settings(group, words):
    with pytest.raises(rulcore.RulcoreError, match=words):
        bearing_of({"x_rms": [1.0]}).group(group)

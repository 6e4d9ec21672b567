from dataclasses import replace

import numpy as np
import pytest

import rulcore
from rulcore import RulcoreError
from rulcore.core.bearing import FeatureTable
from rulcore.models.spectrum_inputs import SpectrumInputs
from rulcore.models.spectrum_networks import CaeBilstm, build_convolutional_autoencoder
from rulcore.prognosis.estimator import LabelledLife


@pytest.fixture(scope="module")
def lives(make_life):
    return [make_life(0, 90, 5), make_life(1, 120, 6)]


@pytest.fixture(scope="module")
def model(lives):
    return rulcore.train(lives, model="cae-bilstm")


@pytest.mark.parametrize("name", ["cae-bilstm", "cae", "spectrum-bilstm"])
def test_it_learns_a_growing_fault_line_and_smooths_by_ewma(name, lives, make_life):
    unseen = make_life(2, 100, 5, gain=7.0)
    prediction = rulcore.train(lives, model=name).predict(unseen)
    assert np.sqrt(np.mean((prediction.raw_fraction - unseen.fraction) ** 2)) < 0.08
    smoothed = prediction.raw_fraction[0]
    for raw, fraction in zip(prediction.raw_fraction, prediction.fraction, strict=True):
        smoothed = 0.9 * smoothed + 0.1 * raw
        assert fraction == pytest.approx(smoothed)


@pytest.mark.parametrize(("speed_rpm", "resolution"), [(2100, 1.0), (3000, 0.5), (1500, 5.0), (6000, 10.0)])
def test_a_fault_line_falls_in_one_band_at_any_speed_and_resolution(lives, make_life, speed_rpm, resolution):
    inputs = SpectrumInputs.fit([LabelledLife.of(life) for life in lives], "envelope", 32)
    rises = inputs(make_life(2, speed_rpm=speed_rpm, resolution=resolution))
    band = rises[-1].argmax() // 2
    assert inputs.edges[band] < 3 < inputs.edges[band + 1]
    assert np.isfinite(rises).all()


def test_without_a_speed_the_axis_is_in_hertz(make_life, model):
    unknown = make_life(2, speed_rpm=None)
    assert SpectrumInputs.fit([LabelledLife.of(unknown)], "envelope", 32).edges[-1] == 899
    with pytest.raises(RulcoreError, match="speed_rpm"):
        model.estimator.predict(unknown)


def test_a_dead_channel_does_not_spoil_the_prediction(make_life, model):
    unseen = make_life(2, 100, 5)
    unseen["y_envelope"][:10] = unseen["x_envelope"][50:53] = np.nan
    fraction = model.predict(unseen).fraction
    assert np.abs(fraction - unseen.fraction)[60:].mean() < 0.3


def test_missing_channels_are_named(make_life, model, lives):
    other_rig = make_life(2, channels=("z",))
    with pytest.raises(RulcoreError, match="channel 'x'"):
        model.estimator.predict(other_rig)
    with pytest.raises(RulcoreError, match="no channel in common"):
        CaeBilstm(model.estimator.settings).fit([LabelledLife.of(life) for life in (lives[0], other_rig)], 0)


def with_marginal_spectra(life):
    """The same spectra under the other name, and no envelope group."""
    table = life.group("envelope")
    columns, axes = (
        {name.replace("envelope", "marginal_spectrum"): values for name, values in part.items()}
        for part in (table.columns, table.frequencies)
    )
    return replace(
        life, groups={"statistics": life.group("statistics"), "hht": FeatureTable(columns, frequencies=axes)}
    )


def test_it_learns_from_marginal_spectra_at_any_speed_and_keeps_the_choice_in_its_file(lives, make_life, tmp_path):
    model = rulcore.train(map(with_marginal_spectra, lives), model="cae-bilstm", settings={"spectrum": "hht"})
    model.save(tmp_path / "model.h5")
    loaded, unseen = rulcore.load_model(tmp_path / "model.h5"), make_life(2, 100, 5, speed_rpm=None, gain=7.0)
    prediction = loaded.predict(with_marginal_spectra(unseen))
    assert np.sqrt(np.mean((prediction.raw_fraction - unseen.fraction) ** 2)) < 0.08
    with pytest.raises(RulcoreError, match="rulcore extract DATA --features hht"):
        loaded.predict(unseen)
    with pytest.raises(RulcoreError, match="rulcore extract DATA --features hht"):
        rulcore.train(lives, model="cae", settings={"spectrum": "hht"})


def test_the_lines_of_an_extracted_marginal_spectrum_add_up_to_a_band(tmp_path):
    run = rulcore.simulate_bearing(snapshots=7, samples=2048, seed=0)
    rulcore.extract_arrays(run.snapshots, run.facts, cache=tmp_path, features=["hht"])
    (bearing,) = rulcore.Cache(tmp_path).bearings()
    level = np.log(bearing[f"{bearing.facts.channels[0]}_marginal_spectrum"][:, 1:129].sum(axis=1))
    rises = SpectrumInputs.fit([LabelledLife.of(bearing)], "hht", 4)(bearing)
    np.testing.assert_allclose(rises[5:, 0], level[5:] - level[:5].mean(), atol=1e-5)


@pytest.mark.parametrize(("bands", "convolutions"), [(1, 1), (33, 3), (256, 3)])
def test_the_autoencoder_rebuilds_any_number_of_bands(bands, convolutions):
    design = build_convolutional_autoencoder(bands, 3, convolutions, 4, 5)
    assert design.model.output_shape == design.model.input_shape
    assert design.predictor.output_shape == (None, 1, 5)


def test_cae_bilstm_meets_its_target_on_real_bearings_and_beats_shuffled_spectra(real_data, tmp_path):
    rulcore.extract(real_data / "xjtu-sy", cache=tmp_path, features=["envelope"])
    bearings = [rulcore.Cache(tmp_path)[f"Bearing1_{number}"] for number in (1, 2, 3)]
    scores = rulcore.evaluate(bearings, models="cae-bilstm", seeds=3, shuffled=True).summary()
    (control,) = (score["rmse"] for name, score in scores.items() if "shuffled" in name)
    assert scores["cae-bilstm"]["rmse"] <= 0.16
    assert control > 0.25

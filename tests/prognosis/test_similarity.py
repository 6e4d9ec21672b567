from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import optimize, special, stats

import rulcore
from rulcore.core.errors import RulcoreError
from rulcore.evaluation.metrics import coverage, rmse
from rulcore.prognosis.estimators import ensemble
from rulcore.prognosis.estimators.kernel_regression import kernel_regression
from tests.lives import bearing_of, fleet, noisy, wearing_out, with_group, xjtu_sy_table

train = partial(rulcore.train, model="similarity")


@pytest.fixture(scope="module")
def model():
    return train(fleet(12))


def assert_sound(prediction):
    low, left, high = prediction.minutes_low, prediction.minutes_left, prediction.minutes_high
    assert ((low > 0) & (low <= left) & (left <= high) & np.isfinite(high)).all()
    assert ((prediction.fraction > 0) & (prediction.fraction <= 1)).all()


def mean_rmse(model, bearings):
    return np.mean([rmse(bearing.fraction, model.predict(bearing).fraction) for bearing in bearings])


@pytest.mark.parametrize(("dtype", "tolerance"), [(float, 1e-10), (np.float32, 1e-4)])
def test_kernel_regression_weighs_by_student_densities(dtype, tolerance):
    random = np.random.default_rng(0)
    queries, library, targets = random.normal(size=(10, 9)), random.normal(size=(10, 137)), random.random((3, 137))
    queries[1, 4] = queries[6:8, 5] = np.nan
    queries[:, 6] = 900  # Its weights are too small for float32.
    densities = stats.t.pdf(queries[:, :, None] - library[:, None], df=4)

    def means(rows):
        weights = np.nanprod(densities[rows], axis=0)
        return targets @ weights.T / weights.sum(axis=1)

    choices = [[row for row in range(10) if row < 4 or bits >> (row - 4) // 2 & 1] for bits in range(8)]
    expected = [*means([0, 1, 2]), *(means(rows)[0] for rows in choices)]
    np.testing.assert_allclose(kernel_regression(queries, library, targets, dtype), expected, rtol=tolerance)


@pytest.mark.parametrize("slopes", [(-1, -2, -0.5), (-1, 2, -0.5), (3, 1, 2), (-30, 0, 0)])
def test_the_logistic_regression_finds_the_optimum_under_its_bounds(slopes):
    random = np.random.default_rng(0)
    features = random.normal(size=(3, 400)) + random.normal(size=400)
    shares = special.expit(slopes @ features + random.normal(size=400)).clip(0.002, 0.998)

    def loss(weights):
        odds = weights[0] + weights[1:] @ features
        return np.mean(np.logaddexp(0, odds) - shares * odds) + ensemble.RIDGE * np.sum(weights[1:] ** 2) / 2

    best = optimize.minimize(loss, np.zeros(4), bounds=[(None, None)] + [(None, 0)] * 3, tol=1e-14).x
    np.testing.assert_allclose(found := ensemble._logistic_regression(features, shares), best, atol=1e-4)
    near = ensemble._logistic_regression(features[:, 40:], shares[40:])
    np.testing.assert_allclose(ensemble._logistic_regression(features, shares, near), found, atol=1e-8)


def test_it_beats_age_and_covers_on_unseen_simulated_lives(model):
    unseen = fleet(40, seed=1)
    assert mean_rmse(model, unseen) < 0.75 * mean_rmse(train(fleet(12), model="age"), unseen)
    predictions = [(bearing, model.predict(bearing)) for bearing in unseen]
    covered = [coverage(bearing.minutes_left, p.minutes_low, p.minutes_high) for bearing, p in predictions]
    assert 0.85 <= np.mean(covered) <= 0.95


def test_the_fraction_follows_from_the_minutes(model):
    bearing = wearing_out(150, seed=99)
    prediction = model.predict(bearing)
    life = prediction.minutes_left + bearing.age_minutes
    np.testing.assert_allclose(prediction.fraction, prediction.minutes_left / life)


def test_a_new_bearing_has_the_typical_life(model):
    typical = stats.gmean([bearing.minutes_left[0] for bearing in fleet(12)])
    assert model.predict(wearing_out(150, seed=99)).minutes_left[0] == pytest.approx(typical)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 25])
def test_intervals_are_calibrated_from_four_bearings(count):
    prediction = train(fleet(count)).predict(wearing_out(150, seed=99))
    assert prediction.calibrated is (count >= 4)
    assert_sound(prediction)


def test_a_bearing_older_than_all_still_has_time_until_damage_shows(model):
    bearing = wearing_out(5000, seed=99, healthy_share=0.95)
    prediction = model.predict(bearing)
    assert_sound(prediction)
    assert 0.1 < prediction.fraction[4500] < 0.6
    assert prediction.minutes_left[-1] < 0.3 * prediction.minutes_left[4500]


def gappy():
    rms = 10 ** np.linspace(0, 1, 80) * noisy(80, 900)
    rms[[0, 1, 30, 31, 79]] = np.nan
    return bearing_of({"x_rms": rms, "x_kurtosis": rms - 1}, snapshots=np.cumsum(np.arange(80) % 7 + 1))


AWKWARD = {
    "other channels": wearing_out(90, seed=50, channels=("drive end", "b", "c")),
    "other interval": wearing_out(900, seed=51, interval=10.0),
    "gaps and NaN": gappy(),
    "RMS alone": bearing_of({"x_rms": np.geomspace(1, 9, 70) * noisy(70, 901)}),
    "variance alone": bearing_of({"x_variance": np.geomspace(1, 90, 70) * noisy(70, 902)}),
    "dead channel": bearing_of({"x_rms": np.zeros(50), "y_rms": noisy(50, 903)}, channels=("x", "y")),
    "no signal": bearing_of({"x_rms": np.zeros(40), "x_kurtosis": np.full(40, np.nan)}),
    "constant": bearing_of({"x_rms": np.ones(30)}),
    "two snapshots": bearing_of({"x_rms": np.array([1.0, 2.0])}),
    "huge jump": bearing_of({"x_rms": noisy(60, 904) * np.where(np.arange(60) < 30, 1, 1e30)}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bearing", AWKWARD.values(), ids=AWKWARD)
def test_awkward_bearings_can_be_predicted_and_learnt_from(model, bearing):
    assert_sound(model.predict(bearing))
    assert (train(fleet(2), model="exponential").predict(bearing).minutes_left > 0).all()
    for others in ([] if bearing.has_signal[bearing.facts.channels[-1]].any() else fleet(1), fleet(4)):
        assert_sound(train([bearing, *others]).predict(wearing_out(150, seed=99)))
        exponential = train([bearing, *others], model="exponential")
        assert np.isfinite(exponential.predict(wearing_out(150, seed=99)).fraction).all()


def test_a_table_without_an_amplitude_is_refused(model):
    with pytest.raises(RulcoreError, match="one of: rms"):
        model.predict(bearing_of({"x_kurtosis": noisy(30, 905)}))


def test_the_sensor_gain_does_not_matter(model):
    bearing = wearing_out(150, seed=99)
    louder = bearing_of({"x_rms": 9.81 * bearing["x_rms"], "x_kurtosis": bearing["x_kurtosis"]})
    np.testing.assert_allclose(model.predict(louder).minutes_left, model.predict(bearing).minutes_left)


def test_a_channel_that_died_does_not_dilute_the_damage_on_the_other(model):
    alone = wearing_out(150, 906)
    both = bearing_of({"x_rms": alone["x_rms"], "y_rms": noisy(150, 907) * (np.arange(150) < 30)})
    expected = model.predict(bearing_of({"x_rms": alone["x_rms"]})).minutes_left
    np.testing.assert_allclose(model.predict(both).minutes_left[-30:], expected[-30:])


def test_one_odd_snapshot_hardly_moves_it(model):
    bearing = wearing_out(150, seed=99)
    before = model.predict(bearing).minutes_left
    bearing["x_rms"][60] *= 1000
    np.testing.assert_allclose(model.predict(bearing).minutes_left, before, rtol=0.2)


def test_conditions_count_only_if_their_lives_differ():
    def new_lives(slow_life):
        model = train(fleet(6, 1, condition="fast") + fleet(6, 2, typical=slow_life, condition="slow"))
        return [model.predict(wearing_out(50, 99, condition=c)).minutes_left[0] for c in ("fast", "unseen", "slow")]

    fast, unseen, slow = new_lives(2000)
    assert 2 * fast < unseen < slow / 2
    assert np.ptp(np.log(new_lives(200))) < 0.3


def with_entropy(bearings, telling):
    def entropy(seed, bearing):
        return np.exp(bearing.fraction * telling) * noisy(len(bearing), seed)

    return [with_group(b, "entropy", {"x_fuzzy_entropy": entropy(seed, b)}) for seed, b in enumerate(bearings)]


@pytest.mark.parametrize(
    ("telling", "settings", "used"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"features": "statistics"}, False),
        (False, {"use_all": True}, True),
    ],
)
def test_an_optional_group_is_used_where_it_helps(telling, settings, used):
    model = train(with_entropy(fleet(10), telling), settings=settings)
    assert ("entropy" in model.feature_settings) is used


def test_a_telling_group_helps_on_unseen_lives():
    training, unseen = with_entropy(fleet(10), True), with_entropy(fleet(10, seed=1), True)
    plain = train(training, settings={"features": "statistics"})
    assert mean_rmse(train(training), unseen) < 0.95 * mean_rmse(plain, unseen)


def test_a_group_that_one_bearing_lacks_is_left_alone():
    first, *rest = with_entropy(fleet(10), True)
    lacking = replace(first, groups={"statistics": first.group("statistics")})
    assert list(train([lacking, *rest]).feature_settings) == ["statistics"]


def test_accuracy_on_the_xjtu_sy_table(real_data):
    bearings = xjtu_sy_table(real_data)
    held_out = [(b, train(other for other in bearings if other is not b).predict(b)) for b in bearings]
    assert np.mean([rmse(b.fraction, p.fraction) for b, p in held_out]) <= 0.19
    assert 0.85 <= np.mean([coverage(b.minutes_left, p.minutes_low, p.minutes_high) for b, p in held_out]) <= 0.95

import numpy as np
from sklearn.ensemble import RandomForestRegressor

import rulcore
from tests.lives import fleet


class Noisy(rulcore.Estimator):
    fits = 0

    def fit(self, lives):
        Noisy.fits += 1
        self.level = np.random.random()  # noqa: NPY002

    def predict(self, bearing):
        return np.full(len(bearing), self.level)


def test_no_result_depends_on_the_process_that_computed_it(request, tmp_path):
    def predictions(**options):
        forest = rulcore.Regressor(RandomForestRegressor(2), window=2)
        models = ["default", "similarity", "exponential", forest, Noisy()]
        trials = rulcore.evaluate(fleet(5), models=models, shuffled=True, **options).trials
        return [(one.model, one.bearing.facts.name, one.scores, one.prediction.fraction) for one in trials]

    alone, Noisy.fits = predictions(), 0
    sent = request.getfixturevalue("with_helper")
    np.testing.assert_equal(predictions(cache=tmp_path), alone)
    assert (len(sent) > 40, Noisy.fits) == (True, 10)
    assert len(list(tmp_path.rglob("*.h5"))) == 30


def test_models_of_scalars_leave_the_spectra_on_disk(simulated_cache, tmp_path, monkeypatch):
    bearings = rulcore.Cache(simulated_cache).bearings()
    monkeypatch.delattr("rulcore.cache.group_files.GroupFiles.copy_spectra")
    models = ["default", "similarity", "exponential", rulcore.Regressor(RandomForestRegressor(2)), Noisy()]
    assert len(rulcore.evaluate(bearings, models=models, shuffled=True, cache=tmp_path).summary()) == 12
    assert rulcore.evaluate(bearings, within_bearing=True, cache=tmp_path).within_bearing

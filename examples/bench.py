"""A new feature, a sweep of sample entropy's m, a random forest and a small network, against the baselines.

python examples/bench.py DATA [CACHE]

DATA holds the recordings of one data set that ran to failure. It needs scikit-learn and rulcore's `models` extra.
"""

import sys

import keras
import numpy as np
from sklearn.ensemble import RandomForestRegressor

import rulcore
from rulcore.features import Entropy


@rulcore.feature(version=1)
def crossings(x, sample_rate):
    return {"zero_crossings": np.count_nonzero(np.diff(x > x.mean())) * sample_rate / len(x)}


def forest(name, *columns):
    trees = RandomForestRegressor(n_estimators=50, min_samples_leaf=5)
    return rulcore.Regressor(trees, columns=["age_minutes", "horizontal_std", *columns], window=5, name=name)


def network():
    return keras.Sequential([keras.layers.GRU(8), keras.layers.Dropout(0.1), keras.layers.Dense(1, "sigmoid")])


def main(data, cache="data_cache"):
    entropies = [Entropy(m=m, measures=["sample"], samples=2048, tag=f"m{m}") for m in (1, 2, 3)]
    extraction = rulcore.extract(data, cache=cache, features=[crossings, *entropies])
    bearings = [rulcore.Cache(cache)[name] for name in extraction.bearings]

    models = [
        "default",
        forest("forest"),
        forest("forest+crossings", "horizontal_zero_crossings"),
        *(forest(f"forest+sampen-{one.tag}", f"horizontal_sample_entropy_{one.tag}") for one in entropies),
        rulcore.KerasRegressor(network, columns=["age_minutes", "horizontal_std"], window=10, epochs=20, name="gru"),
    ]
    print(rulcore.evaluate(bearings, models=models).to_markdown())


if __name__ == "__main__":
    main(*sys.argv[1:])

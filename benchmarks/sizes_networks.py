"""Training each compact network on four lives, and predicting one. The first compilation is not counted."""

from functools import cache, partial
from importlib.util import find_spec

import rulcore
from benchmarks.made_up import made_up_life
from benchmarks.sizes_case import Call, Case
from benchmarks.training import NETWORKS
from rulcore.prognosis import Model

SNAPSHOTS = 600
"""The mean life in XJTU-SY."""


@cache
def life(seed: int, snapshots: int) -> rulcore.Bearing:
    return made_up_life(seed, snapshots, onset=snapshots // 2, resolution=0.8)


@cache
def model(name: str) -> Model:
    return train(name, SNAPSHOTS)()


def train(name: str, snapshots: int) -> partial[Model]:
    return partial(rulcore.train, [life(seed, snapshots + seed) for seed in range(1, 5)], model=name)


def predict(name: str, snapshots: int) -> Call:
    estimator = model(name).estimator
    estimator.restore(estimator.state())  # It forgets what it has predicted.
    return partial(model(name).predict, life(0, snapshots))


CASES = [
    Case(f"{what}, network {name}", SNAPSHOTS, "snapshots", partial(prepare, name))
    for name in (NETWORKS if find_spec("keras") else ())
    for what, prepare in (("train", train), ("Model.predict", predict))
]

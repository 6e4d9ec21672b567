"""Keras is made to believe that it has a GPU. None is used."""

from importlib import import_module

import keras
import numpy as np
import pytest
from keras import layers

import rulcore
from rulcore.models import network, training
from rulcore.models.blocks import build_sequence_network
from rulcore.prognosis import ESTIMATORS, LabelledLife, as_estimator

NETWORKS = [name for name, location in ESTIMATORS.items() if location.startswith("rulcore.models.")]
BACKEND = keras.backend.backend()
only_on_tensorflow = pytest.mark.skipif(BACKEND != "tensorflow", reason="JAX has XLA with or without cuDNN")


@pytest.fixture(autouse=True)
def supposed_gpu(monkeypatch):
    monkeypatch.setattr(f"keras.src.backend.{BACKEND}.rnn._is_gpu_available", lambda: True)
    monkeypatch.setattr(network, "_compile", network._compile.__wrapped__)  # Networks are built anew.
    if BACKEND == "tensorflow":
        config = import_module("tensorflow").config
        devices = [config.PhysicalDevice("/physical_device:GPU:0", "GPU")]
        monkeypatch.setattr(config, "list_physical_devices", lambda kind=None: devices)


@pytest.fixture
def fitted(monkeypatch):
    """The Keras models whose `fit` was called, which does nothing."""
    models = []
    for kind in (keras.Model, training.Trainer):
        monkeypatch.setattr(kind, "fit", lambda model, *_, **__: models.append(model))
    return models


def use_of_cudnn(model):
    return {layer.use_cudnn for layer in model._flatten_layers() if isinstance(layer, layers.RNN)}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_trains_and_predicts_under_xla_also_when_restored(name, make_life, fitted, monkeypatch):
    predicted = []

    def predict_on_batch(model, windows):
        predicted.append(model)
        return np.zeros((len(windows), *model.output_shape[1:]))

    monkeypatch.setattr(keras.Model, "predict_on_batch", predict_on_batch)
    life, trained, restored = make_life(0), as_estimator(name), as_estimator(name)
    trained.fit([LabelledLife.of(life)], 0)
    restored.restore(trained.state())
    for estimator in (trained, restored):
        estimator.predict(life)
    assert fitted and len(set(map(id, predicted))) == 2 * len(fitted)
    assert all(model.jit_compile and use_of_cudnn(model) <= {False} for model in [*fitted, *predicted])


@pytest.mark.filterwarnings("ignore:Model doesn't support")
def test_a_network_takes_cudnn_where_there_is_no_xla(monkeypatch):
    monkeypatch.setattr("keras.src.trainers.trainer.model_supports_jit", lambda model: False)
    assert use_of_cudnn(network.Network(build_sequence_network, 2, 3, 2).design.model) == {"auto"}


@only_on_tensorflow
@pytest.mark.parametrize("given", ["function", "model", "compiled model"])
@pytest.mark.parametrize(
    ("recurrent", "has_xla"),
    [
        (lambda: layers.Bidirectional(layers.LSTM(2, use_cudnn=False)), True),
        (lambda: layers.GRU(2, use_cudnn=False), True),
        (lambda: layers.LSTM(2, recurrent_dropout=0.1), True),
        (lambda: layers.Bidirectional(layers.GRU(2)), False),
    ],
    ids=["bidirectional", "plain", "recurrent dropout", "cuDNN"],
)
def test_a_users_model_gets_xla_or_cudnn_also_when_loaded(recurrent, has_xla, given, make_life, fitted, tmp_path):
    def build():
        return keras.Sequential([keras.Input((3, 1)), recurrent(), layers.Dense(1)])

    source = build if given == "function" else build()
    if given == "compiled model":
        source.compile("sgd", "mse")
    rulcore.train([make_life(0)], model=rulcore.KerasRegressor(source, "x_rms", 3)).save(tmp_path / "model.h5")
    assert (fitted[0].jit_compile, use_of_cudnn(fitted[0])) == (has_xla, use_of_cudnn(build()))
    loaded = rulcore.load_model(tmp_path / "model.h5").estimator.fitted_model
    has_cudnn = use_of_cudnn(loaded) == {"auto"} and not getattr(loaded.layers[0], "recurrent_dropout", 0)
    assert loaded.jit_compile != has_cudnn


def test_a_user_who_turned_xla_off_gets_none(make_life, fitted):
    model = keras.Sequential([keras.Input((3, 1)), layers.GRU(1, use_cudnn=False)])
    model.compile("sgd", "mse", jit_compile=False)
    rulcore.train([make_life(0)], model=rulcore.KerasRegressor(model, "x_rms", 3))
    assert not fitted[0].jit_compile


@pytest.mark.skipif(BACKEND != "jax", reason="only JAX's path to cuDNN reverses the states")
def test_a_users_backward_lstm_predicts_as_on_the_cpu(make_life, fitted, monkeypatch, tmp_path):
    rnn = import_module("jax.experimental.rnn")

    def cudnn(x, h, c, weights, lengths, **sizes):
        """JAX's own reference for the kernel."""
        unpacked = rnn.unpack_lstm_weights(weights, **{key: sizes[key] for key in sizes.keys() - {"dropout"}})
        return rnn.lstm_ref(x, h, c, *unpacked, lengths, **sizes)

    def build():
        both_ways = layers.Bidirectional(layers.LSTM(1, return_sequences=True, dropout=0.1))
        return keras.Sequential([both_ways, layers.Flatten(), layers.Dense(1, "sigmoid")])

    monkeypatch.setattr(rnn, "lstm", cudnn)
    model = rulcore.train([make_life(0)], model=rulcore.KerasRegressor(build, "x_kurtosis", 3))
    on_gpu = model.predict(make_life(1)).fraction
    model.save(tmp_path / "model.h5")
    monkeypatch.setattr("keras.src.backend.jax.rnn._is_gpu_available", lambda: False)
    np.testing.assert_allclose(rulcore.load_model(tmp_path / "model.h5").predict(make_life(1)).fraction, on_gpu, 1e-5)

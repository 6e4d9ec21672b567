import json

import keras
import numpy as np
import pytest
from keras import layers

import rulcore
from rulcore import KerasRegressor, RulcoreError
from rulcore.models.architectures import architecture_of, model_from
from rulcore.models.copying import untrained_copy
from rulcore.prognosis import as_estimator
from tests.lives import worn_bearing

A, B, C = (worn_bearing(name, length) for name, length in zip("ABC", (40, 50, 60), strict=True))


def regularised(shape=(3, 2)):
    hidden = [layers.Flatten(), layers.Dense(8), layers.BatchNormalization(momentum=0.8), layers.Dropout(0.1)]
    return keras.Sequential([keras.Input(shape), *hidden, layers.Dense(1, "sigmoid")])


def trained(model, seed=0, **options):
    options = {"columns": ["x_rms", "age_minutes"], "window": 3, "epochs": 1} | options
    return rulcore.train([A, B], model=KerasRegressor(model, **options), seed=seed)


@pytest.fixture(scope="module")
def own():
    return regularised()


@pytest.fixture(scope="module")
def model(own):
    return trained(own, epochs=40, learning_rate=0.02)


def test_it_learns_from_scaled_windows_and_never_looks_ahead(model):
    whole = model.predict(C).fraction
    assert np.sqrt(np.mean((whole - C.fraction) ** 2)) < 0.15
    assert model.estimator.centre[0] == pytest.approx(np.mean([*A["x_rms"], *B["x_rms"]]))
    for snapshot in (1, 2, 31):
        np.testing.assert_array_equal(model.predict(C.until(snapshot)).fraction, whole[:snapshot])


def test_batch_normalisation_learns_in_the_copy_alone(model, own):
    assert np.abs(model.estimator.fitted_model.layers[2].moving_variance.numpy() - 1).max() > 0.1
    assert (own.layers[2].moving_variance.numpy() == 1).all() and not own.compiled


def test_dropout_acts_in_training_under_the_models_own_optimizer_and_loss():
    def build(window, columns):
        model = keras.Sequential([layers.Dropout(0.999999), layers.Flatten(), layers.Dense(1, None, True, "ones")])
        model.compile(keras.optimizers.SGD(0.1), "mae")
        return model

    fitted = trained(build).estimator.fitted_model
    assert (fitted.get_weights()[0] == 1).all() and fitted.get_weights()[1] != 0
    assert (type(fitted.optimizer), fitted.loss) == (keras.optimizers.SGD, "mae")


def test_a_seed_repeats_a_training_even_if_a_builder_hands_out_one_model(own):
    first, again, other = (trained(lambda: own, seed).predict(C).fraction.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.h5")
    loaded = rulcore.load_model(tmp_path / "model.h5")
    np.testing.assert_array_equal(loaded.predict(C).fraction, model.predict(C).fraction)
    assert (loaded.name, loaded.settings) == (model.name, model.settings)


def test_a_copy_has_new_weights_but_for_frozen_layers():
    inner = keras.Sequential([layers.Lambda(lambda x: 2 * x), layers.Dense(2)])
    model = keras.Sequential([keras.Input((2,)), layers.Dense(2, trainable=False), inner])
    holder = type("Holder", (rulcore.Estimator,), {"fit": None, "predict": None})()
    holder.network = model
    for copy in (untrained_copy(model, 5), as_estimator(holder).network):
        assert [(a == b).all() for a, b in zip(model.get_weights()[::2], copy.get_weights()[::2], strict=True)] == [
            1,
            0,
        ]


def test_a_subclassed_model_is_copied_only_if_its_arguments_are_known():
    class Sized(keras.Model):
        def __init__(self, units=4):
            super().__init__()
            self.dense = layers.Dense(units)

    class Plain(Sized):
        def __init__(self):
            super().__init__(3)

    assert untrained_copy(Plain()).dense.units == 3
    with pytest.raises(RulcoreError, match="a function that builds it"):
        untrained_copy(Sized(3))


def test_a_copy_keeps_a_users_own_loss():
    model = regularised()
    model.compile("sgd", trained)
    assert untrained_copy(model).loss is trained and model.compiled


def test_standard_layers_and_operations_survive_as_json():
    rows = keras.Input((4, 2))
    states = layers.Bidirectional(layers.GRU(2, return_sequences=True, kernel_regularizer="l2"))(rows)
    attended = layers.LayerNormalization()(states + layers.MultiHeadAttention(1, 2)(states, states))
    model = keras.Model(rows, layers.Dense(1)(keras.ops.sigmoid(attended[:, -1])))
    model.compile("adam", trained)  # A loss of the user's own is left behind.
    assert model_from(architecture_of(model)).count_params() == model.count_params()


class Doubled(layers.Layer):
    def call(self, x):
        return 2 * x


@pytest.mark.filterwarnings("ignore:The object being serialized")
@pytest.mark.parametrize(
    "layer", [layers.Lambda(lambda x: x), Doubled(), layers.Activation(lambda x: x)], ids=["Lambda", "own", "function"]
)
def test_a_layer_that_needs_code_is_neither_written_nor_read(layer):
    model = keras.Sequential([keras.Input((2,)), layer])
    with pytest.raises(RulcoreError, match="holds no code"):
        architecture_of(model)
    with pytest.raises(RulcoreError, match="holds no code"):
        model_from(json.dumps(keras.saving.serialize_keras_object(model)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: regularised((5, 2)), "does not take windows of 3 snapshots and 2 columns"),
        (lambda: keras.Sequential([layers.Dense(1)]), r"gives the shape \(3, 1\)"),
        (lambda shape: None, "must return a Keras model"),
    ],
)
def test_a_model_that_does_not_fit_the_windows_is_named(build, message):
    with pytest.raises(RulcoreError, match=message):
        trained(build)

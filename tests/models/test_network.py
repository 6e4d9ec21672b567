from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

from rulcore import RulcoreError
from rulcore.models import training
from rulcore.models.blocks import build_dense_network, build_sequence_network
from rulcore.models.network import Design, Network
from rulcore.models.settings import TrainingSettings
from rulcore.models.training import Series
from rulcore.prognosis.windows import pad, windows

SETTINGS = TrainingSettings()
CONVOLUTIONAL = (4, 16, 16, "bilstm", 2, 16, False)


def level(snapshots, label):
    return Series(np.ones((snapshots, 2)), np.full((snapshots, 1), label))


def dense(lives, seed=0):
    return Network(build_dense_network, 2, 8).fit(lives, SETTINGS, seed)


def test_a_long_life_counts_no_more_than_a_short_one():
    assert dense([level(3000, 0.2), level(20, 0.8)])(np.ones((1, 2))).item() == pytest.approx(0.5, abs=0.02)


def test_a_seed_gives_the_same_weights_whatever_was_trained_before():
    first, _, other, again = (
        dense([level(snapshots, 0.3)], seed).state("w") for snapshots, seed in [(50, 1), (70, 5), (50, 2), (50, 1)]
    )
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["w_0"], other["w_0"])


def test_networks_that_share_a_compiled_model_keep_their_own_weights():
    with ThreadPoolExecutor(2) as pool:
        low, high = pool.map(lambda label: dense([level(50, label)]), (0.2, 0.8))
    assert low(np.ones((1, 2))).item() < 0.3 < 0.7 < high(np.ones((1, 2))).item()


def test_lives_of_other_lengths_reuse_the_compiled_step(monkeypatch):
    dense([level(50, 0.3)])(np.ones((5, 2)))
    monkeypatch.setattr(training.Trainer, "call", lambda *_: pytest.fail("the step was traced again"))
    assert dense([level(700, 0.3), level(9, 0.3)])(np.ones((200, 2))) == pytest.approx(0.3, abs=0.05)


def test_data_larger_than_the_smallest_table_trains_and_changes_no_later_training():
    before = dense([level(50, 0.6)]).state("w")
    assert dense([level(training.FEWEST_VALUES // 3, 0.3)])(np.ones((1, 2))).item() == pytest.approx(0.3, abs=0.05)
    np.testing.assert_equal(dense([level(50, 0.6)]).state("w"), before)


def test_shared_convolutions_equal_those_of_copied_windows_and_labels_line_up():
    rng = np.random.default_rng(0)
    rows, unseen = rng.normal(size=(2, 1000, 4)).astype(np.float32)
    labels = 0.5 + 0.3 * np.tanh(rows[:, :1])
    labels[:100] = np.nan  # History only: a single read would spoil every weight.
    network = Network(build_sequence_network, *CONVOLUTIONAL).fit([Series(rows, labels, 100)], SETTINGS, 0)
    assert np.abs(network(unseen) - 0.5 - 0.3 * np.tanh(unseen[:, :1])).mean() < 0.05

    one_by_one = build_sequence_network(*CONVOLUTIONAL, shared_run=1).model
    one_by_one.set_weights(list(network.state("w").values()))
    span = one_by_one.input_shape[1]
    expected = one_by_one.predict_on_batch(windows(pad(unseen[:70], span - 1), span))[:, 0]
    np.testing.assert_allclose(network(unseen[:70]), expected, atol=1e-5)


def test_weights_of_another_size_are_refused():
    with pytest.raises(RulcoreError, match="do not fit"):
        Network(build_dense_network, 2, 9).restore(dense([level(50, 0.3)]).state("w"), "w")


def build_regularised(rate):
    rows = keras.Input((1, 2))
    dropped = keras.layers.Dense(1, name="after_dropout")(keras.layers.Dropout(rate)(rows))
    model = keras.Model(rows, dropped + keras.layers.Dense(1)(keras.layers.BatchNormalization(name="norm")(rows)))
    return Design(model, model)


def test_dropout_and_batch_normalisation_run_in_training_mode():
    network = Network(build_regularised, 0.5)
    model, life = network.design.model, Series(np.full((50, 2), 3.0), np.full((50, 1), 0.5))
    settings = TrainingSettings(epochs=100, learning_rate=0.02)
    first, again = (network.fit([life], settings, 0).state("w") for _ in range(2))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert model.get_layer("norm").moving_mean.numpy() == pytest.approx(3, abs=0.01)
    # Under dropout these inputs are mere noise, which only weights of zero keep out.
    assert model.get_layer("after_dropout").kernel.numpy() == pytest.approx(0, abs=0.01)

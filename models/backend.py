"""Starting Keras's back end quietly, on a GPU's memory as it is needed, and naming the device it chose."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec

from rulcore.core.optional import import_extra

logger = logging.getLogger("rulcore")

LOG_LEVEL_VARIABLE = "TF_CPP_MIN_LOG_LEVEL"
STANDARD_ERROR = 2


def start_backend() -> None:
    """Import Keras, look for devices and compile once, as each of the three prints notices on first use.

    Later errors still reach the terminal. A user who sets TensorFlow's own log level sees the notices too.
    """
    if "keras" not in sys.modules and not find_spec("tensorflow") and find_spec("jax"):
        os.environ.setdefault("KERAS_BACKEND", "jax")
    with nullcontext() if LOG_LEVEL_VARIABLE in os.environ else _notices_held_back():
        os.environ.setdefault(LOG_LEVEL_VARIABLE, "2")
        _let_memory_grow()
        keras = import_extra("keras", "jax" if os.environ.get("KERAS_BACKEND") == "jax" else "models")
        rows = keras.Input((1,))
        probe = keras.Model(rows, keras.ops.stack([rows]))  # On JAX too, this imports TensorFlow if it is installed.
        probe.jit_compile = True
        probe.predict_on_batch(keras.ops.ones((1, 1)))
    # TensorFlow takes the compiling of several different networks for needless retracing.
    logging.getLogger("tensorflow").addFilter(lambda record: "retracing" not in record.getMessage())


def device() -> str:
    """Where networks run, such as "gpu:0". Keras lists the GPUs if there are any and uses the first."""
    import keras

    return keras.distribution.list_devices()[0]


@cache
def announce_device() -> None:
    """Log, once, where networks train."""
    import keras

    logger.info("Training on %s with %s.", device(), keras.backend.backend())


def _let_memory_grow() -> None:
    """Both back ends would take most of a GPU's memory at once. They read these variables when they first use it."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    tf = sys.modules.get("tensorflow")  # Its variable would outrank what a user chose through its functions.
    if not tf or all(
        tf.config.experimental.get_memory_growth(gpu) is None for gpu in tf.config.list_physical_devices("GPU")
    ):
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


@contextmanager
def _notices_held_back() -> Iterator[None]:
    """Divert standard error at the descriptor, where C++ writes; what was written shows if the block fails."""
    with tempfile.TemporaryFile("w+", errors="replace") as notices:
        terminal = os.dup(STANDARD_ERROR)
        os.dup2(notices.fileno(), STANDARD_ERROR)
        level = logging.ERROR
        try:
            yield
            level = logging.DEBUG
        finally:
            sys.stderr.flush()
            os.dup2(terminal, STANDARD_ERROR)
            os.close(terminal)
            notices.seek(0)
            if text := notices.read().strip():
                logger.log(level, "%s", text)

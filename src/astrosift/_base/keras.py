"""Importing Keras quietly, and only when it is needed."""

import functools
import os
from types import ModuleType


@functools.cache
def load_keras() -> ModuleType:
    """Import and return Keras, without TensorFlow's start-up messages."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some messages come from C++ before it reads that level, so close the stream.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        import keras
        import tensorflow

        tensorflow.config.list_physical_devices()
        tensorflow.get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    return keras

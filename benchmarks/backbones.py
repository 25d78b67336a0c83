"""Time the backbones on one core, and cached features against fitting end to end."""

import os
import time

os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"

import numpy as np

from astrosift import load_keras, stack_arrays
from astrosift.plugins.models.nebulae import BACKBONES, TransferClassifier

keras = load_keras()
rng = np.random.default_rng(0)
IMAGES, EPOCHS = 64, 100
LABELS = np.arange(IMAGES) % 2


def pictures(count, pixels=224):
    return stack_arrays(
        [{"image": rng.random((pixels, pixels, 3))} for _ in range(count)]
    )


def seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def plain_keras():
    """Return Keras's own DenseNet201. Its weights do not affect its speed."""
    return keras.applications.DenseNet201(
        include_top=False, weights=None, pooling="avg", input_shape=(224, 224, 3)
    )


def tables():
    rows = [["Backbone", "Images a second, on one core"]]
    for name in "mobilenetv2", "inceptionresnetv2", "densenet201":
        classifier, pixels = TransferClassifier(name), BACKBONES[name].pixels
        classifier.encode(pictures(1, pixels))
        rate = 16 / seconds(classifier.encode, pictures(16, pixels))
        rows.append([name, f"{rate:.1f}"])
    network, images = plain_keras(), pictures(32)["image"]
    network.predict(images, verbose=0)
    rate = 32 / seconds(network.predict, images, verbose=0)
    rows.append(["densenet201, in plain Keras", f"{rate:.1f}"])

    X = pictures(IMAGES)
    cached = seconds(TransferClassifier(epochs=EPOCHS).fit, X, LABELS)
    network.trainable = False
    model = keras.Sequential([network, keras.layers.Dense(2, activation="softmax")])
    model.compile(keras.optimizers.RMSprop(1e-4), "sparse_categorical_crossentropy")
    first, later = (
        seconds(model.fit, X["image"], LABELS, batch_size=64, verbose=0)
        for _ in range(2)
    )
    whole = first + (EPOCHS - 1) * later
    print(f"{EPOCHS} epochs on {IMAGES} images, with DenseNet201 frozen")
    print(f"  cached features {cached:8.1f} s")
    print(f"  end to end      {whole:8.1f} s, scaled from two epochs")
    print(f"  ratio           {whole / cached:8.1f}")
    return {"backbones": rows}

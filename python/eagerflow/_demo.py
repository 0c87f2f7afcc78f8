"""`eagerflow demo`: a convolutional network learns to tell ten kinds of clothing apart."""

import sys
import time

import numpy as np

from eagerflow import keras, random
from eagerflow.keras import layers
from eagerflow.keras.datasets import fashion_mnist

REQUIRED_ACCURACY = 0.88


def demo() -> int:
    """Trains and tests the network, and returns the exit status."""
    try:
        (train_images, train_labels), (test_images, test_labels) = fashion_mnist.load_data()
    except (OSError, ValueError) as error:
        print(f"eagerflow demo: {error}", file=sys.stderr)
        return 1

    random.set_seed(0)
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(128, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.summary()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])

    start = time.perf_counter()
    scale = np.float32(1 / 255)
    model.fit(train_images[..., None] * scale, train_labels, 64, epochs=5, validation_split=0.1)
    seconds = time.perf_counter() - start

    _, accuracy = model.evaluate(test_images[..., None] * scale, test_labels, 256, verbose=0)
    print(f"Test accuracy: {accuracy:.1%}, after {seconds:.1f} s of training.")
    return 0 if accuracy >= REQUIRED_ACCURACY else 1

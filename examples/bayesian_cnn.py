"""A Bayesian convolutional network, written the obvious way, learns and knows when it is unsure.

`fit` divides the Flipout layers' KL terms by the number of examples, and notices that the loss is
given logits. Run it with `eagerflow run examples/bayesian_cnn.py`.
"""

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

(x_train, y_train), (x_test, y_test) = tf.keras.datasets.fashion_mnist.load_data()
x_train, x_test = (x[..., np.newaxis].astype("float32") / 255 for x in (x_train, x_test))

model = tf.keras.Sequential(
    [
        tf.keras.Input((28, 28, 1)),
        tfp.layers.Convolution2DFlipout(6, kernel_size=5, padding="same", activation="relu"),
        tf.keras.layers.Flatten(),
        tfp.layers.DenseFlipout(84, activation="relu"),
        tfp.layers.DenseFlipout(10),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, batch_size=128, verbose=2)

# Each pass draws new weights, so the passes' average is the prediction of an ensemble.
passes = [tf.nn.softmax(model.predict(x_test, batch_size=500, verbose=0)) for _ in range(5)]
probabilities = np.mean(passes, axis=0)
right = probabilities.argmax(axis=1) == y_test
sure = probabilities.max(axis=1) > 0.9
print(f"accuracy: {right.mean():.1%}")
print(f"on the {sure.mean():.0%} of images that it is sure of: {right[sure].mean():.1%}")

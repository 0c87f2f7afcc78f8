"""A Flipout CNN, written the obvious way, learns.

TensorFlow 2.15 with Probability 0.23 reaches 12% here. It reaches 84% once the KL
terms are divided by the number of examples and the loss is told that it gets logits.
"""

import tensorflow as tf
import tensorflow_probability as tfp

(x_train, y_train), (x_test, y_test) = tf.keras.datasets.fashion_mnist.load_data()
assert tf.keras.backend.image_data_format() == "channels_last"
x_train, x_test = (x.reshape(-1, 28, 28, 1).astype("float32") / 255 for x in (x_train, x_test))

model = tf.keras.Sequential()
model.add(tf.keras.layers.Input(shape=(28, 28, 1)))
model.add(tfp.layers.Convolution2DFlipout(6, kernel_size=5, padding="SAME", activation=tf.nn.relu))
model.add(tf.keras.layers.Flatten())
model.add(tfp.layers.DenseFlipout(84, activation=tf.nn.relu))
model.add(tfp.layers.DenseFlipout(10))
model.compile(
    optimizer=tf.keras.optimizers.Adam(),
    loss="sparse_categorical_crossentropy",
    metrics=["accuracy"],
)
model.fit(x_train, y_train, batch_size=128, epochs=1, verbose=0)

accuracy = model.evaluate(x_test, y_test, verbose=0)[1]
assert accuracy > 0.80, accuracy
assert (
    model.predict(x_test[:8], verbose=0) != model.predict(x_test[:8], verbose=0)
).any()  # each pass samples weights
model(x_test[:8])
assert (
    len(model.losses) == 3 and float(sum(model.losses)) > 1e5
)  # model.losses holds the whole KL, unscaled

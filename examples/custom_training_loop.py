"""Training without `fit`: a tape, an optimizer and metrics inside `tf.function`."""

import tensorflow as tf
from tensorflow.keras import layers

tf.keras.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = tf.keras.datasets.fashion_mnist.load_data()
train = tf.data.Dataset.from_tensor_slices((x_train[:10_000], y_train[:10_000]))
test = tf.data.Dataset.from_tensor_slices((x_test, y_test))

model = tf.keras.Sequential(
    [
        layers.Rescaling(1 / 255),
        layers.Flatten(),
        layers.Dense(128, activation="relu", kernel_regularizer=tf.keras.regularizers.L2(1e-4)),
        layers.Dropout(0.2),
        layers.Dense(10),
    ]
)
cross_entropy = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(3e-3, 500))
mean_loss = tf.keras.metrics.Mean()
accuracy = tf.keras.metrics.SparseCategoricalAccuracy()


@tf.function
def train_step(images, labels):
    with tf.GradientTape() as tape:
        loss = cross_entropy(labels, model(images, training=True)) + sum(model.losses)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
    mean_loss.update_state(loss)


@tf.function
def test_step(images, labels):
    accuracy.update_state(labels, model(images, training=False))


for epoch in range(1, 4):
    mean_loss.reset_state()
    accuracy.reset_state()
    for images, labels in train.shuffle(10_000).batch(64):
        train_step(images, labels)
    for images, labels in test.batch(500):
        test_step(images, labels)
    print(f"epoch {epoch}: loss {mean_loss.result():.3f}, accuracy {accuracy.result():.1%}")

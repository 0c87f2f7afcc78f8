"""A convolutional GAN that draws clothes. `eagerflow run examples/gan.py STEPS` trains longer."""

import sys

import tensorflow as tf
from tensorflow.keras import layers

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 40
BATCH_SIZE, NOISE_SIZE = 32, 32
tf.keras.utils.set_random_seed(0)

(images, _), _ = tf.keras.datasets.fashion_mnist.load_data()
dataset = (
    tf.data.Dataset.from_tensor_slices(images[..., None])
    .map(lambda image: tf.cast(image, tf.float32) / 127.5 - 1)
    .shuffle(1000)
    .batch(BATCH_SIZE)
    .repeat()
)

generator = tf.keras.Sequential(
    [
        tf.keras.Input((NOISE_SIZE,)),
        layers.Dense(7 * 7 * 32, use_bias=False),
        layers.BatchNormalization(),
        layers.LeakyReLU(),
        layers.Reshape((7, 7, 32)),
        layers.Conv2DTranspose(16, 4, strides=2, padding="same", use_bias=False),
        layers.BatchNormalization(),
        layers.LeakyReLU(),
        layers.Conv2DTranspose(1, 4, strides=2, padding="same", activation="tanh"),
    ]
)
discriminator = tf.keras.Sequential(
    [
        tf.keras.Input((28, 28, 1)),
        layers.Conv2D(16, 4, strides=2, padding="same"),
        layers.LeakyReLU(),
        layers.Conv2D(32, 4, strides=2, padding="same"),
        layers.LeakyReLU(),
        layers.Dropout(0.3),
        layers.Flatten(),
        layers.Dense(1),
    ]
)
cross_entropy = tf.keras.losses.BinaryCrossentropy(from_logits=True)
optimizers = {model: tf.keras.optimizers.Adam(2e-3, 0.5) for model in (generator, discriminator)}


@tf.function
def train_step(real):
    with tf.GradientTape(persistent=True) as tape:
        fake = generator(tf.random.normal([BATCH_SIZE, NOISE_SIZE]), training=True)
        on_real, on_fake = discriminator(real, training=True), discriminator(fake, training=True)
        losses = {
            generator: cross_entropy(tf.ones_like(on_fake), on_fake),
            discriminator: cross_entropy(tf.ones_like(on_real), on_real)
            + cross_entropy(tf.zeros_like(on_fake), on_fake),
        }
    for model, loss in losses.items():
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizers[model].apply_gradients(zip(gradients, model.trainable_variables, strict=True))


def distance_from_the_average_image():
    drawn = generator(tf.random.normal([64, NOISE_SIZE]), training=True)
    average = images[:1000, ..., None].mean(axis=0) / 127.5 - 1
    return abs(drawn.numpy().mean(axis=0) - average).mean()


before = distance_from_the_average_image()
for batch in dataset.take(STEPS):
    train_step(batch)
print(
    f"distance from the average image: {before:.2f}, then {distance_from_the_average_image():.2f}"
)

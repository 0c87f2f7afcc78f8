"""A variational autoencoder: two functional models inside a subclass with its own `train_step`."""

import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

LATENT_SIZE = 8
keras.utils.set_random_seed(0)


class Sampling(layers.Layer):
    def call(self, inputs):
        mean, log_variance = inputs
        return mean + tf.exp(0.5 * log_variance) * tf.random.normal(tf.shape(mean))


image = keras.Input((28, 28))
hidden = layers.Dense(128, activation="relu")(layers.Flatten()(image))
statistics = [layers.Dense(LATENT_SIZE)(hidden), layers.Dense(LATENT_SIZE)(hidden)]
encoder = keras.Model(image, [*statistics, Sampling()(statistics)], name="encoder")

code = keras.Input((LATENT_SIZE,))
pixels = layers.Dense(28 * 28, activation="sigmoid")(layers.Dense(128, activation="relu")(code))
decoder = keras.Model(code, layers.Reshape((28, 28))(pixels), name="decoder")


class VAE(keras.Model):
    def __init__(self, encoder, decoder):
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.reconstruction = keras.metrics.Mean(name="reconstruction")
        self.divergence = keras.metrics.Mean(name="divergence")

    def train_step(self, images):
        with tf.GradientTape() as tape:
            mean, log_variance, codes = self.encoder(images)
            errors = keras.losses.binary_crossentropy(
                images[..., None], self.decoder(codes)[..., None]
            )
            reconstruction = tf.reduce_sum(errors, axis=(1, 2))
            terms = tf.square(mean) + tf.exp(log_variance) - 1 - log_variance
            divergence = 0.5 * tf.reduce_sum(terms, axis=1)
            loss = tf.reduce_mean(reconstruction + divergence)
        gradients = tape.gradient(loss, self.trainable_weights)
        self.optimizer.apply_gradients(zip(gradients, self.trainable_weights, strict=True))
        self.reconstruction.update_state(reconstruction)
        self.divergence.update_state(divergence)
        return {"reconstruction": self.reconstruction.result(), "kl": self.divergence.result()}


(x_train, _), (x_test, _) = keras.datasets.fashion_mnist.load_data()
x_train, x_test = (x[:10_000].astype("float32") / 255 for x in (x_train, x_test))
vae = VAE(encoder, decoder)
vae.compile(optimizer=keras.optimizers.Adam(2e-3))
vae.fit(x_train, epochs=2, batch_size=64, verbose=2)

restored = decoder.predict(encoder.predict(x_test, verbose=0)[0], verbose=0)
print(f"mean error of a restored pixel: {abs(restored - x_test).mean():.2f}")

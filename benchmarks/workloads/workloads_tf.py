"""The headline training workloads, written once against the TensorFlow API.

Runs unchanged on TensorFlow and on anything that stands in for it.
Prints one JSON line: milliseconds per step (median of three timed epochs, after
one untimed epoch) and the seconds that the first epoch took.

    python workloads_tf.py WORKLOAD [default|eager|xla] [SCALE]

SCALE multiplies the batch size and the widths, to time shapes nobody tuned for.
"""

import json
import statistics
import sys
import time

import numpy as np
import tensorflow as tf

L = tf.keras.layers
rng = np.random.default_rng(0)
scale = 1


def n(size):
    return max(1, round(size * scale))


def normal(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


class FaceNet(tf.keras.Model):
    """Three strided 5x5 convolutions and four dense layers on 48x48 grey images."""

    def __init__(self):
        super().__init__()
        self.convs = [
            L.Conv2D(n(c), 5, strides=2, padding="same", kernel_initializer="he_normal")
            for c in (32, 64, 128)
        ]
        self.norms = [L.BatchNormalization(), L.BatchNormalization()]
        self.pool, self.flat, self.drop = L.MaxPooling2D(2), L.Flatten(), L.Dropout(0.45)
        self.dense = [L.Dense(n(u)) for u in (128, 512, 256)]
        self.head = L.Dense(7)

    def call(self, x, training=None):
        act = tf.nn.leaky_relu
        x = act(self.pool(self.norms[0](act(self.convs[0](x)))))
        x = self.pool(act(self.norms[1](self.convs[1](x))))
        x = self.flat(self.drop(act(self.convs[2](x))))
        for layer in self.dense:
            x = self.drop(layer(x))
        return tf.nn.softmax(self.head(x))


class TinyRegressor(tf.keras.Model):
    """A five-layer MLP with its own train_step: all overhead, almost no arithmetic."""

    def __init__(self):
        super().__init__()
        self.first, self.last = L.Dense(n(10)), L.Dense(1)
        self.hidden = [L.Dense(n(10)) for _ in range(3)]
        self.drops = [L.Dropout(0.2) for _ in range(3)]

    def call(self, x, training=False):
        x = self.first(x)
        for layer, drop in zip(self.hidden, self.drops):
            x = drop(layer(x), training=training)
        return self.last(x)

    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self(x, training=True) - y))
        weights = self.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return {"mse": loss}


def classifier(model, x, classes, from_logits=True):
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=from_logits)
    return model, x, rng.integers(0, classes, len(x)), {"loss": loss, "metrics": ["accuracy"]}


def face_cnn(rows):
    labels = np.eye(7, dtype=np.float32)[rng.integers(0, 7, rows)]
    return (
        FaceNet(),
        normal(rows, 48, 48, 1),
        labels,
        {"loss": "categorical_crossentropy", "metrics": ["accuracy"]},
    )


def tiny_mlp(rows):
    return TinyRegressor(), normal(rows, 32), normal(rows, 1), {}


def flipout_cnn(rows):
    import tensorflow_probability as tfp

    model = tf.keras.Sequential(
        [
            L.Input((28, 28, 1)),
            tfp.layers.Convolution2DFlipout(
                n(6), kernel_size=5, padding="SAME", activation=tf.nn.relu
            ),
            L.Flatten(),
            tfp.layers.DenseFlipout(n(84), activation=tf.nn.relu),
            tfp.layers.DenseFlipout(10),
        ]
    )
    return classifier(model, normal(rows, 28, 28, 1), 10)


def wide_mlp(rows):
    model = tf.keras.Sequential(
        [
            L.Input((784,)),
            L.Dense(n(512), activation="relu"),
            L.Dropout(0.2),
            L.Dense(n(512), activation="relu"),
            L.Dropout(0.2),
            L.Dense(10),
        ]
    )
    return classifier(model, normal(rows, 784), 10)


def convnet(rows):
    model = tf.keras.Sequential(
        [
            L.Input((28, 28, 1)),
            L.Conv2D(n(32), 3, activation="relu"),
            L.MaxPooling2D(),
            L.Conv2D(n(64), 3, activation="relu"),
            L.MaxPooling2D(),
            L.Flatten(),
            L.Dropout(0.5),
            L.Dense(10),
        ]
    )
    return classifier(model, normal(rows, 28, 28, 1), 10)


def resnet20(rows):
    def conv_bn(x, width, size=3, stride=1):
        return L.BatchNormalization()(
            L.Conv2D(width, size, strides=stride, padding="same", use_bias=False)(x)
        )

    image = L.Input((32, 32, 3))
    x = L.ReLU()(conv_bn(image, n(16)))
    for stage, width in enumerate((n(16), n(32), n(64))):
        for block in range(3):
            stride = 2 if stage and not block else 1
            y = conv_bn(L.ReLU()(conv_bn(x, width, 3, stride)), width)
            x = L.ReLU()(L.Add()([y, conv_bn(x, width, 1, 2) if stride == 2 else x]))
    model = tf.keras.Model(image, L.Dense(10)(L.GlobalAveragePooling2D()(x)))
    return classifier(model, normal(rows, 32, 32, 3), 10)


def lstm(rows):
    model = tf.keras.Sequential(
        [L.Input((80,), dtype="int32"), L.Embedding(10000, n(128)), L.LSTM(n(128)), L.Dense(2)]
    )
    return classifier(model, rng.integers(0, 10000, (rows, 80), dtype=np.int32), 2)


def transformer(rows):
    width = 4 * n(32)
    tokens = L.Input((128,), dtype="int32")
    x = L.Embedding(10000, width)(tokens)
    for _ in range(2):
        x = L.LayerNormalization()(x + L.Dropout(0.1)(L.MultiHeadAttention(4, width // 4)(x, x)))
        x = L.LayerNormalization()(
            x + L.Dropout(0.1)(L.Dense(width)(L.Dense(4 * width, activation="gelu")(x)))
        )
    model = tf.keras.Model(tokens, L.Dense(2)(L.GlobalAveragePooling1D()(x)))
    return classifier(model, rng.integers(0, 10000, (rows, 128), dtype=np.int32), 2)


# name: (builder, batch size, steps per epoch)
WORKLOADS = {
    "face_cnn": (face_cnn, 50, 100),
    "tiny_mlp": (tiny_mlp, 32, 2000),
    "flipout_cnn": (flipout_cnn, 128, 60),
    "wide_mlp": (wide_mlp, 128, 200),
    "convnet": (convnet, 128, 50),
    "resnet20": (resnet20, 64, 10),
    "lstm": (lstm, 32, 40),
    "transformer": (transformer, 32, 12),
}


def main(name, mode="default"):
    build, batch, steps = WORKLOADS[name]
    batch, steps = n(batch), steps if mode != "eager" else max(4, steps // 8)
    model, x, y, options = build(batch * steps)
    options |= {"default": {}, "eager": {"run_eagerly": True}, "xla": {"jit_compile": True}}[mode]
    model.compile(optimizer="adam", **options)

    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        history = model.fit(x, y, batch_size=batch, epochs=1, verbose=0)
        seconds.append(time.perf_counter() - start)
    loss = float(history.history.get("mse", history.history.get("loss"))[-1])
    assert np.isfinite(loss), loss
    print(
        json.dumps(
            {
                "workload": name,
                "mode": mode,
                "ms_per_step": round(statistics.median(seconds[1:]) / steps * 1e3, 4),
                "first_epoch_s": round(seconds[0], 3),
                "later_epoch_s": round(statistics.median(seconds[1:]), 3),
                "loss": round(loss, 4),
            }
        )
    )


if __name__ == "__main__":
    scale = float(sys.argv[3]) if len(sys.argv) > 3 else 1
    main(*sys.argv[1:3])

"""The convnet workload written in other styles. Prints one JSON line, as workloads_tf.py does.

python styles.py subclassed|raw
"""

import json
import statistics
import sys
import time

import numpy as np
import tensorflow as tf

BATCH, STEPS = 128, 50
rng = np.random.default_rng(0)
x = rng.standard_normal((BATCH * STEPS, 28, 28, 1), dtype=np.float32)
y = rng.integers(0, 10, len(x))


def subclassed():
    layers = tf.keras.layers

    class ConvNet(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.convs = [layers.Conv2D(width, 3, activation="relu") for width in (32, 64)]
            self.pool, self.flat = layers.MaxPooling2D(), layers.Flatten()
            self.drop, self.head = layers.Dropout(0.5), layers.Dense(10)

        def call(self, images):
            for conv in self.convs:
                images = self.pool(conv(images))
            return self.head(self.drop(self.flat(images)))

    model = ConvNet()
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"])
    return lambda: model.fit(x, y, batch_size=BATCH, verbose=0)


def raw():
    shapes = [(3, 3, 1, 32), (3, 3, 32, 64), (1600, 10)]
    kernels = [tf.Variable(tf.random.normal(shape, stddev=0.05)) for shape in shapes]
    biases = [tf.Variable(tf.zeros(shape[-1:])) for shape in shapes]
    optimizer = tf.keras.optimizers.Adam()

    @tf.function
    def step(images, labels):
        with tf.GradientTape() as tape:
            for kernel, bias in zip(kernels[:2], biases[:2]):
                images = tf.nn.relu(tf.nn.conv2d(images, kernel, 1, "VALID") + bias)
                images = tf.nn.max_pool2d(images, 2, 2, "VALID")
            logits = tf.nn.dropout(tf.reshape(images, (-1, 1600)), 0.5) @ kernels[2] + biases[2]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        weights = kernels + biases
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

    return lambda: [step(x[rows], y[rows]) for rows in rng.permutation(len(x)).reshape(STEPS, -1)]


epoch = {"subclassed": subclassed, "raw": raw}[sys.argv[1]]()
seconds = []
for _ in range(4):
    start = time.perf_counter()
    epoch()
    seconds.append(time.perf_counter() - start)
print(json.dumps({"ms_per_step": round(statistics.median(seconds[1:]) / STEPS * 1e3, 4)}))

"""Each family of layers inside `tf.function`, in microseconds, as one JSON line.

A case is a forward pass and the gradients of its input and weights; preprocessing has only the
forward pass. Arguments choose the families whose names contain one of them.
"""

import json
import sys
import time
from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

IMAGES = (4, 8, 8, 8), (32, 32, 32, 32)
PHOTOS = (4, 16, 16, 3), (32, 128, 128, 3)
SEQUENCES = (4, 8, 16), (32, 64, 128)
VIDEOS = (2, 4, 8, 8, 4), (8, 8, 16, 16, 16)
TEXTS = (4, 8), (256, 100)
WORDS = [f"word{number}" for number in range(5000)]
SAME = {"kernel_size": 3, "padding": "same"}

TRAINED = {
    "Dense": (partial(layers.Dense, 128, "relu"), SEQUENCES),
    "EinsumDense": (partial(layers.EinsumDense, "abc,cde->abde", (None, 4, 32)), SEQUENCES),
    "Conv1D": (partial(layers.Conv1D, 64, **SAME), SEQUENCES),
    "Conv2D": (partial(layers.Conv2D, 32, **SAME), IMAGES),
    "Conv3D": (partial(layers.Conv3D, 16, **SAME), VIDEOS),
    "dilated Conv2D": (partial(layers.Conv2D, 32, dilation_rate=2, **SAME), IMAGES),
    "grouped Conv2D": (partial(layers.Conv2D, 32, groups=4, **SAME), IMAGES),
    "Conv2DTranspose": (partial(layers.Conv2DTranspose, 16, strides=2, **SAME), IMAGES),
    "DepthwiseConv2D": (partial(layers.DepthwiseConv2D, **SAME), IMAGES),
    "SeparableConv2D": (partial(layers.SeparableConv2D, 32, **SAME), IMAGES),
    "MaxPooling2D": (layers.MaxPooling2D, IMAGES),
    "AveragePooling2D": (partial(layers.AveragePooling2D, 2), IMAGES),
    "GlobalAveragePooling2D": (layers.GlobalAveragePooling2D, IMAGES),
    "GlobalMaxPooling1D": (layers.GlobalMaxPooling1D, SEQUENCES),
    "BatchNormalization": (layers.BatchNormalization, IMAGES),
    "LayerNormalization": (layers.LayerNormalization, SEQUENCES),
    "GroupNormalization": (partial(layers.GroupNormalization, 4), IMAGES),
    "UnitNormalization": (layers.UnitNormalization, SEQUENCES),
    "PReLU": (partial(layers.PReLU, shared_axes=[1, 2]), IMAGES),
    "Softmax": (layers.Softmax, SEQUENCES),
    "Dropout": (partial(layers.Dropout, 0.2), IMAGES),
    "SpatialDropout2D": (partial(layers.SpatialDropout2D, 0.2), IMAGES),
    "GaussianNoise": (partial(layers.GaussianNoise, 0.1), IMAGES),
    "UpSampling2D": (layers.UpSampling2D, IMAGES),
    "bilinear UpSampling2D": (partial(layers.UpSampling2D, interpolation="bilinear"), IMAGES),
    "ZeroPadding2D": (layers.ZeroPadding2D, IMAGES),
    "Cropping2D": (partial(layers.Cropping2D, 1), IMAGES),
    "Permute": (partial(layers.Permute, (3, 1, 2)), IMAGES),
    "SimpleRNN": (partial(layers.SimpleRNN, 64), SEQUENCES),
    "GRU": (partial(layers.GRU, 64), SEQUENCES),
    "Bidirectional LSTM": (lambda: layers.Bidirectional(layers.LSTM(64)), SEQUENCES),
    "ConvLSTM2D": (partial(layers.ConvLSTM2D, 16, **SAME), VIDEOS),
    "TimeDistributed": (lambda: layers.TimeDistributed(layers.Dense(64)), SEQUENCES),
    "MultiHeadAttention": (partial(layers.MultiHeadAttention, 4, 32), SEQUENCES),
    "Attention": (layers.Attention, SEQUENCES),
    "AdditiveAttention": (layers.AdditiveAttention, ((4, 8, 16), (16, 32, 64))),
    "Concatenate": (layers.Concatenate, IMAGES),
    "Multiply": (layers.Multiply, IMAGES),
}
PREPROCESSING = {
    "Normalization": (partial(layers.Normalization, mean=1.0, variance=2.0), SEQUENCES),
    "Discretization": (partial(layers.Discretization, [-1.0, -0.5, 0.0, 0.5, 1.0]), SEQUENCES),
    "Resizing": (partial(layers.Resizing, 96, 96), PHOTOS),
    "RandomFlip": (layers.RandomFlip, PHOTOS),
    "RandomRotation": (partial(layers.RandomRotation, 0.1), PHOTOS),
    "RandomCrop": (partial(layers.RandomCrop, 12, 12), PHOTOS),
    "RandomContrast": (partial(layers.RandomContrast, 0.2), PHOTOS),
    "Hashing": (partial(layers.Hashing, 1000), TEXTS),
    "StringLookup": (partial(layers.StringLookup, vocabulary=WORDS), TEXTS),
    "TextVectorization": (partial(layers.TextVectorization, vocabulary=WORDS), TEXTS),
}
TAKE_A_LIST = ("Attention", "AdditiveAttention", "Concatenate", "Multiply")


def input_for(name, shape):
    random = np.random.default_rng(0)
    if shape not in TEXTS:
        return tf.constant(random.standard_normal(shape, np.float32))
    words = random.choice(WORDS, shape).tolist()
    return tf.constant([" ".join(row) for row in words] if name == "TextVectorization" else words)


def step_of(name, layer):
    def forward(x):
        if name == "MultiHeadAttention":
            return layer(x, x, training=True)
        return layer([x, x] if name in TAKE_A_LIST else x, training=True)

    def train(x, output_gradient):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = forward(x)
        return y, tape.gradient(y, [x, *layer.trainable_weights], output_gradient)

    return forward, tf.function(train if name in TRAINED else forward)


def microseconds(name, make, shape):
    x = input_for(name, shape)
    forward, step = step_of(name, make())
    y = forward(x)
    arguments = (x, y + 1) if name in TRAINED else (x,)
    times = []
    while len(times) < 6 or sum(times[3:]) < 0.02:
        start = time.perf_counter()
        step(*arguments)
        times.append(time.perf_counter() - start)
    return round(min(times) * 1e6, 1)


results = {
    f"{name}, {size}": microseconds(name, make, shape)
    for name, (make, shapes) in {**TRAINED, **PREPROCESSING}.items()
    if any(part in name for part in sys.argv[1:] or [""])
    for size, shape in zip(("small", "large"), shapes, strict=True)
}
print(json.dumps(results))

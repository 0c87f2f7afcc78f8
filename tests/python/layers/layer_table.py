"""One row for each way of using a built-in layer, and what is observed of a row.

keras_observations.json holds what Keras 3 gives. To write it again, run this file with a Python
that has TensorFlow.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

OBSERVATIONS = Path(__file__).with_name("keras_observations.json")
SEQUENCE, IMAGE, VOLUME = (2, 7, 4), (2, 7, 6, 4), (2, 5, 4, 5, 2)
SPATIAL = {1: SEQUENCE, 2: IMAGE, 3: VOLUME}
FIRST = {"data_format": "channels_first"}


@dataclass
class Row:
    name: str
    #: One shape, or a list of them for a layer that takes a list.
    shapes: tuple | list
    options: dict = field(default_factory=dict)
    #: The inputs carry masks.
    masked: bool = False
    #: The inputs are integers below this.
    indices: int = 0
    #: Its draws are not Keras's, so it is compared at inference.
    random: bool = False
    #: Axes, besides the batch, whose sizes need not be known when it is built.
    free_axes: tuple = ()
    #: For a layer that wraps another: that one's name and options.
    inner: tuple = ()
    #: Further arguments of each call.
    arguments: dict = field(default_factory=dict)

    @property
    def id(self):
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        options += "".join(str(extra) for extra in (self.inner, self.arguments) if extra)
        return f"{self.name}({options}){self.shapes}{'-masked' * self.masked}".replace(" ", "")

    def make(self, keras):
        inner = [getattr(keras.layers, self.inner[0])(**self.inner[1])] if self.inner else []
        return getattr(keras.layers, self.name)(*inner, **self.options)

    def call(self, layer, inputs, training=False):
        positional = inputs if self.name == "MultiHeadAttention" else [inputs]
        return layer(*positional, training=training, **self.arguments)

    def structured(self, make):
        """The layer's inputs, from `make(position, shape)`."""
        if isinstance(self.shapes, tuple):
            return make(0, self.shapes)
        return [make(position, shape) for position, shape in enumerate(self.shapes)]

    def inputs(self, tf):
        def make(position, shape):
            values = wave(shape, position)
            if self.indices:
                values = ((values + 1) * 50).astype("int32") % self.indices
            tensor = tf.constant(values)
            if self.masked:
                tensor._keras_mask = tf.constant(wave(shape[:2], 2 * position + 0.5) > -0.4)
            return tensor

        return self.structured(make)


def wave(shape, phase):
    """Irregular numbers in [-1, 1] that are the same everywhere."""
    count = np.arange(int(np.prod(shape)))
    return np.sin(count * 1.7 + (count % 5) + phase).reshape(shape).astype("float32")


def fill_weights(layer):
    values = [wave(tuple(weight.shape), i) for i, weight in enumerate(layer.weights)]
    positive = ["variance" in weight.name for weight in layer.weights]
    layer.set_weights([value + 2 * shift for value, shift in zip(values, positive)])


def digest(tensor):
    """The shape, and two projections of the values."""
    values = np.asarray(tensor, "float64")
    sums = [float(np.sum(values * wave(values.shape, phase))) for phase in (0.3, 1.9)]
    return [list(values.shape), *(float(f"{total:.6g}") for total in sums)]


def observe(tf, row):
    layer = row.make(tf.keras)
    row.call(layer, row.inputs(tf))
    fill_weights(layer)
    with tf.GradientTape() as tape:
        output = row.call(layer, row.inputs(tf), training=not row.random)
        loss = tf.reduce_sum(output * wave(tuple(output.shape), 0)) + sum(layer.losses)
    mask = getattr(output, "_keras_mask", None)
    gradients = tape.gradient(loss, layer.trainable_weights) if layer.trainable_weights else []
    return {
        "name": layer.name.rstrip("0123456789").rstrip("_"),
        "weight_names": [weight.name for weight in layer.weights],
        "digests": {
            "output": [digest(output), digest(row.call(layer, row.inputs(tf)))],
            "mask": [] if mask is None else [digest(mask)],
            "weights": [digest(weight) for weight in layer.get_weights()],
            "gradients": [digest(tf.convert_to_tensor(gradient)) for gradient in gradients],
            "losses": [digest(sum(layer.losses))],
        },
    }


def spatial(name, ranks=(1, 2, 3), **options):
    """A row for each rank. `name` has {} for it."""
    first = 2 if "data_format" in options else 1
    return [
        Row(name.format(rank), SPATIAL[rank], options, free_axes=tuple(range(first, first + rank)))
        for rank in ranks
    ]


ACTIVATIONS = [
    "elu",
    "exponential",
    "gelu",
    "hard_sigmoid",
    "hard_silu",
    "leaky_relu",
    "linear",
    "log_sigmoid",
    "log_softmax",
    "mish",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "tanh",
]
MERGES = ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"]
RECURRENT, EACH_STEP = ["SimpleRNN", "GRU", "LSTM"], {"return_sequences": True}
QUERY_VALUE = [SEQUENCE, (2, 5, 4)]
PENALTIES = {"kernel_regularizer": "l2", "bias_regularizer": "l1", "activity_regularizer": "l2"}

ROWS = [
    Row("Dense", (3, 4), {"units": 5, "activation": "tanh"}),
    Row("Dense", (3, 4), {"units": 2, **PENALTIES}),
    Row("Dense", SEQUENCE, {"units": 2, "use_bias": False}, masked=True, free_axes=(1,)),
    Row("Embedding", (2, 7), {"input_dim": 4, "output_dim": 3}, indices=4, free_axes=(1,)),
    Row("Embedding", (2, 7), {"input_dim": 4, "output_dim": 3, "mask_zero": True}, indices=4),
    Row("Identity", SEQUENCE, masked=True),
    Row("Masking", (2, 7, 1), {"mask_value": 0.0}, free_axes=(1,)),
    Row("Rescaling", IMAGE, {"scale": 0.5, "offset": -1}, indices=90),
    Row("Rescaling", IMAGE, {"scale": [1.0, 2.0, 3.0, 4.0]}),
    *(Row("Activation", (3, 4), {"activation": name}) for name in ACTIVATIONS),
    Row("ReLU", SEQUENCE, masked=True),
    Row("ReLU", (3, 9), {"max_value": 0.7, "negative_slope": 0.1, "threshold": 0.2}),
    Row("LeakyReLU", (3, 4)),
    Row("ELU", (3, 4), {"alpha": 0.5}),
    Row("PReLU", IMAGE, {"shared_axes": [1, 2]}, free_axes=(1, 2)),
    Row("Softmax", SEQUENCE, {"axis": 1}),
    Row("Softmax", SEQUENCE, {"axis": [1, 2]}),
    Row("Softmax", (2, 7), masked=True),
    *spatial("Conv{}D", filters=3, kernel_size=3, activation="relu"),
    *spatial("Conv{}D", filters=4, kernel_size=2, strides=2, padding="same", use_bias=False),
    *spatial("Conv{}D", (1, 2), filters=2, kernel_size=2, dilation_rate=2),
    *spatial("Conv{}D", (1,), filters=2, kernel_size=3, padding="causal"),
    *spatial("Conv{}D", (2,), filters=4, kernel_size=(2, 3), groups=2),
    *spatial("Conv{}D", (1, 2), filters=2, kernel_size=2, **FIRST),
    *spatial("Conv{}DTranspose", filters=3, kernel_size=3, strides=2, padding="same"),
    *spatial("Conv{}DTranspose", (1, 2), filters=2, kernel_size=2, strides=3),
    *spatial("Conv{}DTranspose", (2,), filters=2, kernel_size=3, strides=2, output_padding=1),
    *spatial("DepthwiseConv{}D", (1, 2), kernel_size=3, depth_multiplier=2),
    *spatial("SeparableConv{}D", (1, 2), filters=3, kernel_size=2, padding="same"),
    *spatial("MaxPooling{}D", pool_size=2),
    *spatial("AveragePooling{}D", pool_size=3, strides=2, padding="same"),
    *spatial("MaxPooling{}D", (2,), pool_size=(3, 2), strides=1, **FIRST),
    *spatial("GlobalMaxPooling{}D"),
    *spatial("GlobalAveragePooling{}D", keepdims=True),
    *spatial("GlobalAveragePooling{}D", (2,), **FIRST),
    Row("GlobalAveragePooling1D", SEQUENCE, masked=True, free_axes=(1,)),
    Row("BatchNormalization", IMAGE, {"momentum": 0.5}, free_axes=(1, 2)),
    Row("BatchNormalization", IMAGE, {"axis": 1, "center": False, "scale": False}),
    Row("BatchNormalization", (5, 3), {"trainable": False}),
    Row("BatchNormalization", SEQUENCE, {"momentum": 0.5}, masked=True),
    Row("LayerNormalization", SEQUENCE, masked=True, free_axes=(1,)),
    Row("LayerNormalization", IMAGE, {"axis": [1, 3], "center": False}),
    Row("Dropout", SEQUENCE, {"rate": 0.5, "seed": 1}, masked=True, random=True, free_axes=(1,)),
    Row("Dropout", SEQUENCE, {"rate": 0.5, "noise_shape": (None, 1, 4), "seed": 1}, random=True),
    *(
        Row(f"SpatialDropout{n}D", SPATIAL[n], {"rate": 0.5, "seed": 1}, random=True)
        for n in SPATIAL
    ),
    Row("GaussianNoise", (3, 4), {"stddev": 0.5, "seed": 1}, random=True),
    Row("Flatten", IMAGE, free_axes=(1,)),
    Row("Flatten", IMAGE, FIRST),
    Row("Flatten", (3,)),
    Row("Reshape", IMAGE, {"target_shape": (-1, 8)}, free_axes=(1,)),
    Row("Permute", IMAGE, {"dims": (3, 1, 2)}),
    Row("RepeatVector", (3, 4), {"n": 2}),
    *spatial("ZeroPadding{}D"),
    *spatial("ZeroPadding{}D", (1, 2), padding=(1, 2)),
    *spatial("ZeroPadding{}D", (2,), padding=((0, 1), (2, 3)), **FIRST),
    *spatial("Cropping{}D"),
    *spatial("Cropping{}D", (2,), cropping=((0, 1), (2, 1))),
    *spatial("UpSampling{}D"),
    *spatial("UpSampling{}D", (2,), size=(2, 3), interpolation="bilinear"),
    *(Row(name, [SEQUENCE, SEQUENCE], free_axes=(1,)) for name in MERGES),
    *(Row(name, [SEQUENCE, SEQUENCE], masked=True) for name in MERGES),
    Row("Add", [SEQUENCE, (2, 4), (2, 7, 1)]),
    Row("Concatenate", [SEQUENCE, (2, 3, 4)], {"axis": 1}, masked=True),
    Row("Dot", [(3, 4), (3, 4)], {"axes": 1, "normalize": True}),
    Row("Dot", [SEQUENCE, (2, 4, 5)], {"axes": (2, 1)}),
    Row("GroupNormalization", IMAGE, {"groups": 2}, free_axes=(1, 2)),
    Row("GroupNormalization", SEQUENCE, {"groups": -1, "axis": 1, "scale": False}),
    Row("UnitNormalization", SEQUENCE, masked=True),
    Row("UnitNormalization", IMAGE, {"axis": [1, 2]}),
    Row("RMSNormalization", SEQUENCE, free_axes=(1,)),
    Row("SpectralNormalization", IMAGE, inner=("Conv2D", {"filters": 3, "kernel_size": 2})),
    Row("AlphaDropout", SEQUENCE, {"rate": 0.3, "seed": 1}, masked=True, random=True),
    Row("GaussianDropout", SEQUENCE, {"rate": 0.3, "seed": 1}, masked=True, random=True),
    Row("ActivityRegularization", (3, 4), {"l1": 0.1, "l2": 0.2}),
    *(
        Row("EinsumDense", shape, {"equation": equation, "output_shape": sizes, "bias_axes": bias})
        for shape, equation, sizes, bias in [
            ((3, 4), "ab,bc->ac", 5, "c"),
            (SEQUENCE, "abc,cde->abde", (None, 2, 3), "d"),
            (IMAGE, "...c,cd->...d", 3, "d"),
            (IMAGE, "ab...,bc->ac...", 3, "c"),
            (IMAGE, "abcd,cde->abe", (7, 3), None),
        ]
    ),
    Row("TimeDistributed", SEQUENCE, inner=("Dense", {"units": 2}), masked=True, free_axes=(1,)),
    Row("TimeDistributed", VOLUME, inner=("Conv2D", {"filters": 2, "kernel_size": 3})),
    *(Row(name, SEQUENCE, {"units": 3}, free_axes=(1,)) for name in RECURRENT),
    *(Row(name, SEQUENCE, {"units": 3, **EACH_STEP}, masked=True) for name in RECURRENT),
    Row("RNN", SEQUENCE, {"go_backwards": True}, inner=("GRUCell", {"units": 3})),
    Row("Bidirectional", SEQUENCE, inner=("LSTM", {"units": 3, **EACH_STEP}), masked=True),
    Row("ConvLSTM1D", IMAGE, {"filters": 2, "kernel_size": 3, "strides": 2}, free_axes=(1,)),
    Row("ConvLSTM1D", IMAGE, {"filters": 2, "kernel_size": 2, "dilation_rate": 2, **FIRST}),
    Row("ConvLSTM2D", VOLUME, {"filters": 2, "kernel_size": 3, "padding": "same", **EACH_STEP}),
    Row("ConvLSTM3D", (2, 2, 3, 3, 3, 2), {"filters": 1, "kernel_size": 2}),
    Row("Normalization", SEQUENCE, {"mean": [1, 2, 3, 4], "variance": [4, 3, 2, 1]}, masked=True),
    Row("Resizing", IMAGE, {"height": 4, "width": 9}, free_axes=(1, 2)),
    Row("Resizing", IMAGE, {"height": 4, "width": 9, "interpolation": "nearest", **FIRST}),
    Row("Resizing", IMAGE, {"height": 4, "width": 9, "crop_to_aspect_ratio": True}),
    Row("Resizing", IMAGE, {"height": 4, "width": 9, "pad_to_aspect_ratio": True}),
    Row("CenterCrop", IMAGE, {"height": 4, "width": 3}, free_axes=(1, 2)),
    Row("CenterCrop", IMAGE, {"height": 4, "width": 8}),
    Row("RandomFlip", IMAGE, {"seed": 1}, random=True, free_axes=(1, 2)),
    Row("RandomContrast", IMAGE, {"factor": 0.3, "seed": 1}, random=True),
    # A range of one number leaves nothing to chance.
    Row("RandomRotation", IMAGE, {"factor": (0.1, 0.1)}, free_axes=(1, 2)),
    Row("RandomZoom", IMAGE, {"height_factor": (0.3, 0.3), "width_factor": (-0.2, -0.2)}),
    Row("RandomTranslation", IMAGE, {"height_factor": (0.2, 0.2), "width_factor": (-0.1, -0.1)}),
    Row("RandomBrightness", IMAGE, {"factor": (0.1, 0.1), "value_range": (-1, 1)}),
    *spatial("UpSampling{}D", (2,), interpolation="bicubic"),
    Row("MultiHeadAttention", QUERY_VALUE, {"num_heads": 2, "key_dim": 3}, free_axes=(1,)),
    Row("Attention", QUERY_VALUE, free_axes=(1,)),
    Row("Attention", [*QUERY_VALUE, (2, 5, 4)], {"use_scale": True}, masked=True),
    Row("Attention", QUERY_VALUE, {"score_mode": "concat", "use_scale": True}),
    Row("Attention", QUERY_VALUE, arguments={"use_causal_mask": True}, masked=True),
    Row("Attention", QUERY_VALUE, {"dropout": 0.5, "seed": 1}, random=True),
    Row("AdditiveAttention", QUERY_VALUE, masked=True, free_axes=(1,)),
]

if __name__ == "__main__":
    import tensorflow

    lines = [f"{json.dumps(row.id)}: {json.dumps(observe(tensorflow, row))}" for row in ROWS]
    OBSERVATIONS.write_text("{\n" + ",\n".join(lines) + "\n}\n")

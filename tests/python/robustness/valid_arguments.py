"""What bad_inputs.py starts from where no table has a row: arguments that are accepted."""

import dataclasses
from collections.abc import Callable

import numpy as np

import eagerflow as tf

IMAGES = np.linspace(0, 1, 2 * 12 * 12 * 3, dtype="float32").reshape(2, 12, 12, 3)


@dataclasses.dataclass
class Parts:
    """An object that is yet to be made, so that its parts can be spoiled."""

    make: Callable = dataclasses.field(repr=False)
    parts: tuple


def made(value):
    def make(item):
        return item.make(*made(item.parts)) if isinstance(item, Parts) else item

    return tf.nest.map_structure(make, value)


SPARSE = Parts(
    tf.SparseTensor, (np.array([[0, 1], [1, 2]]), np.ones(2, "float32"), np.array([2, 3]))
)
RAGGED = Parts(tf.RaggedTensor.from_row_splits, (np.arange(3, dtype="int32"), np.array([0, 1, 3])))
#: What a parameter whose name matches is likely to accept.
GUESSES = {
    r"sp_inputs": [[SPARSE, SPARSE]],
    r"sp_.*|a|b": [SPARSE, np.ones((3, 2), "float32")],
    r"ima?ge?s?\d?": [IMAGES],
    r"y_true|y_pred|weight|gradient|event|loc|scale.*|logits|concentration|rate": [
        np.full((2, 3), 0.5, "float32")
    ],
    r"seed": [np.array([1, 2])],
    r"size|shape|start": [[3, 2], [1, 4, 4, 3]],
    r"image_size": [[12, 12, 3]],
    r"sizes|strides|rates|crop_size": [[1, 2, 2, 1], [2, 2]],
    r"boxes|bounding_boxes": [
        np.array([[0, 0, 1, 1]], "float32"),
        np.array([[[0, 0, 1, 1]]], "float32"),
    ],
    r"box_indices": [np.array([0], "int32")],
    r".*_(height|width)|num.*|depth|block_size|axis": [0, 2, 3],
    r"lower|max_(delta|val)": [0.25],
    r"upper": [0.75],
    r"padding": ["SAME"],
    r".*encoding": ["UTF-8"],
    r"pattern|rewrite|template": ["1", "{}"],
    r"input|inputs|data|rt_input": [RAGGED, np.array([b"a 1", b"\xc3\xa9"]), IMAGES],
}

tfd, layers = tf.probability.distributions, tf.keras.layers
VECTOR, IDS = np.array([0.5, 0.25, 0.25], "float32"), np.array([2, 0], "int32")
MATRIX, SQUARE = np.full((2, 3), 0.5, "float32"), np.eye(3, dtype="float32")
FILTERS, VOLUMES = np.ones((2, 2, 3, 3), "float32"), IMAGES.reshape(2, 3, 4, 12, 3)
PIXELS, WORDS = (IMAGES[0] * 255).astype("uint8"), np.array([b"a b", b"c"])
PNG, JPEG = (
    np.array(encode(PIXELS).numpy(), object) for encode in (tf.io.encode_png, tf.io.encode_jpeg)
)
GIF = np.array(
    bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b"), object
)
BMP = np.array(
    bytes.fromhex("424d3a0000000000000036000000280000000100000001000000010018" + "00" * 29), object
)
NUMBERS = tf.train.Feature(float_list=tf.train.FloatList(value=[1, 2]))
EXAMPLE = np.array(
    tf.train.Example(features=tf.train.Features(feature={"x": NUMBERS})).SerializeToString(), object
)
FEATURES = {"x": Parts(tf.io.FixedLenFeature, ([2], tf.float32))}
VARIABLE, CELL = Parts(tf.Variable, (SQUARE,)), Parts(layers.GRUCell, (3,))
SLICES = Parts(tf.IndexedSlices, (MATRIX, IDS))
DATASET = Parts(tf.data.Dataset.from_tensor_slices, (IMAGES[0, :5, :2],))
NORMAL = Parts(tfd.Normal, (VECTOR, VECTOR))
TABLE = Parts(tf.lookup.KeyValueTensorInitializer, (WORDS, IDS.astype("int64")))


def never(*_):
    return False


def paired(state, x):
    return state, x


def weights_distribution(kernel_size, bias_size, _):
    return lambda _: tfd.Independent(tfd.Normal(tf.zeros(kernel_size + bias_size), 1.0), 1)


#: Classes whose methods are called, and the `self` that each gets.
INSTANCES = {
    "data.Dataset": DATASET,
    "RaggedTensor": RAGGED,
    "SparseTensor": SPARSE,
    "Variable": VARIABLE,
    "TensorArray": Parts(
        lambda size: tf.TensorArray(tf.float32, size, True, infer_shape=False).unstack(SQUARE), (3,)
    ),
    "random.Generator": Parts(tf.random.Generator.from_seed, (1,)),
    "lookup.StaticHashTable": Parts(tf.lookup.StaticHashTable, (TABLE, -1)),
    "lookup.StaticVocabularyTable": Parts(tf.lookup.StaticVocabularyTable, (TABLE, 2)),
}
#: The first arguments, after any `self`, of the subjects whose names match.
ARGUMENTS = {
    r"random.*candidate_sampler": (np.array([[0, 1]]), 2, 2, True, 5),
    r"image.stateless_random_saturation": (IMAGES, 0.25, 0.75, IDS),
    r".*decode_bmp": (BMP,),
    r".*decode_gif": (GIF,),
    r".*decode_(image|png)": (PNG,),
    r".*decode_jpeg": (JPEG,),
    r".*encode_(jpeg|png)": (PIXELS,),
    r".*decode_base64": (np.array([b"YWI"]),),
    r".*decode_csv": (np.array([b"1,a"]), [0.0, ""]),
    r".*parse_example": (EXAMPLE[None], FEATURES),
    r".*parse_single_example": (EXAMPLE, FEATURES),
    r".*parse_tensor": (np.array(tf.io.serialize_tensor(MATRIX).numpy(), object), tf.float32),
    r"strings.to_number": (np.array([b"1", b"-2.5"]),),
    r"sparse.map_values": (tf.abs, SPARSE),
    r"ragged.map_flat_values": (tf.abs, RAGGED),
    r"debugging.assert_near": (MATRIX, MATRIX),
    r"debugging.assert_shapes": ([(MATRIX, ("N", 3))],),
    r".*([sS]parse.*([aA]ccuracy|[cC]rossentropy))": (IDS, MATRIX),
    r"keras.ops.in_top_k": (IDS, MATRIX, 2),
    r"keras.backend.in_top_k": (MATRIX, IDS, 2),
    r"keras.ops.swapaxes": (MATRIX, 0, 1),
    r"(.*\.)?cond": (np.array(True), lambda: 1, lambda: 2),
    r"(.*\.)?while_loop": (never, paired, [IDS, VECTOR]),
    r"(keras.ops.map|map_fn|.*vectorized_map)": (tf.abs, MATRIX),
    r"(fold[lr]|scan)": (tf.add, MATRIX),
    r"switch_case": (np.array(1, "int32"), [lambda: 1, lambda: 2]),
    r"keras.ops.scan": (paired, VECTOR, MATRIX),
    r"keras.ops.switch": (1, [tf.abs, tf.exp], VECTOR),
    r"keras.(ops.arange|backend.eye)": (3,),
    r"keras.ops.scatter_update": (SQUARE, IDS[:, None], MATRIX),
    r"keras.ops.slice": (SQUARE, [1, 0], [2, 2]),
    r"keras.ops.slice_update": (SQUARE, [1, 0], MATRIX),
    r"keras.ops.(cross|tensordot|solve.*)": (SQUARE, SQUARE),
    r"keras.ops.einsum": ("ij,jk->ik", MATRIX, SQUARE),
    r"keras.ops.inv": (SQUARE,),
    r"keras.ops.depthwise_conv": (IMAGES, FILTERS),
    r"keras.ops.separable_conv": (IMAGES, FILTERS[..., :1], FILTERS[:1, :1]),
    r"keras.ops.dot_product_attention": (IMAGES, IMAGES, IMAGES),
    r"keras.(ops.multi_hot|utils.to_categorical)": (IDS, 3),
    r"keras.ops.image.affine_transform": (IMAGES, np.ones((2, 8), "float32")),
    r"keras.ops.image.(crop|pad)_images": (IMAGES, 1, 1, 2, 2),
    r"keras.random.dropout|compat.v1.nn.dropout": (MATRIX, 0.5),
    r"keras.backend.batch_set_value": ([(VARIABLE, SQUARE)],),
    r"keras.backend.in_train_phase": (MATRIX, MATRIX, True),
    r"keras.backend.repeat": (MATRIX, 2),
    r"keras.backend.update.*": (VARIABLE, SQUARE),
    r"compat.v1.scatter_(add|sub|update)": (VARIABLE, IDS, MATRIX),
    r"compat.v1.nn.conv1d|keras.backend.conv1d": (IMAGES[0], FILTERS[0], 1, "SAME"),
    r"compat.v1.nn.(depthwise_)?conv2d": (IMAGES, FILTERS, [1, 1, 1, 1], "SAME"),
    r"compat.v1.nn.conv3d": (VOLUMES, FILTERS[None], [1] * 5, "SAME"),
    r"compat.v1.nn.conv2d_transpose": (IMAGES, FILTERS, [2, 12, 12, 3], [1] * 4, "SAME"),
    r"compat.v1.nn.conv3d_transpose": (VOLUMES, FILTERS[None], [2, 3, 4, 12, 3], [1] * 5, "SAME"),
    r"compat.v1.nn.convolution": (IMAGES, FILTERS, "SAME"),
    r"compat.v1.nn.separable_conv2d": (IMAGES, FILTERS[..., :1], FILTERS[:1, :1], [1] * 4, "SAME"),
    r"compat.v1.nn.xw_plus_b": (MATRIX, SQUARE, VECTOR),
    r"nn.(nce|sampled_softmax)_loss": (SQUARE, VECTOR, IDS[:, None], MATRIX, 2, 3),
    r"nn.atrous_conv2d_transpose": (IMAGES, FILTERS, [2, 12, 12, 3], 2, "SAME"),
    r"layers.Conv1D.*": (IMAGES[0], 2, 3),
    r"layers.IndependentNormal": (np.ones((2, 4), "float32"), [2]),
    r"layers.Discretization": (MATRIX, [0.0, 1.0]),
    r"layers.IntegerLookup": (IDS,),
    r"layers.(StringLookup|TextVectorization)": (WORDS,),
    r"layers.Stacked.*": (IMAGES[0], [CELL, CELL]),
    r"layers.*Cell": (IMAGES[0], 3),
    r"layers.Lambda": (MATRIX, tf.abs),
    r"layers.RandomCrop": (IMAGES, 5, 7),
    r"layers.Conv2D.*": (IMAGES, 2, 3),
    r"layers.Conv3D.*": (VOLUMES, 2, 3),
    r"layers.DenseVariational": (MATRIX, 2, weights_distribution, weights_distribution),
    r"layers.Dense.*": (MATRIX, 2),
    r"layers.DistributionLambda": (MATRIX, tfd.Bernoulli),
    r"layers.KLDivergenceRegularizer": (NORMAL, NORMAL, True),
    r"layers.MultivariateNormalTriL": (np.ones((2, 5), "float32"), 2),
    r"metrics.MeanMetricWrapper": (MATRIX, MATRIX, tf.subtract),
    r"schedules.ExponentialDecay": (3, 0.1, 10, 0.5),
    r"schedules.PiecewiseConstantDecay": (3, [2], [0.5, 0.25]),
    r"distributions.(Bernoulli|Categorical|Poisson)": (IDS % 2, [2], MATRIX.T[:, None]),
    r"distributions.(Gamma|MultivariateNormalDiag)": (VECTOR, [2], VECTOR, VECTOR),
    r"distributions.MultivariateNormal.*": (VECTOR, [2], VECTOR, SQUARE),
    r"distributions.Independent": (VECTOR, [2], NORMAL, 1),
    r"distributions.Sample": (SQUARE, [2], NORMAL, [3]),
    r"distributions.MixtureSameFamily": (VECTOR, [2], Parts(tfd.Categorical, (VECTOR,)), NORMAL),
    r"data.Dataset.(.*_batch|batch|prefetch|rebatch|repeat|shuffle|skip|take|window|range)": (2,),
    r"data.Dataset.shard": (2, 1),
    r"data.Dataset.map": (tf.abs,),
    r"data.Dataset.(filter|take_while)": (lambda x: x[0, 0] < 0.1,),
    r"data.Dataset.(flat_map|interleave)": (tf.data.Dataset.from_tensor_slices,),
    r"data.Dataset.concatenate": (DATASET,),
    r"data.Dataset.zip": (DATASET, DATASET),
    r"data.Dataset.reduce": (MATRIX, tf.add),
    r"data.Dataset.scan": (VECTOR, paired),
    r"data.Dataset.bucket_by_sequence_length": (tf.size, [4], [2, 2]),
    r"data.Dataset.group_by_window": (lambda x: tf.size(x, tf.int64), lambda _, x: x.batch(2), 2),
    r"data.Dataset.sample_from_datasets": ([DATASET, DATASET], VECTOR[:2]),
    r"data.Dataset.choose_from_datasets": ([DATASET, DATASET], Parts(tf.data.Dataset.range, (2,))),
    r"RaggedTensor.from_row_(lengths|limits)": (VECTOR, np.array([0, 3])),
    r"RaggedTensor.from_row_starts": (VECTOR, np.array([0, 1])),
    r"RaggedTensor.from_(row_splits|value_rowids)": (VECTOR, np.array([0, 1, 3])),
    r"RaggedTensor.from_nested_.*": (VECTOR, [np.array([0, 3])]),
    r"RaggedTensor.from_sparse": (Parts(tf.sparse.from_dense, (MATRIX,)),),
    r"RaggedTensor.merge_dims": (0, 1),
    r"RaggedTensor.with_.*": (VECTOR,),
    r"SparseTensor.with_values": (IDS,),
    r"Variable.assign.*": (SQUARE,),
    r"Variable.scatter_nd.*": (IDS[:, None], MATRIX),
    r"Variable.scatter.*": (SLICES,),
    r"TensorArray.gather": (IDS,),
    r"TensorArray.read": (1,),
    r"TensorArray.write": (4, VECTOR),
    r"TensorArray.scatter": (IDS + 3, MATRIX),
    r"TensorArray.split": (SQUARE, [1, 1, 1]),
    r"TensorArray.unstack": (SQUARE,),
    r"random.Generator.binomial": ([3], VECTOR * 8, VECTOR),
    r"random.Generator.(from_state|reset)": (np.array([1, 2]),),
    r"lookup.*lookup": (WORDS,),
}

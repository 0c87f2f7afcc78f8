"""Pipelines whose elements, specs, cardinalities and errors are TensorFlow's.

Run under TensorFlow, this prints `pipelines.json`.
"""

import collections
import json

import numpy as np

Pair = collections.namedtuple("Pair", "left right")

CASES = """
D.from_tensors(([1, 2], {"b": 1.5, "a": "text"}))
D.from_tensor_slices([[1, 2], [3, 4]])
D.from_tensor_slices(Pair([1, 2], {"x": ["a", "bc"], "y": np.eye(2)}))
D.from_tensor_slices(([1, 2], None))
D.from_tensor_slices([])
D.from_tensor_slices(np.zeros((3, 0))).batch(2)
D.from_tensor_slices([D.range(2), D.range(3)]).flat_map(lambda d: d)
D.from_tensor_slices(3)
D.from_tensor_slices(([1, 2], [1]))
D.from_tensor_slices(())
D.range(7, -3, -4)
D.range(5, 1)
D.range(1, 4, output_type=tf.float32)
D.range(2**63 - 5, 2**63 - 2)
D.range(0, 3, 0)
D.range()
D.counter(2, -3, tf.int32)
D.zip((D.range(9), {"k": words}))
D.zip(D.range(3), D.range(9).batch(2), ragged)
D.zip(D.range(3).repeat(), unknown)
D.zip([D.range(1), D.range(1)])
D.zip((D.range(1), 3))
D.range(2).concatenate(D.range(5, 7))
D.range(2).concatenate(D.from_tensors(np.array([1, 2])))
D.range(2).concatenate(D.from_tensors(1.0))
words.enumerate(5)
D.range(3).map(lambda x: [x, [1, 2]])
D.range(3).map(lambda x: {"a": x, "b": (1.5, "c")})
D.zip((D.range(3), D.range(3))).map(lambda a, b: Pair(a, b * 2)).map(lambda p: p.right)
D.range(9).map(lambda x: x * x, num_parallel_calls=3)
D.range(9).map(lambda x: tf.one_hot(x, 3), num_parallel_calls=tf.data.AUTOTUNE).take(4)
D.range(5).map(lambda x: 6 // (3 - x))
D.range(3).map(lambda x: x + 1.5)
D.range(3).map(lambda a, b: a)
D.range(3).map(lambda x: x, num_parallel_calls=0)
D.range(9).filter(lambda x: x % 3 == 1)
words.filter(lambda w: w != "bc")
D.range(3).filter(lambda x: x)
D.range(9).take_while(lambda x: x < 4)
D.range(4).scan(np.int64(1), lambda s, x: (s + x, (s, x)))
D.range(3).scan(np.zeros(0, "int64"), lambda s, x: (tf.concat([s, [x]], 0), s))
D.range(3).scan(0, lambda s, x: (x, s))
D.range(4).flat_map(lambda x: D.from_tensors(x).repeat(x))
D.range(1, 5).interleave(lambda x: D.from_tensors(x).repeat(x), 2, 2)
D.range(6).interleave(lambda x: D.range(10 * x, 10 * x + x % 3), 4, 1, num_parallel_calls=2)
D.range(3).interleave(lambda x: D.range(2), 0)
D.range(5).take(2)
D.range(5).take(-1)
D.range(5).skip(3)
D.range(5).skip(9)
D.range(5).skip(-1)
D.range(2).repeat(3)
D.range(2).repeat()
D.range(0).repeat()
D.range(2).repeat(0)
unknown.filter(lambda x: x < 0).repeat()
D.range(3).repeat().skip(2).take(4)
D.range(10).shard(3, 1)
D.range(3).shard(2, 2)
D.range(3).cache().repeat(2)
D.range(3).prefetch(2)
D.range(3).prefetch(-3)
D.range(3).shuffle(1)
D.range(3).shuffle(0)
D.range(3).apply(tf.data.experimental.assert_cardinality(2))
unknown.apply(tf.data.experimental.assert_cardinality(4))
D.range(5).map(lambda x: 6 // (3 - x)).ignore_errors()
D.range(10).batch(4)
D.range(10).batch(4, drop_remainder=True)
D.range(10).batch(2).batch(2)
D.range(3).repeat().batch(2)
words.batch(2)
ragged.batch(2)
D.range(3).batch(0)
ragged.padded_batch(3)
ragged.padded_batch(2, 4, np.int64(-1), drop_remainder=True)
ragged.padded_batch(3, 1)
ragged.padded_batch(3, [None, None])
ragged.padded_batch(3, None, 1.5)
D.zip((ragged, words)).padded_batch(2, ([None], []), (np.int64(9), ""))
ragged.map(lambda x: {"b": x, "a": x}).padded_batch(4, None, {"b": np.int64(7), "a": None})
ragged.map(lambda x: tf.fill(tf.shape(x), "w")).padded_batch(4, None, "-")
ragged.repeat(2).bucket_by_sequence_length(lambda x: tf.shape(x)[0], [2], [3, 2])
ragged.bucket_by_sequence_length(lambda x: tf.shape(x)[0], [2, 6], [2] * 3, None, None, True)
ragged.bucket_by_sequence_length(lambda x: tf.shape(x)[0], [2], [2])
ragged.ragged_batch(3)
D.zip((ragged, words)).ragged_batch(2, True)
ragged.map(lambda x: tf.fill([tf.size(x), 2], 1)).ragged_batch(2)
D.from_tensor_slices(nested).batch(2).map(lambda x: x.to_tensor())
D.from_tensor_slices(tf.ragged.constant([[1], [2, 3]])).map(tf.reduce_sum)
D.from_tensor_slices(["a b", "c", "d e f"]).batch(2).map(tf.strings.split)
D.range(9).group_by_window(lambda x: x % 2, lambda key, d: d.batch(3), 3)
D.range(8).batch(4, True).unbatch()
ragged.unbatch()
D.range(3).unbatch()
D.range(10).batch(4).rebatch(3)
D.range(8).batch(4, True).rebatch(2)
D.range(8).batch(4, True).rebatch([2, 1])
D.range(7).window(3)
D.range(7).window(3, 1, 2, True)
D.range(9).window(3, 2, 2)
unknown.window(1, 2)
D.range(5).map(lambda x: tf.range(x)).window(2, 3)
D.zip({"n": D.range(3), "w": words}).window(2)
D.range(6).window(3, 1, 1, True).flat_map(lambda w: w.batch(3)).map(lambda w: (w[:-1], w[-1]))
D.range(3).window(0)
D.choose_from_datasets([D.range(2), D.range(5, 9)], D.range(2).repeat())
D.choose_from_datasets([D.range(2), D.range(5, 9)], D.range(2).repeat(), False)
D.choose_from_datasets([D.range(2), D.range(2)], D.range(3))
D.sample_from_datasets([D.range(2), D.range(2)], [1.0])
D.sample_from_datasets([])
D.from_generator(lambda: [(1, [1.5]), (2, [])], (tf.int8, tf.float32), ([], [None]))
D.from_generator(lambda n, w: [w] * n, tf.string, args=(2, "a"))
D.from_generator(lambda: [{"a": 1}], output_signature={"a": tf.TensorSpec((), tf.float64)})
D.from_generator(lambda: (1 // n for n in (1, 0)), tf.int32)
D.from_generator(lambda: ["a"], tf.int32)
D.from_generator(lambda: [[1]], output_signature=tf.TensorSpec((), tf.int32))
D.from_generator(lambda: [1])
D.range(3).apply(lambda d: 3)
D.range(2).with_options(tf.data.Options())
tf.data.experimental.from_list([(1, "a"), (2, "b")])
""".strip().splitlines()


def plain(tf, value):
    """Elements and specs as JSON."""
    if isinstance(value, dict):
        return {key: plain(tf, value[key]) for key in sorted(value)}
    if isinstance(value, tuple):
        return [type(value).__name__, *(plain(tf, item) for item in value)]
    if isinstance(value, tf.data.Dataset):
        return [plain(tf, item) for item in value]
    if isinstance(value, tf.data.DatasetSpec):
        return ["dataset", plain(tf, value.element_spec)]
    if isinstance(value, tf.TensorSpec):
        return f"{value.dtype.name} {value.shape}"
    if isinstance(value, tf.RaggedTensorSpec):
        return f"ragged {value.dtype.name} {value.shape} {value.ragged_rank}"
    if isinstance(value, tf.RaggedTensor):
        return f"ragged {value.dtype.name} {value.to_list()}"
    if isinstance(value, tf.Tensor):
        return f"{value.dtype.name} {np.asarray(value.numpy()).tolist()}"
    return None


def observe(tf, case):
    D = tf.data.Dataset
    names = {
        "tf": tf,
        "np": np,
        "D": D,
        "Pair": Pair,
        "words": D.from_tensor_slices(["a", "bc", ""]),
        "ragged": D.range(4).map(lambda n: tf.range(n)),
        "nested": tf.ragged.constant([[[1], [2, 3]], [], [[4]]]),
        "unknown": D.range(3).filter(lambda _: True),
    }
    seen = {}
    try:
        dataset = eval(case, names)
        seen = {"spec": plain(tf, dataset.element_spec), "count": int(dataset.cardinality())}
        seen["elements"] = []
        for element in dataset.take(12):
            seen["elements"].append(plain(tf, element))
    except Exception as error:
        seen["error"] = type(error).__name__
    return seen


if __name__ == "__main__":
    import tensorflow

    rows = (f"{json.dumps(case)}: {json.dumps(observe(tensorflow, case))}" for case in CASES)
    print("{\n" + ",\n".join(rows) + "\n}")

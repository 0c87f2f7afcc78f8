"""Preprocessing layers with their adapted state, and keras.preprocessing."""

from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers, preprocessing

ORACLES = ("keras3",)

NUMBERS = np.random.default_rng(0).normal(3, 2, (40, 3)).astype("float32")
INTEGERS = [[12, 36, 1138, 42], [42, 1000, 36, 0], [42, 42, 7, -1]]
WORDS = [["a", "c", "d", ""], ["d", "z", "b", "d"], ["é", "c", "d", "[UNK]"]]
TEXTS = ["The cat, the hat!", "It's a\tDOG  É", "", "the dog_and the (cat)"]
MODES = ("int", "one_hot", "multi_hot", "count", "tf_idf")


def adapted(kind, data, **options):
    layer = getattr(layers, kind)(**options)
    if hasattr(layer, "adapt") and not options.keys() & {"vocabulary", "mean", "bin_boundaries"}:
        layer.adapt(tf.constant(data[:-1]))
    results = [layer(tf.constant(part)) for part in (data, data[0])]
    if "int" not in options.get("output_mode", "int"):
        results = [tf.cast(result, tf.float32) for result in results]
    if hasattr(layer, "get_vocabulary"):
        results += [[str(token) for token in layer.get_vocabulary()], int(layer.vocabulary_size())]
    return results


def tokenized(**options):
    tokenizer = preprocessing.text.Tokenizer(**options)
    tokenizer.fit_on_texts(TEXTS)
    sequences = tokenizer.texts_to_sequences([*TEXTS, "a new cat"])
    modes = ("binary", "count", "freq", "tfidf")
    matrices = [tokenizer.sequences_to_matrix(sequences, mode) for mode in modes]
    padded = preprocessing.sequence.pad_sequences(sequences, 3)
    return [dict(tokenizer.word_index), tokenizer.sequences_to_texts(sequences), matrices, padded]


ROWS = [
    ("Normalization", NUMBERS.reshape(5, 2, 4, 3), {"axis": (-3, -1)}),
    ("Normalization", NUMBERS[:, None], {}),
    ("Normalization", NUMBERS, {"axis": None, "invert": True}),
    ("Normalization", NUMBERS[:, None], {"mean": [1.0, 2.0, 3.0], "variance": [4.0, 0.0, 1.0]}),
    ("Discretization", NUMBERS[:20], {"num_bins": 4}),
    *(("Discretization", NUMBERS, {"bin_boundaries": [1, 3], "output_mode": m}) for m in MODES[:4]),
    *(
        ("CategoryEncoding", INTEGERS[:2], {"num_tokens": 1200, "output_mode": m})
        for m in MODES[1:4]
    ),
    ("Hashing", WORDS, {"num_bins": 5, "mask_value": ""}),
    ("Hashing", INTEGERS, {"num_bins": 5, "output_mode": "count"}),
    *(("StringLookup", WORDS, {"output_mode": mode, "mask_token": ""}) for mode in MODES),
    *(("IntegerLookup", INTEGERS, {"output_mode": mode, "max_tokens": 4}) for mode in MODES),
    ("StringLookup", WORDS, {"vocabulary": ["d", "a"], "num_oov_indices": 3}),
    (
        "StringLookup",
        [[0, 1], [2, 9]],
        {"vocabulary": ["d", "a"], "invert": True, "mask_token": ""},
    ),
    ("StringLookup", [["a"], ["b"]], {"vocabulary": ["d", "a"], "output_mode": "one_hot"}),
    ("IntegerLookup", INTEGERS, {"num_oov_indices": 2, "mask_token": 0}),
    *(("TextVectorization", TEXTS, {"output_mode": mode}) for mode in ("int", *MODES[2:])),
    ("TextVectorization", TEXTS, {"ngrams": 2, "output_sequence_length": 6, "max_tokens": 9}),
    ("TextVectorization", TEXTS, {"split": "character", "standardize": "lower"}),
    ("TextVectorization", TEXTS, {"split": None, "standardize": None}),
    ("TextVectorization", [[text] for text in TEXTS], {"ngrams": (1, 3)}),
    (
        "TextVectorization",
        TEXTS,
        {"output_mode": "tf_idf", "max_tokens": 20, "pad_to_max_tokens": True},
    ),
]
CASES = {
    f"{kind} {np.shape(data)} {options}": partial(adapted, kind, data, **options)
    for kind, data, options in ROWS
} | {
    f"Tokenizer {options}": partial(tokenized, **options)
    for options in ({}, {"num_words": 4, "oov_token": "?"}, {"char_level": True, "lower": False})
}

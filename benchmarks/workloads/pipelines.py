"""One pass over each of several input pipelines, in microseconds, as one JSON line."""

import json
import os
import tempfile
import timeit

import numpy as np
import tensorflow as tf

AUTOTUNE = tf.data.AUTOTUNE
ROWS = 20_000
FEATURES = {"x": tf.io.FixedLenFeature([32], tf.float32), "y": tf.io.FixedLenFeature([], tf.int64)}
rng = np.random.default_rng(0)


def windowed():
    def windows(array):
        nested = tf.data.Dataset.from_tensor_slices(array).window(30, shift=10, stride=1)
        return nested.flat_map(lambda window: window).map(lambda row: row * 2)

    x = rng.random((1000, 32))
    pairs = tf.data.Dataset.zip((windows(x), windows(x[:, :1])))
    return pairs.batch(32).shuffle(32).prefetch(AUTOTUNE)


def write_records(path):
    message = tf.train.Example()
    with tf.io.TFRecordWriter(path) as writer:
        for row in rng.random((ROWS // 10, 32)):
            message.features.feature["x"].float_list.value[:] = row.tolist()
            message.features.feature["y"].int64_list.value[:] = [int(10 * row[0])]
            writer.write(message.SerializeToString())
    return [path] * 10


def write_table(path):
    header = ",".join(f"c{i}" for i in range(16))
    np.savetxt(path, rng.random((ROWS, 16)), "%.5f", ",", header=header, comments="")
    return path


def write_photos(folder):
    smooth = tf.image.resize(rng.random((8, 24, 32, 3)) * 235, [375, 500]).numpy()
    photos = (smooth + rng.integers(0, 20, smooth.shape)).astype("uint8")
    files = [tf.io.encode_jpeg(photo, quality=85).numpy() for photo in photos]
    for i in range(128):
        os.makedirs(f"{folder}/{i % 2}", exist_ok=True)
        with open(f"{folder}/{i % 2}/{i}.jpg", "wb") as file:
            file.write(files[i % len(files)])
    return folder


def parse_with_own_features(record):
    features = {
        "x": tf.io.FixedLenFeature([32], tf.float32),
        "y": tf.io.FixedLenFeature([], tf.int64),
    }
    parsed = tf.io.parse_single_example(record, features)
    return parsed["x"], parsed["y"]


def parse_with_global_features(records):
    parsed = tf.io.parse_example(records, FEATURES)
    return parsed["x"], parsed["y"]


def parse_line(line):
    fields = tf.io.decode_csv(line, [0.0] * 16)
    return tf.stack(fields[1:]), fields[0]


def pipelines(folder):
    records = tf.data.TFRecordDataset(write_records(f"{folder}/rows.tfrecord"))
    table = write_table(f"{folder}/rows.csv")
    lines = tf.data.TextLineDataset(table).skip(1)

    def shuffled_batches(rows):
        return rows.shuffle(1000).batch(32).prefetch(AUTOTUNE)

    return {
        "windows of 30 rows out of 1,000": windowed(),
        "20,000 TFRecords, parsed singly": shuffled_batches(records.map(parse_with_own_features)),
        "the same, with the features in a global dict": shuffled_batches(
            records.map(parse_with_global_features)
        ),
        "the same, parsed in batches": (
            records.shuffle(1000).batch(32).map(parse_with_global_features).prefetch(AUTOTUNE)
        ),
        "20,000 CSV rows, `make_csv_dataset`": tf.data.experimental.make_csv_dataset(
            table, 32, label_name="c0", num_epochs=1
        ),
        "the same, `decode_csv` on each line": shuffled_batches(lines.map(parse_line)),
        "128 JPEG files, 500x375 to 180x180": tf.keras.utils.image_dataset_from_directory(
            write_photos(f"{folder}/photos"), image_size=(180, 180), verbose=False
        ),
    }


def microseconds_per_pass(dataset):
    return round(min(timeit.repeat(lambda: sum(1 for _ in dataset), number=1, repeat=3)) * 1e6)


with tempfile.TemporaryDirectory() as scratch:
    cases = pipelines(scratch)
    print(json.dumps({name: microseconds_per_pass(dataset) for name, dataset in cases.items()}))

"""TFRecord files, examples and caches."""

import gzip
import pickle
import shutil

import numpy as np
import pytest
from file_cases import FIXTURES, example, put, serialized_examples
from processes import run_python

import eagerflow as tf


def read(dataset):
    return list(dataset.as_numpy_iterator())


def write(path, records, compression=None):
    with tf.io.TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    return path


def test_we_read_tensorflows_records_and_write_the_same_bytes(tmp_path):
    theirs = FIXTURES / "from_tensorflow.tfrecord.gz"
    assert read(tf.data.TFRecordDataset(theirs, "GZIP")) == serialized_examples(tf)
    ours = write(tmp_path / "ours", serialized_examples(tf))
    assert ours.read_bytes() == gzip.decompress(theirs.read_bytes())


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records_of_any_length_cross_blocks(tmp_path, compression):
    rng = np.random.default_rng(0)
    records = [rng.bytes(size) for size in [0, 700_000, *rng.integers(0, 60, 10_000)]]
    path = write(tmp_path / "données", records, compression)
    assert read(tf.data.TFRecordDataset(path, compression)) == records


def test_damage_comes_after_the_sound_records_and_is_named(tmp_path):
    whole = write(tmp_path / "a", [b"one", b"two"]).read_bytes()
    for content, cause in (whole[:-1], "ends inside"), (whole.replace(b"two", b"tw0"), "checksum"):
        records = iter(tf.data.TFRecordDataset(put(tmp_path, "bad", content)))
        assert next(records) == b"one"
        with pytest.raises(tf.errors.DataLossError, match=f"bad', record 2 .at byte 19.*{cause}"):
            next(records)


def test_wrong_compression_is_named(tmp_path):
    packed = write(tmp_path / "packed", [b"x"], "GZIP")
    for source in tf.data.TFRecordDataset, tf.data.TextLineDataset:
        with pytest.raises(tf.errors.DataLossError, match="packed' is compressed.*'GZIP'"):
            read(source(packed))
    with pytest.raises(tf.errors.DataLossError, match="plain' .* not in the GZIP format"):
        read(tf.data.TFRecordDataset(write(tmp_path / "plain", [b"x"]), "GZIP"))
    with pytest.raises(tf.errors.DataLossError, match="cut short"):
        read(tf.data.TFRecordDataset(put(tmp_path, "cut", packed.read_bytes()[:-4]), "GZIP"))


def test_a_writer_flushes_and_closes(tmp_path):
    writer = tf.io.TFRecordWriter(tmp_path / "a")
    writer.write(b"x")
    writer.flush()
    assert read(tf.data.TFRecordDataset(tmp_path / "a")) == [b"x"]
    writer.close()
    with pytest.raises(tf.errors.FailedPreconditionError, match="closed"):
        writer.write(b"y")


def test_messages_copy_what_they_are_given():
    values = tf.train.Int64List(value=np.arange(2))
    feature = tf.train.Feature(int64_list=values)
    values.value.append(2)
    assert feature.int64_list.value == [0, 1]
    assert feature.float_list.value == [] and feature.WhichOneof("kind") == "int64_list"
    assert pickle.loads(pickle.dumps(feature)) == feature
    feature.ParseFromString(b"")
    assert feature.WhichOneof("kind") is None


def test_a_mapped_parser_runs_on_chunks_and_fails_at_the_bad_element():
    def parse(record):
        return tf.io.parse_single_example(record, {"n": tf.io.FixedLenFeature([], tf.int64)})["n"]

    records = [example(tf, n=n).SerializeToString() for n in ([1], [2], [3, 3], [4])]
    dataset = tf.data.Dataset.from_tensor_slices(records).map(parse)
    assert "on many elements at once" in str(tf.explain(dataset))
    numbers = iter(dataset)
    assert [next(numbers), next(numbers)] == [1, 2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="'n' has 2 values"):
        next(numbers)
    assert next(numbers) == 4


def test_changed_bytes_give_a_result_or_an_error():
    rng = np.random.default_rng(0)
    features = {"i": tf.io.VarLenFeature(tf.int64), "f": tf.io.VarLenFeature(tf.float32)}
    parsers = [
        (serialized_examples(tf)[0], lambda x: tf.io.parse_example([x], features)),
        (serialized_examples(tf)[0], tf.train.SequenceExample.FromString),
        (tf.io.serialize_tensor([["a", "b"]]).numpy(), lambda x: tf.io.parse_tensor(x, tf.string)),
    ]
    for whole, parse in parsers:
        refused = 0
        for _ in range(300):
            changed = bytearray(whole)
            changed[rng.integers(len(whole))] = rng.integers(256)
            try:
                parse(bytes(changed))
            except tf.errors.InvalidArgumentError:
                refused += 1
        assert 0 < refused < 300


def labelled_numbers():
    return tf.data.Dataset.range(3).map(lambda n: {"n": n, "more": (tf.range(n), "text")})


def test_a_cache_file_stands_in_for_its_input(tmp_path):
    calls = []

    def numbers():
        calls.append(1)
        yield from range(600)

    def cached():
        source = tf.data.Dataset.from_generator(numbers, tf.int32, ())
        return source.cache(tmp_path / "cache")

    assert read(cached().repeat(2)) == 2 * list(range(600)) == 2 * read(cached())
    assert len(calls) == 1


def test_a_stored_cache_of_version_1_is_read(tmp_path):
    shutil.copy(FIXTURES / "version1.eagerflow-cache", tmp_path)
    found = read(labelled_numbers().take(0).cache(tmp_path / "version1"))
    assert repr(found) == repr(read(labelled_numbers()))
    with pytest.raises(tf.errors.InvalidArgumentError, match="holds other elements"):
        read(tf.data.Dataset.range(3).cache(tmp_path / "version1"))


def test_an_interrupted_cache_is_not_kept(tmp_path):
    prefix = str(tmp_path / "cache")
    assert read(tf.data.Dataset.range(1000).cache(prefix).take(2)) == [0, 1]
    failing = tf.data.Dataset.range(3).map(lambda n: 6 // (n - 1))
    assert read(failing.cache(prefix).ignore_errors()) == [-6, 6]
    assert not list(tmp_path.iterdir())
    killed = f"for n in tf.data.Dataset.range(10**6).cache({prefix!r}).skip(10**5): os._exit(0)"
    run_python("-c", "import os, eagerflow as tf\n" + killed)
    assert read(tf.data.Dataset.range(4).cache(prefix)) == [0, 1, 2, 3]


def test_a_cache_that_was_cut_short_is_an_error(tmp_path):
    whole = (FIXTURES / "version1.eagerflow-cache").read_bytes()
    put(tmp_path, "cut.eagerflow-cache", whole[:-16])
    with pytest.raises(tf.errors.DataLossError, match="cut short"):
        read(labelled_numbers().cache(tmp_path / "cut"))


@pytest.mark.parametrize(
    ("rows", "parts", "cause"), [(2**40, 1, "is damaged"), (2, -(2**63), "holds other elements")]
)
def test_a_cache_cannot_claim_absurd_counts(tmp_path, rows, parts, cause):
    tensors = tf.constant([rows, 1, parts], tf.int64), tf.zeros([rows, 0])
    records = [tf.io.serialize_tensor(tensor).numpy() for tensor in tensors]
    write(tmp_path / "a.eagerflow-cache", [b"eagerflow-cache 1", *records, b""])
    with pytest.raises(tf.errors.OpError, match=cause):
        next(iter(tf.data.Dataset.from_tensor_slices(tf.zeros([2, 0])).cache(tmp_path / "a")))


def tensor_message(dtype, size, values):
    """`size` is a varint, and `values` the fields that list elements."""
    axis = b"\x12" + bytes([len(size) + 1]) + b"\x08" + size
    return bytes([8, dtype.as_datatype_enum, 0x12, len(axis)]) + axis + values


def test_a_short_list_of_values_is_completed_within_a_limit():
    def parse(dtype, size, values):
        return tf.io.parse_tensor(tensor_message(dtype, size, values), dtype).numpy().tolist()

    assert parse(tf.int32, b"\x07", b"\x38\x01\x38\x02") == [1, 2, 2, 2, 2, 2, 2]
    assert parse(tf.int32, b"\x03", b"") == [0, 0, 0]
    assert parse(tf.string, b"\x03", b"\x42\x02ab") == [b"ab"] * 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="34359738368.*at most 64 MiB"):
        parse(tf.int32, b"\x80\x80\x80\x80\x80\x01", b"")
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 64 MiB"):
        parse(tf.string, b"\x80\x80\x80\x01", b"\x42\x64" + bytes(100))

"""Programs that read and write files, for Eagerflow and for TensorFlow alike.

Each case takes the framework and an empty folder. The conformance run compares what they return.
Running this file with TensorFlow prints fixtures/results.json.
"""

import gzip
import io
import json
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

FIXTURES = Path(__file__).parent / "fixtures"
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return str(path)


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def elements(dataset):
    """Up to the first error, and then its class."""
    found = []
    if (error := outcome(found.extend, iter(dataset))) is not None:
        found.append(error)
    return found


def picture(seed=0, height=13, width=18, channels=3):
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (4, 4, 4), "uint8")).convert(
        {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels]
    )
    return coarse.resize((width, height), Image.Resampling.BILINEAR)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def feature(tf, values):
    if values and isinstance(values[0], bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
    if values and isinstance(values[0], float):
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def example(tf, **features):
    named = {name: feature(tf, values) for name, values in features.items()}
    return tf.train.Example(features=tf.train.Features(feature=named))


def some_examples(tf):
    return [
        example(tf, i=[1, -2], f=[0.5], s=[b"a", b"", b"\xff"], v=[1, 2, 3, 4]),
        example(tf, i=[2**62, 0], s=[b"b"], v=[]),
        example(tf, i=[5, 6], f=[-1.5], other=[1.0], v=[7, 8]),
    ]


def serialized_examples(tf):
    return [each.SerializeToString(deterministic=True) for each in some_examples(tf)]


def parts(parsed):
    return {
        name: (x.indices, x.values, x.dense_shape)
        if hasattr(x, "dense_shape")
        else (x.to_list() if hasattr(x, "to_list") else x)
        for name, x in parsed.items()
    }


@case
def messages(tf, folder):
    built = tf.train.Example()
    built.features.feature["x"].float_list.value.extend([0.1, 2, 1e20])
    text = str(built), str(feature(tf, [b'a\n\xff"']))
    built.features.feature["y"].CopyFrom(feature(tf, [3]))
    again = tf.train.Example.FromString(built.SerializeToString())
    return [
        serialized_examples(tf),
        text,
        again == built,
        list(again.features.feature["x"].float_list.value),
        again.features.feature["y"].WhichOneof("kind"),
        feature(tf, []).SerializeToString(),
        tf.train.Example().SerializeToString(),
        outcome(tf.train.BytesList, value=["text"]),
        outcome(tf.train.Int64List, value=[1.5]),
        outcome(tf.train.Example.FromString, b"\x0a\x09abc"),
    ]


@case
def record_files(tf, folder):
    found = []
    for compression, unpack in ("", bytes), ("GZIP", gzip.decompress), ("ZLIB", zlib.decompress):
        path = folder / f"out{compression}"
        with tf.io.TFRecordWriter(str(path), compression) as writer:
            for record in [*serialized_examples(tf), b""]:
                writer.write(record)
        found += [
            unpack(path.read_bytes()),
            elements(tf.data.TFRecordDataset(str(path), compression)),
        ]
    return found


@case
def stored_record_files(tf, folder):
    return [
        elements(tf.data.TFRecordDataset(str(FIXTURES / f"from_{writer}.tfrecord.gz"), "GZIP"))
        for writer in ("tensorflow", "eagerflow")
    ]


@case
def damaged_record_files(tf, folder):
    whole = gzip.decompress((FIXTURES / "from_tensorflow.tfrecord.gz").read_bytes())
    contents = whole[:-3], whole[:-9] + b"?" + whole[-8:], b"not records at all", b""
    paths = [put(folder, str(i), content) for i, content in enumerate(contents)]
    return [
        [elements(tf.data.TFRecordDataset(path)) for path in [*paths, str(folder / "absent")]],
        elements(tf.data.TFRecordDataset(paths).ignore_errors()),
    ]


@case
def parsing_examples(tf, folder):
    records = serialized_examples(tf)
    spec = {
        "i": tf.io.FixedLenFeature([2, 1], tf.int64),
        "f": tf.io.FixedLenFeature([], tf.float32, 9.0),
        "s": tf.io.VarLenFeature(tf.string),
        "v": tf.io.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "other": tf.io.RaggedFeature(tf.float32),
    }
    wrong = [
        {"f": tf.io.FixedLenFeature([], tf.float32)},
        {"i": tf.io.FixedLenFeature([3], tf.int64)},
        {"i": tf.io.FixedLenFeature([2], tf.float32)},
        {"v": tf.io.FixedLenSequenceFeature([3], tf.int64, True)},
        {"v": tf.io.FixedLenSequenceFeature([2], tf.int64)},
        {"i": tf.io.FixedLenFeature([None], tf.int64)},
        {"i": tf.int64},
        {},
    ]
    dense = {name: spec[name] for name in "if"}
    mapped = tf.data.Dataset.from_tensor_slices(records).map(
        lambda record: tf.io.parse_single_example(record, dense)
    )
    return [
        parts(tf.io.parse_example(records, spec)),
        [parts(tf.io.parse_single_example(record, spec)) for record in records],
        parts(tf.io.parse_example(tf.zeros([0], tf.string), spec)),
        tf.io.parse_single_example(records[0] + records[1], dense),
        elements(mapped.batch(2)),
        [outcome(tf.io.parse_example, records, each) for each in wrong],
        outcome(tf.io.parse_single_example, b"\x0a\x09abc", dense),
    ]


@case
def parsing_sequences(tf, folder):
    steps = {"x": [[1.0, 2.0], [3.0, 4.0]], "w": [[b"a"], [b"b", b"c"]]}
    lists = {k: tf.train.FeatureList(feature=[feature(tf, x) for x in v]) for k, v in steps.items()}
    record = tf.train.SequenceExample(
        context=example(tf, n=[2]).features,
        feature_lists=tf.train.FeatureLists(feature_list=lists),
    ).SerializeToString(deterministic=True)
    parse, fixed = tf.io.parse_single_sequence_example, tf.io.FixedLenSequenceFeature
    spec = {
        "x": fixed([2], tf.float32),
        "w": tf.io.VarLenFeature(tf.string),
        "absent": fixed([], tf.int64, allow_missing=True),
    }
    return [
        record,
        [parts(x) for x in parse(record, {"n": tf.io.FixedLenFeature([], tf.int64)}, spec)],
        outcome(parse, record, None, {"absent": fixed([], tf.int64)}),
        outcome(parse, record, None, {"w": fixed([], tf.string)}),
    ]


@case
def byte_ops(tf, folder):
    dtypes = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
    tensors = [tf.constant(np.arange(6).reshape(2, 3).astype(dtype)) for dtype in dtypes]
    tensors += [tf.constant(["a", ""]), tf.constant(2.5), tf.zeros([0, 2])]
    serialized = [tf.io.serialize_tensor(x) for x in tensors]
    path = str(folder / "new" / "é.bin")
    tf.io.write_file(path, b"\x00\xff")
    return [
        serialized,
        [tf.io.parse_tensor(text, x.dtype) for text, x in zip(serialized, tensors)],
        tf.io.parse_tensor(b"\x08\x03\x12\x04\x12\x02\x08\x03\x3a\x02\x05\x07", tf.int32),
        outcome(tf.io.parse_tensor, serialized[0], tf.float32),
        outcome(tf.io.parse_tensor, b"nonsense", tf.float32),
        tf.io.decode_raw(["abcd", "efgh"], tf.int16),
        tf.io.decode_raw("abcd", tf.int16, little_endian=False),
        tf.io.decode_raw(["ab", "cdefgh"], tf.uint8, fixed_length=4),
        tf.io.decode_raw("", tf.float32),
        outcome(tf.io.decode_raw, ["ab", "c"], tf.uint8),
        outcome(tf.io.decode_raw, "abc", tf.int16),
        [tf.io.encode_base64([b"", b"a", b"ab", b"\xfb\xff\xfe"], pad) for pad in (False, True)],
        [outcome(tf.io.decode_base64, x) for x in ("YQ", "YQ==", "-__-", "+//+", "YWJjZ")],
        tf.io.read_file(path),
        outcome(tf.io.read_file, path + "x"),
        outcome(tf.io.read_file, str(folder)),
    ]


@case
def lines_and_fixed_records(tf, folder):
    first, second = put(folder, "a.txt", b"a\r\n\nb\rc\nd"), put(folder, "b.txt", b"1\n2\n")
    packed = put(folder, "c.gz", gzip.compress(b"x\n") + gzip.compress(b"y\n"))
    listed = tf.data.Dataset.list_files(str(folder / "*.txt"), shuffle=False)
    fixed = put(folder, "fixed", b"HHabcdefF")
    return [
        elements(tf.data.TextLineDataset([first, second])),
        elements(tf.data.TextLineDataset(listed, num_parallel_reads=2)),
        elements(listed.interleave(tf.data.TextLineDataset, cycle_length=2, block_length=2)),
        elements(tf.data.TextLineDataset(packed, "GZIP")),
        elements(tf.data.FixedLengthRecordDataset(fixed, 3, 2, 1)),
        outcome(tf.data.Dataset.list_files, str(folder / "*.none")),
        outcome(tf.data.TextLineDataset, [1, 2]),
    ]


@case
def decoding_csv(tf, folder):
    defaults = [0, 1.5, "none", tf.constant([], tf.int64)]
    good = ['1,2e3,"a,""b""",4', ",,,5", " 7 , -inf , x ,+8", '"9","1e99","",1']
    bad = [
        "1,2,a,",
        "1,2,a",
        "1,2,a,4,5",
        "1.5,2,a,4",
        '1,2,a"b,4',
        '1,2,"a"b,4',
        "3000000000,2,a,4",
    ]
    rows = tf.data.Dataset.from_tensor_slices(["1,2", "3,4", "x,6", "7,8"])
    return [
        tf.io.decode_csv(good, defaults),
        [outcome(tf.io.decode_csv, record, defaults) for record in bad],
        tf.io.decode_csv('a";NA;3', ["", 2.0], ";", False, "NA", [0, 1]),
        elements(rows.map(lambda row: tf.stack([*tf.io.decode_csv(row, [0.0, 0.0]), 1.0]))),
    ]


@case
def csv_files(tf, folder):
    text = b'id,size,name,big\r\n1,0.5,"a\nb",3000000000\r\n2,,"say ""hi""",1\r\n3,7,,2'
    path = put(folder, "a.csv", text)
    read, make = tf.data.experimental.CsvDataset, tf.data.experimental.make_csv_dataset
    once = {"num_epochs": 1, "shuffle": False}
    return [
        elements(read(path, [tf.int32, -1.0, "", tf.int64], header=True)),
        elements(read(path, [tf.int32, tf.float32], header=True, select_cols=[0, 1])),
        elements(read(path, [tf.float32], header=True, select_cols=[1]).ignore_errors()),
        elements(read(path, [0, 0.0], header=True, exclude_cols=[2, 3])),
        elements(read(put(folder, "one.csv", b"1\n\n3\n"), [-1])),
        elements(make(path, 2, **once)),
        elements(make(path, 2, label_name="id", select_columns=["name", 0], **once)),
        elements(make(path, 2, shuffle=False).take(3)),
        outcome(make, path, 2, label_name="absent"),
    ]


@case
def decoding_png(tf, folder):
    images = [picture(channels=count) for count in (1, 2, 3, 4)]
    images += [picture().quantize(16), picture(channels=4).quantize(16), picture().convert("1")]
    images.append(Image.fromarray(np.arange(0, 60000, 5000, "uint16").reshape(3, 4)))
    files = [encoded(image, "png") for image in images]
    return [
        [[tf.io.decode_png(file, channels) for channels in (0, 1, 3, 4)] for file in files],
        [tf.io.decode_png(file, dtype=tf.uint16) for file in files],
        [tf.io.decode_image(file, dtype=tf.float32) for file in files],
        [outcome(tf.io.decode_png, bad) for bad in (files[2][:70], b"", b"plain text")],
    ]


@case
def decoding_jpeg(tf, folder):
    image = picture(height=40, width=50)
    files = [encoded(image.convert(mode), "jpeg") for mode in ("RGB", "L", "CMYK")]
    files.append(encoded(image, "jpeg", progressive=True))
    options = {"ratio": 4}, {"fancy_upscaling": False}, {"dct_method": "INTEGER_ACCURATE"}
    return [
        [[tf.io.decode_jpeg(file, channels) for channels in (0, 3)] for file in files],
        tf.io.decode_jpeg(files[0], 1),
        [tf.io.decode_jpeg(files[0], **each) for each in options],
        [tf.io.decode_image(files[0], dtype=dtype) for dtype in (tf.uint8, tf.uint16, tf.float32)],
        tf.io.decode_jpeg(encoded(image, "png")),
        outcome(tf.io.decode_jpeg, files[0][:-100]),
        outcome(tf.io.decode_jpeg, files[0], ratio=3),
    ]


@case
def decoding_gif_and_bmp(tf, folder):
    animation = encoded(picture(0), "gif", save_all=True, append_images=[picture(1)])
    still = encoded(picture(height=20), "gif", interlace=True)
    return [
        tf.io.decode_gif(animation),
        [tf.io.decode_image(file) for file in (animation, still)],
        tf.io.decode_image(animation, 3, expand_animations=False),
        tf.io.decode_png(still),
        outcome(tf.io.decode_png, animation),
        outcome(tf.io.decode_gif, still[:-40]),
        [tf.io.decode_bmp(encoded(picture(channels=1), "bmp"), count) for count in (0, 3)],
        [tf.io.decode_bmp(encoded(picture(), "bmp"), count) for count in (0, 4)],
        outcome(tf.io.decode_bmp, encoded(picture(), "bmp")[:-20]),
    ]


@case
def encoding_images(tf, folder):
    def reread(file):
        return np.asarray(Image.open(io.BytesIO(file.numpy())))

    pixels = np.asarray(picture())
    options = {}, {"quality": 30, "progressive": True}, {"chroma_downsampling": False}
    return [
        [reread(tf.io.encode_jpeg(pixels, **each)) for each in options],
        [reread(tf.io.encode_png(np.asarray(picture(channels=4))[..., :n])) for n in (1, 2, 3, 4)],
        reread(tf.io.encode_png(pixels[..., :1].astype("uint16") * 200)),
        tf.io.encode_png(np.stack([pixels, pixels])).shape.as_list(),
        outcome(tf.io.encode_jpeg, pixels[..., :2]),
    ]


def image_folder(folder):
    for i in range(7):
        kind = ("png", "jpeg", "bmp")[i % 3]
        name = f"{('cat', 'dog')[i % 2]}/{'deep/' * (i == 4)}{i}.{kind}"
        put(folder, name, encoded(picture(i, 10 + i, 16), kind))
    return str(folder)


@case
def image_folders(tf, folder):
    def load(**options):
        return tf.keras.utils.image_dataset_from_directory(
            folder, image_size=(6, 8), batch_size=4, verbose=False, **{"shuffle": False, **options}
        )

    image_folder(folder)
    options = [
        {},
        {"label_mode": "categorical", "class_names": ["dog", "cat"], "interpolation": "nearest"},
        {"label_mode": "binary", "crop_to_aspect_ratio": True},
        {"labels": None, "pad_to_aspect_ratio": True},
        {"labels": list(range(7)), "data_format": "channels_first"},
    ]
    split = load(shuffle=True, seed=3, validation_split=0.3, subset="both")
    return [
        [elements(load(**each)) for each in options],
        [[Path(path).name for path in part.file_paths] for part in split],
        split[0].class_names,
        [spec.shape.as_list() for spec in load().element_spec],
        outcome(load, shuffle=True, validation_split=0.3, subset="training"),
    ]


@case
def text_folders(tf, folder):
    for i in range(5):
        put(folder, f"{('neg', 'pos')[i % 2]}/{i}.txt", f"review {i}\né".encode())
    load = tf.keras.utils.text_dataset_from_directory
    return [
        elements(load(str(folder), batch_size=size, max_length=most, shuffle=False, verbose=False))
        for size, most in ((2, None), (None, 4))
    ]


@case
def pillow_images(tf, folder):
    utils, path = tf.keras.utils, put(folder, "a.png", encoded(picture(channels=4), "png"))
    options = {}, {"color_mode": "grayscale"}, {"target_size": (5, 9), "keep_aspect_ratio": True}
    values = np.random.default_rng(0).normal(size=(4, 5, 3))
    utils.save_img(str(folder / "b.png"), values)
    return [
        [utils.img_to_array(utils.load_img(path, **each)) for each in options],
        np.asarray(utils.array_to_img(values[..., :1])),
        np.asarray(Image.open(folder / "b.png")),
    ]


@case
def image_generators(tf, folder):
    make = tf.keras.preprocessing.image.ImageDataGenerator
    x = np.stack([np.asarray(picture(i), "float32") for i in range(5)])
    options = [
        {"rescale": 1 / 255},
        {"horizontal_flip": True, "vertical_flip": True, "channel_shift_range": 30},
        {"brightness_range": (0.5, 1.5)},
        {"samplewise_center": True, "samplewise_std_normalization": True},
        {"featurewise_center": True, "featurewise_std_normalization": True},
    ]
    found = []
    for each in options:
        generator = make(**each)
        generator.fit(x)
        batches = generator.flow(x, np.arange(5), 3, seed=1)
        found.append([next(batches) for _ in range(3)])
    files = make(validation_split=0.4).flow_from_directory(
        image_folder(folder), (6, 8), batch_size=3, seed=2, subset="training"
    )
    return [found, files[0], files[1], files.filenames, files.classes, files.class_indices]


# The other cases' pixels depend on the version of Pillow that encodes them.
STORED = [name for name in CASES if not re.search("image|png|jpeg|gif", name)]


def described(value):
    """What JSON can hold."""
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if hasattr(value, "numpy"):
        return f"{value.dtype.name} {value.shape.as_list()} {np.asarray(value.numpy()).tolist()}"
    return repr(value)


def stored_form(tf, name):
    with tempfile.TemporaryDirectory() as folder:
        return described(CASES[name](tf, Path(folder)))


if __name__ == "__main__":
    import tensorflow

    rows = (f'"{name}": {json.dumps(stored_form(tensorflow, name))}' for name in STORED)
    print("{\n" + ",\n".join(rows) + "\n}")

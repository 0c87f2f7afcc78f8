"""Image files, folders of them, and ImageDataGenerator."""

import io
import struct
import zlib

import numpy as np
import pytest
from file_cases import encoded, image_folder, picture, put
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import eagerflow as tf

ImageDataGenerator = tf.keras.preprocessing.image.ImageDataGenerator


def test_folders_as_people_save_them(tmp_path):
    grey = picture(channels=1)
    for i, (mode, kind) in enumerate(
        [(mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")]
        + [("L", "bmp"), ("RGB", "bmp"), ("P", "gif")]
    ):
        put(tmp_path, f"chät/图{i}.{kind.upper()}", encoded(grey.convert(mode), kind))
    put(tmp_path, "chät/really a png.jpg", encoded(grey, "png"))
    for stray in "chät/Thumbs.db", "chät/._0.png", "__MACOSX/0.png", ".cache/0.png", "top.png":
        put(tmp_path, stray, b"stray")
    for mode, channels in ("grayscale", 1), ("rgb", 3), ("rgba", 4):
        dataset = tf.keras.utils.image_dataset_from_directory(
            tmp_path, color_mode=mode, image_size=(13, 18)
        )
        ((images, labels),) = dataset
        assert dataset.class_names == ["chät"] and labels.numpy().tolist() == [0] * 9
        expected = np.dstack([grey, grey, grey, np.full((13, 18), 255)])[..., :channels]
        assert_allclose(images, np.broadcast_to(expected, images.shape), atol=1)


def test_a_palette_bmp_keeps_its_colours():
    image = picture().quantize(200)
    for channels in 0, 3:
        assert_array_equal(tf.io.decode_bmp(encoded(image, "bmp"), channels), image.convert("RGB"))


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "bmp"])
def test_a_damaged_image_is_named(tmp_path, kind):
    whole = encoded(picture(height=64, width=64), kind)
    path = put(tmp_path, f"class/cut.{kind}", whole[: len(whole) * 3 // 4])
    named = f"cut.{kind}' is a damaged .*{kind.upper()} image"
    own = tf.data.Dataset.list_files(path).map(lambda x: tf.io.decode_image(tf.io.read_file(x)))
    assert "runs as a graph" in str(tf.explain(own))
    for dataset in own, tf.keras.utils.image_dataset_from_directory(tmp_path):
        with pytest.raises(tf.errors.InvalidArgumentError, match=named):
            list(dataset)


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "bmp"])
def test_changed_bytes_give_an_image_or_an_error(kind):
    rng, whole, refused = np.random.default_rng(0), encoded(picture(), kind), 0
    for _ in range(200):
        changed = bytearray(whole)
        changed[rng.integers(min(len(whole), 1000))] ^= 1 << rng.integers(8)
        try:
            assert tf.io.decode_image(bytes(changed), 3).shape[-1] == 3
        except tf.errors.InvalidArgumentError:
            refused += 1
    assert refused > 0


def test_a_truncated_jpeg_is_recovered_on_request():
    whole = encoded(picture(height=200, width=64), "jpeg")
    recovered = tf.io.decode_jpeg(whole[:-200], try_recover_truncated=True, acceptable_fraction=0.3)
    assert recovered.shape == (200, 64, 3)
    assert_array_equal(recovered[:32], tf.io.decode_jpeg(whole)[:32])


@pytest.mark.parametrize(
    ("side", "cause"), [(60000, "too large: 60000 x 60000"), (9000, "cut short")]
)
def test_a_header_that_claims_too_many_pixels_is_refused(side, cause):
    jpeg, png, gif, bmp = (bytearray(encoded(picture(), x)) for x in ("jpeg", "png", "gif", "bmp"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into("<HH", gif, 6, side, side)
    struct.pack_into("<II", bmp, 18, side, side)
    for file in jpeg, png, gif, bmp:
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            tf.io.decode_image(bytes(file))


@pytest.mark.parametrize("kind", ["png", "gif", "jpeg"])
def test_a_blank_image_at_the_best_compression_is_believed(kind):
    file = io.BytesIO()
    Image.new("L", (2100, 2100)).save(file, kind, optimize=True, progressive=True)
    assert tf.io.decode_image(file.getvalue(), 1, expand_animations=False).shape == (2100, 2100, 1)


def test_an_animation_is_measured_before_it_is_drawn():
    frame = b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    start = b"GIF89a" + struct.pack("<HH", 2000, 2000) + b"\x80\0\0" + bytes(6)
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large.* 45 frames"):
        tf.io.decode_gif(start + frame * 50 + b";")
    with pytest.raises(tf.errors.InvalidArgumentError, match="damaged GIF"):
        tf.io.decode_gif(start + frame.replace(b"\1\0\1", b"\xff\0\1") * 40 + b";")


def test_a_jpeg_of_endless_scans_is_refused():
    file = tf.io.encode_jpeg(np.zeros((8, 8, 1), "uint8"), progressive=True).numpy()
    last_scan = file[file.rindex(b"\xff\xda") : -2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="over 500 scans"):
        tf.io.decode_jpeg(file[:-2] + last_scan * 500 + file[-2:])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_is_lossless(dtype, channels):
    pixels = np.random.default_rng(0).integers(0, 65536, (5, 7, channels)).astype(dtype)
    assert_array_equal(tf.io.decode_png(tf.io.encode_png(pixels), dtype=dtype), pixels)


def test_jpeg_is_nearly_lossless():
    pixels = np.asarray(picture(height=200, width=300))
    assert_allclose(tf.io.decode_jpeg(tf.io.encode_jpeg(pixels)), pixels.astype(int), atol=8)


def test_affine_transforms():
    x = np.arange(9, dtype="float32").reshape(3, 3, 1)
    transform = ImageDataGenerator().apply_transform
    assert_allclose(transform(x, {"theta": 90}), np.rot90(x), atol=1e-5)
    assert_allclose(transform(x, {"tx": 1})[0, :, 0], [1, 2, 2])
    assert_allclose(transform(x, {"zy": 0.5})[:, 0, 0], [1.5, 3, 4.5])


def test_generators_with_one_seed_transform_alike():
    x = np.random.default_rng(0).random((4, 6, 6, 1))
    generator = ImageDataGenerator(rotation_range=30, zoom_range=0.2, horizontal_flip=True)
    images, masks = (next(generator.flow(x * scale, seed=1)) for scale in (1, 2))
    assert_allclose(2 * images, masks)
    assert not np.allclose(np.sort(images, None), np.sort(x, None))


def test_a_model_trains_on_a_flow(tmp_path):
    batches = ImageDataGenerator(rescale=1 / 255).flow_from_directory(
        image_folder(tmp_path), (4, 4), batch_size=4, class_mode="sparse", seed=0
    )
    model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(2, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(batches, epochs=2, verbose=0)
    assert model.optimizer.iterations == 4


def test_a_flow_from_a_table(tmp_path):
    frame = {
        "filename": ["cat/0.png", "absent.png", "dog/1.jpeg"],
        "class": [["b", "a"], "c", "b"],
        "age": [1.5, 2.5, 3.5],
    }
    flow = ImageDataGenerator().flow_from_dataframe
    with pytest.warns(UserWarning, match="absent.png"):
        tags = flow(frame, image_folder(tmp_path), shuffle=False)
        ages = flow(frame, tmp_path, y_col="age", class_mode="raw", shuffle=False)
    assert tags.class_indices == {"a": 0, "b": 1}
    assert tags[0][1].tolist() == [[1, 1], [0, 1]] and ages[0][1].tolist() == [1.5, 3.5]

"""Finite differences for the image ops whose results are always float32."""

import numpy as np
import pytest

import eagerflow as tf

METHODS = "bilinear nearest bicubic area lanczos3 lanczos5 gaussian mitchellcubic"
OTHER = np.random.default_rng(1).uniform(size=(2, 5, 6, 3)).astype("float32")
BOXES = [[0.1, 0.2, 0.8, 0.9], [0.9, -0.3, 0.25, 1.2]]
SKEW = [0.9, 0.1, 0.3, -0.2, 1.1, 0.4, 0.01, 0.0]
OPS = {
    **{
        f"resize-{method}-{antialias}": lambda x, m=method, a=antialias: tf.image.resize(
            x, [3, 7], m, antialias=a
        )
        for method in METHODS.split()
        for antialias in (False, True)
    },
    "resize_with_pad": lambda x: tf.image.resize_with_pad(x, 4, 9),
    "crop_and_resize": lambda x: tf.image.crop_and_resize(x, BOXES, [1, 0], [3, 4]),
    "crops of one image": lambda x: tf.image.crop_and_resize(x, BOXES * 2, [1] * 4, [3, 4]),
    "affine_transform": lambda x: tf.keras.ops.image.affine_transform(x, [SKEW] * 2),
    "yuv_to_rgb": tf.image.yuv_to_rgb,
    "yiq_to_rgb": tf.image.yiq_to_rgb,
    "per_image_standardization": tf.image.per_image_standardization,
    "psnr": lambda x: tf.image.psnr(x, OTHER, 1.0),
    "ssim": lambda x: tf.image.ssim(x, OTHER, 1.0, filter_size=3),
}


@pytest.mark.parametrize("name", OPS)
def test_the_gradient_is_the_slope(name):
    op, rng, step = OPS[name], np.random.default_rng(0), 5e-3
    x = tf.constant(rng.uniform(size=OTHER.shape), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        result = op(x)
    weights = rng.normal(size=result.shape).astype("float32")
    gradient = tape.gradient(result, x, tf.constant(weights)).numpy()
    for direction in rng.normal(size=(3, *OTHER.shape)).astype("float32"):
        change = op(x + step * direction) - op(x - step * direction)
        slope = np.sum(change.numpy() * weights) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=5e-3, abs=1e-3)

"""The differentiable image ops. spelling_calls.txt compares their options with TensorFlow."""

import colorsys

import numpy as np
from op_table import Row, between

import eagerflow as tf

pixels = between(0.1, 0.9)
IMAGES = [(pixels(2, 5, 6, 3),), (pixels(4, 3, 3),)]
PAIRS = [(pixels(2, 5, 6, 3), pixels(2, 5, 6, 3))]
WHOLE_IMAGE = (-3, -2, -1)
LUMA = np.array([0.299, 0.587, 0.114])


def with_arguments(*arguments):
    return [(*case, *arguments) for case in IMAGES]


def each_pixel(convert):
    return lambda x: np.apply_along_axis(lambda pixel: convert(*pixel), -1, x)


to_hsv, from_hsv = each_pixel(colorsys.rgb_to_hsv), each_pixel(colorsys.hsv_to_rgb)


def adjust_hue(x, delta):
    return from_hsv((to_hsv(x) + [delta, 0, 0]) % 1)


def adjust_contrast(x, factor):
    mean = x.mean((-3, -2), keepdims=True)
    return (x - mean) * factor + mean


def standardized(x):
    return (x - x.mean(WHOLE_IMAGE, keepdims=True)) / x.std(WHOLE_IMAGE, keepdims=True)


def total_variation(x):
    return sum(np.abs(np.diff(x, axis=axis)).sum(WHOLE_IMAGE) for axis in (-3, -2))


def ssim(a, b, peak, size):
    taps = np.exp(-((np.arange(size) - size // 2) ** 2) / (2 * 1.5**2))
    window = np.outer(taps, taps) / taps.sum() ** 2

    def blur(x):
        return (np.lib.stride_tricks.sliding_window_view(x, window.shape, (1, 2)) * window).sum(
            (-2, -1)
        )

    c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2
    product, squares = 2 * blur(a) * blur(b), blur(a) ** 2 + blur(b) ** 2
    structure = (2 * blur(a * b) - product + c2) / (blur(a * a + b * b) - squares + c2)
    return ((product + c1) / (squares + c1) * structure).mean(WHOLE_IMAGE)


def interpolation(places, size, radius=1):
    """A row of weights for each place, under a triangle of that radius."""
    weights = np.maximum(1 - np.abs(places[:, None] - np.arange(size)) / radius, 0)
    return weights / weights.sum(1, keepdims=True)


def resize(x, size, method="bilinear", antialias=False):
    def weights(old, new):
        centres = (np.arange(new) + 0.5) * old / new
        if method == "nearest":
            return np.eye(old)[centres.astype(int)]
        return interpolation(centres - 0.5, old, max(old / new, 1) if antialias else 1)

    rows, columns = map(weights, x.shape[-3:-1], size)
    return np.einsum("ah,bw,...hwc->...abc", rows, columns, x)


def crop_and_resize(x, boxes, indices, size):
    def weights(ends, old, new):
        return interpolation(np.linspace(*ends, new) * (old - 1), old)

    crops = []
    for box, index in zip(boxes, indices, strict=True):
        rows, columns = map(weights, (box[::2], box[1::2]), x.shape[1:3], size)
        crops.append(np.einsum("ah,bw,hwc->abc", rows, columns, x[index]))
    return np.stack(crops)


def padded(x, top, left, height, width):
    result = np.zeros((*x.shape[:-3], height, width, x.shape[-1]))
    result[..., top : top + x.shape[-3], left : left + x.shape[-2], :] = x
    return result


def patches(x, *_):
    return np.concatenate([x[:, i : i + 4, j : j + 5] for i in (0, 1) for j in (0, 1)], -1)


def differences(x):
    return [np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in (1, 2)]


def sobel(x):
    framed = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3, 3), (1, 2))
    down = np.outer([-1, 0, 1], [1, 2, 1])
    return np.einsum("...ij,kij->...k", windows, [down, down.T])


def row(name, reference, cases=IMAGES, **options):
    return Row(f"image.{name}", reference, cases, unknown="batch", **options)


def float32_row(name, reference, cases, **options):
    """Finite differences need float64, so test_image_gradients.py checks these gradients."""
    return row(name, reference, cases, dtypes=["float32"], derivatives=0, **options)


ROWS = [
    row("flip_left_right", lambda x: x[..., ::-1, :]),
    row("image_gradients", differences, [(pixels(2, 5, 6, 3),)]),
    row("sobel_edges", sobel, [(pixels(2, 5, 6, 3),)]),
    row("flip_up_down", lambda x: x[..., ::-1, :, :]),
    row("transpose", lambda x: np.swapaxes(x, -3, -2)),
    row("rot90", lambda x, k: np.rot90(x, k, (-3, -2)), with_arguments(3)),
    row("crop_to_bounding_box", lambda x, *_: x[..., 1:3, 0:2, :], with_arguments(1, 0, 2, 2)),
    row("pad_to_bounding_box", padded, with_arguments(1, 2, 7, 9)),
    row("central_crop", lambda x, _: x[:, 1:3, 2:6], [(pixels(2, 4, 8, 3), 0.5)]),
    row(
        "resize_with_crop_or_pad",
        lambda x, *_: padded(x[:, 1:4], 0, 1, 3, 8),
        [(pixels(2, 5, 6, 3), 3, 8)],
    ),
    row(
        "extract_patches",
        patches,
        [(pixels(2, 5, 6, 3), [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID")],
    ),
    row("adjust_brightness", np.add, with_arguments(0.25)),
    row("adjust_contrast", adjust_contrast, with_arguments(1.5)),
    row("adjust_gamma", lambda x, gamma, gain: gain * x**gamma, with_arguments(1.5, 0.5)),
    row("adjust_hue", adjust_hue, with_arguments(0.25)),
    row("adjust_saturation", lambda x, k: from_hsv(to_hsv(x) * [1, k, 1]), with_arguments(0.5)),
    float32_row("per_image_standardization", standardized, IMAGES),
    row("rgb_to_hsv", to_hsv),
    row("hsv_to_rgb", from_hsv),
    row("rgb_to_grayscale", lambda x: x @ [[0.2989], [0.587], [0.114]]),
    row("grayscale_to_rgb", lambda x: x.repeat(3, -1), [(pixels(2, 3, 4, 1),)]),
    row("rgb_to_yuv", lambda x: x @ LUMA, call=lambda x: tf.image.rgb_to_yuv(x)[..., 0]),
    row("rgb_to_yiq", lambda x: x @ LUMA, call=lambda x: tf.image.rgb_to_yiq(x)[..., 0]),
    row("total_variation", total_variation),
    float32_row(
        "psnr",
        lambda a, b, _: -10 * np.log10(((a - b) ** 2).mean(WHOLE_IMAGE)),
        [(*PAIRS[0], 1.0)],
    ),
    float32_row("ssim", ssim, [(*PAIRS[0], 1.0, 3)]),
    *(
        float32_row("resize", resize, with_arguments([3, 7]), options=options)
        for options in ({}, {"antialias": True}, {"method": "nearest"})
    ),
    float32_row(
        "crop_and_resize",
        crop_and_resize,
        [(pixels(2, 5, 6, 3), [[0.1, 0.2, 0.8, 0.9], [0.9, 0.0, 0.25, 0.5]], [1, 0], [3, 4])],
    ),
]

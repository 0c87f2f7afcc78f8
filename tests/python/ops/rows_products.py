"""Matrix products and convolutions."""

import functools

import numpy as np
from op_table import FLOATS, INTEGERS, Row, normal


def matmul(a, b, transpose_a=False, transpose_b=False):
    return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)


def spatial(values, axes, channels_first):
    values = [1] if values is None else [values] if isinstance(values, int) else list(values)
    if len(values) == axes + 2:
        return values[2:] if channels_first else values[1:-1]
    return values * (axes // len(values))


def taps(sizes, window, strides, padding, data_format, dilations):
    """The padding of a channels-last input, and for each tap the slice of it that the tap reads."""
    first = bool(data_format) and data_format.startswith("NC")
    strides, dilations = (spatial(values, len(window), first) for values in (strides, dilations))
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations, strict=True)]
    if padding == "SAME":
        lacking = [
            max((-(-size // stride) - 1) * stride + span - size, 0)
            for size, stride, span in zip(sizes, strides, spans, strict=True)
        ]
        pairs = [(total // 2, total - total // 2) for total in lacking]
    else:
        pairs = (
            [(0, 0)] * len(window) if padding == "VALID" else spatial(padding, len(window), first)
        )
    reaches = [n + sum(pair) - span + 1 for n, pair, span in zip(sizes, pairs, spans, strict=True)]
    slices = {
        tap: (
            slice(None),
            *(
                slice(t * dilation, t * dilation + reach, stride)
                for t, dilation, reach, stride in zip(tap, dilations, reaches, strides, strict=True)
            ),
        )
        for tap in np.ndindex(*window)
    }
    return [(0, 0), *pairs, (0, 0)], slices, 1 if first else -1


def convolution(x, filters, strides=None, padding="VALID", data_format=None, dilations=None):
    *window, group_channels, outputs = filters.shape
    if x.ndim > filters.ndim:
        return np.stack([convolution(item, filters, strides, padding) for item in x])
    sizes = x.shape[2:] if (data_format or "").startswith("NC") else x.shape[1:-1]
    pairs, slices, channel_axis = taps(sizes, window, strides, padding, data_format, dilations)
    x = np.pad(np.moveaxis(x, channel_axis, -1), pairs)
    groups = x.shape[-1] // group_channels
    parts = [
        sum(group[where] @ weights[tap] for tap, where in slices.items())
        for group, weights in zip(
            np.split(x, groups, -1), np.split(filters, groups, -1), strict=True
        )
    ]
    return np.moveaxis(np.concatenate(parts, -1), -1, channel_axis)


def transposed(y, filters, shape, strides, padding="SAME", data_format=None, dilations=None):
    sizes = shape[2:] if (data_format or "").startswith("NC") else shape[1:-1]
    window = filters.shape[:-2]
    pairs, slices, channel_axis = taps(sizes, window, strides, padding, data_format, dilations)
    x = np.pad(np.zeros((len(y), *sizes, filters.shape[-2])), pairs)
    for tap, where in slices.items():
        x[where] += np.moveaxis(y, channel_axis, -1) @ filters[tap].T
    inside = tuple(slice(a, n - b) for n, (a, b) in zip(x.shape, pairs, strict=True))
    return np.moveaxis(x[inside], -1, channel_axis)


def depthwise(x, filters, *arguments):
    return convolution(x, filters.reshape(*filters.shape[:2], 1, -1), *arguments)


def tensors(*cases):
    """Each leading tuple in a case is the shape of a tensor."""
    return [
        tuple(normal(*item) if isinstance(item, tuple) else item for item in case) for case in cases
    ]


product = functools.partial(Row, derivatives=2, slack=3)
EXPLICIT = [[0, 0], [3, 0], [1, 4], [0, 0]]

ROWS = [
    product(
        "matmul",
        matmul,
        tensors(
            ((1, 1), (1, 1)),
            ((13, 7), (7, 37)),
            ((7, 13), (7, 1), True),
            ((13, 35), (67, 35), False, True),
            ((7, 13), (19, 7), True, True),
            ((0, 3), (3, 5)),
            ((3, 0), (0, 5)),
            ((2, 5, 7), (7, 3)),
            ((2, 5, 7), (3, 7), False, True),
            ((2, 7, 5), (7, 3), True),
            ((5, 7), (3, 7, 2)),
            ((2, 1, 5, 7), (3, 4, 7), False, True),
            ((0, 5, 7), (1, 7, 3)),
        ),
        dtypes=(*FLOATS, *INTEGERS, "float16", "int8"),
    ),
    product(
        "linalg.matvec",
        lambda a, b, transpose_a=False: matmul(a, b[..., None], transpose_a)[..., 0],
        tensors(((5, 37), (37,)), ((2, 7, 5), (2, 7), True), ((5, 7), (3, 7))),
    ),
    product(
        "tensordot",
        np.tensordot,
        tensors(
            ((2, 3, 5), (5, 7), 1),
            ((2, 3, 5), (3, 5, 2, 2), 2),
            ((3,), (2, 5), 0),
            ((7,), (7,), 1),
            ((2, 3, 5), (5, 7, 2), [[0, -1], [2, 0]]),
            ((5, 3), (7, 5), [0, 1]),
            ((2, 0), (0, 3), 1),
        ),
    ),
    product(
        "einsum",
        np.einsum,
        tensors(
            ("ij,jk->ik", (3, 5), (5, 7)),
            ("ji, kj", (5, 3), (7, 5)),
            ("bqhd,bkhd->bhqk", (2, 3, 2, 5), (2, 4, 2, 5)),
            ("abc,cde->abde", (2, 3, 5), (5, 2, 3)),
            ("...ij,...jk->...ik", (2, 1, 3, 5), (4, 5, 2)),
            ("i,i->", (7,), (7,)),
            ("i,j->ji", (3,), (5,)),
            ("ij,ij->ij", (3, 5), (3, 5)),
            ("iji->j", (3, 2, 3)),
            ("ij->ji", (3, 5)),
            ("ab,bc,cd,e->d", (2, 3), (3, 4), (4, 5), (2,)),
        ),
    ),
    product(
        "nn.conv1d",
        convolution,
        tensors(
            ((2, 19, 3), (4, 3, 17), 1, "SAME"),
            ((2, 19, 9), (3, 9, 5), 3, "VALID"),
            ((2, 3, 19), (3, 3, 5), 1, "SAME", "NCW", 4),
        ),
    ),
    product(
        "nn.conv2d",
        convolution,
        tensors(
            ((2, 9, 21, 1), (5, 5, 1, 6), 1, "SAME"),
            ((3, 12, 11, 9), (5, 5, 9, 19), 2, "SAME"),
            ((2, 3, 3, 11), (5, 5, 11, 3), [1, 2, 2, 1], "SAME"),
            ((2, 7, 8, 9), (1, 1, 9, 5), [2, 3], "VALID"),
            ((2, 7, 8, 6), (2, 3, 2, 9), 1, EXPLICIT, "NHWC", [2, 1]),
            ((2, 3, 7, 8), (3, 2, 3, 5), [1, 1, 2, 1], "SAME", "NCHW"),
            ((2, 2, 5, 5, 3), (3, 3, 3, 2), 1, "VALID"),
            ((0, 5, 5, 3), (3, 3, 3, 2), 1, "SAME"),
            ((1, 2, 5, 3), (3, 3, 3, 2), 1, "VALID"),
        ),
        dtypes=(*FLOATS, "float16", "int32"),
    ),
    # These take Winograd's algorithm, whose errors are relative to the largest result.
    product(
        "nn.convolution",
        convolution,
        tensors(((2, 8, 11, 17), (3, 3, 17, 19), 1, "SAME"), ((2, 13, 9, 16), (3, 3, 16, 33))),
        slack=10,
    ),
    product(
        "nn.conv3d",
        convolution,
        tensors(
            ((2, 4, 5, 6, 3), (2, 3, 2, 3, 5), [1, 1, 2, 1, 1], "SAME"),
            ((1, 4, 5, 6, 9), (3, 3, 3, 9, 2), [1, 1, 1, 1, 1], "VALID"),
        ),
    ),
    product(
        "nn.atrous_conv2d",
        lambda x, filters, rate, padding: convolution(x, filters, 1, padding, None, rate),
        tensors(((2, 9, 7, 3), (3, 3, 3, 5), 2, "SAME")),
    ),
    product(
        "nn.depthwise_conv2d",
        depthwise,
        tensors(
            ((2, 7, 9, 19), (3, 3, 19, 1), [1, 1, 1, 1], "SAME"),
            ((2, 7, 9, 3), (3, 2, 3, 2), [1, 2, 2, 1], "VALID"),
            ((2, 3, 7, 9), (3, 2, 3, 2), [1, 1, 1, 1], "SAME", "NCHW", [2, 2]),
        ),
    ),
    product(
        "nn.separable_conv2d",
        lambda x, each, mix, *arguments: convolution(depthwise(x, each, *arguments), mix),
        tensors(((2, 7, 9, 3), (3, 3, 3, 2), (1, 1, 6, 5), [1, 2, 2, 1], "SAME")),
    ),
    product(
        "nn.conv1d_transpose",
        transposed,
        tensors(
            ((2, 5, 3), (4, 7, 3), [2, 10, 7], 2), ((2, 3, 3), (2, 5, 3), [2, 9, 5], 3, "VALID")
        ),
    ),
    product(
        "nn.conv2d_transpose",
        transposed,
        tensors(
            ((2, 4, 5, 19), (5, 5, 1, 19), [2, 8, 9, 1], 2),
            ((2, 4, 5, 3), (3, 3, 17, 3), [-1, 9, 12, 17], 2, "VALID"),
            ((2, 3, 4, 5), (3, 2, 2, 3), [2, 2, 4, 5], 1, "SAME", "NCHW", 2),
            ((0, 4, 5, 3), (3, 3, 2, 3), [0, 4, 5, 2], 1),
        ),
    ),
    product(
        "nn.conv3d_transpose",
        transposed,
        tensors(((2, 2, 3, 2, 3), (3, 2, 3, 5, 3), [2, 4, 5, 4, 5], 2)),
    ),
    product(
        "nn.conv_transpose", transposed, tensors(((2, 4, 3, 5), (3, 3, 2, 5), [2, 7, 6, 2], 2))
    ),
]

"""Where Eagerflow differs from TensorFlow on purpose, and why.

A pattern is searched for in a finding, which reads "suite: case / field: what differs".
"""

import re
from typing import NamedTuple


class Difference(NamedTuple):
    pattern: str
    reason: str


DIFFERENCES = [
    # Ops
    Difference(
        r"^ops: array pad\++ / \w+ \d+ gradient / 1:",
        "The padding value has a gradient here, and none in TensorFlow.",
    ),
    Difference(
        r"^ops: reduce math.cumprod / \w+ \d+ gradient .* expected 0\.0$",
        "At a zero factor TensorFlow gives 0. Ours agrees with finite differences.",
    ),
    Difference(
        r"^ops: products nn.conv2d / \w+ 8 gradient / 1:",
        "For an empty output, TensorFlow leaves the filter's gradient uninitialised.",
    ),
    Difference(
        r"^ops: neural nn.softmax_cross_entropy_with_logits / \w+ \d+ gradient / 1:",
        "TensorFlow's gradient is right only if the labels add up to 1. Ours is for any labels.",
    ),
    # Signatures
    Difference(
        r"^signatures: tf.data.Dataset / variant_tensor:",
        "There are no variant tensors. A dataset comes from a source, not from its constructor.",
    ),
    Difference(
        r"^signatures: .* / name: defaults to None",
        "A name that is not given is derived from the class, and ops have no names.",
    ),
]


def find(finding):
    return next((each for each in DIFFERENCES if re.search(each.pattern, finding)), None)

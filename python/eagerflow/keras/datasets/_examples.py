"""Shuffling and splitting examples, and numbering the words of texts, as Keras's datasets do."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eagerflow.keras.datasets._files import Array, Splits, reading


def shuffled(x: Array, y: Array, random: np.random.RandomState) -> tuple[Array, Array]:
    """Both arrays in one random order."""
    order = random.permutation(len(x))
    return x[order], y[order]


def split(x: Array, y: Array, test_split: float) -> Splits:
    """The last share `test_split` of the examples becomes the test set."""
    if not 0 <= test_split < 1:
        raise ValueError(f"`test_split` must be in [0, 1), but it is {test_split}.")
    count = int(len(x) * (1 - test_split))
    return (x[:count], y[:count]), (x[count:], y[count:])


@dataclass
class Numbering:
    """The arguments of `load_data` that concern words."""

    num_words: int | None
    skip_top: int
    maxlen: int | None
    start_char: int | None
    oov_char: int | None
    index_from: int

    def apply(self, *sets: tuple[Array, Array]) -> list[tuple[Array, Array]]:
        """Each set of texts and labels, without the texts that are too long."""
        start = [] if self.start_char is None else [self.start_char]
        shifted = []
        for texts, labels in sets:
            short = np.array([not self.maxlen or len(start) + len(x) < self.maxlen for x in texts])
            if not short.any():
                raise ValueError(f"No text is shorter than maxlen={self.maxlen}.")
            kept = [start + [word + self.index_from for word in text] for text in texts[short]]
            shifted.append((kept, labels[short]))
        limit = self.num_words or max(max(x, default=0) for texts, _ in shifted for x in texts)
        return [
            (np.fromiter((self._limited(text, limit) for text in texts), object), labels)
            for texts, labels in shifted
        ]

    def _limited(self, text: list[int], limit: int) -> list[int]:
        if self.oov_char is None:
            return [word for word in text if self.skip_top <= word < limit]
        return [word if self.skip_top <= word < limit else self.oov_char for word in text]


def read_word_index(path: Path) -> dict[str, int]:
    """Each word's rank, from a JSON file."""
    with reading(path):
        return dict(json.loads(path.read_bytes()))

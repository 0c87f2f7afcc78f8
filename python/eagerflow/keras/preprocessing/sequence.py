"""Padding, windows and skip-grams of sequences."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from eagerflow.keras._py_dataset import PyDataset
from eagerflow.keras.utils._sequences import pad_sequences

__all__ = ["TimeseriesGenerator", "make_sampling_table", "pad_sequences", "skipgrams"]


def make_sampling_table(size: int, sampling_factor: float = 1e-5) -> Any:
    """For each rank of a word, the probability of keeping it, if frequencies follow Zipf's law."""
    rank = np.maximum(np.arange(size), 1)
    inverse_frequency = rank * (np.log(rank) + 0.577) + 0.5 - 1 / (12 * rank)
    return np.minimum(np.sqrt(sampling_factor * inverse_frequency), 1)


def skipgrams(
    sequence: Sequence[int],
    vocabulary_size: int,
    window_size: int = 4,
    negative_samples: float = 1.0,
    shuffle: bool = True,
    categorical: bool = False,
    sampling_table: Any = None,
    seed: int | None = None,
) -> tuple[list[list[int]], list[Any]]:
    """Pairs of words, and for each a label: 1 for neighbours, and 0 for a random second word.

    Word 0 is padding. `sampling_table` gives the probability with which a word is used.
    """
    draws: Any = random if seed is None else random.Random(seed)
    words = [int(word) for word in sequence]
    examples = []
    for place, word in enumerate(words):
        if not word or (sampling_table is not None and sampling_table[word] < draws.random()):
            continue
        near = (
            words[max(place - window_size, 0) : place] + words[place + 1 : place + 1 + window_size]
        )
        examples += [([word, other], 1) for other in near if other]
    firsts = [pair[0] for pair, _ in examples]
    draws.shuffle(firsts)
    for index in range(int(len(firsts) * negative_samples)):
        examples.append(([firsts[index % len(firsts)], draws.randrange(1, vocabulary_size)], 0))
    if shuffle:
        draws.shuffle(examples)
    labels = [[1 - label, label] if categorical else label for _, label in examples]
    return [pair for pair, _ in examples], labels


class TimeseriesGenerator(PyDataset):
    """Batches of windows of `length` steps of `data`, each with the target that follows it."""

    def __init__(
        self,
        data: Any,
        targets: Any,
        length: int,
        sampling_rate: int = 1,
        stride: int = 1,
        start_index: int = 0,
        end_index: int | None = None,
        shuffle: bool = False,
        reverse: bool = False,
        batch_size: int = 128,
    ) -> None:
        if len(data) != len(targets):
            raise ValueError(f"There are {len(data)} steps of data, but {len(targets)} targets.")
        self.data, self.targets, self.length = np.asarray(data), np.asarray(targets), length
        self.sampling_rate, self.batch_size = sampling_rate, batch_size
        self.shuffle, self.reverse = shuffle, reverse
        last = len(data) - 1 if end_index is None else end_index
        self._ends = np.arange(start_index + length, last + 1, stride)
        if not self._ends.size:
            raise ValueError(f"No window of {length} steps fits between {start_index} and {last}.")

    def __len__(self) -> int:
        return -(-len(self._ends) // self.batch_size)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        start = range(len(self))[index] * self.batch_size
        ends = self._ends[start : start + self.batch_size]
        if self.shuffle:
            ends = np.random.randint(self._ends[0], self._ends[-1] + 1, self.batch_size)
        offsets = np.arange(-self.length, 0, self.sampling_rate)[:: -1 if self.reverse else 1]
        return self.data[ends[:, np.newaxis] + offsets], self.targets[ends]

"""Splitting Python strings into words, and numbering those."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from eagerflow import _arguments

__all__ = ["Tokenizer", "hashing_trick", "one_hot", "text_to_word_sequence", "tokenizer_from_json"]

_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_Analyzer = Callable[[str], list[str]]


def text_to_word_sequence(
    input_text: str, filters: str = _FILTERS, lower: bool = True, split: str = " "
) -> list[str]:
    """The words between occurrences of `split` or of any character in `filters`."""
    text = input_text.lower() if lower else input_text
    pieces = text.translate(dict.fromkeys(map(ord, filters), split)).split(split)
    return [piece for piece in pieces if piece]


def hashing_trick(
    text: str,
    n: int,
    hash_function: Callable[[str], int] | str | None = None,
    filters: str = _FILTERS,
    lower: bool = True,
    split: str = " ",
    analyzer: _Analyzer | None = None,
) -> list[int]:
    """A number from 1 to `n - 1` for each word. With "md5", it is the same in every process."""
    words = analyzer(text) if analyzer else text_to_word_sequence(text, filters, lower, split)
    if hash_function == "md5":
        hashes = [int(hashlib.md5(word.encode()).hexdigest(), 16) for word in words]
    elif isinstance(hash_function, str):
        raise ValueError(f"`hash_function` must be a function or 'md5', not {hash_function!r}.")
    else:
        hashes = [(hash_function or hash)(word) for word in words]
    return [number % (n - 1) + 1 for number in hashes]


def one_hot(
    input_text: str,
    n: int,
    filters: str = _FILTERS,
    lower: bool = True,
    split: str = " ",
    analyzer: _Analyzer | None = None,
) -> list[int]:
    """`hashing_trick` with Python's `hash`. Two words may get one number."""
    return hashing_trick(input_text, n, hash, filters, lower, split, analyzer)


class Tokenizer:
    """Numbers words from 1, the most frequent first. Only numbers below `num_words` are given out.

    Any other word becomes `oov_token`, or without one is left out.
    """

    _OPTIONS = ("num_words", "filters", "lower", "split", "char_level", "oov_token")
    _TABLES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")

    def __init__(
        self,
        num_words: int | None = None,
        filters: str = _FILTERS,
        lower: bool = True,
        split: str = " ",
        char_level: bool = False,
        oov_token: str | None = None,
        analyzer: _Analyzer | None = None,
        document_count: int = 0,
    ) -> None:
        self.num_words, self.oov_token = num_words, oov_token
        self.filters, self.lower, self.split = filters, lower, split
        self.char_level, self.analyzer = char_level, analyzer
        self.document_count = document_count
        self.word_counts: Counter[str] = Counter()
        self.word_docs: Counter[str] = Counter()
        self.index_docs: Counter[int] = Counter()
        self.word_index: dict[str, int] = {}
        self.index_word: dict[int, str] = {}

    def _words(self, text: Any) -> list[str]:
        if isinstance(text, list):
            return [word.lower() for word in text] if self.lower else text
        if self.char_level:
            return list(text.lower() if self.lower else text)
        if self.analyzer:
            return self.analyzer(text)
        return text_to_word_sequence(text, self.filters, self.lower, self.split)

    def _is_kept(self, index: int) -> bool:
        return not self.num_words or index < self.num_words

    def fit_on_texts(self, texts: Iterable[Any]) -> None:
        """Counts the words of more texts, each a string or a list, and numbers them anew."""
        for text in texts:
            words = self._words(text)
            self.document_count += 1
            self.word_counts.update(words)
            self.word_docs.update(dict.fromkeys(words, 1))
        ranked = [] if self.oov_token is None else [self.oov_token]
        ranked += [word for word, _ in self.word_counts.most_common()]
        self.word_index = {word: index for index, word in enumerate(ranked, 1)}
        self.index_word = {index: word for word, index in self.word_index.items()}
        self.index_docs = Counter({self.word_index[w]: n for w, n in self.word_docs.items()})

    def fit_on_sequences(self, sequences: Iterable[Iterable[int]]) -> None:
        """Counts the sequences that each number occurs in, for `mode="tfidf"`."""
        for sequence in sequences:
            self.document_count += 1
            self.index_docs.update(set(sequence))

    def texts_to_sequences_generator(self, texts: Iterable[Any]) -> Iterator[list[int]]:
        """Yields the numbers of each text's words."""
        unknown = None if self.oov_token is None else self.word_index.get(self.oov_token)
        for text in texts:
            found = (self.word_index.get(word) for word in self._words(text))
            indices = (i if i is not None and self._is_kept(i) else unknown for i in found)
            yield [index for index in indices if index is not None]

    def texts_to_sequences(self, texts: Iterable[Any]) -> list[list[int]]:
        """The numbers of each text's words."""
        return list(self.texts_to_sequences_generator(texts))

    def sequences_to_texts_generator(self, sequences: Iterable[Iterable[int]]) -> Iterator[str]:
        """Yields the words of each sequence, joined by spaces."""
        for sequence in sequences:
            words = (
                self.index_word.get(index, self.oov_token)
                if self._is_kept(index)
                else self.oov_token
                for index in map(int, sequence)
            )
            yield " ".join(word for word in words if word is not None)

    def sequences_to_texts(self, sequences: Iterable[Iterable[int]]) -> list[str]:
        """The words of each sequence, joined by spaces."""
        return list(self.sequences_to_texts_generator(sequences))

    def texts_to_matrix(self, texts: Iterable[Any], mode: str = "binary") -> Any:
        """`sequences_to_matrix` of the texts' sequences."""
        return self.sequences_to_matrix(self.texts_to_sequences(texts), mode)

    def sequences_to_matrix(self, sequences: Any, mode: str = "binary") -> Any:
        """A row for each sequence, a column for each word: "binary", "count", "freq", "tfidf"."""
        _arguments.check_choice("Tokenizer", ("binary", "count", "freq", "tfidf"), mode=mode)
        if not (self.num_words or self.word_index) or (mode == "tfidf" and not self.document_count):
            raise ValueError("The tokenizer has seen no text yet: call fit_on_texts().")
        matrix = np.zeros((len(sequences), self.num_words or len(self.word_index) + 1))
        for row, sequence in zip(matrix, sequences, strict=True):
            for index, count in Counter(i for i in sequence if i < len(row)).items():
                if mode == "tfidf":
                    rarity = math.log1p(self.document_count / (1 + self.index_docs[index]))
                    row[index] = (1 + math.log(count)) * rarity
                else:
                    row[index] = {"binary": 1, "count": count, "freq": count / len(sequence)}[mode]
        return matrix

    def get_config(self) -> dict[str, Any]:
        """The options, and each table as JSON text."""
        options = {name: getattr(self, name) for name in (*self._OPTIONS, "document_count")}
        return options | {name: json.dumps(getattr(self, name)) for name in self._TABLES}

    def to_json(self, **kwargs: Any) -> str:
        """What `tokenizer_from_json` takes. The keywords are those of `json.dumps`."""
        return json.dumps({"class_name": "Tokenizer", "config": self.get_config()}, **kwargs)


def tokenizer_from_json(json_string: str) -> Tokenizer:
    """The inverse of `Tokenizer.to_json`."""
    config = json.loads(json_string)["config"]
    tables = {name: json.loads(config.pop(name)) for name in Tokenizer._TABLES}
    tokenizer = Tokenizer(**config)
    for name, table in tables.items():
        keys = map(int, table) if name.startswith("index") else table
        getattr(tokenizer, name).update(dict(zip(keys, table.values(), strict=True)))
    return tokenizer

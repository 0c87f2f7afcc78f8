"""Ops on tensors of byte strings. Patterns have RE2's syntax."""

from eagerflow._core import (
    as_string,
    bytes_split,
    ngrams,
    reduce_join,
    regex_full_match,
    regex_replace,
    substr,
    to_hash_bucket_fast,
    to_hash_bucket_strong,
    to_number,
    unicode_decode,
    unicode_encode,
    unicode_split,
)
from eagerflow._core import strings_format as format
from eagerflow._core import strings_join as join
from eagerflow._core import strings_length as length
from eagerflow._core import strings_lower as lower
from eagerflow._core import strings_split as split
from eagerflow._core import strings_strip as strip
from eagerflow._core import strings_upper as upper

__all__ = [
    "as_string",
    "bytes_split",
    "format",
    "join",
    "length",
    "lower",
    "ngrams",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_hash_bucket_fast",
    "to_hash_bucket_strong",
    "to_number",
    "unicode_decode",
    "unicode_encode",
    "unicode_split",
    "upper",
]

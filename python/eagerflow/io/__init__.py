"""Files, and the formats that they hold."""

from eagerflow._core import (
    decode_base64,
    decode_bmp,
    decode_csv,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_raw,
    encode_base64,
    encode_jpeg,
    encode_png,
    is_jpeg,
    matching_files,
    parse_example,
    parse_single_example,
    parse_tensor,
    read_file,
    serialize_tensor,
    write_file,
)
from eagerflow.io import gfile
from eagerflow.io._features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    VarLenFeature,
    parse_single_sequence_example,
)
from eagerflow.io._records import TFRecordOptions, TFRecordWriter

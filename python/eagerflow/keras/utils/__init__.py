"""Utilities for labels, sequences, seeds, configs, progress and diagrams."""

from eagerflow._serialization import (
    custom_object_scope,
    deserialize_keras_object,
    get_custom_objects,
    get_registered_name,
    get_registered_object,
    register_keras_serializable,
)
from eagerflow._serialization import custom_object_scope as CustomObjectScope
from eagerflow._serialization import serialize as serialize_keras_object
from eagerflow.keras._batches import pack_x_y_sample_weight, unpack_x_y_sample_weight
from eagerflow.keras._progress import Progbar
from eagerflow.keras._py_dataset import PyDataset
from eagerflow.keras._py_dataset import PyDataset as Sequence
from eagerflow.keras.backend import clear_session, is_keras_tensor
from eagerflow.keras.config import (
    disable_interactive_logging,
    enable_interactive_logging,
    is_interactive_logging_enabled,
)
from eagerflow.keras.utils._features import normalize, to_categorical
from eagerflow.keras.utils._folders import image_dataset_from_directory, text_dataset_from_directory
from eagerflow.keras.utils._get_file import get_file
from eagerflow.keras.utils._images import array_to_img, img_to_array, load_img, save_img
from eagerflow.keras.utils._plot import plot_model
from eagerflow.keras.utils._seeds import set_random_seed
from eagerflow.keras.utils._sequences import pad_sequences
from eagerflow.keras.utils._timeseries import timeseries_dataset_from_array

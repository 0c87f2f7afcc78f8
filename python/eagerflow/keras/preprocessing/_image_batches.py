"""The endless iterators of an ImageDataGenerator."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from eagerflow import _arguments
from eagerflow.keras._py_dataset import PyDataset
from eagerflow.keras.utils._folders import class_folders, files_under
from eagerflow.keras.utils._images import channels_of, img_to_array, load_img, save_img

_EXTENSIONS = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".tif", ".tiff")


def subset_range(generator: Any, subset: str | None, count: int) -> slice:
    """Which of `count` examples are in a subset. The validation examples come first."""
    _arguments.check_choice("flow", (None, "training", "validation"), subset=subset)
    cut = int(generator._validation_split * count)
    return {None: slice(count), "training": slice(cut, count), "validation": slice(cut)}[subset]


class Iterator(PyDataset):
    """Batches by number, or without end by `next`. A subclass makes a batch of given examples."""

    def __init__(self, n: int, batch_size: int, shuffle: bool, seed: int | None) -> None:
        if batch_size < 1:
            raise ValueError(f"`batch_size` must be positive, but it is {batch_size}.")
        self.n, self.batch_size, self.shuffle, self.seed = n, batch_size, shuffle, seed
        self.batch_index = self.total_batches_seen = 0
        self.index_array: Any = None
        self.lock = threading.Lock()

    def _get_batches_of_transformed_samples(self, index_array: Any) -> Any:
        raise NotImplementedError

    def _set_index_array(self) -> None:
        self.index_array = np.random.permutation(self.n) if self.shuffle else np.arange(self.n)

    def _examples(self, batch: int, reorder: bool) -> Any:
        # Iterators with one seed draw alike, and so do their preprocessing functions.
        if self.seed is not None:
            np.random.seed(self.seed + self.total_batches_seen)
        self.total_batches_seen += 1
        if reorder or self.index_array is None:
            self._set_index_array()
        return self.index_array[batch * self.batch_size :][: self.batch_size]

    def __len__(self) -> int:
        return -(-self.n // self.batch_size)

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < len(self):
            raise ValueError(f"There is no batch {index} among {len(self)}.")
        return self._get_batches_of_transformed_samples(self._examples(index, False))

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        with self.lock:
            examples = self._examples(self.batch_index, self.batch_index == 0)
            self.batch_index = (self.batch_index + 1) % max(len(self), 1)
        return self._get_batches_of_transformed_samples(examples)

    next = __next__

    def on_epoch_end(self) -> None:
        """Draws a new order."""
        self._set_index_array()

    def reset(self) -> None:
        """Makes `next` begin a new pass."""
        self.batch_index = 0


class _AugmentingIterator(Iterator):
    """`given` holds the arguments of the generator's method."""

    image_shape: tuple[int, ...]

    def __init__(self, count: int, given: dict[str, Any]) -> None:
        super().__init__(count, given["batch_size"], given["shuffle"], given["seed"])
        self.image_data_generator = given["self"]
        self.data_format = self.image_data_generator.data_format
        self.save_to_dir, self.save_prefix = given["save_to_dir"], given["save_prefix"]
        self.save_format = given["save_format"]

    def _image(self, example: int) -> Any:
        raise NotImplementedError

    def _images(self, examples: Any) -> Any:
        generator = self.image_data_generator
        batch = np.empty((len(examples), *self.image_shape), generator.dtype)
        for place, example in enumerate(examples):
            batch[place] = generator.standardize(generator.random_transform(self._image(example)))
        for image, example in zip(batch, examples, strict=True) if self.save_to_dir else ():
            name = f"{self.save_prefix}_{example}_{np.random.randint(10**7)}.{self.save_format}"
            save_img(os.path.join(self.save_to_dir, name), image, self.data_format)
        return batch


class NumpyArrayIterator(_AugmentingIterator):
    """What `ImageDataGenerator.flow` returns."""

    def __init__(self, given: dict[str, Any]) -> None:
        x, y, weights, others = given["x"], given["y"], given["sample_weight"], []
        if isinstance(x, tuple | list) and len(x) == 2 and np.ndim(x[0]) == 4:
            x, others = x[0], x[1] if isinstance(x[1], list) else [x[1]]
        x = np.asarray(x, given["self"].dtype)
        if x.ndim != 4:
            raise ValueError(f"flow: `x` must have 4 axes, but its shape is {x.shape}.")
        part = subset_range(given["self"], given["subset"], len(x))

        def rows_of(array: Any) -> Any:
            if array is not None and len(array) != len(x):
                raise ValueError(f"flow: there are {len(x)} images, but {len(array)} other rows.")
            return None if array is None else np.asarray(array)[part]

        self.x, self.y, self.sample_weight = x[part], rows_of(y), rows_of(weights)
        self.x_misc = [rows_of(other) for other in others]
        if given["subset"] and y is not None and not given["ignore_class_split"]:
            cut = part.start or part.stop
            if not np.array_equal(np.unique(y[:cut]), np.unique(y[cut:])):
                raise ValueError("flow: the two subsets have other classes. Shuffle the arrays.")
        self.image_shape = x.shape[1:]
        super().__init__(len(self.x), given)

    def _image(self, example: int) -> Any:
        return self.x[example].copy()

    def _get_batches_of_transformed_samples(self, index_array: Any) -> Any:
        x = self._images(index_array)
        if self.x_misc:
            x = [x, *(other[index_array] for other in self.x_misc)]
        if self.y is None:
            return x
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return x, self.y[index_array], *weights


class _FileIterator(_AugmentingIterator):
    classes: Any
    class_indices: dict[str, int]
    sample_weight: Any = None
    _class_modes: tuple[str | None, ...] = ("categorical", "binary", "sparse", "input", None)

    def __init__(self, paths: list[str], given: dict[str, Any]) -> None:
        super().__init__(len(paths), given)
        self.filepaths, self.samples, self.directory = paths, len(paths), given["directory"]
        self.target_size, self.color_mode = tuple(given["target_size"]), given["color_mode"]
        self.interpolation, self.class_mode = given["interpolation"], given["class_mode"]
        self.keep_aspect_ratio = given.get("keep_aspect_ratio", False)
        _arguments.check_choice("flow", self._class_modes, class_mode=self.class_mode)
        sides, channels = self.target_size, channels_of(self.color_mode)
        first = self.data_format == "channels_first"
        self.image_shape = (channels, *sides) if first else (*sides, channels)

    @property
    def labels(self) -> Any:
        """Each example's class."""
        return self.classes

    def _image(self, example: int) -> Any:
        loading = self.color_mode, self.target_size, self.interpolation, self.keep_aspect_ratio
        return img_to_array(load_img(self.filepaths[example], *loading), self.data_format)

    def _targets(self, examples: Any, images: Any) -> Any:
        if self.class_mode == "input":
            return images.copy()
        if self.class_mode != "categorical":
            return np.array([self.classes[i] for i in examples], images.dtype)
        targets = np.zeros((len(examples), len(self.class_indices)), images.dtype)
        for place, example in enumerate(examples):
            targets[place, self.classes[example]] = 1
        return targets

    def _get_batches_of_transformed_samples(self, index_array: Any) -> Any:
        images = self._images(index_array)
        if self.class_mode is None:
            return images
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return images, self._targets(index_array, images), *weights


class DirectoryIterator(_FileIterator):
    """What `ImageDataGenerator.flow_from_directory` returns."""

    def __init__(self, given: dict[str, Any]) -> None:
        directory = os.fsdecode(given["directory"])
        names = given["classes"] or class_folders(directory)
        paths: list[str] = []
        classes: list[int] = []
        for number, name in enumerate(names):
            found = files_under(os.path.join(directory, name), _EXTENSIONS, given["follow_links"])
            paths += found[subset_range(given["self"], given["subset"], len(found))]
            classes += [number] * (len(paths) - len(classes))
        super().__init__(paths, given)
        self.filenames = [os.path.relpath(path, directory) for path in paths]
        self.classes, self.num_classes = np.array(classes, "int32"), len(names)
        self.class_indices = {name: number for number, name in enumerate(names)}
        print(f"Found {self.samples} images belonging to {self.num_classes} classes.")


class DataFrameIterator(_FileIterator):
    """What `ImageDataGenerator.flow_from_dataframe` returns."""

    _class_modes = (*_FileIterator._class_modes, "raw", "multi_output")

    def __init__(self, given: dict[str, Any]) -> None:
        frame, column, mode = given["dataframe"], given["y_col"], given["class_mode"]
        names = list(frame[given["x_col"]])
        paths = [os.path.join(given["directory"] or "", name) for name in names]
        rows = list(range(len(paths)))
        if given["validate_filenames"]:
            rows = [
                i
                for i in rows
                if paths[i].lower().endswith(_EXTENSIONS) and os.path.isfile(paths[i])
            ]
            if len(rows) < len(paths):
                example = paths[min(set(range(len(paths))) - set(rows))]
                message = f"{len(paths) - len(rows)} names, such as '{example}', are not images."
                warnings.warn(f"flow_from_dataframe: {message}", stacklevel=3)
        labelled = mode in ("categorical", "binary", "sparse")
        if labelled:
            numbers = self._number_classes(list(frame[column]), rows, given["classes"], mode)
            rows = [i for i in rows if numbers[i] not in (None, [])]
        rows = rows[subset_range(given["self"], given["subset"], len(rows))]

        super().__init__([paths[i] for i in rows], given)
        self.filenames = [names[i] for i in rows]
        if given["weight_col"]:
            self.sample_weight = np.asarray(frame[given["weight_col"]], "float64")[rows]
        if labelled:
            self.classes = [numbers[i] for i in rows]
        elif mode == "raw":
            self._values: Any = np.asarray(frame[column])[rows]
        elif mode == "multi_output":
            self._values = [np.array(list(frame[name]))[rows] for name in column]
        classes = f" belonging to {len(self.class_indices)} classes" if labelled else ""
        print(f"Found {self.samples} validated image filenames{classes}.")

    def _number_classes(
        self, labels: list[Any], rows: list[int], wanted: Sequence[str] | None, mode: str
    ) -> list[Any]:
        """Each label's number or numbers, which are None or [] for a class that is not wanted."""
        allowed = (str, list, tuple) if mode == "categorical" else (str,)
        if not all(isinstance(label, allowed) for label in labels):
            raise TypeError(
                f"class_mode={mode!r} needs strings in `y_col`. For numbers, use 'raw'."
            )
        listed = [[label] if isinstance(label, str) else label for label in labels]
        names = dict.fromkeys(wanted or sorted({name for i in rows for name in listed[i]}))
        if mode == "binary" and len(names) != 2:
            raise ValueError(f"class_mode='binary' needs two classes, but there are {len(names)}.")
        self.class_indices = numbers = {name: number for number, name in enumerate(names)}
        return [
            numbers.get(label)
            if isinstance(label, str)
            else [numbers[x] for x in label if x in numbers]
            for label in labels
        ]

    @property
    def labels(self) -> Any:
        """Each example's class, or its values."""
        return self._values if self.class_mode in ("raw", "multi_output") else self.classes

    def _targets(self, examples: Any, images: Any) -> Any:
        if self.class_mode == "multi_output":
            return [values[examples] for values in self._values]
        return (
            self._values[examples]
            if self.class_mode == "raw"
            else super()._targets(examples, images)
        )

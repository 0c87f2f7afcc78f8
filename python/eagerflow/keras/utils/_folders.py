"""Datasets of the images or the texts in a folder, with a subfolder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import eagerflow
from eagerflow import _arguments, _core
from eagerflow.keras.utils._images import channels_of

if TYPE_CHECKING:
    from eagerflow.data import Dataset


def _visible(names: Iterable[str]) -> list[str]:
    """Leaves out what editors, notebooks and archivers put in a folder."""
    return sorted(name for name in names if not name.startswith(".") and name != "__MACOSX")


def class_folders(directory: str) -> list[str]:
    """The names of the subfolders, sorted."""
    names = _visible(eagerflow.io.gfile.listdir(directory))
    return [name for name in names if os.path.isdir(os.path.join(directory, name))]


def files_under(directory: str, extensions: tuple[str, ...], follow_links: bool) -> list[str]:
    """The paths with one of these extensions in any case, sorted by folder and then by name."""
    found = []
    for folder, subfolders, names in os.walk(directory, followlinks=follow_links):
        subfolders[:] = _visible(subfolders)
        found += [(folder, name) for name in _visible(names) if name.lower().endswith(extensions)]
    return [os.path.join(*parts) for parts in sorted(found)]


def _index(
    directory: str, labels: Any, class_names: Any, find: Callable[[str], list[str]]
) -> tuple[list[str], list[int], list[str] | None]:
    """The paths, their labels and the names of the classes."""
    folders = class_folders(directory)
    if isinstance(labels, str) and labels == "inferred":
        if class_names is not None and not set(class_names) <= set(folders):
            raise ValueError(f"`class_names` {class_names} are not all folders in '{directory}'.")
        classes = folders if class_names is None else list(class_names)
        groups = [find(os.path.join(directory, name)) for name in classes]
        numbers = [number for number, group in enumerate(groups) for _ in group]
        return [path for group in groups for path in group], numbers, classes
    if class_names is not None:
        raise ValueError("`class_names` needs labels='inferred'.")
    paths = find(directory)
    if labels is None:
        return paths, [0] * len(paths), None
    if not isinstance(labels, list | tuple) or len(labels) != len(paths):
        raise ValueError(
            "`labels` must be 'inferred', None, or a list with an integer for each of the "
            f"{len(paths)} files in '{directory}'."
        )
    return paths, list(labels), [str(label) for label in sorted(set(labels))]


def _encoded_labels(labels: list[int], mode: str, classes: list[str]) -> Any:
    if mode == "int":
        return labels
    if mode == "categorical":
        return _core.one_hot(labels, len(classes))
    if len(classes) != 2:
        raise ValueError(f"label_mode='binary' needs two classes, but there are {classes}.")
    return np.array(labels, "float32")[:, None]


def _parts(count: int, split: float | None, subset: str | None) -> dict[str, slice]:
    if not split and subset is None:
        return {"": slice(count)}
    if not split or not 0 < split < 1 or subset not in ("training", "validation", "both"):
        raise ValueError(
            "`validation_split`, between 0 and 1, and `subset` ('training', 'validation' or "
            f"'both') go together, but they are {split} and {subset!r}."
        )
    cut = count - int(split * count)
    parts = {"training": slice(cut), "validation": slice(cut, count)}
    return parts if subset == "both" else {subset: parts[subset]}


def _from_directory(load: Callable[[Any], Any], extensions: tuple[str, ...], given: Any) -> Any:
    """`given` holds the arguments that both public functions have."""
    directory, mode, seed = os.fsdecode(given["directory"]), given["label_mode"], given["seed"]
    if given["format"] != "tf":
        raise NotImplementedError(f"format={given['format']!r} is not implemented.")
    _arguments.check_choice(
        "Reading a folder", ("int", "categorical", "binary", None), label_mode=mode
    )
    if given["validation_split"] and given["shuffle"] and seed is None:
        raise ValueError("`validation_split` needs a `seed`, or the two subsets would overlap.")

    paths, labels, classes = _index(
        directory,
        None if mode is None else given["labels"],
        None if mode is None else given["class_names"],
        lambda folder: files_under(folder, extensions, given["follow_links"]),
    )
    say = print if given["verbose"] else lambda _: None
    say(f"Found {len(paths)} files{f' belonging to {len(classes)} classes' if classes else ''}.")
    order = np.arange(len(paths))
    if given["shuffle"]:
        seed = np.random.randint(1_000_000) if seed is None else seed
        np.random.RandomState(seed).shuffle(order)

    datasets = []
    for subset, part in _parts(len(paths), given["validation_split"], given["subset"]).items():
        chosen = [paths[i] for i in order[part]]
        if subset:
            say(f"Using {len(chosen)} files for {subset}.")
        if not chosen:
            raise ValueError(
                f"There are no {subset + ' ' if subset else ''}files with the extensions "
                f"{extensions} in {'' if classes is None else 'the subfolders of '}'{directory}'."
            )
        rows: Any = list(map(os.fsencode, chosen))
        if classes is not None:
            rows = rows, _encoded_labels([labels[i] for i in order[part]], mode, classes)
        data: Any = eagerflow.data.Dataset.from_tensor_slices(rows)
        if given["shuffle"] and not (subset == "validation" and given["subset"] == "both"):
            data = data.shuffle(len(chosen), seed)
        data = eagerflow.data.Dataset(load(data._pipeline), data)
        data = data if given["batch_size"] is None else data.batch(given["batch_size"])
        data = data.prefetch(eagerflow.data.AUTOTUNE)
        data.class_names, data.file_paths = classes, chosen
        datasets.append(data)
    return datasets if given["subset"] == "both" else datasets[0]


def image_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: Any = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    data_format: str | None = None,
    format: str = "tf",
    verbose: bool = True,
) -> Dataset | list[Dataset]:
    """Batches of (resized images in [0, 255], labels) from JPEG, PNG, GIF and BMP files.

    The result has `class_names` and `file_paths`. With `subset="both"` it is two datasets.
    """
    given = dict(locals())
    height, width = (image_size, image_size) if isinstance(image_size, int) else image_size
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ValueError("Give `crop_to_aspect_ratio` or `pad_to_aspect_ratio`, but not both.")
    fit = 1 if crop_to_aspect_ratio else 2 if pad_to_aspect_ratio else 0
    first = _arguments.is_channels_first("image_dataset_from_directory", data_format)
    loading = channels_of(color_mode), interpolation.lower(), fit, first
    return _from_directory(  # type: ignore[no-any-return]
        lambda paths: _core.data_load_images(paths, height, width, *loading),
        (".bmp", ".gif", ".jpeg", ".jpg", ".png"),
        given,
    )


def text_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    batch_size: int | None = 32,
    max_length: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    follow_links: bool = False,
    format: str = "tf",
    verbose: bool = True,
) -> Dataset | list[Dataset]:
    """Batches of (texts of at most `max_length` bytes, labels) from .txt files.

    The result has `class_names` and `file_paths`. With `subset="both"` it is two datasets.
    """
    given = dict(locals())
    most_bytes = -1 if max_length is None else max_length
    return _from_directory(  # type: ignore[no-any-return]
        lambda paths: _core.data_load_texts(paths, most_bytes), (".txt",), given
    )

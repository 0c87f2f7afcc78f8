"""tf.data.Dataset: TensorFlow's signatures for the pipelines of the C++ library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eagerflow import _arguments, _core, dtypes, nest
from eagerflow._core import Pipeline, Tensor
from eagerflow._typing import DTypeLike
from eagerflow.data import _sessions, _structure
from eagerflow.data._functions import GeneratorSource, Handed
from eagerflow.data._iterator import Iterator, NumpyIterator
from eagerflow.data._options import Options
from eagerflow.data._paths import path_vector

AUTOTUNE = -1
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2

Function = Callable[..., Any]


def _check_name_is_no_data(method: str, name: object) -> None:
    if name is not None and not isinstance(name, str):
        raise ValueError(f"{method}: the second argument is a name. Pass one tuple: ((x, y)).")


class Dataset(_structure.Described):
    """A sequence of elements: tensors, or tuples and dicts of tensors and of nested datasets.

    A function that a transformation takes keeps the bindings that it had at that moment, and gets
    the parts of a tuple as its arguments. `eagerflow.explain(dataset)` tells how each one is run.
    """

    def __init__(self, pipeline: Pipeline, *owned: Any) -> None:
        """`owned` are the inputs and the functions, which the pipeline refers to only weakly."""
        if not isinstance(pipeline, Pipeline):
            raise TypeError("A Dataset comes from a source, such as Dataset.from_tensor_slices.")
        self._pipeline = pipeline
        self._owned = owned
        self._options: Options | None = None
        for earlier in owned:
            if isinstance(earlier, Dataset) and earlier._options is not None:
                self._options = self.options().merge(earlier._options)

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """The one element `tensors`."""
        _check_name_is_no_data("from_tensors", name)
        return Dataset(_core.data_from_tensors(tensors))

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """The slices along axis 0 of a tensor, or of a tuple or a dict of them."""
        _check_name_is_no_data("from_tensor_slices", name)
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Dataset):
            return Dataset(_core.data_from_list(tensors))
        return Dataset(_core.data_from_tensor_slices(tensors))

    @staticmethod
    def from_generator(
        generator: Function,
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """What `generator(*args)`, which is called for each pass, yields.

        `output_signature`, a structure of TensorSpecs, gives the dtypes and shapes.
        """
        _arguments.check_callable("from_generator", generator=generator)
        spec = _structure.generator_spec(output_types, output_shapes, output_signature)
        source = GeneratorSource(generator, args, spec)
        tensors = nest.map_structure(_structure.pipeline_spec, spec)
        return Dataset(_core.data_from_generator(source, tensors), source)

    @staticmethod
    def list_files(
        file_pattern: Any,
        shuffle: bool | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> Dataset:
        """The paths that match shell patterns: shuffled, or with `shuffle=False` sorted."""
        patterns = path_vector("list_files", file_pattern)
        return Dataset(_core.data_list_files(patterns, shuffle is None or shuffle, seed))

    @staticmethod
    def range(
        *args: Any, output_type: DTypeLike = dtypes.int64, name: str | None = None
    ) -> Dataset:
        """The numbers of Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"range takes 1 to 3 arguments, but was given {len(args)}.")
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return Dataset(_core.data_range(start, stop, step, output_type))

    @staticmethod
    def counter(
        start: int = 0, step: int = 1, dtype: DTypeLike = dtypes.int64, name: str | None = None
    ) -> Dataset:
        """`start`, `start + step` and so on, without end."""
        return Dataset(_core.data_counter(start, step, dtype))

    @staticmethod
    def random(
        seed: int | None = None,
        rerandomize_each_iteration: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Random int64 scalars, without end."""
        return Dataset(_core.data_random(seed, _rerandomizes(seed, rerandomize_each_iteration)))

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> Dataset:
        """Elements with the structure of a tuple or a dict of datasets, until the shortest ends."""
        if bool(args) == (datasets is not None):
            raise TypeError("zip: give the datasets by position or as `datasets`, but not both.")
        structure = datasets if not args else args[0] if len(args) == 1 else args
        if isinstance(structure, list):
            raise TypeError("zip: the datasets must be in a tuple or a dict, not in a list.")
        inputs: list[Dataset] = []

        def number(dataset: Any) -> int:
            inputs.append(dataset)
            return len(inputs) - 1

        outline = _structure.map_components(number, structure)
        return Dataset(_core.data_zip(outline, _pipelines("zip", inputs)), *inputs)

    @staticmethod
    def sample_from_datasets(
        datasets: Sequence[Dataset],
        weights: Any = None,
        seed: int | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> Dataset:
        """Draws each element from one of `datasets`. `weights` are numbers or a dataset."""
        pipelines = _pipelines("sample_from_datasets", datasets)
        given = weights._pipeline if isinstance(weights, Dataset) else weights
        anew = _rerandomizes(seed, rerandomize_each_iteration)
        pipeline = _core.data_sample(
            pipelines, () if given is None else given, seed, stop_on_empty_dataset, anew
        )
        return Dataset(pipeline, weights, *datasets)

    @staticmethod
    def choose_from_datasets(
        datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
    ) -> Dataset:
        """Takes each element from the dataset whose number `choice_dataset` gives."""
        choices, *pipelines = _pipelines("choose_from_datasets", [choice_dataset, *datasets])
        pipeline = _core.data_choose(pipelines, choices, stop_on_empty_dataset)
        return Dataset(pipeline, choice_dataset, *datasets)

    def concatenate(self, dataset: Dataset, name: str | None = None) -> Dataset:
        """These elements, then those of `dataset`."""
        (other,) = _pipelines("concatenate", [dataset])
        return Dataset(self._pipeline.concatenate(other), self, dataset)

    def enumerate(self, start: int = 0, name: str | None = None) -> Dataset:
        """Pairs of a number and an element."""
        return Dataset(self._pipeline.enumerate(start), self)

    def map(
        self,
        map_func: Function,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """The result of `map_func` for each element. Parallel calls keep the order."""
        function = Handed("map", map_func)
        return Dataset(self._pipeline.map(function, num_parallel_calls), self, function)

    def filter(self, predicate: Function, name: str | None = None) -> Dataset:
        """The elements for which `predicate` is true."""
        function = Handed("filter", predicate)
        return Dataset(self._pipeline.filter(function), self, function)

    def take_while(self, predicate: Function, name: str | None = None) -> Dataset:
        """The elements before the first for which `predicate` is false."""
        function = Handed("take_while", predicate)
        return Dataset(self._pipeline.take_while(function), self, function)

    def scan(self, initial_state: Any, scan_func: Function, name: str | None = None) -> Dataset:
        """The results of `scan_func`, which maps (state, element) to (new state, result)."""
        function = Handed("scan", scan_func)
        return Dataset(self._pipeline.scan(initial_state, function), self, function)

    def flat_map(self, map_func: Function, name: str | None = None) -> Dataset:
        """The elements of each dataset that `map_func` returns."""
        function = Handed("flat_map", map_func)
        return Dataset(self._pipeline.flat_map(function), self, function)

    def interleave(
        self,
        map_func: Function,
        cycle_length: int | None = None,
        block_length: int | None = None,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """`block_length` elements in turn from `cycle_length` datasets that `map_func` returns."""
        function = Handed("interleave", map_func)
        cycle = AUTOTUNE if cycle_length is None else cycle_length
        block = 1 if block_length is None else block_length
        pipeline = self._pipeline.interleave(function, cycle, block, num_parallel_calls)
        return Dataset(pipeline, self, function)

    def take(self, count: int, name: str | None = None) -> Dataset:
        """The first `count` elements, or with -1 all."""
        return Dataset(self._pipeline.take(count), self)

    def skip(self, count: int, name: str | None = None) -> Dataset:
        """All but the first `count` elements, or with -1 none."""
        return Dataset(self._pipeline.skip(count), self)

    def repeat(self, count: int | None = None, name: str | None = None) -> Dataset:
        """`count` passes, or with None or -1 passes without end."""
        return Dataset(self._pipeline.repeat(-1 if count is None else count), self)

    def shard(self, num_shards: int, index: int, name: str | None = None) -> Dataset:
        """The elements whose position modulo `num_shards` is `index`."""
        return Dataset(self._pipeline.shard(num_shards, index), self)

    def shuffle(
        self,
        buffer_size: int,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Dataset:
        """Draws each element from the next `buffer_size`."""
        reshuffle = reshuffle_each_iteration is None or reshuffle_each_iteration
        return Dataset(self._pipeline.shuffle(buffer_size, seed, reshuffle), self)

    def cache(self, filename: Any = "", name: str | None = None) -> Dataset:
        """Keeps the elements of the first pass that reaches the end, in memory or in a file.

        The file is `filename` + ".eagerflow-cache". Later programs read it too.
        """
        if prefix := path_vector("cache", filename).numpy().item():
            return Dataset(_core.data_cache_in_file(self._pipeline, prefix), self)
        return Dataset(self._pipeline.cache(), self)

    def prefetch(self, buffer_size: int | None, name: str | None = None) -> Dataset:
        """Prepares up to `buffer_size` elements while the current one is used."""
        size = AUTOTUNE if buffer_size is None else buffer_size
        return Dataset(self._pipeline.prefetch(size), self)

    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> Dataset:
        """Drops the elements whose computation raises an exception."""
        return Dataset(self._pipeline.ignore_errors(log_warning), self)

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Stacks each `batch_size` elements along a new first axis."""
        return Dataset(self._pipeline.batch(batch_size, drop_remainder), self)

    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Batches whose elements are padded. A size of None is the largest in the batch."""
        shapes = _structure.padded_shapes_as_tensors(padded_shapes)
        values = _structure.padding_values_as_tensors(padding_values)
        pipeline = self._pipeline.padded_batch(batch_size, shapes, values, drop_remainder)
        return Dataset(pipeline, self)

    def ragged_batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        row_splits_dtype: DTypeLike = dtypes.int64,
        name: str | None = None,
    ) -> Dataset:
        """Batches in which each component whose shape may vary is a RaggedTensor."""
        if dtypes.as_dtype(row_splits_dtype) != dtypes.int64:
            raise NotImplementedError("ragged_batch: row splits are always int64.")
        return Dataset(self._pipeline.ragged_batch(batch_size, drop_remainder), self)

    def bucket_by_sequence_length(
        self,
        element_length_func: Function,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Padded batches of elements whose lengths lie between the same two boundaries."""
        function = Handed("bucket_by_sequence_length", element_length_func)
        pipeline = self._pipeline.bucket_by_sequence_length(
            function,
            bucket_boundaries,
            bucket_batch_sizes,
            _structure.padded_shapes_as_tensors(padded_shapes),
            _structure.padding_values_as_tensors(padding_values),
            pad_to_bucket_boundary,
            no_padding,
            drop_remainder,
        )
        return Dataset(pipeline, self, function)

    def unbatch(self, name: str | None = None) -> Dataset:
        """The slices of each element along axis 0."""
        return Dataset(self._pipeline.unbatch(), self)

    def rebatch(
        self, batch_size: Any, drop_remainder: bool = False, name: str | None = None
    ) -> Dataset:
        """The same rows in batches of another size, or of several sizes in turn."""
        return Dataset(self._pipeline.rebatch(np.ravel(batch_size), drop_remainder), self)

    def window(
        self,
        size: int,
        shift: int | None = None,
        stride: int = 1,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Every `shift` elements, a window of `size` elements that lie `stride` apart.

        Each component of a window is a dataset.
        """
        return Dataset(self._pipeline.window(size, shift, stride, drop_remainder), self)

    def group_by_window(
        self,
        key_func: Function,
        reduce_func: Function,
        window_size: int | None = None,
        window_size_func: Function | None = None,
        name: str | None = None,
    ) -> Dataset:
        """The elements of `reduce_func(key, window)` for each window of elements with one key."""
        if (window_size is None) == (window_size_func is None):
            raise ValueError("group_by_window: give either `window_size` or `window_size_func`.")
        functions = [
            Handed("group_by_window", function)
            for function in (key_func, reduce_func, window_size_func or (lambda _: window_size))
        ]
        return Dataset(self._pipeline.group_by_window(*functions), self, *functions)

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`."""
        result = transformation_func(self)
        _pipelines("apply", [result])
        return result

    def with_options(self, options: Options, name: str | None = None) -> Dataset:
        """The same elements, with `options` merged into those that the dataset has."""
        if not isinstance(options, Options):
            raise TypeError(f"with_options: expected tf.data.Options, but got {options!r}.")
        result = Dataset(self._pipeline, self)
        result._options = self.options().merge(options)
        return result

    def options(self) -> Options:
        """A copy of the options of this dataset and its inputs."""
        return Options().merge(self._options or Options())

    def reduce(self, initial_state: Any, reduce_func: Function, name: str | None = None) -> Any:
        """The last state of `reduce_func`, which maps (state, element) to the next state."""
        function = Handed("reduce", reduce_func)
        return self._pipeline.reduce(initial_state, function)

    def get_single_element(self, name: str | None = None) -> Any:
        """The only element. Raises InvalidArgumentError if there are more, or none."""
        return self._pipeline.get_single_element()

    def cardinality(self) -> Tensor:
        """The number of elements, INFINITE_CARDINALITY or UNKNOWN_CARDINALITY."""
        return _core.constant(self._pipeline.cardinality(), "int64")

    @property
    def element_spec(self) -> Any:
        """The structure of the elements, with a TensorSpec or a DatasetSpec for each component."""
        return nest.map_structure(_structure.public_spec, self._pipeline.element_spec())

    def as_numpy_iterator(self) -> NumpyIterator:
        """An iterator whose elements hold NumPy values."""
        return NumpyIterator(self)

    make_one_shot_iterator = _sessions.make_one_shot_iterator
    make_initializable_iterator = _sessions.make_initializable_iterator

    def __iter__(self) -> Iterator:
        return Iterator(self)

    def __len__(self) -> int:
        count = self._pipeline.cardinality()
        if count < 0:
            state = "infinite" if count == INFINITE_CARDINALITY else "unknown"
            raise TypeError(f"The dataset's length is {state}.")
        return count

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        try:
            return f"<Dataset element_spec={self.element_spec}>"
        except Exception as error:
            return f"<Dataset, whose element_spec raises {type(error).__name__}>"

    def __deepcopy__(self, memo: Any) -> Dataset:
        return self

    def _keeps_own_data(self) -> bool:
        policy = self.options().experimental_distribute.auto_shard_policy
        return bool(policy.name == "OFF")

    def _batch_source(self) -> _core.BatchSource:
        source: _core.BatchSource = self._pipeline.batch_source(self)
        return source

    def _explanation(self) -> tuple[str, None]:
        return self._pipeline.explain(), None


def _pipelines(op: str, datasets: Sequence[Any]) -> list[Pipeline]:
    for dataset in datasets:
        if not isinstance(dataset, Dataset):
            raise TypeError(f"{op}: expected a dataset, but got {type(dataset).__name__}.")
    return [dataset._pipeline for dataset in datasets]


def _rerandomizes(seed: int | None, asked: bool | None) -> bool:
    return seed is None if asked is None else asked

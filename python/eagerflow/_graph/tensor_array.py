"""tf.TensorArray."""

from typing import Any

from eagerflow import _arguments, _core
from eagerflow._core import Tensor, TensorShape
from eagerflow._dtype import DType
from eagerflow._typing import DTypeLike, ShapeLike, TensorLike


class TensorArray:
    """A list of tensors of one dtype that `while_loop` can carry. Each write returns a new array.

    An element that was never written reads as zeros, and any may be read more than once.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: None = None,
        flow: None = None,
        infer_shape: bool = True,
        element_shape: ShapeLike = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        _arguments.refuse("TensorArray", handle=handle, flow=flow)
        if size is None:
            raise ValueError("TensorArray: `size` is required. With dynamic_size=True it may be 0.")
        self._list = _core.tensor_list(dtype, size, bool(dynamic_size), infer_shape, element_shape)

    @property
    def dtype(self) -> DType:
        """The elements' dtype."""
        return self._list.dtype

    @property
    def dynamic_size(self) -> bool:
        """Whether a write past the end makes the array longer."""
        return self._list.dynamic_size

    @property
    def element_shape(self) -> TensorShape:
        """What is known of every element's shape."""
        return self._list.element_shape

    @property
    def flow(self) -> Tensor:
        """A scalar that depends on every write so far."""
        return self._list.flow

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return self._list.size()

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """The element at `index`."""
        return self._list.read(index)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked."""
        return self._list.gather(_core.convert_to_tensor(indices, dtype_hint="int32"))

    def stack(self, name: str | None = None) -> Tensor:
        """All elements, along a new first axis."""
        return self._list.stack()

    def concat(self, name: str | None = None) -> Tensor:
        """All elements, joined along their first axis."""
        return self._list.concat()

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> "TensorArray":
        """The array with `value` at `index`."""
        return self._updated(self._list.write(index, self._as_value(value)))

    def scatter(
        self, indices: TensorLike, value: TensorLike, name: str | None = None
    ) -> "TensorArray":
        """The array with the rows of `value` at `indices`."""
        indices = _core.convert_to_tensor(indices, dtype_hint="int32")
        return self._updated(self._list.scatter(indices, self._as_value(value)))

    def unstack(self, value: TensorLike, name: str | None = None) -> "TensorArray":
        """The array with the rows of `value` from position 0 on."""
        return self._updated(self._list.unstack(self._as_value(value)))

    def split(
        self, value: TensorLike, lengths: TensorLike, name: str | None = None
    ) -> "TensorArray":
        """The array with blocks of `lengths[i]` rows of `value` from position 0 on."""
        return self._updated(self._list.split(self._as_value(value), lengths))

    def identity(self) -> "TensorArray":
        """An array with the same elements."""
        return self._holding(self._list)

    def close(self, name: str | None = None) -> None:
        """Does nothing: the elements are freed with the last array that holds them."""

    def mark_used(self) -> None:
        """Does nothing: a write whose result is dropped is not warned of."""

    def _as_value(self, value: TensorLike) -> Tensor:
        return _core.convert_to_tensor(value, dtype_hint=self.dtype)

    def _updated(self, contents: _core.TensorList) -> "TensorArray":
        # Eager code in TensorFlow may drop the result of a write.
        if _core.executing_eagerly():
            self._list = contents
        return self._holding(contents)

    @staticmethod
    def _holding(contents: _core.TensorList) -> "TensorArray":
        array = object.__new__(TensorArray)
        array._list = contents
        return array

    def _to_components(self) -> list[Tensor]:
        return [self._list.flow]

    def _from_components(self, tensors: list[Tensor]) -> "TensorArray":
        return self._holding(self._list.with_flow(tensors[0]))

// A TensorArray's flow is a float32 scalar whose buffer also holds the list. Being floating-point,
// it connects gradients while a graph is built; when the graph runs, tapes follow the elements.

#include "eagerflow/graph/tensor_array.h"

#include <mutex>

#include "core/fail.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/shape.h"
#include "graph/internal.h"
#include "ops/described_call.h"
#include "ops/shape_arithmetic.h"

namespace ef {

struct TensorArray::Description {
  DType dtype;
  /// Known only if it never changes.
  Dim size;
  TensorArrayOptions options;
};

namespace {

using ArrayDescription = TensorArray::Description;

/// The elements of a line of arrays, each made from the one before by filling an empty position.
/// An array sees the elements that were written up to its own version.
struct ElementStore final : RefCounted {
  struct Entry {
    Tensor value;
    int64_t version = 0;
  };

  std::mutex mutex;
  std::vector<Entry> entries;
  int64_t latest_version = 0;
};

constexpr float kFlowValue = 0;
constexpr int64_t kMaxArraySize = std::numeric_limits<int32_t>::max();

class ElementList final : public Buffer {
 public:
  ElementList(Ref<ElementStore> store, int64_t version, int64_t size)
      : Buffer(&kFlowValue), store_(std::move(store)), version_(version), size_(size) {}

  static Tensor as_flow(Ref<ElementStore> store, int64_t version, int64_t size) {
    return Tensor::share(float32, Shape(), make_ref<ElementList>(std::move(store), version, size),
                         &kFlowValue);
  }

  static const ElementList& of(const Tensor& flow) {
    const auto* list = dynamic_cast<const ElementList*>(flow.storage()->buffer.get());
    if (!list) fail("TensorArray: the flow does not come from a TensorArray.");
    return *list;
  }

  int64_t size() const { return size_; }

  /// Undefined if the position was never written.
  Tensor at(int64_t index) const {
    const std::lock_guard lock(store_->mutex);
    const bool seen =
        index < std::ssize(store_->entries) && store_->entries[index].version <= version_;
    return seen ? store_->entries[index].value : Tensor();
  }

  Tensor with(int64_t index, Tensor value) const {
    Ref<ElementStore> store = store_;
    const std::lock_guard lock(store_->mutex);
    const bool taken = index < std::ssize(store->entries) && store->entries[index].value.defined();
    if (taken || store->latest_version != version_) {
      store = make_ref<ElementStore>();
      for (const ElementStore::Entry& entry : store_->entries) {
        store->entries.push_back({entry.version <= version_ ? entry.value : Tensor()});
      }
    }
    if (index >= std::ssize(store->entries)) store->entries.resize(index + 1);
    const int64_t version = ++store->latest_version;
    store->entries[index] = {std::move(value), version};
    return as_flow(std::move(store), version, std::max(size_, index + 1));
  }

 private:
  Ref<ElementStore> store_;
  int64_t version_;
  int64_t size_;
};

std::vector<int64_t> array_positions(const Tensor& indices, int rank) {
  if (!is_integer(indices.dtype()) || indices.rank() != rank) {
    fail("TensorArray: expected an integer {}, but got {} with shape {}.",
         rank == 0 ? "scalar" : "vector", indices.dtype(), indices.shape());
  }
  return indices.to_vector<int64_t>();
}

Tensor write_element(const ArrayDescription& array, const Tensor& flow, int64_t index,
                     Tensor value) {
  const ElementList& list = ElementList::of(flow);
  if (index < 0 || index >= (array.options.dynamic_size ? kMaxArraySize : list.size())) {
    fail(ErrorKind::OutOfRange, "TensorArray: cannot write at index {} of an array of size {}.{}",
         index, list.size(),
         index < 0 || array.options.dynamic_size ? "" : " Use dynamic_size=True to let it grow.");
  }
  return list.with(index, std::move(value));
}

Tensor write_from_start(const ArrayDescription& array, Tensor flow, std::vector<Tensor> values) {
  const int64_t size = ElementList::of(flow).size();
  if (!array.options.dynamic_size && std::ssize(values) > size) {
    fail(ErrorKind::Value, "TensorArray: {} elements do not fit in an array of size {}.",
         values.size(), size);
  }
  for (size_t i = 0; i < values.size(); ++i) flow = write_element(array, flow, i, values[i]);
  return flow;
}

Tensor unwritten_element(const ArrayDescription& array, const ElementList& list) {
  if (array.options.element_shape.fully_known())
    return zeros(array.options.element_shape, array.dtype);
  for (int64_t i = 0; i < list.size(); ++i) {
    if (const Tensor other = list.at(i); other.defined()) return zeros_like(other);
  }
  fail(ErrorKind::Value,
       "TensorArray: an element that was never written reads as zeros, but their "
       "shape is not known. Give element_shape.");
}

std::vector<Tensor> read_elements(const ArrayDescription& array, const Tensor& flow,
                                  const std::vector<int64_t>& positions) {
  const ElementList& list = ElementList::of(flow);
  std::vector<Tensor> elements;
  Tensor unwritten;
  for (int64_t index : positions) {
    if (index < 0 || index >= list.size()) {
      fail(ErrorKind::OutOfRange, "TensorArray: cannot read index {} of an array of size {}.",
           index, list.size());
    }
    const Tensor element = list.at(index);
    if (!element.defined() && !unwritten.defined()) unwritten = unwritten_element(array, list);
    elements.push_back(element.defined() ? element : unwritten);
  }
  return elements;
}

std::vector<Tensor> read_all_elements(const ArrayDescription& array, const Tensor& flow) {
  std::vector<int64_t> positions(ElementList::of(flow).size());
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = static_cast<int64_t>(i);
  return read_elements(array, flow, positions);
}

Tensor stack_elements(const ArrayDescription& array, const std::vector<Tensor>& elements) {
  return elements.empty() ? empty_stack({array.dtype, array.options.element_shape})
                          : stack(elements);
}

Shape shape_of_rows(const Shape& shape) {
  if (shape == Shape()) fail(ErrorKind::Value, "TensorArray: a scalar has no rows.");
  return without_leading(shape);
}

using ArrayMethod = Tensor (*)(const ArrayDescription& array, Inputs inputs);

class ArrayCall final : public DescribedCall {
 public:
  ArrayCall(std::string_view name, std::shared_ptr<ArrayDescription> array, ArrayMethod method)
      : name_(name), array_(std::move(array)), method_(method) {}
  std::string_view name() const override { return name_; }
  CallSettings settings() const override {
    return {.numbers = {array_->options.dynamic_size},
            .type = {array_->dtype, array_->options.element_shape}};
  }
  Outputs run(Inputs inputs) override { return {method_(*array_, inputs)}; }

 private:
  std::string_view name_;
  std::shared_ptr<ArrayDescription> array_;
  ArrayMethod method_;
};

Tensor call_array(std::string_view name, const std::shared_ptr<ArrayDescription>& array,
                  const Outputs& inputs, const TensorType& result, ArrayMethod method) {
  if (!builds_nodes(inputs)) return method(*array, inputs);
  return add_call_node(make_ref<ArrayCall>(name, array, method), inputs, {result}, false)[0];
}

}  // namespace

TensorArray::TensorArray(DType dtype, const Dim& size, const TensorArrayOptions& options)
    : description_(std::make_shared<Description>(Description{dtype, none, options})) {
  if (!options.dynamic_size && size.known()) description_->size = size;
  flow_ = call_array("tensor_array", description_, {dim_tensor(size, int64)}, {},
                     [](const Description&, Inputs inputs) {
                       const auto count = inputs[0].item<int64_t>();
                       if (count < 0 || count > kMaxArraySize) {
                         fail("TensorArray: the size has to be in [0, 2^31), but is {}.", count);
                       }
                       return ElementList::as_flow(make_ref<ElementStore>(), 0, count);
                     });
}

DType TensorArray::dtype() const { return description_->dtype; }
bool TensorArray::dynamic_size() const { return description_->options.dynamic_size; }
const Shape& TensorArray::element_shape() const { return description_->options.element_shape; }

TensorArray TensorArray::with_flow(Tensor flow) const {
  TensorArray array = *this;
  array.flow_ = std::move(flow);
  return array;
}

void TensorArray::learn_element(DType element_dtype, const Shape& shape) const {
  if (element_dtype != dtype()) {
    fail("TensorArray: the array holds {}, but the value is {}.", dtype(), element_dtype);
  }
  Shape& known = description_->options.element_shape;
  if (!compatible(known, shape)) {
    fail(ErrorKind::Value,
         "TensorArray: the elements have shape {}, but the value has shape {}. "
         "Use infer_shape=False for elements of different shapes.",
         known, shape);
  }
  if (!description_->options.infer_shape || !shape.has_rank() || known.fully_known()) return;
  if (!known.has_rank()) known = without_expressions(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis].known()) known.set(axis, shape[axis]);
  }
}

Tensor TensorArray::size() const {
  if (description_->size.known()) return dim_tensor(description_->size);
  return call_array("tensor_array_size", description_, {flow_}, {int32, Shape()},
                    [](const Description&, Inputs inputs) {
                      return Tensor::integer(ElementList::of(inputs[0]).size());
                    });
}

TensorArray TensorArray::write(const Tensor& index, const Tensor& value) const {
  learn_element(value.dtype(), value.shape());
  return with_flow(call_array("tensor_array_write", description_, {flow_, index, value}, {},
                              [](const Description& array, Inputs inputs) {
                                return write_element(array, inputs[0],
                                                     array_positions(inputs[1], 0)[0], inputs[2]);
                              }));
}

TensorArray TensorArray::scatter(const Tensor& indices, const Tensor& value) const {
  learn_element(value.dtype(), shape_of_rows(value.shape()));
  return with_flow(call_array(
      "tensor_array_scatter", description_, {flow_, indices, value}, {},
      [](const Description& array, Inputs inputs) {
        const std::vector<int64_t> positions = array_positions(inputs[1], 1);
        const std::vector<Tensor> rows = ef::unstack(inputs[2]);
        if (rows.size() != positions.size()) {
          fail("TensorArray: there are {} indices for {} rows.", positions.size(), rows.size());
        }
        Tensor flow = inputs[0];
        for (size_t i = 0; i < rows.size(); ++i)
          flow = write_element(array, flow, positions[i], rows[i]);
        return flow;
      }));
}

TensorArray TensorArray::unstack(const Tensor& value) const {
  learn_element(value.dtype(), shape_of_rows(value.shape()));
  return with_flow(call_array("tensor_array_unstack", description_, {flow_, value}, {},
                              [](const Description& array, Inputs inputs) {
                                return write_from_start(array, inputs[0], ef::unstack(inputs[1]));
                              }));
}

TensorArray TensorArray::split(const Tensor& value, const Tensor& lengths) const {
  learn_element(value.dtype(), with_leading(none, shape_of_rows(value.shape())));
  return with_flow(call_array("tensor_array_split", description_, {flow_, value, lengths}, {},
                              [](const Description& array, Inputs inputs) {
                                const std::vector<int64_t> sizes = array_positions(inputs[2], 1);
                                return write_from_start(
                                    array, inputs[0],
                                    split_sizes(inputs[1], {sizes.begin(), sizes.end()}));
                              }));
}

Tensor TensorArray::read(const Tensor& index) const {
  return call_array(
      "tensor_array_read", description_, {flow_, index}, {dtype(), element_shape()},
      [](const Description& array, Inputs inputs) {
        return identity(read_elements(array, inputs[0], array_positions(inputs[1], 0))[0]);
      });
}

Tensor TensorArray::gather(const Tensor& indices) const {
  const Dim count = indices.shape().length() == 1 ? indices.dim(0) : none;
  return call_array("tensor_array_gather", description_, {flow_, indices},
                    {dtype(), with_leading(count, element_shape())},
                    [](const Description& array, Inputs inputs) {
                      return stack_elements(
                          array, read_elements(array, inputs[0], array_positions(inputs[1], 1)));
                    });
}

Tensor TensorArray::stack() const {
  return call_array("tensor_array_stack", description_, {flow_},
                    {dtype(), with_leading(description_->size, element_shape())},
                    [](const Description& array, Inputs inputs) {
                      return stack_elements(array, read_all_elements(array, inputs[0]));
                    });
}

Tensor TensorArray::concat() const {
  return call_array("tensor_array_concat", description_, {flow_},
                    {dtype(), with_leading(none, shape_of_rows(element_shape()))},
                    [](const Description& array, Inputs inputs) {
                      const std::vector<Tensor> elements = read_all_elements(array, inputs[0]);
                      if (!elements.empty()) return ef::concat(elements, 0);
                      return empty_stack({array.dtype, shape_of_rows(array.options.element_shape)});
                    });
}

}  // namespace ef

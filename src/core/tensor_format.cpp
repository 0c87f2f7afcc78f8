// The printed form of tensors in C++ and in tf.print.
#include <fmt/format.h>

#include <ostream>

#include "core/fail.h"
#include "eagerflow/core/tensor.h"

namespace ef {
namespace {

std::string format_element(const View& view, int64_t index) {
  if (view.dtype == DType::String) {
    const std::string_view text = view.as<std::string_view>()[index];
    return view.rank() == 0 ? std::string(text) : fmt::format("\"{}\"", text);
  }
  return visit_dtype(view.dtype, [&]<class T>(T) {
    const T value = view.as<T>()[index];
    if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return fmt::format("{}", value);
    } else {
      return fmt::format("{:g}", static_cast<float>(value));
    }
  });
}

void format_axis(const View& view, int axis, int64_t offset, int edge_items, std::string& text) {
  if (axis == view.rank()) {
    text += format_element(view, offset);
    return;
  }
  const int deeper = view.rank() - axis - 1;
  const std::string separator =
      deeper == 0 ? " " : std::string(deeper, '\n') + std::string(axis + 1, ' ');
  const int64_t size = view.dim(axis);
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += separator;
    if (i == edge_items && size - edge_items > i) {
      text += "...";
      i = size - edge_items - 1;
    } else {
      format_axis(view, axis + 1, offset * size + i, edge_items, text);
    }
  }
  text += ']';
}

}  // namespace

std::string format_elements(const Tensor& tensor, int edge_items) {
  const Tensor concrete = tensor.computed();
  if (concrete.size() == 0) return "[]";
  std::string text;
  format_axis(concrete.view(), 0, 0, edge_items, text);
  return text;
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "None";
  return fmt::format("Tensor({}, shape={}, dtype={})",
                     tensor.is_symbolic() ? "<symbolic>" : format_elements(tensor), tensor.shape(),
                     tensor.dtype());
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, const Dim& size) { return out << to_string(size); }
std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

}  // namespace ef

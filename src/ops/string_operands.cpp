#include "ops/string_operands.h"

#include <string>
#include <vector>

#include "ops/texts.h"

namespace ef {
namespace {

/// The last two inputs are strings.
TensorType broadcast_strings(std::string_view op, Inputs inputs, DType result) {
  check_same_dtype(op, inputs[inputs.size() - 2], inputs.back());
  Shape shape;
  for (const Tensor& input : inputs) shape = broadcast_shapes(op, shape, input.shape());
  return {result, shape};
}

/// The element of `input` that element `index` of `output` is computed from.
template <class T = std::string_view>
T broadcast_element(const View& input, std::span<const int64_t> output, int64_t index) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (int from_end = 1; from_end <= input.rank(); ++from_end) {
    const int64_t size = input.dim(-from_end);
    offset += index % size * stride;
    stride *= size;
    index /= output[output.size() - from_end];
  }
  return input.as<const T>()[offset];
}

constexpr Primitive kAddStrings{
    .name = "add_strings",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back(broadcast_strings("add", inputs, DType::String));
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const Shape shape = broadcast_strings("add", inputs, DType::String).shape;
      const View x = inputs[0].view();
      const View y = inputs[1].view();
      const auto append = [&](int64_t i, std::string& out) {
        out += broadcast_element(x, shape.values(), i);
        out += broadcast_element(y, shape.values(), i);
      };
      return {strings::build_texts(shape, append, 5)};
    },
};

constexpr Primitive kEqualStrings{
    .name = "equal_strings",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.push_back(broadcast_strings("equal", inputs, bool_));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          for (int64_t i = 0, count = out.count(); i < count; ++i) {
            out.as<bool>()[i] = broadcast_element(call.inputs[0], out.sizes, i) ==
                                broadcast_element(call.inputs[1], out.sizes, i);
          }
        },
};

constexpr Primitive kSelectStrings{
    .name = "select_strings",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          check_dtype("where: the condition", inputs[0].dtype(), kBoolType);
          outputs.push_back(broadcast_strings("where", inputs, DType::String));
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          for (int64_t i = 0, count = out.count(); i < count; ++i) {
            const int chosen = broadcast_element<bool>(call.inputs[0], out.sizes, i) ? 1 : 2;
            out.as<std::string_view>()[i] = broadcast_element(call.inputs[chosen], out.sizes, i);
          }
        },
};

}  // namespace

Tensor add_strings(const Tensor& x, const Tensor& y) { return dispatch(kAddStrings, {x, y}); }
Tensor equal_strings(const Tensor& x, const Tensor& y) { return dispatch(kEqualStrings, {x, y}); }
Tensor select_strings(const Tensor& condition, const Tensor& x, const Tensor& y) {
  return dispatch(kSelectStrings, {condition, x, y});
}

}  // namespace ef

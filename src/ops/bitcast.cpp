#include "eagerflow/ops/bitcast.h"

#include "cpu/copy.h"
#include "eagerflow/ops/math.h"
#include "ops/array_support.h"

namespace ef {
namespace {

/// Attrs: the dtype.
constexpr Primitive kBitcast{
    .name = "bitcast",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          const DType source = inputs[0].dtype(), target = attrs.as<DType>(0);
          if (!is_numeric(source) || !is_numeric(target)) {
            fail("bitcast: both dtypes must be numeric, but they are {} and {}.", source, target);
          }
          const auto from = static_cast<int64_t>(item_size(source));
          const auto to = static_cast<int64_t>(item_size(target));
          Shape shape = inputs[0].shape();
          if (from > to) shape.append(Shape{from / to});
          if (from < to) {
            const int rank = inputs[0].rank();
            if (rank == 0 || differ(shape[rank - 1], to / from)) {
              fail("bitcast: from {} to {}, the last axis must have size {}, but the shape is {}.",
                   source, target, to / from, shape);
            }
            shape = shape.subshape(0, rank - 1);
          }
          outputs.emplace_back(target, shape);
        },
    .kernel =
        [](const KernelCall& call) {
          const View& out = call.outputs[0];
          cpu::copy_elements(out.data, call.inputs[0].data, item_size(out.dtype), out.count());
        },
};

}  // namespace

Tensor bitcast(const Tensor& x, DType dtype) {
  return dispatch(kBitcast, {stop_gradient(x)}, {enum_attr(dtype)});
}

}  // namespace ef

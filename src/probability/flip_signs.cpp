#include "probability/flip_signs.h"

#include <algorithm>

#include "cpu/element_op.h"
#include "cpu/random.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/random.h"
#include "ops/support.h"

namespace ef {
namespace {

void run_flip_signs(const KernelCall& call) {
  constexpr int64_t kSignsAtOnce = 2048;
  constexpr size_t kWholeArray = ~size_t{0};
  const View& out = call.outputs[0];
  const cpu::RandomKey key = cpu::RandomKey::of(call.inputs[1]);
  const int64_t first = call.first_row * out.count(1, out.rank());
  const cpu::ElementLoop multiply = cpu::element_loops().of(cpu::ElementOp::Multiply, float32);
  parallel_for(out.count(), 0.15, [&](int64_t begin, int64_t end) {
    alignas(cpu::kMaxVectorBytes) float signs[kSignsAtOnce];
    while (begin < end) {
      const int64_t count = std::min(end - begin, kSignsAtOnce - (first + begin) % kSignsAtOnce);
      cpu::fill_signs(key, first + begin, count, signs);
      const cpu::LoopOperand operands[] = {{call.inputs[0].as<const float>() + begin, kWholeArray},
                                           {signs, kWholeArray}};
      multiply(operands, out.as<float>() + begin, count);
      begin += count;
    }
  });
}

/// Inputs: x, the key.
constexpr Primitive kFlipSigns{
    .name = "flip_signs",
    .infer = infer_like_first_input,
    .kernel = run_flip_signs,
    .gradient = [](Backward& b) { b.set(0, flip_signs(b.grad(), b.input(1))); },
    .saved_inputs = 0b10,
    .split = split_by_rows<0b10, 0, 1>,
};

}  // namespace

Tensor flip_signs(const Tensor& x, const Tensor& key) {
  if (x.dtype() != float32) return x * random_rademacher(x.shape(), x.dtype(), key);
  return dispatch(kFlipSigns, {x, random_key(key)});
}

}  // namespace ef

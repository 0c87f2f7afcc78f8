// Every element-wise loop, on every pair of some awkward values.
#include "agreement.h"
#include "cpu/element_op.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "instruction_sets.h"

namespace ef::cpu {
namespace {

using enum ElementOp;

// Their numbers are odd, so that each loop ends on part of a vector.
const std::vector<float> kModerate{0, -0.0F, 1e-6F, -1e-3F, 0.25F, -0.5F, 0.7F, 1,  -1, 1.5F,
                                   2, -2.5F, 3,     -4.2F,  6,     9.1F,  -17,  30, NAN};
const std::vector<float> kExtreme{
    0,       -0.0F,    1e-30F,  -3e-8F, 6e-5F,  0.5F,     -1,        1.00390625F, 2,
    -3,      88.5F,    -104,    255,    2049,   2051,     -65519,    65520,       8388609,
    0x1p31F, -0x1p31F, -4.2e9F, 1e19F,  -3e38F, INFINITY, -INFINITY, NAN,         710};

class Elements : public AgainstBaseline {
 protected:
  /// Plain C++ wherever there is such a loop.
  ElementLoops reference_loops() {
    ElementLoops loops = on_baseline(element_loops);
    add_scalar_loops(loops);
    return loops;
  }

  static Tensor run(ElementLoop loop, const Tensor& a, const Tensor& b, DType result_type) {
    const LoopOperand operands[] = {
        {a.view().data, ~size_t{0}}, {b.view().data, ~size_t{0}}, {b.view().data, ~size_t{0}}};
    const Tensor result = Tensor::empty(result_type, a.shape());
    loop(operands, result.view().data, a.size());
    return result;
  }

  static Tensor on_pairs(const ElementLoops& loops, ElementOp op, DType dtype,
                         const std::vector<float>& numbers) {
    const Tensor values = cast(constant(numbers), dtype);
    const bool compares = op >= Equal && op <= LessEqual;
    return run(loops.of(op, dtype), repeat(values, values.size(), 0), tile(values, {values.size()}),
               compares ? bool_ : dtype);
  }
};

TEST_P(Elements, FunctionsAgreeWithTheBaseline) {
  const ElementLoops reference = reference_loops();
  for (ElementOp op = Add; op != Count; op = ElementOp(int(op) + 1)) {
    for (const DType dtype : {bool_, int32, int64, float32, float64}) {
      const ElementLoop loop = element_loops().of(op, dtype);
      ASSERT_EQ(loop == nullptr, reference.of(op, dtype) == nullptr);
      if (loop == reference.of(op, dtype)) continue;
      const double tolerance = dtype == float32 ? 1e-5 : dtype == float64 ? 1e-13 : 0;
      for (const std::vector<float>& numbers : {kModerate, kExtreme}) {
        EXPECT_TRUE(agree(on_pairs(element_loops(), op, dtype, numbers),
                          on_pairs(reference, op, dtype, numbers), tolerance))
            << "op " << int(op) << " on " << name_of(dtype) << ", of " << numbers.size();
      }
    }
  }
}

TEST_P(Elements, CastsAgreeWithPlainLoops) {
  const ElementLoops reference = reference_loops();
  const Tensor values = constant(kExtreme);
  for (DType from = bool_; from != DType::String; from = DType(int(from) + 1)) {
    const Tensor x = run(reference.cast(float32, from), values, values, from);
    for (DType to = bool_; to != DType::String; to = DType(int(to) + 1)) {
      EXPECT_TRUE(agree(run(element_loops().cast(from, to), x, x, to),
                        run(reference.cast(from, to), x, x, to), 0))
          << name_of(from) << " to " << name_of(to);
    }
  }
}

TEST_P(Elements, OperandsBroadcastAndAreSelected) {
  for (const DType dtype : {int8, int16, int32, int64}) {
    for (const int width : {1, 3, 4, 19, 70}) {
      std::vector<int> expected;
      for (int i = 0; i < 37 * width; ++i) expected.push_back(i % 3 ? i / width : i % width);
      const Tensor condition = reshape(cast(range(37 * width) % 3, bool_), {37, width});
      const Tensor rows = reshape(range(0, 37, 1, dtype), {37, 1});
      EXPECT_EQ(where(condition, rows, range(0, width, 1, dtype)).to_vector<int>(), expected);
    }
  }
}

EF_FOR_EACH_INSTRUCTION_SET(Elements);

}  // namespace
}  // namespace ef::cpu

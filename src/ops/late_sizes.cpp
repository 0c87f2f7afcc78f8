#include "ops/late_sizes.h"

#include "ops/support.h"

namespace ef {
namespace {

constexpr int64_t kAnySize = -1;

/// Attrs: whether larger sizes will do, then the sizes of the last axes.
void infer_size_check(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  const Shape& actual = inputs[0].shape();
  const int count = attrs.length() - 1;
  const bool at_least = attrs[0] != 0;
  for (int back = 1; actual.has_rank() && back <= count; ++back) {
    const int64_t wanted = attrs[attrs.length() - back];
    const int64_t size = actual[-back].value_or(wanted);
    if (wanted < 0 || size == wanted || (at_least && size > wanted)) continue;
    fail(
        "A graph that was traced with unknown sizes has met a tensor of shape {} where axis {} "
        "must have {}size {}. Run the function eagerly to see which op it is for.",
        actual, actual.rank() - back, at_least ? "at least " : "", wanted);
  }
  outputs.push_back(inputs[0].type());
}

constexpr Primitive kCheckSizes{
    .name = "check_sizes",
    .infer = infer_size_check,
    .aliasing = Primitive::Aliasing::Identity,
    .gradient = [](Backward& backward) { backward.set(0, backward.grad()); },
};

Tensor with_size_check(Tensor x, const Shape& sizes, bool at_least) {
  const bool sized = x.shape().fully_known() && sizes.all_known();
  if (!sizes.has_rank() || (sized && !at_least && x.shape() == sizes)) return x;
  Attrs attrs{at_least};
  bool needed = false;
  for (int axis = -sizes.rank(); axis < 0; ++axis) {
    const Dim wanted = sizes[axis];
    const Dim size = x.shape().has_rank() ? x.dim(axis) : none;
    const bool any = wanted.known() ? wanted.value() < (at_least ? 1 : 0) : !wanted.expression();
    const bool met = size == wanted || (at_least && (size - wanted).value_or(-1) >= 0);
    attrs.push_back(any || met ? Dim(kAnySize) : wanted);
    needed = needed || !(any || met);
  }
  return needed ? dispatch(kCheckSizes, {x}, attrs) : x;
}

}  // namespace

Tensor with_late_size_checks(Tensor x, const Shape& expected) {
  return with_size_check(std::move(x), expected, false);
}

Tensor with_late_least_sizes(Tensor x, const Shape& least) {
  return with_size_check(std::move(x), least, true);
}

}  // namespace ef

#include "eagerflow/core/dim.h"

#include <algorithm>

#include "core/fail.h"
#include "eagerflow/core/tensor.h"

namespace ef {
namespace {

using SizeKind = SizeExpression::Kind;

int64_t combine_known(SizeKind kind, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  switch (kind) {
    case SizeKind::Add:
      overflow = __builtin_add_overflow(a, b, &result);
      break;
    case SizeKind::Subtract:
      overflow = __builtin_sub_overflow(a, b, &result);
      break;
    case SizeKind::Multiply:
      overflow = __builtin_mul_overflow(a, b, &result);
      break;
    case SizeKind::FloorDivide:
      if (b == 0) fail("a size of {} cannot be divided by zero.", a);
      result = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
      break;
    default:
      result = kind == SizeKind::Minimum ? std::min(a, b) : std::max(a, b);
  }
  if (overflow || result == Dim::kUnknown) {
    fail("a size computed from {} and {} does not fit in 64 bits.", a, b);
  }
  return result;
}

}  // namespace

void Dim::fail_unknown() {
  fail(ErrorKind::Value,
       "a size is needed as a number, but it is None while the graph is built. Give the input a "
       "fixed size, or use tf.shape(x) in place of x.shape.");
}

Dim symbolic_size(SizeKind leaf, Ref<SymbolicValue> source, int64_t index) {
  auto expression = make_ref<SizeExpression>();
  expression->kind = leaf;
  expression->source = std::move(source);
  expression->index = index;
  return Dim(expression);
}

Dim combine(SizeKind kind, const Dim& a, const Dim& b) {
  if (a.known() && b.known()) return combine_known(kind, a.value(), b.value());
  const bool additive = kind == SizeKind::Add || kind == SizeKind::Subtract;
  const bool scaling = kind == SizeKind::Multiply || kind == SizeKind::FloorDivide;
  if ((additive && b == 0) || (scaling && b == 1)) return a;
  if ((kind == SizeKind::Add && a == 0) || (kind == SizeKind::Multiply && a == 1)) return b;
  if (kind == SizeKind::Multiply && (a == 0 || b == 0)) return 0;
  if ((!a.known() && !a.expression()) || (!b.known() && !b.expression())) return {};
  auto expression = make_ref<SizeExpression>();
  expression->kind = kind;
  expression->left = a;
  expression->right = b;
  return Dim(expression);
}

Dim substitute(const Dim& dim, FunctionRef<Dim(const SizeExpression& leaf)> leaf_value) {
  if (!dim.expression()) return dim;
  const SizeExpression& expression = *dim.expression();
  if (expression.source) return leaf_value(expression);
  return combine(expression.kind, substitute(expression.left, leaf_value),
                 substitute(expression.right, leaf_value));
}

std::string to_string(const Dim& dim) { return dim.known() ? std::to_string(dim.value()) : "None"; }

namespace detail {

struct Unknowns final : RefCounted {
  std::vector<Dim> dims;
};

Dim unknown_at(const Ref<const Unknowns>& unknowns, int index) {
  return unknowns && index < unknowns->dims.size() ? unknowns->dims[index] : Dim();
}

void set_unknown(Ref<const Unknowns>& unknowns, int index, const Dim& dim) {
  if (!dim.expression() && !unknown_at(unknowns, index).expression()) return;
  auto changed = make_ref<Unknowns>();
  if (unknowns) changed->dims = unknowns->dims;
  changed->dims.resize(std::max<size_t>(changed->dims.size(), index + 1));
  changed->dims[index] = dim;
  const bool any = std::any_of(changed->dims.begin(), changed->dims.end(),
                               [](const Dim& each) { return each.expression().get() != nullptr; });
  unknowns = any ? Ref<const Unknowns>(changed) : Ref<const Unknowns>();
}

void fail_too_many_dims(int capacity) {
  fail("a tensor may have at most {} axes, and this list of sizes at most {} entries.", kMaxRank,
       capacity);
}

}  // namespace detail
}  // namespace ef

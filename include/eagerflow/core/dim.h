// Sizes that may be symbolic. Shape rules and composite ops are written once, over Dim.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "eagerflow/core/function_ref.h"
#include "eagerflow/core/ref.h"

namespace ef {

struct SizeExpression;
class SymbolicValue;

/// An integer or, while a graph is built, an unknown. An unknown that comes from a symbolic tensor
/// carries an expression, which the graph evaluates when it runs.
class Dim {
 public:
  static constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

  /// An unknown with no expression: Python's None.
  Dim() = default;
  Dim(int64_t value) : value_(value) {}
  explicit Dim(Ref<const SizeExpression> expression) : expression_(std::move(expression)) {}

  bool known() const { return value_ != kUnknown; }
  /// The integer. Throws a Value error if it is unknown.
  int64_t value() const {
    if (!known()) fail_unknown();
    return value_;
  }
  int64_t value_or(int64_t fallback) const { return known() ? value_ : fallback; }
  const Ref<const SizeExpression>& expression() const { return expression_; }

  /// True only if the sizes are certainly equal.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.value_ == b.value_ && (a.known() || (a.expression_ && a.expression_ == b.expression_));
  }
  /// "Not certainly equal" is no ground for an error: use differ().
  friend bool operator!=(const Dim&, const Dim&) = delete;

 private:
  [[noreturn]] static void fail_unknown();

  int64_t value_ = kUnknown;
  Ref<const SizeExpression> expression_;
};

/// An unknown size: Python's None.
inline const Dim none;

struct SizeExpression final : RefCounted {
  enum class Kind : uint8_t {
    Axis,     // the size of axis `index` of `source`
    Element,  // element `index` of `source`, an integer tensor
    Add,
    Subtract,
    Multiply,
    FloorDivide,
    Minimum,
    Maximum,
  };
  Kind kind = Kind::Axis;
  Ref<SymbolicValue> source;
  int64_t index = 0;
  Dim left, right;
};

/// The size that `leaf` (Axis or Element) finds in a symbolic tensor.
Dim symbolic_size(SizeExpression::Kind leaf, Ref<SymbolicValue> source, int64_t index);
/// Integer arithmetic if both sizes are known, else an expression. Throws on overflow.
Dim combine(SizeExpression::Kind kind, const Dim& a, const Dim& b);
/// Replaces each Axis and Element leaf by what `leaf_value` returns, and simplifies.
Dim substitute(const Dim& dim, FunctionRef<Dim(const SizeExpression& leaf)> leaf_value);

inline Dim operator+(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::Add, a, b);
}
inline Dim operator-(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::Subtract, a, b);
}
inline Dim operator*(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::Multiply, a, b);
}
inline Dim floor_div(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::FloorDivide, a, b);
}
inline Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }
inline Dim min_dim(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::Minimum, a, b);
}
inline Dim max_dim(const Dim& a, const Dim& b) {
  return combine(SizeExpression::Kind::Maximum, a, b);
}

/// True only if the sizes certainly differ.
inline bool differ(const Dim& a, const Dim& b) { return a.known() && b.known() && !(a == b); }
/// Of two sizes that have to be equal, the one that says more.
inline const Dim& merge(const Dim& a, const Dim& b) { return a.known() || !b.known() ? a : b; }

/// The integer, or "None".
std::string to_string(const Dim& dim);

}  // namespace ef

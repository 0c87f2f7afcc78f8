#pragma once

#include <span>
#include <string>
#include <string_view>

#include "eagerflow/core/dim_list.h"
#include "eagerflow/core/dtype.h"

namespace ef {

inline constexpr int kMaxRank = 10;

/// The sizes of a tensor's axes. Also any per-axis argument, which may then hold negative numbers.
/// Only a symbolic tensor or a specification has unknown sizes or an unknown rank.
class Shape : public DimList<kMaxRank> {
 public:
  using DimList::DimList;
  Shape() {}  // NOLINT(modernize-use-equals-default): `{}` must not zero the storage
  static Shape unknown_rank();

  bool has_rank() const { return has_rank_; }
  /// Throws a Value error if the rank is unknown.
  int rank() const {
    if (!has_rank_) fail_unknown_rank();
    return length();
  }
  /// A negative axis counts from the end. Throws an Index error if there is no such axis.
  Dim operator[](int axis) const {
    const int index = axis < 0 ? axis + length() : axis;
    return index >= 0 && index < length() ? at(index) : missing_axis(axis);
  }
  bool fully_known() const { return has_rank_ && all_known(); }
  /// The number of elements.
  Dim size() const;
  /// Axes [begin, end).
  Shape subshape(int begin, int end) const;

  /// The same rank, the same known sizes, and unknowns in the same places.
  bool operator==(const Shape& other) const {
    if (has_rank_ != other.has_rank_ || length() != other.length()) return false;
    for (int axis = 0; axis < length(); ++axis) {
      if (values()[axis] != other.values()[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void fail_unknown_rank();
  Dim missing_axis(int axis) const;

  bool has_rank_ = true;
};

/// As Python prints a tuple: "(None, 3)", "(4,)" or "()"; "<unknown>" for an unknown rank.
std::string to_string(const Shape& shape);
/// Whether one tensor could have both shapes.
bool compatible(const Shape& a, const Shape& b);
/// NumPy's broadcasting rule. The error opens with `op`.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
/// Maps an axis in [-rank, rank) to [0, rank). The error opens with `op`.
int normalize_axis(std::string_view op, int64_t axis, int rank);

/// What is known of a tensor before it is computed.
struct TensorType {
  DType dtype = float32;
  Shape shape;
};

}  // namespace ef

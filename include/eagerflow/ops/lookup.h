// Finding elements by their values.
#pragma once

#include "eagerflow/core/tensor.h"

namespace ef {

/// A hash index over a vector of any dtype. It consists of plain tensors, so graphs can use it.
class KeyIndex {
 public:
  explicit KeyIndex(const Tensor& keys);
  /// From the keys() and slots() of another.
  KeyIndex(Tensor keys, Tensor slots) : keys_(std::move(keys)), slots_(std::move(slots)) {}

  /// The int64 position of the first key that equals each query, or -1.
  Tensor find(const Tensor& queries) const;
  const Tensor& keys() const { return keys_; }
  const Tensor& slots() const { return slots_; }

 private:
  Tensor keys_;
  Tensor slots_;
};

class StaticHashTable {
 public:
  /// Throws FailedPrecondition if one key has two values.
  StaticHashTable(const Tensor& keys, const Tensor& values, const Tensor& default_value);

  Tensor lookup(const Tensor& queries) const;
  const KeyIndex& index() const { return index_; }

 private:
  KeyIndex index_;
  Tensor default_then_values_;
};

struct Unique {
  /// In the order of their first appearance.
  Tensor values;
  /// Where in `values` each element of the input is.
  Tensor indices;
  Tensor counts;
};
/// Of a vector.
Unique unique(const Tensor& x, DType index_type = int32);

/// For each of `values`, where it would go in the corresponding row of `sorted`: before its equals,
/// or with `right` after them.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false,
                    DType index_type = int32);

}  // namespace ef

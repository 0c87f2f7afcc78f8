#pragma once

#include <cstring>
#include <initializer_list>
#include <span>

#include "eagerflow/core/dim.h"

namespace ef {
namespace detail {

/// The expressions of a DimList's unknowns, by position. Immutable, so that lists can share it.
struct Unknowns;
Dim unknown_at(const Ref<const Unknowns>& unknowns, int index);
void set_unknown(Ref<const Unknowns>& unknowns, int index, const Dim& dim);
[[noreturn]] void fail_too_many_dims(int capacity);

}  // namespace detail

/// A short list of Dims, stored as plain integers so that the concrete case costs a copy.
template <int Capacity>
class DimList {
 public:
  DimList() {}  // NOLINT(modernize-use-equals-default): `{}` must not zero the storage
  DimList(std::initializer_list<Dim> dims) {
    for (const Dim& dim : dims) push_back(dim);
  }
  DimList(std::span<const int64_t> values) {
    for (int64_t value : values) push_back(value);
  }
  DimList(const DimList& other) : unknowns_(other.unknowns_) { copy_values(other); }
  DimList& operator=(const DimList& other) {
    if (this == &other) return *this;
    unknowns_ = other.unknowns_;
    copy_values(other);
    return *this;
  }

  int length() const { return length_; }
  Dim at(int index) const {
    return values_[index] != Dim::kUnknown ? Dim(values_[index])
                                           : detail::unknown_at(unknowns_, index);
  }
  void set(int index, const Dim& dim) {
    values_[index] = dim.value_or(Dim::kUnknown);
    if (dim.expression() || unknowns_) detail::set_unknown(unknowns_, index, dim);
  }
  void push_back(const Dim& dim) {
    if (length_ == Capacity) detail::fail_too_many_dims(Capacity);
    set(length_++, dim);
  }
  template <int OtherCapacity>
  void append(const DimList<OtherCapacity>& other) {
    for (int i = 0; i < other.length(); ++i) push_back(other.at(i));
  }

  /// The integers, with Dim::kUnknown for each unknown.
  std::span<const int64_t> values() const { return {values_, static_cast<size_t>(length_)}; }
  bool all_known() const {
    for (int64_t value : values()) {
      if (value == Dim::kUnknown) return false;
    }
    return true;
  }
  /// Whether any element carries an expression.
  bool is_symbolic() const { return static_cast<bool>(unknowns_); }

 private:
  void copy_values(const DimList& other) {
    // A copy of fixed size is a few vector moves, and most lists are short.
    constexpr int kShort = 4;
    length_ = other.length_;
    std::memcpy(values_, other.values_, kShort * sizeof(int64_t));
    for (int i = kShort; i < length_; ++i) values_[i] = other.values_[i];
  }

  Ref<const detail::Unknowns> unknowns_;
  int length_ = 0;
  int64_t values_[Capacity];
};

}  // namespace ef

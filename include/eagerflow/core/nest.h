// Nested lists and dicts of tensors: what layers, functions and datasets take and return.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "eagerflow/core/tensor.h"

namespace ef {

/// A value of the host language that C++ only carries: a leaf of a Nest that is not a tensor, or
/// the class of a container (a named tuple's, say).
class HostValue : public RefCounted {};

class Nest {
 public:
  enum class Kind : uint8_t { None, Tensor, Host, List, Tuple, Dict };

  Nest() = default;
  /// An undefined tensor gives None.
  Nest(Tensor tensor)
      : kind_(tensor.defined() ? Kind::Tensor : Kind::None), tensor_(std::move(tensor)) {}
  /// A list: `layer({a, b})`. Note that `Nest{a}` is a list of one, and `Nest(a)` is a tensor.
  Nest(std::initializer_list<Tensor> tensors);
  Nest(const std::vector<Tensor>& tensors);
  static Nest list(std::vector<Nest> items);
  /// `host_type`, if given, is how the host rebuilds a container of its own class.
  static Nest tuple(std::vector<Nest> items, Ref<HostValue> host_type = {});
  /// Keeps the order given. Walks visit the items in the order of their sorted keys.
  static Nest dict(std::vector<std::pair<std::string, Nest>> items, Ref<HostValue> host_type = {});
  static Nest host(Ref<HostValue> value);

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::None; }
  bool is_tensor() const { return kind_ == Kind::Tensor; }
  bool is_sequence() const { return kind_ == Kind::List || kind_ == Kind::Tuple; }
  bool is_dict() const { return kind_ == Kind::Dict; }

  /// Throws a Value error unless this is a single tensor.
  const Tensor& tensor() const {
    if (!is_tensor()) fail_not_a_tensor();
    return tensor_;
  }
  operator const Tensor&() const { return tensor(); }
  /// tensor(), moved out.
  Tensor take_tensor() && {
    if (!is_tensor()) fail_not_a_tensor();
    kind_ = Kind::None;
    return std::move(tensor_);
  }
  /// The host's leaf, or the host's class of a container; may be null.
  const Ref<HostValue>& host_value() const { return host_; }

  /// A container's items, in the order given; empty for a leaf.
  std::span<const Nest> items() const;
  /// A dict's keys, parallel to items().
  std::span<const std::string> keys() const;
  size_t size() const { return items().size(); }
  const Nest& operator[](size_t index) const;
  const Nest& operator[](std::string_view key) const;
  /// A dict's item, or null.
  const Nest* find(std::string_view key) const;

  /// Visits the tensors. None and host leaves are part of the structure, and are not visited.
  void for_each(FunctionRef<void(const Tensor&)> visit) const;
  /// The same structure with each tensor replaced.
  Nest map(FunctionRef<Nest(const Tensor&)> transform) const;
  std::vector<Tensor> flatten() const;
  /// The inverse of flatten().
  Nest pack(std::span<const Tensor> tensors) const;
  /// Whether both have tensors in the same places. Lists and tuples count as alike.
  bool same_structure(const Nest& other) const;

 private:
  struct Children;
  [[noreturn]] void fail_not_a_tensor() const;

  Kind kind_ = Kind::None;
  Tensor tensor_;
  Ref<const Children> children_;
  Ref<HostValue> host_;
};

/// The structure with each tensor's dtype and shape, for messages: "[float32 (2, 3), None]".
std::string to_string(const Nest& nest);

}  // namespace ef

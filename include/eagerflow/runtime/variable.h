#pragma once

#include <string>

#include "eagerflow/core/tensor.h"

namespace ef {

namespace detail {

struct VariableState final : RefCounted {
  std::string name;
  TensorType type;
  uint64_t id = 0;
  std::atomic<bool> trainable{true};
  /// For the host's use: its wrapper of this variable, which it must clear when the wrapper dies.
  void* host_object = nullptr;
  /// For the host's use: what owns that wrapper while only C++ refers to the variable.
  Ref<RefCounted> host_owner;
  /// See constraint_of() in nn/initializer.h.
  Ref<RefCounted> constraint;

  mutable std::atomic_flag lock;  // guards `value`
  Tensor value;
};

}  // namespace detail

/// A mutable holder of a tensor. Copies of a Variable refer to the same state. An assignment swaps
/// the tensor, so values read earlier never change; inside a step, an update reuses the old value's
/// memory if nothing else holds it.
class Variable {
 public:
  /// No variable. Using it as one is a Value error.
  Variable() = default;
  /// A symbolic initial value is evaluated.
  explicit Variable(const Tensor& initial_value, bool trainable = true,
                    std::string name = "Variable");
  /// A variable that takes any value compatible with `type`, and has none until it is assigned.
  Variable(const TensorType& type, bool trainable, std::string name);
  explicit Variable(Ref<detail::VariableState> state) : state_(std::move(state)) {}

  bool defined() const { return static_cast<bool>(state_); }
  const std::string& name() const { return state()->name; }
  DType dtype() const { return state()->type.dtype; }
  const Shape& shape() const { return state()->type.shape; }
  bool trainable() const { return state()->trainable.load(std::memory_order_relaxed); }
  void set_trainable(bool trainable) const { state()->trainable = trainable; }

  /// Reads the variable, as an op: tapes watch it, and a graph gets a node.
  Tensor value() const;
  operator Tensor() const { return value(); }
  /// Writes the variable, as an op, and returns the new value. No gradient flows through it.
  Tensor assign(const Tensor& value) const;

  bool initialized() const;
  /// The value, unseen by tapes and graphs. Throws FailedPrecondition if there is none yet.
  Tensor snapshot() const;
  /// Sets the value, unseen by graphs and unchecked. For restoring a snapshot, and for optimizers.
  void restore(const Tensor& value) const;

  /// What tapes know the variable by; shares its range with Tensor::id().
  uint64_t id() const { return state()->id; }
  bool is(const Variable& other) const { return state_ == other.state_; }
  const Ref<detail::VariableState>& state() const {
    if (!state_) fail_undefined();
    return state_;
  }

 private:
  [[noreturn, gnu::cold]] static void fail_undefined();

  Ref<detail::VariableState> state_;
};

}  // namespace ef

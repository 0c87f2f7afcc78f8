// Reverse-mode differentiation.
#pragma once

#include <memory>
#include <vector>

#include "eagerflow/runtime/context.h"

namespace ef {

/// What a gradient is taken with respect to.
class Source {
 public:
  Source(const Tensor& tensor) : tensor_(tensor) {}
  Source(const Variable& variable) : variable_(variable) {}

  /// One of the two is defined.
  const Tensor& tensor() const { return tensor_; }
  const Variable& variable() const { return variable_; }
  uint64_t id() const { return tensor_.defined() ? tensor_.id() : variable_.id(); }
  TensorType type() const { return tensor_.defined() ? tensor_.type() : variable_.state()->type; }

 private:
  Tensor tensor_;
  Variable variable_;
};

/// The gradient for a source that no target depends on.
enum class Unconnected : uint8_t { None, Zero };

struct TapeOptions {
  /// Keeps the record after gradient(), so that it can be used again.
  bool persistent = false;
  /// Watches every trainable variable that is read.
  bool watch_accessed_variables = true;
  /// Starts recording on construction.
  bool start = true;
};

/// Records the ops on this thread that depend on watched tensors. Tapes nest: one that is recording
/// sees another's gradient() as ordinary ops, which gives higher derivatives.
///
///     ef::GradientTape tape;
///     ef::Tensor loss = ef::reduce_mean(ef::square(ef::matmul(x, w) - y));
///     ef::Tensor slope = tape.gradient(loss, w);
class GradientTape {
 public:
  explicit GradientTape(TapeOptions options = {});
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape();

  void start();
  void stop();
  bool recording() const;
  bool persistent() const;
  /// Forgets everything that was recorded and watched.
  void reset();

  void watch(const Source& source);
  /// In the order in which they were first watched.
  std::vector<Variable> watched_variables() const;

  /// The gradients of the sum of the targets, undefined for an unconnected source.
  /// `output_gradients` is empty or weights each target; an undefined entry means ones.
  std::vector<Tensor> gradient(Inputs targets, std::span<const Source> sources,
                               Inputs output_gradients = {},
                               Unconnected unconnected = Unconnected::None);
  std::vector<Tensor> gradient(const Tensor& target, const std::vector<Variable>& sources);
  Tensor gradient(const Tensor& target, const Source& source);

  /// For each source, the derivatives of every element of `target`: shape target + source.
  std::vector<Tensor> jacobian(const Tensor& target, std::span<const Source> sources,
                               Unconnected unconnected = Unconnected::None);
  Tensor jacobian(const Tensor& target, const Source& source);
  /// The Jacobian of each row of `target` with respect to the same row of `source`.
  Tensor batch_jacobian(const Tensor& target, const Source& source,
                        Unconnected unconnected = Unconnected::None);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Gradients without a tape: of a graph, or of the ops that are pending in the current step.
/// Throws a Runtime error outside both, or if a value read in mid-step may have cut a path.
/// A gradient reaches the tensors in `stops`, but does not go on to what they were computed from.
std::vector<Tensor> gradients(Inputs targets, std::span<const Source> sources,
                              Inputs output_gradients = {},
                              Unconnected unconnected = Unconnected::None, Inputs stops = {});

}  // namespace ef

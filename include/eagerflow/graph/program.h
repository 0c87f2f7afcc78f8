// Running the part of a graph that lies between given tensors.
#pragma once

#include <memory>
#include <vector>

#include "eagerflow/graph/node.h"

namespace ef {

/// A schedule of nodes, made once and run many times, also by several threads at once.
class Program final : public RefCounted {
 public:
  /// What to do about a placeholder that is needed but is not among the inputs.
  enum class Unfed : uint8_t {
    Reject,   // throw a Value error that names it
    Capture,  // take it as a further input: see captures()
  };

  /// Any tensor may be an input; what lies behind it is cut off. An output may be concrete or
  /// undefined. `effects` are computed but not returned. If `graph_id` is given, every tensor from
  /// outside that graph is captured.
  Program(Inputs inputs, Inputs outputs, Inputs effects = {}, Unfed unfed = Unfed::Reject,
          uint64_t graph_id = 0);
  ~Program() override;

  /// Replays the nodes as ordinary ops, so the thread's step, tapes and graph all see them. It
  /// opens no step and does not check `values`: one for each input, then one for each capture.
  /// Intermediate values are dropped after their last use.
  Outputs run(Inputs values) const;
  /// The same for a model: the innermost SymbolicBindings, if any, learns the values.
  Outputs run_and_bind(Inputs values) const;

  /// In the order in which they run. The inputs' nodes are not among them.
  std::span<const Node* const> nodes() const;
  Inputs inputs() const;
  Inputs captures() const;
  Inputs outputs() const;
  bool has_effect() const;

  /// The variables that it reads, each once.
  std::vector<Variable> variables() const;

  struct Schedule;

 private:
  std::unique_ptr<Schedule> schedule_;
};

/// While one lives, a symbolic tensor of a model that has run on this thread, or one derived from
/// such tensors, stands for its value in the latest run: ops on it compute, and it can be read.
/// Open one just inside each Step that runs the user's code. That costs a few nanoseconds.
class SymbolicBindings {
 public:
  SymbolicBindings();
  SymbolicBindings(const SymbolicBindings&) = delete;
  SymbolicBindings& operator=(const SymbolicBindings&) = delete;
  ~SymbolicBindings();

  /// The value that `tensor` stands for; `tensor` itself if it is not symbolic or has none.
  static Tensor resolve(const Tensor& tensor);

 private:
  bool outermost_;
};

}  // namespace ef

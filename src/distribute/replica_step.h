#pragma once

#include "distribute/world.h"
#include "eagerflow/nn/replica.h"

namespace ef {

/// While it lives, this thread is one of the world's replicas, and its writes to variables are
/// noted. Optimizers hide theirs, which are the same on all replicas.
class ReplicaStep final : public Replica, Observer {
 public:
  ReplicaStep(World& world, double share);
  ReplicaStep(const ReplicaStep&) = delete;
  ReplicaStep& operator=(const ReplicaStep&) = delete;
  ~ReplicaStep();

  int id() const override { return world_.rank(); }
  double share() const override { return share_; }
  std::vector<Tensor> sum(Inputs values) override;
  Tensor concat(const Tensor& rows) override;
  bool any(bool flag) override;

  /// Gives each variable that the step wrote one value on all replicas.
  void combine_writes();

 private:
  struct Write {
    Variable variable;
    /// What the step changed, if it read the variable first; undefined if it replaced the value.
    Tensor before;
  };

  void on_op(const Primitive& /*primitive*/, Inputs /*inputs*/, const Attrs& /*attrs*/,
             Inputs /*outputs*/) override {}
  void on_custom_op(Inputs /*inputs*/, Inputs /*outputs*/,
                    const Ref<GradientRule>& /*rule*/) override {}
  void on_variable_read(const Variable& variable) override;
  void on_variable_write(const Variable& variable) override;

  World& world_;
  double share_;
  ReplicaScope scope_{this};
  uint64_t previous_variant_;
  std::vector<uint64_t> read_ids_;
  std::vector<Write> writes_;
};

}  // namespace ef

// The processes of a job, and the collectives between them.
//
// Each collective begins with a meeting: one small all-reduce that compares what the ranks are
// about to do. So ranks that have gone different ways, or one that has left, raise an error where
// MPI would hang or mix up their data.
#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "distribute/mpi_library.h"
#include "eagerflow/runtime/primitive.h"

namespace ef {

class World {
 public:
  /// The first call waits for all ranks. The world lasts until the process exits.
  static World& join();

  int rank() const { return mpi_.rank(); }
  int size() const { return mpi_.size(); }

  /// A rank without a core of its own yields whenever it waits.
  void set_has_own_core(bool has) { has_own_core_ = has; }

  // `what` names the occasion. It must be the same on all ranks, and errors quote it.

  /// The largest of the ranks' values, which must not be negative.
  int64_t largest(std::string_view what, int64_t value);
  /// The sums, which have the same bits on all ranks. Undefined tensors stay so. Without
  /// `contributes`, this rank's values count as zeros.
  std::vector<Tensor> sum(std::string_view what, Inputs values, bool contributes = true);
  /// The tensors of `root`, whatever their shapes and dtypes. All ranks must have as many.
  std::vector<Tensor> broadcast(std::string_view what, Inputs values, int root = 0);
  /// Each rank's tensor.
  std::vector<Tensor> gather(std::string_view what, const Tensor& value);
  /// Whether all ranks have the same tensors, going by a hash.
  bool all_equal(std::string_view what, Inputs values);

  /// Waits for the other ranks to leave too. False if one of them is in a collective instead.
  bool leave();

 private:
  struct Meeting {
    bool agreed;
    bool rank_left;
    int64_t largest;
  };

  World() = default;
  Meeting try_to_meet(int64_t purpose, int64_t value);
  int64_t meet(std::string_view what, uint64_t detail, int64_t value = 0);
  void wait(MpiLibrary::Word request) const;

  MpiLibrary mpi_;
  std::mutex mutex_;  // held for a whole collective
  bool broken_ = false;
  bool has_own_core_ = false;
};

}  // namespace ef

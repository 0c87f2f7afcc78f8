// The few calls of MPI that Eagerflow makes. The library is loaded when a job begins, so neither
// the build nor a program that runs alone needs it.
#pragma once

#include <cstdint>

#include "eagerflow/core/dtype.h"

namespace ef {

/// All processes of the job are the one communicator. A failing call ends the job.
class MpiLibrary {
 public:
  /// An int in MPICH and a pointer in Open MPI. Either is passed in one register.
  using Word = uintptr_t;
  enum class Combine : uint8_t { Sum, Max };

  /// Loads the library of the launcher that started this process, and initialises it.
  MpiLibrary();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Both work in place, and return the request to ask done() about. `dtype` is float32, float64 or
  /// int64.
  Word start_all_reduce(void* data, int count, DType dtype, Combine combine) const;
  Word start_broadcast(void* data, int bytes, int root) const;
  bool done(Word& request) const;

  void finalize() const;

 private:
  struct Constants {
    Word world, float32, float64, int64, byte, sum, max, in_place, no_status;
  };

  void* symbol(const char* name) const;
  template <class... Args>
  void call(const char* name, Args... args) const;

  void* library_ = nullptr;
  Constants constants_{};
  int (*all_reduce_)(Word, void*, int, Word, Word, Word, Word*) = nullptr;
  int (*broadcast_)(void*, int, Word, int, Word, Word*) = nullptr;
  int (*test_)(Word*, int*, Word) = nullptr;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace ef

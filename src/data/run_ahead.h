// Computing a stream's chunks on other threads, before they are asked for.
#pragma once

#include "data/node.h"

namespace ef::pipeline {

/// A stream in two halves: one that has to go in order, and one that need not.
class WorkSource {
 public:
  struct Work {
    /// Set if the first half has done it all.
    std::optional<Chunk> output;
    Nest input;
    int64_t number = 0;
  };

  virtual ~WorkSource() = default;
  /// One thread at a time calls it. Nothing at the end.
  virtual std::optional<Work> claim() = 0;
  /// For work without an output. Several threads may call it at once.
  virtual Chunk finish(const Work& work) const = 0;

  std::optional<Chunk> next();
};

struct AheadOptions {
  int threads = 1;
  /// How many elements may be begun or waiting; kAutotune lets that grow with need.
  int64_t capacity = kAutotune;
  /// Handing a chunk to another core costs more than a cheap one takes. So the consumer makes the
  /// chunks itself, the first one in any case, until they prove to take this long.
  int64_t worthwhile_nanoseconds = 0;
};

/// The same chunks and errors, in the same order.
StreamPtr run_ahead(std::unique_ptr<WorkSource> source, AheadOptions options);
/// prefetch() for an open pass over `input`.
StreamPtr prefetched(Reader reader, const Dataset& input, int64_t buffer_size);

/// If this is a pipeline's thread, has it call `clean_up` when its work is over, and returns true.
bool at_end_of_worker(void (*clean_up)());

/// Thrown in a forked child by a stream whose threads stayed in the parent.
struct ThreadsLost {};

}  // namespace ef::pipeline

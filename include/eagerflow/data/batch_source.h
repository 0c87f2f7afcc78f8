#pragma once

#include <cstdint>
#include <optional>

#include "eagerflow/core/nest.h"

namespace ef {

/// Where fit, evaluate and predict get their data. A batch is `x`, or a tuple `(x,)`, `(x, y)` or
/// `(x, y, sample_weight)`, each part of which may be nested.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Begins a pass. A source that can be read only once goes on from where it was.
  virtual void start() = 0;
  /// The next batch, or nothing at the end of the pass.
  virtual std::optional<Nest> next() = 0;
  /// Called after the last batch that a pass takes.
  virtual void finish() {}

  /// The batches in a pass, if that is known.
  virtual std::optional<int64_t> batch_count() { return std::nullopt; }
  /// The examples in a pass, if that is known.
  virtual std::optional<int64_t> example_count() { return std::nullopt; }
};

/// A batch in its parts. Those that it lacks are None.
struct Batch {
  Nest x, y, sample_weight;
};

/// Throws a Value error for a tuple of more than three parts.
Batch unpack_batch(const Nest& data);
/// The shortest form that holds the parts.
Nest pack_batch(Nest x, Nest y = {}, Nest sample_weight = {});
/// The length of the first axis of the first tensor that has one, or else 1.
int64_t batch_size_of(const Nest& data);

}  // namespace ef

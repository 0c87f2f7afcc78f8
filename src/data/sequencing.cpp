// The transformations that choose which elements come, and when, without looking at them.
#include <algorithm>

#include "core/fail.h"
#include "data/elements.h"
#include "data/run_ahead.h"

namespace ef {
namespace pipeline {
namespace {

using Opener = std::function<StreamPtr(const Pass&)>;

Dataset with_extent(const char* name, const Dataset& input, Extent extent, Opener open) {
  return make_dataset({.name = name, .inputs = {input}, .open = std::move(open), .extent = extent});
}

/// For a stage that gives `count` of its input's elements.
Extent part_of(const Extent& whole, int64_t count) {
  if (count == whole.cardinality) return whole;
  const bool covers_all = whole.distinct >= 0 && count >= whole.distinct;
  Extent part = covers_all ? whole : Extent(count);
  part.cardinality = count;
  return part;
}

using CachedChunks = SetOnce<std::vector<Chunk>>;

class CacheFiller final : public Stream {
 public:
  CacheFiller(const CachedChunks& cache, Reader input, int64_t cardinality)
      : cache_(cache), input_(std::move(input)), missing_(cardinality) {}

  std::optional<Chunk> next() override {
    // If the input throws, this pass has a gap and stays spoilt.
    const bool was_whole = std::exchange(whole_, false);
    std::optional<Chunk> chunk = input_.next();
    if (!was_whole) return chunk;
    if (chunk) {
      chunks_.push_back(*chunk);
      missing_ -= chunk->count;
    }
    whole_ = chunk && missing_ != 0;
    if (!whole_) cache_.set(std::move(chunks_));
    return chunk;
  }

 private:
  const CachedChunks& cache_;
  Reader input_;
  std::vector<Chunk> chunks_;
  int64_t missing_;
  bool whole_ = true;
};

}  // namespace
}  // namespace pipeline

Dataset Dataset::take(int64_t count) const {
  using namespace pipeline;
  const int64_t all = cardinality();
  const int64_t taken = count < 0 || all == kUnknownCardinality ? all
                        : all == kInfiniteCardinality           ? count
                                                                : std::min(count, all);
  const Extent extent = taken == kUnknownCardinality ? Extent() : part_of(extent_of(*this), taken);
  return with_extent("take", *this, extent, [=](const Pass& pass) {
    return stream_of([input = pass.input(), left = count < 0 ? INT64_MAX : count]() mutable {
      std::optional<Chunk> chunk = left > 0 ? input.next(left) : std::nullopt;
      if (chunk) left -= chunk->count;
      return chunk;
    });
  });
}

Dataset Dataset::skip(int64_t count) const {
  using namespace pipeline;
  const int64_t all = cardinality();
  const int64_t rest = count < 0 ? 0 : all < 0 ? all : std::max<int64_t>(all - count, 0);
  const Extent extent = rest == kUnknownCardinality ? Extent() : part_of(extent_of(*this), rest);
  return with_extent("skip", *this, extent, [=](const Pass& pass) {
    return stream_of([input = count < 0 ? Reader() : pass.input(), left = count]() mutable {
      while (left > 0 && input.fill()) left -= input.skip(std::min(left, input.available()));
      return input.next();
    });
  });
}

Dataset Dataset::repeat(int64_t count) const {
  using namespace pipeline;
  Extent extent = extent_of(*this);
  int64_t& total = extent.cardinality;
  if (count == 0 || total == 0) {
    extent = 0;
    count = std::min<int64_t>(count, 1);  // the other passes would be as empty
  } else if (count < 0) {
    total = kInfiniteCardinality;
  } else if (total > 0 && __builtin_mul_overflow(total, count, &total)) {
    total = kUnknownCardinality;
  }
  return with_extent("repeat", *this, extent, [=](const Pass& pass) {
    return stream_of([=, input = Reader(), begun = int64_t{0}, gave_any = true]() mutable {
      while (!input.fill() && begun != count && (count >= 0 || std::exchange(gave_any, false))) {
        input = pass.repetition(begun++).input();
      }
      gave_any = true;
      return input.next();
    });
  });
}

Dataset Dataset::shard(int64_t count, int64_t index) const {
  using namespace pipeline;
  check_at_least("shard", "num_shards", count, 1);
  if (index < 0 || index >= count) {
    fail("shard: `index` must be from 0 to {}, but it is {}.", count - 1, index);
  }
  const int64_t all = cardinality();
  const int64_t own = all < 0 ? all : all / count + (index < all % count ? 1 : 0);
  return with_extent("shard", *this, own, [=](const Pass& pass) {
    return stream_of([=, input = pass.input(), gap = index]() mutable -> std::optional<Chunk> {
      while (gap > 0 && input.fill()) gap -= input.skip(std::min(gap, input.available()));
      std::optional<Chunk> chunk = input.next(1);
      gap = count - 1;
      return chunk;
    });
  });
}

Dataset Dataset::cache() const {
  using namespace pipeline;
  const auto cache = std::make_shared<CachedChunks>();
  return with_extent("cache", *this, extent_of(*this),
                     [cache, count = cardinality()](const Pass& pass) -> StreamPtr {
                       if (cache->get()) return replay(*cache->get());
                       if (pass.is_probe()) return stream_of_reader(pass.input());
                       return std::make_unique<CacheFiller>(*cache, pass.input(), count);
                     });
}

Dataset Dataset::prefetch(int64_t buffer_size) const {
  using namespace pipeline;
  if (buffer_size != kAutotune) check_at_least("prefetch", "buffer_size", buffer_size, 0);
  return with_extent("prefetch", *this, extent_of(*this), [=, input = *this](const Pass& pass) {
    if (buffer_size == 0 || pass.is_probe()) return stream_of_reader(pass.input());
    return prefetched(pass.input(), input, buffer_size);
  });
}

Dataset Dataset::assert_cardinality(int64_t expected) const {
  using namespace pipeline;
  check_at_least("assert_cardinality", "expected_cardinality", expected, kInfiniteCardinality);
  return with_extent("assert_cardinality", *this, expected, [=](const Pass& pass) {
    return stream_of([=, input = pass.input(), seen = int64_t{0}, failed = false]() mutable {
      if (!failed && input.fill() == (seen == expected)) {
        failed = true;
        fail(ErrorKind::FailedPrecondition,
             "assert_cardinality: expected {} elements, but the dataset has {}{}.", expected,
             input.ended() ? "" : "more than ", seen);
      }
      std::optional<Chunk> chunk =
          failed ? std::nullopt : input.next(expected < 0 ? INT64_MAX : expected - seen);
      if (chunk) seen += chunk->count;
      return chunk;
    });
  });
}

Dataset Dataset::ignore_errors(std::function<bool(const std::exception&)> ignores) const {
  using namespace pipeline;
  return with_extent("ignore_errors", *this, {}, [=](const Pass& pass) {
    return stream_of([=, input = pass.input()]() mutable {
      for (;;) {
        try {
          return input.next();
        } catch (const std::exception& error) {
          if (!ignores(error)) throw;
        }
      }
    });
  });
}

Dataset Dataset::keeping(Ref<RefCounted> owner) const {
  using namespace pipeline;
  return with_extent("keeping", *this, extent_of(*this),
                     [owner](const Pass& pass) { return stream_of_reader(pass.input()); });
}

}  // namespace ef

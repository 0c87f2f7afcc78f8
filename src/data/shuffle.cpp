// The buffer holds references to rows of chunks, so an element is copied once, when it leaves. The
// order depends only on the seed and the number of elements, not on how they came in chunks.
#include <algorithm>
#include <cstring>

#include "core/storage.h"
#include "data/elements.h"
#include "data/node.h"

namespace ef {
namespace pipeline {
namespace {

class ShuffleStream final : public Stream {
 public:
  ShuffleStream(Reader input, int64_t capacity, Choices choices)
      : input_(std::move(input)), capacity_(capacity), choices_(choices) {}

  std::optional<Chunk> next() override {
    while (std::ssize(buffer_) < capacity_ && (has_incoming() || receive())) admit();
    if (buffer_.empty()) return std::nullopt;
    picked_.push_back(take(next_pick()));
    const Held& first = *picked_[0].chunk;
    while (std::ssize(picked_) < first.rows_per_copy) {
      if (has_incoming()) {
        admit();
      } else if (!input_.ended() || buffer_.empty()) {
        break;
      }
      if (buffer_[next_pick()].chunk->layout != first.layout) break;
      picked_.push_back(take(next_pick()));
    }
    Chunk chunk =
        picked_.size() == 1 ? Chunk::of(first.chunk.element(picked_[0].index)) : copy_of_picked();
    picked_.clear();
    return chunk;
  }

 private:
  struct Held final : RefCounted {
    Chunk chunk;
    /// Chunks with the same number have the same layout.
    int64_t layout = 0;
    int64_t rows_per_copy = 1;
    SmallVector<const std::byte*, 4> columns;
  };
  struct Row {
    Ref<Held> chunk;
    int64_t index;
  };

  bool has_incoming() const { return incoming_ && admitted_ < incoming_->chunk.count; }

  bool receive() {
    std::optional<Chunk> chunk = input_.next();
    if (!chunk) return false;
    auto held = make_ref<Held>();
    held->chunk = std::move(*chunk);
    const bool alike = held->chunk.stacked && incoming_ && incoming_->chunk.stacked &&
                       same_layout(incoming_->chunk, held->chunk);
    held->layout = alike ? layouts_ : ++layouts_;
    if (held->chunk.stacked) {
      int64_t row_bytes = 1;
      held->chunk.values.for_each([&](const Tensor& x) {
        held->columns.push_back(x.view().as<std::byte>());
        row_bytes += static_cast<int64_t>(x.view().bytes()) / held->chunk.count;
      });
      // A large element costs less to pass on by itself than to copy.
      constexpr int64_t kLargeElementBytes = 2048, kMostRows = 1024;
      if (row_bytes < kLargeElementBytes) {
        held->rows_per_copy = std::min(kMostRows, kChunkBytes / row_bytes);
      }
    }
    incoming_ = std::move(held);
    admitted_ = 0;
    return true;
  }

  void admit() { buffer_.push_back({incoming_, admitted_++}); }

  int64_t next_pick() const { return choices_.below(std::ssize(buffer_), draws_); }

  Row take(int64_t pick) {
    ++draws_;
    std::swap(buffer_[pick], buffer_.back());
    Row row = std::move(buffer_.back());
    buffer_.pop_back();
    return row;
  }

  Chunk copy_of_picked() const {
    const auto count = std::ssize(picked_);
    size_t column = 0;
    const auto copy_column = [&](const Tensor& like) {
      Tensor rows = Tensor::empty(like.dtype(), with_leading(count, without_leading(like.shape())));
      const size_t bytes = rows.view().bytes() / count;
      auto* to = rows.mutable_data<std::byte>();
      for (int64_t i = 0; i < count && bytes > 0; ++i) {
        const Row& row = picked_[i];
        std::memcpy(to + i * bytes, row.chunk->columns[column] + row.index * bytes, bytes);
      }
      if (rows.dtype() == DType::String) own_strings(*rows.storage());
      ++column;
      return rows;
    };
    return Chunk::of_rows(picked_[0].chunk->chunk.values.map(copy_column), count);
  }

  Reader input_;
  int64_t capacity_;
  Choices choices_;
  int64_t draws_ = 0;
  std::vector<Row> buffer_, picked_;
  Ref<Held> incoming_;
  int64_t admitted_ = 0;
  int64_t layouts_ = 0;
};

}  // namespace
}  // namespace pipeline

Dataset Dataset::shuffle(int64_t buffer_size, std::optional<int64_t> seed,
                         bool reshuffle_each_iteration) const {
  using namespace pipeline;
  if (buffer_size == kUnknownCardinality) buffer_size = INT64_MAX;
  check_at_least("shuffle", "buffer_size", buffer_size, 1);
  const auto open = [=](const Pass& pass) -> StreamPtr {
    if (pass.is_probe()) return stream_of_reader(pass.input());
    return std::make_unique<ShuffleStream>(pass.input(), buffer_size,
                                           Choices(pass, seed, reshuffle_each_iteration));
  };
  return make_dataset({.name = "shuffle",
                       .inputs = {*this},
                       .open = open,
                       .extent = extent_of(*this),
                       .random_key = key_unless_seeded(seed)});
}

}  // namespace ef
